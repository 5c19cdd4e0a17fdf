#include <spoolgrad/spoolgrad.h>

#include <cmath>

#include "core/src/allocator.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

TEST(Out, IsResizedOnlyIfThatHarmsNothingElse) {
  const Warnings warnings;
  Tensor out = empty({0}, kFloat64);
  EXPECT_CLOSE(rsqrt_out(out, full({2, 2}, 4)), full({2, 2}, 0.5, kFloat64));
  EXPECT_TRUE(warnings.messages.empty());

  EXPECT_CLOSE(add_out(out, full({2}, 0.5), 1), full({2}, 1.5, kFloat64));
  ASSERT_EQ(warnings.messages.size(), 1U);
  EXPECT_TRUE(warnings.messages[0].starts_with("add: out is resized from [2, 2] to [2]"));

  const Tensor base = zeros({3, 2});
  Tensor row = base[0];
  EXPECT_ERROR(neg_out(row, ones({3, 2})), "neg", "[3, 2]", "[2]", "view");
  Tensor whole = base.view({6});
  EXPECT_ERROR(neg_out(whole, base), "cannot be resized");
  EXPECT_ERROR(row.add_(ones({3, 2})), "add", "in place");
  EXPECT_CLOSE(base, zeros({3, 2}));
}

TEST(Out, AFittingOneTakesNoTensorMemoryEvenWithMixedDtypes) {
  const Tensor integers = arange(6000).view({3, 2000});
  const Tensor column = ones({3, 1}, kFloat64);
  Tensor out = empty({2000, 3}).t();
  const int64_t before = detail::allocator_counts().storages;
  rsqrt_out(out, integers);
  add_out(out, integers, column, 2);
  out.mul_(out).clamp_(0, 100);
  EXPECT_EQ(detail::allocator_counts().storages, before);
  EXPECT_CLOSE(out, (integers + 2.0).square().clamp_max(100));
}

TEST(InPlace, ReadsTheOldValuesOfWhatItOverwrites) {
  const Tensor x = arange(100);
  x.slice(0, 1).add_(x.slice(0, 0, -1));
  EXPECT_CLOSE(x, (arange(100) * 2 - 1).clamp_min(0));
  x.sub_(x[1]);
  EXPECT_EQ(x[99].item<int>(), 196);
}

TEST(Elementwise, ErrorsNameTheOperationAndTheValues) {
  const Tensor integers = tensor({4, 9});
  EXPECT_ERROR(ones({2, 3}) + ones({4}), "add", "[2, 3]", "[4]", "broadcast");
  EXPECT_ERROR(integers.rsqrt_(), "rsqrt", "float32", "int64");
  EXPECT_ERROR(integers.div_(tensor({1, 0}), "floor"), "div", "division by zero");
  EXPECT_ERROR(integers % 0, "remainder", "division by zero");
  EXPECT_ERROR(integers.div(2, "up"), "\"up\"");
  EXPECT_ERROR(integers.pow(-1), "pow", "negative");
  EXPECT_ERROR(integers.add(integers, 0.5), "alpha is 0.5");
  EXPECT_ERROR(1 - (integers > 0), "sub", "~");
  EXPECT_ERROR(where(integers, 1, 2), "where", "bool");
  EXPECT_CLOSE(where(tensor({0, 7}, kUInt8), 1, 2), tensor({2, 1}));
  EXPECT_ERROR(ones({1}, kComplexFloat).floor(), "floor", "complex64");
  EXPECT_ERROR(ones({1}, kUInt8).fill_(300), "fill_", "300", "uint8");
  EXPECT_ERROR(integers * Tensor(), "mul", "undefined");
  EXPECT_CLOSE(integers, tensor({4, 9}));
}

TEST(Elementwise, IntegersWrapAndCompareExactly) {
  EXPECT_CLOSE(tensor({INT64_MIN}).div(-1, "trunc"), tensor({INT64_MIN}));
  EXPECT_CLOSE(tensor({200}, kUInt8) + 100, tensor({44}, kUInt8));
  EXPECT_TRUE((tensor({0}, kInt32) < (int64_t{1} << 32)).item<bool>());
  EXPECT_EQ((tensor({(int64_t{1} << 60) + 1}) + 1).item<int64_t>(), (int64_t{1} << 60) + 2);
  EXPECT_EQ(tensor({3e9F, INFINITY}).to(kInt32).to_vector<int>(), std::vector(2, INT32_MIN));
  EXPECT_EQ(tensor({NAN, 1e30F}).to(kInt64).to_vector<int64_t>(), std::vector(2, INT64_MIN));
}

TEST(Elementwise, TheResultFollowsItsInputsOrderInMemory) {
  const Tensor x = ones({2, 3, 4}).permute({2, 0, 1});
  EXPECT_EQ(x.exp().strides(), x.strides());
  EXPECT_EQ((ones({3}) + x).strides(), x.strides());
  EXPECT_TRUE(ones({3, 1}).expand({3, 4}).exp().is_contiguous());
}

TEST(Clamp, OnATensorBoundTheGradientIsShared) {
  const Tensor x = tensor({0.0, 1.0, 1.0, 0.0, 2.0}, requires_grad());
  const Tensor low = tensor({0.0, 0.0, 1.0, 1.0, 2.0}, requires_grad());
  const Tensor high = ones({5}, requires_grad());
  x.clamp(low, high).sum().backward();
  EXPECT_CLOSE(x.grad(), tensor({0.5, 0.5, 1.0, 0.0, 0.0}));
  EXPECT_CLOSE(low.grad(), tensor({0.5, 0.0, 0.0, 1.0, 0.0}));
  EXPECT_CLOSE(high.grad(), tensor({0.0, 0.5, 0.0, 0.0, 1.0}));
}

TEST(Copy, TransposesOfAnySizeAndWidth) {
  for (const ScalarType dtype : {kInt16, kFloat32, kInt64, kComplexFloat}) {
    const Tensor x = arange(3 * 37 * 70).view({3, 37, 70}).to(dtype);
    const Tensor expected =
        arange(70).view({70, 1, 1}) + arange(3).view({3, 1}) * 37 * 70 + arange(37) * 70;
    for (const int count : {1, 3}) {
      const Threads threads(count);
      EXPECT_CLOSE(x.permute({2, 0, 1}).contiguous(), expected.to(dtype));
    }
  }
}

TEST(Views, ErrorsNameTheOperationAndTheValues) {
  const Tensor x = zeros({2, 3});
  EXPECT_ERROR(x.view({4, -1}), "view", "[4, -1]", "6 elements");
  EXPECT_ERROR(x.t().view({6}), "view", "reshape");
  EXPECT_ERROR(x.reshape({-1, -1}), "one -1");
  EXPECT_ERROR(x[2], "index 2", "size 2");
  EXPECT_ERROR(x.permute({0, 0}), "twice");
  EXPECT_ERROR(x.narrow(1, 2, 2), "narrow", "size 3");
  EXPECT_ERROR(x.expand({4, 3}), "[2, 3]", "[4, 3]");
  EXPECT_ERROR(x.split({2, 2}, 1), "[2, 2]", "3");
  EXPECT_ERROR(x.as_strided({2, 3}, {4, 1}), "storage of 6");
  EXPECT_ERROR(x.as_strided({2}, {INT64_MAX}), "overflows");
  EXPECT_ERROR(x.view(kFloat64), "does not divide");
}

TEST(Views, ExtremeArgumentsDoNotOverflow) {
  const Tensor x = arange(6).view({2, 3});
  EXPECT_CLOSE(x.slice(0, INT64_MIN, INT64_MAX, INT64_MAX), x.narrow(0, 0, 1));
  EXPECT_EQ(x.diagonal(INT64_MIN).numel(), 0);
  EXPECT_EQ(x.unfold(0, 1, INT64_MAX).numel(), 3);
  EXPECT_EQ(x.split(INT64_MAX).size(), 1U);
  EXPECT_ERROR(x.narrow(0, INT64_MIN, INT64_MAX), "narrow");
}

}  // namespace
}  // namespace spoolgrad::test
