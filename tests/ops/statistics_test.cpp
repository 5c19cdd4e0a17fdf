// What the table cannot show of the rarer reductions, searches and scatters.
#include <cmath>
#include <limits>

#include "tests/ops/on_each_device.h"

namespace spoolgrad::test {
namespace {

TEST_ON_EACH_DEVICE(RarerStatistics);

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

TEST_P(RarerStatistics, ScansAgreeWithEveryPrefixAtAnyLength) {
  manual_seed(1);
  for (const int64_t length : {1, 2, 3, 8, 13, 37}) {
    const Tensor terms = (randn({length}, kFloat64) + arange(length) % 5 * 900).to(in(kFloat64));
    const Tensor later = ones({length, length}, in(kBool)).triu(1);
    const auto prefixes = FUNCTION_OF_X(where(later, -kEndless, x));
    EXPECT_CLOSE(std::get<0>(terms.cummax(0)), prefixes(terms).amax(1));
    EXPECT_CLOSE(terms.logcumsumexp(0), prefixes(terms).logsumexp(1));
    EXPECT_CLOSE(slope(terms, FUNCTION_OF_X(x.logcumsumexp(0))),
                 slope(terms, FUNCTION_OF_X(prefixes(x).logsumexp(1))));
  }
}

TEST_P(RarerStatistics, LogcumsumexpGivesMaskedTermsNoGradient) {
  const Tensor terms = numbers({-kEndless, -kEndless, -3e38, -kEndless, 3e38, 3e38}, kFloat32);
  const autograd::DetectAnomalyGuard guard;
  EXPECT_CLOSE(slope(terms, FUNCTION_OF_X(x.logcumsumexp(0))),
               numbers({0, 0, 2, 0, 1.5, 0.5}, kFloat32));
}

TEST_P(RarerStatistics, SearchesAgreeWithCountingAtAnyLength) {
  manual_seed(2);
  const Tensor keys = arange(-1, 12, in(kInt64));
  for (const int64_t length : {1, 2, 3, 4, 5, 16, 17, 100}) {
    const Tensor sorted = randint(10, {length}, kInt64).msort().to(in(kInt64));
    EXPECT_CLOSE(searchsorted(sorted, keys), (sorted < keys.unsqueeze(1)).sum(1));
    EXPECT_CLOSE(bucketize(keys, sorted, false, true), (sorted <= keys.unsqueeze(1)).sum(1));
    EXPECT_CLOSE(isin(keys, sorted.flip(0)), (sorted == keys.unsqueeze(1)).any(1));
  }
  const Tensor gaps = numbers({1, kEndless, kMissing, kMissing}, kFloat32);
  EXPECT_CLOSE(searchsorted(gaps, gaps), numbers({0, 1, 2, 2}, kInt64));
  EXPECT_CLOSE(searchsorted(gaps, gaps, false, true), numbers({1, 2, 4, 4}, kInt64));
}

TEST_P(RarerStatistics, UniqueRowsSortAsTheNumbersThatTheySpell) {
  manual_seed(3);
  const Tensor bits = randint(2, {150, 7}, kInt64).to(in(kInt64));
  const Tensor powers = numbers({64, 32, 16, 8, 4, 2, 1}, kInt64);
  const auto [rows, inverse, counts] = unique_dim(bits, 0);
  const auto [spelled, places, times] = _unique2((bits * powers).sum(1), true, true, true);
  EXPECT_CLOSE((rows * powers).sum(1), spelled);
  EXPECT_CLOSE(inverse, places);
  EXPECT_CLOSE(counts, times);
  EXPECT_CLOSE(slope(numbers({2, 1, 2}, kFloat32), FUNCTION_OF_X(std::get<0>(_unique(x)))),
               numbers({1, 1, 0}, kFloat32));
}

TEST_P(RarerStatistics, TriangleIndicesNameWhatTrilAndTriuKeep) {
  for (const int64_t rows : {0, 1, 4}) {
    for (const int64_t columns : {0, 2, 5}) {
      for (const int64_t offset : {-9, -2, 0, 1, 9}) {
        const Tensor all = ones({rows, columns}, in(kBool));
        EXPECT_CLOSE(tril_indices(rows, columns, offset, in(kInt64)),
                     all.tril(offset).nonzero().t());
        EXPECT_CLOSE(triu_indices(rows, columns, offset, in(kInt64)),
                     all.triu(offset).nonzero().t());
      }
    }
  }
  EXPECT_EQ(triu_indices(int64_t{1} << 50, 2, 0, in(kInt64)).size(1), 3);
  EXPECT_EQ(tril_indices(2, 2, INT64_MAX, in(kInt64)).size(1), 4);
}

TEST_P(RarerStatistics, NoStepOverflowsWhereTheResultDoesNot) {
  const Tensor wide = numbers({-3e38, 3e38}, kFloat32), large = numbers({3e38, 3e38}, kFloat32);
  EXPECT_CLOSE(wide.quantile(0.75), large[0] / 2);
  EXPECT_CLOSE(wide.histc(3), numbers({1, 0, 1}, kFloat32));
  EXPECT_CLOSE(large.nanmean(), large[0]);
  EXPECT_CLOSE(trapezoid(large), large[0]);
  EXPECT_EQ(trapezoid(numbers({200, 200}, kUInt8)).item<float>(), 200);
  EXPECT_CLOSE(numbers({-kEndless, 1, 2, kEndless}, kFloat32)
                   .quantile(numbers({0, 0.25, 0.5, 0.75, 1}, kFloat32)),
               numbers({-kEndless, -kEndless, 1.5, kEndless, kEndless}, kFloat32));
}

TEST_P(RarerStatistics, SixteenBitFloatsAreComputedInFloat32) {
  const Tensor first = zeros({4}, in(kInt64));
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor input = numbers({60000, 50000, 0.001, 0.002}, dtype);
    const std::function<Tensor(const Tensor&)> functions[] = {
        FUNCTION_OF_X(x.nanmean()),
        FUNCTION_OF_X(x.quantile(0.9)),
        FUNCTION_OF_X(x.nanmedian()),
        FUNCTION_OF_X(x.logcumsumexp(0)),
        FUNCTION_OF_X(trapezoid(x, 0.5)),
        FUNCTION_OF_X(x.view({2, 2}).renorm(2, 0, 30000)),
        FUNCTION_OF_X(stack({x, x.flip(0)}).corrcoef()),
        FUNCTION_OF_X(x.scatter_reduce(0, first, x, "mean")),
        FUNCTION_OF_X(x.scatter_reduce(0, first, x, "amax")),
        FUNCTION_OF_X(x.scatter_reduce(0, first, x, "prod", false))};
    for (const auto& function : functions) {
      EXPECT_CLOSE(function(input), function(input.to(kFloat32)).to(dtype));
      EXPECT_CLOSE(function(input.detach().requires_grad_()).detach(), function(input));
    }
    EXPECT_CLOSE(input.histc(2), numbers({2, 2}, dtype));
  }
}

TEST_P(RarerStatistics, OnePositionsNanStaysOutOfAnothersGradient) {
  const Tensor index = numbers({1, 0, 1, 2, 0, 1, 2}, kInt64);
  const Tensor source = numbers({2, kMissing, 3, kEndless, 1, 3, 4}, kFloat32);
  const Tensor of_one = numbers({0, 2, 5}, kInt64);
  const auto gradient = [&](const char* reduce) {
    return slope(source, FUNCTION_OF_X(x.new_ones({3}).scatter_reduce(0, index, x, reduce)))
        .take(of_one);
  };
  EXPECT_CLOSE(gradient("prod"), numbers({9, 6, 6}, kFloat32));
  EXPECT_CLOSE(gradient("amax"), numbers({0, 0.5, 0.5}, kFloat32));
}

TEST_P(RarerStatistics, WritesMayReadTheirOwnTensor) {
  const Tensor index = numbers({1, 2, 1}, kInt64);
  for (const char* reduce : {"sum", "prod", "mean", "amax", "amin"}) {
    const Tensor x = numbers({2, 3, 5}, kFloat32);
    const Tensor expected = x.scatter_reduce(0, index, x, reduce, false);
    EXPECT_CLOSE(x.scatter_reduce_(0, index, x, reduce, false), expected) << reduce;
  }
  const Tensor grid = arange(6, in(kInt64)).view({2, 3});
  grid.t().put_(numbers({1, 2}, kInt64), grid[0].slice(0, 1));
  EXPECT_CLOSE(grid.flatten(), numbers({0, 2, 2, 1, 4, 5}, kInt64));
}

TEST_P(RarerStatistics, TriangleIndicesListTheTriangle) {
  for (const int64_t rows : {0, 1, 4}) {
    for (const int64_t columns : {0, 2, 5}) {
      const Tensor all = ones({rows, columns}, in(kBool));
      for (const int64_t offset : {-9, -2, 0, 1, 4}) {
        EXPECT_CLOSE(tril_indices(rows, columns, offset, in(kInt64)),
                     all.tril(offset).nonzero().t());
        EXPECT_CLOSE(triu_indices(rows, columns, offset, in(kInt64)),
                     all.triu(offset).nonzero().t());
      }
    }
  }
  EXPECT_ERROR(tril_indices(4'000'000'000, 4'000'000'000), "tril_indices", "too many");
}

TEST_P(RarerStatistics, AutocastGivesLibtorchsDtypes) {
  const Tensor wide = ones({2, 2}, in(kFloat32)), narrow = wide.to(kBFloat16);
  const ScalarType wide_on_gpu = GetParam() ? kFloat32 : kBFloat16;
  const AutocastGuard autocast(kBFloat16);
  EXPECT_EQ(narrow.renorm(2, 0, 1).dtype(), wide_on_gpu);
  EXPECT_EQ(narrow.dist(narrow).dtype(), wide_on_gpu);
  EXPECT_EQ(tensordot(wide, narrow, {0}, {0}).dtype(), wide_on_gpu);
  EXPECT_EQ(narrow.nansum().dtype(), kBFloat16);
  EXPECT_EQ(narrow.quantile(0.5).dtype(), GetParam() ? kBFloat16 : kFloat32);
  if (GetParam()) return;
  EXPECT_EQ(polar(narrow, wide).dtype(), kComplexFloat);
}

TEST_P(RarerStatistics, BadArgumentsAreNamed) {
  const Tensor x = numbers({1, 2, 3}, kFloat32), index = numbers({0, 3, 1}, kInt64);
  // A GPU reports a failed check when the host next waits.
  EXPECT_ERROR(x.scatter_reduce_(0, index, x, "amax").cpu(), "scatter_reduce_", "3");
  EXPECT_ERROR(x.masked_scatter_(x > 0, x.slice(0, 1)).cpu(), "masked_scatter_", "source");
  EXPECT_CLOSE(x, numbers({1, 2, 3}, kFloat32));
  EXPECT_ERROR(x.take_along_dim(index, 0).cpu(), "take_along_dim", "3");
  EXPECT_ERROR(x.quantile(x).cpu(), "quantile", "from 0 to 1");
  EXPECT_ERROR(x.cov(1, -index).cpu(), "cov", "fweights");
  EXPECT_ERROR(x.scatter_reduce(0, index, x, "add"), "scatter_reduce", "'add'");
  EXPECT_ERROR(x.quantile(kMissing), "quantile", "nan");
  EXPECT_ERROR(x.quantile(0.5, 0, false, "cubic"), "quantile", "'cubic'");
  EXPECT_ERROR(x.kthvalue(4), "kthvalue", "from 1 to 3");
  EXPECT_ERROR(x.histc(2, 1, 0), "histc", "from 1 to 0");
  EXPECT_ERROR(searchsorted(x, x, false, true, "left"), "searchsorted", "side");
  EXPECT_ERROR(tensordot(x, x.slice(0, 1), {0}, {0}), "tensordot", "[3]", "[2]");
  EXPECT_ERROR(x.diag_embed(INT64_MIN), "diag_embed", "too large");
  EXPECT_ERROR(logspace(0, 12, 3, 10, in(kInt32)), "logspace", "int32");
  EXPECT_ERROR(logspace(0, 1, 3, -2, in(kInt32)), "logspace", "fractional");
}

}  // namespace
}  // namespace spoolgrad::test
