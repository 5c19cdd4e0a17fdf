// Part of class Tensor: operations that work element by element.

/// Functions of this tensor alone: see unary.h.
Tensor rsqrt() const;
Tensor& rsqrt_() const;
Tensor sqrt() const;
Tensor& sqrt_() const;
Tensor reciprocal() const;
Tensor& reciprocal_() const;
Tensor square() const;
Tensor& square_() const;
Tensor exp() const;
Tensor& exp_() const;
Tensor expm1() const;
Tensor& expm1_() const;
Tensor log() const;
Tensor& log_() const;
Tensor log1p() const;
Tensor& log1p_() const;
Tensor log2() const;
Tensor& log2_() const;
Tensor log10() const;
Tensor& log10_() const;
Tensor sin() const;
Tensor& sin_() const;
Tensor cos() const;
Tensor& cos_() const;
Tensor tan() const;
Tensor& tan_() const;
Tensor asin() const;
Tensor& asin_() const;
Tensor acos() const;
Tensor& acos_() const;
Tensor atan() const;
Tensor& atan_() const;
Tensor tanh() const;
Tensor& tanh_() const;
Tensor atanh() const;
Tensor& atanh_() const;
Tensor sigmoid() const;
Tensor& sigmoid_() const;
Tensor erf() const;
Tensor& erf_() const;
Tensor neg() const;
Tensor& neg_() const;
Tensor abs() const;
Tensor& abs_() const;
Tensor sign() const;
Tensor& sign_() const;
Tensor sgn() const;
Tensor& sgn_() const;
Tensor floor() const;
Tensor& floor_() const;
Tensor ceil() const;
Tensor& ceil_() const;
Tensor round() const;
Tensor& round_() const;
Tensor trunc() const;
Tensor& trunc_() const;
Tensor relu() const;
Tensor& relu_() const;
Tensor logical_not() const;
Tensor& logical_not_() const;
Tensor bitwise_not() const;
Tensor& bitwise_not_() const;
Tensor round(int64_t decimals) const;
Tensor& round_(int64_t decimals) const;
Tensor nan_to_num(std::optional<double> nan = std::nullopt,
                  std::optional<double> posinf = std::nullopt,
                  std::optional<double> neginf = std::nullopt) const;
Tensor& nan_to_num_(std::optional<double> nan = std::nullopt,
                    std::optional<double> posinf = std::nullopt,
                    std::optional<double> neginf = std::nullopt) const;
Tensor conj() const;
Tensor angle() const;
Tensor isnan() const;
Tensor isinf() const;
Tensor isfinite() const;

/// Functions of two operands: see binary.h.
Tensor add(const Tensor& other, const Scalar& alpha = 1) const;
Tensor& add_(const Tensor& other, const Scalar& alpha = 1) const;
Tensor add(const Scalar& other, const Scalar& alpha = 1) const;
Tensor& add_(const Scalar& other, const Scalar& alpha = 1) const;
Tensor sub(const Tensor& other, const Scalar& alpha = 1) const;
Tensor& sub_(const Tensor& other, const Scalar& alpha = 1) const;
Tensor sub(const Scalar& other, const Scalar& alpha = 1) const;
Tensor& sub_(const Scalar& other, const Scalar& alpha = 1) const;
Tensor mul(const Tensor& other) const;
Tensor& mul_(const Tensor& other) const;
Tensor mul(const Scalar& other) const;
Tensor& mul_(const Scalar& other) const;
Tensor div(const Tensor& other) const;
Tensor& div_(const Tensor& other) const;
Tensor div(const Scalar& other) const;
Tensor& div_(const Scalar& other) const;
Tensor remainder(const Tensor& other) const;
Tensor& remainder_(const Tensor& other) const;
Tensor remainder(const Scalar& other) const;
Tensor& remainder_(const Scalar& other) const;
Tensor fmod(const Tensor& other) const;
Tensor& fmod_(const Tensor& other) const;
Tensor fmod(const Scalar& other) const;
Tensor& fmod_(const Scalar& other) const;
Tensor pow(const Tensor& exponent) const;
Tensor& pow_(const Tensor& exponent) const;
Tensor pow(const Scalar& exponent) const;
Tensor& pow_(const Scalar& exponent) const;
Tensor eq(const Tensor& other) const;
Tensor& eq_(const Tensor& other) const;
Tensor eq(const Scalar& other) const;
Tensor& eq_(const Scalar& other) const;
Tensor ne(const Tensor& other) const;
Tensor& ne_(const Tensor& other) const;
Tensor ne(const Scalar& other) const;
Tensor& ne_(const Scalar& other) const;
Tensor lt(const Tensor& other) const;
Tensor& lt_(const Tensor& other) const;
Tensor lt(const Scalar& other) const;
Tensor& lt_(const Scalar& other) const;
Tensor le(const Tensor& other) const;
Tensor& le_(const Tensor& other) const;
Tensor le(const Scalar& other) const;
Tensor& le_(const Scalar& other) const;
Tensor gt(const Tensor& other) const;
Tensor& gt_(const Tensor& other) const;
Tensor gt(const Scalar& other) const;
Tensor& gt_(const Scalar& other) const;
Tensor ge(const Tensor& other) const;
Tensor& ge_(const Tensor& other) const;
Tensor ge(const Scalar& other) const;
Tensor& ge_(const Scalar& other) const;
Tensor bitwise_and(const Tensor& other) const;
Tensor& bitwise_and_(const Tensor& other) const;
Tensor bitwise_and(const Scalar& other) const;
Tensor& bitwise_and_(const Scalar& other) const;
Tensor bitwise_or(const Tensor& other) const;
Tensor& bitwise_or_(const Tensor& other) const;
Tensor bitwise_or(const Scalar& other) const;
Tensor& bitwise_or_(const Scalar& other) const;
Tensor bitwise_xor(const Tensor& other) const;
Tensor& bitwise_xor_(const Tensor& other) const;
Tensor bitwise_xor(const Scalar& other) const;
Tensor& bitwise_xor_(const Scalar& other) const;
Tensor clamp_min(const Tensor& min) const;
Tensor& clamp_min_(const Tensor& min) const;
Tensor clamp_min(const Scalar& min) const;
Tensor& clamp_min_(const Scalar& min) const;
Tensor clamp_max(const Tensor& max) const;
Tensor& clamp_max_(const Tensor& max) const;
Tensor clamp_max(const Scalar& max) const;
Tensor& clamp_max_(const Scalar& max) const;
Tensor div(const Tensor& other, std::optional<std::string_view> rounding_mode) const;
Tensor& div_(const Tensor& other, std::optional<std::string_view> rounding_mode) const;
Tensor div(const Scalar& other, std::optional<std::string_view> rounding_mode) const;
Tensor& div_(const Scalar& other, std::optional<std::string_view> rounding_mode) const;
Tensor floor_divide(const Tensor& other) const { return div(other, "floor"); }
Tensor floor_divide(const Scalar& other) const { return div(other, "floor"); }
Tensor atan2(const Tensor& other) const;
Tensor& atan2_(const Tensor& other) const;
Tensor logical_and(const Tensor& other) const;
Tensor& logical_and_(const Tensor& other) const;
Tensor logical_or(const Tensor& other) const;
Tensor& logical_or_(const Tensor& other) const;
Tensor logical_xor(const Tensor& other) const;
Tensor& logical_xor_(const Tensor& other) const;
Tensor maximum(const Tensor& other) const;
Tensor minimum(const Tensor& other) const;
Tensor max(const Tensor& other) const;
Tensor min(const Tensor& other) const;

/// Functions of three operands: see ternary.h.
Tensor clamp(const std::optional<Scalar>& min,
             const std::optional<Scalar>& max = std::nullopt) const;
Tensor& clamp_(const std::optional<Scalar>& min,
               const std::optional<Scalar>& max = std::nullopt) const;
Tensor clamp(const std::optional<Tensor>& min = {}, const std::optional<Tensor>& max = {}) const;
Tensor& clamp_(const std::optional<Tensor>& min = {}, const std::optional<Tensor>& max = {}) const;
Tensor clip(const std::optional<Scalar>& min,
            const std::optional<Scalar>& max = std::nullopt) const {
  return clamp(min, max);
}
Tensor& clip_(const std::optional<Scalar>& min,
              const std::optional<Scalar>& max = std::nullopt) const {
  return clamp_(min, max);
}
Tensor lerp(const Tensor& end, const Tensor& weight) const;
Tensor& lerp_(const Tensor& end, const Tensor& weight) const;
Tensor lerp(const Tensor& end, const Scalar& weight) const;
Tensor& lerp_(const Tensor& end, const Scalar& weight) const;
Tensor addcmul(const Tensor& tensor1, const Tensor& tensor2, const Scalar& value = 1) const;
Tensor& addcmul_(const Tensor& tensor1, const Tensor& tensor2, const Scalar& value = 1) const;
Tensor addcdiv(const Tensor& tensor1, const Tensor& tensor2, const Scalar& value = 1) const;
Tensor& addcdiv_(const Tensor& tensor1, const Tensor& tensor2, const Scalar& value = 1) const;
Tensor masked_fill(const Tensor& mask, const Tensor& value) const;
Tensor& masked_fill_(const Tensor& mask, const Tensor& value) const;
Tensor masked_fill(const Tensor& mask, const Scalar& value) const;
Tensor& masked_fill_(const Tensor& mask, const Scalar& value) const;
Tensor where(const Tensor& condition, const Tensor& other) const;
Tensor where(const Tensor& condition, const Scalar& other) const;

/// The operators that are members; the others are in operators.h.
Tensor operator-() const { return neg(); }
Tensor operator~() const { return bitwise_not(); }
Tensor& operator+=(const Tensor& other) { return add_(other); }
Tensor& operator+=(const Scalar& other) { return add_(other); }
Tensor& operator-=(const Tensor& other) { return sub_(other); }
Tensor& operator-=(const Scalar& other) { return sub_(other); }
Tensor& operator*=(const Tensor& other) { return mul_(other); }
Tensor& operator*=(const Scalar& other) { return mul_(other); }
Tensor& operator/=(const Tensor& other) { return div_(other); }
Tensor& operator/=(const Scalar& other) { return div_(other); }
Tensor& operator&=(const Tensor& other) { return bitwise_and_(other); }
Tensor& operator&=(const Scalar& other) { return bitwise_and_(other); }
Tensor& operator|=(const Tensor& other) { return bitwise_or_(other); }
Tensor& operator|=(const Scalar& other) { return bitwise_or_(other); }
Tensor& operator^=(const Tensor& other) { return bitwise_xor_(other); }
Tensor& operator^=(const Scalar& other) { return bitwise_xor_(other); }
