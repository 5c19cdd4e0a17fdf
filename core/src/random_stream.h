#pragma once

#include <cstddef>
#include <cstdint>

namespace spoolgrad::detail {

/// A position in the CPU's stream of random words: the 32-bit Mersenne Twister, as in
/// std::mt19937, but with its words handed out by the block, so that the loops that make them
/// vectorise.
struct RandomStream {
  static constexpr uint32_t kWords = 624;

  explicit RandomStream(uint64_t initial_seed);

  /// Replaces every word. The indices wrap around, and the loops are split where they do.
  void renew() {
    constexpr size_t kLag = 397;
    const auto twist = [this](size_t i, size_t next, size_t lagged) {
      const uint32_t joined = (words[i] & 0x80000000U) | (words[next] & 0x7fffffffU);
      words[i] = words[lagged] ^ (joined >> 1) ^ (-(joined & 1U) & 0x9908b0dfU);
    };
    for (size_t i = 0; i < kWords - kLag; ++i) twist(i, i + 1, i + kLag);
    for (size_t i = kWords - kLag; i < kWords - 1; ++i) twist(i, i + 1, i + kLag - kWords);
    twist(kWords - 1, 0, kLag - 1);
  }

  /// Moves past `count` words, which is many times faster than drawing them.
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
