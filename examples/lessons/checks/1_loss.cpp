#include "tensors.h"

namespace course {
namespace {

void check_loss() {
  seed_tensors();
  const Tensor weight = randn({}, requires_grad()), bias = randn({}, requires_grad());
  const Tensor x = randn({whole(20, 30)}), y = weight.detach() * x + bias.detach() + randn_like(x);
  const Tensor loss = absolute_error(weight, bias, x, y), wanted = l1_loss(weight * x + bias, y);
  expect("The loss", loss, wanted, "Take the size of each error with abs(), and then their mean.");
  expect_gradients(loss, wanted, {weight, bias},
                   "Stay with tensors: item() leaves the gradient behind.");
}

const Check kLoss(1, check_loss);

}  // namespace
}  // namespace course
