#include <spoolgrad/core/half.h>

#include "core/src/half_bits.h"

namespace spoolgrad {

Half::Half(float value) : Half(detail::to_half(value)) {}
Half::operator float() const { return detail::to_float(*this); }

BFloat16::BFloat16(float value) : BFloat16(detail::to_bfloat16(value)) {}
BFloat16::operator float() const { return detail::to_float(*this); }

}  // namespace spoolgrad
