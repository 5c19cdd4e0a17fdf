#pragma once

#include <spoolgrad/core/half.h>

#include <concepts>
#include <cstdint>
#include <type_traits>

// The matrix product on one thread, for any kernel that needs one. T is float, double, int32_t,
// int64_t, a kernels::Complex, Half or BFloat16.

namespace spoolgrad::cpu {

template <class T>
concept SixteenBitFloat = std::same_as<T, Half> || std::same_as<T, BFloat16>;

/// The type in which elements of type T are multiplied and summed.
template <class T>
using Wide = std::conditional_t<SixteenBitFloat<T>, float, T>;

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
/// product accumulate. Apart from that, `out` must not overlap an input. Factors of 16 bits
/// give a result of their own type, rounded once, or of float.
template <class T, class Factor = T>
struct Product {
  int64_t m, n, k;
  Matrix<T> out;
  Matrix<const Factor> a, b;
  Matrix<const T> addend = {};
  Wide<T> alpha = 1;
  Wide<T> beta = 1;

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
template <class T, class Factor = T>
ProductMethod choose_method(const Product<T, Factor>& product);

/// Computes a product, or a block of the one that `method` was chosen for.
template <class T, class Factor = T>
void multiply(const Product<T, Factor>& product, const ProductMethod& method);

template <class T, class Factor = T>
void multiply(const Product<T, Factor>& product) {
  multiply(product, choose_method(product));
}

/// Completes a product, given a b in contiguous rows.
template <class T>
void write_sums(const Product<T>& product, Matrix<const Wide<T>> sums);

}  // namespace spoolgrad::cpu
