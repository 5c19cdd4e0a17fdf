#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/nn/optim/options.h>

#include <cmath>
#include <typeinfo>

#include "core/src/type_name.h"

// Listing, casting and checking the options of the built-in optimizers.

namespace spoolgrad::detail {

inline OptionSlot slot(const char* name, GroupOption<double>& option) {
  return {.name = name, .is_set = option.is_set(), .number = &option.value};
}

inline OptionSlot slot(const char* name, GroupOption<bool>& option) {
  return {.name = name, .is_set = option.is_set(), .flag = &option.value};
}

/// Both are the same slot, of two options of one type.
inline void copy_value(const OptionSlot& to, const OptionSlot& from) {
  if (to.number != nullptr) *to.number = *from.number;
  if (to.flag != nullptr) *to.flag = *from.flag;
}

[[noreturn]] inline void fail_mixed_options(const std::type_info& expected,
                                            const optim::OptimizerOptions& given) {
  fail(type_name(expected), " cannot be mixed with ", type_name(typeid(given)),
       "; give the optimizer and its groups the same type of options");
}

/// `options` with their real type, which must be the optimizer's own.
template <class Options>
const Options& options_as(const optim::OptimizerOptions& options) {
  const auto* typed = dynamic_cast<const Options*>(&options);
  if (typed == nullptr) fail_mixed_options(typeid(Options), options);
  return *typed;
}

inline void check_not_negative(const char* operation, const char* option, double value) {
  SPOOLGRAD_REQUIRE(std::isfinite(value) && value >= 0, operation, option,
                    " must be finite and not negative, but it is ", value);
}

}  // namespace spoolgrad::detail
