#pragma once

#include <spoolgrad/core/tensor.h>

#include "ops/src/kernels/loop_plan.h"

// What linalg_solve shares with the decompositions and the FFT, which also run on the CPU alone.

namespace spoolgrad::detail {

/// The dimensions before the last `rank`.
inline kernels::LoopPlan::Layout batch_layout(const Tensor& tensor, size_t rank = 2) {
  const size_t count = tensor.sizes().size() - rank;
  return {tensor.sizes().slice(0, count), tensor.strides().slice(0, count)};
}

/// The tensor on the CPU, with its history. Each operation warns of its first copy from a GPU.
Tensor on_host(const char* operation, const Tensor& source);

/// A row-major copy on the CPU for a kernel to work in. Single precision becomes double: the copy
/// is needed anyway, and the kernels are compiled for half as many types.
Tensor working_copy(const char* operation, const Tensor& source, IntArrayRef sizes);

/// The X for which A X = B, or Aᵀ X = B, from the results of kernels::LuFactor.
Tensor solve_with_factors(const char* operation, const Tensor& lu, const Tensor& swaps,
                          const Tensor& b, bool transposed);

}  // namespace spoolgrad::detail
