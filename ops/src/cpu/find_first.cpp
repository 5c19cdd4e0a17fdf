#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/kernels/reduce.h"
#include "ops/src/kernels/run.h"

// The second half of argmax and argmin: where the extreme is.

namespace spoolgrad::cpu {
namespace {

template <class T>
class Finder {
 public:
  Finder(const kernels::FindFirst& kernel, Pointers data)
      : kept_(kernel.kept),
        reduced_(kernel.reduced),
        input_(data.get(0)),
        numbers_(data.get<int64_t>(1)),
        wanted_(data.get<T>(2)),
        element_bytes_(static_cast<int64_t>(elementSize(kernel.input))),
        is_narrow_(kernel.input != detail::dtype_of<T>()),
        convert_(converter(detail::dtype_of<T>(), kernel.input)) {}

  void find(int64_t begin, int64_t end) const {
    const int64_t spacing = kept_.strides[0][0];
    const int64_t result_stride = kept_.strides[0][1];
    const bool is_along = reduced_.strides[0][0] <= spacing || kept_.sizes[0] == 1;
    const int64_t together = is_along ? 1 : V::kLanes;
    for_each_run(kept_, begin, end, [&](const int64_t* offsets, int64_t count) {
      for (int64_t i = 0; i < count; i += together) {
        const int64_t input = offsets[0] + i * spacing, result = offsets[1] + i * result_stride;
        if (is_along) {
          numbers_[result] = find_along(input, wanted_[result]);
        } else {
          find_across(input, result, std::min(together, count - i));
        }
      }
    });
  }

 private:
  using V = Vec<T>;
  static constexpr int64_t kBlock = 512;

  /// The elements as adjacent Ts: in the input if they lie so there, else in `buffer`.
  const T* read(int64_t input, int64_t stride, int64_t count, T* buffer) const {
    const std::byte* first = input_ + input * element_bytes_;
    if (!is_narrow_ && stride == 1) return reinterpret_cast<const T*>(first);
    convert_(buffer, 1, first, stride, count);
    return buffer;
  }

  /// Calls `search(input, number, count)` for the runs of a line, until it returns true.
  template <class Search>
  void search_runs(int64_t input, const Search& search) const {
    if (reduced_.dims == 1) return static_cast<void>(search(input, 0, reduced_.numel));
    int64_t number = 0;
    bool is_found = false;
    for_each_run(reduced_, 0, reduced_.numel, [&](const int64_t* offsets, int64_t count) {
      is_found = is_found || search(input + offsets[0], number, count);
      number += count;
    });
  }

  /// The first hit among adjacent elements, or at least `length` if there is none.
  static int64_t first_hit(const T* elements, int64_t length, T wanted) {
    const auto hits = [wanted](V x) { return (x == wanted) | isnan(x); };
    int64_t start = 0;
    while (start + V::kLanes < length && !any(hits(V::load(elements + start)))) start += V::kLanes;
    const V x = V::load_partial(elements + start, std::min<int64_t>(length - start, V::kLanes));
    using Bits = BitsOf<T>;
    Bits lanes[V::kLanes];
    std::iota(lanes, lanes + V::kLanes, 0);
    return start + horizontal_min(where(hits(x), Vec<Bits>::load(lanes), V::kLanes));
  }

  int64_t find_along(int64_t line, T wanted) const {
    const int64_t stride = reduced_.strides[0][0];
    if (!is_narrow_ && stride == 1 && reduced_.dims == 1) {
      return first_hit(reinterpret_cast<const T*>(input_) + line, reduced_.numel, wanted);
    }
    int64_t found = 0;
    search_runs(line, [&](int64_t input, int64_t number, int64_t length) {
      for (int64_t done = 0; done < length; done += kBlock) {
        T buffer[kBlock];
        const int64_t count = std::min(kBlock, length - done);
        const int64_t hit =
            first_hit(read(input + done * stride, stride, count, buffer), count, wanted);
        found = number + done + hit;
        if (hit < count) return true;
      }
      return false;
    });
    return found;
  }

  // Searches `count` neighbouring lines at once, one in each lane.
  void find_across(int64_t lines, int64_t result, int64_t count) const {
    const int64_t stride = reduced_.strides[0][0];
    const int64_t spacing = kept_.strides[0][0];
    const int64_t result_stride = kept_.strides[0][1];
    T buffer[V::kLanes] = {};
    for (int64_t lane = 0; lane < count; ++lane)
      buffer[lane] = wanted_[result + lane * result_stride];
    const V targets = V::load(buffer);
    int64_t numbers[V::kLanes] = {};
    auto found = V(0) != 0;
    search_runs(lines, [&](int64_t input, int64_t number, int64_t length) {
      for (int64_t i = 0; i < length && !all(found); ++i) {
        const V x = V::load_partial(read(input + i * stride, spacing, count, buffer), count);
        const auto hits = ~found & ((x == targets) | isnan(x));
        if (!any(hits)) continue;
        for (int lane = 0; lane < count; ++lane)
          numbers[lane] = hits[lane] ? number + i : numbers[lane];
        found = found | hits;
      }
      return all(found);
    });
    for (int64_t lane = 0; lane < count; ++lane)
      numbers_[result + lane * result_stride] = numbers[lane];
  }

  const LoopPlan& kept_;
  const LoopPlan& reduced_;
  const std::byte* input_;
  int64_t* numbers_;
  const T* wanted_;
  int64_t element_bytes_;
  bool is_narrow_;
  ConvertRun convert_;
};

}  // namespace

template <>
void run(const kernels::FindFirst& kernel, Pointers data) {
  detail::dispatch<float, double, int64_t, int32_t>(
      "find_first", detail::compute_dtype(kernel.input), [&]<class T>(std::type_identity<T>) {
        const Finder<T> finder(kernel, data);
        detail::parallel_for(kernel.kept.numel, kernel.reduced.numel,
                             [&](int64_t begin, int64_t end) { finder.find(begin, end); });
      });
}

}  // namespace spoolgrad::cpu
