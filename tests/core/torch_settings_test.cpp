#include <gtest/gtest.h>
#include <torch/torch.h>

#include "tests/support/expect.h"

namespace {

TEST(TorchSettings, DeterminismOverridesBenchmarking) {
  at::Context& context = torch::globalContext();
  context.setBenchmarkCuDNN(true);
  EXPECT_TRUE(spoolgrad::cuda::benchmark());
  context.setDeterministicCuDNN(true);
  context.setDeterministicAlgorithms(true, false);
  context.setDeterministicCuDNN(false);
  EXPECT_FALSE(spoolgrad::cuda::benchmark());
  EXPECT_TRUE(context.benchmarkCuDNN());
  context.setDeterministicAlgorithms(false, false);
  EXPECT_TRUE(spoolgrad::cuda::benchmark());
  spoolgrad::cuda::set_benchmark(false);
  EXPECT_FALSE(context.benchmarkCuDNN());
}

TEST(TorchSettings, Tf32IsUsedOnlyWhileNothingForbidsIt) {
  at::Context& context = torch::globalContext();
  context.setAllowTF32CuDNN(true);
  EXPECT_FALSE(spoolgrad::cuda::allow_tf32());
  context.setAllowTF32CuBLAS(true);
  EXPECT_TRUE(spoolgrad::cuda::allow_tf32());
  context.setAllowTF32CuDNN(false);
  EXPECT_FALSE(spoolgrad::cuda::allow_tf32());
  EXPECT_TRUE(context.allowTF32CuBLAS());
  context.setAllowTF32CuDNN(true);
  EXPECT_TRUE(spoolgrad::cuda::allow_tf32());
  context.setFloat32MatmulPrecision("highest");
  EXPECT_FALSE(spoolgrad::cuda::allow_tf32());
  EXPECT_ERROR(context.setFloat32MatmulPrecision("low"), "low", "highest");
}

TEST(TorchSettings, MpsCanBeNamedButHoldsNoTensor) {
  EXPECT_FALSE(torch::mps::is_available());
  EXPECT_EQ(torch::Device("mps"), torch::Device(torch::kMPS));
  EXPECT_ERROR(torch::ones({1}, torch::kMPS), "ones", "no back end for mps");
  EXPECT_ERROR(torch::ones({1}).to(torch::kMPS), "to", "no back end for mps");
  EXPECT_ERROR(torch::nn::Linear(1, 1)->to(torch::kMPS), "no back end for mps");
}

TEST(TorchParallelFor, CoversTheRangeOnceInTheCallersGradMode) {
  const spoolgrad::test::Threads threads(3);
  const torch::NoGradGuard no_grad;
  const torch::Tensor weight = torch::ones({}, torch::requires_grad());
  std::vector<int> visits(20), items_of_thread(3);
  at::parallel_for(3, 20, 2, [&](int64_t first, int64_t last) {
    EXPECT_FALSE((weight * 2).requires_grad());
    at::parallel_for(first, last, 1, [&](int64_t begin, int64_t end) {
      for (const auto i : c10::irange(begin, end))
        ++visits[i], ++items_of_thread[at::get_thread_num()];
    });
  });
  for (const auto i : c10::irange(20)) EXPECT_EQ(visits[i], i >= 3 ? 1 : 0) << i;
  EXPECT_EQ(items_of_thread, (std::vector<int>{6, 6, 5}));
  EXPECT_FALSE(at::in_parallel_region());

  const auto length = [](int64_t first, int64_t last, int64_t start) {
    return start + last - first;
  };
  EXPECT_EQ(at::parallel_reduce(0, 100, 1, int64_t{0}, length, std::plus<>()), 100);
  EXPECT_EQ(at::parallel_reduce(0, 5, 10, int64_t{1}, length, std::plus<>()), 6);  // in one part
  EXPECT_EQ(at::parallel_reduce(0, 0, 10, int64_t{1}, length, std::plus<>()), 1);
  EXPECT_ERROR(
      at::parallel_for(0, 9, 1, [](int64_t first, int64_t) { TORCH_CHECK(first < 6, "late"); }),
      "late");
}

TEST(TorchParallelFor, ItsKernelsAreAllReplayed) {
  const spoolgrad::test::Threads threads(2);
  const auto step = spoolgrad::capture_static(
      [](const torch::Tensor& x) {
        const torch::Tensor y = torch::empty_like(x);
        at::parallel_for(0, 2, 1, [&](int64_t i, int64_t) { y[i] = x[i] * 2; });
        return y;
      },
      {.first_checks = 0});
  for (const double x : {1, 2, 3}) EXPECT_CLOSE(step(torch::full({2}, x)), torch::full({2}, 2 * x));
  EXPECT_GT(step.replays(), 0);
}

}  // namespace
