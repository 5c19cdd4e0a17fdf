// A GPU's numbers are not the CPU's, so they are judged by their statistics.
#include <array>
#include <cmath>
#include <numbers>

#include "core/src/philox.h"
#include "tests/cuda/against_cpu.h"

namespace spoolgrad::test {
namespace {

using GpuRandom = NeedsGpus<>;
using Words = std::array<uint32_t, 4>;

constexpr int64_t kCount = 20'000;

// The Kolmogorov-Smirnov test, at a level of one in ten thousand.
::testing::AssertionResult is_uniform(const Tensor& fractions) {
  const Tensor sorted = std::get<0>(fractions.cpu().to(kFloat64).flatten().sort());
  const auto count = static_cast<double>(sorted.numel());
  const Tensor expected = (arange(sorted.numel(), kFloat64) + 0.5) / count;
  const double distance = (sorted - expected).abs().max().item<double>() * std::sqrt(count);
  return ::testing::AssertionResult(distance < 2.23) << "the distance is " << distance;
}

// Whether each count of a whole number is within five standard deviations of what its weight leads
// one to expect.
::testing::AssertionResult follows(const Tensor& draws, const Tensor& weights) {
  const Tensor counts = one_hot(draws.cpu().to(kInt64).flatten(), weights.numel()).sum(0);
  const Tensor p = weights.to(kFloat64) / weights.sum();
  const Tensor expected = p * draws.numel();
  const bool fits =
      ((counts - expected).abs() <= 5 * (expected * (1 - p)).sqrt()).all().item<bool>();
  return ::testing::AssertionResult(fits) << str(counts, " for ", expected);
}

// From the file kat_vectors of Random123, the library of Philox's authors.
TEST(Philox, GivesThePublishedAnswers) {
  const auto words = [](uint64_t key, uint64_t low_half, uint64_t high_half) {
    return std::to_array(detail::PhiloxStream{key, high_half}.block(low_half).words);
  };
  EXPECT_EQ(words(0, 0, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words(~0ULL, ~0ULL, ~0ULL), (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_F(GpuRandom, AKernelDrawsThoseWords) {
  const Tensor drawn = rand({128}, make_generator(0, kCUDA), kCUDA).cpu();
  EXPECT_SAME_BITS((drawn.slice(0, 0, 128, 32) * (1 << 24)).to(kInt64),
                   tensor({0x6627e8, 0xe169c5, 0xbc57ac, 0x9b00db}));
}

TEST_F(GpuRandom, RealNumbersHaveTheirDistributions) {
  for (const ScalarType type : {kFloat32, kFloat64}) {
    const Tensor x = empty({kCount}, dtype(type).device(kCUDA));
    EXPECT_TRUE(is_uniform((x.uniform_(-1, 3).cpu() + 1) / 4));
    const Tensor normal = (x.normal_(2, 3).cpu() - 2) / 3;
    EXPECT_TRUE(is_uniform((1 + erf(normal / std::numbers::sqrt2)) / 2));
    EXPECT_NEAR(normal.pow(4).mean().item<double>(), 3, 0.35);
  }
}

TEST_F(GpuRandom, NeighboursAndSuccessiveDrawsAreIndependent) {
  const Tensor first = randn({kCount}, kCUDA).cpu();
  const Tensor second = randn({kCount}, kCUDA).cpu();
  const double bound = 5 / std::sqrt(kCount);
  EXPECT_NEAR((first * second).mean().item<double>(), 0, bound);
  for (const int64_t lag : {1, 32, 64, 128, 256}) {
    EXPECT_NEAR((first * first.roll(lag)).mean().item<double>(), 0, bound) << lag;
  }
  const Tensor fine = std::get<0>(rand({kCount}, dtype(kFloat64).device(kCUDA)).cpu().sort());
  EXPECT_TRUE(fine.slice(0, 1).ne(fine.slice(0, 0, -1)).all().item<bool>());
}

TEST_F(GpuRandom, RoundingNeverReachesTheOpenEnd) {
  for (const ScalarType type : {kFloat16, kBFloat16}) {
    const Tensor x = rand({kCount}, dtype(type).device(kCUDA)).cpu().to(kFloat32);
    EXPECT_LT(x.max().item<float>(), 1);
    EXPECT_NEAR(x.mean().item<float>(), 0.5, 0.015);
  }
}

TEST_F(GpuRandom, AStridedTensorIsFilledAndItsGapsAreNot) {
  const Tensor x = zeros({50, 20}, kCUDA);
  x.slice(1, 0, 20, 2).t().uniform_(1, 2);
  EXPECT_TRUE(is_uniform(x.cpu().slice(1, 0, 20, 2) - 1));
  EXPECT_SAME_BITS(x.cpu().slice(1, 1, 20, 2), zeros({50, 10}));
}

TEST_F(GpuRandom, WholeNumbersAreEven) {
  EXPECT_TRUE(follows(randint(-3, 4, {kCount}, dtype(kInt8).device(kCUDA)).cpu() + 3, ones({7})));
  EXPECT_TRUE(is_uniform(randint(int64_t{3} << 40, {kCount}, kCUDA).cpu().to(kFloat64) / 0x3p40));
  const Tensor any =
      empty({kCount}, dtype(kInt64).device(kCUDA)).random_(INT64_MIN, nullopt, nullopt);
  EXPECT_TRUE(is_uniform(any.cpu().to(kFloat64) / 0x1p64 + 0.5));
}

TEST_F(GpuRandom, CoinsFallAsOftenAsAsked) {
  const Tensor coins = empty({kCount}, dtype(kBool).device(kCUDA));
  EXPECT_TRUE(follows(coins.bernoulli_(0.2), tensor({8, 2})));
  const Tensor each = empty({5000, 3}, kCUDA).bernoulli_(tensor({0.0, 0.7, 1.0}).cuda()).cpu();
  EXPECT_TRUE(follows(each.select(1, 0), tensor({1, 0})));
  EXPECT_TRUE(follows(each.select(1, 1), tensor({3, 7})));
  EXPECT_TRUE(follows(each.select(1, 2), tensor({0, 1})));
}

TEST_F(GpuRandom, EachPermutationIsAsLikely) {
  const Tensor order = randperm(3000, kCUDA).cpu();
  EXPECT_SAME_BITS(std::get<0>(order.sort()), arange(3000));
  EXPECT_TRUE(is_uniform(order.slice(0, 0, 500) / 3000.0));

  // The first two numbers tell the six orders of three apart.
  const Tensor codes = empty({600}, kInt64);
  for (const Tensor& code : codes.unbind()) {
    const Tensor three = randperm(3, kCUDA).cpu();
    code.copy_(three[0] * 3 + three[1]);
  }
  EXPECT_TRUE(follows(codes, 1 - eye(3).flatten()));
}

TEST_F(GpuRandom, MultinomialFollowsTheWeightsOfEachRow) {
  const Tensor weights = tensor({{0.0, 1.0, 0.0, 3.0, 0.0}, {0.1, 0.0, 0.2, 0.3, 0.4}});
  const Tensor draws = weights.cuda().multinomial(3000, true).cpu();
  for (const int64_t row : {0, 1}) EXPECT_TRUE(follows(draws[row], weights[row]));
  EXPECT_TRUE(follows(weights[1].repeat({2000, 1}).cuda().multinomial(2).select(1, 0), weights[1]));
  EXPECT_TRUE(is_uniform(ones({20'000}, kCUDA).multinomial(2000, true).cpu() / 20'000.0));
}

TEST_F(GpuRandom, EmptyTensorsDrawNothing) {
  EXPECT_EQ(randn({0}, kCUDA).numel(), 0);
  EXPECT_EQ(randperm(0, kCUDA).numel(), 0);
  EXPECT_EQ(empty({0, 20'000}, kCUDA).multinomial(2, true).numel(), 0);
  EXPECT_SAME_BITS(default_generator(kCUDA).get_state(), make_generator(0, kCUDA).get_state());
}

TEST_F(GpuRandom, BadParametersGiveTheCpusMessages) {
  EXPECT_TRUE(gives_same_error(tensor({0.5, 1.5, -1.0}), OF_X(x.bernoulli())));
  EXPECT_TRUE(gives_same_error(tensor({2.0, -0.5}), OF_X(normal(0, x))));
  EXPECT_TRUE(gives_same_error(tensor({{1.0, 0.0}, {1.0, -1.0}}), OF_X(x.multinomial(2))));
  EXPECT_TRUE(gives_same_error(tensor({{1.0, 0.0}, {1.0, -1.0}}), OF_X(x.multinomial(1))));
  EXPECT_TRUE(gives_same_error(full({3}, 1e308, kFloat64), OF_X(x.multinomial(2, true))));
}

TEST_F(GpuRandom, AReplayedGraphDrawsWhatPlainCallsWould) {
  const Tensor x = empty({300}, kCUDA);
  cudaStream_t stream = cuda::current_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  x.normal_();
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph, 0), cudaSuccess);
  for (const uint64_t seed : {1, 2}) {
    manual_seed(seed);
    const Generator twin = make_generator(seed, kCUDA);
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
      EXPECT_SAME_BITS(x, randn({300}, twin, kCUDA));
    }
  }
  EXPECT_EQ(cudaGraphExecDestroy(replay), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

TEST_F(GpuRandom, SeedsReachTheDevicesThatTheyName) {
  const Device last(kCUDA, cuda::device_count() - 1);
  manual_seed(5);
  const Tensor first = rand({9}, last).cpu();
  EXPECT_EQ(default_generator().current_seed(), 5U);
  EXPECT_EQ(default_generator(last).device(), last);

  cuda::manual_seed_all(6);
  EXPECT_FALSE(rand({9}, last).cpu().equal(first));
  cuda::manual_seed(5);
  EXPECT_SAME_BITS(rand({9}, kCUDA).cpu(), first);
  EXPECT_EQ(default_generator(last).current_seed(), last.index() == 0 ? 5U : 6U);
  manual_seed(5);
  cuda::manual_seed_all(7);
  EXPECT_EQ(default_generator().current_seed(), 5U);
}

TEST_F(GpuRandom, AGeneratorLeavesItsGpuAloneUntilItDraws) {
  const int64_t before = cuda::memory_allocated();
  Generator generator = make_generator(1, kCUDA);
  generator.set_current_seed(2);
  generator.set_state(generator.clone().get_state());
  EXPECT_EQ(generator.current_seed(), 2U);
  EXPECT_EQ(cuda::memory_allocated(), before);
  EXPECT_TRUE(rand({9}, generator, kCUDA).equal(rand({9}, make_generator(2, kCUDA), kCUDA)));
  EXPECT_GT(cuda::memory_allocated(), before);
}

TEST_F(GpuRandom, AGeneratorReturnsToASavedState) {
  Generator generator = make_generator(1, kCUDA);
  rand({3}, generator, kCUDA);
  const Tensor state = generator.get_state();
  const Generator twin = generator.clone();
  const Tensor expected = rand({9}, generator, kCUDA);
  EXPECT_TRUE(state.is_cpu());
  EXPECT_TRUE(rand({9}, twin, kCUDA).equal(expected));

  const uint64_t seed = generator.seed();
  EXPECT_EQ(generator.current_seed(), seed);
  generator.set_state(state);
  EXPECT_TRUE(rand({9}, generator, kCUDA).equal(expected));
  EXPECT_ERROR(generator.set_state(make_generator(1).get_state()), "set_state", "cuda:0",
               "16 bytes");
}

TEST_F(GpuRandom, AGeneratorOfAnotherDeviceIsRefused) {
  const Tensor x = zeros({3}, kCUDA);
  EXPECT_ERROR(x.uniform_(0, 1, make_generator(1)), "uniform_", "cpu", "cuda:0", "make_generator");
  EXPECT_ERROR(randperm(3, make_generator(1, kCUDA)), "randperm", "cpu", "cuda:0");
  EXPECT_ERROR(make_generator(1, Device(kCUDA, cuda::device_count())), "make_generator");
  EXPECT_SAME_BITS(x.cpu(), zeros({3}));
}

TEST_F(GpuRandom, CheckpointDrawsTheSameNumbersAgain) {
  const auto noisy = [](const Tensor& x) { return (x * rand_like(x) * rand({5}).cuda()).sin(); };
  const auto gradient_and_next_draw = [&](bool saves_memory) {
    manual_seed(3);
    const Tensor x = ones({5}, kCUDA).requires_grad_();
    const Tensor y = (saves_memory ? autograd::checkpoint(noisy, x) : noisy(x)) * rand_like(x);
    y.sum().backward();
    return cat({x.grad(), rand_like(x), rand({2}).cuda()}).cpu();
  };
  EXPECT_SAME_BITS(gradient_and_next_draw(true), gradient_and_next_draw(false));
}

using CudaDropout = test::NeedsGpus<>;

TEST_F(CudaDropout, OneLaunchGivesWhatDrawingAndMultiplyingDo) {
  for (const ScalarType dtype : {kFloat32, kFloat64, kBFloat16}) {
    const Tensor x = randn({70, 33}).to(kCUDA, dtype).t().requires_grad_();
    const auto twice = [&](bool in_place) {
      manual_seed(5);
      Tensor y = x.clone();
      for (int i = 0; i < 2; ++i) y = in_place ? dropout_(y, 0.3, true) : dropout(y, 0.3, true);
      return stack({y.detach(), autograd::grad({y}, {x}, {x.detach()})[0]});
    };
    EXPECT_SAME_BITS(twice(false), twice(true));
#ifdef CUDA_EMULATOR
    EXPECT_EQ(test::launches_of([&] { dropout(x, 0.3, true); }), 1);
#endif
  }
}

}  // namespace
}  // namespace spoolgrad::test
