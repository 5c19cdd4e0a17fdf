#include "tests/cuda/emulator/src/cublas_descriptors.h"

#include <algorithm>
#include <cstring>

#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/stream.h"

// How a product is described to cuBLASLt, and which descriptions it takes.

using namespace cuda_emulator::detail;

struct cublasLtMatmulPreferenceOpaque_t {
  uint64_t workspace_bytes = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignments[4] = {256, 256, 256, 256};
};

namespace {

void require_context() {
  if (!thread_has_context()) fault("cuBLAS was called by a thread that has no context");
}

template <class T>
cublasStatus_t create(T** handle, const T& value) {
  *handle = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(T* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t set(T& attribute, const void* value, size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(static_cast<void*>(&attribute), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

namespace cuda_emulator::detail {

int64_t size_of(cudaDataType type) {
  if (type == CUDA_R_16F || type == CUDA_R_16BF) return 2;
  return type == CUDA_R_32F ? 4 : type == CUDA_C_64F ? 16 : 8;
}

int generation() {
  int major = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, current_device());
  return major;
}

cublasStatus_t check_product(cublasLtHandle_t handle, const cublasLtMatmulDescOpaque_t& product,
                             const cublasLtMatrixLayoutOpaque_t& a,
                             const cublasLtMatrixLayoutOpaque_t& b,
                             const cublasLtMatrixLayoutOpaque_t& out) {
  require_context();
  if (handle == nullptr || handle->device != current_device()) return CUBLAS_STATUS_NOT_INITIALIZED;
  for (const auto* layout : {&a, &b, &out}) {
    // The leading dimension is checked even for one column, where it is never used.
    if (std::min<int64_t>({layout->rows, layout->columns, layout->count}) < 1 ||
        layout->leading < layout->rows || layout->count != out.count) {
      return CUBLAS_STATUS_INVALID_VALUE;
    }
  }
  const bool a_is_plain = product.op_a == CUBLAS_OP_N, b_is_plain = product.op_b == CUBLAS_OP_N;
  if ((a_is_plain ? a.rows : a.columns) != out.rows ||
      (b_is_plain ? b.columns : b.rows) != out.columns ||
      (a_is_plain ? a.columns : a.rows) != (b_is_plain ? b.rows : b.columns)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }

  const cudaDataType sums = size_of(a.type) == 2 ? CUDA_R_32F : a.type;
  const bool is_complex = sums == CUDA_C_32F || sums == CUDA_C_64F;
  const bool is_double = sums == CUDA_R_64F || sums == CUDA_C_64F;
  const bool is_supported = b.type == a.type && (out.type == a.type || out.type == sums) &&
                            product.scale == sums &&
                            is_double == (product.compute == CUBLAS_COMPUTE_64F) &&
                            (product.compute != CUBLAS_COMPUTE_32F_FAST_TF32 || a.type == sums) &&
                            (a.type != CUDA_R_16BF || generation() >= 8) &&
                            (product.epilogue == CUBLASLT_EPILOGUE_DEFAULT || !is_complex);
  return is_supported ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

}  // namespace cuda_emulator::detail

const char* cublasLtGetStatusName(cublasStatus_t status) {
#define NAME(name) \
  if (status == name) return #name;
  NAME(CUBLAS_STATUS_SUCCESS)
  NAME(CUBLAS_STATUS_NOT_INITIALIZED)
  NAME(CUBLAS_STATUS_INVALID_VALUE)
  NAME(CUBLAS_STATUS_NOT_SUPPORTED)
  return "CUBLAS_STATUS_EXECUTION_FAILED";
}

// The real one allocates, so a capture forbids it as it does cudaMalloc.
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  require_context();
  if (api_call(check_unsafe_call) != cudaSuccess) return CUBLAS_STATUS_NOT_INITIALIZED;
  return create(handle, {current_device()});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t compute,
                                        cudaDataType scale) {
  return create(product, {compute, scale});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return set(product->epilogue, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return set(product->bias, value, bytes);
  return set(attribute == CUBLASLT_MATMUL_DESC_TRANSA ? product->op_a : product->op_b, value,
             bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy(product); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return create(layout, {type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return set(layout->count, value, bytes);
  return set(layout->stride, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, {});
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
    return set(preference->workspace_bytes, value, bytes);
  }
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
    return set(preference->reductions, value, bytes);
  }
  return set(preference->alignments[attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value,
             bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  *found = 0;
  if (wanted < 1 || c != d) return CUBLAS_STATUS_INVALID_VALUE;
  if (const cublasStatus_t status = check_product(handle, *product, *a, *b, *d)) return status;
  // A long sum is split, and its parts wait in the workspace.
  constexpr int64_t kLongSum = 64;
  const bool splits = (product->op_a == CUBLAS_OP_N ? a->columns : a->rows) >= kLongSum;
  cublasLtMatmulAlgo_t& algorithm = results[0].algo;
  std::copy_n(preference->alignments, 4, algorithm.alignments);
  algorithm.workspace_bytes = splits ? std::min<size_t>(preference->workspace_bytes, 4096) : 0;
  algorithm.rounds_partial_sums =
      splits && (preference->reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) != 0;
  results[0].workspaceSize = algorithm.workspace_bytes;
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}
