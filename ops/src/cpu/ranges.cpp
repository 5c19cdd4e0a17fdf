#include "ops/src/kernels/ranges.h"

#include <algorithm>

#include "core/src/parallel.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Ramp;

constexpr int kTermsAtOnce = 256;

template <class T>
void write_ramp(Ramp<T> ramp, std::byte* out) {
  const ConvertRun convert = converter(ramp.dtype, detail::dtype_of<T>());
  detail::parallel_for(ramp.count, 2, [&](int64_t begin, int64_t end) {
    T values[kTermsAtOnce];
    for (int64_t first = begin; first < end; first += kTermsAtOnce) {
      // AVX2 converts an int to a double in its vectors, but not an int64_t.
      const auto count = static_cast<int>(std::min<int64_t>(kTermsAtOnce, end - first));
      const auto steps = static_cast<T>(first - ramp.anchor_place);
      for (int i = 0; i < count; ++i) values[i] = ramp.value_after(steps + i);
      convert(out + first * ramp.stride * elementSize(ramp.dtype), ramp.stride, values, 1, count);
    }
  });
}

}  // namespace

template <>
void run(const Ramp<int64_t>& kernel, Pointers data) {
  write_ramp(kernel, data.get(0));
}

template <>
void run(const Ramp<double>& kernel, Pointers data) {
  write_ramp(kernel, data.get(0));
}

}  // namespace spoolgrad::cpu
