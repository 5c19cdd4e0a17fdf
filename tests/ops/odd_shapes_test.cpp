// The blocked CPU kernels on random sizes, layouts and thread counts, against plain definitions in
// float64. Each repetition of --gtest_repeat goes on to new cases; run many under AddressSanitizer
// after changing how a kernel cuts up its work.
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/support/convolution_shapes.h"
#include "tests/support/expect.h"

namespace spoolgrad::odd_shapes {
namespace {

using Sizes = std::vector<int64_t>;
using Tensors = std::vector<Tensor>;
using Function = std::function<Tensor(const Tensors&)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Dice {
  int64_t up_to(int64_t most) { return 1 + static_cast<int64_t>(random() % most); }
  bool one_in(int64_t count) { return up_to(count) == 1; }
  /// Spread evenly over the orders of magnitude.
  int64_t size(int64_t most) {
    return std::llround(std::pow(static_cast<double>(most), static_cast<double>(up_to(999)) / 999));
  }
  /// Each at most `longest`, and together at most `volume`. A few are 0, if they may be.
  Sizes sizes(int64_t dims, int64_t longest, int64_t volume, bool may_be_empty = false) {
    Sizes result(dims);
    for (int64_t& each : result) {
      each = size(std::min(longest, volume));
      volume /= each;
      if (may_be_empty && one_in(40)) each = 0;
    }
    shuffle(result);
    return result;
  }
  /// Sizes that broadcast to these.
  Sizes with_ones(Sizes sizes) {
    for (int64_t& each : sizes) each = one_in(4) ? 1 : each;
    return sizes;
  }
  void shuffle(Sizes& values) {
    for (size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[random() % i]);
  }

  std::mt19937 random;
};

/// A copy that may be permuted and have gaps, which hold NaN. It ends where its memory does.
Tensor laid_out(Dice& dice, const Tensor& values, ScalarType dtype) {
  if (values.numel() == 0 || dice.one_in(3)) return values.to(dtype).clone();
  Sizes order(values.dim());
  std::iota(order.rbegin(), order.rend(), 0);
  if (dice.one_in(2)) dice.shuffle(order);
  Sizes strides(values.dim());
  const int64_t offset = dice.up_to(3) - 1;
  int64_t last = offset;
  int64_t step = dice.one_in(4) ? dice.up_to(3) : 1;
  for (const int64_t d : order) {
    strides[d] = step;
    last += (values.size(d) - 1) * step;
    step = step * values.size(d) + (dice.one_in(4) ? dice.up_to(5) : 0);
  }
  return full({last + 1}, std::nan(""), dtype)
      .as_strided(values.sizes(), strides, offset)
      .copy_(values);
}

/// Random numbers that both dtypes hold exactly.
Tensor numbers(IntArrayRef sizes) { return randn(sizes).to(kFloat64); }

/// Draws the result's gradient, if that is undefined.
Tensors result_and_gradients(const Function& function, const Tensors& inputs, Tensor& grad) {
  Tensors leaves;
  for (const Tensor& input : inputs) leaves.push_back(input.detach().requires_grad_());
  const Tensor result = function(leaves);
  if (!grad.defined()) grad = numbers(result.sizes());
  Tensors all = autograd::grad({result}, leaves, {grad});
  all.push_back(result.detach());
  return all;
}

void expect_near(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(actual.sizes(), expected.sizes());
  if (expected.numel() == 0) return;
  const double tolerance = actual.dtype() == kFloat64 ? 1e-11 : 2e-4;
  EXPECT_LE((actual - expected).abs().max().item<double>(),
            tolerance * (1 + expected.abs().max().item<double>()));
}

void check(Dice& dice, const Tensors& inputs, const Function& kernel, const Function& definition) {
  Tensor grad;
  const Tensors expected = result_and_gradients(definition, inputs, grad);

  const ScalarType dtype = dice.one_in(3) ? kFloat64 : kFloat32;
  std::string story = str(dtype);
  Tensors operands;
  for (const Tensor& input : inputs) {
    operands.push_back(laid_out(dice, input, dtype));
    story += str(", sizes ", input.sizes(), " strides ", operands.back().strides());
  }
  grad = laid_out(dice, grad, dtype);
  Tensors first;
  for (const int count : {1, 2, 3, 7}) {
    const test::Threads threads(count);
    const Tensors actual = result_and_gradients(kernel, operands, grad);
    if (count == 1) first = actual;
    for (size_t i = 0; i < actual.size(); ++i) {
      SCOPED_TRACE(str(story, "; tensor ", i, " on ", count, " threads"));
      if (count == 1) expect_near(actual[i], expected[i]);
      EXPECT_SAME_BITS(actual[i], first[i]);
    }
  }
}

void for_cases(int count, const std::function<void(Dice&)>& body) {
  static std::map<std::string, unsigned> next_seeds;
  unsigned& seed = next_seeds[::testing::UnitTest::GetInstance()->current_test_info()->name()];
  for (int i = 0; i < count && !::testing::Test::HasFailure(); ++i, ++seed) {
    SCOPED_TRACE(str("seed ", seed));
    manual_seed(seed);
    Dice dice{std::mt19937(seed)};
    EXPECT_NO_THROW(body(dice));
  }
}

// Products.

Tensor plain_product(const Tensor& a, const Tensor& b) {
  return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2);
}

TEST(OddShapes, Products) {
  for_cases(40, [](Dice& dice) {
    const Sizes s = dice.sizes(3, dice.one_in(2) ? 300 : 20000, 600'000, true);
    const double beta = dice.one_in(2) ? 1 : -0.5;
    const double alpha = dice.one_in(2) ? 1 : 3;
    check(
        dice, {numbers(dice.with_ones({s[0], s[2]})), numbers({s[0], s[1]}), numbers({s[1], s[2]})},
        [&](const Tensors& t) { return addmm(t[0], t[1], t[2], beta, alpha); },
        [&](const Tensors& t) { return beta * t[0] + alpha * plain_product(t[1], t[2]); });
  });
}

TEST(OddShapes, BatchesOfProducts) {
  for_cases(20, [](Dice& dice) {
    const Sizes s = dice.sizes(3, 200, 20'000, true);
    const auto factor = [&](int64_t rows, int64_t columns) {
      Sizes sizes = dice.with_ones({3, 5});
      sizes.insert(sizes.end(), {rows, columns});
      return numbers(IntArrayRef(sizes).slice(dice.up_to(3) - 1));
    };
    check(
        dice, {factor(s[0], s[1]), factor(s[1], s[2])},
        [](const Tensors& t) { return matmul(t[0], t[1]); },
        [](const Tensors& t) { return plain_product(t[0], t[1]); });
  });
}

// Convolution and pooling.

using Shape = test::ConvolutionShape;

/// A third are depthwise.
Shape convolution_shape(Dice& dice) {
  while (true) {
    Shape s{dice.size(6), dice.size(4), dice.size(150), dice.size(150), {}, {}};
    if (dice.one_in(3)) s = {s.batch, dice.size(70), dice.size(2), dice.size(2), {}, {}};
    int64_t work = s.batch * s.groups * s.inputs * (1 + s.outputs / 16);
    for (const int d : {0, 1}) {
      s.taps[d] = dice.size(dice.one_in(8) ? 40 : 7);
      s.stride[d] = dice.one_in(2) ? 1 : dice.size(5);
      s.dilation[d] = dice.one_in(2) ? 1 : dice.size(9);
      s.padding[d] = dice.size(9) - 1;
      const int64_t least = (s.taps[d] - 1) * s.dilation[d] + 1 - 2 * s.padding[d];
      const int64_t slack = dice.size(400) - 1;
      s.image[d] = std::max<int64_t>(least, 1) + slack;
      work *= s.image[d] + 2 * s.padding[d] + slack * s.taps[d] / s.stride[d];
    }
    if (work < 400'000) return s;
  }
}

/// [image, channel, row, column, row of taps, column of taps]
Tensor windows_of(const Tensor& x, const Shape& s, double fill = 0) {
  const auto [top, left] = s.padding;
  Tensor windows = constant_pad_nd(x, {left, left, top, top}, fill);
  for (const int d : {0, 1}) {
    const int64_t reach = (s.taps[d] - 1) * s.dilation[d] + 1;
    windows = windows.unfold(2 + d, reach, s.stride[d]).slice(-1, 0, reach, s.dilation[d]);
  }
  return windows;
}

Tensor plain_convolution(const Shape& s, const Tensor& x, const Tensor& weight) {
  const Tensor windows = windows_of(x, s).permute({0, 1, 4, 5, 2, 3});
  const Tensor unfolded =
      windows.reshape({s.batch, s.groups, -1, windows.size(4) * windows.size(5)});
  return matmul(weight.reshape({s.groups, s.outputs, -1}), unfolded)
      .reshape({s.batch, -1, windows.size(4), windows.size(5)});
}

TEST(OddShapes, Convolutions) {
  for_cases(30, [](Dice& dice) {
    const Shape s = convolution_shape(dice);
    SCOPED_TRACE(s.describe());
    check(
        dice, {numbers(s.image_sizes()), numbers(s.weight_sizes()), numbers(s.groups * s.outputs)},
        [&](const Tensors& t) {
          return conv2d(t[0], t[1], t[2], s.stride, s.padding, s.dilation, s.groups);
        },
        [&](const Tensors& t) {
          return plain_convolution(s, t[0], t[1]) + t[2].view({-1, 1, 1});
        });
  });
}

TEST(OddShapes, TransposedConvolutions) {
  for_cases(15, [](Dice& dice) {
    const Shape s = convolution_shape(dice);
    SCOPED_TRACE(s.describe());
    Sizes features = {s.batch, s.groups * s.outputs};
    Sizes left_over;
    for (const int d : {0, 1}) {
      const int64_t room = s.image[d] + 2 * s.padding[d] - (s.taps[d] - 1) * s.dilation[d] - 1;
      features.push_back(room / s.stride[d] + 1);
      left_over.push_back(room % s.stride[d]);
    }
    check(
        dice, {numbers(features), numbers(s.weight_sizes()), numbers(s.groups * s.inputs)},
        [&](const Tensors& t) {
          return conv_transpose2d(t[0], t[1], t[2], s.stride, s.padding, left_over, s.groups,
                                  s.dilation);
        },
        [&](const Tensors& t) {
          const Tensor x = zeros(s.image_sizes(), kFloat64).requires_grad_();
          return autograd::grad({plain_convolution(s, x, t[1])}, {x}, {t[0]}, true, true)[0] +
                 t[2].view({-1, 1, 1});
        });
  });
}

TEST(OddShapes, Pooling) {
  for_cases(20, [](Dice& dice) {
    Shape s{dice.size(2), 1, dice.size(4), 1, {}, {}};
    const Sizes slack = dice.sizes(2, 5000, 5000);
    for (const int d : {0, 1}) {
      s.taps[d] = dice.size(d == 1 && dice.one_in(6) ? 80 : 6);
      s.stride[d] = dice.size(4);
      s.padding[d] = dice.up_to(s.taps[d] / 2 + 1) - 1;
      s.image[d] = std::max<int64_t>(s.taps[d] - 2 * s.padding[d], 1) + slack[d] - 1;
    }
    SCOPED_TRACE(s.describe());
    const Tensor x = numbers(s.image_sizes());
    const bool counts_padding = dice.one_in(2);
    check(
        dice, {x},
        [&](const Tensors& t) {
          return avg_pool2d(t[0], s.taps, s.stride, s.padding, false, counts_padding);
        },
        [&](const Tensors& t) {
          return windows_of(t[0], s).sum({4, 5}) /
                 windows_of(ones_like(x), s, counts_padding ? 1 : 0).sum({4, 5});
        });
    check(
        dice, {randperm(x.numel()).view_as(x).to(kFloat64)},  // no ties
        [&](const Tensors& t) { return max_pool2d(t[0], s.taps, s.stride, s.padding); },
        [&](const Tensors& t) {
          return windows_of(t[0], s, -kInfinity).amax({4, 5});
        });
  });
}

// Layers.

TEST(OddShapes, Attention) {
  for_cases(25, [](Dice& dice) {
    const Sizes lengths = dice.sizes(2, 400, 40'000);
    const Sizes scores = {dice.size(2), dice.size(4), lengths[0], lengths[1]};
    const auto rows = [&](int64_t count, int64_t width) {
      return numbers({scores[0], scores[1], count, width});
    };
    const bool causal = dice.one_in(2);
    Tensor added = zeros(dice.with_ones(scores), kFloat64);
    std::optional<Tensor> mask;
    if (dice.one_in(3)) {
      mask = added = numbers(added.sizes());
    } else if (dice.one_in(2)) {
      mask = rand(added.sizes()) < 0.6;
      mask->select(3, 0).fill_(true);
      added.masked_fill_(mask->logical_not(), -kInfinity);
    }
    if (causal) added = added + full(lengths, -kInfinity, kFloat64).triu(1);
    const int64_t width = dice.size(80);
    check(
        dice, {rows(lengths[0], width), rows(lengths[1], width), rows(lengths[1], dice.size(80))},
        [&](const Tensors& t) {
          const bool adds = mask && mask->is_floating_point();
          return scaled_dot_product_attention(t[0], t[1], t[2], adds ? mask->type_as(t[0]) : mask,
                                              0, causal);
        },
        [&](const Tensors& t) {
          const Tensor weights = exp(matmul(t[0], t[1].mT()) / std::sqrt(width) + added);
          return matmul(weights / weights.sum(-1, true), t[2]);
        });
  });
}

TEST(OddShapes, Norms) {
  static constexpr double kEps = 0.1;  // keeps a set of two close numbers well conditioned
  const auto standardised = [](const Tensor& x, IntArrayRef dims) {
    const Tensor centred = x - x.mean(dims, true);
    return centred / sqrt(centred.square().mean(dims, true) + kEps);
  };
  for_cases(15, [&](Dice& dice) {
    Sizes s = dice.sizes(3, 3000, 20'000);
    const int64_t groups = dice.size(3);
    s = {s[0] + 1, s[1] * groups, s[2]};
    const Tensors by_channel = {numbers(s), numbers(s[1]), numbers(s[1])};
    const auto affine = [](const Tensor& x, const Tensors& t) {
      return x * t[1].unsqueeze(1) + t[2].unsqueeze(1);
    };
    check(
        dice, by_channel,
        [](const Tensors& t) { return batch_norm(t[0], t[1], t[2], {}, {}, true, 0, kEps, false); },
        [&](const Tensors& t) {
          return affine(standardised(t[0], {0, 2}), t);
        });
    check(
        dice, by_channel,
        [&](const Tensors& t) { return group_norm(t[0], groups, t[1], t[2], kEps); },
        [&](const Tensors& t) {
          return affine(standardised(t[0].reshape({s[0], groups, -1}), 2).reshape(s), t);
        });
    check(
        dice, {numbers(s), numbers(s[2]), numbers(s[2])},
        [&](const Tensors& t) { return layer_norm(t[0], s[2], t[1], t[2], kEps); },
        [&](const Tensors& t) { return standardised(t[0], 2) * t[1] + t[2]; });
  });
}

TEST(OddShapes, Lstm) {
  for_cases(10, [](Dice& dice) {
    const int64_t batch = dice.size(40);
    const int64_t inputs = dice.size(70);
    const int64_t width = dice.size(110);
    check(
        dice,
        {numbers({dice.size(5), batch, inputs}), numbers({1, batch, width}),
         numbers({1, batch, width}), numbers({4 * width, inputs}) / 8,
         numbers({4 * width, width}) / 8, numbers(4 * width), numbers(4 * width)},
        [](const Tensors& t) {
          return std::get<0>(
              lstm(t[0], {t[1], t[2]}, {t[3], t[4], t[5], t[6]}, true, 1, 0, true, false, false));
        },
        [](const Tensors& t) {
          Tensors states = {t[1][0]};
          Tensor cell = t[2][0];
          for (const Tensor& x : t[0].unbind(0)) {
            const Tensors gates =
                (linear(x, t[3], t[5]) + linear(states.back(), t[4], t[6])).chunk(4, 1);
            cell = sigmoid(gates[1]) * cell + sigmoid(gates[0]) * tanh(gates[2]);
            states.push_back(sigmoid(gates[3]) * tanh(cell));
          }
          return stack(states).slice(0, 1);
        });
  });
}

// Reductions and elementwise operations, whose definitions see one flat run or one matrix.

TEST(OddShapes, Reductions) {
  for_cases(30, [](Dice& dice) {
    const Sizes s = dice.sizes(dice.up_to(4), 30'000, 60'000);
    Sizes order(s.size());
    std::iota(order.begin(), order.end(), 0);
    dice.shuffle(order);
    const Sizes dims(order.begin(), order.begin() + dice.up_to(std::ssize(s)));
    std::sort(order.begin() + std::ssize(dims), order.end());
    SCOPED_TRACE(str("over ", IntArrayRef(dims)));
    int64_t count = 1;
    for (const int64_t d : dims) count *= s[d];
    const auto total = [&](const Tensor& x) {
      return matmul(ones(count, kFloat64), x.permute(order).reshape({count, -1}));
    };
    check(
        dice, {numbers(s)},
        [&](const Tensors& t) {
          return stack({t[0].sum(dims), t[0].var(dims, false), t[0].logsumexp(dims)}).view({3, -1});
        },
        [&](const Tensors& t) {
          const Tensor variance = total(t[0].square()) / count - (total(t[0]) / count).square();
          return stack({total(t[0]), variance, log(total(exp(t[0])))});
        });
  });
}

/// The elements in row-major order, each found by its strides alone.
std::vector<double> elements_of(const Tensor& x) {
  std::vector<int64_t> offsets = {0};
  for (int64_t d = 0; d < x.dim(); ++d) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < x.size(d); ++i) longer.push_back(offset + i * x.stride(d));
    }
    offsets.swap(longer);
  }
  std::vector<double> elements;
  elements.reserve(offsets.size());
  const void* const data = x.data_ptr();
  const bool wide = x.dtype() == kFloat64;
  for (const int64_t i : offsets) {
    elements.push_back(wide ? static_cast<const double*>(data)[i]
                            : static_cast<const float*>(data)[i]);
  }
  return elements;
}

TEST(OddShapes, WritesAndCopies) {
  for_cases(25, [](Dice& dice) {
    const Sizes s = dice.sizes(dice.up_to(4), 3000, 20'000, true);
    const auto operand = [&](const Sizes& sizes) {
      const ScalarType dtype = dice.one_in(4) ? kFloat64 : kFloat32;
      return laid_out(dice, randint(-99, 99, sizes), dtype).expand(s);
    };
    const Tensor a = operand(dice.with_ones(s));
    // Half the time, one whose elements overlap as those of sliding windows do.
    const Tensor b = dice.one_in(2) ? operand(dice.with_ones(s))
                                    : arange(12'000.0).as_strided(s, Sizes(s.size(), 1));
    const Tensor out = operand(s);
    int64_t span = out.numel() > 0 ? 1 : 0;
    for (int64_t d = 0; span > 0 && d < out.dim(); ++d) span += (s[d] - 1) * out.stride(d);
    const Tensor memory = out.as_strided(span, 1, out.storage_offset());
    const std::vector<double> x = elements_of(a);
    const std::vector<double> y = elements_of(b);
    std::vector<double> expected(x.size());
    for (size_t i = 0; i < x.size(); ++i) expected[i] = x[i] + x[i] * y[i] - y[i];

    for (const int count : {1, 2, 3, 7}) {
      const test::Threads threads(count);
      EXPECT_TRUE(elements_of(out.copy_(a)) == x);
      EXPECT_TRUE(elements_of(out.addcmul_(out, b).sub_(b)) == expected);
      EXPECT_TRUE(elements_of(a + a * b - b) == expected);
      EXPECT_TRUE(elements_of(b.contiguous()) == y);
    }
    EXPECT_EQ(memory.isnan().sum().item<int64_t>(), span - out.numel()) << "a gap was written";
  });
}

}  // namespace
}  // namespace spoolgrad::odd_shapes
