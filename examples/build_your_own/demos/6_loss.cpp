// Scores that the textbook formula cannot take.
#include "../engine/6_loss.h"

#include "../given/print.h"

using namespace mini;

int main() {
  std::cout.precision(3);
  const Tensor scores = leaf(array({2, 2}, {1000, 1001, 0, -200}));
  print("exp of the scores", exp(scores->value));
  print("log_softmax", log_softmax(scores->value));
  const Tensor loss = cross_entropy(scores, {1, 1});
  backward(loss);
  print("the loss", loss->value);
  print("its gradient", scores->grad.value_or(scalar(0)));
}
