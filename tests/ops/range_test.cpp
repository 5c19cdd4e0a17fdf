// A result that fits its dtype is not lost to an overflow or underflow on the way.
#include <cmath>
#include <complex>
#include <limits>
#include <vector>

#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

TEST_ON_EACH_DEVICE(Range);

constexpr double kEndless = std::numeric_limits<double>::infinity();

/// A dtype, with powers of two near its limits.
struct DtypeRange {
  ScalarType dtype;
  double top;    // the largest: its double overflows
  double large;  // its square overflows
  double small;  // its square underflows
};
constexpr DtypeRange kDtypeRanges[] = {{kFloat32, 0x1p127, 0x1p100, 0x1p-100},
                                       {kFloat64, 0x1p1023, 0x1p800, 0x1p-800}};

/// Each element within a few roundings of its own size, however small that is.
::testing::AssertionResult has_digits_of(const Tensor& actual, const Tensor& expected) {
  const Tensor found = actual.cpu().to(kFloat64), wanted = expected.cpu().to(kFloat64);
  if (found.numel() == wanted.numel() &&
      found.flatten().allclose(wanted.flatten(), actual.dtype() == kFloat64 ? 1e-13 : 1e-5, 0)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << actual << " where " << expected << " was expected";
}

::testing::AssertionResult has_digits_of(const Tensor& actual,
                                         const std::vector<double>& expected) {
  return has_digits_of(actual, tensor(expected, kFloat64));
}

#define EXPECT_DIGITS(actual, ...) \
  EXPECT_TRUE(has_digits_of(actual, std::vector<double>{__VA_ARGS__}))
#define EXPECT_SAME_DIGITS(...) EXPECT_TRUE(has_digits_of(__VA_ARGS__))

TEST_P(Range, NormsOfAnyOrder) {
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    for (const double p : {2.0, 1.0, 3.0, 20.0, 0.5, -2.0, kEndless}) {
      SCOPED_TRACE(str(dtype, ", p = ", p));
      const double norm = p == kEndless ? 4 : std::pow(std::pow(3, p) + std::pow(4, p), 1 / p);
      const auto of = FUNCTION_OF_X(x.norm(p));
      const Tensor unit = numbers({3, -4}, dtype);
      for (const double size : {large, small}) {
        EXPECT_DIGITS(of(unit * size), norm * size);
        EXPECT_SAME_DIGITS(slope(unit * size, of), slope(unit, of));
      }
      // Here the gradient fits even if the norm does not.
      const Tensor full = numbers({1.5, -1.75}, dtype);
      EXPECT_SAME_DIGITS(slope(full * top, of), slope(full, of));
    }
    EXPECT_DIGITS(slope(numbers({3 * large, -4 * large}, dtype), FUNCTION_OF_X(x.norm())), 0.6,
                  -0.8);
    EXPECT_DIGITS(complex(numbers({3 * large}, dtype), numbers({4 * large}, dtype)).norm(),
                  5 * large);
  }
  EXPECT_DIGITS(numbers({100, 50}, kFloat32).norm(2000), 100);
}

// Lines in and out of range lie side by side, in each way that the kernel can walk them.
TEST_P(Range, EachResultIsRescaledOnItsOwn) {
  manual_seed(1);
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    for (const auto& [lines, length] : {std::pair{3, 5}, {3, 300}, {36, 40}, {3, 70'000}}) {
      if (GetParam() && length > 300 && dtype == kFloat64) continue;  // the emulator is slow
      SCOPED_TRACE(str(dtype, " ", lines, " lines of ", length));
      const Tensor base = (rand({lines, length}, dtype) / 2 + 1).to(in(dtype));
      const Tensor sizes = numbers({large, 1, small}, dtype).repeat({lines / 3});
      const Tensor tops = numbers({top, 1, -top}, dtype).repeat({lines / 3});
      for (const bool by_columns : {false, true}) {
        const auto scaled = [&](const Tensor& factors) {
          const Tensor x = base * factors.unsqueeze(1);
          return by_columns ? x.t().contiguous().t() : x;
        };
        EXPECT_SAME_DIGITS(scaled(sizes).norm(2, 1), base.norm(2, 1) * sizes);
        EXPECT_SAME_DIGITS(scaled(sizes).std(1), base.std(1) * sizes);
        EXPECT_SAME_DIGITS(scaled(tops).mean(1), base.mean(1) * tops);
        if (GetParam()) continue;
        const Tensor alone = scaled(sizes).norm(2, 1);
        const test::Threads threads(3);
        EXPECT_SAME_BITS(scaled(sizes).norm(2, 1), alone);
      }
    }
  }
}

TEST_P(Range, SumsMeansAndSpreads) {
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    EXPECT_DIGITS(numbers({top, top, top, -top, -top}, dtype).sum(), top);
    EXPECT_DIGITS(numbers({top, top}, dtype).sum(), kEndless);
    EXPECT_DIGITS(numbers({1, -kEndless}, dtype).mean(), -kEndless);
    EXPECT_DIGITS(full({2, 3, 40}, top, in(dtype)).mean({0, 2}), top, top, top);
    const Tensor tops = full({4}, top, in(dtype));
    EXPECT_DIGITS(view_as_real(complex(tops, -tops).mean()), top, -top);

    const Tensor apart = numbers({1.5 * top, -1.5 * top}, dtype);
    const auto deviation = FUNCTION_OF_X(x.std(false));
    EXPECT_DIGITS(deviation(apart), 1.5 * top);
    EXPECT_DIGITS(slope(apart, deviation), 0.5, -0.5);
    EXPECT_DIGITS(slope(numbers({small, 3 * small}, dtype), deviation), -0.5, 0.5);
    const double root = std::sqrt(top);
    EXPECT_DIGITS(numbers({root, -root, root, -root}, dtype).var(false), top);
    EXPECT_DIGITS(tops.var(), 0);
  }
}

TEST_P(Range, MeansOfLosses) {
  namespace F = nn::functional;
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    const Tensor tops = full({4}, top, in(dtype));
    EXPECT_DIGITS(l1_loss(tops, tops * 0), top);
    const Tensor one_outlier = numbers({2 * std::sqrt(top), 0, 0, 0}, dtype);
    EXPECT_DIGITS(mse_loss(one_outlier, tops * 0), top);
    EXPECT_DIGITS(F::kl_div(-tops.view({4, 1}), ones({4, 1}, in(dtype)), kBatchMean), top);

    const Tensor logits = numbers({0, -top}, dtype).expand({8, 2});
    const Tensor labels = ones({8}, in(kInt64));
    EXPECT_DIGITS(F::cross_entropy(logits, labels), top);
    EXPECT_DIGITS(F::cross_entropy(logits, one_hot(labels, 2).to(dtype)), top);
    EXPECT_DIGITS(F::cross_entropy(logits, labels, F::CrossEntropyFuncOptions().label_smoothing(1)),
                  top / 2);
  }
}

TEST_P(Range, DirectionsAndDistances) {
  namespace F = nn::functional;
  const auto direction = FUNCTION_OF_X(F::normalize(x, F::NormalizeFuncOptions().dim(0).eps(0)));
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    const Tensor unit = numbers({3, 4}, dtype);
    const double denormal = dtype == kFloat32 ? 0x1p-149 : 0x1p-1074;
    for (const double size : {top / 16 * 7, large, small, denormal}) {
      SCOPED_TRACE(str(dtype, " ", size));
      EXPECT_DIGITS(direction(unit * size), 0.6, 0.8);
      EXPECT_DIGITS(cosine_similarity(unit * size, unit.flip(0) * size, 0, 0), 0.96);
    }
    for (const double size : {large, small}) {
      EXPECT_SAME_DIGITS(slope(unit * size, direction) * size, slope(unit, direction));
      EXPECT_DIGITS(pairwise_distance(unit * size, unit * 0, 2, 0), 5 * size);
      for (const int64_t rows : {2, 30}) {
        const Tensor many = (unit * size).expand({rows, 2});
        EXPECT_DIGITS(cdist(many, zeros({1, 2}, in(dtype)))[-1], 5 * size);
      }
    }
  }
  const Tensor far_off = numbers({1e9, 1e9}, kFloat64).expand({30, 2});
  EXPECT_DIGITS(cdist(far_off, far_off + numbers({3, 4}, kFloat64))[0][0], 5);
}

TEST_P(Range, ClippedGradients) {
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    for (const auto& [size, limit] : {std::pair{large, 1.0}, {top / 16 * 7, 1.0}, {large, small}}) {
      SCOPED_TRACE(str(dtype, " ", size, " to ", limit));
      std::vector<Tensor> weights;
      for (const auto& gradient : {std::vector<double>{3, 4}, {0}, {4, 3}}) {
        weights.push_back(numbers(gradient, dtype).requires_grad_());
        weights.back().mutable_grad() = numbers(gradient, dtype) * size;
      }
      const double norm = nn::utils::clip_grad_norm_(weights, limit * std::sqrt(2));
      EXPECT_TRUE(std::abs(norm / size - std::sqrt(50)) < 1e-5 || std::isinf(size * std::sqrt(50)));
      EXPECT_DIGITS(weights[0].grad(), 0.6 * limit, 0.8 * limit);
      EXPECT_DIGITS(weights[1].grad(), 0);
    }
  }
}

TEST_P(Range, NormLayers) {
  using Layer = Tensor (*)(const Tensor&);
  const Layer layers[] = {
      [](const Tensor& x) { return layer_norm(x, {4}, {}, {}, 0); },
      [](const Tensor& x) { return rms_norm(x, {4}, {}, 0); },
      [](const Tensor& x) {
        return group_norm(x.view({2, 2, 2}), 1, {}, {}, 0);
      },
      [](const Tensor& x) {
        return instance_norm(x.view({1, 2, 4}), {}, {}, {}, {}, true, 0, 0, false);
      },
      [](const Tensor& x) { return batch_norm(x.t(), {}, {}, {}, {}, true, 0, 0, false).t(); },
      [](const Tensor& x) {
        const Tensor samples = x.view({2, 2, 2}).transpose(0, 1);
        return batch_norm(samples, {}, {}, {}, {}, true, 0, 0, false).transpose(0, 1);
      }};
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    const Tensor unit = numbers({1.75, -1.5, -1.75, -1.25, 1, 3, 2, 7}, dtype).view({2, 4});
    const Tensor weights = numbers({1, -2, 4, 8}, dtype);
    for (const Layer& layer : layers) {
      const auto loss = FUNCTION_OF_X(layer(x).reshape({2, 4}) * weights);
      for (const double size : {top, large, small}) {
        SCOPED_TRACE(str(dtype, ", layer ", &layer - layers, ", size ", size));
        const Tensor sizes = numbers({size, 1}, dtype).view({2, 1});
        EXPECT_CLOSE(layer(unit * sizes).cpu(), layer(unit).cpu());
        for (const bool create_graph : {false, true}) {
          const Tensor gradient = slope(unit * sizes, loss, create_graph) * sizes;
          EXPECT_TRUE(gradient.allclose(slope(unit, loss), 1e-4, 1e-5)) << gradient;
        }
      }
    }
    EXPECT_DIGITS(layer_norm(full({4}, top, in(dtype)), {4}), 0, 0, 0, 0);
    EXPECT_TRUE(layer_norm(numbers({1, kEndless}, dtype), {2}).isnan().all().item<bool>());
  }
}

TEST_P(Range, Products) {
  const auto product = FUNCTION_OF_X(x.prod());
  const auto running = FUNCTION_OF_X(x.cumprod(0));
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    SCOPED_TRACE(str(dtype));
    const Tensor there_and_back = numbers({large, small}, dtype).repeat_interleave(2000);
    for (const Tensor& x : {there_and_back, there_and_back.view({2, -1}).t().flatten()}) {
      EXPECT_DIGITS(product(x), 1);
      EXPECT_DIGITS(running(x)[-1], 1);
      EXPECT_SAME_DIGITS(slope(x, product), 1 / x);
      EXPECT_DIGITS(view_as_real(product(complex(x * 0, x))), 1, 0);
    }
    EXPECT_DIGITS(slope(numbers({small, small}, dtype), product), small, small);
    EXPECT_DIGITS(slope(numbers({2, kEndless}, dtype), product), kEndless, 2);
    const double denormal = dtype == kFloat32 ? 0x1p-48 : 0x1p-273;
    EXPECT_DIGITS(product(numbers({1.3 * small, large, denormal, 1}, dtype)), 1.3 * denormal);

    const Tensor after_zero = numbers({2, 0, large, large, large}, dtype);
    EXPECT_DIGITS(running(after_zero), 2, 0, 0, 0, 0);
    EXPECT_DIGITS(slope(after_zero, running), 1, kEndless, 0, 0, 0);
    EXPECT_DIGITS(slope(after_zero, FUNCTION_OF_X(running(x)[2])), 0, 2 * large, 0, 0, 0);
    EXPECT_DIGITS(slope(numbers({2, 3, kEndless}, dtype), FUNCTION_OF_X(running(x)[1])), 3, 2, 0);
  }
}

TEST_P(Range, GradientOfAtan2) {
  const auto angle = FUNCTION_OF_X(atan2(x[0], x[1]));
  for (const auto& [dtype, top, large, small] : kDtypeRanges) {
    for (const bool create_graph : {false, true}) {
      for (const double size : {large, small}) {
        EXPECT_DIGITS(slope(numbers({3 * size, 4 * size}, dtype), angle, create_graph), 0.16 / size,
                      -0.12 / size);
      }
      EXPECT_DIGITS(slope(numbers({0, 0}, dtype), angle, create_graph), 0, 0);
    }
  }
}

TEST_P(Range, WhatHasNoWeightMayBeMasked) {
  namespace F = nn::functional;
  const Tensor logits = numbers({-kEndless, 0, 0}, kFloat32).view({1, 3});
  const auto soft = FUNCTION_OF_X(F::cross_entropy(x, numbers({0, 1, 0}, kFloat32).view({1, 3})));
  EXPECT_DIGITS(soft(logits), std::log(2));
  EXPECT_DIGITS(slope(logits, soft), 0, -0.5, 0.5);

  const auto weighted = F::CrossEntropyFuncOptions().weight(numbers({0, 1, 1}, kFloat32));
  const Tensor labels = arange(2, in(kInt64));
  EXPECT_DIGITS(F::cross_entropy(logits.expand({2, 3}), labels, weighted), std::log(2));
  EXPECT_DIGITS(F::cross_entropy(logits, labels.slice(0, 1),
                                 F::CrossEntropyFuncOptions(weighted).label_smoothing(0.3)),
                0.9 * std::log(2));
  EXPECT_DIGITS(binary_cross_entropy_with_logits(logits[0], ones({3}, in(kFloat32)),
                                                 weighted.weight(), {}, Reduction::Sum),
                2 * std::log(2));

  const auto nested = FUNCTION_OF_X(
      stack({(full({2}, -kEndless, in(kFloat32)) + x).logsumexp(0), x[0]}).logsumexp(0));
  EXPECT_DIGITS(slope(numbers({1}, kFloat32), nested), 1);
}

TEST_P(Range, RareChoices) {
  using distributions::Categorical;
  const Tensor second = ones({}, in(kInt64));
  const auto log_prob = FUNCTION_OF_X(Categorical(x.softmax(0)).log_prob(second));
  EXPECT_DIGITS(log_prob(numbers({0, -60}, kFloat32)), -60);
  EXPECT_DIGITS(slope(numbers({0, -60}, kFloat32), log_prob), -1, 1);
  EXPECT_TRUE(slope(numbers({0, -12}, kFloat16), log_prob).isfinite().all().item<bool>());
  EXPECT_TRUE(slope(numbers({0, -95}, kFloat32), log_prob).isfinite().all().item<bool>());
  EXPECT_DIGITS(Categorical(numbers({3e38, 3e38, 0}, kFloat32)).logits(), -std::log(2),
                -std::log(2), -kEndless);
  const auto others = FUNCTION_OF_X(Categorical(x).log_prob(second) + Categorical(x).entropy());
  EXPECT_TRUE(slope(numbers({0, 1, 2}, kFloat32), others).isfinite().all().item<bool>());
}

TEST_P(Range, ABinDoesNotStall) {
  const Tensor weights = numbers({0x1p24, 1, 1}, kFloat32);
  EXPECT_EQ(zeros({3}, in(kUInt8)).bincount(weights).item<double>(), 0x1p24 + 2);
}

TEST_P(Range, ImaginaryPartsAreNotDropped) {
  const std::vector<std::complex<float>> values{{1, 2}};
  EXPECT_ERROR(tensor(values, in(kFloat32)), "tensor", "complex64", "float32", "real()");
  EXPECT_DIGITS(view_as_real(tensor(values, in(kComplexDouble))), 1, 2);
}

}  // namespace
}  // namespace spoolgrad
