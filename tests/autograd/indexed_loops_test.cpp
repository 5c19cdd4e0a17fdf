#include <functional>
#include <string>
#include <vector>

#include "core/src/observer.h"
#include "tests/autograd/leaf.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

// Loops that read or write a few elements at each step. Backward adds to, or edits, one gradient.

namespace spoolgrad::test {
namespace {

using indexing::None;
using indexing::Slice;

// One step over x and y, both [length, 2]. y starts as a copy of x. It returns what it has read.
struct Loop {
  const char* name;
  std::function<Tensor(const Tensor& x, const Tensor& y, int64_t t)> step;
};

Tensor at(const Tensor& x, const std::vector<int64_t>& rows) { return tensor(rows).to(x.device()); }

std::vector<Loop> loops() {
  using T = const Tensor&;
  return {
      {"select", [](T x, T y, int64_t t) { return x[t] * y[t - 1]; }},
      {"slice", [](T x, T y, int64_t t) { return x.narrow(0, t - 1, 2) * y.slice(0, t, t + 1); }},
      {"element",
       [](T x, T y, int64_t t) {
         return x[t][1] * y.index({t, 0});
       }},
      {"column",
       [](T x, T y, int64_t t) {
         return x.t().index({Slice(), t}) * y.select(1, 0)[t];
       }},
      {"reshaped",
       [](T x, T y, int64_t t) {
         return x.view(-1)[t] * y.index({None, 0, 1});
       }},
      {"permuted",
       [](T x, T, int64_t t) {
         return x.permute({1, 0})[1].slice(0, 1)[t - 1];
       }},
      {"split",
       [](T x, T, int64_t t) {
         return x.split({t, 1, x.size(0) - t - 1})[1];
       }},
      {"chunk of a row", [](T x, T y, int64_t t) { return x[t].chunk(2)[1] * y[t].unbind()[0]; }},
      {"assign", [](T x, T y, int64_t t) { return y[t] = x[t] * 2, x[0]; }},
      {"recurrence", [](T x, T y, int64_t t) { return y[t] = x[t] - y[t - 1], y[t - 1].clone(); }},
      {"add in place", [](T x, T y, int64_t t) { return y[t] += x[t - 1], x[0]; }},
      {"assign an element", [](T x, T y, int64_t t) { return y[t][0] = y[t - 1][1], x[0]; }},
      {"assign a number",
       [](T x, T y, int64_t t) {
         return y.index_put_({t, 1}, 3), x[t];
       }},
      {"index_put_", [](T x, T y, int64_t t) { return y.index_put_({t}, x[t - 1]), x[t]; }},
      {"stale view",
       [](T x, T y, int64_t t) {
         const Tensor column = y.select(1, 1);
         column[t].copy_(column[t - 1] + x[t][0]);
         return column[t] - column[t - 1];
       }},
      {"index_select",
       [](T x, T y, int64_t t) {
         return x.index_select(0, at(x, {t, 0, t})) * y.index({at(x, {t})});
       }},
      {"gather",
       [](T x, T, int64_t t) {
         return x.t().gather(1, at(x, {t, 1}).view({2, 1}));
       }},
      {"embedding",
       [](T x, T, int64_t t) {
         return embedding(x, at(x, {t, 0, t}));
       }},
      {"put by a tensor",
       [](T x, T y, int64_t t) { return y.index_put_({at(x, {t})}, y[t - 1] + x[t]), x[0]; }},
      {"put with a repeat",
       [](T x, T y, int64_t t) {
         return y.index_put_({at(x, {t, t})}, x.narrow(0, t - 1, 2)), x[0];
       }},
      {"index_add_",
       [](T x, T y, int64_t t) {
         return y.index_add_(0, at(x, {t, t}), x.narrow(0, t - 1, 2)), y[t] * 1;
       }},
  };
}

Tensor result_of(const Loop& loop, const Tensor& x, bool transposed = false) {
  const Tensor y = transposed ? x.t().contiguous().t().clone() : x.clone();
  std::vector<Tensor> read;
  for (int64_t t = 1; t < x.size(0); ++t) read.push_back(loop.step(x, y, t).flatten());
  read.push_back(y.flatten());
  return cat(read);
}

struct WrittenElements final : detail::Observer {
  void on_tensor_use(detail::TensorImpl& tensor, detail::Access access) override {
    if (access == detail::Access::kWrite) count += tensor.numel;
  }
  int64_t count = 0;
};

TEST(IndexedLoops, TenTimesTheLengthIsTenTimesTheWork) {
  for (const Loop& loop : loops()) {
    for (const ScalarType dtype : {kFloat32, kBFloat16, kComplexFloat}) {
      for (const int variant : {0, 1, 2}) {
        const auto work = [&](int64_t length) {
          const Tensor x = ones({length, 2}, dtype).requires_grad_();
          const Tensor result = result_of(loop, x, /*transposed=*/variant == 1);
          const WrittenElements written;
          autograd::grad({result}, {x}, {result}, true, /*create_graph=*/variant == 2);
          return written.count;
        };
        EXPECT_LT(work(200), 12 * work(20)) << loop.name << ' ' << dtype << ' ' << variant;
      }
    }
  }
}

TEST(IndexedLoops, MatchFiniteDifferences) {
  manual_seed(0);
  for (const Loop& loop : loops()) {
    for (const ScalarType dtype : {kFloat64, kComplexDouble}) {
      for (const bool transposed : {false, true}) {
        SCOPED_TRACE(str(loop.name, ' ', dtype, ' ', transposed));
        const auto function = [&](const std::vector<Tensor>& inputs) {
          return result_of(loop, inputs[0], transposed).square();
        };
        const Tensor x = random_leaf({4, 2}, dtype);
        EXPECT_NO_THROW(autograd::gradcheck(function, {x}));
        EXPECT_NO_THROW(autograd::gradgradcheck(function, {x}));
      }
    }
  }
}

// Small integers are exact in every dtype, and in any order.
TEST(IndexedLoops, GiveTheSameOnEachDeviceAndIn16Bits) {
  manual_seed(0);
  const Tensor values = randint(-2, 3, {6, 2}, kFloat32);
  for (const Loop& loop : loops()) {
    const auto gradient = [&](Device device, ScalarType dtype) {
      const Tensor x = values.to(device, dtype).clone().requires_grad_();
      result_of(loop, x).sum().backward();
      return x.grad().cpu();
    };
    for (const Device device : devices()) {
      for (const ScalarType dtype : {kFloat32, kFloat16, kBFloat16}) {
        EXPECT_CLOSE(gradient(device, dtype), gradient(kCPU, kFloat32).to(dtype)) << loop.name;
      }
    }
  }
}

TEST(IndexedLoops, GiveTheSameBitsWhenWatchedOrCaptured) {
  manual_seed(0);
  for (const Loop& loop : loops()) {
    SCOPED_TRACE(loop.name);
    const auto gradient = [&](const Tensor& values) {
      const Tensor x = values.clone().requires_grad_();
      return autograd::grad({result_of(loop, x).sin().sum()}, {x})[0];
    };
    auto traced = capture(gradient);
    auto replayed = capture_static(gradient, {.first_checks = 0, .later_checks = false});
    for (int call = 0; call < 5; ++call) {
      const Tensor values = randn({7, 2});
      const Tensor plain = gradient(values);
      EXPECT_SAME_BITS(traced(values), plain);
      EXPECT_SAME_BITS(replayed(values), plain);
      const autograd::DetectAnomalyGuard guard;
      EXPECT_SAME_BITS(gradient(values), plain);
    }
    EXPECT_GT(replayed.replays(), 0);
  }
}

TEST(IndexedLoops, Add16BitGradientsInFloat32) {
  const Tensor x = ones({2, 2}, kBFloat16).requires_grad_();
  const Tensor y = x.clone();
  std::vector<Tensor> read;
  for (int t = 0; t < 512; ++t) {
    read.push_back(y[0].clone());
    read.push_back(embedding(x, tensor({1}))[0]);
    y[1] = 0;
  }
  stack(read).sum().backward();
  EXPECT_CLOSE(x.grad(), full({2, 2}, 512, kBFloat16));
}

TEST(IndexedLoops, LeaveAloneAGradientThatOthersSee) {
  for (const Loop& loop : loops()) {
    SCOPED_TRACE(loop.name);
    const Tensor x = random_leaf({4, 2});
    const Tensor y = x.clone();
    std::vector<Tensor> outputs, given, seen, copies;
    for (int64_t t = 1; t < 4; ++t) {
      outputs.push_back(loop.step(x, y, t).clone());
      y.register_hook([&](const Tensor& grad) {
        seen.push_back(grad);
        copies.push_back(grad.clone());
      });
    }
    // The sum hands one gradient to both of its terms.
    const Tensor other = random_leaf({4, 2});
    outputs.insert(outputs.end(), {x, y + other});
    for (const Tensor& output : outputs) {
      given.push_back(randn_like(output));
      seen.push_back(given.back());
      copies.push_back(given.back().clone());
    }
    const auto first = autograd::grad(outputs, {x, other}, given, true);
    const auto second = autograd::grad(outputs, {x, other}, given);
    EXPECT_SAME_BITS(first[0], second[0]);
    EXPECT_SAME_BITS(first[1], given.back());
    for (size_t i = 0; i < seen.size(); ++i) EXPECT_SAME_BITS(seen[i], copies[i]);
  }
}

TEST(IndexedLoops, AViewThatIsWatchedGetsItsWholeGradient) {
  for (const std::string way : {"hook", "retain_grad", "input"}) {
    const Tensor x = random_leaf({2, 3});
    const Tensor row = x[1];
    Tensor seen;
    if (way == "hook") row.register_hook([&](const Tensor& grad) { seen = grad; });
    if (way == "retain_grad") row.retain_grad();
    const Tensor loss = row[0] + row[2] * 2 + (x * 5).sum();
    if (way == "input") {
      seen = autograd::grad({loss}, {row, x})[0];
    } else {
      loss.backward();
    }
    EXPECT_CLOSE(way == "retain_grad" ? row.grad() : seen, doubles({1, 0, 2})) << way;
  }
}

TEST(IndexedLoops, AHookThatComesTooLateIsRefused) {
  const Tensor x = random_leaf({2, 3});
  const Tensor row = x[1];
  const Tensor early = row[0] * 2;
  early.register_hook([&](const Tensor&) { row.retain_grad(); });
  const Tensor late = row[1] * 2;
  const Tensor loss = early + late + (x * 5).sum();
  EXPECT_ERROR(loss.backward(), "a view got a hook or retain_grad()", "before backward");
  EXPECT_FALSE(x.grad().defined());
}

TEST(IndexedLoops, APaddingRowKeepsItsOtherGradients) {
  const Tensor table = ones({3, 1}, kFloat64).requires_grad_();
  const Tensor padded = embedding(table, tensor({0, 1, 1}), /*padding_idx=*/0);
  (padded.sum() + (table * 10).sum()).backward();
  EXPECT_CLOSE(table.grad().flatten(), doubles({10, 12, 10}));
}

TEST(IndexedLoops, EachLookupScalesByItsOwnFrequencies) {
  const Tensor table = ones({1000, 1}, kFloat64).requires_grad_();
  Tensor loss = zeros({}, kFloat64);
  for (int64_t t = 1; t < 50; ++t) {
    loss = loss + embedding(table, at(table, {t, 0, t, t}), -1, /*scale_grad_by_freq=*/true).sum();
  }
  const WrittenElements written;
  loss.backward();
  EXPECT_LT(written.count, 10 * table.numel());
  EXPECT_CLOSE(table.grad().flatten().slice(0, 0, 3), doubles({49, 1, 1}));
}

TEST(IndexedLoops, AWriteThroughAComplexViewOfAnOddOffset) {
  const auto function = [](const std::vector<Tensor>& inputs) {
    const Tensor y = zeros({8}, kFloat64).slice(0, 1).detach().copy_(inputs[0]);
    for (int64_t t = 1; t < 3; ++t) {
      const Tensor pairs = view_as_complex(y.slice(0, 1).view({3, 2}));
      pairs[t] += pairs[t - 1] * std::complex(0.0, 2.0);
    }
    return y.square();
  };
  EXPECT_NO_THROW(autograd::gradcheck(function, {random_leaf({7})}));
  EXPECT_NO_THROW(autograd::gradgradcheck(function, {random_leaf({7})}));
}

}  // namespace
}  // namespace spoolgrad::test
