#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/arrange.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>

#include <algorithm>
#include <cmath>

#include "ops/src/create/factory.h"

namespace spoolgrad {
namespace {

/// A new tensor with these values and all of the options.
Tensor made_with(const char* name, const Tensor& values, TensorOptions options) {
  detail::check_requires_grad(name, options);
  Tensor result = empty(values.sizes(), options.requires_grad(false)).copy_(values);
  return options.requires_grad() ? result.requires_grad_() : result;
}

Tensor triangle_indices(const char* name, int64_t rows, int64_t columns, int64_t offset,
                        TensorOptions options, bool lower) {
  options = detail::with_default(kInt64, options);
  SPOOLGRAD_REQUIRE(options.dtype() == kInt64 || options.dtype() == kInt32, name,
                    "the dtype must be int64 or int32, not ", options.dtype());
  SPOOLGRAD_REQUIRE(std::min(rows, columns) >= 0 && std::max(rows, columns) <= detail::kMaxLength,
                    name, "a matrix cannot be ", rows, " by ", columns);
  detail::check_fits(name, std::max(rows, columns) - 1, options.dtype());
  offset = std::clamp(offset, -rows, columns);

  // Only the rows that keep an element are visited.
  const int64_t first = lower ? std::max<int64_t>(-offset, 0) : 0;
  const int64_t end = columns == 0 ? first : lower ? rows : std::min(rows, columns - offset);
  // From the shortest, each row has one element more, until they are full.
  const int64_t shortest =
      std::min(lower ? first + offset + 1 : columns - (end - 1 + offset), columns);
  const int64_t growing = std::min(end - first, columns - shortest);
  detail::checked_numel(name, {end - first, shortest + growing});
  const int64_t total =
      growing * shortest + growing * (growing - 1) / 2 + (end - first - growing) * columns;
  detail::check_requires_grad(name, options);
  Tensor result = empty({2, total}, options);

  const TensorOptions int64 = TensorOptions(kInt64).device(options.device());
  const Tensor diagonal = arange(first + offset, end + offset, int64);
  const Tensor ends = lower ? (diagonal + 1).clamp_max(columns) : full_like(diagonal, columns);
  const Tensor lengths = lower ? ends : columns - diagonal.clamp_min(0);
  const Tensor row = repeat_interleave(lengths, std::optional(total));
  result[0].copy_(row).add_(first);
  result[1].copy_((ends - lengths.cumsum(0)).gather(0, row).add_(arange(total, int64)));
  return result;
}

}  // namespace

Tensor logspace(const Scalar& start, const Scalar& end, int64_t steps, double base,
                TensorOptions options) {
  const bool is_complex = start.isComplex() || end.isComplex();
  const ScalarType usual = get_default_dtype();
  options = detail::with_default(is_complex ? promoteTypes(usual, kComplexFloat) : usual, options);
  const ScalarType dtype = options.dtype();
  SPOOLGRAD_REQUIRE(steps >= 0, "logspace", "steps must be 0 or more, not ", steps);
  SPOOLGRAD_REQUIRE(dtype != kBool && (!is_complex || isComplexType(dtype)), "logspace", dtype,
                    " cannot hold the powers from ", start, " to ", end, "; choose another dtype");

  const TensorOptions wide = TensorOptions(promoteTypes(dtype, kFloat64)).device(options.device());
  if (detail::is_differentiable(dtype)) {
    return made_with("logspace", pow(base, linspace(start, end, steps, wide)), options);
  }
  // As in linspace, an integer dtype cuts off the fractions of the ends first.
  const double from = std::trunc(start.toDouble()), to = std::trunc(end.toDouble());
  if (steps > 0) detail::check_fits("logspace", std::pow(base, from), dtype);
  if (steps > 1) detail::check_fits("logspace", std::pow(base, to), dtype);
  SPOOLGRAD_REQUIRE(
      base >= 0 || steps < 2 || std::fmod(to - from, static_cast<double>(steps - 1)) == 0,
      "logspace", dtype, " cannot hold a fractional power of ", base, ", which is NaN");
  // A power that is rounded to just below a whole number must not lose 1.
  const Tensor powers = pow(base, linspace(from, to, steps, wide)), whole = powers.round();
  return made_with("logspace", where(powers.isclose(whole, 1e-14, 0), whole, powers), options);
}

Tensor tril_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  return triangle_indices("tril_indices", row, col, offset, options, true);
}
Tensor triu_indices(int64_t row, int64_t col, int64_t offset, TensorOptions options) {
  return triangle_indices("triu_indices", row, col, offset, options, false);
}

}  // namespace spoolgrad
