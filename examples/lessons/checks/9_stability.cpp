#include "tensors.h"

namespace course {
namespace {

void check_stability() {
  seed_tensors();
  for (const double number :
       {real(0.5, 2), real(-4, -1), real(1000, 1e6), real(-1e6, -1000), real(5, 8), 0.0}) {
    part(text("x = ", number));
    const Tensor x = tensor(number, requires_grad());
    expect("The result", safe_softplus(x), softplus(x),
           "This is log(exp(0) + exp(x)). Shift both exponents by the larger, and shift back.");
    expect_gradients(
        safe_softplus(x), softplus(x), {x},
        "abs and relu have corners that softplus lacks, and where() differentiates both sides.");
  }
}

const Check kStability(9, check_stability);

}  // namespace
}  // namespace course
