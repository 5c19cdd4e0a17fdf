#pragma once

#include <spoolgrad/core/half.h>

#include <bit>
#include <cstdint>

// Between float and float16: by the processor's instructions where it has them, else by Eigen.

#if defined(__F16C__)

#include <immintrin.h>

namespace spoolgrad::detail {
inline float cast_half(Half value) { return _cvtsh_ss(value.x); }
inline Half cast_half(float value) {
  return std::bit_cast<Half>(static_cast<uint16_t>(
      _mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT))));
}
}  // namespace spoolgrad::detail

#else

#include <Eigen/Core>

namespace spoolgrad::detail {
inline float cast_half(Half value) { return Eigen::numext::bit_cast<Eigen::half>(value.x); }
inline Half cast_half(float value) {
  return std::bit_cast<Half>(Eigen::numext::bit_cast<uint16_t>(Eigen::half(value)));
}
}  // namespace spoolgrad::detail

#endif
