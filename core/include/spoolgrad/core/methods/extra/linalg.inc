// Part of class Tensor: linear algebra. See ops/extra/linalg.h.

/// The conjugate transpose of each matrix.
Tensor mH() const;
Tensor adjoint() const;
/// Determinants.
Tensor det() const;
Tensor logdet() const;
std::tuple<Tensor, Tensor> slogdet() const;
/// Decompositions.
Tensor cholesky(bool upper = false) const;
std::tuple<Tensor, Tensor> qr(bool some = true) const;
std::tuple<Tensor, Tensor, Tensor> svd(bool some = true, bool compute_uv = true) const;
/// Solutions for this right-hand side.
Tensor cholesky_solve(const Tensor& factor, bool upper = false) const;
Tensor lu_solve(const Tensor& LU_data, const Tensor& LU_pivots) const;
std::tuple<Tensor, Tensor> triangular_solve(const Tensor& A, bool upper = true,
                                            bool transpose = false,
                                            bool unitriangular = false) const;
/// Functions of a matrix.
Tensor cholesky_inverse(bool upper = false) const;
Tensor pinverse(double rcond = 1e-15) const;
Tensor matrix_exp() const;
Tensor matrix_power(int64_t n) const;
