// Pinned memory, copies that do not wait, and how often the others do.
#include <future>
#include <mutex>
#include <vector>

#include "core/src/generator_impl.h"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using Pinned = test::NeedsGpus<>;

constexpr bool kNonBlocking = true;
const TensorOptions kPinned = TensorOptions().pinned_memory(true);

Tensor sent(const Tensor& x) { return x.to(kCUDA, x.dtype(), kNonBlocking); }
Tensor fetched(const Tensor& x) { return x.to(kCPU, x.dtype(), kNonBlocking); }

TEST_F(Pinned, ComesFromFactoriesAndCopies) {
  const Tensor x = arange(12.0).view({3, 4}).t().requires_grad_();
  const Tensor pinned = x.pin_memory();
  EXPECT_FALSE(x.is_pinned());
  EXPECT_EQ(pinned.strides(), x.strides());
  EXPECT_TRUE(pinned.pin_memory().is_same(pinned));
  pinned.square().sum().backward();
  EXPECT_SAME_BITS(x.grad(), 2 * x.detach());
  for (const Tensor& made :
       {pinned, pinned[1], empty({0}, kPinned), ones({3}, kPinned), randn({3}, kPinned),
        arange(3, kPinned), tensor({1, 2}, kPinned), zeros_like(x, kPinned), eye(2, kPinned),
        randperm(4, kPinned.dtype(kInt64)), x.to(kPinned), fetched(x.cuda())}) {
    EXPECT_TRUE(made.is_pinned()) << made;
  }
  EXPECT_FALSE((pinned + 1).is_pinned());
  EXPECT_ERROR(x.cuda().pin_memory(), "pin_memory", "cuda:0");
  EXPECT_ERROR(tensor({1, 2}, kPinned.device(kCUDA)), "tensor", "pinned", "cuda");
  EXPECT_ERROR(ones({2}, kPinned.device(kCUDA)), "ones", "pinned", "cuda:0");
}

TEST_F(Pinned, ASourceMayBeWrittenOrFreedAtOnce) {
  const Tensor source = ones({4000}, kPinned);
  const Tensor first = sent(source);
  source.add_(1);
  const Tensor second = sent(source);
  source.data_ptr<float>()[3999] = 7;
  std::vector<Tensor> later;
  for (int i = 0; i < 8; ++i) later.push_back(sent(full({4000}, 1.0 * i, kPinned)));
  EXPECT_SAME_BITS(first, ones({4000}));
  EXPECT_SAME_BITS(second, full({4000}, 2.0));
  for (int i = 0; i < 8; ++i) EXPECT_SAME_BITS(later[i], full({4000}, 1.0 * i));
}

TEST_F(Pinned, ADownloadIsThereWhenItIsRead) {
  const Tensor x = arange(100.0, kCUDA);
  EXPECT_EQ(fetched(x + 1)[99].item<float>(), 100);
  EXPECT_EQ(fetched(x + 2).sum().item<float>(), 5150);
  EXPECT_EQ(sent(fetched(x + 3))[0].item<float>(), 3);
  const Tensor buffer = zeros({100}, kPinned);
  auto total =
      capture_static([&] { return buffer.sum(); }, {.first_checks = 0, .later_checks = false});
  for (int i = 0; i < 5; ++i) {
    buffer.copy_(x * i, kNonBlocking);
    EXPECT_EQ(total().item<float>(), 4950 * i);
  }
  EXPECT_EQ(total.replays(), 3);
}

TEST_F(Pinned, ReadingADownloadThrowsAFailedCheck) {
  const Tensor x = arange(4, kCUDA);
  const Tensor arriving = fetched(x % x);
  EXPECT_ERROR(arriving[0].item(), "division by zero");
}

TEST_F(Pinned, AFailedCheckDoesNotPassToAnotherGpu) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "needs 2 GPUs";
  const Tensor x = arange(4, kCUDA), kept = ones({4}, kInt64).to("cuda:1");
  EXPECT_ERROR(kept.copy_(fetched(x % x)), "division by zero");
  EXPECT_SAME_BITS(kept, ones({4}, kInt64));
}

TEST_F(Pinned, ReadingADownloadDoesNotWaitForAnotherThreadsTurn) {
  const Tensor arriving = fetched(ones({4}, kCUDA));
  const std::lock_guard turn(cuda::turn_at(kCUDA));
  EXPECT_EQ(
      std::async(std::launch::async, [&] { return arriving.const_data_ptr<float>()[3]; }).get(), 1);
}

TEST_F(Pinned, ALoadersWorkersMayPin) {
  const Tensor all = arange(6400.0).view({64, 100});
  auto loader =
      data::make_data_loader(data::datasets::TensorDataset(all)
                                 .map(data::transforms::Stack<data::TensorExample>())
                                 .map(data::transforms::BatchLambda<data::TensorExample>(
                                     [](const data::TensorExample& batch) {
                                       return data::TensorExample(batch.data.pin_memory());
                                     })),
                             data::DataLoaderOptions(4).workers(3));
  const Tensor total = zeros({}, dtype(kFloat64).device(kCUDA));
  for (const auto& batch : *loader) {
    EXPECT_TRUE(batch.data.is_pinned());
    total.add_(sent(batch.data).sum());
  }
  EXPECT_EQ(total.item<double>(), 6400 * 6399 / 2);
}

#ifdef CUDA_EMULATOR
TEST_F(Pinned, EachCopyWaitsAsSeldomAsItCan) {
  if (std::getenv("SPOOLGRAD_CUDA_CACHE") != nullptr) GTEST_SKIP() << "needs the cache";
  const Tensor pageable = ones({100000}), pinned = pageable.pin_memory(), on_gpu = pageable.cuda();
  cuda::synchronize();
  EXPECT_EQ(test::waits_of([&] { sent(pinned), sent(pageable), pinned.sum(); }), 0);
  EXPECT_EQ(test::waits_of([&] { fetched(on_gpu); }), 0);
  const Tensor square = arange(4, kCUDA).view({2, 2}).t(), landing = empty({2, 2}, kPinned);
  EXPECT_EQ(test::waits_of([&] { landing.copy_(square, kNonBlocking); }), 0);
  EXPECT_SAME_BITS(landing, tensor({{0.0, 2.0}, {1.0, 3.0}}));
  EXPECT_EQ(test::waits_of([&] { on_gpu[0].item(); }), 1);
  EXPECT_EQ(test::waits_of([&] { on_gpu.cpu(); }), 1);
  EXPECT_EQ(test::waits_of([&] { pageable.cuda(); }), 1);
  // A failed check must throw before an old tensor changes.
  EXPECT_EQ(test::waits_of([&] { pageable.copy_(on_gpu); }), 2);
}

TEST_F(Pinned, AHostThatRunsAheadPinsOnlyAFewBlocks) {
  if (std::getenv("SPOOLGRAD_CUDA_CACHE") != nullptr) GTEST_SKIP() << "needs the cache";
  const auto loop = [] {
    for (int i = 0; i < 50; ++i) sent(ones({50000}, kPinned));
  };
  loop();
  EXPECT_LE(test::counted(&cuda_emulator::Counts::allocations, loop), 3);
}
#endif

}  // namespace
}  // namespace spoolgrad
