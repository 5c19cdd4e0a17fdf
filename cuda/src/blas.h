#pragma once

#include "ops/src/kernels/matrix.h"

namespace spoolgrad::cuda {

/// A kernels::MatrixProduct that is not empty, with its operands.
template <class T>
struct Product {
  enum Operand { kOut, kA, kB, kAddend };

  const kernels::MatrixProduct& shape;
  T* out;
  const T* a;
  const T* b;
  /// May be null.
  const T* addend;
  T alpha;
  T beta;
};

/// For floating and complex T. k is not 0, and each size fits in an int.
template <class T>
void multiply_with_blas(const Product<T>& product);

}  // namespace spoolgrad::cuda
