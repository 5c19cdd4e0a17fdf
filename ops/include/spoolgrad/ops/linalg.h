#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad {

/// The X for which `A X = B`, or `X A = B` if not `left`. A is [..., n, n] and B is [..., n, k],
/// or one vector for each matrix; batches broadcast. Throws if a matrix is singular.
/// It runs on the CPU even for tensors on a GPU, as do the decompositions in extra/linalg.h.
Tensor linalg_solve(const Tensor& A, const Tensor& B, bool left = true);
Tensor& linalg_solve_out(Tensor& out, const Tensor& A, const Tensor& B, bool left = true);

/// The inverse of each matrix, by linalg_solve.
Tensor inverse(const Tensor& self);

}  // namespace spoolgrad
