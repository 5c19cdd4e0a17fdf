#include "cuda/src/blas.h"

#include <cublas_v2.h>
#include <spoolgrad/core/error.h>

#include <bit>
#include <mutex>
#include <vector>

#include "cuda/src/runtime.h"
#include "ops/src/lane/complex.h"

namespace spoolgrad::cuda {
namespace {

using kernels::Complex;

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
    // Neither the workspace nor the handle's own memory comes from our cache, so that makes room.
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

}  // namespace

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

#define SPOOLGRAD_INSTANTIATE(T)                                               \
  template void blas_gemm(int, int, int, int, T, const BlasMatrices<const T>&, \
                          const BlasMatrices<const T>&, T, const BlasMatrices<T>&);
SPOOLGRAD_INSTANTIATE(float)
SPOOLGRAD_INSTANTIATE(double)
SPOOLGRAD_INSTANTIATE(Complex<float>)
SPOOLGRAD_INSTANTIATE(Complex<double>)

}  // namespace spoolgrad::cuda
