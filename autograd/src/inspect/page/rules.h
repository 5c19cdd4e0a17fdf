#pragma once

#include <cstddef>
#include <string_view>

namespace spoolgrad::detail {

/// What the page says of an operation. y is the result, ∇x is the gradient of x, and {} stands for
/// the name of the operation. The page drops a factor "α · " where the entry has no input α.
struct DerivativeRule {
  /// The names under which it is recorded, with spaces between. A name such as "pow/1" is for
  /// entries with that many inputs, and wins over the plain name.
  const char* operations;
  /// What the formulas call its inputs, in the order of the entry's.
  const char* inputs;
  const char* forward;
  /// A line for each input that has a gradient.
  const char* backward;
  const char* note = "";
};

/// The rule of one of the library's operations, in place or not; null if there is none.
const DerivativeRule* find_derivative_rule(std::string_view operation, size_t inputs);

}  // namespace spoolgrad::detail
