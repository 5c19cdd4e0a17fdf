#pragma once

#include <cstdint>

namespace spoolgrad {

/// An element of a float16 tensor: IEEE half precision, for storage. It converts to and from float.
struct Half {
  Half() = default;
  Half(float value);
  operator float() const;

  /// The bits.
  uint16_t x;
};

/// An element of a bfloat16 tensor: the upper half of a float, rounded to nearest even.
struct BFloat16 {
  BFloat16() = default;
  BFloat16(float value);
  operator float() const;

  /// The bits.
  uint16_t x;
};

}  // namespace spoolgrad
