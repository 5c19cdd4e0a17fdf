#include "ops/src/kernels/ranges.h"

#include <spoolgrad/ops/creation.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "ops/src/create/factory.h"

// Evenly spaced values: arange and linspace.

namespace spoolgrad {

using detail::Factory;
using kernels::Ramp;

namespace {

/// Fills a vector with evenly spaced values, such that `anchor` is at `anchor_place`.
template <class T>
void launch_ramp(const char* operation, const Tensor& out, T step, T anchor, int64_t anchor_place) {
  const Ramp<T> ramp{out.dtype(), out.numel(), out.stride(0), step, anchor, anchor_place};
  detail::launch(operation, out.device(), ramp, {detail::writes(out)});
}

/// The arguments of arange, checked.
class Range {
 public:
  Range(const Scalar& start, const Scalar& end, const Scalar& step)
      : start_(start), end_(end), step_(step) {
    for (const Scalar& number : {start, end, step}) {
      check(!number.isComplex() && std::isfinite(number.toDouble()),
            "they must be real and finite");
    }
    check(!step.equal(0), "the step must not be 0");
    length_ = is_integral() ? integer_length() : real_length();
  }

  bool is_integral() const {
    return start_.isIntegral(true) && end_.isIntegral(true) && step_.isIntegral(true);
  }
  int64_t length() const { return length_; }

  Tensor write(Factory factory) const {
    const ScalarType dtype = factory.dtype();
    SPOOLGRAD_REQUIRE(dtype != kBool && !isComplexType(dtype), "arange", dtype,
                      " is not supported; make real numbers and convert them with to()");
    if (isFloatingType(dtype)) {
      const double start = start_.toDouble();
      const double step = step_.toDouble();
      return generate(factory, start, step, start + static_cast<double>(length_ - 1) * step);
    }
    check(is_whole(start_) && is_whole(step_), "an integer dtype needs a whole start and step");
    const int64_t start = start_.toLong();
    const int64_t step = step_.toLong();
    check(end_.fits(kInt64), "the end is too large for an integer dtype");
    const uint64_t last = start + static_cast<uint64_t>(length_ - 1) * step;
    return generate(factory, start, step, static_cast<int64_t>(last));
  }

 private:
  static constexpr const char* kWrongWay = "the step leads away from the end; change its sign";
  static constexpr const char* kTooLong = "there are too many elements to count";

  static bool is_whole(const Scalar& number) {
    return number.fits(kInt64) && std::trunc(number.toDouble()) == number.toDouble();
  }

  void check(bool condition, const char* problem) const {
    SPOOLGRAD_REQUIRE(condition, "arange", "from ", start_, " to ", end_, " in steps of ", step_,
                      ": ", problem);
  }

  /// Exact, where doubles would miscount beyond 2^53. Unsigned differences cannot overflow.
  int64_t integer_length() const {
    const int64_t start = start_.toLong();
    const int64_t end = end_.toLong();
    if (start == end) return 0;
    const bool rising = step_.toLong() > 0;
    check(rising == (start < end), kWrongWay);
    const uint64_t difference = static_cast<uint64_t>(end) - static_cast<uint64_t>(start);
    const auto step = static_cast<uint64_t>(step_.toLong());
    const uint64_t steps = rising ? (difference - 1) / step : (-difference - 1) / -step;
    check(steps < std::numeric_limits<int64_t>::max(), kTooLong);
    return static_cast<int64_t>(steps) + 1;
  }

  int64_t real_length() const {
    const double steps = (end_.toDouble() - start_.toDouble()) / step_.toDouble();
    check(steps >= 0, kWrongWay);
    check(steps < 0x1p63, kTooLong);
    return static_cast<int64_t>(std::ceil(steps));
  }

  template <class T>
  Tensor generate(Factory& factory, T start, T step, T last) const {
    Tensor result = factory.generate(detail::kConstant, [&] {
      if (length_ == 0) return;
      for (const T value : {start, last}) detail::check_fits("arange", value, factory.dtype());
      launch_ramp("arange", factory.target(), step, start, 0);
    });
    detail::report_function("arange", {}, result, "start, step", start, step);
    return result;
  }

  Scalar start_;
  Scalar end_;
  Scalar step_;
  int64_t length_ = 0;
};

void launch_linspace(const Tensor& out, double start, double end) {
  const int64_t count = out.numel();
  const double step = count > 1 ? (end - start) / static_cast<double>(count - 1) : 0;
  // Each half counts from its own end, so that both ends are exact.
  const int64_t middle = count - count / 2;
  launch_ramp("linspace", out.slice(0, 0, middle), step, start, 0);
  launch_ramp("linspace", out.slice(0, middle), step, end, count / 2 - 1);
}

/// An end of a linspace, as a double. An integer dtype cuts off its fraction first.
std::complex<double> end_point(const Scalar& value, ScalarType dtype) {
  std::complex<double> point = value.toComplexDouble();
  if (isIntegralType(dtype, true)) point.real(std::trunc(point.real()));
  detail::check_fits("linspace", point.imag() == 0 ? Scalar(point.real()) : Scalar(point), dtype);
  return point;
}

Tensor write_linspace(Factory factory, const Scalar& start, const Scalar& end) {
  const Tensor& out = factory.target();
  SPOOLGRAD_REQUIRE(out.dtype() != kBool, "linspace",
                    "bool is not supported; choose another dtype");
  const std::complex<double> first = end_point(start, out.dtype());
  const std::complex<double> last = end_point(end, out.dtype());
  Tensor result = factory.generate(detail::kConstant, [&] {
    if (!out.is_complex()) return launch_linspace(out, first.real(), last.real());
    const Tensor parts = detail::parts_of(out);
    launch_linspace(parts.select(1, 0), first.real(), last.real());
    launch_linspace(parts.select(1, 1), first.imag(), last.imag());
  });
  detail::report_function("linspace", {}, result, "start, end", first.real(), last.real());
  return result;
}

}  // namespace

Tensor arange(const Scalar& end, TensorOptions options) { return arange(0, end, 1, options); }
Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options) {
  return arange(start, end, 1, options);
}
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options) {
  const Range range(start, end, step);
  options = detail::with_default(range.is_integral() ? kInt64 : get_default_dtype(), options);
  return range.write(Factory::fresh("arange", {range.length()}, options));
}
Tensor& arange_out(Tensor& out, const Scalar& end) { return arange_out(out, 0, end, 1); }
Tensor& arange_out(Tensor& out, const Scalar& start, const Scalar& end, const Scalar& step) {
  const Range range(start, end, step);
  return out = range.write(Factory::out("arange", out, {range.length()}));
}

Tensor linspace(const Scalar& start, const Scalar& end, int64_t steps, TensorOptions options) {
  if (start.isComplex() || end.isComplex()) {
    options = detail::with_default(get_default_complex_dtype(), options);
  }
  return write_linspace(Factory::fresh("linspace", {steps}, options), start, end);
}
Tensor& linspace_out(Tensor& out, const Scalar& start, const Scalar& end, int64_t steps) {
  return out = write_linspace(Factory::out("linspace", out, {steps}), start, end);
}

}  // namespace spoolgrad
