#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <complex>
#include <concepts>
#include <cstdint>
#include <iosfwd>

namespace spoolgrad {

/// One number of any kind: bool, integer, floating or complex. It never allocates.
class Scalar {
 public:
  /// Zero, or any C++ number.
  Scalar() : Scalar(0) {}
  template <std::integral T>
  Scalar(T value)
      : integer_(static_cast<int64_t>(value)),
        real_(static_cast<double>(value)),
        type_(std::is_same_v<T, bool> ? kBool : kInt64) {
    // An unsigned value past int64 keeps its magnitude as a floating number.
    if (std::is_unsigned_v<T> && integer_ < 0) type_ = kFloat64;
  }
  template <class T>
  requires(std::is_enum_v<T>&& std::is_convertible_v<T, int64_t>) Scalar(T value)
      : Scalar(static_cast<int64_t>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : real_(static_cast<double>(value)), type_(kFloat64) {}
  Scalar(Half value) : Scalar(static_cast<float>(value)) {}
  Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}
  template <class T>
  Scalar(std::complex<T> value) : real_(value.real()), imag_(value.imag()), type_(kComplexDouble) {}

  /// The widest dtype of the number's kind.
  ScalarType type() const { return type_; }
  /// Which kind the number is.
  bool isBoolean() const { return type_ == kBool; }
  bool isIntegral(bool include_bool) const { return isIntegralType(type_, include_bool); }
  bool isFloatingPoint() const { return type_ == kFloat64; }
  bool isComplex() const { return type_ == kComplexDouble; }

  /// Whether `dtype` can hold the number: its range does, and no imaginary part is lost.
  bool fits(ScalarType dtype) const;

  /// The number as a T. Throws if it does not fit; a fraction is cut off toward zero.
  template <class T>
  T to() const {
    if constexpr (std::is_same_v<T, bool>) {
      return real_ != 0 || imag_ != 0;
    } else if constexpr (detail::kIsComplex<T>) {
      check_fits(detail::dtype_of<T>());
      return T(std::complex<double>(real_, imag_));
    } else if constexpr (std::is_unsigned_v<T> && sizeof(T) > 1) {
      return static_cast<T>(to_unsigned(8 * sizeof(T)));
    } else if constexpr (std::is_integral_v<T>) {
      check_fits(detail::dtype_of<T>());
      return isIntegral(true) ? static_cast<T>(integer_) : static_cast<T>(real_);
    } else {
      check_fits(detail::dtype_of<T>());
      return static_cast<T>(real_);
    }
  }
  /// The same, for each type by name.
  bool toBool() const { return to<bool>(); }
  uint8_t toByte() const { return to<uint8_t>(); }
  int8_t toChar() const { return to<int8_t>(); }
  int16_t toShort() const { return to<int16_t>(); }
  int32_t toInt() const { return to<int32_t>(); }
  int64_t toLong() const { return to<int64_t>(); }
  uint64_t toUInt64() const { return to<uint64_t>(); }
  Half toHalf() const { return to<Half>(); }
  BFloat16 toBFloat16() const { return to<BFloat16>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }
  std::complex<float> toComplexFloat() const { return to<std::complex<float>>(); }
  std::complex<double> toComplexDouble() const { return {real_, imag_}; }

  /// The negative of the number, and its complex conjugate.
  Scalar operator-() const;
  Scalar conj() const { return isComplex() ? std::complex<double>(real_, -imag_) : *this; }

  /// Whether the number equals `value`, whatever its kind.
  bool equal(double value) const { return real_ == value && imag_ == 0; }

 private:
  void check_fits(ScalarType dtype) const;
  uint64_t to_unsigned(int bits) const;

  int64_t integer_ = 0;  // exact, where real_ may be rounded
  double real_ = 0;
  double imag_ = 0;
  ScalarType type_;
};

/// Prints the number.
std::ostream& operator<<(std::ostream& out, const Scalar& value);

}  // namespace spoolgrad
