#include <cublasLt.h>
#include <cuda_bf16.h>

#include <thread>

#include "tests/cuda/emulator/tests/support.h"

namespace cuda_emulator::test {
namespace {

using ::testing::ElementsAre;

constexpr cublasOperation_t kN = CUBLAS_OP_N, kT = CUBLAS_OP_T;

class Blas : public OnStream {
 protected:
  Blas() { EXPECT_EQ(cublasLtCreate(&handle), CUBLAS_STATUS_SUCCESS); }

  cublasLtMatrixLayout_t layout(cublasOperation_t op, int rows, int columns, int leading,
                                int64_t stride) const {
    cublasLtMatrixLayout_t made = nullptr;
    cublasLtMatrixLayoutCreate(&made, type, op == kN ? rows : columns, op == kN ? columns : rows,
                               leading);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, 4);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, 8);
    return made;
  }

  cublasStatus_t gemm(cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, int lda,
                      int ldb, int ldc) {
    cublasLtMatrixLayout_t layouts[] = {layout(op_a, m, k, lda, 1), layout(op_b, k, n, ldb, 0),
                                        layout(kN, m, n, ldc, c_stride)};
    cublasLtMatmulDesc_t product = nullptr;
    cublasLtMatmulDescCreate(&product, precision, CUDA_R_32F);
    const uint32_t epilogue = bias != nullptr ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &op_a, 4);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSB, &op_b, 4);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, 4);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, 8);
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                         &reductions, 4);

    cublasLtMatmulHeuristicResult_t choice;
    int found = 0;
    cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, product, layouts[0], layouts[1], layouts[2],
                                       layouts[2], preference, 1, &choice, &found);
    const float one = 1, zero = 0;
    if (found > 0) {
      status = cublasLtMatmul(handle, product, &one, a, layouts[0], b, layouts[1], &zero, c,
                              layouts[2], c, layouts[2], &choice.algo, nullptr, 0, stream);
    }
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(product);
    for (cublasLtMatrixLayout_t each : layouts) cublasLtMatrixLayoutDestroy(each);
    return status;
  }

  cublasLtHandle_t handle = nullptr;
  cudaDataType type = CUDA_R_32F;
  cublasComputeType_t precision = CUBLAS_COMPUTE_32F;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  int32_t count = 1;
  int64_t c_stride = 0;
  void* a = upload<float>({1, 2, 3, 4, 5, 6});
  void* b = upload<float>({1, 10, 100, 2, 20, 200});
  float* c = allocate<float>(4);
  float* bias = nullptr;
};

TEST_F(Blas, MatricesAreColumnMajorAndABiasIsAColumn) {
  ASSERT_EQ(gemm(kN, kN, 2, 2, 3, 2, 3, 2), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 4), ElementsAre(531, 642, 1062, 1284));
  bias = upload<float>({0.5, 0.25});
  ASSERT_EQ(gemm(kT, kT, 2, 2, 3, 3, 2, 2), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 4), ElementsAre(261.5, 624.25, 614.5, 1250.25));
}

TEST_F(Blas, LeadingDimensionsAreCheckedEvenWhereUnusedAndNoSizeIsZero) {
  EXPECT_EQ(gemm(kN, kN, 2, 1, 1, 1, 1, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kT, kN, 1, 1, 2, 1, 2, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 1, 1, 2, 1, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kT, 1, 2, 1, 1, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 2, 1, 1, 2, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 1, 1, 0, 1, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Blas, ResultsOfABatchMayInterleaveButNotOverlap) {
  count = 2;
  const auto batch = [&](int ldc, int stride) {
    c_stride = stride;
    return gemm(kN, kN, 1, 2, 1, 1, 1, ldc);
  };
  ASSERT_EQ(batch(2, 1), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 4), ElementsAre(1, 2, 10, 20));
  EXPECT_FAULT(batch(1, 1), "the results overlap");
  EXPECT_FAULT(batch(1, 0), "the results overlap");
  EXPECT_FAULT(batch(1, 3), "C is out of bounds");
}

TEST_F(Blas, AnAlgorithmCountsOnItsAlignment) {
  a = static_cast<float*>(a) + 1;
  EXPECT_FAULT(gemm(kN, kN, 1, 1, 1, 1, 1, 1), "A is less aligned");
}

TEST_F(Blas, RoundsToTf32OnlyWhenAskedAndAble) {
  constexpr float kFine = 1 + 0x1p-12F;
  a = upload<float>({kFine});
  const auto product = [&] {
    gemm(kN, kN, 1, 1, 1, 1, 1, 1);
    return download(c, 1)[0];
  };
  EXPECT_EQ(product(), kFine);
  precision = CUBLAS_COMPUTE_32F_FAST_TF32;
  EXPECT_EQ(product(), 1);
  const int generation = set_generation(7);
  EXPECT_EQ(product(), kFine);
  set_generation(generation);
}

TEST_F(Blas, RoundsTheHalvesOfALongSumUnlessForbidden) {
  type = CUDA_R_16BF;
  std::vector<__nv_bfloat16> terms(64, __float2bfloat16_rn(0));
  terms[0] = __float2bfloat16_rn(256);
  terms[1] = __float2bfloat16_rn(1);
  terms[63] = __float2bfloat16_rn(-256);
  a = upload(terms);
  b = upload(std::vector(64, __float2bfloat16_rn(1)));
  const auto sum = [&] {
    gemm(kN, kN, 1, 1, 64, 1, 64, 1);
    return __bfloat162float(download(reinterpret_cast<__nv_bfloat16*>(c), 1)[0]);
  };
  EXPECT_EQ(sum(), 0);
  reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  EXPECT_EQ(sum(), 1);
}

TEST_F(Blas, NeedsAThreadWithAContext) {
  const auto in_new_thread = [&] { std::thread([&] { gemm(kN, kN, 1, 1, 1, 1, 1, 1); }).join(); };
  EXPECT_FAULT(in_new_thread(), "has no context");
}

}  // namespace
}  // namespace cuda_emulator::test
