#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/statistics.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>

#include "ops/src/autocast.h"
#include "ops/src/extra/statistics/runs.h"
#include "ops/src/extra/statistics/ties.h"
#include "ops/src/reduce/reduction.h"

// The statistics that are read from a sorted tensor.

namespace spoolgrad {
namespace {

/// The positions that sort `x` along `dim`, with NaNs last. Those are no anomaly until one is
/// chosen.
Tensor sorting_order(const Tensor& x, int64_t dim) {
  const detail::InnerSteps inner;
  return x.detach().argsort(dim);
}

/// One element of each line along `dim`, and its position. `rank_in(x, dim, order)` gives its place
/// in sorted order, with `dim` kept.
template <class RankIn>
std::tuple<Tensor, Tensor> order_statistic(const char* name, const Tensor& self, int64_t dim,
                                           bool keepdim, const RankIn& rank_in) {
  dim = wrap_dim(name, dim, self);
  detail::check_ordered(name, self);
  const Tensor x = self.dim() == 0 ? self.unsqueeze(0) : self;
  SPOOLGRAD_REQUIRE(x.size(dim) > 0, name, "dimension ", dim, " of ", self.sizes(),
                    " has no elements");
  const Tensor order = sorting_order(x, dim);
  const Tensor positions = order.gather(dim, rank_in(x.detach(), dim, order));
  const Tensor values = x.gather(dim, positions);
  if (keepdim && self.dim() > 0) return {values, positions};
  return {values.squeeze(dim), positions.squeeze(dim)};
}

/// lerp, for a `weight` strictly between 0 and 1 or equal ends. It would turn infinity into NaN.
Tensor between(const Tensor& low, const Tensor& high, const Tensor& weight) {
  const Tensor is_finite = low.isfinite() & high.isfinite();
  // Halves cannot overflow when they are subtracted.
  const Tensor scale = where((low < -1) & (high > 1), 2, low.new_ones({}));
  const Tensor blend =
      lerp(where(is_finite, low, 0) / scale, where(is_finite, high, 0) / scale, weight);
  return where(is_finite, blend * scale, low / 2 + high / 2);
}

/// `q` is float64, since a narrower rank could not name every element of a long line.
Tensor quantiles(const char* name, const Tensor& self, const Tensor& q, std::optional<int64_t> dim,
                 bool keepdim, std::string_view how, bool skips_nan) {
  if (const Autocast cast{kWidenOnCpu})
    return quantiles(name, cast(self), q, dim, keepdim, how, skips_nan);
  const detail::ReducedShape shape(name, self, dim ? IntArrayRef(*dim) : IntArrayRef(), keepdim);
  detail::check_floating(name, self.dtype());
  SPOOLGRAD_REQUIRE(shape.count > 0, name, "there are no elements to rank in ", self.sizes());
  SPOOLGRAD_REQUIRE(
      how == "linear" || how == "lower" || how == "higher" || how == "nearest" || how == "midpoint",
      name, "the interpolation must be linear, lower, higher, nearest or midpoint, not '", how,
      "'");

  const Tensor lines = [&] {
    const detail::InnerSteps inner;
    return (dim ? self.movedim(*dim, -1) : self).reshape({self.numel() / shape.count, shape.count});
  }();
  const Tensor order = sorting_order(lines, 1);
  const Tensor last = (lines.isnan().logical_not().sum(1, true) - 1).clamp_min(0);
  Tensor ranks = q.reshape({1, q.numel()}) * last;
  if (!skips_nan) ranks = ranks.masked_fill(last < shape.count - 1, shape.count - 1);

  const auto at = [&](const Tensor& whole) {
    return lines.gather(1, order.gather(1, whole.to(kInt64)));
  };
  const Tensor below = ranks.detach().floor(), above = ranks.detach().ceil();
  Tensor result;
  if (how == "linear" || how == "midpoint") {
    const Tensor low = detail::widened(at(below)), high = detail::widened(at(above));
    const Tensor weight = how == "linear" ? (ranks - below).to(low.dtype()) : low.new_full({}, 0.5);
    result = between(low, high, weight).to(self.dtype());
  } else {
    result = at(how == "lower" ? below : how == "higher" ? above : ranks.detach().round());
  }
  Dims sizes = q.sizes();
  sizes.append(shape.result);
  return result.t().reshape(sizes);
}

Tensor checked_fractions(const char* name, const Tensor& self, const Tensor& q) {
  const bool is_number = q.impl(name).sizes.empty() && q.is_cpu();
  if (!is_number) detail::common_device(name, {self, q});
  SPOOLGRAD_REQUIRE(q.dim() <= 1 && q.is_floating_point(), name,
                    "q must be a floating number or vector, not ", q.dtype(), " ", q.sizes());
  detail::require(name, (q >= 0) & (q <= 1), "q must be from 0 to 1");
  return q.to(self.impl(name).device, kFloat64);
}

Tensor checked_fractions(const char* name, const Tensor& self, double q) {
  SPOOLGRAD_REQUIRE(q >= 0 && q <= 1, name, "q must be from 0 to 1, not ", q);
  detail::common_device(name, {self});
  return self.new_full({}, q, kFloat64);
}

}  // namespace

#define SPOOLGRAD_QUANTILE(f, Q, skips_nan)                                                 \
  Tensor f(const Tensor& self, Q q, std::optional<int64_t> dim, bool keepdim,               \
           std::string_view interpolation) {                                                \
    return quantiles(#f, self, checked_fractions(#f, self, q), dim, keepdim, interpolation, \
                     skips_nan);                                                            \
  }                                                                                         \
  SPOOLGRAD_METHOD(                                                                         \
      f, (Q q, std::optional<int64_t> dim, bool keepdim, std::string_view interpolation),   \
      (q, dim, keepdim, interpolation))

SPOOLGRAD_QUANTILE(quantile, const Tensor&, false)
SPOOLGRAD_QUANTILE(quantile, double, false)
SPOOLGRAD_QUANTILE(nanquantile, const Tensor&, true)
SPOOLGRAD_QUANTILE(nanquantile, double, true)
#undef SPOOLGRAD_QUANTILE

std::tuple<Tensor, Tensor> nanmedian(const Tensor& self, int64_t dim, bool keepdim) {
  return order_statistic(
      "nanmedian", self, dim, keepdim, [](const Tensor& x, int64_t d, const Tensor&) {
        return (x.isnan().logical_not().sum(d, true) - 1).clamp_min(0).floor_divide(2);
      });
}

Tensor nanmedian(const Tensor& self) {
  const Tensor flat = self.reshape({self.impl("nanmedian").numel});
  if (flat.numel() == 0 && flat.is_floating_point()) return flat.mean();
  Tensor middle = std::get<0>(nanmedian(flat.detach(), 0));
  if (!detail::is_recorded({self})) return middle;
  const Tensor ties = detail::ties_with(flat, middle);
  const Tensor gaps = detail::widened(detail::gaps_at(ties, flat, middle));
  return (detail::finite_part(middle) - gaps.sum() / ties.sum()).to(self.dtype());
}

std::tuple<Tensor, Tensor> kthvalue(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  return order_statistic(
      "kthvalue", self, dim, keepdim, [&](const Tensor& x, int64_t d, const Tensor& order) {
        SPOOLGRAD_REQUIRE(k >= 1 && k <= x.size(d), "kthvalue", "k must be from 1 to ", x.size(d),
                          " along dimension ", d, " of ", self.sizes(), ", not ", k);
        return order.new_full(order.narrow(d, 0, 1).sizes(), k - 1);
      });
}

std::tuple<Tensor, Tensor> mode(const Tensor& self, int64_t dim, bool keepdim) {
  return order_statistic(
      "mode", self, dim, keepdim, [](const Tensor& x, int64_t d, const Tensor& order) {
        const detail::InnerSteps inner;
        const Tensor runs = detail::run_numbers(x.gather(d, order), d);
        const Tensor lengths =
            runs.new_zeros(runs.sizes()).scatter_add_(d, runs, runs.new_ones({}).expand_as(runs));
        return lengths.cumsum(d).gather(d, lengths.argmax(d, true)) - 1;
      });
}

Tensor msort(const Tensor& self) {
  detail::common_device("msort", {self});
  detail::check_ordered("msort", self);
  return std::get<0>(self.sort(0));
}

SPOOLGRAD_METHOD(nanmedian, (), ())
SPOOLGRAD_METHOD(nanmedian, (int64_t dim, bool keepdim), (dim, keepdim))
SPOOLGRAD_METHOD(kthvalue, (int64_t k, int64_t dim, bool keepdim), (k, dim, keepdim))
SPOOLGRAD_METHOD(mode, (int64_t dim, bool keepdim), (dim, keepdim))
SPOOLGRAD_METHOD(msort, (), ())

}  // namespace spoolgrad
