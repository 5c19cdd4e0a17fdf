// Part of class Tensor: the rarer elementwise functions and random numbers.

/// See ops/extra/elementary.h.
Tensor asinh() const;
Tensor& asinh_() const;
Tensor acosh() const;
Tensor& acosh_() const;
Tensor arcsin() const;
Tensor& arcsin_() const;
Tensor arccos() const;
Tensor& arccos_() const;
Tensor arctan() const;
Tensor& arctan_() const;
Tensor arcsinh() const;
Tensor& arcsinh_() const;
Tensor arccosh() const;
Tensor& arccosh_() const;
Tensor arctanh() const;
Tensor& arctanh_() const;
Tensor exp2() const;
Tensor& exp2_() const;
Tensor sinc() const;
Tensor& sinc_() const;
Tensor frac() const;
Tensor& frac_() const;
Tensor deg2rad() const;
Tensor& deg2rad_() const;
Tensor rad2deg() const;
Tensor& rad2deg_() const;
Tensor arctan2(const Tensor& other) const;
Tensor& arctan2_(const Tensor& other) const;
Tensor hypot(const Tensor& other) const;
Tensor& hypot_(const Tensor& other) const;
Tensor ldexp(const Tensor& other) const;
Tensor& ldexp_(const Tensor& other) const;
Tensor float_power(const Tensor& exponent) const;
Tensor& float_power_(const Tensor& exponent) const;
Tensor float_power(const Scalar& exponent) const;
Tensor& float_power_(const Scalar& exponent) const;
Tensor copysign(const Tensor& other) const;
Tensor& copysign_(const Tensor& other) const;
Tensor copysign(const Scalar& other) const;
Tensor& copysign_(const Scalar& other) const;
Tensor heaviside(const Tensor& values) const;
Tensor& heaviside_(const Tensor& values) const;
Tensor fmax(const Tensor& other) const;
Tensor fmin(const Tensor& other) const;
Tensor signbit() const;
Tensor isposinf() const;
Tensor isneginf() const;
Tensor isreal() const;

/// See ops/extra/special.h.
Tensor erfc() const;
Tensor& erfc_() const;
Tensor erfinv() const;
Tensor& erfinv_() const;
Tensor lgamma() const;
Tensor& lgamma_() const;
Tensor digamma() const;
Tensor& digamma_() const;
Tensor i0() const;
Tensor& i0_() const;
Tensor polygamma(int64_t n) const;
Tensor& polygamma_(int64_t n) const;
Tensor logit(std::optional<double> eps = std::nullopt) const;
Tensor& logit_(std::optional<double> eps = std::nullopt) const;
Tensor logaddexp(const Tensor& other) const;
Tensor logaddexp2(const Tensor& other) const;
Tensor xlogy(const Tensor& other) const;
Tensor& xlogy_(const Tensor& other) const;
Tensor xlogy(const Scalar& other) const;
Tensor& xlogy_(const Scalar& other) const;

/// Fills the tensor with waiting times whose mean is 1 / lambd.
Tensor& exponential_(double lambd = 1,
                     const std::optional<Generator>& generator = std::nullopt) const;
/// Fills it with numbers whose logarithms are normal, with this mean and standard deviation.
Tensor& log_normal_(double mean = 1, double std = 2,
                    const std::optional<Generator>& generator = std::nullopt) const;
/// Fills it from the Cauchy distribution, half of which lies within `sigma` of the median.
Tensor& cauchy_(double median = 0, double sigma = 1,
                const std::optional<Generator>& generator = std::nullopt) const;
/// Fills it with counts of trials up to and including the first success, of probability p.
Tensor& geometric_(double p, const std::optional<Generator>& generator = std::nullopt) const;
