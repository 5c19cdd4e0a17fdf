#include "ops/src/kernels/max_pool.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/every_other.h"
#include "ops/src/cpu/gemm/tile.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Interval;
using kernels::MaxPool;
using kernels::Slide;
using Floats = Vec<float>;
using Positions = Vec<int32_t>;

constexpr int64_t kPoolLanes = Floats::kLanes;

/// A thread's planes.
template <class T>
struct Share {
  int64_t planes;
  const T* input;
  T* values;
  int32_t* positions;
};

/// Pools the windows [begin, end) of a row, one at a time.
template <class T>
void pool_singly(const MaxPool& pool, const Share<T>& share, int64_t plane, int64_t y,
                 Interval windows) {
  const T* input = share.input + plane * pool.rows.input * pool.columns.input;
  const int64_t row = (plane * pool.rows.output + y) * pool.columns.output;
  for (int64_t x = windows.begin; x < windows.end; ++x) {
    const int64_t winner = pool.winner(input, y, x);
    share.values[row + x] = input[winner];
    if (share.positions != nullptr) share.positions[row + x] = static_cast<int32_t>(winner);
  }
}

/// The maximum so far of each of a vector of neighbouring windows, and its position.
struct Maxima {
  void enter(Floats value, Positions position, Floats::Mask wins) {
    best = where(wins, value, best);
    chosen = where(wins, position, chosen);
  }

  Floats best;
  Positions chosen;
};

/// Windows of 2 by 2 that tile the image, which is by far the most common pooling. `corner` holds
/// the position of each window's first element.
[[gnu::always_inline]] inline Maxima halve(const float* first, int64_t width, Positions corner) {
  const auto half = [&](int64_t row, int64_t k) {
    return Floats::load(first + row + k * kPoolLanes);
  };
  Maxima maxima{every_other<0>(half(0, 0), half(0, 1)), corner};
  const auto enter = [&](Floats value, int64_t offset) {
    maxima.enter(value, corner + offset, MaxPool::beats(value, maxima.best));
  };
  enter(every_other<1>(half(0, 0), half(0, 1)), 1);
  enter(every_other<0>(half(width, 0), half(width, 1)), width);
  enter(every_other<1>(half(width, 0), half(width, 1)), width + 1);
  return maxima;
}

[[gnu::always_inline]] inline Floats load_with_stride(const float* first, int64_t stride) {
  if (stride == 1) return Floats::load(first);
  if (stride == 2) return every_other<0>(Floats::load(first), Floats::load(first + kPoolLanes));
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Floats(Floats::Register{first[kLane * stride]...});
  }
  (std::make_integer_sequence<int, kPoolLanes>());
}

/// Any windows. `left` holds the column of each one's first tap.
[[gnu::always_inline]] inline Maxima slide(const MaxPool& pool, const float* plane, int64_t y,
                                           Interval us, int64_t x, Positions left) {
  const Slide& columns = pool.columns;
  Maxima maxima{0, -1};
  for (int64_t u = us.begin; u < us.end; ++u) {
    const int64_t row = pool.rows.source(y, u) * columns.input;
    for (int64_t v = 0; v < columns.taps; ++v) {
      const Floats value = load_with_stride(plane + (row + columns.source(x, v)), columns.stride);
      const Positions column = left + v * columns.dilation;
      const auto inside = (column > -1) & (column < columns.input);
      maxima.enter(value, column + row,
                   inside & (MaxPool::beats(value, maxima.best) | (maxima.chosen < 0)));
    }
  }
  return maxima;
}

/// A vector of windows at a time. Its loads and stores may run over into neighbouring rows: what
/// they read there is ignored, and what they write is written again later.
template <bool kHalves>
void pool_by_vectors(const MaxPool pool, const Share<float> share) {
  const Slide& columns = pool.columns;
  const int64_t plane_size = pool.rows.input * columns.input;
  const int64_t last_load = share.planes * plane_size - columns.stride * kPoolLanes;
  int32_t counting[kPoolLanes];
  std::iota(counting, counting + kPoolLanes, 0);
  const Positions lefts = Positions::load(counting) * columns.stride;

  int64_t row = 0;
  const int64_t results = share.planes * pool.rows.output * columns.output;
  for (int64_t plane = 0; plane < share.planes; ++plane) {
    const int64_t origin = plane * plane_size;
    for (int64_t y = 0; y < pool.rows.output; ++y, row += columns.output) {
      const Interval us = kHalves ? Interval{0, 2} : pool.rows.taps_inside(y);
      const int64_t top =
          kHalves ? 2 * y * columns.input : pool.rows.source(y, us.begin) * columns.input;
      const int64_t span =
          (us.end - 1 - us.begin) * pool.rows.dilation * columns.input + columns.reach() - 1;
      for (int64_t x = 0; x < columns.output; x += kPoolLanes) {
        const int64_t left = kHalves ? 2 * x : columns.source(x, 0);
        const int64_t first = origin + top + left;
        if (first < 0 || first + span > last_load) [[unlikely]] {
          pool_singly(pool, share, plane, y, {x, std::min(x + kPoolLanes, columns.output)});
          continue;
        }
        const Maxima maxima = kHalves
                                  ? halve(share.input + first, columns.input, lefts + (top + left))
                                  : slide(pool, share.input + origin, y, us, x, lefts + left);
        const int64_t remaining = results - (row + x);
        store_lanes(maxima.best, share.values + row + x, remaining);
        if (share.positions != nullptr)
          store_lanes(maxima.chosen, share.positions + row + x, remaining);
      }
    }
  }
}

bool halves(const Slide& s) {
  return s.taps == 2 && s.stride == 2 && s.dilation == 1 && s.padding == 0 &&
         2 * s.output <= s.input;
}

template <class T>
void pool_share(const MaxPool& pool, const Share<T>& share) {
  if constexpr (std::is_same_v<T, float>) {
    if (halves(pool.rows) && halves(pool.columns)) return pool_by_vectors<true>(pool, share);
    if (pool.columns.output > 2) return pool_by_vectors<false>(pool, share);
  }
  for (int64_t plane = 0; plane < share.planes; ++plane) {
    for (int64_t y = 0; y < pool.rows.output; ++y) {
      pool_singly(pool, share, plane, y, {0, pool.columns.output});
    }
  }
}

}  // namespace

template <>
void run(const MaxPool& kernel, Pointers data) {
  const int64_t inputs = kernel.rows.input * kernel.columns.input;
  const int64_t outputs = kernel.rows.output * kernel.columns.output;
  detail::dispatch<float, double, int32_t, int64_t>(
      "max_pool", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        auto* positions = data.get<int32_t>(1);
        detail::parallel_for(kernel.planes, inputs + 4 * outputs, [&](int64_t begin, int64_t end) {
          pool_share<T>(kernel, {end - begin, data.get<T>(2) + begin * inputs,
                                 data.get<T>(0) + begin * outputs,
                                 positions != nullptr ? positions + begin * outputs : nullptr});
        });
      });
}

template <>
void run(const kernels::MaxPoolBackward& kernel, Pointers data) {
  const MaxPool& pool = kernel.forward;
  const int64_t inputs = pool.rows.input * pool.columns.input;
  const int64_t outputs = pool.rows.output * pool.columns.output;
  detail::dispatch<float, double>("max_pool", pool.dtype, [&]<class T>(std::type_identity<T>) {
    parallel_for_each(pool.planes, inputs + 4 * outputs, [&](int64_t plane) {
      T* result = data.get<T>(0) + plane * inputs;
      const int32_t* positions = data.get<int32_t>(1) + plane * outputs;
      const T* grad = data.get<T>(2) + plane * outputs;
      std::fill_n(result, inputs, T(0));
#pragma GCC unroll 4
      for (int64_t i = 0; i < outputs; ++i) result[positions[i]] += grad[i];
    });
  });
}

}  // namespace spoolgrad::cpu
