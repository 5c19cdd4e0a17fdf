#pragma once

// Assignment 5: the matrix product, and its gradient.

#include "4_broadcast.h"

namespace mini {

inline void require_product_shapes(const Array& a, const Array& b) {
  if (a.rank() != 2 || b.rank() != 2 || a.shape[1] != b.shape[0]) {
    throw std::invalid_argument("a product needs matrices [n, depth] and [depth, m]");
  }
}

/// [n, depth] times [depth, m] is [n, m]. Either may have any strides.
inline Array product(const Array& a, const Array& b) {
  require_product_shapes(a, b);
  // BEGIN SOLUTION
  const int rows = a.shape[0], depth = a.shape[1], columns = b.shape[1];
  const Array left = contiguous(a), right = contiguous(b);
  Array result = zeros({rows, columns});
  for (int i = 0; i < rows; ++i) {
    float* out = result.data() + i * columns;
    for (int k = 0; k < depth; ++k) {
      const float factor = left.data()[i * depth + k];
      const float* row = right.data() + k * columns;
      for (int j = 0; j < columns; ++j) out[j] += factor * row[j];
    }
  }
  return result;
  // END SOLUTION
}

/// The same on the tape, as one entry "matmul".
inline Tensor matmul(const Tensor& a, const Tensor& b) {
  // BEGIN SOLUTION
  const Array left = a->value, right = b->value;
  return record("matmul", product(left, right), {a, b}, [left, right](const Array& grad) {
    return std::vector{product(grad, transpose(right)), product(transpose(left), grad)};
  });
  // END SOLUTION
}

}  // namespace mini
