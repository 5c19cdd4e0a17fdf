#pragma once

#include "ops/src/extra/linalg/matrices.h"

// The derivatives of eigh and svd divide by the gaps between values. At a repeated value, a loss
// that ignores the choice of basis gives 0 / 0. The limit is not 0 in general, nor does it always
// follow from the gradients that arrive: at A = I, V diag(w) Vᴴ and V Vᴴ send the same one to V.
//
// But the limits form a Hermitian block whose diagonal is known, being the values' gradient. And
// while recording, the kernels give a repeated value a basis with no special direction, in which a
// diagonal is a fair sample of its block. That settles two cases:
//
//   the diagonal is constant          so is the block's spectrum, and the rest of it is 0
//   it is c times that of Vᴴ ∇V       the block is c Vᴴ ∇V, as for any one V diag(f(w)) Vᴴ
//
// Any other tie gives NaN, never a guess.

namespace spoolgrad::detail::matrices {

/// How close two values must be for the kernels to mix their vectors; 0 if `a` needs no gradient.
inline double tie_for(const Tensor& a) { return is_recorded({a}) ? 8 * epsilon_of(a.dtype()) : 0; }

/// The length of each column, with no history.
inline Tensor column_lengths(const Tensor& a) { return a.detach().norm(2, -2); }

/// The quotients in the derivative of a spectral decomposition.
class Ties {
 public:
  /// `grad_values` may be undefined. `lengths` has the size of each vector's gradient.
  Ties(const Tensor& values, const Tensor& grad_values, const Tensor& lengths);

  /// Throws if the loss depends on the phases of complex vectors. `m` is Vᴴ ∇V.
  void check_phases(const char* name, const Tensor& m) const;
  /// The skew part of m[i, j] over values[j] - values[i], and 0 on the diagonal.
  Tensor over_gaps(const Tensor& m) const;
  /// top[i, j] / (values[i] + values[j]), and 0 where `skipped`.
  Tensor over_sums(const Tensor& top, const Tensor& skipped) const;
  /// top[i, j] / values[j].
  Tensor over_values(const Tensor& top) const;

 private:
  /// Whether rounding errors of `noise` in a numerator exceed this share of a typical gradient.
  Tensor is_noisy(const Tensor& noise, const Tensor& bottom, double share) const;
  /// top / bottom; where that is near 0 / 0, `limit` if it `is_known`, and else NaN.
  Tensor divide(const Tensor& top, const Tensor& bottom, const Tensor& noise, const Tensor& limit,
                const Tensor& is_known) const;
  Tensor pair_noise() const { return noise_.unsqueeze(-1) + noise_.unsqueeze(-2); }
  Tensor has_no_gradient() const { return grad_values_.abs() <= share_ * largest_grad_; }

  /// For each pair of values, the factor c, and whether one of the two cases holds.
  struct Fit {
    Tensor factors, is_known;
  };
  Fit fit_blocks(const Tensor& even, const Tensor& gaps, const Tensor& noise) const;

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
