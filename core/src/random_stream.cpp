#include "core/src/random_stream.h"

#include <algorithm>
#include <cmath>

namespace spoolgrad::detail {
namespace {

constexpr uint32_t kWords = RandomStream::kWords;
constexpr uint32_t kLag = 397;

uint32_t twist(uint32_t word, uint32_t next, uint32_t lagged) {
  const uint32_t joined = (word & 0x80000000U) | (next & 0x7fffffffU);
  return lagged ^ (joined >> 1) ^ (-(next & 1U) & 0x9908b0dfU);
}

/// Replaces every word. The indices wrap around, and the loops are split where they do.
void renew(uint32_t* words) {
  for (size_t i = 0; i < kWords - kLag; ++i) {
    words[i] = twist(words[i], words[i + 1], words[i + kLag]);
  }
  for (size_t i = kWords - kLag; i < kWords - 1; ++i) {
    words[i] = twist(words[i], words[i + 1], words[i + kLag - kWords]);
  }
  words[kWords - 1] = twist(words[kWords - 1], words[0], words[kLag - 1]);
}

/// Spreads the bits of a word evenly on its way out.
uint32_t temper(uint32_t word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680U;
  word ^= (word << 15) & 0xefc60000U;
  return word ^ (word >> 18);
}

}  // namespace

RandomStream::RandomStream(uint64_t initial_seed) : seed(initial_seed) {
  words[0] = static_cast<uint32_t>(initial_seed);  // PyTorch too drops the high half
  for (uint32_t i = 1; i < kWords; ++i) {
    words[i] = 1812433253U * (words[i - 1] ^ (words[i - 1] >> 30)) + i;
  }
}

void RandomStream::take(uint32_t* out, int64_t count) {
  while (count > 0) {
    if (used == kWords) {
      renew(words);
      used = 0;
    }
    const int64_t run = std::min<int64_t>(count, kWords - used);
    const uint32_t* unused = words + used;
    for (int64_t i = 0; i < run; ++i) out[i] = temper(unused[i]);
    used += run;
    out += run;
    count -= run;
  }
}

void RandomStream::skip(int64_t count) {
  for (count += used; count > kWords; count -= kWords) renew(words);
  used = static_cast<uint32_t>(count);
}

bool RandomStream::is_valid() const {
  // Words that are all zero would stay so for ever. Of the first, only the top bit counts.
  const auto nonzero = [](uint32_t word) { return word != 0; };
  const bool alive = nonzero(words[0] >> 31) || std::any_of(words + 1, words + kWords, nonzero);
  return alive && used <= kWords && has_spare_normal <= 1 && std::isfinite(spare_normal);
}

}  // namespace spoolgrad::detail
