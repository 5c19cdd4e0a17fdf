#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::optim {
namespace {

using ::testing::ElementsAre;
using Named = OrderedDict<std::string, Tensor>;
using Tensors = std::vector<Tensor>;

Tensor leaf(const Tensor& values) { return values.detach().clone().requires_grad_(); }

void descend(Optimizer& optimizer, int steps) {
  for (int i = 0; i < steps; ++i) {
    optimizer.zero_grad();
    for (const Tensor& parameter : optimizer.parameters()) parameter.abs().sin().sum().backward();
    optimizer.step();
  }
}

void expect_same_state(const Named& actual, const Named& expected) {
  ASSERT_EQ(actual.keys(), expected.keys());
  for (const auto& entry : expected) EXPECT_SAME_BITS(actual[entry.key()], *entry) << entry.key();
}

/// The resumed optimizer is made with other options, and learns the real ones from the state.
template <class Fused, class Options>
void expect_exact_resume(const Options& options) {
  const Tensors first = {leaf(randn({3, 5})), leaf(randn({2}, kComplexDouble))};
  Fused unbroken(Tensors{first[0], first[0]}, options);
  unbroken.add_param_group(Tensors{first[1]});
  unbroken.param_groups()[1].options().set_lr(0.123);
  descend(unbroken, 3);

  const Tensors second = {leaf(first[0]), leaf(first[1])};
  Fused resumed(Tensors{second[0], second[0]}, Options(7));
  resumed.add_param_group(Tensors{second[1]});
  const Named saved = unbroken.state_dict();
  descend(unbroken, 3);
  resumed.load_state_dict(saved);
  descend(resumed, 3);

  for (size_t i = 0; i < first.size(); ++i) EXPECT_SAME_BITS(second[i], first[i]);
  expect_same_state(resumed.state_dict(), unbroken.state_dict());
}

TEST(OptimizerState, ResumesExactly) {
  expect_exact_resume<SGD>(SGDOptions(0.1).weight_decay(0.1));
  expect_exact_resume<SGD>(SGDOptions(0.1).momentum(0.9).dampening(0.5));
  expect_exact_resume<SGD>(SGDOptions(0.1).momentum(0.9).nesterov(true));
  expect_exact_resume<Adam>(
      AdamOptions(0.1).betas({0.7, 0.2}).eps(0.1).weight_decay(0.1).amsgrad(true));
  expect_exact_resume<AdamW>(AdamWOptions(0.1).weight_decay(0.5));
  expect_exact_resume<RMSprop>(
      RMSpropOptions(0.1).alpha(0.5).eps(0.1).weight_decay(0.1).momentum(0.5).centered(true));
  expect_exact_resume<Adagrad>(
      AdagradOptions(0.1).lr_decay(0.5).weight_decay(0.1).initial_accumulator_value(2).eps(0.1));
}

TEST(OptimizerState, HasPythonsNames) {
  const Tensor used = leaf(ones({2}));
  Adam optimizer(Tensors{leaf(ones({1})), used, used});
  used.mutable_grad() = ones({2});
  optimizer.step();
  const Named state = optimizer.state_dict();
  EXPECT_THAT(state.keys(),
              ElementsAre("param_groups.0.lr", "param_groups.0.betas.0", "param_groups.0.betas.1",
                          "param_groups.0.eps", "param_groups.0.weight_decay",
                          "param_groups.0.amsgrad", "param_groups.0.params", "state.1.step",
                          "state.1.exp_avg", "state.1.exp_avg_sq"));
  EXPECT_SAME_BITS(state["param_groups.0.params"], tensor({0, 1, 1}));
}

TEST(OptimizerState, IsLoadedInPlace) {
  const Tensor weights = leaf(ones({4}));
  Adagrad optimizer(Tensors{weights}, AdagradOptions(0.5).initial_accumulator_value(2));
  const OptimizerOptions& options = optimizer.param_groups()[0].options();
  const Named before_any_step = optimizer.state_dict();
  descend(optimizer, 1);
  const Named after_one = optimizer.state_dict();
  const Named live = optimizer.state_of(weights);
  optimizer.param_groups()[0].options().set_lr(1);
  descend(optimizer, 1);

  optimizer.load_state_dict(after_one);
  EXPECT_SAME_BITS(live["sum"], after_one["state.0.sum"]);
  EXPECT_EQ(live["step"].item<int64_t>(), 1);
  EXPECT_EQ(options.get_lr(), 0.5);

  optimizer.load_state_dict(before_any_step);
  EXPECT_SAME_BITS(live["sum"], full({4}, 2.0));
  EXPECT_EQ(live["step"].item<int64_t>(), 0);
}

TEST(OptimizerState, IsNotMadeByAStepThatThrows) {
  const Tensor good = leaf(ones({2}, kBFloat16)), bad = leaf(ones({2}));
  good.mutable_grad() = ones_like(good);
  bad.mutable_grad() = ones({3});
  Adam optimizer(Tensors{good, bad});
  EXPECT_ERROR(optimizer.step(), "they must agree");
  EXPECT_TRUE(optimizer.state_of(good).is_empty());
}

TEST(OptimizerState, CoversOptionsThatChangedSinceTheLastStep) {
  RMSprop optimizer(Tensors{leaf(ones({2}))}, RMSpropOptions().momentum(0.5));
  descend(optimizer, 1);
  static_cast<RMSpropOptions&>(optimizer.param_groups()[0].options()).momentum(0).centered(true);
  const Named saved = optimizer.state_dict();

  RMSprop resumed(Tensors{leaf(ones({2}))});
  resumed.load_state_dict(saved);
  EXPECT_SAME_BITS(resumed.state_dict()["state.0.grad_avg"], zeros({2}));
  EXPECT_SAME_BITS(resumed.state_dict()["state.0.momentum_buffer"],
                   saved["state.0.momentum_buffer"]);
}

TEST(OptimizerState, TakesTheDtypeOfItsParameter) {
  SGD narrow(Tensors{leaf(ones({2}))}, SGDOptions(1).momentum(0.5));
  descend(narrow, 1);
  SGD wide(Tensors{leaf(ones({2}, kFloat64))}, 1.0);
  wide.load_state_dict(narrow.state_dict());
  const std::string key = "state.0.momentum_buffer";
  EXPECT_SAME_BITS(wide.state_dict()[key], narrow.state_dict()[key].to(kFloat64));
}

TEST(OptimizerState, ABadLoadListsEveryFaultAndChangesNothing) {
  Adam optimizer(Tensors{leaf(ones({2})), leaf(ones({3}))});
  descend(optimizer, 1);
  const Named older = optimizer.state_dict();
  optimizer.param_groups()[0].options().set_lr(0.5);
  descend(optimizer, 1);
  const Named before = optimizer.state_dict();

  Named bad = older;
  bad.erase("param_groups.0.eps");
  bad["param_groups.0.params"] = tensor({0, 0});
  bad["state.0.exp_avg"] = Tensor();
  bad["state.1.step"] = tensor(-1);
  bad["state.1.exp_avg"] = ones({4});
  bad["state.1.exp_avg_sq"] = ones({3}, kInt64);
  bad.insert("state.2.step", tensor(1));
  EXPECT_ERROR(optimizer.load_state_dict(bad), "'param_groups.0.eps' is missing",
               "'param_groups.0.params' ties", "'state.0.exp_avg' is missing",
               "'state.1.step' is -1", "'state.1.exp_avg' is [4], not [3]",
               "'state.1.exp_avg_sq' holds int64", "'state.2.step' is unexpected");

  bad = older;
  bad["param_groups.0.betas.1"] = tensor(1.0);
  EXPECT_ERROR(optimizer.load_state_dict(bad), "betas must lie in");
  EXPECT_ERROR(optimizer.load_state_dict(SGD(optimizer.parameters(), 0.1).state_dict()),
               "'param_groups.0.nesterov' is unexpected");
  expect_same_state(optimizer.state_dict(), before);
}

// An optimizer as libtorch's users write one: it steps along the sum of all gradients so far.
struct SummingOptions : OptimizerCloneableOptions<SummingOptions> {
  SPOOLGRAD_ARG(double, lr) = 1;
};
struct SummingState : OptimizerCloneableParamState<SummingState> {
  SPOOLGRAD_ARG(Tensor, sum);
};
struct Summing : Optimizer {
  explicit Summing(const Tensors& params) : Optimizer(params, std::make_unique<SummingOptions>()) {}

  Tensor step(LossClosure /*closure*/ = nullptr) override {
    const NoGradGuard no_grad;
    for (const Tensor& parameter : param_groups_[0].params()) {
      auto& kept = state_[parameter.unsafeGetTensorImpl()];
      if (!kept) kept = SummingState().sum(zeros_like(parameter)).clone();
      const Tensor& sum = static_cast<SummingState&>(*kept).sum().add_(parameter.grad());
      parameter.sub_(sum, param_groups_[0].options().get_lr());
    }
    return {};
  }
};

TEST(OptimizerState, ServesAnOptimizerOfOnesOwn) {
  const Tensors both = {leaf(zeros({1})), leaf(zeros({1}))};
  for (const Tensor& parameter : both) parameter.mutable_grad() = ones({1});
  Summing optimizer({both[0]});
  optimizer.step();
  optimizer.add_parameters({both[1]});
  const LambdaLR tenfold(optimizer, [](int64_t /*calls*/) { return 10; });
  optimizer.step();
  EXPECT_CLOSE(cat(both), tensor({-21.0F, -10.0F}));
  EXPECT_EQ(optimizer.state().size(), 2U);

  EXPECT_ERROR(optimizer.add_parameters({both[0]}), "already");
}

}  // namespace
}  // namespace spoolgrad::optim
