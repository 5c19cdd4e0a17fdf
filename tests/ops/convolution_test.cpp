// Convolution against its definition, on shapes that reach every path of the kernels.
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <array>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "tests/support/convolution_shapes.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using Shape = test::ConvolutionShape;

Tensor by_kernel(const Shape& s, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return conv2d(x, weight, bias, s.stride, s.padding, s.dilation, s.groups);
}

/// The whole unfolded image, times the weight.
Tensor by_definition(const Shape& s, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  Tensor windows = constant_pad_nd(x, {s.padding[1], s.padding[1], s.padding[0], s.padding[0]});
  for (const int d : {0, 1}) {
    const int64_t reach = (s.taps[d] - 1) * s.dilation[d] + 1;
    windows = windows.unfold(2 + d, reach, s.stride[d]).slice(-1, 0, reach, s.dilation[d]);
  }
  const int64_t rows = windows.size(2);
  const int64_t columns = windows.size(3);
  const Tensor unfolded =
      windows.permute({0, 1, 4, 5, 2, 3}).reshape({s.batch, s.groups, -1, rows * columns});
  return matmul(weight.view({s.groups, s.outputs, -1}), unfolded)
             .view({s.batch, -1, rows, columns}) +
         bias.view({-1, 1, 1});
}

/// The result and three gradients. Small whole numbers keep each sum exact, in any order.
std::vector<Tensor> results_of(decltype(by_kernel) convolve, const Shape& s, ScalarType dtype) {
  manual_seed(3);
  const auto draw = [&](IntArrayRef sizes) { return randint(-3, 4, sizes).to(dtype); };
  const Tensor x = draw(s.image_sizes()).requires_grad_();
  const Tensor weight = draw(s.weight_sizes()).requires_grad_();
  const Tensor bias = draw({s.groups * s.outputs}).requires_grad_();
  const Tensor y = convolve(s, x, weight, bias);
  std::vector<Tensor> results = autograd::grad({y}, {x, weight, bias}, {draw(y.sizes())});
  results.push_back(y.detach());
  return results;
}

void expect_definition(const Shape& s, ScalarType dtype) {
  const std::vector<Tensor> expected = results_of(by_definition, s, dtype);
  const std::vector<Tensor> actual = results_of(by_kernel, s, dtype);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(equal(actual[i], expected[i])) << "result " << i << " of " << s.describe();
  }
}

const Shape kLargeShapes[] = {
    {9, 1, 1, 16, {28, 28}, {3, 3}, {1, 1}, {1, 1}},    // several patches of an image
    {23, 1, 40, 33, {5, 5}, {3, 3}, {1, 1}, {1, 1}},    // several images, several layers of taps
    {2, 1, 3, 300, {6, 7}, {2, 2}},                     // several blocks of channels
    {2, 1, 300, 3, {17, 19}, {1, 1}},                   // lanes along pixels, in layers
    {1, 1, 2, 2, {1, 5000}, {1, 300}},                  // a row of taps cut in two
    {1, 1, 1, 17, {23, 24}, {20, 20}, {1, 2}},          // a channel of taps cut in two
    {3, 5, 1, 1, {70, 45}, {5, 5}, {2, 2}, {2, 2}},     // depthwise, with few groups
    {3, 37, 1, 1, {40, 45}, {3, 3}, {2, 2}, {1, 1}},    // and with many
    {1, 33, 1, 1, {3, 200}, {3, 3}, {2, 2}, {1, 1}},    // whose gradient takes other lanes
    {3, 4, 2, 1, {61, 37}, {7, 4}, {1, 1}, {3, 1}},     // groups of two inputs and one output
    {5, 3, 1, 1, {27, 75}, {5, 3}, {3, 3}, {2, 1}},     // depthwise, with a stride of 3
    {2, 2, 1, 1, {70, 1900}, {3, 3}, {1, 1}, {1, 1}},   // and in bands
    {1, 2, 1, 1, {51, 2001}, {5, 2}, {2, 2}, {9, 0}},   // some of which hold much padding
    {3, 2, 37, 150, {41, 39}, {1, 1}},                  // pointwise, in runs, slices and blocks
    {2, 1, 5, 9, {1, 700}, {1, 1}, {1, 2}},             // whose input gradient has a stride
    {3, 2, 70, 75, {19, 21}, {3, 3}, {1, 1}, {1, 1}},   // Winograd, in boxes, layers and blocks
    {1, 1, 32, 32, {14, 15}, {3, 3}, {1, 1}, {1, 1}},   // whose one box the threads cut
    {1, 1, 40, 48, {5, 301}, {3, 3}},                   // whose row of tiles is cut
    {9, 1, 72, 70, {17, 14}, {4, 4}, {2, 2}, {1, 3}},   // and with the most points
    {1, 1, 70, 80, {5, 6}, {3, 3}, {1, 1}, {1, 1}},     // a weight that is packed as it is used
    {2, 17, 2, 1, {19, 40}, {17, 18}, {1, 1}, {3, 0}},  // in layers
    {1, 1, 2, 9, {700, 1}, {3, 1}, {2, 1}, {1, 0}},     // a signal that runs down a column
    {1, 1, 2, 16, {3, 600}, {2, 2}, {1, 1}, {0, 64}, {1, 128}},  // taps far apart
};

TEST(Convolution, FollowsItsDefinitionOnRandomShapes) {
  std::mt19937 random(1);
  for (int i = 0; i < 250; ++i) {
    expect_definition(test::random_shape(random, 24, 24), i % 3 == 0 ? kFloat64 : kFloat32);
  }
}

TEST(Convolution, FollowsItsDefinitionWithManyChannels) {
  std::mt19937 random(2);
  const auto between = [&](int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  };
  for (int i = 0; i < 80; ++i) {
    const int64_t stride = between(1, 2);
    const int64_t taps = i % 8 == 0 ? 1 : between(3, 2 + stride);
    expect_definition({between(1, 4),
                       between(1, 2),
                       between(12, 70),
                       between(12, 70),
                       {between(4, 19), between(4, 19)},
                       {taps, taps},
                       {stride, stride},
                       {between(0, 3), i % 2 == 0 ? 1 : between(0, 3)}},
                      kFloat32);
  }
}

TEST(Convolution, FollowsItsDefinitionDepthwise) {
  std::mt19937 random(3);
  for (int i = 0; i < 120; ++i) {
    Shape s = test::random_shape(random, 1, 1);
    s.groups *= i % 5 == 0 ? 9 : 1;
    s.inputs = s.outputs = 1;
    for (const int d : {0, 1}) {
      s.stride[d] = 1 + static_cast<int64_t>(random() % 2);
      s.image[d] += static_cast<int64_t>(random() % 70);
    }
    expect_definition(s, i % 3 == 0 ? kFloat64 : kFloat32);
  }
}

TEST(Convolution, FollowsItsDefinitionAcrossBlocks) {
  for (const Shape& s : kLargeShapes) {
    expect_definition(s, kFloat32);
    expect_definition(s, kFloat64);
  }
}

TEST(Convolution, GivesTheSameBitsOnAnyThreads) {
  const auto rounded = +[](const Shape& s, const Tensor& x, const Tensor& w, const Tensor& bias) {
    return by_kernel(s, x / 7, w / 3, bias) / 11;
  };
  for (const Shape& s : kLargeShapes) {
    const auto on = [&](int count) {
      const test::Threads threads(count);
      return results_of(rounded, s, kFloat32);
    };
    const std::vector<Tensor> one = on(1);
    const std::vector<Tensor> five = on(5);
    for (size_t i = 0; i < one.size(); ++i) EXPECT_SAME_BITS(one[i], five[i]) << s.describe();
  }
}

TEST(Convolution, KeepsAnInfinityToTheWindowsThatHoldIt) {
  for (const int64_t outputs : {1, 16}) {
    // No window reaches the last column, and only the last tap of one reaches the corner before it.
    Tensor x = ones({1, 1, 21, 22});
    x.select(3, 21).fill_(std::numeric_limits<float>::infinity());
    x[0][0][20][20] = std::numeric_limits<float>::infinity();
    const Tensor weight = ones({outputs, 1, 3, 3}, requires_grad());
    const Tensor y = conv2d(x, weight, {}, 2, 0);
    y.sum().backward();
    EXPECT_EQ(y.isfinite().logical_not().sum().item<int64_t>(), outputs);
    EXPECT_EQ(weight.grad().isfinite().logical_not().sum().item<int64_t>(), outputs);
  }
}

TEST(Convolution, TransposedAddsItsBiasOnEveryPath) {
  for (const auto& [inputs, outputs, groups] : {std::array{48, 40, 1}, {6, 1, 6}, {3, 5, 1}}) {
    const Tensor x = randint(-3, 4, {2, inputs, 17, 18}).to(kFloat32);
    const Tensor bias = arange(outputs * groups, kFloat32);
    for (const int64_t taps : {1, 3, 4}) {
      const Tensor weight = randint(-3, 4, {inputs, outputs, taps, taps}).to(kFloat32);
      const auto with = [&, count = groups](const std::optional<Tensor>& shift) {
        return conv_transpose2d(x, weight, shift, taps == 1 ? 1 : 2, taps / 3, taps == 3 ? 1 : 0,
                                count);
      };
      EXPECT_TRUE(equal(with(bias), with({}) + bias.view({-1, 1, 1}))) << inputs << " " << taps;
    }
  }
}

TEST(Convolution, NeedsNoMemoryForPaddingThatItStepsOver) {
  constexpr int64_t kFar = 1 << 30;
  const Tensor x = arange(4.0).view({1, 1, 2, 2}).requires_grad_();
  const Tensor y = conv2d(x, ones({1, 1, 3, 3}), {}, 1, kFar, kFar);
  EXPECT_CLOSE(y, x);
  y.sum().backward();
  EXPECT_CLOSE(x.grad(), ones_like(x));
}

TEST(Convolution, ComputesHalvesInFloat32) {
  const Tensor y = conv1d(ones({1, 3000}, kFloat16), ones({1, 1, 3000}, kFloat16));
  EXPECT_EQ(y.dtype(), kFloat16);
  EXPECT_EQ(y.item<float>(), 3000);
}

TEST(Convolution, SaysWhatIsWrong) {
  const Tensor x = ones({2, 4, 5, 5});
  const Tensor w = ones({6, 4, 3, 3});
  EXPECT_ERROR(conv2d(ones({2, 3, 5, 5}), w), "conv2d", "3 channels", "[6, 4, 3, 3] expects 4");
  EXPECT_ERROR(conv2d(ones({5, 5}), w), "[5, 5]", "[N, C, H, W]");
  EXPECT_ERROR(conv2d(ones({2, 4, 0, 5}), w), "spatial sizes");
  EXPECT_ERROR(conv2d(x, ones({6, 4, 3})), "4 dimensions");
  EXPECT_ERROR(conv2d(x, ones({6, 4, 0, 3})), "size 0");
  EXPECT_ERROR(conv2d(x, Tensor()), "conv2d", "undefined");
  EXPECT_ERROR(conv2d(x, w.to(kFloat64)), "dtypes");
  EXPECT_ERROR(conv2d(x, w, ones({6}, kFloat64)), "dtypes");
  EXPECT_ERROR(conv2d(x, w, {}, 0), "stride [0]");
  EXPECT_ERROR(conv2d(x, w, {}, {1, 1, 1}), "one or two values");
  EXPECT_ERROR(conv2d(x, w, {}, 1, -1), "padding [-1]");
  EXPECT_ERROR(conv2d(x, w, {}, 1, INT64_MAX), "padding");
  EXPECT_ERROR(conv2d(x, w, {}, 1, 1 << 30), "too large");
  EXPECT_ERROR(conv2d(x, w, {}, 1, 0, 3), "spans 7", "only 5");
  EXPECT_ERROR(conv2d(x, w, {}, 1, 0, 1, 0), "groups is 0");
  EXPECT_ERROR(conv2d(x, w, {}, 2, "same"), "stride of 1");
  EXPECT_ERROR(conv2d(x, w, {}, 1, "full"), "\"full\"");
  EXPECT_ERROR(conv_transpose2d(x, ones({4, 1, 3, 3}), {}, 1, 4), "leaves nothing");
  EXPECT_ERROR(conv_transpose2d(x, ones({4, 1, 3, 3}), {}, 1 << 30), "too large");
}

}  // namespace
}  // namespace spoolgrad
