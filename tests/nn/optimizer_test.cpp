#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <memory>
#include <vector>

#include "core/src/launch.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using optim::Adagrad;
using optim::AdagradOptions;
using optim::Adam;
using optim::AdamOptions;
using optim::AdamW;
using optim::AdamWOptions;
using optim::RMSprop;
using optim::RMSpropOptions;
using optim::SGD;
using optim::SGDOptions;
using ::testing::ElementsAre;
using Tensors = std::vector<Tensor>;

Tensor with_grad(const Tensor& values, const Tensor& gradient) {
  values.requires_grad_().mutable_grad() = gradient;
  return values;
}

/// A parameter after three steps of Adam with a fixed gradient.
Tensor after_adam(const Tensor& values, const Tensor& gradient) {
  Adam optimizer(Tensors{with_grad(values, gradient)}, AdamOptions(0.1).weight_decay(0.5));
  for (int i = 0; i < 3; ++i) optimizer.step();
  return values.detach();
}

/// Twenty steps down a quartic bowl must end where PyTorch's do. The problem is repeated along a
/// dimension, so that it meets whole vectors, tails and threads.
template <class Optimizer, class Options>
void expect_descent(const Options& options, const std::vector<double>& expected) {
  const test::Threads threads(3);
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    const Tensor weights = tensor({0.5, -1.0, 0.25}, dtype).repeat({71, 1}).requires_grad_();
    Optimizer optimizer(Tensors{weights}, options);
    for (int i = 0; i < 20; ++i) {
      optimizer.zero_grad();
      (weights - tensor({-0.5, 0.25, 0.75}, dtype)).pow(4).sum().backward();
      optimizer.step();
    }
    const Tensor error = weights.detach().to(kFloat64) - tensor(expected, kFloat64);
    EXPECT_LT(error.abs().max().item<double>(), dtype == kFloat32 ? 1e-5 : 1e-13) << dtype;
  }
}

TEST(Sgd, FollowsPyTorch) {
  expect_descent<SGD>(SGDOptions(0.01),
                      {0.11313632230239347, -0.4065688564396162, 0.32819628541052});
  expect_descent<SGD>(SGDOptions(0.01).momentum(0.9),
                      {-0.795209394204675, 0.8748732309900802, 0.5740084113264258});
  expect_descent<SGD>(SGDOptions(0.01).momentum(0.5).dampening(0.3).weight_decay(0.2),
                      {0.028166506782615685, -0.2879097979930017, 0.3385953022172048});
  expect_descent<SGD>(SGDOptions(0.01).momentum(0.9).nesterov(true).weight_decay(0.1),
                      {-0.6427330995355907, 0.6915708763527867, 0.5313776259355876});
}

TEST(Adam, FollowsPyTorch) {
  expect_descent<Adam>(AdamOptions(),
                       {0.48007246558849204, -0.980057752490729, 0.26985232110579077});
  expect_descent<Adam>(AdamOptions(0.05).betas({0.8, 0.5}).eps(1e-3),
                       {-0.94912819637602, 0.7479221182011206, 0.8061354530912452});
  expect_descent<Adam>(AdamOptions(0.05).betas({0.8, 0.5}).amsgrad(true).weight_decay(0.1),
                       {-0.052925429868617514, -0.38364466379357837, 0.5463180426601149});
}

TEST(AdamW, FollowsPyTorch) {
  expect_descent<AdamW>(AdamWOptions(),
                        {0.4799747363449231, -0.97986025186682024, 0.26980082808872818});
  expect_descent<AdamW>(
      AdamWOptions(0.05).betas({0.8, 0.5}).amsgrad(true).weight_decay(0.3).eps(1e-3),
      {-0.066643152126642249, -0.28507247559624432, 0.53336467335222215});
}

TEST(RmsProp, FollowsPyTorch) {
  expect_descent<RMSprop>(RMSpropOptions(),
                          {0.016382760430019273, -0.47005258774669606, 0.57702310890005415});
  expect_descent<RMSprop>(RMSpropOptions(0.01).momentum(0.5).centered(true),
                          {-0.16295890508381899, -0.23758631854087092, 0.65128746556484418});
  expect_descent<RMSprop>(RMSpropOptions(0.02).alpha(0.7).eps(1e-3).weight_decay(0.2),
                          {0.11825304461285262, -0.60480322078924753, 0.46464230995555861});
}

TEST(RmsProp, SurvivesAGradientWithNoVariance) {
  const Tensor weights = with_grad(zeros({100}), rand({100}));
  RMSprop optimizer(Tensors{weights}, RMSpropOptions(1e-9).alpha(0.3).centered(true));
  for (int i = 0; i < 40; ++i) optimizer.step();
  EXPECT_TRUE(weights.isfinite().all().item<bool>());
}

TEST(Adagrad, FollowsPyTorch) {
  expect_descent<Adagrad>(AdagradOptions(),
                          {0.42737889700415926, -0.92671556366352226, 0.31934130968934721});
  expect_descent<Adagrad>(
      AdagradOptions(0.2).lr_decay(0.1).weight_decay(0.3).initial_accumulator_value(2).eps(1e-2),
      {-0.040303554186718091, -0.37674667990744121, 0.4210505060688628});
}

TEST(Adagrad, StartsBothPartsOfAComplexSumAlike) {
  const Tensor weights =
      with_grad(zeros({1}, kComplexFloat), complex(full({1}, 4.0), full({1}, 4.0)));
  Adagrad(Tensors{weights}, AdagradOptions(1).initial_accumulator_value(9)).step();
  EXPECT_CLOSE(view_as_real(weights.detach()), full({1, 2}, -0.8));
}

TEST(Optimizer, CountsStepsForEachParameter) {
  const Tensor early = with_grad(zeros({2}), ones({2}));
  const Tensor late = zeros({2}, requires_grad());
  Adam optimizer(Tensors{early, late, early}, 0.5);
  optimizer.step();
  EXPECT_CLOSE(late, zeros({2}));
  EXPECT_TRUE(optimizer.state_of(late).is_empty());

  late.mutable_grad() = ones({2});
  optimizer.step();
  // With a steady gradient, each step of Adam is as long as the learning rate.
  EXPECT_CLOSE(early, full({2}, -1.0));
  EXPECT_CLOSE(late, full({2}, -0.5));
  EXPECT_THAT(optimizer.state_of(late).keys(), ElementsAre("step", "exp_avg", "exp_avg_sq"));
  EXPECT_EQ(optimizer.state_of(early)["step"].item<int64_t>(), 2);
}

TEST(Optimizer, UpdatesManyParametersOfMixedDtypes) {
  Tensors together, alone;
  for (int64_t size = 0; size < 50; ++size) {
    const ScalarType dtype = size > 40 && size % 2 == 0 ? kFloat64 : kFloat32;
    const Tensor values = randn({size}, dtype);
    const Tensor gradient = randn({size}, dtype);
    together.push_back(with_grad(values.clone(), gradient));
    alone.push_back(after_adam(values, gradient));
  }
  Adam optimizer(together, AdamOptions(0.1).weight_decay(0.5));
  for (int i = 0; i < 3; ++i) optimizer.step();
  for (size_t i = 0; i < alone.size(); ++i) EXPECT_SAME_BITS(together[i], alone[i]);
}

TEST(Optimizer, ThreadsMayDivideAListOfParametersAnywhere) {
  for (const int count : {1, 2, 3, 7}) {
    const test::Threads threads(count);
    Tensors together, alone;
    for (const int64_t size : {130, 0, 1, 64, 300, 65}) {
      together.push_back(randn({size}).requires_grad_());
      alone.push_back(together.back().detach().clone().requires_grad_());
    }
    Adam optimizer(together, 0.1);
    std::vector<std::unique_ptr<Adam>> singles;
    for (const Tensor& each : alone) singles.push_back(std::make_unique<Adam>(Tensors{each}, 0.1));
    for (size_t step = 0; step < 4; ++step) {
      for (size_t i = 0; i < alone.size(); ++i) {
        // Those that miss a step fall behind the others in their count.
        const Tensor grad = i == step ? Tensor() : randn_like(alone[i]);
        together[i].mutable_grad() = grad;
        alone[i].mutable_grad() = grad;
        singles[i]->step();
      }
      optimizer.step();
    }
    for (size_t i = 0; i < alone.size(); ++i) EXPECT_SAME_BITS(together[i], alone[i]) << count;
  }
}

TEST(Optimizer, UpdatesTiedWeightsOneAfterTheOther) {
  const test::Threads threads(2);
  const Tensor first = zeros({100'000}).requires_grad_(),
               second = zeros({100'000}).requires_grad_();
  second.set_data(first);
  first.mutable_grad() = second.mutable_grad() = ones_like(first);
  SGD optimizer({first, second}, 1);
  for (int step = 0; step < 200; ++step) optimizer.step();
  EXPECT_SAME_BITS(first.detach(), full({100'000}, -400.0));
}

TEST(Optimizer, TakesAnyLayout) {
  const Tensor values = randn({4, 6});
  const Tensor gradient = randn({6}).expand({4, 6});
  const Tensor expected = after_adam(values.clone(), gradient.contiguous());
  EXPECT_SAME_BITS(after_adam(values.clone(), gradient), expected);
  EXPECT_SAME_BITS(after_adam(values.t().contiguous().t(), gradient), expected);

  const Tensor wide = stack({values, values}, 2);
  after_adam(wide.select(2, 1).detach(), gradient);
  EXPECT_SAME_BITS(wide, stack({values, expected}, 2));

  const Tensor row = arange(41.0);
  SGD optimizer(Tensors{with_grad(row.slice(0, 1).detach(), row.slice(0, 0, 40))}, 1.0);
  optimizer.step();
  EXPECT_CLOSE(row.slice(0, 1), ones({40}));
}

TEST(Optimizer, TakesComplexAndHalfParameters) {
  const Tensor values = randn({5, 2});
  const Tensor gradient = randn({5, 2});
  const Tensor expected = after_adam(values.clone(), gradient);
  const Tensor pairs = view_as_complex(values).clone();
  EXPECT_SAME_BITS(view_as_real(after_adam(pairs, view_as_complex(gradient))), expected);
  const Tensor half = after_adam(values.to(kFloat16), gradient.to(kFloat16));
  EXPECT_TRUE(allclose(half.to(kFloat32), expected, 0, 0.01));
}

TEST(Optimizer, StateFollowsAConvertedParameter) {
  const Tensor weights = with_grad(zeros({2}), ones({2}));
  SGD optimizer(Tensors{weights}, SGDOptions(1).momentum(0.5));
  optimizer.step();
  weights.set_data(weights.detach().to(kFloat64));
  weights.mutable_grad() = ones({2}, kFloat64);
  optimizer.step();
  EXPECT_CLOSE(weights, full({2}, -2.5, kFloat64));

  weights.set_data(zeros({3}));
  weights.mutable_grad() = ones({3});
  EXPECT_ERROR(optimizer.step(), "SGD::step", "was [2] is now [3]");
}

TEST(Optimizer, GroupsInheritWhatTheyDoNotSet) {
  const Tensor a = with_grad(ones({1}), ones({1}));
  const Tensor b = with_grad(ones({1}), ones({1}));
  const Tensor c = with_grad(ones({1}), ones({1}));
  SGD optimizer(Tensors{a}, SGDOptions(0.5).weight_decay(1));
  optimizer.add_param_group({{b}, std::make_unique<SGDOptions>(0.25)});
  optimizer.add_param_group({{c}, std::make_unique<SGDOptions>(SGDOptions(0.25).weight_decay(0))});
  optimizer.step();
  EXPECT_CLOSE(cat(optimizer.parameters()), tensor({0.0F, 0.5F, 0.75F}));

  optimizer.param_groups()[0].options().set_lr(2);
  static_cast<SGDOptions&>(optimizer.param_groups()[1].options()).lr() = 0;
  optimizer.step();
  EXPECT_CLOSE(cat(optimizer.parameters()), tensor({-2.0F, 0.5F, 0.5F}));

  Adam adam(Tensors{a}, 0.5);
  adam.add_param_group({{b}, std::make_unique<AdamOptions>(AdamOptions().eps(1))});
  adam.add_param_group({{c}, std::make_unique<AdamOptions>(1e-3)});
  EXPECT_EQ(adam.param_groups()[1].options().get_lr(), 0.5);
  EXPECT_EQ(adam.param_groups()[2].options().get_lr(), 1e-3);
}

TEST(Optimizer, CallsTheClosureWhileRecording) {
  const Tensor x = full({}, 3.0, requires_grad());
  SGD optimizer(Tensors{x}, 0.25);
  const NoGradGuard no_grad;
  const Tensor loss = optimizer.step([&] {
    Tensor square = x * x;
    square.backward();
    return square;
  });
  EXPECT_EQ(loss.item<float>(), 9);
  EXPECT_EQ(x.item<float>(), 1.5);
  optimizer.zero_grad(false);
  EXPECT_EQ(x.grad().item<float>(), 0);
}

TEST(Optimizer, BackwardNoticesAStep) {
  const Tensor x = with_grad(ones({2}), ones({2}));
  const Tensor stale = (x * x).sum();
  Adam(Tensors{x}).step();
  EXPECT_ERROR(stale.backward(), "Adam::step");
}

TEST(Optimizer, AFailedStepChangesNothing) {
  const Tensor good = with_grad(ones({2}), ones({2}));
  const auto step_with = [&](const Tensor& bad) {
    Adam optimizer(Tensors{good});
    optimizer.add_param_group(Tensors{bad});
    optimizer.step();
  };
  EXPECT_ERROR(step_with(with_grad(ones({2}), ones({3}))), "Adam::step", "[2]", "[3]");
  EXPECT_ERROR(step_with(with_grad(ones({2}), ones({2}, kFloat64))), "float32", "float64");
  EXPECT_ERROR(step_with(with_grad(ones({1}).expand({2}).detach(), ones({2}))), "Adam::step");
  EXPECT_SAME_BITS(good, ones({2}));
}

TEST(Optimizer, RefusesBadParametersAndOptions) {
  const Tensors leaves = {ones({2}, requires_grad())};
  EXPECT_ERROR(SGD(Tensors{leaves[0] * 2}, 0.1), "parameter 0", "not a leaf");
  EXPECT_ERROR(SGD(Tensors{leaves[0], Tensor()}, 0.1), "parameter 1 is undefined");
  EXPECT_ERROR(SGD(leaves, 0.1).add_param_group(leaves), "in another group");
  EXPECT_ERROR(SGD(leaves, -0.1), "SGD: lr", "-0.1");
  EXPECT_ERROR(SGD(leaves, SGDOptions(0.1).nesterov(true)), "nesterov needs a momentum");
  EXPECT_ERROR(Adam(leaves, AdamOptions().betas({0.9, 1})), "betas", "0.9 and 1");
  EXPECT_ERROR(Adam(leaves, AdamOptions().eps(std::nan(""))), "Adam: eps");
  EXPECT_ERROR(AdamW(leaves, AdamWOptions().weight_decay(-1)), "AdamW: weight_decay");
  EXPECT_ERROR(RMSprop(leaves, RMSpropOptions().alpha(1.5)), "RMSprop: alpha", "1.5");
  EXPECT_ERROR(Adagrad(leaves, AdagradOptions().lr_decay(-1)), "Adagrad: lr_decay");
  EXPECT_ERROR(AdamW(leaves).add_param_group({{}, std::make_unique<AdamOptions>()}),
               "AdamWOptions cannot be mixed with", "AdamOptions");

  Adam optimizer(leaves);
  optimizer.param_groups()[0].options().set_lr(std::nan(""));
  EXPECT_ERROR(optimizer.step(), "Adam: lr");
  optimizer.param_groups()[0].set_options(std::make_unique<SGDOptions>(0.1));
  EXPECT_ERROR(optimizer.step(), "AdamOptions cannot be mixed with", "SGDOptions");
}

TEST(Optimizer, StateNeverBecomesDenormal) {
  const Tensor weights = with_grad(zeros({}), full({}, 1e-15));
  Adam adam(Tensors{weights}, AdamOptions().betas({0.5, 0.5}).eps(0));
  SGD sgd(Tensors{weights}, SGDOptions(0.1).momentum(0.5));
  RMSprop rmsprop(Tensors{weights}, RMSpropOptions().alpha(0.5).momentum(0.5).centered(true));
  optim::FusedOptimizer* const all[] = {&adam, &sgd, &rmsprop};
  for (int i = 0; i < 200; ++i) {
    for (optim::FusedOptimizer* optimizer : all) {
      optimizer->step();
      for (const auto& state : optimizer->state_of(weights)) {
        ASSERT_NE(std::fpclassify(state->item<float>()), FP_SUBNORMAL) << state.key();
      }
    }
    weights.grad().zero_();
  }
  EXPECT_EQ(sgd.state_of(weights)["momentum_buffer"].item<float>(), 0);
  EXPECT_TRUE(std::isfinite(weights.item<float>()));
}

TEST(Optimizer, PassesOnANanGradient) {
  const Tensor result = after_adam(zeros({2}), tensor({std::nanf(""), 1.0F}));
  EXPECT_THAT(result.isnan().to_vector<int>(), ElementsAre(1, 0));
}

/// Runs each kernel twice, as a replay of a recorded step would.
struct RunTwice : detail::Observer {
  void on_launch(const detail::KernelCall& call) override {
    ++launches;
    call.run();
    call.run();
  }
  void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
    ADD_FAILURE() << operation;
  }

  int launches = 0;
};

TEST(Optimizer, OneKernelCallServesForLaterSteps) {
  const Tensor values = randn({5});
  const Tensor gradient = randn({5});
  const Tensor weights = with_grad(values.clone(), gradient);
  Adam optimizer(Tensors{with_grad(ones({1}), ones({1})), weights},
                 AdamOptions(0.1).weight_decay(0.5));
  optimizer.step();
  {
    RunTwice observer;
    optimizer.step();
    EXPECT_EQ(observer.launches, 1);
  }
  EXPECT_SAME_BITS(weights, after_adam(values, gradient));
}

}  // namespace
}  // namespace spoolgrad
