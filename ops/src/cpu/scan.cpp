#include <algorithm>
#include <cstdint>

#include "core/src/dtypes.h"
#include "ops/src/cpu/lines.h"
#include "ops/src/kernels/reduce.h"
#include "ops/src/kernels/run.h"
#include "ops/src/lane/lane.h"
#include "ops/src/lane/range.h"

// Running sums and products.

namespace spoolgrad::cpu {
namespace {

/// Walks each line in order with a running total, which `advance(total, element)` updates.
template <class Total, class Advance>
void scan_each_line(const Axis& axis, bool reversed, Total start_value, const Advance& advance) {
  constexpr int64_t kWidth = 256;
  const int64_t first = reversed ? (axis.length - 1) * axis.inner : 0;
  const int64_t step = reversed ? -axis.inner : axis.inner;
  for_each_line_group(axis, kWidth, 4, [&](int64_t /*line*/, int64_t start, int64_t count) {
    if (count == 1) {
      Total total = start_value;  // stays in a register
      for (int64_t i = 0; i < axis.length; ++i) advance(total, start + first + i * step);
      return;
    }
    Total totals[kWidth];
    std::fill_n(totals, count, start_value);
    for (int64_t i = 0; i < axis.length; ++i) {
      for (int64_t j = 0; j < count; ++j) advance(totals[j], start + first + i * step + j);
    }
  });
}

template <class T>
void running_products(const Axis& axis, Pointers data) {
  using Wide = kernels::WideFloat<T>;
  scan_each_line(axis, false, Wide::of(1),
                 [y = data.get<T>(0), x = data.get<T>(1)](Wide& product, int64_t at) {
                   product = product * Wide::of(x[at]);
                   y[at] = product.value();
                 });
}

template <class T>
void running_products_backward(const Axis& axis, Pointers data) {
  using Wide = kernels::WideFloat<T>;
  T* x_grad = data.get<T>(0);
  Wide* terms = data.get<Wide>(1);
  const T* grad = data.get<T>(3);
  const auto factor = [x = data.get<T>(2)](int64_t at) {
    return Wide::invertible(conj(kernels::Lane<T>(x[at])).value());
  };
  scan_each_line(axis, false, Wide::of(1), [=](Wide& product, int64_t at) {
    product = product * factor(at);
    terms[at] = product * Wide::of(grad[at]);
  });
  scan_each_line(axis, true, Wide::of(0), [=](Wide& sum, int64_t at) {
    sum = sum + terms[at];
    x_grad[at] = (sum / factor(at)).value();
  });
}

}  // namespace

template <>
void run(const kernels::Cumsum& kernel, Pointers data) {
  // A complex line is two real ones side by side.
  Axis axis = kernel.axis;
  if (isComplexType(kernel.dtype)) axis.inner *= 2;
  detail::dispatch<float, double, int64_t>(
      "cumsum", toRealValueType(kernel.dtype), [&]<class T>(std::type_identity<T>) {
        // Wider than a float, or a long sum would stall; and unsigned for integers, which wrap.
        using Total = std::conditional_t<std::integral<T>, uint64_t, double>;
        scan_each_line(axis, kernel.reversed, Total{0},
                       [y = data.get<T>(0), x = data.get<T>(1)](Total& sum, int64_t at) {
                         sum += x[at];
                         y[at] = static_cast<T>(sum);
                       });
      });
}

template <>
void run(const kernels::Cumprod& kernel, Pointers data) {
  if (kernel.dtype == kFloat64) return running_products<double>(kernel.axis, data);
  if (kernel.dtype != kInt64) return running_products<kernels::Complex<double>>(kernel.axis, data);
  scan_each_line(kernel.axis, false, uint64_t{1},
                 [y = data.get<uint64_t>(0), x = data.get<uint64_t>(1)](
                     uint64_t& product, int64_t at) { y[at] = product *= x[at]; });
}

template <>
void run(const kernels::CumprodBackward& kernel, Pointers data) {
  const auto& [axis, dtype] = kernel.forward;
  if (dtype == kFloat64) return running_products_backward<double>(axis, data);
  running_products_backward<kernels::Complex<double>>(axis, data);
}

}  // namespace spoolgrad::cpu
