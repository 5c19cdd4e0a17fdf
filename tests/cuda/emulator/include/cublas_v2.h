#pragma once

#include <cuda_runtime.h>

#include <cstddef>

// The part of cuBLAS that spoolgrad may use. Matrices are column-major.

using cuComplex = float2;
using cuDoubleComplex = double2;
using cublasHandle_t = struct cublasContext*;

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublasMath_t { CUBLAS_DEFAULT_MATH = 0, CUBLAS_TF32_TENSOR_OP_MATH = 3 };

const char* cublasGetStatusName(cublasStatus_t status);

cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);

namespace cuda_emulator::detail {

template <class T>
cublasStatus_t gemm_batch(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                          int m, int n, int k, const T* alpha, const T* a, int lda,
                          long long stride_a, const T* b, int ldb, long long stride_b,
                          const T* beta, T* c, int ldc, long long stride_c, int count);

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                    int n, int k, const T* alpha, const T* a, int lda, const T* b, int ldb,
                    const T* beta, T* c, int ldc) {
  return gemm_batch(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

}  // namespace cuda_emulator::detail

#define CUDA_EMULATOR_GEMM(letter, T)                                          \
  inline constexpr auto cublas##letter##gemm = cuda_emulator::detail::gemm<T>; \
  inline constexpr auto cublas##letter##gemmStridedBatched = cuda_emulator::detail::gemm_batch<T>;
CUDA_EMULATOR_GEMM(S, float)
CUDA_EMULATOR_GEMM(D, double)
CUDA_EMULATOR_GEMM(C, cuComplex)
CUDA_EMULATOR_GEMM(Z, cuDoubleComplex)
#undef CUDA_EMULATOR_GEMM
