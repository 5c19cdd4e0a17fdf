#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "core/src/random_stream.h"
#include "ops/src/lane/libm.h"

// From the words of the CPU's stream to real numbers, as PyTorch makes them.

namespace spoolgrad::cpu {

using detail::RandomStream;

/// Spreads the bits of a word evenly on its way out.
inline uint32_t temper(uint32_t word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680U;
  word ^= (word << 15) & 0xefc60000U;
  return word ^ (word >> 18);
}

inline void draw_words(RandomStream& stream, uint32_t* out, int64_t count) {
  while (count > 0) {
    if (stream.used == RandomStream::kWords) {
      stream.renew();
      stream.used = 0;
    }
    const int64_t run = std::min<int64_t>(count, RandomStream::kWords - stream.used);
    const uint32_t* unused = stream.words + stream.used;
    for (int64_t i = 0; i < run; ++i) out[i] = temper(unused[i]);
    stream.used += run;
    out += run;
    count -= run;
  }
}

inline constexpr int kDrawsAtOnce = 256;

/// Up to kDrawsAtOnce numbers in [0, 1), from the low 24 bits of one word or the low 53 of two.
inline void draw_fractions(RandomStream& stream, float* out, int64_t count) {
  uint32_t words[kDrawsAtOnce];
  draw_words(stream, words, count);
  for (int64_t i = 0; i < count; ++i) {
    out[i] = static_cast<float>(static_cast<int32_t>(words[i] & 0xffffffU)) * 0x1p-24F;
  }
}

inline void draw_fractions(RandomStream& stream, double* out, int64_t count) {
  uint32_t words[2 * kDrawsAtOnce];
  draw_words(stream, words, 2 * count);
  for (int64_t i = 0; i < count; ++i) {
    out[i] = static_cast<int32_t>(words[2 * i] & 0x1fffffU) * 0x1p-21 + words[2 * i + 1] * 0x1p-53;
  }
}

/// One normal number by the Box-Muller transform, which makes two and keeps the other for later.
inline double next_normal(RandomStream& stream) {
  if (std::exchange(stream.has_spare_normal, 0) != 0) return stream.spare_normal;
  double fractions[2];
  draw_fractions(stream, fractions, 2);
  const double angle = 2 * std::numbers::pi * fractions[0];
  const double radius = std::sqrt(-2 * std::log1p(-fractions[1]));
  stream.has_spare_normal = 1;
  stream.spare_normal = radius * kernels::libm::sin(angle);
  return radius * kernels::libm::cos(angle);
}

}  // namespace spoolgrad::cpu
