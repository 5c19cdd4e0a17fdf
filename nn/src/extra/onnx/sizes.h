#pragma once

#include <functional>
#include <valarray>

#include "nn/src/extra/onnx/graph.h"

// The program computes with sizes in plain C++, where no observer can follow. So forward is traced
// at several sizes, and for each number that differs a formula is sought that gives it every time.

namespace spoolgrad::detail::onnx {

/// An integer, as it was in each trace.
using Size = std::valarray<int64_t>;
using Shape = std::vector<Size>;

inline bool is_fixed(const Size& size) { return size.min() == size.max(); }
inline bool same(const Size& a, const Size& b) { return Size(std::abs(a - b)).max() == 0; }
bool same(const Shape& a, const Shape& b);

class SizeFormulas {
 public:
  explicit SizeFormulas(Graph& graph) : graph_(graph) {}

  /// Formulas may use the sizes of this tensor from now on.
  void offer(const Value& tensor, const Shape& shape);

  /// A scalar of the graph that has these values, if there is a formula for it.
  std::optional<Value> find(const std::vector<Scalar>& values, ScalarType dtype);

 private:
  using Numbers = std::valarray<double>;
  struct Term {
    Numbers values;
    std::function<Value()> make;
  };

  std::vector<Term> terms() const;
  static std::optional<Value> as_line(const Numbers& wanted, const Term& term);
  static std::optional<Value> as_limited(const Numbers& wanted, const Term& term);
  static std::optional<Value> as_quotient(const Numbers& wanted, const Term& term);
  static std::optional<Value> as_power(const Numbers& wanted, const Term& term);
  std::optional<Value> as_remainder(const Numbers& wanted) const;

  Graph& graph_;
  /// The dimensions that vary, each once.
  std::vector<Term> dims_;
  std::map<std::vector<double>, Value> found_;
};

}  // namespace spoolgrad::detail::onnx
