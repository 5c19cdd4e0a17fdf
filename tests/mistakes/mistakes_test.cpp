// Each warning comes once in a process, so one test alone may make each mistake.

#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include "core/src/stack_trace.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
namespace F = nn::functional;

std::string this_file_at(int line) {
  return detail::can_trace_stacks() ? str("mistakes_test.cpp:", line) : "";
}

void train(optim::Optimizer& optimizer, const std::function<Tensor()>& loss) {
  for (int step = 0; step < 3; ++step) {
    optimizer.zero_grad();
    loss().backward();
    optimizer.step();
  }
}

TEST(Mistakes, AnOptimizerWithNoParameters) {
  const Warnings warnings;
  const Tensor w = ones({2}, requires_grad());
  optim::SGD filled_later(std::vector<Tensor>(), 0.1);
  filled_later.add_parameters({w});
  train(filled_later, [&] { return w.sum(); });
  EXPECT_THAT(warnings.messages, IsEmpty());

  optim::Adam empty(std::vector<Tensor>(), 0.1);
  train(empty, [&] { return w.sum(); });
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("has no parameters")));
}

TEST(Mistakes, AStepWithNoGradients) {
  const Warnings warnings;
  const Tensor w = ones({2}, requires_grad());
  optim::SGD({ones({2})}, 0.1).step();  // frozen
  {
    optim::SGD used_at_times({w}, 0.1);
    train(used_at_times, [&] { return w.sum(); });
    used_at_times.zero_grad();
    used_at_times.step();
    optim::SGD of_another_task({w}, 0.1);
    of_another_task.step();
  }
  EXPECT_THAT(warnings.messages, IsEmpty());

  optim::SGD optimizer({w}, 0.1);
  const int line = __LINE__ + 4;
  for (int step = 0; step < 3; ++step) {
    w.sum().backward();
    optimizer.zero_grad();
    optimizer.step();
  }
  EXPECT_THAT(warnings.messages, ElementsAre(AllOf(HasSubstr("no parameter has a gradient"),
                                                   EndsWith(this_file_at(line)))));
}

TEST(Mistakes, ALayerThatWasNeverRegistered) {
  const Warnings warnings;
  nn::Sequential model{nn::Linear(2, 3), nn::Linear(3, 1)};
  nn::Linear loaded(2, 2);
  loaded->load_state_dict(nn::Linear(2, 2)->state_dict());
  optim::SGD optimizer(model->parameters(), 0.1);
  const Tensor points = randn({4, 2}, requires_grad());
  const Tensor edge = randn({4, 2}, requires_grad());
  const Tensor by_hand = ones({}, requires_grad());
  train(optimizer, [&] {
    if (by_hand.grad().defined()) by_hand.grad().zero_();
    const Tensor some = points.narrow(0, 0, 2);
    const Tensor y = model(loaded(some + randn({2, 2}, requires_grad()))).sum() * by_hand;
    return model(edge).sum() + autograd::grad({y}, {some}, {}, true, true)[0].square().sum() + y;
  });
  const Tensor image = randn({2}, requires_grad());
  for (int sample = 0; sample < 3; ++sample) model(image).sum().backward();
  EXPECT_THAT(warnings.messages, IsEmpty());

  struct Net : nn::Module {
    nn::Linear hidden{nn::LinearOptions(2, 3).bias(false)};
    nn::Linear out = register_module("out", nn::Linear(3, 1));
  } net;
  optim::SGD incomplete(net.parameters(), 0.1);
  train(incomplete, [&] { return net.out(net.hidden(ones({2}))).sum(); });
  EXPECT_THAT(warnings.messages,
              ElementsAre(AllOf(HasSubstr("'weight' [3, 2] gets gradients, but no optimizer"),
                                HasSubstr("register_module"))));
}

TEST(Mistakes, ProbabilitiesInPlaceOfLogits) {
  const Warnings warnings;
  const Tensor scores = randn({2, 3, 4}, requires_grad());
  const Tensor labels = zeros({6}, kInt64);
  F::cross_entropy(scores.log_softmax(2).view({6, 4}), labels);
  F::cross_entropy(scores.softmax(2).log().view({6, 4}), labels);
  F::cross_entropy(scores, scores.softmax(1));
  F::binary_cross_entropy_with_logits(scores.tanh(), scores.sigmoid());
  EXPECT_THAT(warnings.messages, IsEmpty());

  for (int call = 0; call < 2; ++call) {
    nn::CrossEntropyLoss()(scores.softmax(2).view({6, 4}), labels);
    F::binary_cross_entropy_with_logits(scores.sigmoid(), ones_like(scores));
  }
  EXPECT_THAT(warnings.messages,
              ElementsAre(HasSubstr("came from softmax"), HasSubstr("came from sigmoid")));
}

TEST(Mistakes, AWeightThatIsReplacedByItsUpdate) {
  const Warnings warnings;
  Tensor w = ones({}, requires_grad());
  EXPECT_FALSE(w.grad().defined());
  const Tensor retained = w * 2;
  retained.retain_grad();
  EXPECT_FALSE(retained.grad().defined());
  retained.backward();
  EXPECT_THAT(warnings.messages, IsEmpty());

  w = w - 0.1 * w.grad();
  w.square().backward();
  EXPECT_ERROR(w - 0.1 * w.grad(), "After w = w - lr * w.grad()", "w -= lr * w.grad()");
  EXPECT_FALSE(w.grad().defined());
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("only for a leaf")));

  {
    const NoGradGuard no_grad;
    w = w - 0.1;
  }
  EXPECT_ERROR(w.square().backward(), "w = w - lr * w.grad() replaces it");
}

TEST(Mistakes, AStepBetweenForwardAndBackward) {
  const Tensor x = ones({1, 2}, requires_grad());
  nn::Linear layer(2, 2);
  optim::SGD optimizer(layer->parameters(), 0.1);
  layer(x).sum().backward();
  const Tensor through_layer = layer(x).sum();
  const Tensor through_view = x.matmul(layer->weight.t()).sum();
  optimizer.step();
  EXPECT_ERROR(through_layer.backward(), "SGD::step", "between the forward pass and backward");
  EXPECT_ERROR(through_view.backward(), "between the forward pass and backward");
  const Tensor copy = x.clone(), square = copy * copy;
  copy.add_(1);
  EXPECT_ERROR(square.sum().backward(), "write to a clone()");
  EXPECT_ERROR(x.exp().add_(1).sum().backward(), "write to a clone()");
}

Error error_of(const std::function<void()>& statement) {
  try {
    statement();
  } catch (const Error& error) {
    return error;
  }
  return Error("nothing was thrown");
}

TEST(Mistakes, AnErrorNamesTheUsersLine) {
  const Error plain = error_of([] { ones({2}) + ones({3}); });
  EXPECT_THAT(plain.what(), AllOf(HasSubstr(plain.msg()), EndsWith(this_file_at(__LINE__ - 1))));
  EXPECT_THAT(plain.msg(), ::testing::Not(HasSubstr("called at")));

  const int line = __LINE__ + 2;
  struct Block : nn::Module {
    Tensor forward(const Tensor& x) { return x.view({5}); }
  };
  nn::Sequential model{Block()};
  EXPECT_THAT(error_of([&] { model(ones({2})); }).what(),
              AllOf(HasSubstr("view (0)"), EndsWith(this_file_at(line))));
}

namespace with_own_operator {
template <class Stream, class... Types>
Stream& operator<<(Stream& out, const std::tuple<Types...>& /*tuple*/) {
  return out.write("mine", 4);
}
void print(std::ostream& out, const Tensor& x) { out << x.max(0); }
}  // namespace with_own_operator

TEST(Mistakes, SeveralResultsPrint) {
  std::ostringstream own;
  with_own_operator::print(own, ones({2}));
  EXPECT_EQ(own.str(), "mine");
  const Tensor x = tensor({{1, 5}, {7, 2}});
  EXPECT_EQ(str(x.max(1)), "(tensor([5, 7]),\ntensor([1, 0]))");
  EXPECT_EQ(str(x.unbind()), "(tensor([1, 5]),\ntensor([7, 2]))");
  EXPECT_EQ(str(std::tuple(x[0][0], std::tuple(x[0][1], 3))), "(tensor(1),\n(tensor(5),\n3))");
}

}  // namespace
}  // namespace spoolgrad::test
