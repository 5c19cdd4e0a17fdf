#pragma once

#include "ops/src/kernels/matrix.h"

namespace spoolgrad::cuda {

/// A kernels::MatrixProduct that is not empty, with its operands.
struct Product {
  enum Operand : uint8_t { kOut, kA, kB, kAddend };

  detail::Element alpha() const { return factor(shape.alpha); }
  detail::Element beta() const { return factor(shape.beta); }
  detail::Element factor(const detail::Element& given) const {
    return shape.scaled ? given : detail::to_element(1, detail::compute_dtype(shape.dtype));
  }

  const kernels::MatrixProduct& shape;
  /// That of `out` and the addend. For 16-bit factors it may be float32.
  ScalarType result;
  void* out;
  const void* a;
  const void* b;
  /// May be null.
  const void* addend;
};

/// For floating and complex dtypes. k is not 0, and each size fits in an int. Returns false if
/// cuBLAS has no kernel for it, as for bfloat16 on a GPU that is older than that type.
bool multiply_with_blas(const Product& product);

}  // namespace spoolgrad::cuda
