// A captured step takes no more memory for its tensors than a plain one.
#include <functional>

#include "core/src/block_cache.h"
#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

using Work = std::function<Tensor()>;

/// All large blocks that warm calls have needed, which end up in the allocator's cache.
size_t memory_of(const std::function<Work()>& make, const std::function<Work(Work)>& wrap) {
  {
    const Work step = wrap(make());
    // The fifth call of capture_static is a check, and the next four are replays.
    for (int call = 0; call < 5; ++call) step();
    empty_cache();
    for (int call = 0; call < 3; ++call) step();
  }
  return detail::cached_bytes();
}

void expect_no_more_memory(const std::function<Work()>& make, double share) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "under AddressSanitizer, each block comes from malloc";
  const auto plain = static_cast<double>(memory_of(make, std::identity()));
  EXPECT_GT(plain, 8e6);
  EXPECT_LE(memory_of(make, capture<Work>), 1.02 * plain);
  const auto replayed = [](Work step) {
    return capture_static(std::move(step), {.first_checks = 0});
  };
  EXPECT_LE(memory_of(make, replayed), share * plain);
}

TEST(CaptureMemory, OfAConvolutionalNet) {
  expect_no_more_memory(
      []() -> Work {
        const nn::Sequential model{nn::Conv2d(3, 16, 3), nn::BatchNorm2d(16),
                                   nn::SiLU(),           nn::Conv2d(16, 24, 3),
                                   nn::ReLU(),           nn::MaxPool2d(2),
                                   nn::Flatten(),        nn::Linear(24 * 15 * 15, 100)};
        return [model, x = randn({32, 3, 34, 34})] {
          model->zero_grad();
          const Tensor loss = model(x).square().mean();
          loss.backward();
          return loss.detach();
        };
      },
      1.02);
}

TEST(CaptureMemory, DeadTensorsOfManySizesDoNotPileUp) {
  const Tensor x = randn({60000});
  const Tensor total = zeros({60000});
  empty_cache();
  capture([&] {
    for (int64_t length = 20000; length < 60000; length += 100) {
      total.narrow(0, 0, length).add_(x.narrow(0, 0, length).sin());
    }
  })();
  EXPECT_LT(detail::cached_bytes(), 8 << 20);  // of 64 MB in all
}

TEST(CaptureMemory, OfALongChain) {
  expect_no_more_memory(
      []() -> Work {
        return [x = randn({100000}, requires_grad())] {
          Tensor y = x;
          for (int i = 0; i < 20; ++i) y = y - 0.01 * y * y.sin();
          return autograd::grad({y.sum()}, {x})[0];
        };
      },
      0.1);
}

}  // namespace
}  // namespace spoolgrad
