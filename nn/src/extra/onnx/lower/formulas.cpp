#include <array>
#include <tuple>

#include "nn/src/extra/onnx/operation.h"
#include "ops/src/formulas/list.h"

// An elementwise formula is evaluated on values of the graph, as a kernel evaluates it on numbers.

namespace spoolgrad::detail::onnx {
namespace {

template <class F>
Value evaluate(const Values& inputs) {
  const auto with_first = [&]<size_t... kEach>(std::index_sequence<kEach...>) {
    return F::template forward<Value>(inputs[kEach]...);
  };
  return with_first(std::make_index_sequence<formulas::arity_of<F>()>());
}

template <class... F>
constexpr auto evaluators(std::type_identity<std::tuple<F...>> /*list*/) {
  return std::array{evaluate<F>...};
}

/// Where ONNX has an operator of its own, runtimes fuse that into the layer before.
std::optional<Value> as_one_operator(int64_t formula, const Values& in) {
  using namespace formulas;
  const auto is_constant = [&](size_t i) { return in[i].number.has_value(); };
  const auto alpha = [&] { return NodeAttribute{"alpha", in[1].number->toFloat()}; };
  if (in[0].dtype == kInt64 && formula == kNumberOf<FloorDiv>)
    return (in[0] - in[0] % in[1]) / in[1];
  if (in[0].dtype != kFloat32) return {};
  if (formula == kNumberOf<Relu>) return node("Relu", in);
  if (formula == kNumberOf<Clamp> && is_constant(1) && is_constant(2) &&
      in[1].number->toDouble() <= in[2].number->toDouble()) {
    return node("Clip", in);
  }
  if ((formula == kNumberOf<LeakyRelu> || formula == kNumberOf<LeakyReluInPlace>)&&is_constant(1)) {
    return node("LeakyRelu", {in[0]}, {alpha()});
  }
  if (formula == kNumberOf<Elu> && is_constant(1) && is_constant(2) && in[2].number->equal(1)) {
    return node("Elu", {in[0]}, {alpha()});
  }
  return {};
}

}  // namespace

Value lower_formula(const Operation& op) {
  static constexpr auto kEvaluators = evaluators(std::type_identity<formulas::All>());
  const auto promoted = static_cast<ScalarType>(op.integer("promoted"));
  if (isComplexType(promoted))
    op.refuse("has a complex number, and ONNX cannot compute with those");
  const ScalarType dtype = wide_dtype(promoteTypes(promoted, op.call().dtype));
  Values inputs;
  for (size_t i = 0; i < op.inputs.size(); ++i)
    inputs.push_back(op.has(i) ? op.input(i, dtype) : Value());
  const int64_t formula = op.integer("formula");
  const std::optional<Value> direct = as_one_operator(formula, inputs);
  return direct ? *direct : kEvaluators[formula](inputs);
}

}  // namespace spoolgrad::detail::onnx
