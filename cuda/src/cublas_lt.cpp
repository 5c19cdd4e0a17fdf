#include "cuda/src/cublas_lt.h"

#include <cublasLt.h>
#include <spoolgrad/core/error.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuda/src/gpu.h"
#include "cuda/src/library.h"
#include "cuda/src/runtime.h"

// cuBLASLt is told all about a product and answers with a kernel for it. That takes far longer than
// the launch, so the answers are kept.

namespace spoolgrad::cuda {
namespace {

const char* blas_library() {
  static const std::string name = str("libcublasLt.so.", CUBLAS_VER_MAJOR);
  return name.c_str();
}

/// The function cublasLt`Name`, which is looked up once.
#define SPOOLGRAD_LT(Name)                                                    \
  [] {                                                                        \
    static const auto found = SPOOLGRAD_FIND(blas_library(), cublasLt##Name); \
    return found;                                                             \
  }()
#define SPOOLGRAD_LT_CHECK(Name, ...) check_blas(SPOOLGRAD_LT(Name)(__VA_ARGS__), "cublasLt" #Name)

void check_blas(cublasStatus_t status, const char* call) {
  SPOOLGRAD_REQUIRE(status == CUBLAS_STATUS_SUCCESS, DeviceScope::current().operation(), call,
                    " failed: ", SPOOLGRAD_LT(GetStatusName)(status));
}

cudaDataType blas_type(ScalarType dtype) {
  // clang-format off
  switch (dtype) {
    case kFloat16: return CUDA_R_16F;
    case kBFloat16: return CUDA_R_16BF;
    case kFloat32: return CUDA_R_32F;
    case kFloat64: return CUDA_R_64F;
    case kComplexFloat: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
  // clang-format on
}

cublasComputeType_t precision_of(ScalarType dtype) {
  if (toRealValueType(dtype) == kFloat64) return CUBLAS_COMPUTE_64F;
  const bool rounds = allow_tf32() && !detail::is_16_bit_float(dtype);
  return rounds ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// The largest power of two that divides the address, up to what any kernel asks for.
uint32_t alignment_of(const void* data) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(data) | 256U;
  return static_cast<uint32_t>(bits & -bits);
}

template <class Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, cublasStatus_t (*)(Pointer)>;

/// `rows` and `columns` are those of the matrices as the product uses them.
Owned<cublasLtMatrixLayout_t> describe(const BlasMatrices& matrices, ScalarType dtype, int64_t rows,
                                       int64_t columns, int32_t count) {
  if (matrices.transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t layout = nullptr;
  SPOOLGRAD_LT_CHECK(MatrixLayoutCreate, &layout, blas_type(dtype), rows, columns,
                     matrices.leading);
  Owned<cublasLtMatrixLayout_t> owner(layout, SPOOLGRAD_LT(MatrixLayoutDestroy));
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    SPOOLGRAD_LT_CHECK(MatrixLayoutSetAttribute, layout, attribute, &value, sizeof(value));
  };
  if (count > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.batch_stride);
  }
  return owner;
}

Owned<cublasLtMatmulPreference_t> preference_for(const BlasCall& call) {
  constexpr uint64_t kMaxWorkspace = uint64_t{32} << 20;  // as the manual advises
  cublasLtMatmulPreference_t preference = nullptr;
  SPOOLGRAD_LT_CHECK(MatmulPreferenceCreate, &preference);
  Owned<cublasLtMatmulPreference_t> owner(preference, SPOOLGRAD_LT(MatmulPreferenceDestroy));
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    SPOOLGRAD_LT_CHECK(MatmulPreferenceSetAttribute, preference, attribute, &value, sizeof(value));
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspace);
  // The other ways to split a sum would round its parts to 16 bits.
  if (detail::is_16_bit_float(call.result)) {
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(call.a.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(call.b.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(call.out.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(call.out.data));
  return owner;
}

/// The kernel for all calls that have one key_of().
class BlasPlan {
 public:
  BlasPlan(cublasLtHandle_t handle, const BlasCall& call)
      : handle_(handle),
        a_(describe(call.a, call.dtype, call.m, call.k, static_cast<int32_t>(call.count))),
        b_(describe(call.b, call.dtype, call.k, call.n, static_cast<int32_t>(call.count))),
        out_(describe(call.out, call.result, call.m, call.n, static_cast<int32_t>(call.count))) {
    cublasLtMatmulDesc_t product = nullptr;
    SPOOLGRAD_LT_CHECK(MatmulDescCreate, &product, precision_of(call.dtype),
                       blas_type(detail::compute_dtype(call.dtype)));
    product_.reset(product);
    set(CUBLASLT_MATMUL_DESC_TRANSA, int32_t{call.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
    set(CUBLASLT_MATMUL_DESC_TRANSB, int32_t{call.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
    if (call.bias != nullptr) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t{CUBLASLT_EPILOGUE_BIAS});
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias);
    }
    const cublasStatus_t status = SPOOLGRAD_LT(MatmulAlgoGetHeuristic)(
        handle, product, a_.get(), b_.get(), out_.get(), out_.get(), preference_for(call).get(), 1,
        &choice_, &choices_);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_blas(status, "cublasLtMatmulAlgoGetHeuristic");
  }

  bool enqueue(const BlasCall& call) const {
    if (choices_ == 0) return false;
    std::optional<Scratch> workspace;
    if (choice_.workspaceSize > 0) workspace.emplace(choice_.workspaceSize);
    if (call.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias);
    void* const out = const_cast<void*>(call.out.data);
    SPOOLGRAD_LT_CHECK(Matmul, handle_, product_.get(), &call.alpha, call.a.data, a_.get(),
                       call.b.data, b_.get(), &call.beta, out, out_.get(), out, out_.get(),
                       &choice_.algo, workspace ? workspace->get() : nullptr, choice_.workspaceSize,
                       stream());
    return true;
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) const {
    SPOOLGRAD_LT_CHECK(MatmulDescSetAttribute, product_.get(), attribute,
                       static_cast<const void*>(&value), sizeof(value));
  }

  cublasLtHandle_t handle_;
  Owned<cublasLtMatrixLayout_t> a_, b_, out_;
  Owned<cublasLtMatmulDesc_t> product_{nullptr, SPOOLGRAD_LT(MatmulDescDestroy)};
  cublasLtMatmulHeuristicResult_t choice_ = {};
  int choices_ = 0;
};

using BlasKey = std::array<int64_t, 20>;

BlasKey key_of(const BlasCall& call) {
  BlasKey key = {call.m,
                 call.n,
                 call.k,
                 call.count,
                 blas_type(call.dtype),
                 blas_type(call.result),
                 precision_of(call.dtype),
                 call.bias != nullptr};
  size_t next = 8;
  for (const BlasMatrices& each : {call.a, call.b, call.out}) {
    key[next++] = each.transposed;
    key[next++] = each.leading;
    key[next++] = call.count > 1 ? each.batch_stride : 0;
    key[next++] = alignment_of(each.data);
  }
  return key;
}

/// cuBLAS on one GPU. Only the thread whose turn it is there may use it.
struct Blas {
  void start() {
    // Its kernels take memory from the driver as they are loaded, so our cache may have to give
    // way.
    constexpr size_t kRoom = size_t{256} << 20;
    size_t free = 0;
    size_t total = 0;
    SPOOLGRAD_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    if (free < kRoom) DeviceScope::current().gpu().allocator.empty_cache(current_device());
    SPOOLGRAD_LT_CHECK(Create, &handle);
  }

  cublasLtHandle_t handle = nullptr;
  std::map<BlasKey, BlasPlan> plans;
};

}  // namespace

bool try_blas(const BlasCall& call) {
  constexpr size_t kMaxPlans = 4096;
  constexpr uint32_t kBiasAlignment = 16;
  if (call.bias != nullptr && alignment_of(call.bias) < kBiasAlignment) return false;
  static auto* const all = new std::vector<Blas>(device_count());
  Blas& blas = (*all)[current_device().index()];
  if (blas.handle == nullptr) blas.start();
  if (blas.plans.size() > kMaxPlans) blas.plans.clear();
  return blas.plans.try_emplace(key_of(call), blas.handle, call).first->second.enqueue(call);
}

}  // namespace spoolgrad::cuda
