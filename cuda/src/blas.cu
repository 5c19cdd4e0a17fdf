#include "cuda/src/blas.h"

#include <cublas_v2.h>
#include <spoolgrad/core/detail/small_vector.h>

#include <bit>
#include <climits>
#include <mutex>
#include <optional>
#include <vector>

#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "cuda/src/walk.cuh"

// Matrix products through cuBLAS, which stores matrices column by column. It reads a row-major
// matrix as its transpose, so most operands need no copy: out = a b is computed as outᵀ = bᵀ aᵀ.

namespace spoolgrad::cuda {
namespace {

using detail::Dims;

void check_blas(cublasStatus_t status, const char* call) {
  SPOOLGRAD_REQUIRE(status == CUBLAS_STATUS_SUCCESS, DeviceScope::current().operation(), call,
                    " failed: ", cublasGetStatusName(status));
}

/// cuBLAS on one GPU. Products run in turn on that GPU's one stream, replayed ones too, so they can
/// share a workspace. Without ours, cuBLAS would allocate, which a CUDA Graph would then repeat.
class Blas {
 public:
  /// Calls `body(handle)` for the GPU in scope.
  template <class Body>
  static void use(const Body& body) {
    static auto* const all = new std::vector<Blas>(device_count());
    Blas& blas = (*all)[current_device().index()];
    const std::lock_guard lock(blas.mutex_);
    if (!blas.started_) blas.start();
    if (const bool tf32 = allow_tf32(); tf32 != blas.tf32_) {
      const cublasMath_t mode = tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
      check_blas(cublasSetMathMode(blas.handle_, mode), "cublasSetMathMode");
      blas.tf32_ = tf32;
    }
    body(blas.handle_);
  }

 private:
  void start() {
    int major = 0;
    SPOOLGRAD_CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor,
                                                current_device().index()));
    const size_t bytes = (major >= 9 ? 32 : 4) << 20;  // as the manual advises
    // The workspace and the handle take memory from the driver, so our cache may have to free some.
    size_t free = 0;
    size_t total = 0;
    SPOOLGRAD_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    if (free < 8 * bytes) empty_cache();
    if (workspace_ == nullptr) SPOOLGRAD_CUDA_CHECK(cudaMalloc(&workspace_, bytes));
    if (handle_ == nullptr) check_blas(cublasCreate(&handle_), "cublasCreate");
    // In this order, because setting the stream discards the workspace.
    check_blas(cublasSetStream(handle_, stream()), "cublasSetStream");
    check_blas(cublasSetWorkspace(handle_, workspace_, bytes), "cublasSetWorkspace");
    started_ = true;
  }

  std::mutex mutex_;
  cublasHandle_t handle_ = nullptr;
  void* workspace_ = nullptr;
  bool started_ = false;
  bool tf32_ = false;
};

/// cuBLAS's type and functions for the elements T.
template <class T>
struct Routines;
#define SPOOLGRAD_ROUTINES(T, letter, BlasType)                       \
  template <>                                                         \
  struct Routines<T> {                                                \
    using Number = BlasType;                                          \
    static constexpr auto one = cublas##letter##gemm;                 \
    static constexpr auto batch = cublas##letter##gemmStridedBatched; \
  };
SPOOLGRAD_ROUTINES(float, S, float)
SPOOLGRAD_ROUTINES(double, D, double)
SPOOLGRAD_ROUTINES(Complex<float>, C, cuComplex)
SPOOLGRAD_ROUTINES(Complex<double>, Z, cuDoubleComplex)

/// A batch of matrices, each `batch_stride` elements after the last.
template <class T>
struct BlasMatrices {
  T* data;
  /// Whether the product uses the transpose of what is stored.
  bool transposed;
  /// From one stored column to the next: at least a column's length.
  int leading;
  int64_t batch_stride;
};

/// Enqueues out = alpha * a b + beta * out for `count` matrices, on the GPU in scope. a is m by k
/// and b is k by n; no size is 0, and `out` is not transposed. T is float, double or a Complex.
template <class T>
void blas_gemm(int m, int n, int k, int count, T alpha, const BlasMatrices<const T>& a,
               const BlasMatrices<const T>& b, T beta, const BlasMatrices<T>& out) {
  using Number = typename Routines<T>::Number;
  const auto blas_alpha = std::bit_cast<Number>(alpha);
  const auto blas_beta = std::bit_cast<Number>(beta);
  const auto* a_data = reinterpret_cast<const Number*>(a.data);
  const auto* b_data = reinterpret_cast<const Number*>(b.data);
  auto* out_data = reinterpret_cast<Number*>(out.data);
  const cublasOperation_t op_a = a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t op_b = b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  Blas::use([&](cublasHandle_t handle) {
    const cublasStatus_t status =
        count == 1 ? Routines<T>::one(handle, op_a, op_b, m, n, k, &blas_alpha, a_data, a.leading,
                                      b_data, b.leading, &blas_beta, out_data, out.leading)
                   : Routines<T>::batch(handle, op_a, op_b, m, n, k, &blas_alpha, a_data, a.leading,
                                        a.batch_stride, b_data, b.leading, b.batch_stride,
                                        &blas_beta, out_data, out.leading, out.batch_stride, count);
    check_blas(status, "cuBLAS's gemm");
  });
}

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

  /// The matrices as cuBLAS can take them, or their transposes if `as_transpose`.
  template <class T>
  std::optional<BlasMatrices<T>> for_blas(T* data, bool as_transpose) const {
    // cuBLAS's complex numbers are aligned to their whole size, which borrowed ones may not be.
    const bool is_aligned = reinterpret_cast<uintptr_t>(data) % sizeof(T) == 0;
    if (!is_aligned || !has_one_batch_stride()) return std::nullopt;
    for (const bool transposed : {false, true}) {
      const size_t inner = batch_dims() + (transposed != as_transpose ? 1 : 0);
      const size_t outer = batch_dims() + (transposed != as_transpose ? 0 : 1);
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
BlasMatrices<const T> factor(const T* data, const Shape& shape, bool as_transpose,
                             std::optional<Scratch>& scratch) {
  if (const auto as_it_is = shape.for_blas(data, as_transpose)) return *as_it_is;
  Shape packed = shape;
  if (shape.has_one_batch_stride() && shape.strides[shape.batch_dims() - 1] == 0) {
    std::fill_n(packed.sizes.begin(), shape.batch_dims(), 1);
  }
  T* copied = scratch.emplace(packed.pack() * sizeof(T)).template get<T>();
  copy(copied, packed, data, shape);
  return *packed.for_blas<const T>(copied, as_transpose);
}

}  // namespace

template <class T>
void multiply_with_blas(const Product<T>& product) {
  const kernels::MatrixProduct& shape = product.shape;
  const Shape out_shape(shape, product.kOut, shape.m, shape.n);
  const auto takes_result = [&](bool as_transpose) {
    const auto matrices = out_shape.for_blas(product.out, as_transpose);
    return matrices && !matrices->transposed;
  };
  // cuBLAS does not know of a failed check, after which a tensor must keep its old values.
  const bool direct = !shape.overwrites && (takes_result(true) || takes_result(false));
  const bool as_transpose = !direct || takes_result(true);

  std::optional<Scratch> scratch[3];
  Shape result_shape = out_shape;
  T* result = product.out;
  if (!direct) result = scratch[0].emplace(result_shape.pack() * sizeof(T)).template get<T>();
  if (product.addend != nullptr && product.addend != result) {
    copy(result, result_shape, product.addend, {shape, product.kAddend, shape.m, shape.n});
  }
  const auto a = factor(product.a, {shape, product.kA, shape.m, shape.k}, as_transpose, scratch[1]);
  const auto b = factor(product.b, {shape, product.kB, shape.k, shape.n}, as_transpose, scratch[2]);
  blas_gemm<T>(as_transpose ? shape.n : shape.m, as_transpose ? shape.m : shape.n, shape.k,
               shape.batch.numel, product.alpha, as_transpose ? b : a, as_transpose ? a : b,
               product.addend != nullptr ? product.beta : T(0),
               *result_shape.for_blas(result, as_transpose));
  if (!direct) copy<T>(product.out, out_shape, result, result_shape);
}

template void multiply_with_blas(const Product<float>&);
template void multiply_with_blas(const Product<double>&);
template void multiply_with_blas(const Product<Complex<float>>&);
template void multiply_with_blas(const Product<Complex<double>>&);

}  // namespace spoolgrad::cuda
