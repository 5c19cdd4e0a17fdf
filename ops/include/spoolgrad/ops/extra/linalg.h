#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

// Linear algebra on the last two dimensions of real or complex tensors; the others are a batch.
// Whatever factors a matrix computes in double on the CPU, even for tensors on a GPU.
// docs/science.md says what the gradients are at singular matrices and repeated values.

namespace spoolgrad {

/// The conjugate transpose.
Tensor adjoint(const Tensor& self);

/// The inverse. Throws if a matrix is singular.
Tensor linalg_inv(const Tensor& A);
/// The inverse, and for each matrix 0, or its first pivot of zero counted from 1.
std::tuple<Tensor, Tensor> linalg_inv_ex(const Tensor& A, bool check_errors = false);

/// The determinant.
Tensor linalg_det(const Tensor& A);
Tensor det(const Tensor& self);
/// Its sign and the logarithm of its magnitude, which do not overflow.
std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor& A);
std::tuple<Tensor, Tensor> slogdet(const Tensor& self);
/// Its logarithm; NaN for a negative real one.
Tensor logdet(const Tensor& self);

/// The lower triangular L with A = L Lᴴ, or Lᴴ if `upper`. Reads that triangle of A alone, and
/// throws unless A is positive definite.
Tensor linalg_cholesky(const Tensor& self, bool upper = false);
Tensor cholesky(const Tensor& self, bool upper = false);
/// The factor, and for each matrix 0, or the order of its first leading minor that is not
/// positive definite.
std::tuple<Tensor, Tensor> linalg_cholesky_ex(const Tensor& self, bool upper = false,
                                              bool check_errors = false);
/// A⁻¹ self, and A⁻¹, from the Cholesky factor of A.
Tensor cholesky_solve(const Tensor& self, const Tensor& factor, bool upper = false);
Tensor cholesky_inverse(const Tensor& self, bool upper = false);

/// The X for which T X = B, or X T = B if not `left`, where T is one triangle of `self`.
/// `unitriangular` takes its diagonal as ones. A zero there gives infinity or NaN.
Tensor linalg_solve_triangular(const Tensor& self, const Tensor& B, bool upper, bool left = true,
                               bool unitriangular = false);
/// The older form, with the right-hand side first. It also returns a copy of A.
std::tuple<Tensor, Tensor> triangular_solve(const Tensor& self, const Tensor& A, bool upper = true,
                                            bool transpose = false, bool unitriangular = false);

/// P, L and U with A = P L U. `pivot` must be true.
std::tuple<Tensor, Tensor, Tensor> linalg_lu(const Tensor& A, bool pivot = true);
/// L and U in one matrix, and the row swapped in at each step, counted from 1. Throws if a pivot
/// is zero.
std::tuple<Tensor, Tensor> linalg_lu_factor(const Tensor& A, bool pivot = true);
/// P, L and U from those two. What is not asked for is empty.
std::tuple<Tensor, Tensor, Tensor> lu_unpack(const Tensor& LU_data, const Tensor& LU_pivots,
                                             bool unpack_data = true, bool unpack_pivots = true);
/// The X for which A X = B, or X A = B if not `left`, from those two. `adjoint` puts Aᴴ for A.
Tensor linalg_lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left = true,
                       bool adjoint = false);
Tensor lu_solve(const Tensor& self, const Tensor& LU_data, const Tensor& LU_pivots);

/// Q with orthonormal columns and upper triangular R, with A = Q R. In the mode "complete" Q is
/// square, and in the mode "r" it is empty.
std::tuple<Tensor, Tensor> linalg_qr(const Tensor& A, std::string_view mode = "reduced");
std::tuple<Tensor, Tensor> qr(const Tensor& self, bool some = true);

/// The ascending eigenvalues of a symmetric or Hermitian matrix, and its eigenvectors as columns.
/// Reads the triangle "L" or "U" alone.
std::tuple<Tensor, Tensor> linalg_eigh(const Tensor& self, std::string_view UPLO = "L");
Tensor linalg_eigvalsh(const Tensor& self, std::string_view UPLO = "L");

/// U, the descending singular values S, and Vᴴ, with A = U diag(S) Vᴴ. Throws if A is not finite.
/// There is no choice of `driver`.
std::tuple<Tensor, Tensor, Tensor> linalg_svd(
    const Tensor& A, bool full_matrices = true,
    std::optional<std::string_view> driver = std::nullopt);
Tensor linalg_svdvals(const Tensor& A, std::optional<std::string_view> driver = std::nullopt);
/// The older form, which gives V and not Vᴴ, and is reduced by default.
std::tuple<Tensor, Tensor, Tensor> svd(const Tensor& self, bool some = true,
                                       bool compute_uv = true);

/// The pseudoinverse. Singular values up to max(atol, rtol * the largest) count as zero. Unless
/// either is given, rtol is the dtype's epsilon times the longer side. `rcond` is rtol.
Tensor linalg_pinv(const Tensor& self, const std::optional<Tensor>& atol = {},
                   const std::optional<Tensor>& rtol = {}, bool hermitian = false);
Tensor linalg_pinv(const Tensor& self, std::optional<double> atol, std::optional<double> rtol,
                   bool hermitian = false);
Tensor linalg_pinv(const Tensor& self, double rcond, bool hermitian = false);
Tensor linalg_pinv(const Tensor& self, const Tensor& rcond, bool hermitian = false);
Tensor pinverse(const Tensor& self, double rcond = 1e-15);
/// How many singular values are above that bound. `tol` is atol.
Tensor linalg_matrix_rank(const Tensor& input, const std::optional<Tensor>& atol = {},
                          const std::optional<Tensor>& rtol = {}, bool hermitian = false);
Tensor linalg_matrix_rank(const Tensor& self, std::optional<double> atol,
                          std::optional<double> rtol, bool hermitian = false);
Tensor linalg_matrix_rank(const Tensor& self, double tol, bool hermitian = false);
Tensor linalg_matrix_rank(const Tensor& input, const Tensor& tol, bool hermitian = false);

/// The shortest X that minimises |A X - b|; then the squared residuals, the rank and the singular
/// values. `driver` says which of those are not empty: the rank for "gelsy" (the default), the
/// residuals for "gels", and all for "gelsd" and "gelss". Residuals need a tall A of full rank.
std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(
    const Tensor& self, const Tensor& b, std::optional<double> rcond = std::nullopt,
    std::optional<std::string_view> driver = std::nullopt);

/// The matrix exponential.
Tensor linalg_matrix_exp(const Tensor& self);
Tensor matrix_exp(const Tensor& self);
/// The product of `n` copies of a matrix, or of its inverse if `n` is negative.
Tensor linalg_matrix_power(const Tensor& self, int64_t n);
Tensor matrix_power(const Tensor& self, int64_t n);

/// The p-norm of all elements, or along `dim`. A `dtype` converts the input first.
Tensor linalg_vector_norm(const Tensor& self, const Scalar& ord = 2,
                          OptionalIntArrayRef dim = std::nullopt, bool keepdim = false,
                          std::optional<ScalarType> dtype = std::nullopt);
/// The largest column sum (1), singular value (2) or row sum (infinity); negated, the smallest.
Tensor linalg_matrix_norm(const Tensor& self, const Scalar& ord, IntArrayRef dim = {-2, -1},
                          bool keepdim = false, std::optional<ScalarType> dtype = std::nullopt);
/// The Frobenius norm ("fro"), or the sum of the singular values ("nuc").
Tensor linalg_matrix_norm(const Tensor& self, std::string_view ord = "fro",
                          IntArrayRef dim = {-2, -1}, bool keepdim = false,
                          std::optional<ScalarType> dtype = std::nullopt);
Tensor frobenius_norm(const Tensor& self, IntArrayRef dim, bool keepdim = false);
Tensor nuclear_norm(const Tensor& self, bool keepdim = false);
Tensor nuclear_norm(const Tensor& self, IntArrayRef dim, bool keepdim = false);
/// A vector norm along one dimension, or a matrix norm along two. With no `ord`, the 2-norm of the
/// elements.
Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord = std::nullopt,
                   OptionalIntArrayRef dim = std::nullopt, bool keepdim = false,
                   std::optional<ScalarType> dtype = std::nullopt);
Tensor linalg_norm(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim = std::nullopt,
                   bool keepdim = false, std::optional<ScalarType> dtype = std::nullopt);
/// The condition number |A| |A⁻¹|, in the matrix norm `p`, which is 2 by default.
Tensor linalg_cond(const Tensor& self, const std::optional<Scalar>& p = std::nullopt);
Tensor linalg_cond(const Tensor& self, std::string_view p);

/// The product of several matrices, in the cheapest order. The first and last may be vectors.
Tensor linalg_multi_dot(TensorList tensors);
/// The sum of conj(x) * y along `dim`.
Tensor linalg_vecdot(const Tensor& x, const Tensor& y, int64_t dim = -1);
/// cross, matmul and diagonal, by default on the last dimensions.
Tensor linalg_cross(const Tensor& self, const Tensor& other, int64_t dim = -1);
Tensor linalg_matmul(const Tensor& self, const Tensor& other);
Tensor linalg_diagonal(const Tensor& A, int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1);

}  // namespace spoolgrad
