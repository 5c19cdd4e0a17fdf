// Solution 2. Clear, compute, differentiate, update.
#include "exercises.h"

namespace course {

void train(nn::Sequential& model, const Tensor& points, const Tensor& labels, int steps,
           double rate) {
  optim::SGD optimizer(model->parameters(), rate);
  for (int step = 0; step < steps; ++step) {
    optimizer.zero_grad();
    const Tensor loss = nn::functional::cross_entropy(model(points), labels);
    loss.backward();
    optimizer.step();
  }
}

}  // namespace course
