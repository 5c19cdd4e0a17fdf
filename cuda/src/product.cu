#include "cuda/src/product.h"

#include <spoolgrad/core/detail/small_vector.h>

#include <climits>
#include <optional>

#include "cuda/src/blas.h"
#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "cuda/src/walk.cuh"

// Brings operands of any strides into the layouts that cuBLAS takes. It reads a row-major matrix as
// its transpose, so most need no copy: out = a b is computed as outᵀ = bᵀ aᵀ.

namespace spoolgrad::cuda {
namespace {

using detail::Dims;

/// One operand, as a tensor: the batch's loops from the outermost, then rows and columns.
struct Shape {
  Shape(const kernels::MatrixProduct& product, int operand, int64_t rows, int64_t columns) {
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

  /// The matrices as cuBLAS can take them, or their transposes if `turned`.
  template <class T>
  std::optional<BlasMatrices<T>> for_blas(T* data, bool turned) const {
    // cuBLAS's complex numbers are aligned to their whole size, which borrowed ones may not be.
    const bool is_aligned = reinterpret_cast<uintptr_t>(data) % sizeof(T) == 0;
    if (!is_aligned || !has_one_batch_stride()) return std::nullopt;
    for (const bool transposed : {false, true}) {
      const size_t inner = batch_dims() + (transposed != turned ? 1 : 0);
      const size_t outer = batch_dims() + (transposed != turned ? 0 : 1);
      // The stride of a size of 1 means nothing to us, but cuBLAS checks it.
      const int64_t leading = sizes[outer] == 1 ? sizes[inner] : strides[outer];
      if ((sizes[inner] == 1 || strides[inner] == 1) && leading >= sizes[inner] &&
          leading <= INT_MAX) {
        return {{data, transposed, static_cast<int>(leading), strides[batch_dims() - 1]}};
      }
    }
    return std::nullopt;
  }

  /// Makes the strides those of a row-major copy, and returns its number of elements.
  int64_t pack() {
    int64_t count = 1;
    for (size_t dim = sizes.size(); dim-- > 0;) {
      strides[dim] = dim < batch_dims() && sizes[dim] == 1 ? 0 : count;
      count *= sizes[dim];
    }
    return count;
  }

  Dims sizes;
  Dims strides;
};

template <class T>
__global__ void copy_matrices(Fault fault, Walk<2> walk, int64_t count, T* to, const T* from) {
  if (fault.is_raised()) return;
  for (const int64_t position : grid_stride(count)) {
    const Offsets<2> at = walk(position);
    to[at[0]] = from[at[1]];
  }
}

template <class T>
void copy(T* to, const Shape& to_shape, const T* from, const Shape& from_shape) {
  const Dims& sizes = to_shape.sizes;
  const LoopPlan plan(sizes, {{sizes, to_shape.strides}, {sizes, from_shape.strides}});
  enqueue(copy_matrices<T>, grid_for(plan.numel), Walk<2>(plan), plan.numel, to, from);
}

/// A factor for cuBLAS: the operand itself, or else a copy in `scratch`.
template <class T>
BlasMatrices<const T> factor(const T* data, const Shape& shape, bool turned,
                             std::optional<Scratch>& scratch) {
  if (const auto as_it_is = shape.for_blas(data, turned)) return *as_it_is;
  Shape packed = shape;
  if (shape.has_one_batch_stride() && shape.strides[shape.batch_dims() - 1] == 0) {
    std::fill_n(packed.sizes.begin(), shape.batch_dims(), 1);
  }
  T* copied = scratch.emplace(packed.pack() * sizeof(T)).template get<T>();
  copy(copied, packed, data, shape);
  return *packed.for_blas<const T>(copied, turned);
}

}  // namespace

template <class T>
void multiply_with_blas(const Product<T>& product) {
  const kernels::MatrixProduct& shape = product.shape;
  const Shape out_shape(shape, product.kOut, shape.m, shape.n);
  const auto takes_result = [&](bool turned) {
    const auto matrices = out_shape.for_blas(product.out, turned);
    return matrices && !matrices->transposed;
  };
  // cuBLAS does not know of a failed check, after which a tensor must keep its old values.
  const bool direct = !shape.overwrites && (takes_result(true) || takes_result(false));
  const bool turned = !direct || takes_result(true);

  std::optional<Scratch> scratch[3];
  Shape result_shape = out_shape;
  T* result = product.out;
  if (!direct) result = scratch[0].emplace(result_shape.pack() * sizeof(T)).template get<T>();
  if (product.addend != nullptr && product.addend != result) {
    copy(result, result_shape, product.addend, {shape, product.kAddend, shape.m, shape.n});
  }
  const auto a = factor(product.a, {shape, product.kA, shape.m, shape.k}, turned, scratch[1]);
  const auto b = factor(product.b, {shape, product.kB, shape.k, shape.n}, turned, scratch[2]);
  blas_gemm<T>(turned ? shape.n : shape.m, turned ? shape.m : shape.n, shape.k, shape.batch.numel,
               product.alpha, turned ? b : a, turned ? a : b,
               product.addend != nullptr ? product.beta : T(0),
               *result_shape.for_blas(result, turned));
  if (!direct) copy<T>(product.out, out_shape, result, result_shape);
}

template void multiply_with_blas(const Product<float>&);
template void multiply_with_blas(const Product<double>&);
template void multiply_with_blas(const Product<Complex<float>>&);
template void multiply_with_blas(const Product<Complex<double>>&);

}  // namespace spoolgrad::cuda
