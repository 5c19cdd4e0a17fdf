#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

// The special functions of statistics and physics, elementwise and for real numbers. Integers are
// converted to the default dtype. Each can be differentiated any number of times.

namespace spoolgrad {

/// 1 - erf(x), accurate where that is tiny.
Tensor erfc(const Tensor& self);
Tensor& erfc_(Tensor& self);

/// The inverse of erf: infinite at -1 and 1, and NaN beyond.
Tensor erfinv(const Tensor& self);

/// The logarithm of the magnitude of the gamma function, and its derivative.
Tensor lgamma(const Tensor& self);
Tensor digamma(const Tensor& self);

/// The modified Bessel function of the first kind, of order 0.
Tensor i0(const Tensor& self);
Tensor& i0_(Tensor& self);

/// The n-th derivative of digamma.
Tensor polygamma(int64_t n, const Tensor& self);

/// log(x / (1 - x)), the inverse of sigmoid. With `eps`, x is first clamped to [eps, 1 - eps].
Tensor logit(const Tensor& self, std::optional<double> eps = std::nullopt);
Tensor& logit_(Tensor& self, std::optional<double> eps = std::nullopt);

/// log(exp(self) + exp(other)) with no overflow, and the same in base 2.
Tensor logaddexp(const Tensor& self, const Tensor& other);
Tensor logaddexp2(const Tensor& self, const Tensor& other);

/// self * log(other), but 0 where `self` is 0 and `other` is not NaN.
Tensor xlogy(const Tensor& self, const Tensor& other);
Tensor xlogy(const Tensor& self, const Scalar& other);
Tensor xlogy(const Scalar& self, const Tensor& other);
Tensor& xlogy_(Tensor& self, const Tensor& other);
Tensor& xlogy_(Tensor& self, const Scalar& other);

namespace special {

/// The standard normal distribution function, its logarithm and its inverse, all accurate in the
/// tails.
Tensor ndtr(const Tensor& self);
Tensor log_ndtr(const Tensor& self);
Tensor ndtri(const Tensor& self);

/// exp(x^2) * erfc(x), which does not underflow.
Tensor erfcx(const Tensor& self);

/// -x * log(x); 0 at 0, and -inf below.
Tensor entr(const Tensor& self);

/// The modified Bessel function of the first kind, of order 1.
Tensor i1(const Tensor& self);

/// self * log1p(other), but 0 where `self` is 0 and `other` is not NaN.
Tensor xlog1py(const Tensor& self, const Tensor& other);
Tensor xlog1py(const Tensor& self, const Scalar& other);
Tensor xlog1py(const Scalar& self, const Tensor& other);

/// SciPy's names for sigmoid, lgamma and digamma.
Tensor expit(const Tensor& self);
Tensor gammaln(const Tensor& self);
Tensor psi(const Tensor& self);

/// The same as outside this namespace.
Tensor digamma(const Tensor& self);
Tensor erf(const Tensor& self);
Tensor erfc(const Tensor& self);
Tensor erfinv(const Tensor& self);
Tensor exp2(const Tensor& self);
Tensor expm1(const Tensor& self);
Tensor i0(const Tensor& self);
Tensor log1p(const Tensor& self);
Tensor logit(const Tensor& self);
Tensor round(const Tensor& self);
Tensor sinc(const Tensor& self);
Tensor xlogy(const Tensor& self, const Tensor& other);
Tensor xlogy(const Tensor& self, const Scalar& other);
Tensor xlogy(const Scalar& self, const Tensor& other);
Tensor polygamma(int64_t n, const Tensor& self);
Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = std::nullopt);
Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = std::nullopt);
Tensor logsumexp(const Tensor& self, IntArrayRef dims, bool keepdim = false);

}  // namespace special
}  // namespace spoolgrad
