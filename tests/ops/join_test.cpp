#include <spoolgrad/spoolgrad.h>

#include <limits>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();

TEST(Join, ErrorsNameTheTensorThatDoesNotFit) {
  const Tensor x = zeros({2, 3});
  EXPECT_ERROR(cat({x, x, zeros({2, 4})}), "cat: tensor 2 is [2, 4]", "[2, 3]", "dimension 0");
  EXPECT_ERROR(cat({x, zeros({3})}, 1), "cat: tensor 1 is [3]");
  EXPECT_ERROR(cat({zeros({}), zeros({})}), "cat", "stack");
  EXPECT_ERROR(cat({x, x}, 2), "cat", "2");
  EXPECT_ERROR(cat({x, Tensor()}), "cat", "undefined");
  EXPECT_ERROR(cat({}), "cat", "empty");
  EXPECT_ERROR(stack({x, x.t()}), "stack: tensor 1 is [3, 2]", "[2, 3]");
  EXPECT_ERROR(stack({x, x}, -4), "stack", "-4");
}

TEST(Join, CatSkipsAnEmptyVector) {
  const Tensor start = empty({0}, kFloat64).requires_grad_();
  const Tensor x = ones({2, 3}).requires_grad_();
  const Tensor joined = cat({start, x, start}, 1);
  EXPECT_CLOSE(joined.detach(), ones({2, 3}, kFloat64));
  joined.sum().backward();
  EXPECT_CLOSE(x.grad(), ones({2, 3}));
  EXPECT_CLOSE(start.grad(), empty({0}, kFloat64));
}

TEST(Join, ThousandsOfTensorsAreOneEntry) {
  constexpr int64_t kCount = 20000;
  std::vector<Tensor> pieces;
  pieces.reserve(kCount);
  for (int64_t i = 0; i < kCount; ++i) pieces.push_back(full({1}, i, kFloat64).requires_grad_());
  const Tensor numbers = arange(kCount, kFloat64);

  for (const Tensor& joined : {cat(pieces), stack(pieces, 1)}) {
    EXPECT_CLOSE(joined.detach().flatten(), numbers);
    EXPECT_EQ(joined.grad_fn()->next_edges().size(), kCount);
    const auto first = autograd::grad({joined.pow(3).sum()}, pieces, {}, true, true);
    EXPECT_CLOSE(cat(autograd::grad({cat(first).sum()}, pieces)), 6 * numbers);
  }
}

TEST(Join, GradientsOfThePiecesShareNoMemory) {
  const Tensor a = ones({2}).requires_grad_();
  const Tensor b = ones({2}).requires_grad_();
  const Tensor upstream = ones({4});
  cat({a, b}).backward(upstream);
  a.grad().zero_();
  EXPECT_CLOSE(upstream, ones({4}));
}

TEST(Join, OutMayBeAnInput) {
  Tensor x = arange(4);
  EXPECT_CLOSE(cat_out(x, {x.slice(0, 1), x.slice(0, 0, 1)}), tensor({1, 2, 3, 0}));
  EXPECT_CLOSE(flip_out(x, x, 0), tensor({0, 3, 2, 1}));
  EXPECT_CLOSE(roll_out(x, x, 1), tensor({1, 0, 3, 2}));
  EXPECT_CLOSE(constant_pad_nd_out(x, x, {1, -1}, 9), tensor({9, 1, 0, 3}));
  EXPECT_CLOSE(repeat_out(x, x.slice(0, 1, 3), 2), tensor({1, 0, 1, 0}));

  Tensor m = arange(4).view({2, 2});
  EXPECT_CLOSE(stack_out(m, {m[1], m[0]}), tensor({{2, 3}, {0, 1}}));
  EXPECT_CLOSE(tril_out(m, m.t()), tensor({{2, 0}, {3, 1}}));
}

TEST(Join, ResultsAreNeverTheInput) {
  const Tensor x = ones({2, 2});
  for (const Tensor& result : {cat({x}), stack({x}), x.repeat({1, 1}), x.repeat_interleave(1),
                               x.flip({}), x.roll(0), x.diag(), constant_pad_nd(x, {})}) {
    EXPECT_FALSE(result.is_alias_of(x));
    EXPECT_FALSE(result.is_view());
  }
}

TEST(Repeat, RefusesBadCounts) {
  const Tensor x = zeros({2, 3});
  EXPECT_ERROR(x.repeat({2}), "repeat", "[2]", "[2, 3]");
  EXPECT_ERROR(x.repeat({1, -1}), "repeat", "negative");
  EXPECT_ERROR(x.repeat({1, kMax}), "repeat");
  EXPECT_ERROR(x.repeat_interleave(-1), "repeat_interleave", "-1");
  EXPECT_ERROR(x.repeat_interleave(kMax), "repeat_interleave");
  EXPECT_ERROR(x.repeat_interleave(2, 0, 5), "output_size is 5", "4");
  EXPECT_ERROR(x.repeat_interleave(tensor({1, -2}), 0), "repeats[1] is -2");
  EXPECT_ERROR(x.repeat_interleave(tensor({1, 2}), 1), "[2]", "3 positions");
  EXPECT_ERROR(x.repeat_interleave(tensor({1, 2}), 0, 2), "output_size is 2", "3");
  EXPECT_ERROR(x.repeat_interleave(full({2}, kMax), 0), "repeat_interleave", "int64");
  EXPECT_ERROR(repeat_interleave(ones({2})), "repeat_interleave", "float32");
}

TEST(Rearrange, RefusesBadArguments) {
  const Tensor x = zeros({2, 3});
  EXPECT_ERROR(x.flip({1, -1}), "flip", "dimension 1", "twice");
  EXPECT_ERROR(x.roll({1, 1}), "roll", "[1, 1]");
  EXPECT_ERROR(x.roll({1}, {0, 1}), "roll", "[0, 1]");
  EXPECT_ERROR(x[0].triu(), "triu", "[3]");
  EXPECT_ERROR(x.unsqueeze(0).diag(), "diag", "[1, 2, 3]");
  EXPECT_ERROR(constant_pad_nd(x, {1}), "constant_pad_nd", "pairs");
  EXPECT_ERROR(constant_pad_nd(x, {-4, 9}), "cut off", "dimension 1");
  EXPECT_ERROR(constant_pad_nd(x.to(kUInt8), {1, 1}, 256), "constant_pad_nd", "256");
}

TEST(Rearrange, ExtremeNumbersDoNotOverflow) {
  const Tensor x = arange(1, 7).view({2, 3});
  EXPECT_CLOSE(x.roll({kMax, kMax, kMin}, {1, 1, 1}), x.roll(kMax % 3 * 2 + kMin % 3, 1));
  EXPECT_CLOSE(x.tril(kMax), x);
  EXPECT_CLOSE(x.triu(kMin), x);
  EXPECT_CLOSE(x.tril(kMin), zeros_like(x));
  EXPECT_CLOSE(x.triu(kMax), zeros_like(x));
  for (const int64_t extreme : {kMin, kMax, kMax / 4}) {
    EXPECT_ERROR(x[0].diag(extreme), "diag");
    EXPECT_ERROR(constant_pad_nd(x, {extreme, extreme}), "constant_pad_nd");
  }
}

TEST(Rearrange, ATriangleIsClearedNotMultiplied) {
  const float infinity = std::numeric_limits<float>::infinity();
  EXPECT_CLOSE(full({2, 2}, -infinity).triu(1), tensor({{0.0F, -infinity}, {0.0F, 0.0F}}));
}

TEST(Rearrange, TrilWritesThroughAView) {
  const Tensor x = ones({2, 3}).requires_grad_();
  const Tensor y = x * 2;
  y.t().slice(0, 1).tril_();
  EXPECT_CLOSE(y.detach(), tensor({{2.0, 2.0, 2.0}, {2.0, 0.0, 2.0}}));
  y.sum().backward();
  EXPECT_CLOSE(x.grad(), y.detach());
}

TEST(Cat, ConvertsEachPieceStraightToTheDtypeOfOut) {
  Tensor out = empty({2}, kFloat64);
  EXPECT_EQ(cat_out(out, {tensor({16777217}), tensor({0.5})})[0].item<double>(), 16777217);
}

}  // namespace
}  // namespace spoolgrad
