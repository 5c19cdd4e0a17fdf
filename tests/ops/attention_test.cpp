// What the table's small rows cannot show: several tiles, dropout, extreme masks, and memory.
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <utility>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/largest_operand.h"

namespace spoolgrad {
namespace {

using Tensors = std::vector<Tensor>;

class Attention : public ::testing::TestWithParam<Device> {
 protected:
  void SetUp() override { manual_seed(3); }

  static Tensor random(IntArrayRef sizes, ScalarType dtype = kFloat64) {
    return randn(sizes, dtype).to(GetParam());
  }
  /// A query, a key and a value that require grad.
  static Tensors heads(int64_t queries, int64_t keys, int64_t width, int64_t value_width) {
    return {random({1, 2, queries, width}).requires_grad_(),
            random({1, 2, keys, width}).requires_grad_(),
            random({1, 2, keys, value_width}).requires_grad_()};
  }
};

/// The textbook's weights.
Tensor weights_of(const Tensors& x, const Tensor& bias) {
  return (x[0].matmul(x[1].mT()) / std::sqrt(x[0].size(-1)) + bias).softmax(-1);
}

Tensor bias_of(const Tensor& visible) { return visible.to(kFloat64).log(); }

/// A result, and the gradients of an uneven sum of it.
Tensors with_gradients(const Tensor& result, const Tensors& inputs, bool create_graph = false) {
  const Tensor upstream = arange(result.numel(), result.options()).sin().view(result.sizes());
  Tensors all = autograd::grad({result}, inputs, {upstream}, true, create_graph);
  all.push_back(result);
  return all;
}

void expect_agree(const Tensors& found, const Tensors& expected, double tolerance = 1e-11) {
  ASSERT_EQ(found.size(), expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    ASSERT_EQ(found[i].sizes(), expected[i].sizes());
    EXPECT_LE((found[i] - expected[i]).abs().max().item<double>(), tolerance) << "tensor " << i;
  }
}

TEST_P(Attention, TilesAgreeWithTheTextbookAtTheirEdges) {
  const int64_t shapes[][4] = {{1, 1, 1, 1},     {1, 130, 8, 8},   {129, 1, 3, 5},
                               {64, 64, 16, 16}, {65, 63, 7, 17},  {63, 131, 9, 2},
                               {131, 70, 4, 33}, {9, 66, 137, 131}};
  for (const auto& [queries, keys, width, value_width] : shapes) {
    const Tensors x = heads(queries, keys, width, value_width);
    const Tensor all = ones({queries, keys}, x[0].options());
    for (const bool causal : {false, true}) {
      SCOPED_TRACE(str(queries, " x ", keys, causal ? " causal" : ""));
      const Tensor bias = bias_of(causal ? all.tril() : all);
      const Tensors expected = with_gradients(weights_of(x, bias).matmul(x[2]), x);
      for (const ScalarType dtype : {kFloat64, kFloat32}) {
        const Tensor result = scaled_dot_product_attention(x[0].to(dtype), x[1].to(dtype),
                                                           x[2].to(dtype), {}, 0, causal);
        expect_agree(with_gradients(result, x), expected, dtype == kFloat32 ? 5e-5 : 1e-11);
      }
    }
  }
}

TEST_P(Attention, EachKindOfMaskSpansTiles) {
  const Tensors x = heads(70, 135, 4, 3);
  const auto check = [&](const Tensor& mask, const Tensor& bias) {
    SCOPED_TRACE(str(mask.dtype(), mask.sizes()));
    expect_agree(with_gradients(scaled_dot_product_attention(x[0], x[1], x[2], mask), x),
                 with_gradients(weights_of(x, bias).matmul(x[2]), x));
  };
  // The last of these hides a whole tile of keys before it shows any.
  for (const Tensor& visible : {random({2, 70, 135}) > 0, (random({135, 70}) > 0).t(),
                                random({2, 1, 135}) > 0, arange(135, GetParam()) > 100}) {
    check(visible, bias_of(visible));
  }
  for (const Tensor& bias : {random({70, 135}) * 30, random({135}), random({70, 1})}) {
    check(bias, bias);
  }
}

TEST_P(Attention, PaddingAndTheCausalFlagBothApply) {
  const Tensors x = heads(70, 70, 4, 3);
  const Tensor real = arange(70, GetParam()) % 3 != 1;
  const Tensor bias = bias_of(real) + causal_mask(70, x[0].options());
  expect_agree(with_gradients(scaled_dot_product_attention(x[0], x[1], x[2], real, 0, true), x),
               with_gradients(weights_of(x, bias).matmul(x[2]), x));
}

TEST_P(Attention, AQueryThatSeesNothingGivesZerosAndTakesNoPartInGradients) {
  // The CPU uses no tiles for very few queries.
  for (const int64_t queries : {5, 12}) {
    const Tensors x = heads(queries, 70, 4, 3);
    const Tensor sees = (arange(queries, GetParam()) != 2).unsqueeze(1);
    const Tensors expected = with_gradients(weights_of(x, random({}) * 0).matmul(x[2]) * sees, x);
    for (const Tensor& mask : {sees, bias_of(sees)}) {
      const Tensor result = scaled_dot_product_attention(x[0], x[1], x[2], mask);
      EXPECT_FALSE(result.select(2, 2).any().item<bool>());
      expect_agree(with_gradients(result, x), expected);
      expect_agree(with_gradients(result, x, /*create_graph=*/true), expected);
    }
  }
}

// Kept as one number, peak + log(sum) would be the peak, and backward would find weights of 1.
TEST_P(Attention, AHugeFiniteMaskOnAWholeRowLeavesEqualWeights) {
  const Tensors x = heads(3, 4, 2, 2);
  const Tensor bias = full({3, 4}, -1e300, x[0].options());
  expect_agree(with_gradients(scaled_dot_product_attention(x[0], x[1], x[2], bias), x),
               with_gradients(weights_of(x, bias).matmul(x[2]), x));
}

TEST_P(Attention, ANanReachesItsOwnQueryAlone) {
  const Tensor key = random({70, 2});
  for (const int64_t queries : {3, 12}) {
    const Tensor query = random({queries, 2});
    query[1][0] = NAN;
    std::vector<int64_t> expected(queries);
    expected[1] = 2;
    const Tensor spoilt = scaled_dot_product_attention(query, key, key).isnan();
    EXPECT_EQ(spoilt.sum(1).to_vector<int64_t>(), expected);
  }
}

TEST_P(Attention, EveryPassDropsTheSameWeights) {
  constexpr double kDrop = 0.3;
  const Tensors x = heads(66, 70, 4, 3);
  const auto attend = [&](const Tensor& value) {
    manual_seed(5);
    return scaled_dot_product_attention(x[0], x[1], value, {}, kDrop);
  };
  // With the identity as the values, the result is the weights.
  const Tensor kept = attend(eye(70, x[0].options())).ne(0).to(kFloat64);
  const Tensor weights = weights_of(x, random({}) * 0) * kept / (1 - kDrop);
  const Tensors expected = with_gradients(weights.matmul(x[2]), x);
  expect_agree(with_gradients(attend(x[2]), x), expected);
  expect_agree(with_gradients(attend(x[2]), x, /*create_graph=*/true), expected);
}

TEST_P(Attention, DropoutIsFairAndIndependent) {
  const Tensor flat = zeros({2, 100, 1}, GetParam());
  const auto signs = [&](double p) {
    const Tensor weights = scaled_dot_product_attention(flat, flat, eye(100, GetParam()), {}, p);
    return weights.ne(0).to(kFloat64) * 2 - 1;
  };
  // Each bound is about four standard deviations.
  EXPECT_NEAR(signs(0.1).mean().item<double>(), 0.8, 0.02);
  const Tensor coins = signs(0.5);
  EXPECT_NEAR((coins * signs(0.5)).mean().item<double>(), 0, 0.03) << "between calls";
  for (const int64_t dim : {0, 1, 2}) {
    EXPECT_NEAR((coins * coins.roll(1, dim)).mean().item<double>(), 0, 0.04) << "along " << dim;
  }
}

TEST_P(Attention, MemoryGrowsLinearly) {
  const auto largest = [&](int64_t length, double dropout) {
    const Tensor x = random({length, 2}, kFloat32).requires_grad_();
    const Tensor real = arange(length, GetParam()) < length - 3;
    test::LargestOperand watch;
    scaled_dot_product_attention(x, x, x, real, dropout, true).sum().backward();
    return watch.bytes();
  };
  for (const double dropout : {0.0, 0.1}) {
    // One byte for each score would be four times as much at twice the length.
    EXPECT_LE(largest(512, dropout), 2 * largest(256, dropout));
    EXPECT_LT(largest(512, dropout), 512 * 512);
  }
}

// With more threads than heads, backward cuts each head into parts.
TEST_P(Attention, ThreadsDoNotChangeTheBits) {
  for (const auto& [queries, keys] : {std::pair{131, 70}, {70, 200}, {330, 321}}) {
    const Tensors x = heads(queries, keys, 5, 3);
    for (const bool causal : {false, true}) {
      const auto run = [&](int count) {
        const test::Threads threads(count);
        manual_seed(1);
        return with_gradients(scaled_dot_product_attention(x[0], x[1], x[2], {}, 0.2, causal), x);
      };
      const Tensors one = run(1);
      for (const int count : {4, 7}) expect_agree(run(count), one, 0);
    }
  }
}

TEST_P(Attention, HalfPrecisionComputesInFloat32) {
  const Tensor x = random({5, 4}).to(kBFloat16);
  const Tensor wide = x.to(kFloat32);
  EXPECT_SAME_BITS(scaled_dot_product_attention(x, x, x, causal_mask(5, x.options())),
                   scaled_dot_product_attention(wide, wide, wide, {}, 0, true).to(kBFloat16));
}

std::vector<Device> devices() {
  return cuda::is_available() ? std::vector<Device>{kCPU, kCUDA} : std::vector<Device>{kCPU};
}

INSTANTIATE_TEST_SUITE_P(, Attention, ::testing::ValuesIn(devices()),
                         [](const auto& test) { return test.param.str(); });

TEST(AttentionErrors, NameTheValuesAndTheRemedy) {
  const Tensor x = ones({3, 2});
  const auto with_mask = [&](const Tensor& mask) { scaled_dot_product_attention(x, x, x, mask); };
  EXPECT_ERROR(scaled_dot_product_attention(x, ones({3, 4}), x), "[3, 2]", "[3, 4]", "[..., S, E]");
  EXPECT_ERROR(scaled_dot_product_attention(x, x, Tensor()), "undefined");
  EXPECT_ERROR(scaled_dot_product_attention(x, x.to(kFloat64), x), "float64", "convert");
  EXPECT_ERROR(scaled_dot_product_attention(ones({2, 3, 2}), ones({3, 3, 2}), x), "[2]", "[3]");
  EXPECT_ERROR(with_mask(ones({2, 3, 3})), "[2, 3, 3]", "[3, 3]");
  EXPECT_ERROR(with_mask(ones({3, 3}, kInt64)), "int64", "bool");
  EXPECT_ERROR(scaled_dot_product_attention(x, x, x, {}, NAN), "[0, 1]");
  EXPECT_ERROR(scaled_dot_product_attention(x, x, x, {}, 0, false, 1, true), "enable_gqa");
  EXPECT_ERROR(causal_mask(-1), "-1");
  EXPECT_ERROR(causal_mask(2, kBool), "floating");
}

}  // namespace
}  // namespace spoolgrad
