#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cuda/src/enqueue.cuh"
#include "cuda/src/walk.cuh"
#include "ops/src/lane/sort_item.h"

// A merge sort of many lines at once. Two sorted runs are merged with a thread for each item: its
// new place is its place in its own run, plus the number of smaller items in the other, which a
// binary search finds. No two items are equal, so no two threads choose the same place.
//
// Runs of up to a tile are merged in shared memory by one launch. After that each doubling is a
// launch. If only the first few of a line are wanted, the rest of each run is dropped on the way.

namespace spoolgrad::cuda {

using kernels::SortItem;

/// How a line is cut into sorted runs, and how what is kept of them is packed into memory.
struct Runs {
  /// How many items a run keeps, unless it is the last of its line, which may have fewer.
  constexpr int64_t kept() const { return wanted < width ? wanted : width; }
  constexpr int64_t size_of(int64_t run) const {
    const int64_t left = length - run * width;
    return left < 0 ? 0 : left < kept() ? left : kept();
  }
  /// How many items a line keeps. Merging never raises it.
  constexpr int64_t stored() const { return length / width * kept() + size_of(length / width); }

  int64_t lines;
  int64_t length;
  int64_t wanted;
  int64_t width;
};

/// How many of the sorted items are smaller than `item`.
template <class Index>
__device__ Index count_below(const SortItem* sorted, Index size, SortItem item) {
  Index below = 0;
  while (size > 0) {
    const Index half = size / 2;
    const bool is_smaller = sorted[below + half] < item;
    below += is_smaller ? half + 1 : 0;
    size = is_smaller ? size - half - 1 : half;
  }
  return below;
}

class MergeSort {
 public:
  static constexpr int kPerThread = 4;
  static constexpr int kTile = kPerThread * kBlockSize;

  /// For the first `wanted` items of each line. None of the three is 0.
  MergeSort(int64_t lines, int64_t length, int64_t wanted)
      : runs_{lines, length, wanted, power_of_two(length)} {}

  /// How far apart the lines of the result are. If all items are wanted, that is the length.
  int64_t stride() const { return runs_.stored(); }
  /// The memory that it needs, for two copies of the runs if it has to merge them.
  size_t buffer_bytes() const {
    return (runs_.width < runs_.length ? 2 : 1) * runs_.lines * stride() * sizeof(SortItem);
  }

  /// Sorts by `key_of(line, position)`. Returns where in `buffer` the result will be.
  template <class KeyOf>
  SortItem* enqueue_sort(const KeyOf& key_of, SortItem* buffer) const;

 private:
  static int64_t power_of_two(int64_t items) {
    return std::bit_ceil(static_cast<unsigned>(std::min<int64_t>(items, kTile)));
  }
  SortItem* enqueue_merges(SortItem* buffer) const;

  Runs runs_;
};

// Lines are padded to whole runs with items that sort last, so a tile holds many short lines or a
// piece of a long one. An item stays in its thread's registers, and only its place changes.
template <class KeyOf>
__global__ void sort_tiles(Fault fault, Runs runs, Divider padded_length, int64_t tiles,
                           KeyOf key_of, SortItem* sorted) {
  if (fault.is_raised()) return;
  constexpr int kPerThread = MergeSort::kPerThread;
  __shared__ SortItem tile[MergeSort::kTile];
  const int run_width = static_cast<int>(runs.width);
  const int64_t stride = runs.stored();
  for (const int64_t number : block_stride(tiles)) {
    SortItem items[kPerThread];
    int places[kPerThread];
    int64_t lines[kPerThread];
#pragma unroll
    for (int i = 0; i < kPerThread; ++i) {
      places[i] = i * blockDim.x + threadIdx.x;
      const auto [line, position] =
          padded_length.divide(number * kPerThread * blockDim.x + places[i]);
      const bool is_real = line < runs.lines && position < runs.length;
      items[i] = {is_real ? key_of(line, position) : UINT64_MAX, position};
      lines[i] = is_real ? line : -1;
    }

    for (int width = 1; width < run_width; width *= 2) {
      __syncthreads();  // others may still be searching the tile
#pragma unroll
      for (int i = 0; i < kPerThread; ++i) tile[places[i]] = items[i];
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kPerThread; ++i) {
        const int other_run = (places[i] & -width) ^ width;
        places[i] = (places[i] & ~width) + count_below(tile + other_run, width, items[i]);
      }
    }

#pragma unroll
    for (int i = 0; i < kPerThread; ++i) {
      const int rank = places[i] & (run_width - 1);
      const int64_t run = items[i].position / MergeSort::kTile;
      if (lines[i] < 0 || rank >= runs.kept()) continue;
      sorted[lines[i] * stride + run * runs.kept() + rank] = items[i];
    }
  }
}

template <class KeyOf>
SortItem* MergeSort::enqueue_sort(const KeyOf& key_of, SortItem* buffer) const {
  const int64_t padded_length = divide_up(runs_.length, runs_.width) * runs_.width;
  const int64_t slots = runs_.lines * padded_length;
  const int threads = threads_for(power_of_two(slots) / kPerThread);
  const int64_t tiles = divide_up(slots, threads * kPerThread);
  enqueue(sort_tiles<KeyOf>, {blocks_for(tiles), threads}, runs_, Divider(padded_length), tiles,
          key_of, buffer);
  return enqueue_merges(buffer);
}

}  // namespace spoolgrad::cuda
