#include <cublasLt.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <bit>
#include <complex>
#include <cstdlib>
#include <type_traits>
#include <vector>

#include "tests/cuda/emulator/src/cublas_descriptors.h"
#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/memory.h"
#include "tests/cuda/emulator/src/stream.h"

// The matrix product itself, in plain loops.

namespace cuda_emulator::detail {
namespace {

/// A batch of matrices in memory.
struct Matrices : cublasLtMatrixLayoutOpaque_t {
  void check_memory(const char* name, uint32_t alignment, int device) const {
    if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
      fault("gemm: %s is less aligned than the algorithm was promised", name);
    }
    const int64_t extent = (count - 1) * stride + (columns - 1) * leading + rows;
    if (stride < 0 || device_of(data) != device || !is_allocated(data, extent * size_of(type))) {
      fault("gemm: %s is out of bounds of any allocation on device %d", name, device);
    }
  }

  /// Whether two matrices of the batch share an element. They may interleave.
  bool overlap() const {
    for (int64_t apart = 1; apart < count; ++apart) {
      const auto [column, row] = std::lldiv(apart * stride, leading);
      if ((row < rows && column < columns) || (leading - row < rows && column + 1 < columns))
        return true;
    }
    return false;
  }

  int64_t offset(int64_t item, int64_t i, int64_t j) const {
    return item * stride + (is_transposed ? j + i * leading : i + j * leading);
  }

  void* data;
  bool is_transposed = false;
};

template <class T>
T load(cudaDataType type, const void* first, int64_t offset) {
  if (type == CUDA_R_16F) return __half2float(static_cast<const __half*>(first)[offset]);
  if (type == CUDA_R_16BF)
    return __bfloat162float(static_cast<const __nv_bfloat16*>(first)[offset]);
  return static_cast<const T*>(first)[offset];
}

template <class T>
void store(cudaDataType type, void* first, int64_t offset, T value) {
  const auto real = static_cast<float>(std::real(value));
  if (type == CUDA_R_16F) {
    static_cast<__half*>(first)[offset] = __float2half_rn(real);
  } else if (type == CUDA_R_16BF) {
    static_cast<__nv_bfloat16*>(first)[offset] = __float2bfloat16_rn(real);
  } else {
    static_cast<T*>(first)[offset] = value;
  }
}

/// T is the type of the sums.
template <class T>
struct Gemm {
  void check_memory() const {
    a.check_memory("A", algorithm.alignments[0], device);
    b.check_memory("B", algorithm.alignments[1], device);
    out.check_memory("C", std::max(algorithm.alignments[2], algorithm.alignments[3]), device);
    if (algorithm.workspace_bytes > 0 && (reinterpret_cast<uintptr_t>(workspace) % 256 != 0 ||
                                          !is_allocated(workspace, algorithm.workspace_bytes))) {
      fault("gemm: the workspace is misaligned, or out of bounds of any allocation");
    }
    if (bias != nullptr && (reinterpret_cast<uintptr_t>(bias) % 16 != 0 ||
                            !is_allocated(bias, out.rows * size_of(out.type)))) {
      fault("gemm: the bias is misaligned, or out of bounds of any allocation");
    }
  }

  T factor(const Matrices& of, int64_t item, int64_t i, int64_t j) const {
    const T x = load<T>(of.type, of.data, of.offset(item, i, j));
    if constexpr (std::is_same_v<T, float>) {
      // TF32 keeps 10 bits of the fraction.
      if (tf32) return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0x1fffU);
    }
    return x;
  }

  void operator()() const {
    if (is_dry_run()) return;
    check_memory();
    if (algorithm.workspace_bytes > 0) poison(workspace, algorithm.workspace_bytes);
    const int64_t m = out.rows;
    const int64_t k = a.is_transposed ? a.rows : a.columns;
    std::vector<T> left(m * k), sums(m);
    for (int64_t item = 0; item < out.count; ++item) {
      for (int64_t p = 0; p < k; ++p) {
        for (int64_t i = 0; i < m; ++i) left[p * m + i] = factor(a, item, i, p);
      }
      for (int64_t j = 0; j < out.columns; ++j) {
        std::fill(sums.begin(), sums.end(), T(0));
        for (int64_t p = 0; p < k; ++p) {
          const T right = factor(b, item, p, j);
          for (int64_t i = 0; i < m; ++i) sums[i] += left[p * m + i] * right;
          if (algorithm.rounds_partial_sums && p == k / 2) {
            for (T& sum : sums) sum = rounded(sum);
          }
        }
        for (int64_t i = 0; i < m; ++i) finish(sums[i], out.offset(item, i, j), i);
      }
    }
  }

  T rounded(T sum) const {
    T narrow;
    store(out.type, &narrow, 0, sum);
    return load<T>(out.type, &narrow, 0);
  }

  void finish(T sum, int64_t offset, int64_t row) const {
    sum *= alpha;
    if (beta != T(0)) sum += beta * load<T>(out.type, out.data, offset);
    if (bias != nullptr) sum += load<T>(out.type, bias, row);
    store(out.type, out.data, offset, sum);
  }

  T alpha, beta;
  Matrices a, b, out;
  const void* bias;
  bool tf32;
  cublasLtMatmulAlgo_t algorithm;
  void* workspace;
  int device;
};

}  // namespace
}  // namespace cuda_emulator::detail

using namespace cuda_emulator::detail;

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  if (const cublasStatus_t status =
          check_product(handle, *product, *a_layout, *b_layout, *d_layout))
    return status;
  const bool has_bias = product->epilogue == CUBLASLT_EPILOGUE_BIAS;
  if (c != d || c_layout != d_layout || algorithm == nullptr ||
      workspace_bytes < algorithm->workspace_bytes || (has_bias && product->bias == nullptr)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (!is_valid(stream) || stream->device != handle->device) return CUBLAS_STATUS_EXECUTION_FAILED;

  const auto enqueue_as = [&]<class T>(T /*zero*/) {
    const Gemm<T> gemm{load<T>(product->scale, alpha, 0),
                       load<T>(product->scale, beta, 0),
                       {*a_layout, const_cast<void*>(a), product->op_a == CUBLAS_OP_T},
                       {*b_layout, const_cast<void*>(b), product->op_b == CUBLAS_OP_T},
                       {*d_layout, d},
                       has_bias ? product->bias : nullptr,
                       product->compute == CUBLAS_COMPUTE_32F_FAST_TF32 && generation() >= 8,
                       *algorithm,
                       workspace,
                       handle->device};
    if (gemm.out.overlap() || d == a || d == b) fault("gemm: the results overlap");
    gemm.check_memory();
    return enqueue(stream, gemm);
  };
  ++the<cuda_emulator::Counts>().kernels_launched;
  ++the<cuda_emulator::Counts>().blas_calls;
  const cudaError_t error = product->scale == CUDA_R_32F   ? enqueue_as(0.0F)
                            : product->scale == CUDA_R_64F ? enqueue_as(0.0)
                            : product->scale == CUDA_C_32F ? enqueue_as(std::complex<float>())
                                                           : enqueue_as(std::complex<double>());
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
