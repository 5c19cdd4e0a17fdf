#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>

// Elementwise functions of two operands, which are broadcast to one shape and promoted to one
// dtype. The forms that write in place are methods: x.add_(y).

namespace spoolgrad {

/// mul, div, eq, lt, atan2, logical_and and the other regular ones. The list describes each.
#define SPOOLGRAD_BINARY(f, Formula)                                     \
  Tensor f(const Tensor& self, const Tensor& other);                     \
  Tensor f(const Tensor& self, const Scalar& other);                     \
  Tensor& f##_out(Tensor& out, const Tensor& self, const Tensor& other); \
  Tensor& f##_out(Tensor& out, const Tensor& self, const Scalar& other);
#define SPOOLGRAD_BINARY_OF_TENSORS(f, Formula)      \
  Tensor f(const Tensor& self, const Tensor& other); \
  Tensor& f##_out(Tensor& out, const Tensor& self, const Tensor& other);
#include <spoolgrad/core/elementwise_list.inc>

/// self + alpha * other.
Tensor add(const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor& add_out(Tensor& out, const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor add(const Tensor& self, const Scalar& other, const Scalar& alpha = 1);
Tensor& add_out(Tensor& out, const Tensor& self, const Scalar& other, const Scalar& alpha = 1);

/// self - alpha * other.
Tensor sub(const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor& sub_out(Tensor& out, const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor sub(const Tensor& self, const Scalar& other, const Scalar& alpha = 1);
Tensor& sub_out(Tensor& out, const Tensor& self, const Scalar& other, const Scalar& alpha = 1);

/// self / other, rounded by the mode "floor" or "trunc". Integers then stay integers.
Tensor div(const Tensor& self, const Tensor& other, std::optional<std::string_view> rounding_mode);
Tensor& div_out(Tensor& out, const Tensor& self, const Tensor& other,
                std::optional<std::string_view> rounding_mode);
Tensor div(const Tensor& self, const Scalar& other, std::optional<std::string_view> rounding_mode);
Tensor& div_out(Tensor& out, const Tensor& self, const Scalar& other,
                std::optional<std::string_view> rounding_mode);

/// div with the mode "floor".
inline Tensor floor_divide(const Tensor& self, const Tensor& other) {
  return self.floor_divide(other);
}
inline Tensor floor_divide(const Tensor& self, const Scalar& other) {
  return self.floor_divide(other);
}

/// remainder, with a number on the left.
Tensor remainder(const Scalar& self, const Tensor& other);
Tensor& remainder_out(Tensor& out, const Scalar& self, const Tensor& other);

/// self to the power `exponent`.
Tensor pow(const Tensor& self, const Tensor& exponent);
Tensor& pow_out(Tensor& out, const Tensor& self, const Tensor& exponent);
Tensor pow(const Tensor& self, const Scalar& exponent);
Tensor& pow_out(Tensor& out, const Tensor& self, const Scalar& exponent);
Tensor pow(const Scalar& self, const Tensor& exponent);
Tensor& pow_out(Tensor& out, const Scalar& self, const Tensor& exponent);

/// The larger of each pair; NaN wins.
Tensor maximum(const Tensor& self, const Tensor& other);
Tensor& maximum_out(Tensor& out, const Tensor& self, const Tensor& other);
Tensor max(const Tensor& self, const Tensor& other);
Tensor& max_out(Tensor& out, const Tensor& self, const Tensor& other);

/// The smaller of each pair; NaN wins.
Tensor minimum(const Tensor& self, const Tensor& other);
Tensor& minimum_out(Tensor& out, const Tensor& self, const Tensor& other);
Tensor min(const Tensor& self, const Tensor& other);
Tensor& min_out(Tensor& out, const Tensor& self, const Tensor& other);

/// max(self, min).
Tensor clamp_min(const Tensor& self, const Tensor& min);
Tensor& clamp_min_out(Tensor& out, const Tensor& self, const Tensor& min);
Tensor clamp_min(const Tensor& self, const Scalar& min);
Tensor& clamp_min_out(Tensor& out, const Tensor& self, const Scalar& min);
Tensor& clamp_min_(Tensor& self, const Tensor& min);
Tensor& clamp_min_(Tensor& self, const Scalar& min);

/// min(self, max).
Tensor clamp_max(const Tensor& self, const Tensor& max);
Tensor& clamp_max_out(Tensor& out, const Tensor& self, const Tensor& max);
Tensor clamp_max(const Tensor& self, const Scalar& max);
Tensor& clamp_max_out(Tensor& out, const Tensor& self, const Scalar& max);
Tensor& clamp_max_(Tensor& self, const Tensor& max);
Tensor& clamp_max_(Tensor& self, const Scalar& max);

}  // namespace spoolgrad
