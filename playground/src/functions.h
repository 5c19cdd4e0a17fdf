#pragma once

#include <spoolgrad/spoolgrad.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The functions and operators that the playground's code may use. They throw spoolgrad::Error.

namespace playground {

using spoolgrad::Tensor;

constexpr int64_t kMaxElements = 250'000;

/// What an expression gives: a number, a tensor, or else a list.
struct Value {
  Value() = default;
  Value(double given) : number(given) {}
  Value(Tensor given) : tensor(std::move(given)) {}

  bool is_list() const { return !number && !tensor.defined(); }
  Tensor as_tensor() const;
  double as_number() const;
  int64_t as_whole() const;
  /// A list of whole numbers, or one alone.
  std::vector<int64_t> as_wholes() const;

  std::optional<double> number;
  Tensor tensor;
  std::vector<Value> items;
};

struct Argument {
  std::string_view keyword;  // empty if it has none
  Value value;
};

Value call(std::string_view name, const std::vector<Argument>& arguments);
/// `symbol` is such as "*" or "+=".
Value apply_operator(std::string_view symbol, const Value& a, const Value& b);

/// Each function with its parameters, such as "sum(x, dim?, keepdim?)".
std::vector<std::string> signatures();

}  // namespace playground
