#include "tests/cuda/gpu_test.h"
#include "tests/ops/norm_checks.h"

namespace spoolgrad {
namespace {

using test::kNormKinds;
using test::NormCase;
using CudaNorm = test::NeedsGpus<>;
using CudaActivation = test::NeedsGpus<>;

// Teams of one thread, of part of a warp, and of several warps.
TEST_F(CudaNorm, MatchesItsDefinitionWithTeamsOfAnySize) {
  manual_seed(1);
  for (const NormCase::Kind kind : kNormKinds) {
    for (const int64_t length : {5, 49, 515}) NormCase{kind, {3, 6, length}}.check(kCUDA, kFloat32);
    NormCase{kind, {19, 2, 7}}.check(kCUDA, kFloat64);
    NormCase{kind, {2, 4, 50}}.check(kCUDA, kFloat32, 1e5);
  }
  for (const int64_t channels : {10, 70}) {
    NormCase{NormCase::kBatch, {37, channels, 1}}.check(kCUDA, kFloat32);
    NormCase{NormCase::kGroup, {37, channels, 1}}.check(kCUDA, kFloat32);
  }
}

TEST_F(CudaNorm, SharesALongSetAmongBlocks) {
  manual_seed(2);
  for (const NormCase::Kind kind : kNormKinds) {
    NormCase{kind, {1, 2, 16'411}}.check(kCUDA, kFloat32, 100);
  }
  NormCase{NormCase::kBatch, {1'031, 33, 1}}.check(kCUDA, kFloat32, 100);
}

TEST_F(CudaNorm, SharesTheSumOfAParameterAmongBlocks) {
  manual_seed(3);
  NormCase{NormCase::kLayer, {300, 2, 35}}.check(kCUDA, kFloat32);
  NormCase{NormCase::kGroup, {9, 4, 1'000}}.check(kCUDA, kFloat32);
}

// The two devices compute the normal distribution in different ways.
TEST_F(CudaActivation, GeluKeepsItsDigitsInTheTail) {
  const Tensor x = linspace(-12.5, -0.5, 999);
  const Tensor exact = gelu(x.to(kFloat64));
  EXPECT_LT((gelu(x.to(kCUDA)).cpu() / exact - 1).abs().max().item<double>(), 1e-6);
}

}  // namespace
}  // namespace spoolgrad
