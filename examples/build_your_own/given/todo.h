#pragma once

#include <stdexcept>
#include <string>

namespace mini {

/// Stands where your code will go.
[[noreturn]] inline void todo(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  throw std::logic_error(file + (':' + std::to_string(line)) + " is not written yet.");
}

}  // namespace mini
