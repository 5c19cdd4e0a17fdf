// A product of 16-bit floats gives the float32 product, rounded once, and keeps no float32 copy.
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "core/src/launch.h"
#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

TEST_ON_EACH_DEVICE(SixteenBitProduct);

/// Whole numbers that 16 bits hold. Their sums are exact in float32, in any order, but not in 16.
Tensor whole_numbers(IntArrayRef sizes, const TensorOptions& options) {
  return randint(-15, 16, sizes).to(options);
}

/// The same matrix with contiguous rows, with contiguous columns, and with neither.
std::array<Tensor, 3> in_each_layout(const Tensor& matrix) {
  return {matrix, matrix.t().contiguous().t(), stack({matrix, matrix}, 2).select(2, 0)};
}

TEST_P(SixteenBitProduct, EqualsTheWidenedProductInEveryLayout) {
  // As m, n, k: dot products, few rows against a large matrix, bands and blocks, slices of k.
  constexpr std::array<int64_t, 3> kShapes[] = {
      {1, 1, 1},     {1, 531, 520}, {3, 83, 4101}, {530, 2, 515}, {5, 37, 19},
      {53, 70, 261}, {515, 270, 9}, {2, 3, 9001},  {7, 37, 19},   {12, 70, 300}};
  for (const auto& [m, n, k] : kShapes) {
    if (GetParam() && m * n * k > 100'000) continue;  // the sizes matter to the CPU's kernel alone
    for (const ScalarType dtype : {kFloat16, kBFloat16}) {
      const Tensor a = whole_numbers({m, k}, in(dtype));
      const Tensor b = whole_numbers({k, n}, in(dtype));
      const Tensor bias = whole_numbers({n}, in(dtype));
      const Tensor wide = a.to(kFloat32).mm(b.to(kFloat32));
      const Tensor plain = wide.to(dtype).cpu();
      // Neither format holds this alpha.
      const Tensor scaled = (wide * (1 + 0x1p-12) - 2 * bias.to(kFloat32)).to(dtype).cpu();
      for (const Tensor& left : in_each_layout(a)) {
        for (const Tensor& right : in_each_layout(b)) {
          EXPECT_TRUE(left.mm(right).cpu().equal(plain)) << m << " x " << n << " x " << k;
        }
      }
      for (Tensor out : in_each_layout(empty({m, n}, in(dtype)))) {
        EXPECT_TRUE(addmm_out(out, bias, a, b, -2, 1 + 0x1p-12).cpu().equal(scaled))
            << m << " x " << n << " x " << k;
      }
    }
  }
}

TEST_P(SixteenBitProduct, GradientsAreRoundedOnceEvenWhereAFactorIsBroadcast) {
  using Sizes = std::vector<int64_t>;
  using Product = std::function<Tensor(const Tensor&, const Tensor&)>;
  const Product plain = [](const Tensor& a, const Tensor& b) { return a.matmul(b); };
  const Product layer = [](const Tensor& x, const Tensor& w) { return linear(x, w); };
  const Product biased = [](const Tensor& c, const Tensor& w) {
    return addmm(c, w.detach(), w, 23);
  };
  const struct {
    Product product;
    Sizes a, b;
  } cases[] = {{layer, {3, 20, 9}, {30, 9}},   {biased, {20}, {20, 20}},
               {plain, {9, 5}, {7, 5, 30}},    {plain, {5}, {7, 5, 30}},
               {plain, {7, 30, 5}, {5}},       {plain, {4, 1, 20, 5}, {3, 5, 20}},
               {plain, {1, 20, 5}, {0, 5, 3}}, {plain, {2, 3, 20, 5}, {1, 1, 5, 20}}};
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    for (const auto& each : cases) {
      const Tensor a = whole_numbers(each.a, in(dtype)).requires_grad_();
      const Tensor b = whole_numbers(each.b, in(dtype)).requires_grad_();
      const Tensor y = each.product(a, b);
      const Tensor weights = whole_numbers(y.sizes(), in(dtype)) * 7;
      const Tensor wide = each.product(a.to(kFloat32), b.to(kFloat32));
      const auto actual = autograd::grad({y}, {a, b}, {weights});
      const auto expected = autograd::grad({wide}, {a, b}, {weights.to(kFloat32)});
      EXPECT_TRUE(actual[0].equal(expected[0])) << dtype << ", case " << &each - cases;
      EXPECT_TRUE(actual[1].equal(expected[1])) << dtype << ", case " << &each - cases;
    }
  }
}

/// While one lives, it counts the bytes of the tensors that are made, and of those that remain.
struct CountedBytes : detail::Observer {
  void on_birth(detail::Storage& storage) override {
    made += storage.bytes();
    alive[&storage] = storage.bytes();
  }
  void on_death(const detail::Storage& storage) noexcept override { alive.erase(&storage); }

  size_t made = 0;
  std::map<const detail::Storage*, size_t> alive;
};

TEST_P(SixteenBitProduct, KeepsNoWideCopyAndMakesNoneOnTheCpu) {
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor x = ones({2, 8, 64}, in(dtype)).requires_grad_();
    const Tensor weight = ones({32, 64}, in(dtype)).requires_grad_();
    const Tensor bias = ones({32}, in(dtype));
    const Tensor grad = ones({2, 8, 32}, in(dtype));

    linear(x, weight, bias);  // a GPU's first product makes its workspace
    CountedBytes bytes;
    const Tensor y = linear(x, weight, bias);
    ASSERT_EQ(bytes.alive.size(), 1);
    EXPECT_EQ(bytes.alive.begin()->second, y.nbytes());
    if (GetParam()) continue;
    autograd::grad({y}, {x, weight}, {grad});
    EXPECT_EQ(bytes.made, y.nbytes() + x.nbytes() + weight.nbytes());
  }
}

}  // namespace
}  // namespace spoolgrad
