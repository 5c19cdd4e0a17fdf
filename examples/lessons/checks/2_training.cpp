#include "tensors.h"

namespace course {
namespace {

void check_training() {
  seed_tensors();
  const Tensor points = randn({20, 3}), labels = randint(2, {20});
  for (const int steps : {1, whole(3, 6)}) {
    part(text(steps, steps == 1 ? " step" : " steps"));
    const double rate = real(0.2, 0.6);
    nn::Sequential model{nn::Linear(3, 2)};
    std::vector<Tensor> wanted;
    for (const Tensor& parameter : model->parameters())
      wanted.push_back(parameter.detach().clone());
    for (int step = 0; step < steps; ++step) {
      const Tensor slopes =
          (linear(points, wanted[0], wanted[1]).softmax(1) - one_hot(labels, 2)) / 20;
      wanted = {wanted[0] - rate * slopes.t().mm(points), wanted[1] - rate * slopes.sum(0)};
    }
    train(model, points, labels, steps, rate);
    for (size_t i = 0; i < wanted.size(); ++i) {
      expect("A parameter", model->parameters()[i], wanted[i],
             steps == 1
                 ? "A step needs gradients: call backward, and then step."
                 : "The first step was right. What do the gradients still hold at the second?");
    }
  }
}

const Check kTraining(2, check_training);

}  // namespace
}  // namespace course
