#include <spoolgrad/spoolgrad.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "core/src/allocator.h"
#include "tests/nn/heap_count.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

/// A network that learns whether the first two coordinates of a point have the same sign.
struct Training {
  // Braces make the layers, and so draw their weights, from left to right.
  Training(int64_t batch, int64_t features, int64_t width)
      : model{nn::Linear(features, width), nn::Tanh(), nn::Linear(width, width), nn::ReLU(),
              nn::Linear(width, 2)},
        points(randn({batch, features})),
        labels((points.select(1, 0) * points.select(1, 1) > 0).to(kInt64)),
        optimizer(model->parameters(), 0.01) {}

  Tensor loss() const { return nn::functional::cross_entropy(model(points), labels); }

  Tensor step() {
    optimizer.zero_grad();
    Tensor before = loss();
    before.backward();
    optimizer.step();
    return before;
  }

  nn::Sequential model;
  Tensor points;
  Tensor labels;
  optim::Adam optimizer;
};

TEST(Training, HasPyTorchsLossesAfterTheSameSeed) {
  manual_seed(0);
  Training training(32, 2, 16);
  EXPECT_NEAR(training.step().item<double>(), 0.7230519, 1e-6);
  for (int i = 0; i < 28; ++i) training.step();
  EXPECT_NEAR(training.step().item<double>(), 0.2835868, 1e-5);
}

/// Ten losses, and then all the weights.
Tensor outcome_on_threads(int count) {
  const test::Threads threads(count);
  manual_seed(1);
  Training training(131, 301, 67);
  std::vector<Tensor> outcome(10);
  for (Tensor& loss : outcome) loss = training.step().flatten();
  for (const Tensor& weights : training.model->parameters()) outcome.push_back(weights.flatten());
  return cat(outcome).detach();
}

TEST(Training, HasTheSameBitsAtAnyThreadCount) {
  const Tensor expected = outcome_on_threads(1);
  EXPECT_LT(expected[9].item<float>(), expected[0].item<float>() / 2);
  for (const int count : {2, 3, 7}) EXPECT_SAME_BITS(outcome_on_threads(count), expected) << count;
}

/// Once warm, `work` must give back each block that it takes, and ask the system for none.
void expect_flat_memory(const std::function<void()>& work) {
  for (int i = 0; i < 3; ++i) work();
  const int64_t heap_before = test::heap_allocations();
  const detail::AllocatorCounts before = detail::allocator_counts();
  for (int i = 0; i < (detail::kPoolIsOn ? 100'000 : 500); ++i) work();
  const detail::AllocatorCounts after = detail::allocator_counts();
  const int64_t heap_after = test::heap_allocations();

  EXPECT_GT(after.allocated, before.allocated);
  EXPECT_EQ(after.allocated - before.allocated, after.freed - before.freed);
  if (!detail::kPoolIsOn) return;
  EXPECT_EQ(after.from_system, before.from_system);
  EXPECT_GT(heap_before, 0);
  EXPECT_EQ(heap_after, heap_before);
}

TEST(Training, KeepsMemoryFlat) {
  Training training(32, 2, 16);
  expect_flat_memory([&] { training.step(); });
}

TEST(Training, KeepsMemoryFlatWhenForwardPassesAreDropped) {
  const Training training(32, 2, 16);
  expect_flat_memory([&] { training.loss(); });
}

}  // namespace
}  // namespace spoolgrad
