#include "tensors.h"

namespace course {
namespace {

void check_own_operation() {
  seed_tensors();
  const int length = whole(2, 4);
  const Tensor a = (rand({length}, kFloat64) + 1).requires_grad_(),
               b = (rand({length}, kFloat64) - 2).requires_grad_();
  expect("The result", hypotenuse(a, b), sqrt(a * a + b * b));
  const autograd::Tape tape = autograd::tape_of(hypotenuse(a, b));
  require(tape.size() == 3 && tape[2].is_custom,
          "The tape should have the two leaves and your Function, but is\n", tape);
  const auto function = [](const autograd::tensor_list& in) { return hypotenuse(in[0], in[1]); };
  part("gradcheck");
  autograd::gradcheck(function, {a, b});
  part("gradgradcheck, which differentiates your backward: save inputs and results, not quotients");
  autograd::gradgradcheck(function, {a, b});
}

const Check kOwnOperation(8, check_own_operation);

}  // namespace
}  // namespace course
