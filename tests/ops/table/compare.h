// Comparisons of numbers and tensors. NaN equals NaN and nothing else.
#pragma once

#include <string>

#include "tests/ops/table/host.h"

namespace table {

// Says what differs, or is empty if nothing does.
using Mismatch = std::string;

// Two numbers agree if they are within `relative * |expected| + absolute`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  bool signed_zeros = false;
};

// Only the same bits agree.
inline constexpr Tolerance kSameBits{0, 0, true};

// The relative error to expect of a short computation in single or double precision.
double rounding_error(bool single);
// Whether any of the tensors has single precision.
bool any_single(const Tensors& tensors);

// Room for another order of summation: errors in proportion to the typical size of `numbers`.
Tolerance rounding_tolerance(const Numbers& numbers, bool single);
// Room for a few units in the last place of each number, however small it is.
Tolerance edge_tolerance(ScalarType dtype, bool signed_zeros);

bool agree(double actual, double expected, Tolerance tolerance);
// Compares the elements of a tensor of `dtype`. A complex element is judged as a whole, and all
// those that are not finite count as equal, unless the same bits are asked for.
Mismatch compare(const Numbers& actual, const Numbers& expected, ScalarType dtype,
                 Tolerance tolerance);

// The dtype and shape, such as "f32[3,4]".
std::string type_of(const Tensor& tensor);
// Compares dtypes, shapes and bits.
Mismatch compare_bits(const Tensors& actual, const Tensors& expected);
// Compares dtypes, shapes, and values up to rounding, in single precision if `single` or if any of
// the tensors has it.
Mismatch compare_values(const Tensors& actual, const Tensors& expected, bool single);

}  // namespace table
