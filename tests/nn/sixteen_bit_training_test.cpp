#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <sstream>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using Tensors = std::vector<Tensor>;

Tensor with_gradient(const Tensor& values, const Tensor& gradient) {
  values.requires_grad_().mutable_grad() = gradient.to(values.device(), values.dtype());
  return values;
}

/// Each step is far too small for 16 bits. The gradient is exact in them.
template <class Fused, class Options>
void expect_as_in_float32(const Options& options) {
  for (const Device device : test::devices()) {
    for (const ScalarType dtype : {kBFloat16, kFloat16}) {
      const Tensor start = arange(1.0, 7.0).view({2, 3}).to(device), gradient = start - 3.5;
      const Tensor wide = with_gradient(start.clone(), gradient);
      const Tensor plain = with_gradient(start.to(dtype), gradient);
      const Tensor strided = with_gradient(start.t().contiguous().to(dtype).t().detach(), gradient);
      Fused optimizer(Tensors{plain, wide, strided}, options);
      for (int i = 0; i < 60; ++i) optimizer.step();
      for (const Tensor& narrow : {plain, strided}) {
        EXPECT_SAME_BITS(optimizer.state_of(narrow)["master_weight"], wide);
        EXPECT_SAME_BITS(narrow, wide.to(dtype));
        EXPECT_FALSE(narrow.equal(start.to(dtype)));
      }
      EXPECT_FALSE(optimizer.state_of(wide).contains("master_weight"));
    }
  }
}

TEST(SixteenBitTraining, SmallStepsAddUpAsInFloat32) {
  expect_as_in_float32<optim::SGD>(optim::SGDOptions(1e-4));
  expect_as_in_float32<optim::SGD>(optim::SGDOptions(1e-4).momentum(0.5).weight_decay(0.1));
  expect_as_in_float32<optim::Adam>(optim::AdamOptions(2e-4).amsgrad(true));
  expect_as_in_float32<optim::AdamW>(optim::AdamWOptions(2e-4).weight_decay(0.1));
  expect_as_in_float32<optim::RMSprop>(optim::RMSpropOptions(2e-4).alpha(0.5));
  expect_as_in_float32<optim::Adagrad>(optim::AdagradOptions(4e-4));
}

TEST(SixteenBitTraining, FollowsWhatTheUserWrites) {
  for (const Device device : test::devices()) {
    for (const bool is_replayed : {false, true}) {
      const Tensor weight = with_gradient(ones({2}, kBFloat16).to(device), ones({2}));
      optim::SGD optimizer(Tensors{weight}, 0x1p-12);
      const auto plain = [&] { optimizer.step(); };
      const auto captured = capture_static(plain, {.first_checks = 0});
      const auto step = [&] { is_replayed ? captured() : plain(); };
      for (int i = 0; i < 4; ++i) step();
      weight.detach()[0].zero_();
      step();
      EXPECT_SAME_BITS(optimizer.state_of(weight)["master_weight"].cpu(),
                       tensor({-0x1p-12F, 1 - 5 * 0x1p-12F}));
      EXPECT_EQ(captured.replays() > 0, is_replayed);
    }
  }
}

TEST(SixteenBitTraining, TiedWeightsAddUpTheirSteps) {
  const Tensor first = with_gradient(ones({1}, kBFloat16), ones({1}));
  const Tensor second = with_gradient(first.detach(), ones({1}));
  optim::SGD optimizer(Tensors{first, second}, 0x1p-12);
  for (int i = 0; i < 32; ++i) optimizer.step();
  EXPECT_EQ(first.item<double>(), 1 - 0x1p-6);

  second.set_data(zeros({1}, kBFloat16));
  for (int i = 0; i < 16; ++i) optimizer.step();
  EXPECT_EQ(first.item<double>(), 1 - 0x1p-6 - 0x1p-8);
  EXPECT_EQ(second.item<double>(), -0x1p-8);
}

TEST(SixteenBitTraining, FollowsModuleTo) {
  const nn::Linear layer(nn::LinearOptions(1, 1).bias(false));
  layer->load_state_dict({{"weight", ones({1, 1})}});
  with_gradient(layer->weight, ones({1, 1}));
  optim::SGD optimizer(layer->parameters(), 0x1p-12);
  const auto steps_after = [&](Device device, ScalarType dtype) {
    layer->to(device, dtype);
    optimizer.step();
    const auto state = optimizer.state_of(layer->weight);
    return (1 - (state.is_empty() ? layer->weight : state["master_weight"]).item<double>()) * 4096;
  };
  EXPECT_EQ(steps_after(kCPU, kBFloat16), 1);
  EXPECT_EQ(steps_after(test::devices().back(), kBFloat16), 2);
  EXPECT_EQ(steps_after(kCPU, kFloat32), 1);  // from the 1 that the user sees
  EXPECT_EQ(steps_after(kCPU, kBFloat16), 1);
}

TEST(SixteenBitTraining, ACheckpointHoldsWhatRoundingDrops) {
  for (const Device device : test::devices()) {
    Tensor first = with_gradient(ones({1}, kBFloat16), ones({1}));
    Tensor second = with_gradient(zeros({1}, kBFloat16).to(device), ones({1}));
    optim::SGD saved(Tensors{first}, 0x1p-12), resumed(Tensors{second}, 1.0);
    for (int i = 0; i < 7; ++i) saved.step();
    std::stringstream file;
    save(Checkpoint().add("optimizer", saved).add("weight", first), file);
    load(Checkpoint().add("optimizer", resumed).add("weight", second), file);
    EXPECT_EQ(second.item<double>(), 1);
    for (int i = 0; i < 2; ++i) resumed.step();
    EXPECT_EQ(second.item<double>(), 1 - 0x1p-8);

    const Tensor wide = with_gradient(ones({1}), ones({1}));
    optim::SGD widened(Tensors{wide}, 1.0);
    widened.load_state_dict(saved.state_dict());
    EXPECT_TRUE(widened.state_of(wide).is_empty());
  }
}

template <class Norm>
void expect_statistics_to_arrive(const Norm& norm, Device device, ScalarType dtype) {
  norm->to(device, dtype);
  const Tensor x = tensor({{{99.0, 101.0}}}).to(device, dtype);
  for (int i = 0; i < 150; ++i) norm(x);
  EXPECT_EQ(norm->weight.dtype(), dtype);
  EXPECT_EQ(norm->running_var.dtype(), kFloat32);
  EXPECT_NEAR(norm->running_mean.template item<double>(), 100, 1e-3);
  EXPECT_NEAR(norm->running_var.template item<double>(), 2, 1e-4);
  norm->eval();
  EXPECT_CLOSE(norm(x).cpu(), tensor({{{-0.70711, 0.70711}}}).to(dtype));
  norm->to(kFloat64);
  EXPECT_EQ(norm->running_mean.dtype(), kFloat64);
}

TEST(SixteenBitTraining, RunningStatisticsStayFloat32) {
  for (const Device device : test::devices()) {
    for (const ScalarType dtype : {kBFloat16, kFloat16}) {
      expect_statistics_to_arrive(nn::BatchNorm1d(1), device, dtype);
      const auto options = nn::InstanceNormOptions(1).affine(true).track_running_stats(true);
      expect_statistics_to_arrive(nn::InstanceNorm1d(options), device, dtype);
    }
  }
}

}  // namespace
}  // namespace spoolgrad
