#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/unary.h>

#include <cmath>
#include <limits>

#include "tests/support/expect.h"

// Four things that popular tutorials get wrong.

namespace spoolgrad {
namespace {

TEST(Tutorial, RsqrtOfZeroIsInfinityAndOnlyNegativeNumbersGiveNan) {
  using Limits = std::numeric_limits<float>;
  EXPECT_CLOSE(rsqrt(tensor({0.0, -0.0, -1.0})),
               tensor({Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}));
}

TEST(Tutorial, RsqrtOfIntegersIsFloatSoAnIntegerOutIsRefused) {
  const Tensor x = tensor({4, 16});
  EXPECT_CLOSE(rsqrt(x), tensor({0.5, 0.25}));
  Tensor out = ones_like(x);
  EXPECT_ERROR(rsqrt_out(out, x), "rsqrt", "float32", "int64");
  EXPECT_CLOSE(out, tensor({1, 1}));
}

// The chain rule gives 2 (rsqrt(x) - 0.5) * -x^-1.5 / 2, and the first factor vanishes at 4.
TEST(Tutorial, TheGradientAtAMinimumIsZero) {
  const Tensor x = tensor({4.0, 1.0}, requires_grad());
  (rsqrt(x) - 0.5).pow(2).sum().backward();
  EXPECT_EQ(x.grad()[0].item<float>(), 0);
  EXPECT_EQ(x.grad()[1].item<float>(), -0.5);
}

// It is (x - max) - log(sum(exp(x - max))). Taking the maximum off again would shift every value.
TEST(Tutorial, LogSoftmaxSubtractsTheMaximumOnce) {
  const Tensor shifted = tensor({-2, -1, 0}, kFloat64);
  const Tensor expected = shifted - std::log(std::exp(-2) + std::exp(-1) + 1);
  for (const double maximum : {3.0, 1000.0}) {
    const Tensor result = (shifted + maximum).log_softmax(0);
    EXPECT_CLOSE(result, expected);
    EXPECT_CLOSE(result.exp().sum(), tensor(1, kFloat64));
  }
}

}  // namespace
}  // namespace spoolgrad
