// Part of class Tensor: operations that work element by element.

/// The regular ones. The list describes each.
#define SPOOLGRAD_UNARY(f, Formula) \
  Tensor f() const;                 \
  Tensor& f##_() const;
#define SPOOLGRAD_BINARY(f, Formula)       \
  Tensor f(const Tensor& other) const;     \
  Tensor f(const Scalar& other) const;     \
  Tensor& f##_(const Tensor& other) const; \
  Tensor& f##_(const Scalar& other) const;
#define SPOOLGRAD_BINARY_OF_TENSORS(f, Formula) \
  Tensor f(const Tensor& other) const;          \
  Tensor& f##_(const Tensor& other) const;
#define SPOOLGRAD_FUNCTION(f, ...) Tensor f(__VA_ARGS__) const;
#include <spoolgrad/core/elementwise_list.inc>

/// Other functions of this tensor alone: see unary.h.
Tensor square() const;
Tensor& square_() const;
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
Tensor angle() const;
Tensor isnan() const;
Tensor isinf() const;

/// Other functions of two operands: see binary.h.
Tensor add(const Tensor& other, const Scalar& alpha = 1) const;
Tensor& add_(const Tensor& other, const Scalar& alpha = 1) const;
Tensor add(const Scalar& other, const Scalar& alpha = 1) const;
Tensor& add_(const Scalar& other, const Scalar& alpha = 1) const;
Tensor sub(const Tensor& other, const Scalar& alpha = 1) const;
Tensor& sub_(const Tensor& other, const Scalar& alpha = 1) const;
Tensor sub(const Scalar& other, const Scalar& alpha = 1) const;
Tensor& sub_(const Scalar& other, const Scalar& alpha = 1) const;
Tensor pow(const Tensor& exponent) const;
Tensor& pow_(const Tensor& exponent) const;
Tensor pow(const Scalar& exponent) const;
Tensor& pow_(const Scalar& exponent) const;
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
