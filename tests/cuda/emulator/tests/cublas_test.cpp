#include <cublas_v2.h>

#include "tests/cuda/emulator/tests/support.h"

namespace cuda_emulator::test {
namespace {

using ::testing::ElementsAre;

constexpr cublasOperation_t kN = CUBLAS_OP_N, kT = CUBLAS_OP_T;
constexpr float kOne = 1, kZero = 0;

class Blas : public OnStream {
 protected:
  Blas() {
    EXPECT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    cublasSetStream(handle, stream);
  }
  ~Blas() override { cublasDestroy(handle); }

  cublasStatus_t gemm(cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, int lda,
                      int ldb, int ldc) {
    return cublasSgemm(handle, op_a, op_b, m, n, k, &kOne, a, lda, b, ldb, &kZero, c, ldc);
  }

  cublasHandle_t handle = nullptr;
  float* a = upload<float>({1, 2, 3, 4, 5, 6});
  float* b = upload<float>({1, 10, 100, 2, 20, 200});
  float* c = allocate<float>(4);
};

TEST_F(Blas, MatricesAreColumnMajor) {
  ASSERT_EQ(gemm(kN, kN, 2, 2, 3, 2, 3, 2), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 4), ElementsAre(531, 642, 1062, 1284));
  ASSERT_EQ(gemm(kT, kT, 2, 2, 3, 3, 2, 2), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 4), ElementsAre(261, 624, 614, 1250));
}

TEST_F(Blas, ConjugatesAndScales) {
  cuDoubleComplex* x = upload<cuDoubleComplex>({{1, 2}, {3, 4}, {1, 1}});
  const cuDoubleComplex alpha{2, 0}, beta{0, 1};
  ASSERT_EQ(cublasZgemm(handle, CUBLAS_OP_C, kN, 1, 1, 1, &alpha, x, 1, x + 1, 1, &beta, x + 2, 1),
            CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(&x[2].x, 2), ElementsAre(21, -3));
}

TEST_F(Blas, LeadingDimensionsAreCheckedEvenWhereUnused) {
  EXPECT_EQ(gemm(kN, kN, 2, 1, 1, 1, 1, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kT, kN, 1, 1, 2, 1, 2, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 1, 1, 2, 1, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kT, 1, 2, 1, 1, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 2, 1, 1, 2, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 0, 1, 1, 0, 1, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(gemm(kN, kN, 0, 1, 1, 1, 1, 1), CUBLAS_STATUS_SUCCESS);
}

TEST_F(Blas, AnEmptySumIsUndefined) {
  ASSERT_OK(cudaMemsetAsync(c, 0, sizeof(float), stream));
  ASSERT_EQ(gemm(kN, kN, 1, 1, 0, 1, 1, 1), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 1), ElementsAre(::testing::IsNan()));
}

TEST_F(Blas, ResultsOfABatchMayInterleaveButNotOverlap) {
  const auto batch = [&](int ldc, int stride) {
    return cublasSgemmStridedBatched(handle, kN, kN, 1, 2, 1, &kOne, a, 1, 1, b, 1, 0, &kZero, c,
                                     ldc, stride, 2);
  };
  ASSERT_EQ(batch(2, 1), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(download(c, 4), ElementsAre(1, 2, 10, 20));
  EXPECT_FAULT(batch(1, 1), "the results overlap");
  EXPECT_FAULT(batch(1, 0), "the results overlap");
  EXPECT_FAULT(batch(1, 3), "C is out of bounds");
}

TEST_F(Blas, RoundsToTf32OnlyWhenAsked) {
  constexpr float kFine = 1 + 0x1p-12F;
  a = upload<float>({kFine});
  gemm(kN, kN, 1, 1, 1, 1, 1, 1);
  EXPECT_THAT(download(c, 1), ElementsAre(kFine));
  cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
  gemm(kN, kN, 1, 1, 1, 1, 1, 1);
  EXPECT_THAT(download(c, 1), ElementsAre(1));
}

TEST_F(Blas, NeedsAStreamAndToBeCapturedAWorkspace) {
  char* workspace = allocate<char>(16 << 10);
  EXPECT_EQ(cublasSetWorkspace(handle, workspace + 16, 1024), CUBLAS_STATUS_INVALID_VALUE);
  ASSERT_EQ(cublasSetWorkspace(handle, workspace, 16 << 10), CUBLAS_STATUS_SUCCESS);
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_EQ(gemm(kN, kN, 1, 1, 1, 1, 1, 1), CUBLAS_STATUS_SUCCESS);
  cublasSetStream(handle, stream);
  EXPECT_FAULT(gemm(kN, kN, 1, 1, 1, 1, 1, 1), "captured without a workspace");
  cudaGraph_t graph = nullptr;
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  ASSERT_OK(cudaGraphDestroy(graph));
  cublasSetStream(handle, nullptr);
  EXPECT_FAULT(gemm(kN, kN, 1, 1, 1, 1, 1, 1), "legacy default stream");
}

}  // namespace
}  // namespace cuda_emulator::test
