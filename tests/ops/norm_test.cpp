#include <cmath>

#include "tests/ops/norm_checks.h"

namespace spoolgrad {
namespace {

using test::kNormKinds;
using test::NormCase;

// Lengths on both sides of a register, of four, and of a piece of a pairwise sum.
TEST(Norm, MatchesItsDefinitionAtAwkwardSizes) {
  manual_seed(1);
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    for (const NormCase::Kind kind : kNormKinds) {
      for (const int64_t length : {5, 8, 15, 32, 49, 64, 65, 2049}) {
        NormCase{kind, {3, 6, length}}.check(kCPU, dtype);
      }
      NormCase{kind, {269, 2, 7}}.check(kCPU, dtype);
    }
    for (const int64_t positions : {2, 4, 9, 49, 63}) {
      NormCase{NormCase::kBatch, {70, 1100 / positions, positions}}.check(kCPU, dtype);
    }
    for (const int64_t channels : {10, 32, 130, 514}) {
      NormCase{NormCase::kBatch, {37, channels, 1}}.check(kCPU, dtype);
      NormCase{NormCase::kGroup, {37, channels, 1}}.check(kCPU, dtype);
    }
  }
}

// At 1e5 a float32 mean is rounded by up to 0.004 standard deviations.
TEST(Norm, LosesNoDigitsFarFromZero) {
  manual_seed(2);
  for (const NormCase::Kind kind : kNormKinds)
    NormCase{kind, {3, 4, 50}}.check(kCPU, kFloat32, 1e5);
  NormCase{NormCase::kBatch, {50, 20, 1}}.check(kCPU, kFloat32, 1e5);
  NormCase{NormCase::kBatch, {50, 20, 9}}.check(kCPU, kFloat32, 1e5);
}

TEST(Norm, StaysAccurateOverLongSets) {
  manual_seed(3);
  NormCase{NormCase::kInstance, {1, 1, 500'003}}.check(kCPU, kFloat32, 100);
  NormCase{NormCase::kBatch, {200'003, 1, 2}}.check(kCPU, kFloat32, 100);
  NormCase{NormCase::kBatch, {200'003, 2, 1}}.check(kCPU, kFloat32, 100);
}

TEST(Norm, AConstantInputGivesExactlyTheBias) {
  for (const double value : {0.1, -12345.678, 1e20}) {
    EXPECT_TRUE(equal(layer_norm(full({2, 49}, value), {49}), zeros({2, 49}))) << value;
    const Tensor y =
        batch_norm(full({49, 3}, value), ones({3}), full({3}, 0.5), {}, {}, true, 0, 1e-5, false);
    EXPECT_TRUE(equal(y, full({49, 3}, 0.5))) << value;
  }
}

TEST(Norm, ANanSpoilsItsOwnSetAlone) {
  const Tensor x = randn({9, 5});
  x[3][2] = std::nan("");
  EXPECT_EQ(layer_norm(x, {5}).isnan().sum().item<int64_t>(), 5);
  EXPECT_EQ(batch_norm(x, {}, {}, {}, {}, true, 0, 1e-5, false).isnan().sum().item<int64_t>(), 9);
  const Tensor images = x.unsqueeze(2).repeat({1, 1, 3});
  EXPECT_EQ(batch_norm(images, {}, {}, {}, {}, true, 0, 1e-5, false).isnan().sum().item<int64_t>(),
            27);
}

TEST(Norm, ColumnsHaveTheSameBitsAtAnyThreadCount) {
  for (const int64_t positions : {1, 7}) {
    const Tensor x = randn({37, 700, positions}).requires_grad_();
    const auto gradient = [&] {
      const Tensor y = batch_norm(x, {}, {}, {}, {}, true, 0, 1e-5, false);
      return autograd::grad({y.pow(3).sum()}, {x})[0];
    };
    const Tensor expected = gradient();
    const test::Threads splitting(3);
    EXPECT_SAME_BITS(gradient(), expected);
  }
}

TEST(Norm, HalfPrecisionComputesInFloat32) {
  const Tensor x = (randn({4, 300}) * 100).to(kFloat16);
  const Tensor weight = randn({300});
  EXPECT_SAME_BITS(layer_norm(x, {300}, weight),
                   layer_norm(x.to(kFloat32), {300}, weight).to(kFloat16));
}

TEST(Norm, SaysWhatIsWrong) {
  const Tensor x = randn({2, 4, 3});
  EXPECT_ERROR(layer_norm(x, {4}), "layer_norm", "[2, 4, 3]", "[4]");
  EXPECT_ERROR(layer_norm(x, {1, 2, 4, 3}), "layer_norm", "[1, 2, 4, 3]");
  EXPECT_ERROR(layer_norm(x, {}), "layer_norm", "at least one");
  EXPECT_ERROR(layer_norm(x, {3}, {}, ones({4})), "bias of [3]", "[4]");
  EXPECT_ERROR(layer_norm(x, {3}, ones({3}, kFloat64)), "float32", "float64");
  EXPECT_ERROR(layer_norm(x.to(kInt64), {3}), "int64");
  EXPECT_ERROR(rms_norm(x, {3}, {}, -1), "rms_norm", "eps is -1");
  EXPECT_ERROR(group_norm(x, 0), "group_norm", "0 groups");
  EXPECT_ERROR(group_norm(ones({4}), 2), "group_norm", "[4]");
}

TEST(Norm, ARefusedCallLeavesTheRunningStatistics) {
  const Tensor mean = zeros({3});
  const auto train = [&](const Tensor& x, const Tensor& variance) {
    batch_norm(x, {}, {}, mean, variance, true, 0.1, 1e-5, false);
  };
  EXPECT_ERROR(train(ones({1, 3}), ones({3})), "[1, 3]", "single element");
  EXPECT_ERROR(train(ones({2, 3}), ones({4})), "running_var");
  EXPECT_ERROR(train(ones({2, 3}), Tensor()), "both");
  EXPECT_ERROR(train(ones({2, 3}), ones({1}).expand({3})), "share memory");
  EXPECT_ERROR(train(ones({2, 3}), ones({3}).requires_grad_()), "require grad");
  EXPECT_EQ(mean._version(), 0);
  EXPECT_SAME_BITS(mean, zeros({3}));
}

TEST(Norm, AnEmptyBatchLeavesTheRunningStatistics) {
  const Tensor mean = zeros({3});
  const Tensor variance = ones({3});
  for (const auto norm : {batch_norm, instance_norm}) {
    const Tensor y = norm(empty({0, 3, 4}), {}, {}, mean, variance, true, 0.1, 1e-5, false);
    EXPECT_EQ(y.sizes(), IntArrayRef({0, 3, 4}));
  }
  EXPECT_SAME_BITS(mean, zeros({3}));
  EXPECT_SAME_BITS(variance, ones({3}));
}

}  // namespace
}  // namespace spoolgrad
