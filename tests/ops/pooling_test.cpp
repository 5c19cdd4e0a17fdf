// Pooling and resizing on inputs that are too large for the table.
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <limits>
#include <random>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// float32 is pooled a vector of windows at a time, and float64 one by one.
TEST(MaxPool, VectorsAgreeWithSingleWindows) {
  std::mt19937 random(1);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  manual_seed(0);
  for (int i = 0; i < 300; ++i) {
    const bool halves = i % 3 == 0;
    const int64_t taps = halves ? 2 : up_to(4);
    const int64_t stride = halves ? 2 : up_to(4);
    const int64_t padding = halves ? 0 : up_to(taps / 2 + 1) - 1;
    const int64_t dilation = halves ? 1 : up_to(2);
    const Tensor drawn = randint(12, {up_to(5), 6 + up_to(5), 6 + up_to(40)}).to(kFloat64);
    const Tensor x = drawn.masked_fill(drawn < 6, -kInfinity).masked_fill(drawn == 11, NAN);

    const test::Threads threads(1 + i % 4);
    const auto pool = [&](const Tensor& input) {
      return max_pool2d_with_indices(input, taps, stride, padding, dilation, i % 2 == 0);
    };
    const auto [values, indices] = pool(x.to(kFloat32));
    const auto [expected_values, expected_indices] = pool(x);
    ASSERT_TRUE(equal(indices, expected_indices)) << "case " << i;
    EXPECT_CLOSE(values.to(kFloat64), expected_values);
    EXPECT_CLOSE(max_pool2d(x.to(kFloat32), taps, stride, padding, dilation, i % 2 == 0), values);
  }
}

// Windows slide along the columns by vectors if their stride is small, and one at a time if not.
TEST(AvgPool, VectorsAgreeWithSingleWindows) {
  for (const int64_t width : {5, 16, 37, 2100}) {
    for (const int64_t taps : {1, 2, 3, 5}) {
      for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
        const int64_t stride = 1 + variant % 2;
        const int64_t padding = variant / 2 % 2 * (taps / 2);
        const bool other = variant >= 4;
        SCOPED_TRACE(str(width, " ", taps, " ", variant));
        const Tensor x = randn({2, 7, width}, kFloat64).requires_grad_();
        const Tensor found = avg_pool2d(x, {4, taps}, {3, stride}, {1, padding}, other, other);
        const Tensor expected =
            avg_pool2d(x.mT(), {taps, 4}, {stride, 3}, {padding, 1}, other, other).mT();
        const Tensor upstream = randn(found.sizes(), kFloat64);
        EXPECT_TRUE(allclose(found, expected, 0, 1e-13));
        EXPECT_TRUE(allclose(autograd::grad({found}, {x}, {upstream})[0],
                             autograd::grad({expected}, {x}, {upstream})[0], 0, 1e-13));
      }
    }
  }
}

TEST(Resample, HandlesLongRows) {
  const Tensor x = arange(2 * 3 * 2500.0).view({1, 2, 3, 2500}).requires_grad_();
  const auto expect_same = [&](const Tensor& actual, const Tensor& expected) {
    EXPECT_CLOSE(actual, expected);
    const Tensor upstream = randint(8, expected.sizes()).to(kFloat32);
    EXPECT_CLOSE(autograd::grad({actual}, {x}, {upstream})[0],
                 autograd::grad({expected}, {x}, {upstream})[0]);
  };
  expect_same(upsample_nearest2d(x, {6, 5000}), x.repeat_interleave(2, 2).repeat_interleave(2, 3));
  expect_same(avg_pool2d(x, {1, 2}), x.view({1, 2, 3, 1250, 2}).mean(-1));
  expect_same(pad(x, {1100, 3}, "reflect"),
              cat({x.slice(3, 1, 1101).flip(3), x, x.slice(3, -4, -1).flip(3)}, 3));
}

TEST(Pooling, SaysWhatIsWrong) {
  const Tensor x = ones({1, 2, 4, 4});
  EXPECT_ERROR(max_pool2d(Tensor(), 2), "max_pool2d", "undefined");
  EXPECT_ERROR(max_pool2d(x, 0), "kernel_size [0]");
  EXPECT_ERROR(max_pool2d(x, 2, 0), "stride [0]");
  EXPECT_ERROR(max_pool2d(x, 5), "too small", "spans 5");
  EXPECT_ERROR(max_pool2d(x, 2, 1, 1, 5), "only padding");
  EXPECT_ERROR(max_pool2d(x.to(kComplexFloat), 2), "no order");
  EXPECT_ERROR(max_pool2d(ones({1}).expand({1, 1 << 16, 1 << 16}), 2),
               sizeof(size_t) == 8 ? "2^31" : "limit");
  EXPECT_ERROR(max_pool1d(x, 2), "[N, C, L]");
  EXPECT_ERROR(adaptive_avg_pool2d(x, {-1, 2}), "output_size [-1, 2]");
  EXPECT_ERROR(upsample_nearest2d(x, {0, 2}), "output_size [0, 2]");
  EXPECT_ERROR(upsample_nearest2d(x, {2, 2}, 1, NAN), "scale");
  EXPECT_ERROR(upsample_nearest2d(x, nullopt, ArrayRef<double>({1e300, 1.0})), "output_size");
  EXPECT_ERROR(pad(x, {1}, "reflect"), "pairs");
  EXPECT_ERROR(pad(x, {1, 1}, "mirror"), "\"mirror\"");
  EXPECT_ERROR(pad(x, {INT64_MAX, 1}, "replicate"), "pad");
  for (const char* mode : {"reflect", "replicate", "circular"}) {
    EXPECT_ERROR(pad(x, {INT64_MIN, INT64_MIN}, mode), "pad");
    EXPECT_ERROR(pad(x, {-2, -2}, mode), "pad");
  }
}

}  // namespace
}  // namespace spoolgrad
