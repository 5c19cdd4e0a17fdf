// A check on values that fails on a GPU.
#include <chrono>
#include <future>
#include <vector>

#include "core/src/launch.h"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using DeferredError = test::NeedsGpus<1>;

// Enqueues a division whose divisor has one zero, in the middle of several blocks.
void fail_a_check() {
  const Tensor divisors = arange(-700, 700, kCUDA);
  divisors.remainder(divisors);
}

TEST_F(DeferredError, EachKindOfWaitThrowsItOnce) {
  const Tensor x = ones({1000}, kCUDA);
  const std::function<void()> waits[] = {
      [] { cuda::synchronize(); }, [&] { x[0].item(); },       [&] { x.cpu(); }, [&] { str(x); },
      [&] { x.nonzero(); },        [] { ones({1000}).cuda(); }};
  for (const auto& wait : waits) {
    fail_a_check();
    EXPECT_ERROR(wait(), "remainder: integer division by zero");
    wait();
  }
}

TEST_F(DeferredError, NothingIsWrittenUntilItIsThrown) {
  const Tensor x = tensor({6, 8}, kCUDA);
  const Tensor on_cpu = tensor({1, 1});
  x.remainder_(tensor({4, 0}, kCUDA));
  x.add_(1).fill_(3);
  EXPECT_ERROR(on_cpu.copy_(x), "division by zero");
  EXPECT_SAME_BITS(on_cpu, tensor({1, 1}));
  EXPECT_SAME_BITS(x, tensor({6, 8}));
  EXPECT_SAME_BITS(x.add_(1), tensor({7, 9}));
}

TEST_F(DeferredError, NewConstantsAreStillSound) {
  fail_a_check();
  const Tensor state = full({5}, 2.0, kCUDA);
  const Tensor literal = tensor({1, 2}, kCUDA);
  EXPECT_ERROR(cuda::synchronize(), "division by zero");
  EXPECT_SAME_BITS(state, full({5}, 2.0));
  EXPECT_SAME_BITS(literal, tensor({1, 2}));
}

TEST_F(DeferredError, TheFirstOfSeveralIsReported) {
  const Tensor counts = ones({1000}, kInt64);
  counts[990] = -2;
  counts[700] = -1;
  const Tensor on_gpu = counts.cuda();
  repeat_interleave(on_gpu, std::optional<int64_t>(1000));
  fail_a_check();
  EXPECT_ERROR(cuda::synchronize(), "repeats[700] is -1");
}

TEST_F(DeferredError, ALookupChecksItsIndicesAsItGoes) {
  const Tensor table = ones({5, 3}, kCUDA);
  const Tensor indices = zeros({1000}, kInt64);
  indices[990] = 6;
  indices[700] = -1;
  EXPECT_ERROR(embedding(table, indices.cuda()).cpu(), "embedding", "index -1 is out of range");
  EXPECT_ERROR(table.index({indices.cuda()}).cpu(), "index 6 is out of range", "size 5");
  Tensor kept = zeros({1000, 3}, kCUDA);
  EXPECT_ERROR(index_select_out(kept, table, 0, indices.cuda()).cpu(), "out of range");
  EXPECT_SAME_BITS(kept, zeros({1000, 3}));
}

TEST_F(DeferredError, TheDerivativeOfALossWithABadLabelFailsToo) {
  for (const int64_t samples : {300, 1100}) {
    const Tensor logits = zeros({samples, 3}, kCUDA).requires_grad_();
    const Tensor loss = cross_entropy_loss(logits, (arange(samples, kCUDA) == 299) * 3);
    EXPECT_ERROR(cuda::synchronize(), "label 3 at position 299");
    EXPECT_ERROR((loss.backward(), cuda::synchronize()), "label 3 at position 299");
  }
}

TEST_F(DeferredError, RepeatsAreCheckedAcrossThreads) {
  const Tensor counts = arange(1000) % 4;
  EXPECT_SAME_BITS(repeat_interleave(counts.cuda()), repeat_interleave(counts));
  EXPECT_ERROR(repeat_interleave(counts.cuda(), std::optional<int64_t>(7)).cpu(),
               "output_size is 7", "1500");
  EXPECT_ERROR(repeat_interleave(full({1000}, int64_t{1} << 54, kCUDA)), "more than int64 holds");
}

/// After each kernel, gives another thread the time to wait for the GPU, and so to clear a fault.
class Interrupter : public detail::Observer {
 public:
  void on_launch(const detail::KernelCall& call) override {
    proceed(call);
    waits_.push_back(std::async(std::launch::async, [] { cuda::synchronize(); }));
    waits_.back().wait_for(std::chrono::milliseconds(50));
  }

  /// Throws what the other threads have found.
  void join() {
    for (std::future<void>& wait : waits_) wait.get();
  }

 private:
  std::vector<std::future<void>> waits_;
};

TEST_F(DeferredError, ABadIndexIsNotUsedWhenAnotherThreadGetsTheError) {
  const Tensor x = zeros({4, 4}, kCUDA);
  const Tensor far = full({1}, int64_t{1} << 40, kCUDA);
  const Tensor value = ones({}, kCUDA);
  const std::function<void()> uses[] = {[&] { x.index_select(0, far); },
                                        [&] {
                                          x.index_put_({far, far}, value);
                                        }};
  for (const auto& use : uses) {
    Interrupter interrupter;
    use();
    EXPECT_ERROR(interrupter.join(), "out of range");
  }
  EXPECT_SAME_BITS(x, zeros({4, 4}));
}

}  // namespace
}  // namespace spoolgrad
