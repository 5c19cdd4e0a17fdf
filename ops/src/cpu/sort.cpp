#include "ops/src/kernels/sort.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/kernels/run.h"
#include "ops/src/lane/sort_item.h"

namespace spoolgrad::cpu {
namespace {

using Item = kernels::SortItem;

// Deals the items into 256 piles by each byte of the key in turn, from the lowest. Each deal keeps
// the order within a pile. After an even number of them, the items are back where they began.
void radix_sort(Item* items, Item* spare, int64_t count, int key_bytes) {
  for (int shift = 0; shift < 8 * key_bytes; shift += 8) {
    const auto pile = [shift](Item item) { return item.key >> shift & 0xFF; };
    std::array<int64_t, 256> next{};
    for (int64_t i = 0; i < count; ++i) ++next[pile(items[i])];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for (int64_t i = 0; i < count; ++i) spare[next[pile(items[i])]++] = items[i];
    std::swap(items, spare);
  }
}

// Leaves the first `count` items of a line in `items`, in order. `items` holds twice as many.
template <class T>
void order_line(const kernels::Sort& kernel, const T* line, Item* items) {
  const auto item = [&](int64_t position) {
    return Item{kernels::sort_key(line[position * kernel.axis.inner], kernel.descending), position};
  };
  Item* const end = items + kernel.count;
  for (int64_t i = 0; i < kernel.count; ++i) items[i] = item(i);

  constexpr int64_t kMinForRadix = 64;
  if (kernel.count == kernel.axis.length) {
    if (kernel.count < kMinForRadix) return std::sort(items, end);
    return radix_sort(items, end, kernel.count, sizeof(T));
  }

  // A heap keeps the worst of the best so far on top, so most others fall to one comparison.
  std::make_heap(items, end);
  for (int64_t i = kernel.count; i < kernel.axis.length; ++i) {
    if (const Item next = item(i); next < items[0]) {
      std::pop_heap(items, end);
      end[-1] = next;
      std::push_heap(items, end);
    }
  }
  std::sort_heap(items, end);
}

template <class T>
void sort_lines(const kernels::Sort& kernel, T* values, int64_t* positions, Item* scratch,
                const T* input) {
  const kernels::Axis& from = kernel.axis;
  kernels::Axis to = from;
  to.length = kernel.count;
  constexpr int64_t kCostOfPlacing = 50;
  const int64_t cost = 8 * from.length + kCostOfPlacing * to.length;
  detail::parallel_for(from.lines(), cost, [&](int64_t begin, int64_t end) {
    Item* items = scratch + 2 * begin * to.length;
    for (int64_t index = begin; index < end; ++index) {
      const T* line = input + from.start_of(index);
      order_line(kernel, line, items);
      for (int64_t i = 0, at = to.start_of(index); i < to.length; ++i, at += to.inner) {
        positions[at] = items[i].position;
        values[at] = line[items[i].position * from.inner];
      }
    }
  });
}

}  // namespace

template <>
void run(const kernels::Sort& kernel, Pointers data) {
  detail::dispatch<float, double, int64_t, int32_t>(
      "sort", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        sort_lines(kernel, data.get<T>(0), data.get<int64_t>(1), data.get<Item>(2), data.get<T>(3));
      });
}

}  // namespace spoolgrad::cpu
