#pragma once

#include "ops/src/extra/linalg/matrices.h"

// The derivatives of eigh and svd divide by the gaps between values. At a repeated value, a loss
// that ignores the choice of basis gives 0 / 0. The limit is not 0 in general, nor does it always
// follow from the gradients that arrive: at A = I, V diag(w) Vᴴ and V Vᴴ send the same one to V.
//
// But the limits form a Hermitian block whose diagonal is known, being the values' gradient. And
// the kernels give a repeated value a basis with no special direction, in which a diagonal is a
// fair sample of its block. They do so with no gradient in sight too, or a checkpoint's second pass
// would differ from its first. That settles two cases:
//
//   the diagonal is constant              so is the block's spectrum, and the rest of it is 0
//   it is c times that of Vᴴ ∇V, plus d   the block is c Vᴴ ∇V + d I, as for one V diag(f(w)) Vᴴ
//                                         together with a sum of g(w)
//
// At any other tie the quotient stands, as in libtorch. It is NaN if the values are equal, and
// noise if rounding has parted them, with a warning. NaN would be too harsh there: such ties mostly
// come from a product X Xᵀ of low rank, whose own derivative removes the block.

namespace spoolgrad::detail::matrices {

/// Values that differ by this share of their size are a tie, and the kernels mix their vectors.
inline double tie_for(const Tensor& a) { return 8 * epsilon_of(a.dtype()); }

/// The length of each column, with no history.
inline Tensor column_lengths(const Tensor& a) { return a.detach().norm(2, -2); }

/// The quotients in the derivative of a spectral decomposition.
class Ties {
 public:
  /// `grad_values` may be undefined. `lengths` has the size of each vector's gradient.
  Ties(const char* name, const Tensor& values, const Tensor& grad_values, const Tensor& lengths);

  /// Throws if the loss depends on the phases of complex vectors. `m` is Vᴴ ∇V.
  void check_phases(const Tensor& m) const;
  /// The skew part of m[i, j] over values[j] - values[i], and 0 on the diagonal.
  Tensor over_gaps(const Tensor& m) const;
  /// top[i, j] / (values[i] + values[j]), and 0 where `skipped`.
  Tensor over_sums(const Tensor& top, const Tensor& skipped) const;
  /// top[i, j] / values[j].
  Tensor over_values(const Tensor& top) const;

 private:
  /// What to divide by, and the rounding errors in it and in its numerator.
  struct Divisor {
    Tensor value, own_noise, top_noise;
  };
  /// Whether the errors in a quotient may exceed this share of a typical gradient.
  Tensor is_noisy(const Divisor& bottom, double share) const;
  /// top / bottom; where that is near 0 / 0, `limit` if it `is_known`.
  Tensor divide(const Tensor& top, const Divisor& bottom, const Tensor& limit,
                const Tensor& is_known) const;
  Tensor pair_noise() const { return noise_.unsqueeze(-1) + noise_.unsqueeze(-2); }
  Tensor has_no_gradient() const { return grad_values_.abs() <= share_ * largest_grad_; }

  /// For each pair of values, the factor c, and whether one of the two cases holds.
  struct Fit {
    Tensor factors, is_known;
  };
  Fit fit_blocks(const Tensor& even, const Divisor& gaps) const;

  const char* name_;
  Tensor values_;
  bool uses_values_;
  double epsilon_;
  double share_;  // gradients of values are equal if they differ by this share of the largest
  // These have no history.
  Tensor grad_values_, largest_grad_;
  Tensor noise_;    // the rounding error in each column of Vᴴ ∇V
  Tensor typical_;  // the size of each matrix's gradient, were its values far apart
};

}  // namespace spoolgrad::detail::matrices
