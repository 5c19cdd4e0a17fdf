// Exercise 2. This loop measures the loss, and never lowers it.
#include "exercises.h"

namespace course {

void train(nn::Sequential& model, const Tensor& points, const Tensor& labels, int steps,
           double rate) {
  optim::SGD optimizer(model->parameters(), rate);
  for (int step = 0; step < steps; ++step) {
    // TODO: three lines are missing.
    const Tensor loss = nn::functional::cross_entropy(model(points), labels);
  }
}

}  // namespace course
