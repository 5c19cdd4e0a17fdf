#pragma once

#include <cmath>

#include "ops/src/kernels/reduce.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/lane.h"
#include "ops/src/lane/range.h"

// The arithmetic of the kernel Reduce, for both back ends. V is a SIMD register or a Lane.

namespace spoolgrad::kernels {

template <class V>
SPOOLGRAD_HOST_DEVICE V term_of(Term term, V x, V a, V b, double exponent) {
  if (term == Term::kExponential) return exp(x - a);
  if constexpr (!ComplexNumber<typename V::Element>) {
    if (term == Term::kMagnitude) return abs(x);
    if (term == Term::kPower) {
      const V base = abs(x) / a;
      return exponent == 3 ? base * base * base : pow(base, V(exponent));
    }
    if (term == Term::kDeviation) return (0.5 * x - 0.5 * a) - b;
  }
  return x;
}

/// A result of kSumOfSquares or kNorm below this may have lost terms to underflow.
template <class T>
SPOOLGRAD_HOST_DEVICE T smallest_safe_result(Fold fold) {
  return fold == Fold::kNorm ? kSmallNorm<T> : kSmallNorm<T> * kSmallNorm<T>;
}

/// What the terms of a sum or norm must be multiplied by, given what they gave as they are.
template <class T>
SPOOLGRAD_HOST_DEVICE RealOf<T> scale_for(Fold fold, T result) {
  if (!isfinite(Lane<T>(result))) return kScaleDown<RealOf<T>>;
  if constexpr (!ComplexNumber<T>) {
    if (fold != Fold::kSum && result < smallest_safe_result<T>(fold)) return kScaleUp<T>;
  }
  return 1;
}

/// The result from the total of terms that were multiplied by `scale`.
template <class T>
SPOOLGRAD_HOST_DEVICE T result_of(const Folding& folding, T total, RealOf<T> scale) {
  return for_each_part(total, [&](RealOf<T> part) {
    part /= static_cast<RealOf<T>>(folding.divisor);
    if (folding.fold == Fold::kNorm) return std::sqrt(part) / scale;
    return folding.fold == Fold::kSumOfSquares ? part / scale / scale : part / scale;
  });
}

/// The same, but if `kept_scale` is given, a result that would overflow or be denormal stays
/// multiplied by `scale`.
template <class T>
SPOOLGRAD_HOST_DEVICE T result_of(const Folding& folding, T total, RealOf<T> scale, T* kept_scale) {
  const T result = result_of(folding, total, scale);
  if constexpr (!ComplexNumber<T>) {
    if (kept_scale == nullptr) return result;
    const bool overflows = std::isinf(result) && std::isfinite(total);
    const bool is_kept = overflows || (total > 0 && result < kSmallestNormal<T>);
    *kept_scale = is_kept ? scale : 1;
    if (is_kept) return result_of(folding, total, 1);
  }
  return result;
}

}  // namespace spoolgrad::kernels
