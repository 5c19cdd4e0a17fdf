#include "tensors.h"

namespace course {
namespace {

void check_norms() {
  seed_tensors();
  const int width = whole(3, 5);
  const auto tracked = dtype(kFloat64).requires_grad(true);
  const Tensor scale = randn({width}, tracked), shift = randn({width}, tracked);
  for (const double spread : {10.0, 0.003}) {
    const Tensor x = (spread * randn({2, whole(2, 3), width}, kFloat64)).requires_grad_();
    const Tensor y = normalise_features(x, scale, shift),
                 wanted = layer_norm(x, {width}, scale, shift);
    expect("The result", y, wanted,
           spread > 1
               ? "Work along the last dimension, and divide the variance by n, not n - 1."
               : "These numbers hardly differ, so epsilon matters. It goes inside the root.");
    expect_gradients(y, wanted, {x, scale, shift}, "The mean and the variance depend on x too.");
  }
}

const Check kNorms(10, check_norms);

}  // namespace
}  // namespace course
