#pragma once

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/arrange.h>
#include <spoolgrad/ops/extra/linalg.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/views.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "ops/src/autocast.h"
#include "ops/src/extra/linalg/kernels.h"
#include "ops/src/linalg/solve.h"
#include "ops/src/operation.h"

// What the files of this folder share. `name` is always the function that the user called.

namespace spoolgrad::detail::matrices {

using Tensors = std::vector<Tensor>;
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Checks.

void check_rank(const char* name, const Tensor& a);
/// That, and a dtype which can be decomposed.
void check_matrices(const char* name, const Tensor& a);
void check_square_shape(const char* name, const Tensor& a);
void check_square(const char* name, const Tensor& a);
/// Checks B for A X = B, or for X A = B if not `left`.
void check_right_side(const char* name, const Tensor& a, const Tensor& b, bool left);

// Small pieces of algebra.

inline int64_t shorter_side(const Tensor& a) { return std::min(a.size(-2), a.size(-1)); }
/// The sizes of the batch, followed by `last`.
Dims batch_and(const Tensor& a, IntArrayRef last);
double epsilon_of(ScalarType dtype);
inline Tensor diagonal_of(const Tensor& a) { return a.diagonal(0, -2, -1); }
/// A mask of the diagonal of a square matrix.
Tensor on_diagonal(const Tensor& a);
inline Tensor hermitian_part(const Tensor& a) { return (a + a.mH()) / 2; }
inline Tensor skew_part(const Tensor& a) { return (a - a.mH()) / 2; }
/// The Hermitian matrix with this lower triangle.
inline Tensor mirrored_lower(const Tensor& a) { return hermitian_part(a.tril() + a.tril(-1).mH()); }
/// What libtorch returns for a result that was not asked for.
inline Tensor not_computed(const Tensor& like) { return empty({0}, like.options()); }

// Calling the kernels.

/// A batch of matrices in double on the CPU, and results of the same kind.
class HostBatch {
 public:
  HostBatch(const char* name, const Tensor& a);

  const Tensor& elements() const { return elements_; }
  kernels::MatrixBatch described() const;
  /// A matrix for each of the batch. The kernels skip an empty input, so then it is the identity.
  Tensor new_matrices(int64_t rows, int64_t columns) const;
  Tensor new_values(IntArrayRef last, ScalarType dtype) const;
  /// A result on the input's device and, unless it is an integer, in the input's precision.
  Tensor returned(const Tensor& result) const;

  template <class Kernel>
  void launch(const Kernel& kernel, ArrayRef<Operand> operands) const {
    if (elements_.numel() > 0)
      detail::launch(kernel_call<&cpu::run<Kernel>>(name_, kernel, operands));
  }

 private:
  const char* name_;
  Tensor elements_;
  ScalarType dtype_;
  Device device_;
};

/// For an operation whose derivative reads all its results, in order.
struct SavesResults {
  static void save(Entry& entry, Inputs /*inputs*/, const Tensors& results) {
    for (size_t i = 0; i < results.size(); ++i)
      entry.save_result(results[i], true, static_cast<int32_t>(i));
  }
};

// The operations that others are built on. None checks its arguments.

Tensor solve_triangular(const char* name, const Tensor& t, const Tensor& b, bool upper,
                        bool left = true, bool unitriangular = false);

/// Factors the elements in place, and returns the row swaps, counted from 0.
Tensor factor_lu(const char* name, const HostBatch& batch, bool needs_pivots);
/// The inverse, and 0 or the first pivot of zero, counted from 1.
std::tuple<Tensor, Tensor> invert(const char* name, const Tensor& a, bool needs_pivots);

/// A = U diag(s) Vᴴ.
struct SvdFactors {
  Tensor u, s, v;
};
/// The reduced factors of an `a` that needs no gradient.
SvdFactors svd_factors(const char* name, const Tensor& a, bool must_be_finite = true);
Tensor singular_values(const char* name, const Tensor& a);

/// For the square Q of a tall matrix, whose columns from `k` on only span what the others leave:
/// the gradient of the first `k` columns that stands for the whole of `grad`.
Tensor without_complement(const char* name, const Tensor& q, const Tensor& grad, int64_t k);

/// `x`, whose gradient becomes NaN where `mask` holds, unless it is 0. It marks the part of a
/// derivative that has the right value, but would give a wrong second derivative.
Tensor with_unknown_derivative(const Tensor& x, const Tensor& mask);

}  // namespace spoolgrad::detail::matrices
