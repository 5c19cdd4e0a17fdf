#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

// Each tensor here is row-major, and float32 or float64. These kernels exist for the CPU alone.

namespace spoolgrad::kernels {

/// The Euclidean or Manhattan distance from each row of a to each row of b.
/// Operands: the distances [count, rows, others], a [count, rows, width], b [count, others, width].
struct Distances {
  ScalarType dtype;
  bool is_euclidean;
  int64_t count, rows, others, width;
};

/// The gradient of a. That of b is the same with the two exchanged, and then the distances and
/// their gradient are `transposed`: [count, others, rows].
/// Operands: the gradient of a, a, bᵀ [count, width, others], the distances, their gradient.
struct DistancesBackward {
  Distances forward;
  bool transposed;
};

}  // namespace spoolgrad::kernels
