#pragma once

#include "ops/src/extra/linalg/cpu/dense.h"

namespace spoolgrad::cpu::one_matrix {

/// The SVD of a real upper bidiagonal matrix, by Golub and Kahan's shifted QR steps.
///
/// Neither of Eigen's solvers will do. JacobiSVD is far slower on large matrices, and BDCSVD in
/// version 3.4 reads out of bounds on some that have repeated singular values.
class BidiagonalSvd {
 public:
  BidiagonalSvd(Eigen::VectorXd diagonal, Eigen::VectorXd above, bool wants_vectors);

  /// Returns whether the steps converged.
  bool solve();

  /// Descending.
  const Eigen::VectorXd& values() const { return d_; }
  const Dense<double>& u() const { return u_; }
  const Dense<double>& v() const { return v_; }

 private:
  // These work on the block from row `first` to row `last`, which has no 0 above its diagonal.
  void qr_step(int64_t first, int64_t last);
  bool split_at_zero(int64_t first, int64_t last, double negligible);
  void sort();

  Eigen::VectorXd d_, e_;  // the diagonal, and the one above it
  Dense<double> u_, v_;    // with no rows if they are not wanted
};

}  // namespace spoolgrad::cpu::one_matrix
