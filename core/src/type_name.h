#pragma once

#if !defined(_MSC_VER)
#include <cxxabi.h>
#endif

#include <cstdlib>
#include <memory>
#include <string>
#include <typeinfo>

namespace spoolgrad::detail {

/// The name of a type as it is written in source code.
inline std::string type_name(const std::type_info& type) {
#if defined(_MSC_VER)
  const std::string name = type.name();  // "struct Net"
  return name.substr(name.find(' ') + 1);
#else
  const auto release = [](char* text) { std::free(text); };
  const std::unique_ptr<char, decltype(release)> readable(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), release);
  return readable ? readable.get() : type.name();
#endif
}

}  // namespace spoolgrad::detail
