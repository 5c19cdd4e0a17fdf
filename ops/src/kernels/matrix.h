#pragma once

#include <spoolgrad/core/device.h>
#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/dtypes.h"
#include "core/src/kernel_kind.h"
#include "ops/src/kernels/loop_plan.h"
#include "ops/src/lane/host_device.h"

namespace spoolgrad::kernels {

/// out = alpha * a b + beta * addend, for each matrix of a batch. a is m by k, and b is k by n.
/// Operands: out, a, b, and the addend, which may be absent or be `out` itself.
struct MatrixProduct {
  static constexpr auto kKind = detail::KernelKind::kProduct;
  struct Strides {
    int64_t row;
    int64_t column;
  };

  int64_t result_size() const { return m * n; }
  /// Beside longer sums, no pass over the result is worth saving.
  bool is_large() const {
    return m * n >= kFewestForEpilogue && k <= 512 && batch.numel == 1 && isFloatingType(dtype) &&
           (strides[0].row == n || m == 1) && (strides[0].column == 1 || n == 1);
  }

  /// A compute dtype, or a 16-bit float.
  ScalarType dtype;
  int64_t m, n, k;
  Strides strides[4];
  LoopPlan batch{1, 4};
  /// If not, alpha and beta count as 1. They are of the compute dtype.
  bool scaled = false;
  detail::Element alpha = {}, beta = {};
  /// Whether `out` is a tensor that existed before the operation.
  bool overwrites = false;
  /// Whether a plan has transposed b. The sums then keep the order that they would have had.
  bool b_was_transposed = false;
};

/// Products that share one launch on a GPU: out = a b, or +=. Each has three operands: `out`, which
/// is contiguous, or absent to leave the product out; a, or none for a matrix of ones; and b.
struct SmallProducts {
  static constexpr auto kKind = detail::KernelKind::kPure;

  static constexpr size_t kCount = 3;
  struct Shape {
    int64_t m, n, k;
    MatrixProduct::Strides a, b;
    bool adds;
  };

  ScalarType dtype;
  Shape shapes[kCount];
};

/// The cross products of 3-vectors. Operands: out, a, b.
struct Cross {
  ScalarType dtype;
  /// From one component to the next.
  int64_t strides[3];
  LoopPlan vectors;
};

/// Component i of the cross product.
template <class Number>
SPOOLGRAD_HOST_DEVICE Number cross(const Number (&a)[3], const Number (&b)[3], int i) {
  return a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

}  // namespace spoolgrad::kernels

namespace spoolgrad::cpu {

/// Whether the product starts by transposing all of b.
bool transposes_b(const kernels::MatrixProduct& product, bool has_addend);

}  // namespace spoolgrad::cpu

namespace spoolgrad::cuda {

/// Whether a product is so small for that GPU that its launch takes longer than its arithmetic.
bool is_small_product(Device device, int64_t m, int64_t n, int64_t k);

}  // namespace spoolgrad::cuda
