#include "tensors.h"

namespace course {
namespace {

void check_tape() {
  seed_tensors();
  Tensor weight = randn({whole(2, 4)}, requires_grad());
  const Tensor original = weight, phases = randn_like(weight);
  for (int step = 0; step < 3; ++step) {
    const double rate = real(0.2, 0.6), height = real(1, 2);
    const Tensor wanted = (weight - rate * (height * cos(weight + phases) + 2 * weight)).detach();
    descend(
        weight, [&](const Tensor& w) { return (height * sin(w + phases) + w * w).sum(); }, rate);
    expect(step == 0 ? "After one step, the weight"
                     : "The first step was right. After another, the weight",
           weight, wanted,
           step == 0 ? "Move it by -rate times the gradient of loss_of(weight)."
                     : "Think of what .grad() still holds when backward starts.");
    require(weight.is_same(original) && weight.is_leaf() && weight.requires_grad(),
            "The weight should still be the same leaf. Update it in place.");
  }
}

const Check kTape(5, check_tape);

}  // namespace
}  // namespace course
