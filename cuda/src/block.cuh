#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda/src/enqueue.cuh"
#include "ops/src/lane/lane.h"

// How the threads of a block combine one value each. The order of combining depends on the threads'
// numbers alone, so a result repeats bit for bit, and every thread gets the same bits.
//
// A value is any trivial struct or number. `combine(a, b)` must be associative, but need not be
// commutative: `a` comes from the lower threads. A block is whole warps. All of its threads must
// call together; one with nothing to give passes a value that changes nothing.

namespace spoolgrad::cuda {

/// Combiners for numbers. Integers wrap, and NaN wins.
struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return (kernels::Lane<T>(a) + b).value();
    } else {
      return a + b;
    }
  }
};
struct Times {
  template <class T>
  __device__ T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return (kernels::Lane<T>(a) * b).value();
    } else {
      return a * b;
    }
  }
};
struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return maximum(kernels::Lane<T>(a), b).value();
  }
};
struct Smaller {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return minimum(kernels::Lane<T>(a), b).value();
  }
};

/// Threads of a block that work together: `size` of them, whose numbers are `spacing` apart. Both
/// are powers of two. With a spacing, neighbouring threads belong to different teams.
struct Team {
  int size;
  int spacing = 1;
};

/// What a scan tells a thread: the values of those before it combined, and the values of all.
template <class T>
struct Scanned {
  T before;
  T total;
};

/// The value of the lane whose number differs from the caller's in the bits of `distance`. The
/// hardware moves registers between lanes one word at a time, with no trip through memory.
template <class T>
__device__ T shuffle_xor(T value, int distance) {
  static_assert(std::is_trivial_v<T>);
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  for (uint32_t& word : words) word = __shfl_xor_sync(0xffffffffU, word, distance);
  memcpy(&value, words, sizeof(T));
  return value;
}

namespace block_detail {

// A butterfly. At each step a group of lanes swaps totals with its neighbour, and the two become
// one group. After five steps the whole warp is one.
template <class T, class Combine>
__device__ Scanned<T> within_warp(Scanned<T> own, Combine combine, Team team) {
  const int extent = team.size * team.spacing;
  for (int distance = team.spacing; distance < extent && distance < kWarpSize; distance *= 2) {
    const T other = shuffle_xor(own.total, distance);
    const bool is_upper = (threadIdx.x & distance) != 0;
    if (is_upper) own.before = combine(other, own.before);
    own.total = combine(is_upper ? other : own.total, is_upper ? own.total : other);
  }
  return own;
}

// One array for each type, whatever the number of calls in a kernel.
template <class T, int kSlots>
__device__ T* shared_slots() {
  __shared__ T slots[kSlots];
  return slots;
}

// Shuffles stop at the warp's edge, so the warps leave their totals in shared memory. They are
// few, and each thread then combines those of its team for itself.
template <int kSlots, class T, class Combine>
__device__ Scanned<T> within_block(Scanned<T> own, Combine combine, Team team) {
  own = within_warp(own, combine, team);
  const int extent = team.size * team.spacing;
  if (team.size == 1 || extent <= kWarpSize) return own;

  // A "group" is the members that the shuffles have joined. Each has a slot.
  const int thread = threadIdx.x;
  const int spacing = team.spacing;
  const int step = spacing > kWarpSize ? spacing : kWarpSize;
  const int column = thread & (spacing - 1);
  const auto slot_of = [=](int at) {
    return spacing >= kWarpSize ? at : at / kWarpSize * spacing + column;
  };
  const int own_group = (thread & -step) + column;
  const int first_group = thread - thread % extent + column;

  T* slots = shared_slots<T, kSlots>();
  __syncthreads();  // an earlier call may still be reading the slots
  if (thread == own_group) slots[slot_of(thread)] = own.total;
  __syncthreads();
  T total = slots[slot_of(first_group)];
  for (int group = first_group + step; group < first_group + extent; group += step) {
    if (group == own_group) own.before = combine(total, own.before);
    total = combine(total, slots[slot_of(group)]);
  }
  return {own.before, total};
}

}  // namespace block_detail

// A reduction is a scan whose `before` nobody reads, and the compiler drops.

/// Combines the values of each team, in a block of at most `kThreads` threads. It takes that many
/// values' worth of shared memory.
template <int kThreads, class T, class Combine>
__device__ T team_reduce(T value, Combine combine, Team team) {
  return block_detail::within_block<kThreads, T>({value, value}, combine, team).total;
}

/// `neutral` is what the first of a team finds before it.
template <int kThreads, class T, class Combine>
__device__ Scanned<T> team_scan(T value, T neutral, Combine combine, Team team) {
  return block_detail::within_block<kThreads, T>({neutral, value}, combine, team);
}

}  // namespace spoolgrad::cuda
