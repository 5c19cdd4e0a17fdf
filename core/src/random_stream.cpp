#include "core/src/random_stream.h"

#include <algorithm>
#include <cmath>

namespace spoolgrad::detail {

RandomStream::RandomStream(uint64_t initial_seed) : seed(initial_seed) {
  words[0] = static_cast<uint32_t>(initial_seed);  // PyTorch too drops the high half
  for (uint32_t i = 1; i < kWords; ++i) {
    words[i] = 1812433253U * (words[i - 1] ^ (words[i - 1] >> 30)) + i;
  }
}

void RandomStream::skip(int64_t count) {
  for (count += used; count > kWords; count -= kWords) renew();
  used = static_cast<uint32_t>(count);
}

bool RandomStream::is_valid() const {
  // Words that are all zero would stay so for ever. Of the first, only the top bit counts.
  const auto nonzero = [](uint32_t word) { return word != 0; };
  const bool alive = nonzero(words[0] >> 31) || std::any_of(words + 1, words + kWords, nonzero);
  return alive && used <= kWords && has_spare_normal <= 1 && std::isfinite(spare_normal);
}

}  // namespace spoolgrad::detail
