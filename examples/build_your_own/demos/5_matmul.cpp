// Linear regression: finds the weights that made some data.
#include "../engine/5_matmul.h"

#include "../given/print.h"
#include "../given/tape_page.h"

using namespace mini;

int main() {
  const Tensor x = leaf(array({4, 2}, {1, 0, 0, 1, 1, 1, 1, -1}), "x");
  const Tensor target = leaf(product(x->value, array({2, 1}, {2, -3})), "target");
  const Tensor w = leaf(zeros({2, 1}), "w");
  for (int step = 0; step < 30; ++step) {
    const Tensor error = matmul(x, w) - target, loss = sum(error * error);
    backward(loss);
    if (step == 0) write_page(loss, "tape.html");
    w->value = w->value - scalar(0.1F) * w->grad.value_or(scalar(0));
    w->grad.reset();
  }
  print("w", w->value);
}
