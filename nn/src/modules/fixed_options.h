#pragma once

#include <spoolgrad/nn/module.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// Some options decide what reset() builds, and forward never reads them. So reset() keeps their
// values, and forward throws if one has changed since.

namespace spoolgrad::nn {

struct FixedOption {
  FixedOption(const char* option, double number) : name(option), value(number) {}
  FixedOption(const char* option, int64_t count) : name(option), value(count) {}
  FixedOption(const char* option, bool flag) : name(option), value(flag), kind(kFlag) {}
  /// A tensor or a module, by its address.
  FixedOption(const char* option, const void* object)
      : name(option), value(reinterpret_cast<uintptr_t>(object)), kind(kObject) {}

  std::string change_from(double built) const {
    if (kind == kObject) return "was replaced";
    if (kind == kFlag) return value != 0 ? "was turned on" : "was turned off";
    return str("went from ", built, " to ", value);
  }

  const char* name;
  double value;
  enum : uint8_t { kNumber, kFlag, kObject } kind = kNumber;
};

/// The option `name` of the variable `options`.
#define SPOOLGRAD_FIXED(name) ::spoolgrad::nn::FixedOption(#name, options.name())

template <size_t N>
std::vector<double> values_of(const std::array<FixedOption, N>& options) {
  std::vector<double> values;
  values.reserve(N);
  for (const FixedOption& option : options) values.push_back(option.value);
  return values;
}

/// `is_rebuilt()` says whether the user has changed the module's tensors to match, as in pruning.
template <size_t N, class IsRebuilt = bool (*)()>
void check_fixed(
    const Module& module, const std::vector<double>& built, const std::array<FixedOption, N>& now,
    const IsRebuilt& is_rebuilt = [] { return false; }) {
  for (size_t i = 0; i < built.size(); ++i) {
    if (now[i].value == built[i] || std::isnan(built[i])) continue;
    SPOOLGRAD_REQUIRE(is_rebuilt(), "forward", "the option ", now[i].name, " of ", module.name(),
                      " ", now[i].change_from(built[i]), " after the module was built from it; ",
                      "pass it to the constructor of a new module");
  }
}

inline bool has_sizes(const Tensor& tensor, IntArrayRef sizes) {
  return tensor.defined() && tensor.sizes() == sizes;
}

}  // namespace spoolgrad::nn
