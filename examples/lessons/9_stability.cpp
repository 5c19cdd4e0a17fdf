// Lesson 9: numerical stability. Read docs/course/9_stability.md beside it.
#include "lesson.h"

using namespace spoolgrad;

Tensor textbook_log_softmax(const Tensor& x) { return log(exp(x) / exp(x).sum()); }

Tensor safe_log_softmax(const Tensor& x) {
  Tensor shifted = x - x.max().detach();
  return shifted - log(exp(shifted).sum());
}

Tensor eps_outside(const Tensor& x) { return x / (sqrt(x.square().mean()) + 1e-4); }
Tensor eps_inside(const Tensor& x) { return x * rsqrt(x.square().mean() + 1e-4); }

int main() {
  set_print_options({.precision = 2});

  lesson::heading("A right formula with a wrong answer");
  SHOW(textbook_log_softmax(tensor({0.0, 1.0})));
  SHOW(textbook_log_softmax(tensor({100.0, 101.0})));
  SHOW(textbook_log_softmax(tensor({0.0, -200.0})));

  lesson::heading("Keep the middle in range");
  SHOW(safe_log_softmax(tensor({100.0, 101.0})));
  SHOW(safe_log_softmax(tensor({0.0, -200.0})));

  lesson::heading("A NaN that only backward sees");
  Tensor silence = zeros({2}, requires_grad());
  SHOW(eps_outside(silence));
  eps_outside(silence).sum().backward();
  SHOW(silence.grad());

  lesson::heading("Finding the first one");
  try {
    autograd::DetectAnomalyGuard guard;
    eps_outside(silence).sum().backward();
  } catch (const autograd::AnomalyError& error) {
    SHOW(error.anomaly().operation);
    SHOW(error.anomaly().in_backward);
  }

  lesson::heading("Epsilon goes inside");
  silence.grad().zero_();
  eps_inside(silence).sum().backward();
  SHOW(silence.grad());
}
