#include <cmath>
#include <limits>
#include <thread>

#include "core/src/stack_trace.h"
#include "tests/inspect/helpers.h"
#include "tests/support/system.h"

namespace spoolgrad::test {
namespace {

using autograd::AnomalyError;
using autograd::DetectAnomalyGuard;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct Caught : autograd::Anomaly {
  std::string message;
};

Caught anomaly_in(const std::function<void()>& work) {
  try {
    const DetectAnomalyGuard guard;
    work();
  } catch (const AnomalyError& error) {
    return {error.anomaly(), error.what()};
  }
  ADD_FAILURE() << "no anomaly was found";
  return {};
}

void expect_line(const Caught& caught, int line) {
  if (!detail::can_trace_stacks()) {
    EXPECT_THAT(caught.message, HasSubstr("build spoolgrad with libbacktrace"));
    return;
  }
  EXPECT_THAT(caught.file, ::testing::EndsWith("anomaly_test.cpp"));
  EXPECT_EQ(caught.line, line);
  EXPECT_THAT(caught.message, HasSubstr(str("called at ", caught.file, ':', line)));
}

TEST(Anomaly, IsAnOverflowThatALayersGatesWouldHide) {
  const nn::LSTM lstm(2, 2);
  lstm->parameters()[0].detach().fill_(3e38);
  EXPECT_EQ(anomaly_in([&] { lstm(full({1, 1, 2}, 10.0)); }).operation, "linear");
}

// A transformer layer, and then a step that a test can spoil.
struct FragileBlockImpl : nn::Module {
  Tensor forward(const Tensor& x, const Tensor& mask) {
    layer_line = __LINE__ + 1;
    const Tensor h = layer(x, mask);
    const Tensor spread = h.square() * scale + epsilon;
    line = __LINE__ + 1;
    return h * spread.sqrt();
  }

  nn::TransformerEncoderLayer layer = register_module(
      "layer", nn::TransformerEncoderLayer(
                   nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16).batch_first(true)));
  double scale = 1;
  double epsilon = 1e-3;
  int layer_line = 0;
  int line = 0;
};
SPOOLGRAD_MODULE(FragileBlock);

struct FragileTransformer : nn::Module {
  FragileTransformer() { register_module("blocks", nn::ModuleList(first, second)); }
  Tensor loss() {
    const Tensor mask = causal_mask(5);
    return second(first(randn({2, 5, 8}), mask), mask).square().mean();
  }

  FragileBlock first;
  FragileBlock second;
};

TEST(Anomaly, InATransformerIsTracedToItsModuleAndLine) {
  FragileTransformer model;
  model.second->epsilon = -100;
  const Caught caught = anomaly_in([&] { model.loss(); });
  EXPECT_EQ(caught.operation, "sqrt");
  EXPECT_EQ(caught.module, "blocks.1");
  EXPECT_FALSE(caught.in_backward);
  expect_line(caught, model.second->line);
}

TEST(Anomaly, InATransformersBackwardIsTracedToItsModuleAndLine) {
  FragileTransformer model;
  model.first->scale = model.first->epsilon = 0;
  const Caught caught = anomaly_in([&] { model.loss().backward(); });
  EXPECT_EQ(caught.operation, "sqrt");
  EXPECT_EQ(caught.module, "blocks.0");
  EXPECT_TRUE(caught.in_backward);
  expect_line(caught, model.first->line);
  for (const Tensor& parameter : model.parameters()) EXPECT_FALSE(parameter.grad().defined());
}

TEST(Anomaly, InAModuleThatIsNotSeenNamesItsLastChild) {
  FragileTransformer model;
  const auto loss = [&] {
    const Tensor mask = causal_mask(5);
    return model.second->forward(model.first->forward(randn({2, 5, 8}), mask), mask).sum();
  };
  model.first->scale = model.first->epsilon = 0;
  EXPECT_THAT(anomaly_in([&] { loss().backward(); }).message, HasSubstr("after blocks.0.layer ("));
  model.second->epsilon = -100;
  EXPECT_THAT(anomaly_in(loss).message, HasSubstr("after blocks.1.layer ("));
  EXPECT_THAT(anomaly_in([&] { model.loss(); }).message, Not(HasSubstr("after")));
}

TEST(Anomaly, PlantedInAWeightIsTracedToItsFirstUse) {
  FragileTransformer model;
  model.second->layer->linear2->weight.detach()[3][5] = kNan;
  const Caught caught = anomaly_in([&] { model.loss(); });
  EXPECT_EQ(caught.module, "blocks.1.layer.linear2");
  EXPECT_THAT(caught.message, HasSubstr("'blocks.1.layer.linear2.weight'"));
  EXPECT_THAT(caught.message, HasSubstr("holds nan at [3, 5]"));
  expect_line(caught, model.second->layer_line);
}

TEST(Anomaly, GivesTheElementAndItsInputs) {
  const Tensor top = tensor({{1.0F, 2.0F}, {0.0F, 4.0F}}).set_name("top");
  const Caught caught = anomaly_in([&] { top / tensor({0.0F, 8.0F}); });
  EXPECT_THAT(caught.element, ElementsAre(1, 0));
  EXPECT_THAT(caught.message,
              ::testing::StartsWith("div: the result, float32 [2, 2], has nan at [1, 0]\n"
                                    "  input 0 'top': float32 [2, 2], is 0 there, from 0 to 4\n"
                                    "  input 1: float32 [2], is 0 there, from 0 to 8\n"));
}

TEST(Anomaly, IsAnyOverflow) {
  const Tensor huge = full({2, 2}, 3e38);
  EXPECT_EQ(anomaly_in([&] { huge.exp(); }).operation, "exp");
  EXPECT_EQ(anomaly_in([&] { huge.sum(); }).operation, "sum");
  EXPECT_EQ(anomaly_in([&] { huge.mm(huge); }).operation, "mm");
  EXPECT_EQ(anomaly_in([&] { huge.to(kFloat16); }).operation, "to");
  EXPECT_EQ(anomaly_in([&] { zeros({}, kComplexFloat).log(); }).operation, "log");
  EXPECT_EQ(anomaly_in([&] { full({1}, 300, kFloat16) * 300; }).operation, "mul");
  EXPECT_EQ(anomaly_in([&] { ones(1, kInt64) / 0; }).operation, "div");
  // An infinity in one element does not excuse another.
  EXPECT_THAT(anomaly_in([] { tensor({kInf, 100.0F}).exp(); }).element, ElementsAre(1));
}

TEST(Anomaly, IsNotADeliberateMask) {
  const DetectAnomalyGuard guard;
  const Tensor scores = randn({3, 3}, requires_grad());
  const Tensor future = ones({3, 3}, kBool).triu(1);
  const Tensor written = scores.clone();
  written[0][1] = -kInf;
  for (const Tensor& masked :
       {scores.masked_fill(future, -kInf), scores + full({3, 3}, -kInf).triu(1), written,
        (scores + causal_mask(3)) / 8, where(future, -kInf, scores),
        scores.clone().index_put_({future}, -kInf), constant_pad_nd(scores, {0, 1}, -kInf),
        cat({scores, empty({3, 1}).fill_(-kInf)}, 1).t().contiguous().t()}) {
    const Tensor first = zeros(3, kInt64);
    (masked.softmax(-1).square().sum() + masked.logsumexp(-1).sum() +
     nn::functional::cross_entropy(masked, first))
        .backward({}, true);
  }
  EXPECT_TRUE(scores.grad().isfinite().all().item<bool>());
  EXPECT_EQ(full({2}, -kInf).logsumexp(0).item<float>(), -kInf);
  assert_close(causal_mask(3), causal_mask(3));
  FragileTransformer().loss().backward();
}

TEST(Anomaly, IsNotAChoiceThatTwoDistributionsRuleOut) {
  const DetectAnomalyGuard guard;
  const auto policy = distributions::Categorical::from_logits(tracked({1, 2, -kInf}));
  const Tensor divergence = kl_divergence(policy, policy);
  divergence.backward();
  EXPECT_EQ(divergence.item<float>(), 0);
}

TEST(Anomaly, IsARowThatAMaskHidesWhole) {
  const Caught caught = anomaly_in([] { tensor({{0.0F, -kInf}, {-kInf, -kInf}}).softmax(-1); });
  EXPECT_EQ(caught.operation, "softmax");
  EXPECT_THAT(caught.element, ElementsAre(1, 0));
}

TEST(Anomaly, InPlaceShowsTheOldValueAndIsUndone) {
  const Tensor x = tracked({4, -1});
  const Tensor y = x * 1;
  EXPECT_THAT(anomaly_in([&] { y.sqrt_(); }).message, HasSubstr("is -1 there"));
  EXPECT_CLOSE(y.detach(), x.detach());
  y.sum().backward();
  EXPECT_CLOSE(x.grad(), ones(2));
}

TEST(Anomaly, LetsANanBeLookedAtAndMended) {
  const Tensor spoilt = full({40, 40}, kNan);
  const DetectAnomalyGuard guard;
  EXPECT_THAT(str(spoilt, spoilt.t()[0]), HasSubstr("nan"));
  EXPECT_TRUE(std::isnan(spoilt.t().to_vector<double>()[0]));
  EXPECT_EQ(spoilt.nan_to_num().sum().item<float>(), 0);
  spoilt.index_put_({tensor({0})}, 1);
  EXPECT_EQ(spoilt[0].sum().item<float>(), 40);
}

TEST(Anomaly, InBackwardShowsTheGradientAndWhatWasSaved) {
  const Tensor x = tracked({4, 0}).set_name("x");
  const Caught caught = anomaly_in([&] { x.sqrt().sum().backward(); });
  EXPECT_THAT(caught.message,
              ::testing::StartsWith(
                  "sqrt: in backward, the gradient of input 0 'x', float32 [2], has inf at [1]\n"
                  "  the gradient of the result: float32 [2], is 1 there, from 1 to 1\n"
                  "  the result: float32 [2], is 0 there, from 0 to 2\n"));
}

TEST(Anomaly, IsASumOfGradientsThatOverflows) {
  const Tensor x = tracked({1e-30F}).set_name("x");
  const Caught caught = anomaly_in([&] { (x * 3e38 + x * 3e38).backward(); });
  EXPECT_THAT(caught.message, HasSubstr("the gradient of 'x'"));
  EXPECT_FALSE(x.grad().defined());
}

TEST(Anomaly, InACustomFunctionNamesIt) {
  int line = 0;
  const Caught caught = anomaly_in([&] {
    line = __LINE__ + 1;
    const Tensor y = Halve::apply(tracked({1}), kNan);
    y.backward();
  });
  EXPECT_EQ(caught.operation, "Halve");
  expect_line(caught, line);
}

TEST(Anomaly, InAnOptimizerLeavesTheParameter) {
  const Tensor w = tracked({1, 2}).set_name("w");
  w.mutable_grad() = tensor({1.0F, 3e38F});
  optim::SGD sgd({w}, 10);
  const Caught caught = anomaly_in([&] { sgd.step(); });
  EXPECT_THAT(caught.element, ElementsAre(1));
  EXPECT_THAT(caught.message, HasSubstr("'w'"));
  EXPECT_CLOSE(w.detach(), tensor({1.0F, 2.0F}));
}

TEST(Anomaly, InAnOptimizerOfHalfPrecisionNamesIt) {
  const Tensor w = ones(2, kFloat16).requires_grad_();
  w.mutable_grad() = ones(2, kFloat16);
  optim::SGD sgd({w}, 1e6);
  EXPECT_EQ(anomaly_in([&] { sgd.step(); }).operation, "SGD::step");
  EXPECT_CLOSE(w.detach(), ones(2, kFloat16));
}

TEST(Anomaly, IsAnOverflowInAnOptimizersState) {
  const Tensor w = tracked({1, 2}).set_name("w");
  w.mutable_grad() = tensor({1.0F, 1e30F});
  optim::Adam adam({w});
  const Caught caught = anomaly_in([&] { adam.step(); });
  EXPECT_THAT(caught.message, HasSubstr("'exp_avg_sq', float32 [2], has inf at [1]"));
  EXPECT_THAT(caught.message, HasSubstr("input 0 'w'"));
}

TEST(Anomaly, IsFoundInACapturedStep) {
  const auto step = capture_static([](const Tensor& x) { return x.log(); });
  for (int i = 0; i < 6; ++i) step(ones(2));
  ASSERT_GT(step.replays(), 0);
  EXPECT_EQ(anomaly_in([&] { step(-ones(2)); }).operation, "log");

  const Warnings warnings;
  const auto guarded = capture_static([](const Tensor& x) {
    const DetectAnomalyGuard guard;
    return x.log();
  });
  for (int i = 0; i < 6; ++i) EXPECT_CLOSE(guarded(ones(2)), zeros(2));
  EXPECT_THROW(guarded(-ones(2)), AnomalyError);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("guard")));
}

TEST(Anomaly, IsFoundOnEachDeviceWhileOtherToolsWatch) {
  for (int gpu = -1; gpu < cuda::device_count(); ++gpu) {
    const Device device = gpu < 0 ? Device(kCPU) : Device(kCUDA, gpu);
    const Tensor x = tensor({4.0F, 0.0F}).to(device).requires_grad_();
    const autograd::KeepValuesGuard keep;
    const Profiler profiler;
    EXPECT_THAT(anomaly_in([&] { (x - 1).sqrt_(); }).element, ElementsAre(1));
    const Tensor y = (x + x).masked_fill(x > 1, -kInf).exp();
    EXPECT_CLOSE(autograd::tape_of(y)[1].outputs[0].value.cpu(), tensor({8.0F, 0.0F}));
    const Caught caught =
        anomaly_in([&] { x.masked_fill(x > 1, -kInf).exp().sqrt().sum().backward(); });
    EXPECT_EQ(caught.operation, "sqrt");
    EXPECT_THAT(caught.element, ElementsAre(0));
    EXPECT_THAT(str(profiler), HasSubstr("masked_fill"));
  }
}

TEST(AnomalyGuard, ChangesNoResult) {
  const auto train = [] {
    manual_seed(1);
    FragileTransformer model;
    optim::AdamW optimizer(model.parameters());
    for (int step = 0; step < 2; ++step) {
      model.loss().backward();
      optimizer.step();
    }
    return nn::utils::parameters_to_vector(model.parameters()).detach();
  };
  const Tensor plain = train();
  const DetectAnomalyGuard guard;
  const autograd::KeepValuesGuard keep;
  const Profiler profiler;
  EXPECT_SAME_BITS(train(), plain);
}

TEST(AnomalyGuard, CoversItsScopeAndItsThreadAlone) {
  SKIP_WITHOUT_THREADS();
  auto guard = std::make_unique<DetectAnomalyGuard>();
  { const DetectAnomalyGuard nested; }
  EXPECT_THROW(zeros(1).log(), AnomalyError);
  std::thread([&] { EXPECT_NO_THROW(zeros(1).log()); }).join();
  guard.reset();
  EXPECT_NO_THROW(zeros(1).log());
}

TEST(AnomalyGuard, MayEndOnAnotherThread) {
  SKIP_WITHOUT_THREADS();
  std::thread([] {
    auto guard = std::make_unique<DetectAnomalyGuard>();
    std::thread([&] { guard.reset(); }).join();
    EXPECT_NO_THROW(zeros(1).log());
  }).join();
}

TEST(AnomalyGuard, WithoutChecksSaysWhereAFailedDerivativeCameFrom) {
  const Warnings warnings;
  const DetectAnomalyGuard guard(false);
  const int line = __LINE__ + 1;
  const Tensor y = tracked({kNan}).exp();
  y.detach().zero_();
  EXPECT_ERROR(y.backward(), "overwritten");
  if (detail::can_trace_stacks()) {
    EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr(str("anomaly_test.cpp:", line))));
  }
}

}  // namespace
}  // namespace spoolgrad::test
