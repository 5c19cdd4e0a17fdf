#pragma once

// The conversions of IEEE half precision.

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline unsigned short __half_as_ushort(__half value) { return value.bits; }

/// Rounds to nearest, with ties to even. Every NaN becomes 0x7FFF.
__half __float2half_rn(float value);
float __half2float(__half value);
