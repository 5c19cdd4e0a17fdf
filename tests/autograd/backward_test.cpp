#include <stdexcept>

#include "core/src/allocator.h"
#include "core/src/storage.h"
#include "tests/autograd/leaf.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

TEST(Backward, AddsEveryPathAndEveryPass) {
  const Tensor x = leaf({2});
  const Tensor h = x * x;
  const Tensor y = h * h + h;
  y.backward({}, true);
  EXPECT_CLOSE(x.grad(), doubles({36}));
  y.backward();
  EXPECT_CLOSE(x.grad(), doubles({72}));
  EXPECT_ERROR(y.backward(), "mul", "retain_graph");
}

TEST(Backward, RefusesWhatItCannotStartFrom) {
  const Tensor x = leaf({1, 2});
  EXPECT_ERROR((x * 2).backward(), "[2]", "sum()");
  EXPECT_ERROR((x * 2).backward(doubles({1, 2, 3})), "[3]", "[2]");
  EXPECT_ERROR(doubles({1}).backward(), "does not require grad");
  EXPECT_ERROR(Tensor().backward(), "backward", "undefined");
  EXPECT_ERROR(random_leaf({}, kComplexDouble).exp().backward(), "real");
  EXPECT_ERROR(autograd::backward({x.sum(), x.sum()}, {Tensor()}), "2 outputs but 1");
  EXPECT_ERROR(arange(3).requires_grad_(), "int64");
  EXPECT_FALSE(x.grad().defined());
}

TEST(Backward, GradientsShareMemoryWithNothing) {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({3, 4});
  const Tensor seed = doubles({1, 1});
  (a + b).backward(seed);
  a.grad().zero_();
  EXPECT_CLOSE(b.grad(), doubles({1, 1}));
  a.exp().backward(seed);
  EXPECT_CLOSE(seed, doubles({1, 1}));

  const auto both = autograd::grad({(a + b).sum()}, {a, b});
  both[0].mul_(5);
  EXPECT_CLOSE(both[1], doubles({1, 1}));
}

TEST(Backward, SeveralRootsOneBehindAnother) {
  const Tensor x = leaf({3});
  const Tensor h = x * x;
  autograd::backward({h * 2, h}, {Tensor(), doubles({10})});
  EXPECT_CLOSE(x.grad(), doubles({72}));
}

TEST(Backward, WithInputsFillsThoseAlone) {
  const Tensor a = leaf({2});
  const Tensor b = leaf({5});
  const Tensor h = a * 3;
  (h * b).backward({}, {}, false, TensorList{a, h, a});
  EXPECT_CLOSE(a.grad(), doubles({15}));
  EXPECT_CLOSE(h.grad(), doubles({5}));
  EXPECT_FALSE(b.grad().defined());
}

TEST(Backward, AFailedPassChangesNoGradAndTheNextWorks) {
  const Tensor early = leaf({1});
  const Tensor h = early * 2;
  h.register_hook([](const Tensor&) { throw std::runtime_error("from a hook"); });
  const Tensor late = leaf({1});
  EXPECT_THROW((h + late).backward(), std::runtime_error);
  EXPECT_FALSE(late.grad().defined());
  EXPECT_TRUE(GradMode::is_enabled());
  (early * late * 3).backward();
  EXPECT_CLOSE(late.grad(), doubles({3}));
}

TEST(Backward, AMillionOperationsNeedNoStack) {
  const Tensor x = leaf({1});
  for (const bool runs_backward : {true, false}) {
    Tensor y = x;
    for (int i = 0; i < 1'000'000; ++i) y = y * 1.000001;
    if (runs_backward) y.backward();
  }
  EXPECT_NEAR(x.grad().item<double>(), 2.7182805, 1e-6);
}

TEST(Backward, FreesSavedTensorsAsItGoes) {
  const Tensor x = leaf({1, 2});
  const Tensor factor = doubles({3, 4});
  const detail::Storage& elements = *factor.impl().storage;
  const Tensor y = (x * factor).sum();
  EXPECT_EQ(elements.owners(), 2U);
  y.backward();
  EXPECT_EQ(elements.owners(), 1U);
}

TEST(Backward, AGradientWithHistoryDoesNotKeepItsLeafAlive) {
  const int64_t before = detail::blocks_in_use();
  {
    const Tensor x = leaf({2});
    x.pow(3).backward({}, {}, true);
    EXPECT_TRUE(x.grad().requires_grad());
    const Tensor y = x + 1;
    y.add_(y.sin());  // its history now holds what sin saved of it
  }
  EXPECT_EQ(detail::blocks_in_use(), before);
}

TEST(Grad, ToAnyOrder) {
  const Tensor x = leaf({4});
  Tensor y = x.rsqrt();
  for (const double expected : {-1.0 / 16, 3.0 / 128, -15.0 / 1024, 105.0 / 8192}) {
    y = autograd::grad({y}, {x}, {}, true, true)[0];
    EXPECT_CLOSE(y, doubles({expected}));
  }
  EXPECT_FALSE(x.grad().defined());
}

TEST(Grad, PlaysOnlyWhatItNeeds) {
  const Tensor a = leaf({2});
  const Tensor b = leaf({3});
  const Tensor left = a.exp();
  const Tensor right = b.exp();
  left.retain_grad();
  right.register_hook([](const Tensor&) { ADD_FAILURE() << "this branch leads to no input"; });
  const Tensor y = left + right;
  right.detach().zero_();
  EXPECT_CLOSE(autograd::grad({y}, {left}, {}, true)[0], doubles({1}));
  EXPECT_CLOSE(autograd::grad({y}, {a})[0], left.detach());
  EXPECT_FALSE(left.grad().defined());
}

TEST(Grad, UnusedInputs) {
  const Tensor x = leaf({1});
  const Tensor unused = leaf({1});
  EXPECT_ERROR(autograd::grad({x * 2}, {x, unused}), "input 1", "allow_unused");
  EXPECT_ERROR(autograd::grad({x * 2}, {doubles({1})}), "input 0 does not require grad");
  const auto found = autograd::grad({x * 2}, {x, unused}, {}, {}, false, true);
  EXPECT_CLOSE(found[0], doubles({2}));
  EXPECT_FALSE(found[1].defined());
}

TEST(Hooks, RunInOrderBeforeTheGradientIsKept) {
  const Tensor x = leaf({1});
  const Tensor h = x * 3;
  h.retain_grad();
  h.register_hook([](const Tensor& grad) { return grad + 1; });
  const unsigned removed = h.register_hook([](const Tensor& grad) { return grad * 100; });
  h.register_hook([](const Tensor& grad) { return grad * 2; });
  x.register_hook([](const Tensor& grad) { return -grad; });
  h.remove_hook(removed);
  (h + h).backward();
  EXPECT_CLOSE(h.grad(), doubles({6}));
  EXPECT_CLOSE(x.grad(), doubles({-18}));
  EXPECT_ERROR(h.remove_hook(7), "no hook 7");
  EXPECT_ERROR(doubles({1}).register_hook([](const Tensor&) {}), "does not require grad");
}

TEST(Hooks, OneThatWritesChangesNoOtherGradient) {
  const Tensor a = leaf({1});
  const Tensor b = leaf({1});
  b.register_hook([](const Tensor& grad) { grad.zero_(); });
  a.register_hook([](const Tensor& grad) { grad.mul_(3); });
  (a + b).backward();
  EXPECT_CLOSE(a.grad(), doubles({3}));
  EXPECT_CLOSE(b.grad(), doubles({0}));
}

TEST(Hooks, MustKeepTheShape) {
  const Tensor x = leaf({1, 2});
  x.register_hook([](const Tensor& grad) { return grad.sum(); });
  EXPECT_ERROR(x.sum().backward(), "hook", "[2]", "[]");
}

TEST(History, CanBeWalked) {
  const Tensor x = leaf({1});
  const Tensor y = (x * doubles({2})).log_softmax(0);
  EXPECT_EQ(str(y.grad_fn(), x.grad_fn()), "<LogSoftmaxBackward>None");
  const auto edges = y.grad_fn()->next_edges()[0].function->next_edges();
  ASSERT_EQ(edges.size(), 2U);
  EXPECT_EQ(edges[0].function->name(), "AccumulateGrad");
  EXPECT_FALSE(edges[1].is_valid());
  EXPECT_TRUE(x.is_leaf());
  EXPECT_FALSE(y.is_leaf());
}

TEST(History, GuardsNestAndRestore) {
  const Tensor x = leaf({1});
  {
    const InferenceMode inference;
    EXPECT_TRUE(InferenceMode::is_enabled());
    EXPECT_FALSE((x * 2).requires_grad());
    const AutoGradMode on(true);
    EXPECT_TRUE((x * 2).requires_grad());
  }
  EXPECT_FALSE(InferenceMode::is_enabled());
  EXPECT_TRUE((x * 2).requires_grad());
}

TEST(History, DetachAndFreeze) {
  const Tensor x = leaf({3});
  const Tensor h = x * x;
  EXPECT_ERROR(h.requires_grad_(false), "detach()");
  const Tensor y = h.detach_() * x;
  x.requires_grad_(false);
  y.backward({}, true);
  EXPECT_FALSE(x.grad().defined());
  x.requires_grad_();
  y.backward();
  EXPECT_CLOSE(x.grad(), doubles({9}));
}

TEST(History, SetDataChangesALeafForLaterPasses) {
  const Tensor x = leaf({1, 2});
  const Tensor before = (x * x).sum();
  x.set_data(tensor({1.0F, 2.0F, 3.0F}));
  EXPECT_ERROR(before.backward(), "changed its shape");
  (x * x).sum().backward();
  EXPECT_CLOSE(x.grad(), tensor({2.0F, 4.0F, 6.0F}));
  EXPECT_ERROR((x * 2).set_data(x), "detach()");
  EXPECT_ERROR(x.set_data(arange(3)), "int64");
}

TEST(Backward, ANumberTakesAGradientOfOneElement) {
  const Tensor x = leaf({1, 2});
  x.sum().backward(doubles({-1}));
  EXPECT_CLOSE(x.grad(), doubles({-1, -1}));
}

TEST(Backward, AddsAFactorsGradientToItsSumWithTheSameBits) {
  manual_seed(0);
  const Tensor x = random_leaf({100}, kFloat32);
  const Tensor a = randn({100});
  const Tensor b = randn({100});
  const Tensor grad = randn({100});
  const Tensor unchanged = grad.clone();
  const Tensor first = a * x;
  const Tensor second = x * 0.3;
  const Tensor y = first + second + x * b + x;
  const int64_t before = detail::allocator_counts().storages;
  const Tensor got = autograd::grad({y}, {x}, {grad})[0];
  EXPECT_EQ(detail::allocator_counts().storages, before + 1);
  EXPECT_SAME_BITS(got, grad + grad * b + grad * 0.3 + grad * a);
  EXPECT_SAME_BITS(grad, unchanged);
}

TEST(Backward, XTimesXNeedsOneTensorAndKeepsTheEdges) {
  const Tensor x = tensor({3e38F, -0.0F, 1e-40F, 0.3F, 0.0F}).requires_grad_();
  const Tensor grad = tensor({0.0F, 1.0F, 0.7F, 0.7F, 3e38F});
  const Tensor half = grad * x.detach();
  const Tensor y = x * x;
  const int64_t before = detail::allocator_counts().storages;
  const Tensor got = autograd::grad({y}, {x}, {grad})[0];
  EXPECT_EQ(detail::allocator_counts().storages, before + 1);
  EXPECT_SAME_BITS(got, half + half);
}

TEST(Backward, AProductThatOverflowsIsBlamedThoughItsFactorHasASum) {
  const Tensor x = zeros({100}, requires_grad());
  const Tensor y = x * 1e30 + x;
  const autograd::DetectAnomalyGuard guard;
  EXPECT_ERROR(y.backward(full({100}, 1e30)), "mul");
}

TEST(Grad, TheSecondDerivativeOfReluIsZeros) {
  const Tensor x = leaf({-1, 2});
  const Tensor slope = autograd::grad({x.relu().sum()}, {x}, {}, true, true)[0];
  EXPECT_CLOSE(autograd::grad({slope.sum()}, {x})[0], doubles({0, 0}));
}

TEST(Hooks, ARemovedOneLetsGoOfWhatItCaptured) {
  const Tensor x = leaf({1});
  const Tensor captured = doubles({2});
  x.remove_hook(x.register_hook([captured](const Tensor& grad) { return grad * captured; }));
  EXPECT_EQ(captured.use_count(), 1U);
}

}  // namespace
}  // namespace spoolgrad::test
