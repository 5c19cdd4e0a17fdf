#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ops/src/cpu/simd/math.h"
#include "ops/src/cpu/simd/normal.h"
#include "ops/src/formulas/kernel_table.h"
#include "ops/src/kernels/flat_loop.h"

// The elementwise kernel. A formula is compiled into one small loop over contiguous elements of one
// dtype. Strides, conversions and threads are the same for all formulas, and live in map.cpp.

namespace spoolgrad::cpu {

using MapLoop = FlatLoop::Function;

template <class Part, class T, size_t... K>
void map_loop(void* result, const void* const* arguments, unsigned repeated, int64_t count) {
  using V = Vec<T>;
  T* out = static_cast<T*>(result);
  const T* in[] = {static_cast<const T*>(arguments[K])...};
  const auto is_repeated = [repeated](size_t k) { return (repeated >> k & 1U) != 0; };

  const int64_t whole = count & -V::kLanes, rest = count - whole;
  const int64_t moves[] = {static_cast<int64_t>(is_repeated(K)) - 1 ...};
  if (whole > 0) {
    // A repeated argument is read again and again from one register's worth of copies.
    T copies[sizeof...(K)][V::kLanes];
    (V(*in[K]).store(copies[K]), ...);
    const T* from[] = {(is_repeated(K) ? copies[K] : in[K])...};
    for (int64_t i = 0; i < whole; i += V::kLanes) {
      Part::template apply<V>(V::load(from[K] + (i & moves[K]))...).store(out + i);
    }
  }
  // The tail goes through the same formula, so an element's position never changes its bits. The
  // idle lanes repeat its first element. Few branches keep the many copies of this quick to
  // compile.
  if (rest == 0) return;
  V tail[] = {V(in[K][whole & moves[K]])...};
  if (rest > 1) {
    ((tail[K] = V(packet::load_first(in[K] + (whole & moves[K]), static_cast<int>(rest & moves[K]),
                                     tail[K].lanes()))),
     ...);
  }
  Part::template apply<V>(tail[K]...).store_partial(out + whole, rest);
}

/// Runs `loop` on the elements [first, count), which are fewer than fill a register, through padded
/// copies of them.
template <class T>
[[gnu::noinline]] void map_padded(MapLoop loop, T* result, const void* const* arguments,
                                  size_t argument_count, unsigned repeated, int64_t first,
                                  int64_t count) {
  constexpr int kLanes = Vec<T>::kLanes;
  T padded[kernels::LoopPlan::kMaxOperands][kLanes];
  const void* places[kernels::LoopPlan::kMaxOperands];
  for (size_t k = 0; k < argument_count; ++k) {
    const T* from = static_cast<const T*>(arguments[k]);
    const bool is_repeated = (repeated >> k & 1U) != 0;
    std::fill_n(padded[k], kLanes, from[is_repeated ? 0 : first]);
    if (!is_repeated) std::copy(from + first, from + count, padded[k]);
    places[k] = padded[k];
  }
  loop(padded[argument_count], places, 0, kLanes);
  std::copy_n(padded[argument_count], count - first, result + first);
}

/// `argument`, or if that is one repeated element, a register's worth of `copies` of it.
template <class T>
[[gnu::noinline]] const T* whole_register_of(const T* argument, bool is_repeated, T* copies) {
  if (!is_repeated) return argument;
  std::fill_n(copies, Vec<T>::kLanes, *argument);
  return copies;
}

// A complex formula is long, and a second copy of it for the tail would be slow to compile.
template <class Part, class T, size_t... K>
void complex_map_loop(void* result, const void* const* arguments, unsigned repeated,
                      int64_t count) {
  using V = Vec<T>;
  T* out = static_cast<T*>(result);
  T copies[sizeof...(K)][V::kLanes];
  const T* from[] = {
      whole_register_of(static_cast<const T*>(arguments[K]), repeated >> K & 1U, copies[K])...};
  const int64_t moves[] = {static_cast<int64_t>(repeated >> K & 1U) - 1 ...};
  const int64_t whole = count & -V::kLanes;
  for (int64_t i = 0; i < whole; i += V::kLanes) {
    Part::template apply<V>(V::load_shuffled(from[K] + (i & moves[K]))...).store_shuffled(out + i);
  }
  if (whole < count) {
    map_padded(complex_map_loop<Part, T, K...>, out, arguments, sizeof...(K), repeated, whole,
               count);
  }
}

struct LoopMaker {
  using Function = MapLoop;

  template <class Part, class T>
  static constexpr MapLoop make() {
    return []<size_t... K>(std::index_sequence<K...>) {
      if constexpr (kernels::ComplexNumber<T>) {
        return MapLoop(complex_map_loop<Part, T, K...>);
      } else {
        return MapLoop(map_loop<Part, T, K...>);
      }
    }
    (std::make_index_sequence<Part::kArguments>());
  }
};

/// The loops of all formulas, defined in map_0.cpp to map_3.cpp.
using LoopTable = formulas::KernelTable<LoopMaker>;
extern const LoopTable kLoops0, kLoops1, kLoops2, kLoops3;

}  // namespace spoolgrad::cpu
