#include <spoolgrad/autograd/backward.h>
#include <spoolgrad/ops/compare.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>
#include <spoolgrad/ops/reduce.h>

#include <cmath>
#include <limits>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/special_values.h"

namespace spoolgrad {
namespace {

Tensor leaf(const Tensor& values) { return values.clone().requires_grad_(); }

Tensor gradient(const Tensor& result, const Tensor& input) {
  return autograd::grad({result.sum()}, {input}, {}, true, true)[0];
}

/// Sums and maxima of small whole numbers over the dimensions whose bits are set, one at a time.
std::pair<Tensor, Tensor> naive_sum_and_max(const Tensor& x, int reduced) {
  std::vector<int64_t> kept = x.sizes().vec();
  for (size_t d = 0; d < kept.size(); ++d) kept[d] = (reduced >> d & 1) != 0 ? 1 : kept[d];
  const Tensor sums = zeros(kept, kFloat64);
  const Tensor maxima = full(kept, -kInf, kFloat64);
  const auto slots = arange(sums.numel()).view(kept).expand(x.sizes()).to_vector<int64_t>();
  const auto values = x.to_vector<double>();
  auto* sum = sums.data_ptr<double>();
  auto* maximum = maxima.data_ptr<double>();
  for (size_t i = 0; i < values.size(); ++i) {
    sum[slots[i]] += values[i];
    maximum[slots[i]] = std::max(maximum[slots[i]], values[i]);
  }
  return {sums.to(x.dtype()), maxima.to(x.dtype())};
}

TEST(Reduce, EverySetOfDimensionsInEveryLayout) {
  manual_seed(1);
  for (const ScalarType dtype : {kFloat32, kFloat64, kInt64}) {
    const Tensor base = randint(-99, 99, {3, 19, 2, 37}, dtype);
    for (const Tensor& x :
         {base, base.permute({2, 3, 0, 1}), base.slice(3, 1, 36, 2), base.narrow(3, 2, 17),
          base.narrow(1, 4, 1).expand({3, 5, 2, 37}), base[1][2][1][5].expand({2, 3, 4, 5})}) {
      for (int reduced = 1; reduced < 16; ++reduced) {
        std::vector<int64_t> dims;
        for (int d = 0; d < 4; ++d) {
          if ((reduced >> d & 1) != 0) dims.push_back(d);
        }
        SCOPED_TRACE(str(dtype, " strides ", x.strides(), " dims ", IntArrayRef(dims)));
        const auto [sums, maxima] = naive_sum_and_max(x, reduced);
        EXPECT_TRUE(x.sum(dims, true).equal(sums));
        EXPECT_TRUE(x.sum_to_size(sums.sizes()).equal(sums));
        EXPECT_TRUE(x.amax(dims, true).equal(maxima));
        EXPECT_TRUE((-x).amin(dims, true).equal(-maxima));
      }
    }
  }
}

TEST(Reduce, LargeShapesAreRightAndHaveTheSameBitsOnAnyThreads) {
  manual_seed(2);
  const std::vector<std::vector<int64_t>> shapes = {
      {70001, 3}, {3, 70001}, {131, 2051}, {1500, 70}};
  for (const auto& shape : shapes) {
    const Tensor whole = randint(-9, 9, shape, kFloat32);
    const Tensor noise = randn(shape);
    for (const int dim : {0, 1}) {
      const Tensor expected = naive_sum_and_max(whole, 1 << dim).first;
      const Tensor alone = noise.sum(dim);
      for (const int count : {1, 2, 3, 7}) {
        const test::Threads threads(count);
        EXPECT_TRUE(whole.sum(dim, true).equal(expected));
        EXPECT_SAME_BITS(noise.sum(dim), alone);
      }
    }
  }
}

TEST(Reduce, FewColumnsOfManyRows) {
  const test::Threads threads(3);
  for (int64_t columns = 2; columns <= 9; ++columns) {
    for (const int64_t rows : {128, 143}) {
      const Tensor x = randint(-999, -9, {5, rows, columns}, kFloat32);
      for (const Tensor& input : {x, x.to(kFloat64), x.to(kInt64), x.slice(2, 1)}) {
        const auto [sums, maxima] = naive_sum_and_max(input, 1 << 1);
        EXPECT_TRUE(input.sum(1, true).equal(sums)) << input.sizes();
        EXPECT_TRUE(input.amax(1, true).equal(maxima)) << input.sizes();
      }
    }
  }
}

TEST(Reduce, LongSumsDoNotStall) {
  const Tensor x = ones({50'000'000});
  EXPECT_EQ(x.sum().item<double>(), 50'000'000);
  EXPECT_TRUE(x.narrow(0, 0, 40'000'000).view({-1, 2}).mean(0).equal(ones({2})));
  EXPECT_EQ(x.narrow(0, 0, 20'000'000).cumsum(0)[-1].item<double>(), 20'000'000);
  EXPECT_NEAR(full({1}, 0.1).expand({3'000'000}).mean().item<double>(), 0.1, 1e-7);
}

TEST(Reduce, NarrowDtypesAccumulateWide) {
  EXPECT_SAME_BITS(full({300}, 200, kUInt8).sum(), tensor(60000));
  EXPECT_SAME_BITS(ones({5000}, kFloat16).sum(), tensor(5000, kFloat16));
  EXPECT_SAME_BITS(full({4}, 60000, kFloat16).mean(), tensor(60000, kFloat16));
  EXPECT_SAME_BITS(tensor({0.6, 0.6}).sum(kInt64), tensor(0));
}

TEST(Reduce, IntegersWrap) {
  const Tensor x = full({2}, std::numeric_limits<int64_t>::max(), kInt64);
  EXPECT_EQ(x.sum().item<int64_t>(), -2);
  EXPECT_EQ(x.prod().item<int64_t>(), 1);
  EXPECT_EQ(x.cumsum(0)[1].item<int64_t>(), -2);
}

TEST(Reduce, NothingToReduce) {
  const Tensor x = ones({2, 0});
  EXPECT_CLOSE(x.sum(1), zeros({2}));
  EXPECT_CLOSE(x.prod(1), ones({2}));
  EXPECT_CLOSE(x.mean(1), full({2}, kNan));
  EXPECT_CLOSE(x.norm(2, 1), zeros({2}));
  EXPECT_CLOSE(x.logsumexp(1), full({2}, -kInf));
  EXPECT_TRUE(x.all().item<bool>());
  EXPECT_FALSE(x.any().item<bool>());
  EXPECT_EQ(x.argmax(0).sizes(), IntArrayRef({0}));
  EXPECT_ERROR(x.amax(1), "amax", "[2, 0]", "empty");
  EXPECT_ERROR(x.argmin(), "argmin", "empty");
  EXPECT_ERROR(x.norm(kInf), "norm", "empty");
}

TEST(Reduce, BadArguments) {
  const Tensor x = ones({2, 3});
  EXPECT_ERROR(x.sum(2), "sum", "2");
  EXPECT_ERROR(x.mean({1, -1}), "mean", "twice", "[1, -1]");
  EXPECT_ERROR(sum(Tensor()), "sum", "undefined");
  EXPECT_ERROR(x.sum_to_size({2}), "sum_to_size", "[2]", "[2, 3]");
  EXPECT_ERROR(arange(3).mean(), "mean", "int64");
  EXPECT_ERROR(arange(3).std(), "std", "int64");
  EXPECT_ERROR(x.norm(2, kInt64), "norm", "int64");
  EXPECT_ERROR(x.to(kComplexFloat).max(), "max", "no order");
  Tensor whole = zeros({3}, kInt64);
  EXPECT_ERROR(sum_out(whole, x, 0), "sum", "int64");
}

TEST(Reduce, OutMayBePartOfTheInput) {
  const Tensor x = arange(6.0).view({2, 3});
  Tensor row = x[1];
  sum_out(row, x, 0);
  EXPECT_CLOSE(x, tensor({{0.0, 1.0, 2.0}, {3.0, 5.0, 7.0}}));
}

TEST(Cumsum, InPlaceThroughAView) {
  const Tensor x = leaf(ones({2, 3}));
  const Tensor y = x * 1;
  y.t().cumsum_(0);
  EXPECT_CLOSE(y, tensor({1.0, 2.0, 3.0}).expand({2, 3}));
  EXPECT_CLOSE(gradient(y, x), tensor({3.0, 2.0, 1.0}).expand({2, 3}));
  EXPECT_ERROR(x.cumsum_(0), "cumsum_", "leaf");
  const Tensor saved_result = y.exp();
  saved_result.cumsum_(1);
  EXPECT_ERROR(saved_result.sum().backward(), "exp", "cumsum_");
  EXPECT_ERROR(y.cumsum_(0, kFloat64), "cumsum_", "float64");
}

TEST(Prod, DerivativesAreRightAtZeros) {
  const Tensor x = leaf(tensor({{2.0, 0.0, 3.0}, {0.0, 5.0, 0.0}}));
  const Tensor first = gradient(x.prod(1), x);
  EXPECT_CLOSE(first, tensor({{0.0, 6.0, 0.0}, {0.0, 0.0, 0.0}}));
  EXPECT_CLOSE(gradient(first, x), tensor({{3.0, 5.0, 2.0}, {5.0, 0.0, 5.0}}));
}

TEST(Extremes, TheFirstOfATieOrTheFirstNanWinsAtAnyPosition) {
  constexpr int64_t kLength = 37;
  const Tensor from_diagonal = ones({kLength, kLength}).triu();
  for (const Tensor& x : {from_diagonal, from_diagonal.to(kInt64), from_diagonal.to(kBool),
                          full_like(from_diagonal, kInf).masked_fill(from_diagonal > 0, kNan)}) {
    EXPECT_SAME_BITS(x.argmax(1), arange(kLength));
    EXPECT_SAME_BITS(x.t().argmax(0), arange(kLength));
    EXPECT_EQ(x.narrow(0, 20, 5).argmax().item<int64_t>(), 20);
    EXPECT_CLOSE(std::get<0>(x.max(1)), x.diagonal());
  }
  EXPECT_EQ(tensor({-kInf, kNan, 0.0F}).argmin().item<int64_t>(), 1);
}

TEST(Extremes, TiesShareTheGradientUnlessAnIndexIsReturned) {
  const Tensor x = leaf(tensor({3.0, 1.0, 3.0}));
  EXPECT_CLOSE(gradient(x.max(), x), tensor({0.5, 0.0, 0.5}));
  EXPECT_CLOSE(gradient(x.amax(0), x), tensor({0.5, 0.0, 0.5}));
  EXPECT_CLOSE(gradient(std::get<0>(x.max(0)), x), tensor({1.0, 0.0, 0.0}));
  const Tensor with_nan = leaf(tensor({1.0F, kNan}));
  EXPECT_CLOSE(gradient(with_nan.min(), with_nan), tensor({0.0, 1.0}));
}

TEST(Variance, SurvivesALargeMean) {
  EXPECT_EQ(tensor({9999.0, 10000.0, 10001.0}).var().item<float>(), 1);
  // The mean of these is not a float32.
  EXPECT_EQ(tensor({1e7, 1e7 + 1}).var().item<float>(), 0.5);
  EXPECT_EQ(full({100}, 3e38).std().item<float>(), 0);
  manual_seed(3);
  const Tensor x = randn({100'000, 3}) + 1e5;
  EXPECT_CLOSE(x.var(0), x.to(kFloat64).var(0).to(kFloat32));
}

TEST(Variance, WarnsWithNoDegreeOfFreedom) {
  const test::Warnings warnings;
  EXPECT_CLOSE(ones({1}).var(), tensor(kNan));
  EXPECT_CLOSE(leaf(ones({0})).std(), tensor(kNan));
  EXPECT_EQ(warnings.messages.size(), 2);
}

TEST(Norm, HasTheZeroSubgradient) {
  const Tensor x = leaf(zeros({3}));
  for (const double p : {-1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, double{kInf}}) {
    EXPECT_CLOSE(x.norm(p), zeros({})) << p;
    EXPECT_CLOSE(gradient(x.norm(p), x), zeros({3})) << p;
  }
  EXPECT_CLOSE(gradient(x.std(), x), zeros({3}));
  const Tensor y = leaf(tensor({0.0, 2.0, -2.0}));
  EXPECT_CLOSE(gradient(y.norm(0.5), y), tensor({0.0, 2.0, -2.0}));
}

TEST(Logsumexp, Extremes) {
  EXPECT_CLOSE(tensor({{-kInf, -kInf}, {kInf, 1.0F}, {kNan, 1.0F}, {-kInf, 2.0F}}).logsumexp(1),
               tensor({-kInf, kInf, kNan, 2.0F}));
  const Tensor x = leaf(full({2}, 1e9));
  EXPECT_CLOSE(gradient(x.logsumexp(0), x), full({2}, 0.5));
}

TEST(Variance, DoesNotOverflowOrUnderflowOnTheWay) {
  EXPECT_NEAR(tensor({1e20F, 3e20F}).std().item<double>() / 1e20, 1.4142136, 1e-6);
  EXPECT_NEAR(tensor({1e-23F, 3e-23F}).std().item<double>() / 1e-23, 1.4142136, 1e-6);
  EXPECT_NEAR((arange(1000) % 2 * 2e18).var().item<double>() / 1e36, 1.001001, 1e-6);
}

}  // namespace
}  // namespace spoolgrad
