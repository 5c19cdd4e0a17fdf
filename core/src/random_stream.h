#pragma once

#include <cstdint>

namespace spoolgrad::detail {

/// A position in the CPU's stream of random words: the 32-bit Mersenne Twister, as in
/// std::mt19937, but with its words handed out by the block, so that the loops that make them
/// vectorise.
struct RandomStream {
  static constexpr uint32_t kWords = 624;

  explicit RandomStream(uint64_t initial_seed);

  /// Writes the next `count` words to `out`.
  void take(uint32_t* out, int64_t count);
  /// Moves past them, which is many times faster.
  void skip(int64_t count);

  /// Whether these bytes are a position that some seed leads to, as far as one can tell.
  bool is_valid() const;

  uint64_t seed;
  uint32_t words[kWords];
  uint32_t used = kWords;

  /// Normal numbers are made in pairs. One that is left over waits here for the next call.
  uint32_t has_spare_normal = 0;
  double spare_normal = 0;
};

}  // namespace spoolgrad::detail
