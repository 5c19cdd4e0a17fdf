// Where autocast is on: guards, threads, backward, checkpoints, plans, and libtorch's names.
#include <ATen/autocast_mode.h>

#include <thread>

#include "tests/ops/on_each_device.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

TEST(AutocastState, GuardsNestAndBelongToTheirThread) {
  SKIP_WITHOUT_THREADS();
  const Tensor x = ones({2, 2});
  {
    const AutocastGuard outer(kBFloat16);
    {
      const AutocastGuard inner(kCPU, kFloat16);
      EXPECT_EQ(x.mm(x).dtype(), kFloat16);
      EXPECT_EQ(autocast_dtype(kCUDA), kBFloat16);
      const AutocastGuard off(nullopt);
      EXPECT_EQ(x.mm(x).dtype(), kFloat32);
    }
    std::thread([] { EXPECT_EQ(eye(2).mm(eye(2)).dtype(), kFloat32); }).join();
    EXPECT_ERROR(x.mm(ones({3, 3})), "mm", "inner sizes");
    EXPECT_EQ(x.mm(x).dtype(), kBFloat16);
  }
  EXPECT_EQ(x.mm(x).dtype(), kFloat32);
  EXPECT_EQ(autocast_dtype(kCUDA), nullopt);
}

TEST(AutocastState, RefusesOtherDtypes) {
  EXPECT_ERROR(const AutocastGuard guard{kFloat32}, "AutocastGuard", "float32", "kBFloat16");
  EXPECT_ERROR(const AutocastGuard guard(kCUDA, kInt64), "AutocastGuard", "int64");
  EXPECT_ERROR(at::autocast::set_autocast_dtype(kCPU, kFloat64), "set_autocast_dtype", "float64");
  EXPECT_EQ(autocast_dtype(kCPU), nullopt);
  EXPECT_EQ(at::autocast::increment_nesting(), 1);
  EXPECT_EQ(at::autocast::decrement_nesting(), 0);
}

TEST(AutocastState, UndefinedArgumentsStillNameTheOperation) {
  const Tensor x = ones({2, 2}), none;
  const AutocastGuard autocast(kBFloat16);
  EXPECT_ERROR(x.mm(none), "mm", "undefined");
  EXPECT_ERROR(dot(none, x), "dot", "undefined");
  EXPECT_ERROR(none.exp(), "exp", "undefined");
  EXPECT_ERROR(mse_loss(x, none), "mse_loss", "undefined");
  EXPECT_ERROR(nn::MultiheadAttention(2, 1)(none, x, x), "multi_head_attention", "undefined");
}

// A new thread starts with the defaults, and leaves the other tests theirs.
TEST(AutocastState, HasTheNamesOfLibtorch) {
  SKIP_WITHOUT_THREADS();
  std::thread([] {
    using namespace at::autocast;
    EXPECT_FALSE(is_enabled() || is_cpu_enabled());
    EXPECT_EQ(get_autocast_gpu_dtype(), kFloat16);
    EXPECT_EQ(get_autocast_cpu_dtype(), kBFloat16);

    set_enabled(true);
    EXPECT_EQ(autocast_dtype(kCUDA), kFloat16);
    set_autocast_gpu_dtype(kBFloat16);
    EXPECT_EQ(autocast_dtype(kCUDA), kBFloat16);
    set_autocast_enabled(at::kCUDA, false);
    EXPECT_EQ(get_autocast_dtype(at::kCUDA), kBFloat16);

    set_autocast_cpu_dtype(kFloat16);
    EXPECT_EQ(eye(2).mm(eye(2)).dtype(), kFloat32);
    set_cpu_enabled(true);
    EXPECT_EQ(eye(2).mm(eye(2)).dtype(), kFloat16);
    {
      const AutocastGuard autocast(kBFloat16);
      set_cpu_enabled(false);
      EXPECT_TRUE(is_autocast_enabled(at::kCUDA) && !is_autocast_enabled(at::kCPU));
      set_cpu_enabled(true);
      EXPECT_EQ(eye(2).mm(eye(2)).dtype(), kBFloat16);
    }
    EXPECT_EQ(eye(2).mm(eye(2)).dtype(), kFloat16);
  }).join();
}

TEST_ON_EACH_DEVICE(AutocastTools);

TEST_P(AutocastTools, HooksRunWithoutIt) {
  const Tensor w = randn({3, 3}, in(kFloat32)).requires_grad_();
  const Tensor mixer = randn({3, 3}, in(kFloat32));
  w.register_hook([&](const Tensor& grad) { return grad.mm(mixer); });
  const Tensor expected = ones_like(mixer).mm(mixer);
  const AutocastGuard autocast(kBFloat16);
  w.sum().backward();
  EXPECT_SAME_BITS(w.grad(), expected);
  EXPECT_EQ(w.mm(w).dtype(), kBFloat16);
}

struct OwnProduct : autograd::Function<OwnProduct> {
  static Tensor forward(autograd::AutogradContext* ctx, const Tensor& a, const Tensor& b) {
    ctx->save_for_backward({a, b});
    return a.mm(b);
  }
  static autograd::variable_list backward(autograd::AutogradContext* ctx,
                                          const autograd::variable_list& grads) {
    const auto saved = ctx->get_saved_variables();
    return {grads[0].mm(saved[1].t()), saved[0].t().mm(grads[0])};
  }
};

TEST_P(AutocastTools, ACustomBackwardHasTheStateOfItsForward) {
  const Tensor a = randn({3, 3}, in(kFloat32)).requires_grad_(), b = randn_like(a);
  const std::optional<ScalarType> states[] = {nullopt, kBFloat16, kFloat16};
  for (const auto in_forward : states) {
    const AutocastGuard first(in_forward);
    const Tensor expected = autograd::grad({a.mm(b).sum()}, {a})[0];
    const Tensor loss = OwnProduct::apply(a, b).sum();
    for (const auto in_backward : states) {
      const AutocastGuard second(in_backward);
      EXPECT_CLOSE(autograd::grad({loss}, {a}, {}, true)[0], expected);
    }
  }
}

TEST_P(AutocastTools, ACheckpointRunsAgainAsItDidAtFirst) {
  const Tensor w = randn({4, 4}, in(kFloat32)).requires_grad_(), x = randn_like(w);
  const auto block = [&](const Tensor& h) { return h.mm(w).softmax(1).mm(w).tanh(); };
  const std::optional<ScalarType> states[] = {nullopt, kBFloat16};
  for (const auto in_forward : states) {
    for (const auto in_backward : states) {
      Tensor plain, frugal;
      {
        const AutocastGuard autocast(in_forward);
        plain = block(x).sum();
        frugal = autograd::checkpoint(block, x).sum();
      }
      const AutocastGuard autocast(in_backward);
      EXPECT_SAME_BITS(autograd::grad({frugal}, {w})[0], autograd::grad({plain}, {w})[0]);
    }
  }
}

TEST_P(AutocastTools, EachStateHasAPlanOfItsOwn) {
  const Tensor w = randn({4, 4}, in(kFloat32)).requires_grad_(), x = randn_like(w);
  const auto plain = [&](const Tensor& h) { return h.mm(w).mm(w); };
  const auto step = capture_static(plain, {.first_checks = 0, .later_checks = false});
  const NoGradGuard no_grad;
  for (int round = 0; round < 4; ++round) {
    for (const auto dtype : {std::optional<ScalarType>(), {kBFloat16}, {kFloat16}}) {
      const AutocastGuard autocast(dtype);
      // The guard holds a copy of the weight by now, which no plan may take for the weight.
      const Tensor expected = plain(x);
      EXPECT_SAME_BITS(step(x), expected);
      w.mul_(1.25);
    }
  }
  EXPECT_GE(step.replays(), 6);
}

}  // namespace
}  // namespace spoolgrad
