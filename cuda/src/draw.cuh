#pragma once

#include <cstdint>

#include "core/src/philox.h"
#include "cuda/src/enqueue.cuh"

// Random numbers in a kernel. The generator's state is read from the GPU's memory, and moved on by
// the GPU. So the launches of a draw are the same every time, and a CUDA Graph that replays them
// gets the fresh numbers that a plain call would.

namespace spoolgrad::cuda {

using detail::PhiloxStream;

/// How many words fraction<T> uses.
template <class T>
inline constexpr int kWordsOf = sizeof(T) / sizeof(uint32_t);

__device__ inline uint64_t long_word(const uint32_t* words) {
  return uint64_t{words[0]} << 32 | words[1];
}

/// A float or a double in [0, 1), with as many random bits as it has digits.
template <class T>
__device__ T fraction(const uint32_t* words) {
  if constexpr (kWordsOf<T> == 1) {
    return static_cast<float>(words[0] >> 8) * 0x1p-24F;
  } else {
    return static_cast<double>(long_word(words) >> 11) * 0x1p-53;
  }
}

// A thread's block of four words serves positions a warp apart, so that the threads of a warp write
// neighbouring elements.
template <class Use>
__global__ void draw_words(Fault fault, PhiloxStream* stream, int64_t count, int64_t blocks,
                           const __grid_constant__ Use use) {
  if (fault.is_raised()) return;
  constexpr int kServed = 4 / Use::kWords;
  const PhiloxStream state = *stream;
  for (const int64_t index : grid_stride(blocks)) {
    const PhiloxStream::Block block = state.block(index);
    const int64_t lane = index & (kWarpSize - 1);
#pragma unroll
    for (int i = 0; i < kServed; ++i) {
      const int64_t position = (index - lane) * kServed + i * kWarpSize + lane;
      if (position < count) use(position, block.words + i * Use::kWords);
    }
  }
  if (is_last_at_work(fault)) stream->offset = state.offset + 1;
}

/// Calls `use(position, words)` on the device for each position in [0, count), with `Use::kWords`
/// fresh words: 1, 2 or 4. Then moves the stream on.
template <class Use>
void draw_each(PhiloxStream* stream, int64_t count, const Use& use) {
  if (count == 0) return;
  const int64_t blocks = divide_up(count, kWarpSize * 4 / Use::kWords) * kWarpSize;
  enqueue(draw_words<Use>, grid_for(blocks), stream, count, blocks, use);
}

}  // namespace spoolgrad::cuda
