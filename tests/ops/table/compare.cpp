#include "tests/ops/table/compare.h"

#include <cmath>
#include <functional>
#include <sstream>

namespace table {
namespace {

bool agree_as_complex(const double* actual, const double* expected, Tolerance tolerance) {
  const auto is_finite = [](const double* z) { return std::isfinite(z[0]) && std::isfinite(z[1]); };
  if (!is_finite(expected)) return !is_finite(actual);
  const double error = std::hypot(actual[0] - expected[0], actual[1] - expected[1]);
  return error <= tolerance.relative * std::hypot(expected[0], expected[1]) + tolerance.absolute;
}

std::string element_text(const double* element, int64_t parts) {
  std::ostringstream text;
  text.precision(17);
  text << element[0];
  if (parts == 2) text << std::showpos << element[1] << "i";
  return text.str();
}

Mismatch compare_each(const Tensors& actual, const Tensors& expected,
                      const std::function<Tolerance(const Numbers&, ScalarType)>& tolerance_for) {
  if (actual.size() != expected.size()) {
    return std::to_string(actual.size()) + " tensors, expected " + std::to_string(expected.size());
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string which = "tensor " + std::to_string(i);
    if (type_of(actual[i]) != type_of(expected[i])) {
      return which + " is " + type_of(actual[i]) + ", expected " + type_of(expected[i]);
    }
    const ScalarType dtype = expected[i].scalar_type();
    const Numbers wanted = numbers_of(expected[i]);
    Mismatch mismatch = compare(numbers_of(actual[i]), wanted, dtype, tolerance_for(wanted, dtype));
    if (!mismatch.empty()) return mismatch.insert(0, which + ": ");
  }
  return {};
}

}  // namespace

double rounding_error(bool single) { return single ? 1e-5 : 1e-10; }

bool any_single(const Tensors& tensors) {
  for (const Tensor& tensor : tensors) {
    if (is_single(tensor.scalar_type())) return true;
  }
  return false;
}

Tolerance rounding_tolerance(const Numbers& numbers, bool single) {
  double typical = 0;
  for (double number : numbers) {
    if (std::isfinite(number)) typical += std::abs(number) / static_cast<double>(numbers.size());
  }
  // Inputs are of the order of one, so a small result may be what cancellation left of such terms.
  return {rounding_error(single), rounding_error(single) * (typical + 0.5), false};
}

Tolerance edge_tolerance(ScalarType dtype, bool signed_zeros) {
  if (!is_inexact(dtype)) return kSameBits;
  const double slack = kind_of(dtype) == Kind::kComplex ? 10 : 1;
  if (is_single(dtype)) return {1e-6 * slack, 3e-45, signed_zeros};
  return {1e-14 * slack, 1e-323, signed_zeros};
}

bool agree(double actual, double expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected) {
    return !tolerance.signed_zeros || std::signbit(actual) == std::signbit(expected);
  }
  return std::isfinite(expected) &&
         std::abs(actual - expected) <=
             tolerance.relative * std::abs(expected) + tolerance.absolute;
}

Mismatch compare(const Numbers& actual, const Numbers& expected, ScalarType dtype,
                 Tolerance tolerance) {
  if (actual.size() != expected.size()) {
    return std::to_string(actual.size()) + " numbers, expected " + std::to_string(expected.size());
  }
  constexpr int kMaxReported = 6;
  const int64_t parts = parts_of(dtype);
  const bool as_a_whole = parts == 2 && tolerance.relative > 0;
  Mismatch mismatch;
  int reported = 0;
  for (size_t i = 0; i < actual.size() && reported < kMaxReported; i += parts) {
    const size_t last = i + parts - 1;
    const bool same = as_a_whole ? agree_as_complex(&actual[i], &expected[i], tolerance)
                                 : agree(actual[i], expected[i], tolerance) &&
                                       agree(actual[last], expected[last], tolerance);
    if (same) continue;
    mismatch += reported++ == 0 ? "element " : "; element ";
    mismatch += std::to_string(i / parts) + " is " + element_text(&actual[i], parts) +
                ", expected " + element_text(&expected[i], parts);
  }
  return mismatch;
}

std::string type_of(const Tensor& tensor) {
  std::string text = short_name(tensor.scalar_type()) + "[";
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    text += (dim == 0 ? "" : ",") + std::to_string(tensor.size(dim));
  }
  return text + "]";
}

Mismatch compare_bits(const Tensors& actual, const Tensors& expected) {
  return compare_each(actual, expected, [](const Numbers&, ScalarType) { return kSameBits; });
}

Mismatch compare_values(const Tensors& actual, const Tensors& expected, bool single) {
  const bool low_precision = single || any_single(expected);
  return compare_each(actual, expected, [&](const Numbers& numbers, ScalarType dtype) {
    return is_inexact(dtype) ? rounding_tolerance(numbers, low_precision) : kSameBits;
  });
}

}  // namespace table
