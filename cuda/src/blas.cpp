#include "cuda/src/blas.h"

#include <spoolgrad/core/detail/small_vector.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "cuda/src/copy.h"
#include "cuda/src/cublas_lt.h"
#include "cuda/src/runtime.h"

// Matrix products through cuBLAS, which stores matrices column by column. It reads a row-major
// matrix as its transpose, so most operands need no copy: out = a b is computed as outᵀ = bᵀ aᵀ.

namespace spoolgrad::cuda {
namespace {

using detail::Dims;

/// One operand, as a tensor: the batch's loops from the outermost, then rows and columns.
struct Shape {
  Shape(const kernels::MatrixProduct& product, int operand, ScalarType type, int64_t rows,
        int64_t columns)
      : dtype(type) {
    for (int dim = product.batch.dims - 1; dim >= 0; --dim) {
      sizes.push_back(product.batch.sizes[dim]);
      strides.push_back(product.batch.strides[dim][operand]);
    }
    sizes.append(Dims{rows, columns});
    strides.append(Dims{product.strides[operand].row, product.strides[operand].column});
  }

  size_t batch_dims() const { return sizes.size() - 2; }

  /// Whether the matrices are evenly spaced.
  bool has_one_batch_stride() const {
    for (size_t dim = 1; dim < batch_dims(); ++dim) {
      if (strides[dim - 1] != strides[dim] * sizes[dim]) return false;
    }
    return strides[batch_dims() - 1] >= 0;
  }

  /// The matrices as cuBLAS can take them, or their transposes if `as_transpose`.
  std::optional<BlasMatrices> for_blas(const void* data, bool as_transpose) const {
    // cuBLAS's complex numbers are aligned to their whole size, which borrowed ones may not be.
    const bool is_aligned = reinterpret_cast<uintptr_t>(data) % elementSize(dtype) == 0;
    if (!is_aligned || !has_one_batch_stride()) return std::nullopt;
    for (const bool transposed : {false, true}) {
      const size_t inner = batch_dims() + (transposed != as_transpose ? 1 : 0);
      const size_t outer = batch_dims() + (transposed != as_transpose ? 0 : 1);
      // The stride of a size of 1 means nothing to us, but cuBLAS checks it.
      const int64_t leading = sizes[outer] == 1 ? sizes[inner] : strides[outer];
      if ((sizes[inner] == 1 || strides[inner] == 1) && leading >= sizes[inner] &&
          leading <= INT_MAX) {
        return {{data, transposed, leading, strides[batch_dims() - 1]}};
      }
    }
    return std::nullopt;
  }

  /// Makes the strides those of a row-major copy, and returns its number of bytes.
  size_t pack() {
    int64_t count = 1;
    for (size_t dim = sizes.size(); dim-- > 0;) {
      strides[dim] = dim < batch_dims() && sizes[dim] == 1 ? 0 : count;
      count *= sizes[dim];
    }
    return count * elementSize(dtype);
  }

  ScalarType dtype;
  Dims sizes;
  Dims strides;
};

void copy_matrices(void* to, const Shape& to_shape, const void* from, const Shape& from_shape) {
  const Dims& sizes = to_shape.sizes;
  const kernels::LoopPlan plan(sizes, {{sizes, to_shape.strides}, {sizes, from_shape.strides}});
  enqueue_copy({to_shape.dtype, from_shape.dtype, {}, false, plan}, to, from);
}

/// A factor for cuBLAS: the operand itself, or else a copy in `scratch`.
BlasMatrices factor(const void* data, const Shape& shape, bool as_transpose,
                    std::optional<Scratch>& scratch) {
  if (const auto as_it_is = shape.for_blas(data, as_transpose)) return *as_it_is;
  Shape packed = shape;
  if (shape.has_one_batch_stride() && shape.strides[shape.batch_dims() - 1] == 0) {
    std::fill_n(packed.sizes.begin(), shape.batch_dims(), 1);
  }
  void* copied = scratch.emplace(packed.pack()).get();
  copy_matrices(copied, packed, data, shape);
  return *packed.for_blas(copied, as_transpose);
}

/// Whether the addend is one contiguous row for all rows, which cuBLAS adds as it writes the
/// result.
bool is_bias(const Product& product) {
  const kernels::MatrixProduct& shape = product.shape;
  const auto [row, column] = shape.strides[Product::kAddend];
  return product.addend != nullptr && product.addend != product.out && !shape.scaled && row == 0 &&
         column == 1 && shape.batch.numel == 1 && !isComplexType(shape.dtype);
}

}  // namespace

bool multiply_with_blas(const Product& product) {
  const kernels::MatrixProduct& shape = product.shape;
  const Shape out_shape(shape, Product::kOut, product.result, shape.m, shape.n);
  const auto takes_result = [&](bool as_transpose) {
    const auto matrices = out_shape.for_blas(product.out, as_transpose);
    return matrices && !matrices->transposed;
  };
  // cuBLAS does not know of a failed check, after which a tensor must keep its old values.
  const bool direct = !shape.overwrites && (takes_result(true) || takes_result(false));
  const bool as_transpose = !direct || takes_result(true);

  std::optional<Scratch> scratch[3];
  Shape result_shape = out_shape;
  void* result = direct ? product.out : scratch[0].emplace(result_shape.pack()).get();
  const BlasMatrices a = factor(product.a, {shape, Product::kA, shape.dtype, shape.m, shape.k},
                                as_transpose, scratch[1]);
  const BlasMatrices b = factor(product.b, {shape, Product::kB, shape.dtype, shape.k, shape.n},
                                as_transpose, scratch[2]);
  BlasCall call{.dtype = shape.dtype,
                .result = product.result,
                .m = as_transpose ? shape.n : shape.m,
                .n = as_transpose ? shape.m : shape.n,
                .k = shape.k,
                .count = shape.batch.numel,
                .a = as_transpose ? b : a,
                .b = as_transpose ? a : b,
                .out = *result_shape.for_blas(result, as_transpose),
                .alpha = product.alpha(),
                .beta = {},
                .bias = as_transpose && is_bias(product) ? product.addend : nullptr};
  if (call.bias == nullptr || !try_blas(call)) {
    call.bias = nullptr;
    if (product.addend != nullptr) call.beta = product.beta();
    if (product.addend != nullptr && product.addend != result) {
      copy_matrices(result, result_shape, product.addend,
                    {shape, Product::kAddend, product.result, shape.m, shape.n});
    }
    if (!try_blas(call)) return false;
  }
  if (!direct) copy_matrices(product.out, out_shape, result, result_shape);
  return true;
}

}  // namespace spoolgrad::cuda
