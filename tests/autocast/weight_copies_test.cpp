// A weight is converted once in a guard, and its copy is never used when it is stale.
#include <ATen/autocast_mode.h>

#include <vector>

#include "core/src/allocator.h"
#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

/// The weight as a product sees it.
Tensor as_seen(const Tensor& weight) { return eye(weight.size(0), weight.options()).mm(weight); }

TEST_ON_EACH_DEVICE(WeightCopies);

TEST_P(WeightCopies, ALoopSharesOneWhichEndsWithTheOutermostGuard) {
  const Tensor w = randn({4, 4}, in(kFloat32)).requires_grad_();
  const Tensor start = randn({2, 4}, in(kBFloat16));
  const auto storages_made = [&](const Tensor& weight) {
    const int64_t before = detail::allocator_counts().storages;
    Tensor h = start;
    for (int i = 0; i < 10; ++i) h = h.mm(weight);
    return detail::allocator_counts().storages - before;
  };
  const int64_t without_conversions = storages_made(w.to(kBFloat16));
  const auto conversions_in_ten_steps = [&] { return storages_made(w) - without_conversions; };
  const int64_t at_first = detail::blocks_in_use();
  {
    const AutocastGuard outer(kBFloat16);
    EXPECT_EQ(conversions_in_ten_steps(), 1);
    { const AutocastGuard inner(kBFloat16); }
    EXPECT_EQ(conversions_in_ten_steps(), 0);
    at::autocast::clear_cache();
    EXPECT_EQ(conversions_in_ten_steps(), 1);

    at::autocast::set_autocast_cache_enabled(false);
    EXPECT_FALSE(at::autocast::is_autocast_cache_enabled());
    EXPECT_EQ(conversions_in_ten_steps(), 10);
    at::autocast::set_autocast_cache_enabled(true);
  }
  EXPECT_EQ(detail::blocks_in_use(), at_first);
}

TEST_P(WeightCopies, EveryChangeToTheWeightIsSeen) {
  const Tensor w = randn({3, 3}, in(kFloat32)).requires_grad_();
  optim::Adam optimizer({w}, 0.5);
  const auto replayed = capture_static([&] { w.detach().add_(1); }, {.first_checks = 0});
  const AutocastGuard autocast(kBFloat16);
  const auto expect_fresh = [&](const char* after) {
    EXPECT_SAME_BITS(as_seen(w), w.to(*autocast_dtype(kCPU))) << after;
  };
  as_seen(w).sum().backward();
  optimizer.step();
  expect_fresh("a step");
  w.detach()[1].mul_(3);
  expect_fresh("a write to a view");
  w.set_data(w.detach().t());
  expect_fresh("new strides");
  w.set_data(randn_like(w));
  expect_fresh("new storage");
  for (int i = 0; i < 4; ++i) {
    replayed();
    expect_fresh("a captured step");
  }
  EXPECT_GT(replayed.replays(), 0);
  {
    const AutocastGuard other(kFloat16);
    expect_fresh("another dtype");
  }
  if (w.is_cuda()) return;
  expect_fresh("the first dtype");
  float* const first = w.data_ptr<float>();
  for (const float value : {7.0F, 8.0F}) {
    *first = value;
    expect_fresh("a write through a pointer");
  }
}

TEST_P(WeightCopies, AWriteToAResultThatShowsTheCopyDoesNotReachLaterUses) {
  const Tensor w = randn({3, 3}, in(kFloat32)).requires_grad_();
  const AutocastGuard autocast(kBFloat16);
  einsum("ij->ji", {w}).detach().zero_();
  EXPECT_SAME_BITS(as_seen(w), w.to(kBFloat16));
}

TEST_P(WeightCopies, AreSoundAfterAFailedCheck) {
  const Tensor w = randn({3, 3}, in(kFloat32)).requires_grad_();
  const Tensor outside = full({1}, 3, in(kInt64));
  const AutocastGuard autocast(kBFloat16);
  // A GPU skips the kernels that follow, and throws only at the wait.
  EXPECT_ERROR((w.index_select(0, outside), as_seen(w).cpu()), "index_select");
  EXPECT_SAME_BITS(as_seen(w), w.to(kBFloat16));
}

TEST_P(WeightCopies, EachUseHasAHistoryOfItsOwn) {
  const Tensor w = randn({3, 3}, in(kFloat32)).requires_grad_();
  const AutocastGuard autocast(kBFloat16);
  {
    const NoGradGuard no_grad;
    EXPECT_FALSE(as_seen(w).requires_grad());
  }
  for (const int passes : {1, 2}) {
    as_seen(w).sum().backward();
    EXPECT_SAME_BITS(w.grad(), full_like(w, passes));
  }
}

TEST_P(WeightCopies, ThoseOfDroppedSlicesOfALivingTensorDoNotPileUp) {
  const Tensor data = randn({8, 4, 4}, in(kFloat32));
  const AutocastGuard autocast(kBFloat16);
  const int64_t before = detail::blocks_in_use();
  std::vector<Tensor> others;  // so that no leaf takes the address of an earlier one
  for (int i = 0; i < 200; ++i) {
    as_seen(data[i % 8].detach().requires_grad_()).sum().backward();
    others.push_back(data.detach());
  }
  others.clear();
  EXPECT_LT(detail::blocks_in_use() - before, 30);
}

TEST_P(WeightCopies, ThoseOfDroppedLeavesDoNotPileUp) {
  const AutocastGuard autocast(kBFloat16);
  // The handles stay, so that no leaf takes the address, and with it the place, of an earlier one.
  std::vector<Tensor> leaves(100);
  for (Tensor& leaf : leaves) leaf = randn({2, 2}, in(kFloat32)).requires_grad_();
  const Tensor other = zeros({2, 2}, in(kFloat32));
  const int64_t before = detail::blocks_in_use();
  for (const Tensor& leaf : leaves) {
    EXPECT_SAME_BITS(as_seen(leaf), leaf.to(kBFloat16));
    leaf.set_data(other);
  }
  EXPECT_LT(detail::blocks_in_use(), before);
}

}  // namespace
}  // namespace spoolgrad
