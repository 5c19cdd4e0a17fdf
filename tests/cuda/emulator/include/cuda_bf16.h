#pragma once

// The conversions of bfloat16.

struct __nv_bfloat16 {
  unsigned short bits;
};

inline __nv_bfloat16 __ushort_as_bfloat16(unsigned short bits) { return {bits}; }
inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 value) { return value.bits; }

/// Rounds to nearest, with ties to even. Every NaN becomes 0x7FFF.
__nv_bfloat16 __float2bfloat16_rn(float value);
float __bfloat162float(__nv_bfloat16 value);
