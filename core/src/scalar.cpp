#include <spoolgrad/core/error.h>
#include <spoolgrad/core/scalar.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>

#include "core/src/dtypes.h"

namespace spoolgrad {

bool Scalar::fits(ScalarType dtype) const {
  if (dtype == kBool) return true;
  if (imag_ != 0 && !isComplexType(dtype)) return false;
  return detail::dispatch_all(toRealValueType(dtype), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (isIntegral(true)) return integer_ >= Limits::min() && integer_ <= Limits::max();
      return real_ >= static_cast<double>(Limits::min()) && real_ < std::ldexp(1.0, Limits::digits);
    } else {
      const auto stays_finite = [](double part) {
        return !std::isfinite(part) ||
               std::isfinite(detail::convert<double>(detail::convert<T>(part)));
      };
      return stays_finite(real_) && stays_finite(imag_);
    }
  });
}

Scalar Scalar::operator-() const {
  SPOOLGRAD_CHECK(!isBoolean(), "cannot negate the bool ", *this);
  if (isComplex()) return -toComplexDouble();
  return isFloatingPoint() || integer_ == INT64_MIN ? Scalar(-real_) : Scalar(-integer_);
}

void Scalar::check_fits(ScalarType dtype) const {
  SPOOLGRAD_CHECK(fits(dtype), "the value ", *this, " cannot be converted to ", dtype,
                  " without overflow");
}

uint64_t Scalar::to_unsigned(int bits) const {
  // An unsigned value past int64 counts as floating, but has its exact bits in integer_.
  const bool is_huge = isFloatingPoint() && integer_ < 0;
  SPOOLGRAD_CHECK(
      imag_ == 0 && real_ > -1 && (is_huge ? bits == 64 : real_ < std::ldexp(1.0, bits)),
      "the value ", *this, " cannot be converted to uint", bits, " without overflow");
  return isIntegral(true) || is_huge ? static_cast<uint64_t>(integer_)
                                     : static_cast<uint64_t>(real_);
}

std::ostream& operator<<(std::ostream& out, const Scalar& value) {
  if (value.isBoolean()) return out << (value.toBool() ? "true" : "false");
  if (value.isComplex()) return out << value.toComplexDouble();
  return value.isFloatingPoint() ? out << value.toDouble() : out << value.toLong();
}

detail::Element detail::to_element(const Scalar& value, ScalarType dtype) {
  Element element{};
  dispatch_all(dtype, [&]<class T>(std::type_identity<T>) {
    const T converted =
        value.isIntegral(true) ? convert<T>(value.toLong()) : convert<T>(value.toComplexDouble());
    std::memcpy(element.bytes, &converted, sizeof(T));
  });
  return element;
}

Scalar detail::from_element(const void* address, ScalarType dtype) {
  return dispatch_all(dtype, [&]<class T>(std::type_identity<T>) {
    return Scalar(*static_cast<const T*>(address));
  });
}

}  // namespace spoolgrad
