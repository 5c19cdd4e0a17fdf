#pragma once

// GCC 12 takes its own AVX-512 intrinsics for reads of uninitialised values.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <Eigen/Dense>
#pragma GCC diagnostic pop

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "ops/src/extra/linalg/cpu/one_matrix.h"

// Eigen works on copies. Its own matrices are aligned, so the order of its sums does not depend on
// where a tensor lies. And one matrix type means one instantiation of each algorithm.

namespace spoolgrad::cpu::one_matrix {

using Complex = std::complex<double>;
template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <class T>
Dense<T> load(const T* from, int64_t rows, int64_t columns) {
  Dense<T> matrix(rows, columns);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) matrix(i, j) = from[i * columns + j];
  }
  return matrix;
}

/// The lower triangle with a real diagonal, and zeros above it.
template <class T>
Dense<T> load_lower(const T* from, int64_t n, int64_t row_stride) {
  Dense<T> matrix = Dense<T>::Zero(n, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < i; ++j) matrix(i, j) = from[i * row_stride + j];
    matrix(i, i) = std::real(from[i * row_stride + i]);
  }
  return matrix;
}

template <class T>
void store(const Dense<T>& matrix, T* to) {
  for (int64_t i = 0; i < matrix.rows(); ++i) {
    for (int64_t j = 0; j < matrix.cols(); ++j) to[i * matrix.cols() + j] = matrix(i, j);
  }
}

template <class T>
void fill_with_nan(T* to, int64_t count) {
  if (to != nullptr) std::fill_n(to, count, std::numeric_limits<double>::quiet_NaN());
}

/// Multiplies `target` from the left by a product of Householder reflections, whose vectors start
/// `shift` rows below the diagonal of `vectors`. Each other type of sequence takes seconds to
/// compile.
template <class T>
void reflect(const Dense<T>& vectors, const Column<T>& factors, int64_t shift, Dense<T>& target) {
  Eigen::HouseholderSequence<Dense<T>, Column<T>> sequence(vectors, factors);
  sequence.setLength(factors.size()).setShift(shift).applyThisOnTheLeft(target);
}

/// Divides by a power of two so that no square overflows or underflows, and returns that power.
/// Returns NaN if an element is not finite: iterations must not start on such a matrix.
template <class T>
double normalize(Dense<T>& matrix) {
  double largest = 0;
  for (int64_t i = 0; i < matrix.size(); ++i) {
    const double re = std::abs(std::real(matrix(i))), im = std::abs(std::imag(matrix(i)));
    if (!std::isfinite(re) || !std::isfinite(im)) return std::numeric_limits<double>::quiet_NaN();
    largest = std::max({largest, re, im});
  }
  const double scale = std::ldexp(1.0, largest > 0 ? std::max(std::ilogb(largest), -1000) : 0);
  matrix *= 1 / scale;
  return scale;
}

}  // namespace spoolgrad::cpu::one_matrix
