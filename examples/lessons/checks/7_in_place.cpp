#include "tensors.h"

namespace course {
namespace {

void check_in_place() {
  seed_tensors();
  const Tensor x = (randn({whole(3, 5)}) / 3).requires_grad_();
  const Tensor y = soft_switch(x), wanted = sigmoid(6 * x);
  std::string operations;
  for (const autograd::TapeEntry& entry : autograd::tape_of(y)) {
    operations += ' ' + entry.operation.substr(0, entry.operation.find('_'));
  }
  expect("The result", y, wanted);
  expect_gradients(y, wanted, {x});
  require(operations == " leaf mul tanh add div",
          "The tape should be leaf mul tanh add div, but is", operations,
          ".\nKeep the formula, and change only where a result goes.");

  const Tensor large = zeros({10'000}, requires_grad());
  Profiler profiler;
  soft_switch(large);
  profiler.stop();
  int64_t bytes = 0;
  for (const auto& row : profiler.by_operation()) bytes += row.bytes;
  require(bytes < 3 * static_cast<int64_t>(large.nbytes()),
          "The gradient is right, but more than two tensors are made. Only one of the three writes "
          "needs a new one.");
}

const Check kInPlace(7, check_in_place);

}  // namespace
}  // namespace course
