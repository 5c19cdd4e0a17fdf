#include <spoolgrad/core/half.h>

#include "core/src/dtypes.h"
#include "core/src/half_cast.h"

namespace spoolgrad {

Half::Half(float value) : Half(detail::cast_half(value)) {}
Half::operator float() const { return detail::cast_half(*this); }

BFloat16::BFloat16(float value) : BFloat16(detail::convert<BFloat16>(value)) {}
BFloat16::operator float() const { return detail::convert<float>(*this); }

}  // namespace spoolgrad
