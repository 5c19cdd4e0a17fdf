#pragma once

#include <cstdint>
#include "core/src/kernel_kind.h"

namespace spoolgrad::detail {

/// A position in a GPU's stream of random words: Philox4x32-10 (Salmon and others, 2011). It is a
/// small cipher that scrambles a counter, with the seed as its key. So any thread can compute any
/// words with no regard for the others, and they do not depend on how the work is divided.
struct PhiloxStream {
  static constexpr auto kKind = KernelKind::kSetting;

  struct Block {
    uint32_t words[4];
  };

  /// One of the 2^64 blocks that the present draw may use.
  constexpr Block block(uint64_t index) const {
    Block counter{{low(index), high(index), low(offset), high(offset)}};
    uint32_t key[2] = {low(seed), high(seed)};
    for (int round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * counter.words[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * counter.words[2];
      counter = {{high(second) ^ counter.words[1] ^ key[0], low(second),
                  high(first) ^ counter.words[3] ^ key[1], low(first)}};
      key[0] += 0x9E3779B9;
      key[1] += 0xBB67AE85;
    }
    return counter;
  }

  uint64_t seed;
  /// How many draws there have been, each of a whole tensor.
  uint64_t offset = 0;

 private:
  static constexpr uint32_t low(uint64_t bits) { return static_cast<uint32_t>(bits); }
  static constexpr uint32_t high(uint64_t bits) { return static_cast<uint32_t>(bits >> 32); }
};

}  // namespace spoolgrad::detail
