#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/src/dtypes.h"
#include "ops/src/cpu/lines.h"
#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/kernels/reduce.h"
#include "ops/src/kernels/run.h"

// The kernels that must walk each line in order.

namespace spoolgrad::cpu {
namespace {

template <class T>
int64_t find_in_adjacent(const T* line, int64_t length, T wanted) {
  using V = Vec<T>;
  const auto hits = [wanted](V x) { return (x == wanted) | isnan(x); };
  int64_t start = 0;
  while (start + V::kLanes < length && !any(hits(V::load(line + start)))) start += V::kLanes;
  // The padding may be a hit too, but it comes after the real one.
  const V x = V::load_partial(line + start, std::min<int64_t>(length - start, V::kLanes));
  using Bits = BitsOf<T>;
  Bits numbers[V::kLanes];
  std::iota(numbers, numbers + V::kLanes, 0);
  return start + horizontal_min(where(hits(x), Vec<Bits>::load(numbers), V::kLanes));
}

// Searches `count` neighbouring lines at once, one in each lane.
template <class T>
void find_in_neighbours(const T* lines, const Axis& axis, int64_t count, const T* wanted,
                        int64_t* positions) {
  using V = Vec<T>;
  const V targets = V::load_partial(wanted, count);
  auto found = V(0) != 0;
  for (int64_t i = 0; i < axis.length && !all(found); ++i) {
    const V x = V::load_partial(lines + i * axis.inner, count);
    const auto hits = ~found & ((x == targets) | isnan(x));
    if (!any(hits)) continue;
    for (int lane = 0; lane < count; ++lane) positions[lane] = hits[lane] ? i : positions[lane];
    found = found | hits;
  }
}

// `Total` is wider than a float, or a long sum would stall; and unsigned for integers, which wrap.
template <class T, class Total>
void running_sums(const Axis& axis, bool reversed, const T* input, T* result) {
  constexpr int64_t kWidth = 256;
  const int64_t first = reversed ? (axis.length - 1) * axis.inner : 0;
  const int64_t step = reversed ? -axis.inner : axis.inner;
  for_each_line_group(axis, kWidth, 4, [&](int64_t /*line*/, int64_t start, int64_t count) {
    const auto advance = [&](Total& total, int64_t at) {
      total += input[at];
      result[at] = static_cast<T>(total);
    };
    if (count == 1) {
      Total total = 0;  // stays in a register
      for (int64_t i = 0; i < axis.length; ++i) advance(total, start + first + i * step);
      return;
    }
    Total totals[kWidth];
    std::fill_n(totals, count, 0);
    for (int64_t i = 0; i < axis.length; ++i) {
      for (int64_t j = 0; j < count; ++j) advance(totals[j], start + first + i * step + j);
    }
  });
}

}  // namespace

template <>
void run(const kernels::FindFirst& kernel, Pointers data) {
  const Axis& axis = kernel.axis;
  detail::dispatch<float, double, int64_t, int32_t>(
      "find_first", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        auto* positions = data.get<int64_t>(0);
        const T* input = data.get<T>(1);
        const T* wanted = data.get<T>(2);
        const auto find = [&](int64_t line, int64_t start, int64_t count) {
          if (axis.inner == 1) {
            positions[line] = find_in_adjacent(input + start, axis.length, wanted[line]);
          } else {
            find_in_neighbours(input + start, axis, count, wanted + line, positions + line);
          }
        };
        for_each_line_group(axis, Vec<T>::kLanes, 1, find);
      });
}

template <>
void run(const kernels::Cumsum& kernel, Pointers data) {
  // A complex line is two real ones side by side.
  Axis axis = kernel.axis;
  if (isComplexType(kernel.dtype)) axis.inner *= 2;
  detail::dispatch<float, double, int64_t>(
      "cumsum", toRealValueType(kernel.dtype), [&]<class T>(std::type_identity<T>) {
        using Total = std::conditional_t<std::integral<T>, uint64_t, double>;
        running_sums<T, Total>(axis, kernel.reversed, data.get<T>(1), data.get<T>(0));
      });
}

}  // namespace spoolgrad::cpu
