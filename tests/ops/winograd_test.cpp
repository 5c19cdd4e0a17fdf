// What Winograd's algorithm must not cost: accuracy, and the reach of infinities and outliers.
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <array>
#include <limits>
#include <vector>

#include "tests/support/convolution_shapes.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

/// With their input gradients, these use every algorithm.
const test::ConvolutionShape kTiledShapes[] = {{4, 1, 64, 64, {15, 16}, {3, 3}, {1, 1}, {1, 1}},
                                               {4, 1, 128, 128, {15, 16}, {3, 3}, {2, 2}, {1, 1}},
                                               {4, 1, 64, 64, {15, 16}, {4, 4}, {2, 2}, {1, 1}}};

/// The image, the weight and the features; or what the other two give for each.
using Parts = std::array<Tensor, 3>;

Parts random_parts(const test::ConvolutionShape& s) {
  manual_seed(5);
  const Tensor x = randn(s.image_sizes());
  const Tensor weight = randn(s.weight_sizes());
  return {x, weight, randn_like(conv2d(x, weight, {}, s.stride, s.padding))};
}

Parts convolved(const test::ConvolutionShape& s, const Parts& parts, ScalarType dtype = kFloat32) {
  const Tensor x = parts[0].to(dtype).detach().requires_grad_();
  const Tensor weight = parts[1].to(dtype).detach().requires_grad_();
  const Tensor y = conv2d(x, weight, {}, s.stride, s.padding);
  const std::vector<Tensor> grads = autograd::grad({y}, {x, weight}, {parts[2].to(dtype)});
  return {grads[0], grads[1], y.detach()};
}

/// By the direct kernel, which takes over for a second group that is full of NaN.
Parts convolved_directly(const test::ConvolutionShape& s, const Parts& parts) {
  const auto doubled = [&](int part, int64_t dim) {
    return cat({parts[part], full_like(parts[part], std::numeric_limits<float>::quiet_NaN())}, dim);
  };
  const Tensor x = doubled(0, 1).requires_grad_();
  const Tensor weight = doubled(1, 0).requires_grad_();
  const Tensor y = conv2d(x, weight, {}, s.stride, s.padding, 1, 2);
  const std::vector<Tensor> grads = autograd::grad({y}, {x, weight}, {doubled(2, 1)});
  return {grads[0].chunk(2, 1)[0], grads[1].chunk(2, 0)[0], y.detach().chunk(2, 1)[0]};
}

TEST(Winograd, ErrsAtMostFourTimesAsMuchAsTheDirectKernel) {
  for (const auto& s : kTiledShapes) {
    const auto [x, weight, grad] = random_parts(s);
    const Tensor edges = weight - weight.mean({2, 3}, true);
    for (const Parts& parts :
         {Parts{x, weight, grad}, Parts{x.relu(), weight.abs(), grad.abs()},
          Parts{x + 1000, edges, grad}, Parts{x * (3 * x).exp(), weight, grad.pow(5)}}) {
      const Parts exact = convolved(s, parts, kFloat64);
      const Parts tiled = convolved(s, parts);
      const Parts direct = convolved_directly(s, parts);
      for (const int i : {0, 1, 2}) {
        const auto error = [&](const Parts& results) {
          return (results[i] - exact[i]).norm().item<double>();
        };
        if (parts[0].is_same(x)) {
          EXPECT_FALSE(equal(tiled[i], direct[i])) << "part " << i << " of " << s.describe();
        }
        EXPECT_LE(error(tiled), 4 * error(direct)) << "part " << i << " of " << s.describe();
      }
    }
  }
}

TEST(Winograd, GivesInfinitiesAndNaNWhereTheDirectKernelDoes) {
  for (const auto& s : kTiledShapes) {
    for (const int part : {0, 1, 2}) {
      for (const float odd :
           {std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()}) {
        // In a corner, which only some taps meet.
        const Parts parts = random_parts(s);
        parts[part][1][2][-1][-1] = odd;
        const Parts expected = convolved(s, parts, kFloat64);
        const Parts actual = convolved(s, parts);
        for (const int i : {0, 1, 2}) {
          EXPECT_TRUE(allclose(actual[i].to(kFloat64), expected[i], 1e-3, 1e-3, true))
              << odd << " in part " << part << ", for part " << i << " of " << s.describe();
        }
      }
    }
  }
}

TEST(Winograd, DoesNotOverflowWhereTheResultFits) {
  for (const auto& s : kTiledShapes) {
    const auto [x, weight, grad] = random_parts(s);
    const Parts results = convolved(s, {x.sign() * 3e38, weight * 1e-6, grad * 1e-6});
    for (const Tensor& result : results)
      EXPECT_TRUE(result.isfinite().all().item<bool>()) << s.describe();
  }
}

TEST(Winograd, KeepsAnOutlierToTheWindowsThatHoldIt) {
  for (const auto& s : kTiledShapes) {
    for (const int part : {0, 2}) {
      Parts parts = random_parts(s);
      const Tensor before = convolved(s, parts)[2 - part];
      parts[part][1][2][4][5] = 1e30;
      const Tensor after = convolved(s, parts)[2 - part];
      const Tensor changed = (after != before).any(1);
      EXPECT_EQ(changed.sum().item<int64_t>(), (after.abs() > 1e20).any(1).sum().item<int64_t>())
          << s.describe();
      EXPECT_LE(changed.sum().item<int64_t>(), s.taps[0] * s.taps[1]) << s.describe();
    }
  }
}

TEST(Winograd, KeepsAHugeBorderFromTheTapsThatNeverMeetIt) {
  for (const auto& s : kTiledShapes) {
    const Parts parts = random_parts(s);
    parts[0].select(2, 0).fill_(1e8);
    const Tensor exact = convolved(s, parts, kFloat64)[1].select(2, -1);
    const Tensor error = convolved(s, parts)[1].select(2, -1) - exact;
    EXPECT_LT((error.norm() / exact.norm()).item<double>(), 1e-6) << s.describe();
  }
}

TEST(Winograd, LetsNothingThroughAMask) {
  for (const auto& s : kTiledShapes) {
    const Parts parts = random_parts(s);
    parts[1][2].select(1, -1).zero_();
    // One feature has a gradient, and the lowest row of its window is masked.
    parts[2].zero_()[1][2][2][3] = 1;
    const Tensor reached = (convolved(s, parts)[0] != 0).any(1);
    EXPECT_EQ(reached.sum().item<int64_t>(), (s.taps[0] - 1) * s.taps[1]) << s.describe();
  }
}

}  // namespace
}  // namespace spoolgrad
