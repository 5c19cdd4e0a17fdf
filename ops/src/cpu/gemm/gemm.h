#pragma once

#include <cstdint>

// The matrix product on one thread, for any kernel that needs one. T is float, double, int32_t,
// int64_t or a kernels::Complex.

namespace spoolgrad::cpu {

/// Elements at any strides. The sizes are in Product.
template <class T>
struct Matrix {
  T* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  T* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  /// The part whose first element is at this position.
  Matrix from(int64_t row, int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
  Matrix<const T> read_only() const { return {data, row_stride, column_stride}; }
};

/// out = alpha * a b + beta * addend, where a is m by k and b is k by n.
///
/// The addend may be left out. With a stride of 0 it is a bias, and as `out` itself it makes the
/// product accumulate. Apart from that, `out` must not overlap an input.
template <class T>
struct Product {
  int64_t m, n, k;
  Matrix<T> out;
  Matrix<const T> a, b;
  Matrix<const T> addend = {};
  T alpha = 1;
  T beta = 1;

  /// The part of the work that gives `rows` by `columns` results, starting at this position.
  Product block(int64_t row, int64_t column, int64_t rows, int64_t columns) const {
    return {rows,
            columns,
            k,
            out.from(row, column),
            a.from(row, 0),
            b.from(0, column),
            addend.from(row, column),
            alpha,
            beta};
  }
  /// The same work, seen as outᵀ = bᵀ aᵀ.
  Product transposed() const {
    return {n,     m,   k, out.transposed(), b.transposed(), a.transposed(), addend.transposed(),
            alpha, beta};
  }
};

/// How to compute a product. It fixes the order of each sum, so blocks that share the method of
/// the whole product give the bits of the whole product.
struct ProductMethod {
  bool transposed;  // work on Product::transposed()
  bool plain;       // sums go straight to the result, whose rows are contiguous and not scaled
  bool by_dots;     // lay the SIMD lanes along k, not along the rows of the result
  int depth;        // how many terms are summed in registers before they join the result
};

/// The method that should be fastest for these sizes and strides.
template <class T>
ProductMethod choose_method(const Product<T>& product);

/// Computes a product, or a block of the one that `method` was chosen for.
template <class T>
void multiply(const Product<T>& product, const ProductMethod& method);

template <class T>
void multiply(const Product<T>& product) {
  multiply(product, choose_method(product));
}

}  // namespace spoolgrad::cpu
