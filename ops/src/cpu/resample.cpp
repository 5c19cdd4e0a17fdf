#include "ops/src/kernels/resample.h"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <type_traits>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Interval;
using kernels::Resample;
using kernels::Sources;

/// The sources of a stretch of output columns, worked out once for all rows and planes.
struct Columns {
  static constexpr int64_t kMost = 1024;

  Columns(const Sources& sources, int64_t first)
      : size(std::min(kMost, sources.slide.output - first)) {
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
  int32_t begin[kMost], end[kMost], count[kMost];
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
    // Setting up a loop would cost more than these usual ones do.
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

template <class T>
void resample(const Resample& map, T* inputs, T* outputs, int64_t planes) {
  const int64_t input_size = map.rows.slide.input * map.columns.slide.input;
  const int64_t width = map.columns.slide.output;
  const bool copies = map.copies();
  for (int64_t first = 0; first < width; first += Columns::kMost) {
    const Columns columns(map.columns, first);
    int64_t row = first;
    for (T* plane = inputs; plane < inputs + planes * input_size; plane += input_size) {
      if (map.adjoint && first == 0) std::fill_n(plane, input_size, T(0));
      int64_t previous = -1;
      for (int64_t y = 0; y < map.rows.slide.output; ++y, row += width) {
        if (!copies) {
          if constexpr (std::floating_point<T>) average_row(map, columns, y, plane, outputs + row);
          continue;
        }
        const int64_t original = map.rows.original(y);
        if (original == previous && !map.adjoint) {
          std::copy_n(outputs + row - width, columns.size, outputs + row);
        } else {
          copy_row(map.adjoint, columns, plane + original * map.columns.slide.input, outputs + row);
        }
        previous = original;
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
