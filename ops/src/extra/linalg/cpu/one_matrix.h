#pragma once

#include <cstdint>

// Eigen's decompositions of one matrix that is not empty, on one thread. T is double or
// std::complex<double>, and matrices are stored row by row. Eigen compiles slowly, so these
// include no other header of the library.

namespace spoolgrad::cpu::one_matrix {

/// After a failure, the results hold NaN.
enum class Outcome : uint8_t { kDone, kNotFinite, kNoConvergence };

/// Replaces `a`, whose lower triangle is read, by its Cholesky factor, and returns 0. Or returns
/// the order of the first leading minor that is not positive definite, and factors the one before.
template <class T>
int64_t cholesky(T* a, int64_t n);

/// A = Q R, where Q has `inner` columns. `q` may be null.
template <class T>
Outcome qr(const T* a, int64_t rows, int64_t columns, int64_t inner, T* q, T* r);

/// A = V diag(w) Vᴴ, from the lower triangle, with w ascending. `v` may be null.
template <class T>
Outcome eigh(const T* a, int64_t n, double* w, T* v);

/// A = U diag(s) Vᴴ, with s descending. U and V are square if `full`, and may both be null.
template <class T>
Outcome svd(const T* a, int64_t rows, int64_t columns, bool full, double* s, T* u, T* v);

/// Replaces `a` by its matrix exponential.
template <class T>
Outcome exponential(T* a, int64_t n);

}  // namespace spoolgrad::cpu::one_matrix
