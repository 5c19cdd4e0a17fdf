// Evaluates the formulas that an Op carries as text, such as "∇x = ∇y · y · (1 − y)".
//
//   a + b, a − b, a · b, a / b, a ^ b, x², x³, √x, |x|, 2x    element by element
//   exp x, max(a, b)                                          functions
//   A B, Aᵀ, A⁻¹, a × b                                       matrices and vectors
//   Σ x, Π x, mean(x), var(x), softmax x                      along the dimensions `dims`
//   a where low < x < high, b where x = 0 or x > 1, else c    cases
#pragma once

#include <spoolgrad/spoolgrad.h>

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace notation {

using spoolgrad::Tensor;

// Thrown for a text that is not in the notation, or uses a name that has no value.
struct Prose : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// "name = expression". A text has one on each line, or several with a comma and two spaces between.
struct Equation {
  std::string name;
  std::string expression;
};
std::vector<Equation> equations_of(std::string_view text);

// What the names in a formula stand for.
struct Scope {
  std::map<std::string, Tensor> values;
  // Evaluated on demand, for the names that have no value.
  std::map<std::string, std::string> definitions;
  // What a sum runs along. It keeps them, with a size of 1.
  std::vector<int64_t> dims;
};

Tensor evaluate(std::string_view expression, const Scope& scope);

Tensor number(double value);

}  // namespace notation
