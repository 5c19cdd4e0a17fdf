#include "../engine/9_fusion.h"

#include "gradients.h"

namespace mini::checks {
namespace {

template <class Formula>
double slope_of(const Formula& formula, double x) {
  return (formula(x + 1e-6) - formula(x - 1e-6)) / 2e-6;
}

template <class Formula>
void check_dual(const std::string& name, const Formula& formula) {
  part("Dual: " + name);
  const auto x = static_cast<float>(real(1, 2));
  const Dual y = formula(Dual(x, 1));
  require_near(text("At x = ", x, ", the value"), y.value, formula(double{x}));
  require_near(text("At x = ", x, ", the slope"), y.slope, slope_of(formula, x),
               "Each argument has a slope of its own, and the chain rule multiplies by it.");
}

void check_fusion() {
  check_dual("(x + x) * (x + 1)", [](auto x) { return (x + x) * (x + 1); });
  check_dual("(x + x) / (3 - x)", [](auto x) { return (x + x) / (3 - x); });
  check_dual("exp(x + x)", [](auto x) { return exp(x + x); });
  check_dual("log(x + x)", [](auto x) { return log(x + x); });

  // It bends so sharply that finite differences in float would not do.
  const auto scale = static_cast<float>(real(20, 30));
  const auto formula = [scale](auto x) { return x / (1 + exp(-scale * x)) + log(200 + x * x); };
  for (const bool has_gaps : {false, true}) {
    part(has_gaps ? "fuse, on strided arrays" : "fuse");
    const Shape shape = random_shape(3);
    Array input = strided(shape, -0.3, 0.3), grad = strided(shape);
    if (!has_gaps) input = contiguous(input), grad = contiguous(grad);
    const Tensor x = leaf(input);
    const size_t before = Storage::made;
    const Tensor y = fuse(x, formula);
    const size_t in_forward = Storage::made - before;
    require_one_entry(y, "fused", {x});
    const std::vector<Array> shares = y->derivative(grad);
    const size_t in_backward = Storage::made - before - in_forward;
    require(shares.size() == 1, "The derivative should give one gradient.");
    const char* hint = has_gaps ? "Call contiguous on the input and on grad." : "";
    require_array(
        "The result", y->value, shape,
        [&](const Shape& at) { return formula(double{element(input, at)}); }, hint);
    require_array(
        "The gradient", shares[0], shape,
        [&](const Shape& at) { return element(grad, at) * slope_of(formula, element(input, at)); },
        has_gaps
            ? hint
            : "It is grad times the slope of formula(Dual(x, 1)). Capture the formula by value.",
        2e-5);
    require(has_gaps || (in_forward == 1 && in_backward == 1), "Forward made ", in_forward,
            " arrays and the derivative ", in_backward,
            ". Each should make one.\nDo not store the slopes: work each out in the loop that "
            "multiplies it by grad.");
  }
}

const Check kFusion(9, check_fusion);

}  // namespace
}  // namespace mini::checks
