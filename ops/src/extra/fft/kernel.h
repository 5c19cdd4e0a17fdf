#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/fields.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::kernels {

/// y[k] = scale · Σ x[j] exp(∓2πi jk / n) along the middle of [outer, length, inner], computed in
/// double precision. It exists for the CPU alone. Operands: y; x; both in row-major order.
struct Fourier {
  static constexpr auto kKind = detail::KernelKind::kPure;
  /// Eigen counts in `int`, up to four times a length, and Bluestein's algorithm doubles that.
  static constexpr int64_t kLongest = int64_t{1} << 27;

  /// What x and y are. A half is the first n / 2 + 1 numbers of a Hermitian sequence.
  enum Form : uint8_t { kComplex, kRealToComplex, kRealToHalf, kHalfToReal };

  ScalarType dtype;  // float32 or float64, also for complex numbers
  Form form;
  bool inverse;  // whether the sign is +
  int64_t n, outer, inner;
  double scale;
  /// A further factor on the numbers of a half that also stand for their mirror images.
  double pair_weight;

  int64_t input_length() const { return form == kHalfToReal ? n / 2 + 1 : n; }
  int64_t output_length() const { return form == kRealToHalf ? n / 2 + 1 : n; }
};

}  // namespace spoolgrad::kernels

template <>
void spoolgrad::detail::list_fields(const kernels::Fourier& arguments, Fields& fields);
