// What is particular to a captured step on a GPU. tests/capture has the rest, for both devices.
#include <thread>

#include "tests/capture/support.h"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using Graph = test::NeedsGpus<>;

__global__ void triple(float* out, const float* in) { out[threadIdx.x] = 3 * in[threadIdx.x]; }

Tensor tripled(const Tensor& x, cudaStream_t stream) {
  Tensor out = empty_like(x);
  cudaLaunchConfig_t launch = {};
  launch.gridDim = dim3(1);
  launch.blockDim = dim3(static_cast<unsigned>(x.numel()));
  launch.stream = stream;
  EXPECT_EQ(cudaLaunchKernelEx(&launch, triple, out.data_ptr<float>(), x.data_ptr<float>()),
            cudaSuccess);
  return out;
}

TEST_F(Graph, TakesInKernelsOfTheUsersOwn) {
  cudaStream_t stream = cuda::current_stream();
  Tensor outside = ones({5}, kCUDA);
  auto step =
      planned([&](const Tensor& x) { return tripled(x + 1, stream) - tripled(outside, stream); });
  for (int i = 0; i < 8; ++i) {
    if (i == 4) outside = full({5}, 2.0, kCUDA);
    EXPECT_SAME_BITS(step(full({5}, 1.0 * i, kCUDA)).cpu(), full({5}, 3.0 * (i < 4 ? i : i - 1)));
  }
  // Each `outside` takes two traces, since the first is where its address is taken.
  EXPECT_EQ(step.replays(), 4);
}

using StreamZero = test::NeedsGpus<>;

TEST_F(StreamZero, TakesTurnsWithTheLibrary) {
  // The sort keeps a real GPU busy, long after the host has gone on.
  const Tensor x =
      (std::get<0>(arange(1 << 14, 0, -1, kCUDA).sort()).slice(0, 0, 4) * 1.0).contiguous();
  float copied[4] = {};
  ASSERT_EQ(cudaMemcpy(copied, x.data_ptr(), sizeof(copied), cudaMemcpyDeviceToHost), cudaSuccess);
  EXPECT_EQ(copied[3], 4);
  EXPECT_SAME_BITS(tripled(x + 1, nullptr) + 1, tensor({7.0, 10.0, 13.0, 16.0}));
}

TEST_F(StreamZero, IsRefusedInAGraphAndNotLeftOut) {
  const Tensor sum = zeros({4}, kCUDA);
  auto step = planned([&] {
    sum.add_(1);
    static_cast<void>(cudaMemsetAsync(sum.data_ptr(), 0, sizeof(float), nullptr));
  });
  step();
  EXPECT_ERROR(step(), "none of it ran", "stream 0", "current_stream");
  EXPECT_SAME_BITS(sum, tensor({0.0, 1.0, 1.0, 1.0}));
}

TEST_F(Graph, MayHoldTheFirstCallOfBlas) {
  test::expect_in_new_process([] {
    auto step = planned([](const Tensor& x) { return x.mm(x.t()).sum(); });
    step(ones({2, 2}, kCUDA));
    const Tensor x = ones({4, 2048}, kCUDA);
    return step(x).item<float>() == 16 * 2048 && step(2 * x).item<float>() == 64 * 2048 &&
           step.replays() == 1;
  });
}

TEST_F(Graph, OtherWorkNeverGetsItsMemory) {
  auto step = planned([](const Tensor& x) { return (x + 1) * (x + 2); });
  const Tensor x = ones({1000}, kCUDA);
  for (int i = 0; i < 2; ++i) step(x);
  cuda::empty_cache();
  std::vector<Tensor> others(8);
  for (Tensor& other : others) other = zeros({1000}, kCUDA);
  EXPECT_SAME_BITS(step(x).cpu(), full({1000}, 6.0));
  EXPECT_EQ(stack(others).abs().sum().item<float>(), 0);
}

TEST_F(Graph, AStepThatWaitsForTheStreamFailsAndLeavesItUsable) {
  EXPECT_ERROR(planned([] { cuda::synchronize(); })(), "synchronize", "capture_static");

  const Tensor count = zeros({}, kCUDA);
  auto step = planned([&] {
    count.add_(1);
    static_cast<void>(cudaStreamSynchronize(cuda::current_stream()));
  });
  step();
  EXPECT_ERROR(step(), "capture", "none of it ran");
  EXPECT_EQ(count.add(1).item<float>(), 2);
}

TEST_F(Graph, TheWorkOfOtherThreadsStaysOutOfIt) {
  const Tensor theirs = zeros({}, kCUDA);
  std::vector<std::thread> others;
  auto step = planned([&] {
    const Tensor first = rand({4}, kCUDA);
    others.emplace_back([&] { theirs.add_(rand({}, kCUDA) < 2); });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return first + rand({4}, kCUDA);
  });
  for (int i = 0; i < 5; ++i) step();
  for (std::thread& other : others) other.join();
  EXPECT_EQ(step.replays(), 3);
  EXPECT_EQ(theirs.item<float>(), 2);
}

#ifdef CUDA_EMULATOR
TEST_F(Graph, AReplayIsOneLaunchAndNoWait) {
  const Tensor state = ones({8, 8}, kCUDA);
  auto step = planned([&] { state.copy_(state.mm(state).softmax(1)); });
  for (int i = 0; i < 2; ++i) step();
  const cuda_emulator::Counts before = cuda_emulator::counts();
  step();
  const cuda_emulator::Counts after = cuda_emulator::counts();
  EXPECT_EQ(after.graphs_launched - before.graphs_launched, 1);
  EXPECT_EQ(after.kernels_launched, before.kernels_launched);
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.synchronizations, before.synchronizations);
}
#endif

}  // namespace
}  // namespace spoolgrad
