#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <complex>
#include <cstdlib>
#include <type_traits>
#include <vector>

#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/memory.h"
#include "tests/cuda/emulator/src/stream.h"

struct cublasContext {
  int device;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace cuda_emulator::detail {
namespace {

float to_number(float x) { return x; }
double to_number(double x) { return x; }
std::complex<float> to_number(cuComplex x) { return {x.x, x.y}; }
std::complex<double> to_number(cuDoubleComplex x) { return {x.x, x.y}; }

/// TF32 keeps 10 bits of the fraction.
float to_tf32(float x) { return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0x1fffU); }

/// A batch of matrices as they are stored.
template <class T>
struct Matrices {
  Matrices(cublasOperation_t operation, int used_rows, int used_columns, const T* first,
           int leading, long long batch_stride)
      : op(operation),
        rows(op == CUBLAS_OP_N ? used_rows : used_columns),
        columns(op == CUBLAS_OP_N ? used_columns : used_rows),
        ld(leading),
        stride(batch_stride),
        data(first) {}

  bool is_valid() const { return rows >= 0 && columns >= 0 && ld >= std::max<int64_t>(1, rows); }

  void check_memory(const char* name, int count, int device) const {
    if (rows == 0 || columns == 0) return;
    if (reinterpret_cast<uintptr_t>(data) % alignof(T) != 0) fault("gemm: %s is misaligned", name);
    const int64_t extent = (count - 1) * stride + (columns - 1) * ld + rows;
    if (stride < 0 || device_of(data) != device || !is_allocated(data, extent * sizeof(T))) {
      fault("gemm: %s is out of bounds of any allocation on device %d", name, device);
    }
  }

  /// Whether two matrices of the batch share an element. They may interleave.
  bool overlap(int count) const {
    for (int64_t apart = 1; apart < count; ++apart) {
      const auto [column, row] = std::lldiv(apart * stride, ld);
      if ((row < rows && column < columns) || (ld - row < rows && column + 1 < columns))
        return true;
    }
    return false;
  }

  /// An element of op(matrix).
  auto at(int64_t item, int64_t i, int64_t j, bool tf32) const {
    auto x = to_number(data[item * stride + (op == CUBLAS_OP_N ? i + j * ld : j + i * ld)]);
    if constexpr (std::is_same_v<T, float>) {
      if (tf32) x = to_tf32(x);
    } else if constexpr (!std::is_same_v<T, double>) {
      if (op == CUBLAS_OP_C) x = std::conj(x);
    }
    return x;
  }

  cublasOperation_t op;
  int64_t rows, columns, ld, stride;
  const T* data;
};

template <class T>
struct Gemm {
  using Number = decltype(to_number(T()));

  int64_t m, n, k;
  int count;
  Number alpha, beta;
  Matrices<T> a, b, c;
  cublasContext handle;

  void check_memory() const {
    a.check_memory("A", count, handle.device);
    b.check_memory("B", count, handle.device);
    c.check_memory("C", count, handle.device);
    if (handle.workspace != nullptr && !is_allocated(handle.workspace, handle.workspace_bytes)) {
      fault("gemm: the workspace is out of bounds of any allocation");
    }
  }

  void operator()() const {
    if (is_dry_run()) return;
    check_memory();
    const bool tf32 = handle.math == CUBLAS_TF32_TENSOR_OP_MATH;
    std::vector<Number> left(m * k), sums(m);
    for (int64_t item = 0; item < count; ++item) {
      // As in BLAS, a factor of zero means that its operands are not read.
      const int64_t depth = alpha == Number(0) ? 0 : k;
      for (int64_t p = 0; p < depth; ++p) {
        for (int64_t i = 0; i < m; ++i) left[p * m + i] = a.at(item, i, p, tf32);
      }
      for (int64_t j = 0; j < n; ++j) {
        std::fill(sums.begin(), sums.end(), Number(0));
        for (int64_t p = 0; p < depth; ++p) {
          const Number right = b.at(item, p, j, tf32);
          for (int64_t i = 0; i < m; ++i) sums[i] += left[p * m + i] * right;
        }
        for (int64_t i = 0; i < m; ++i) {
          sums[i] *= alpha;
          if (beta != Number(0)) sums[i] += beta * c.at(item, i, j, false);
        }
        // The manual does not say what k = 0 writes.
        if (k == 0) poison(sums.data(), m * sizeof(T));
        void* column = const_cast<T*>(c.data) + item * c.stride + j * c.ld;
        std::memcpy(column, sums.data(), m * sizeof(T));
      }
    }
  }
};

}  // namespace

template <class T>
cublasStatus_t gemm_batch(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                          int m, int n, int k, const T* alpha, const T* a, int lda,
                          long long stride_a, const T* b, int ldb, long long stride_b,
                          const T* beta, T* c, int ldc, long long stride_c, int count) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (alpha == nullptr || beta == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  const Gemm<T> gemm{m,
                     n,
                     k,
                     count,
                     to_number(*alpha),
                     to_number(*beta),
                     {op_a, m, k, a, lda, stride_a},
                     {op_b, k, n, b, ldb, stride_b},
                     {CUBLAS_OP_N, m, n, c, ldc, stride_c},
                     *handle};
  if (!gemm.a.is_valid() || !gemm.b.is_valid() || !gemm.c.is_valid() || count < 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (m == 0 || n == 0 || count == 0) return CUBLAS_STATUS_SUCCESS;
  if (!is_valid(handle->stream) || handle->device != current_device() ||
      handle->device != handle->stream->device) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  if (handle->stream->capture && handle->workspace == nullptr) {
    fault("gemm: captured without a workspace; cublasSetStream discards it");
  }
  if (gemm.c.overlap(count) || c == a || c == b) fault("gemm: the results overlap");
  gemm.check_memory();
  ++the<Counts>().kernels_launched;
  const bool enqueued = enqueue(handle->stream, gemm) == cudaSuccess;
  return enqueued ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

#define INSTANTIATE(T)                                                                            \
  template cublasStatus_t gemm_batch(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,   \
                                     int, int, const T*, const T*, int, long long, const T*, int, \
                                     long long, const T*, T*, int, long long, int);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(cuComplex)
INSTANTIATE(cuDoubleComplex)

}  // namespace cuda_emulator::detail

using namespace cuda_emulator::detail;

const char* cublasGetStatusName(cublasStatus_t status) {
#define NAME(name) \
  if (status == name) return #name;
  NAME(CUBLAS_STATUS_SUCCESS)
  NAME(CUBLAS_STATUS_NOT_INITIALIZED)
  NAME(CUBLAS_STATUS_ALLOC_FAILED)
  NAME(CUBLAS_STATUS_INVALID_VALUE)
  return "CUBLAS_STATUS_EXECUTION_FAILED";
}

// The real one allocates, so a capture forbids it as it does cudaMalloc.
cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (api_call(check_unsafe_call) != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext{current_device()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  delete handle;
  return cudaDeviceSynchronize() == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  handle->stream = stream;
  handle->workspace = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
  handle->workspace = workspace;
  handle->workspace_bytes = bytes;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  handle->math = mode;
  return CUBLAS_STATUS_SUCCESS;
}
