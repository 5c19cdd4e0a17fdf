#pragma once

#include <cublasLt.h>

#include <cstdint>

// Each attribute has the width that the manual gives it.

struct cublasLtContext {
  int device;
};

struct cublasLtMatmulDescOpaque_t {
  cublasComputeType_t compute;
  cudaDataType scale;
  int32_t op_a = CUBLAS_OP_N, op_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct cublasLtMatrixLayoutOpaque_t {
  cudaDataType type;
  int64_t rows, columns, leading;
  int32_t count = 1;
  int64_t stride = 0;
};

namespace cuda_emulator::detail {

int64_t size_of(cudaDataType type);

/// The major compute capability of the current device.
int generation();

/// Whether the descriptors fit together, and the device has a kernel for them.
cublasStatus_t check_product(cublasLtHandle_t handle, const cublasLtMatmulDescOpaque_t& product,
                             const cublasLtMatrixLayoutOpaque_t& a,
                             const cublasLtMatrixLayoutOpaque_t& b,
                             const cublasLtMatrixLayoutOpaque_t& out);

}  // namespace cuda_emulator::detail
