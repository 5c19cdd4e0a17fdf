// Seeded random training steps on tensors that are large enough to be fused: views, writes,
// broadcasts, dtypes, reductions and products. Both forms of capture must equal plain calls.
#include <cstdlib>
#include <functional>
#include <random>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

ONCE_ON_EACH_DEVICE(RandomKernels);

class RandomKernelProgram {
 public:
  RandomKernelProgram(unsigned seed, Device device) : seed_(seed) {
    choices_.seed(seed);
    const bool is_huge = device.is_cpu() && seed % 8 == 0;  // enough for epilogues and closing sums
    columns_ = device.is_cuda() ? 1 + below(20) : 3 + below(100);
    rows_ = device.is_cuda() ? 1 + below(12) : (is_huge ? 140000 : 17000) / columns_ + below(40);
    const auto options = TensorOptions(seed % 5 == 0 ? kFloat64 : kFloat32).device(device);
    state_ = randn({2 * rows_, columns_}, options);
    weight_ = (randn({columns_, columns_}, options) / columns_).requires_grad_();
    bias_ = randn({columns_}, options).requires_grad_();
    field_ = randn({rows_, columns_}, options).requires_grad_();
  }

  Tensor batch() const { return randn_like(field_); }

  std::vector<Tensor> step(const Tensor& x, double annealed) {
    choices_.seed(seed_);
    values_ = {x, field_ * annealed};
    for (int i = 0; i < 24; ++i) {
      add_value();
      if (below(3) == 0) values_.erase(values_.begin() + below(values_.size() - 1));
    }
    const Tensor last = values_.back() * field_;
    const Tensor loss = below(2) == 0 ? last.square().mean() : last.sum();
    std::vector<Tensor> results{any_value().detach()};
    values_.clear();
    if (below(2) == 0) results.push_back(loss.detach());
    loss.backward();
    const NoGradGuard no_grad;
    for (const Tensor& leaf : {weight_, bias_, field_}) {
      if (!leaf.grad().defined()) continue;
      leaf.sub_(leaf.grad().clamp(-1, 1) * 0.01);
      if (below(4) != 0) leaf.mutable_grad() = Tensor();
    }
    return results;
  }

  std::vector<Tensor> all_state() const {
    std::vector<Tensor> state{state_.clone()};
    for (const Tensor& leaf : {weight_, bias_, field_}) {
      state.push_back(leaf.detach().clone());
      if (leaf.grad().defined()) state.push_back(leaf.grad().clone());
    }
    return state;
  }

 private:
  int64_t below(size_t limit) { return static_cast<int64_t>(choices_() % limit); }
  Tensor any_value() { return values_[below(values_.size())]; }
  Tensor window() {
    const int64_t starts[] = {0, 0, 1, rows_};
    return state_.narrow(0, starts[below(4)], rows_);
  }

  void add_value() {
    const Tensor a = any_value();
    const Tensor b = any_value();
    values_.push_back(combine(a, b));
  }

  // clang-format off
  Tensor combine(const Tensor& a, const Tensor& b) {
    const int64_t half = columns_ / 2;
    switch (below(24)) {
      case 0: window().mul_(0.5).add_(a.detach()); return b;
      case 1: return a + window();
      case 2: return a * b[below(rows_)].tanh();
      case 3: return where(a > b, a, -b);
      case 4: return a + bias_;
      case 5: return a * rsqrt(b.square().mean(1, true) + 1);
      case 6: return a - b.mean(0);
      case 7: return (a + b).softmax(1);
      case 8: return linear(a, weight_, bias_);
      case 9: return a.to(kBFloat16).mul(1.5).to(a.dtype());
      case 10: return cat({a.narrow(1, half, columns_ - half), b.narrow(1, 0, half).sin()}, 1);
      case 11: return a.clone().mul_(0.5).add_(b);
      case 12: return a.clone();
      case 13: return a.t().contiguous().t() + b.flip(below(2));
      case 14: return a / (1 + b.abs().mean());
      case 15: return dropout(a, 0.25, true);
      case 16: return layer_norm(a, {columns_});
      case 17: return a + ones_like(a).triu(1) * 2;
      case 18: return (a.clamp(-9, 9).to(kInt32) % 3) + b;
      case 19: { Tensor c = zeros_like(a); c.select(1, half).copy_(b.select(1, 0)); return c + a; }
      case 20: return a.reshape({columns_, rows_}).mul(b.select(1, 0).cos()).reshape_as(a);
      case 21: return a.relu();
      default: return tanh(a + b);
    }
  }
  // clang-format on

  unsigned seed_;
  std::mt19937 choices_;
  int64_t rows_, columns_;
  Tensor state_, weight_, bias_, field_;
  std::vector<Tensor> values_;
};

enum class Form { kPlain, kCapture, kCaptureStatic };

std::vector<Tensor> run_kernel_program(unsigned seed, Device device, Form form, bool anneals) {
  manual_seed(seed);
  RandomKernelProgram program(seed, device);
  double annealed = 1;
  std::function<std::vector<Tensor>(const Tensor&)> step = [&](const Tensor& x) {
    return program.step(x, annealed);
  };
  // Every other program borrows its temporaries, if it has many.
  const StaticCaptureOptions options{.first_checks = 0, .later_checks = seed % 16 < 8};
  if (form == Form::kCapture) step = capture(step);
  if (form == Form::kCaptureStatic) step = capture_static(step, options);
  std::vector<Tensor> seen;
  for (int call = 0; call < 5; ++call) {
    if (anneals) annealed *= 0.9;
    for (const Tensor& result : step(program.batch())) seen.push_back(result.clone());
    for (const Tensor& part : program.all_state()) seen.push_back(part);
  }
  return seen;
}

void expect_kernels_as_plain(Device device, Form form) {
  const char* more = std::getenv("SPOOLGRAD_TEST_PROGRAMS");
  const unsigned programs = more != nullptr ? std::stoul(more) : device.is_cpu() ? 48 : 10;
  for (unsigned seed = 0; seed < programs; ++seed) {
    const bool anneals = form == Form::kCapture && seed % 2 == 0;
    const auto plain = run_kernel_program(seed, device, Form::kPlain, anneals);
    const test::Threads threads(seed % 3 == 0 ? 3 : 1);
    const auto seen = run_kernel_program(seed, device, form, anneals);
    ASSERT_EQ(seen.size(), plain.size());
    for (size_t i = 0; i < seen.size(); ++i) {
      ASSERT_TRUE(test::has_same_bits(seen[i], plain[i])) << "seed " << seed << ", tensor " << i;
    }
  }
}

TEST_P(RandomKernels, CaptureEqualsPlainCalls) {
  expect_kernels_as_plain(device(), Form::kCapture);
}

TEST_P(RandomKernels, CaptureStaticEqualsPlainCalls) {
  expect_kernels_as_plain(device(), Form::kCaptureStatic);
}

}  // namespace
}  // namespace spoolgrad
