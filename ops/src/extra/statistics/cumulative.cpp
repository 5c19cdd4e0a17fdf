#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/statistics.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>
#include <spoolgrad/ops/views.h>

#include <limits>

#include "ops/src/autocast.h"
#include "ops/src/extra/statistics/scan.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace {

using detail::ScanState;

std::tuple<Tensor, Tensor> running_extreme(const char* name, const Tensor& self, int64_t dim,
                                           bool largest) {
  dim = wrap_dim(name, dim, self);
  detail::check_ordered(name, self);
  if (self.dim() == 0) return {self.clone(), self.new_zeros({}, kInt64)};

  Dims sizes(self.dim(), 1);
  sizes[dim] = self.size(dim);
  const Tensor positions = arange(self.size(dim), self.options().dtype(kInt64)).view(sizes);
  const auto better = [&](const ScanState& a, const ScanState& b) {
    const detail::InnerSteps inner;
    const Tensor later = (largest ? b.values >= a.values : b.values <= a.values) | b.values.isnan();
    return ScanState{where(later, b.values, a.values), where(later, b.tags, a.tags)};
  };
  const ScanState terms{self.detach(), positions.expand_as(self)};
  const Tensor indices = detail::scan(terms, dim, better).tags.contiguous();
  return {self.gather(dim, indices), indices};
}

}  // namespace

std::tuple<Tensor, Tensor> cummax(const Tensor& self, int64_t dim) {
  return running_extreme("cummax", self, dim, true);
}
std::tuple<Tensor, Tensor> cummin(const Tensor& self, int64_t dim) {
  return running_extreme("cummin", self, dim, false);
}

// Each partial sum is kept as values · exp(tags), where the tag is its own largest term. One shift
// for the whole line would flush small early terms to zero. Any shifts give the same result, so
// they need no gradient.
Tensor logcumsumexp(const Tensor& self, int64_t dim) {
  dim = wrap_dim("logcumsumexp", dim, self);
  detail::check_fractional("logcumsumexp", self.dtype());
  if (self.dim() == 0) return self.clone();
  const detail::AutocastScope off;
  const Tensor x = detail::widened(self);

  const ScanState sums = [&] {
    const detail::InnerSteps inner;
    // An infinite shift would give NaN.
    const Tensor peaks = x.detach().clone();
    real(peaks).nan_to_num_();
    return detail::scan(
        {(x - peaks).exp(), peaks}, dim, [](const ScanState& a, const ScanState& b) {
          const Tensor peak = where(real(a.tags) > real(b.tags), a.tags, b.tags);
          return ScanState{a.values * (a.tags - peak).exp() + b.values * (b.tags - peak).exp(),
                           peak};
        });
  }();
  // Where all terms so far are -inf, each gets a gradient of 0 rather than 0 / 0.
  const Tensor is_zero = sums.values == 0;
  const Tensor logarithms = sums.values.masked_fill(is_zero, 1).log() + sums.tags;
  return logarithms.masked_fill(is_zero, -std::numeric_limits<double>::infinity()).to(self.dtype());
}

SPOOLGRAD_METHOD(cummax, (int64_t dim), (dim))
SPOOLGRAD_METHOD(cummin, (int64_t dim), (dim))
SPOOLGRAD_METHOD(logcumsumexp, (int64_t dim), (dim))

}  // namespace spoolgrad
