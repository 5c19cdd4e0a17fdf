#include "ops/src/kernels/resample.h"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/every_other.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Interval;
using kernels::Resample;
using kernels::Sources;

/// The sources of a stretch of output columns, worked out once for all rows and planes.
struct Columns {
  static constexpr int64_t kCapacity = 1024;

  Columns(const Sources& sources, int64_t first)
      : size(std::min(kCapacity, sources.slide.output - first)) {
    for (int64_t x = 0; x < size; ++x) {
      const Interval inputs = sources.inputs(first + x);
      begin[x] = static_cast<int32_t>(inputs.begin);
      end[x] = static_cast<int32_t>(inputs.end);
      count[x] = static_cast<int32_t>(sources.count(first + x));
    }
    if (sources.kind > Sources::kNearest) {
      unmoved = kernels::steps_inside(sources.slide.source(first, 0), 1, size, sources.slide.input);
    }
  }

  int64_t size;
  Interval unmoved = {0, 0};  // the outputs that copy consecutive inputs
  int32_t begin[kCapacity], end[kCapacity], count[kCapacity];
};

/// Calls `body(output, input)` for each column that is a copy, in loops that can be vectorised.
template <class Body>
void for_each_copy(const Columns& columns, const Body& body) {
  const auto [first, end] = columns.unmoved;
  const int64_t size = columns.size;
  for (int64_t x = 0; x < first; ++x) body(x, columns.begin[x]);
  const int64_t shift = first < end ? columns.begin[first] - first : 0;
  for (int64_t x = first; x < end; ++x) body(x, x + shift);
  for (int64_t x = end; x < size; ++x) body(x, columns.begin[x]);
}

/// One row of the outputs: it is written, or by the adjoint added to the inputs.
template <class T>
void copy_row(bool adjoint, const Columns& columns, T* inputs, T* outputs) {
  if (adjoint) {
    for_each_copy(columns, [=](int64_t x, int64_t source) { inputs[source] += outputs[x]; });
  } else {
    for_each_copy(columns, [=](int64_t x, int64_t source) { outputs[x] = inputs[source]; });
  }
}

template <std::floating_point T>
void average_row(const Resample& map, const Columns& columns, int64_t y, T* plane, T* outputs) {
  const int64_t width = map.columns.slide.input;
  const Interval rows = map.rows.inputs(y);
  const int64_t height = map.rows.count(y);
  const bool adjoint = map.adjoint;
  for (int64_t x = 0; x < columns.size; ++x) {
    const auto divisor = static_cast<T>(map.divisor_of(height * columns.count[x]));
    T* const corner = plane + rows.begin * width + columns.begin[x];
    const auto average = [&](auto length) {
      const T share = adjoint ? outputs[x] / divisor : 0;
      T total = 0;
      for (int64_t i = 0; i < rows.end - rows.begin; ++i) {
        T* const row = corner + i * width;
        if (adjoint) {
          for (int j = 0; j < length; ++j) row[j] += share;
        } else {
          total += std::accumulate(row + 1, row + length, row[0]);
        }
      }
      if (!adjoint) outputs[x] = total / divisor;
    };
    // Windows of 2 and 3 are common, and too short for a loop whose length is unknown.
    switch (const int length = columns.end[x] - columns.begin[x]) {
      case 2:
        average(std::integral_constant<int, 2>());
        break;
      case 3:
        average(std::integral_constant<int, 3>());
        break;
      default:
        average(length);
    }
  }
}

/// Means of windows with a stride of 1 or 2 along the columns, a vector at a time. Each direction
/// is summed apart, through one line that holds zeros where the padding is.
template <std::floating_point T>
class SlidingMeans {
 public:
  static bool suit(const Sources& columns) {
    return columns.kind <= Sources::kPaddedWindow && columns.slide.stride <= 2 &&
           columns.slide.taps <= kMaxTaps && columns.slide.output >= 4;
  }

  SlidingMeans(const Resample& map, const Columns& columns, int64_t first)
      : map_(map), slide_(map.columns.slide), size_(columns.size), left_(slide_.source(first, 0)) {
    const int64_t length = (size_ - 1) * slide_.stride + slide_.taps;
    inside_ = kernels::steps_inside(left_, 1, length, slide_.input);
    std::fill_n(line_, length + kSlack, T(0));
    std::copy_n(columns.count, size_, counts_);
  }

  /// One row of the outputs: it is written, or by the adjoint added to the inputs.
  [[gnu::flatten]] void apply(int64_t y, T* plane, T* outputs) {
    const Interval rows = map_.rows.inputs(y);
    const int64_t width = slide_.input;
    T* const top = plane + rows.begin * width + left_ + inside_.begin;
    const int64_t end = (rows.end - rows.begin) * width;
    T* const line = line_ + inside_.begin;
    const auto divisors = [&, height = map_.rows.count(y)](Chunk<T> at) {
      return map_.divisor != 0 ? V(map_.divisor) : at.load(counts_, 1) * height;
    };
    if (map_.adjoint) {
      // Each share goes under the last tap of its window.
      for_chunks<T>(0, size_, [&](Chunk<T> at) {
        T* const to = line_ + at.offset * slide_.stride + slide_.taps - 1;
        const V shares = at.load(outputs) / divisors(at);
        slide_.stride == 1 ? shares.store(to) : store_every_other(shares, to);
      });
      for_chunks<T>(0, inside_.end - inside_.begin, [&](Chunk<T> at) {
        const V total = sum_of_taps(line + at.offset, 1);
        for (int64_t row = 0; row < end; row += width)
          at.store(top + row, at.load(top + row) + total);
      });
    } else {
      for_chunks<T>(0, inside_.end - inside_.begin, [&](Chunk<T> at) {
        V total = 0;
        for (int64_t row = 0; row < end; row += width) total += at.load(top + row);
        total.store(line + at.offset);
      });
      for_chunks<T>(0, size_, [&](Chunk<T> at) {
        const V total = sum_of_taps(line_ + at.offset * slide_.stride, slide_.stride);
        at.store(outputs, total / divisors(at));
      });
    }
  }

 private:
  using V = Vec<T>;
  static constexpr int64_t kMaxTaps = 64;
  static constexpr int64_t kSlack = kMaxTaps + 2 * V::kLanes;

  V sum_of_taps(const T* first, int64_t stride) const {
    V total = 0;
    for (const T* tap = first; tap < first + slide_.taps; ++tap) {
      total += stride == 1 ? V::load(tap) : every_other<0>(V::load(tap), V::load(tap + V::kLanes));
    }
    return total;
  }

  const Resample& map_;
  kernels::Slide slide_;
  int64_t size_;
  int64_t left_;     // the column at which the line starts
  Interval inside_;  // the part of the line that is not padding
  T counts_[Columns::kCapacity];
  T line_[2 * Columns::kCapacity + kMaxTaps + kSlack];
};

template <class T>
void resample(const Resample& map, T* inputs, T* outputs, int64_t planes) {
  const int64_t input_size = map.rows.slide.input * map.columns.slide.input;
  const int64_t width = map.columns.slide.output;
  for (int64_t first = 0; first < width; first += Columns::kCapacity) {
    const Columns columns(map.columns, first);
    const auto each_row = [&](const auto& body) {
      int64_t row = first;
      for (T* plane = inputs; plane < inputs + planes * input_size; plane += input_size) {
        if (map.adjoint && first == 0) std::fill_n(plane, input_size, T(0));
        for (int64_t y = 0; y < map.rows.slide.output; ++y, row += width)
          body(y, plane, outputs + row);
      }
    };
    if (map.copies()) {
      int64_t previous = 0;
      each_row([&](int64_t y, T* plane, T* row) {
        const int64_t original = map.rows.original(y);
        if (y > 0 && original == previous && !map.adjoint) {
          std::copy_n(row - width, columns.size, row);
        } else {
          copy_row(map.adjoint, columns, plane + original * map.columns.slide.input, row);
        }
        previous = original;
      });
    } else if constexpr (std::floating_point<T>) {
      if (SlidingMeans<T>::suit(map.columns)) {
        SlidingMeans<T> means(map, columns, first);
        each_row([&](int64_t y, T* plane, T* row) { means.apply(y, plane, row); });
      } else {
        each_row([&](int64_t y, T* plane, T* row) { average_row(map, columns, y, plane, row); });
      }
    }
  }
}

}  // namespace

template <>
void run(const Resample& kernel, Pointers data) {
  const int64_t inputs = kernel.rows.slide.input * kernel.columns.slide.input;
  const int64_t outputs = kernel.rows.slide.output * kernel.columns.slide.output;
  detail::dispatch<float, double, int32_t, int64_t>(
      "resample", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        T* input = data.get<T>(kernel.adjoint ? 0 : 1);
        T* output = data.get<T>(kernel.adjoint ? 1 : 0);
        detail::parallel_for(kernel.planes, 2 * (inputs + outputs), [&](int64_t i, int64_t end) {
          resample(kernel, input + i * inputs, output + i * outputs, end - i);
        });
      });
}

}  // namespace spoolgrad::cpu
