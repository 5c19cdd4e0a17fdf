// What capture() asks of a GPU: one launch for a fused run, and one for an unchanged step.
#include <thread>
#include <vector>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

class HeldOnGpu : public test::NeedsGpus<> {};

/// A small model with its own optimizer.
struct Trainee {
  Trainee() {
    manual_seed(1);
    model = nn::Sequential(nn::Linear(6, 16), nn::GELU(), nn::Dropout(0.1), nn::Linear(16, 3));
    model->to(kCUDA);
    optimizer = std::make_unique<optim::Adam>(model->parameters());
  }

  Tensor step(const Tensor& x, const Tensor& y, double penalty) const {
    optimizer->zero_grad();
    const Tensor logits = model(x);
    const Tensor loss = nn::functional::cross_entropy(logits, y) + penalty * logits.square().mean();
    loss.backward();
    optimizer->step();
    return loss.detach();
  }

  nn::Sequential model;
  std::unique_ptr<optim::Adam> optimizer;
};

// Each call has a slice of its own, another number and learning rate, and a result that is kept.
Tensor train(const std::function<Tensor(const Tensor&, const Tensor&, double)>& step,
             const Trainee& trainee) {
  const Tensor xs = randn({12, 5, 6}, kCUDA);
  const Tensor ys = randint(3, {12, 5}, TensorOptions(kInt64).device(kCUDA));
  std::vector<Tensor> losses;
  for (int call = 0; call < 12; ++call) {
    trainee.optimizer->param_groups()[0].options().set_lr(0.01 / (1 + call));
    losses.push_back(step(xs[call], ys[call], 0.1 * (call + 1)));
  }
  return stack(losses);
}

TEST_F(HeldOnGpu, AGraphFollowsNumbersAndAddresses) {
  const Trainee plain;
  const Tensor expected = train(std::bind_front(&Trainee::step, &plain), plain);
  const Trainee held;
  const auto step = capture(std::bind_front(&Trainee::step, &held));
  EXPECT_SAME_BITS(train(step, held), expected);
  EXPECT_LE(step.plans(), 4);
}

TEST_F(HeldOnGpu, ASettingAppliesFromWhereItIsMade) {
  const Tensor x = randn({200, 200}, kCUDA);
  const auto body = [&] {
    const Tensor exact = x.mm(x) + 1;
    cuda::set_allow_tf32(true);
    const Tensor rounded = x.mm(x) + 1;
    cuda::set_allow_tf32(false);
    return exact - rounded;
  };
  const auto step = capture(body);
  for (int call = 0; call < 3; ++call) EXPECT_SAME_BITS(step(), body());
}

TEST_F(HeldOnGpu, TheProgramsOwnCudaCodeComesInOrder) {
  const Tensor x = ones({8}, kCUDA);
  const auto step = capture([&] {
    const Tensor y = x * 2 + 1;
    float first = 0;
    EXPECT_EQ(cudaMemcpy(&first, y.const_data_ptr(), sizeof(first), cudaMemcpyDefault),
              cudaSuccess);
    EXPECT_EQ(first, 3);
    const Tensor z = y * 2 + 1;
    EXPECT_EQ(cudaMemsetAsync(y.data_ptr(), 0, y.nbytes(), cuda::current_stream()), cudaSuccess);
    return z + y;
  });
  for (int call = 0; call < 4; ++call) EXPECT_SAME_BITS(step(), full({8}, 7.0, kCUDA));
}

#ifdef CUDA_EMULATOR
using Counts = cuda_emulator::Counts;

TEST_F(HeldOnGpu, AFusedRunIsOneLaunch) {
  const Tensor x = randn({5, 7}, kCUDA);
  const Tensor bias = randn({7}, kCUDA);
  const auto body = [&] {
    const Tensor y = (x + bias).to(kBFloat16).tanh();
    return where(y > 0, y * y, x.exp()) - 1;
  };
  EXPECT_GT(test::launches_of(body), 6);
  EXPECT_EQ(test::launches_of(capture(body)), 1);
  EXPECT_SAME_BITS(capture(body)(), body());

  const auto replayed = capture_static(body);
  replayed();
  EXPECT_EQ(test::launches_of(replayed), 2);  // and the copy of the result
}

TEST_F(HeldOnGpu, ALongRunIsCutToFitTheArgumentsOfALaunch) {
  const Tensor x = full({3}, 0.5, kCUDA).requires_grad_();
  const auto body = [&] {
    Tensor y = x;
    for (int i = 0; i < 100; ++i) y = rsqrt(y * y + 1.0) + x;
    return autograd::grad({y.sum()}, {x})[0];
  };
  EXPECT_LT(40 * test::launches_of(capture(body)), test::launches_of(body));
  EXPECT_SAME_BITS(capture(body)(), body());
}

// The other thread runs this one's queue, and finds no memory for the sum's scratch while it
// records.
TEST_F(HeldOnGpu, AShortageWhileRecordingLosesNoKernel) {
  if (std::getenv("SPOOLGRAD_CUDA_CACHE") != nullptr) GTEST_SKIP() << "needs the cache";
  const Tensor x = ones({40000}, kCUDA);
  const Tensor counter = zeros({}, kCUDA);
  const Tensor seen = zeros({}, kCUDA);
  Tensor total;
  const auto other = capture([&] {
    counter.add_(1);
    cuda::empty_cache();
    empty({1 << 20}, kCUDA);
    const size_t limit = cuda_emulator::set_memory_limit(cuda::memory_reserved());
    seen.copy_(total);
    cuda_emulator::set_memory_limit(limit);
  });
  const auto step = capture([&](bool hands_over) {
    total = (x * 2).sum();
    if (hands_over) std::thread(other).join();
  });
  step(false);
  total = Tensor();
  step(true);
  EXPECT_EQ(seen.item<float>(), 80000);
  EXPECT_EQ(counter.item<float>(), 1);
}

TEST_F(HeldOnGpu, AnUnchangedStepIsOneGraphLaunch) {
  if (std::getenv("SPOOLGRAD_CUDA_CACHE") != nullptr) GTEST_SKIP() << "needs the cache";
  const Trainee trainee;
  const auto step = capture(std::bind_front(&Trainee::step, &trainee));
  Tensor loss;
  for (int call = 0; call < 12; ++call) {
    const Tensor x = randn({5, 6}).to(kCUDA);
    const Tensor y = randint(3, {5}, kInt64).to(kCUDA);
    const Counts before = cuda_emulator::counts();
    loss = step(x, y, 0.1);
    const Counts after = cuda_emulator::counts();
    if (call < 8) continue;
    EXPECT_EQ(after.graphs_launched - before.graphs_launched, 1);
    EXPECT_EQ(after.kernels_launched - before.kernels_launched, 0);
    EXPECT_EQ(after.allocations - before.allocations, 0);
  }
}
#endif

}  // namespace
}  // namespace spoolgrad
