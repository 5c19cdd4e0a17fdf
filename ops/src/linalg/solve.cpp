#include "ops/src/kernels/linalg.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/linalg.h>

#include <cstdint>
#include <mutex>

#include "core/src/log.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::LoopPlan;

constexpr const char* kSolve = "linalg_solve";

/// The dimensions before the last `rank`.
LoopPlan::Layout batch_layout(const Tensor& tensor, size_t rank = 2) {
  const size_t count = tensor.sizes().size() - rank;
  return {tensor.sizes().slice(0, count), tensor.strides().slice(0, count)};
}

/// New matrices that are stored column by column, as the kernels want them.
Tensor column_major(IntArrayRef sizes, ScalarType dtype) {
  checked_numel(kSolve, sizes);
  Dims strides = contiguous_strides(sizes);
  strides[strides.size() - 2] = 1;
  strides[strides.size() - 1] = sizes[sizes.size() - 2];
  return make_tensor(kSolve, sizes, strides, dtype, kCPU);
}

/// The X for which A X = B, with no history. Single precision is solved in double: the kernels
/// need a copy anyway, and Eigen's solvers are slow to compile for each further type.
Tensor solve_by_lu(const Tensor& a, const Tensor& b) {
  const NoGradGuard no_grad;
  if (!a.device().is_cpu()) {
    note_host_access(kSolve);
    static std::once_flag said;
    std::call_once(said, warn,
                   "linalg_solve runs on the CPU, so it copies its operands and waits for the GPU");
    return solve_by_lu(a.to(kCPU), b.to(kCPU)).to(a.device());
  }
  const ScalarType wide = a.is_complex() ? kComplexDouble : kFloat64;
  const int64_t n = a.size(-1);
  Dims sizes = broadcast_sizes(kSolve, batch_layout(a).sizes, batch_layout(b).sizes);
  sizes.append(b.sizes().slice(b.dim() - 2));
  const Tensor x = column_major(sizes, wide);

  const Tensor lu = column_major(a.sizes(), wide).copy_(a);
  const Tensor rows = make_tensor(kSolve, a.sizes().slice(0, a.dim() - 1), kInt32, kCPU);
  if (a.numel() > 0) {
    launch(kernel_call<&cpu::run<kernels::LuFactor>>(
        kSolve, kernels::LuFactor{wide, n, a.numel() / (n * n)}, {updates(lu), writes(rows)}));
  }
  if (x.numel() > 0) {
    const Tensor right = column_major(b.sizes(), wide).copy_(b);
    const LoopPlan batch(batch_layout(x).sizes, {batch_layout(x), batch_layout(lu),
                                                 batch_layout(rows, 1), batch_layout(right)});
    launch(kernel_call<&cpu::run<kernels::LuSolve>>(
        kSolve, kernels::LuSolve{wide, n, b.size(-1), batch},
        {writes(x), reads(lu), reads(rows), reads(right)}));
  }
  return x.to(a.dtype());
}

struct Solve {
  static constexpr Op op{kSolve, "A B", "y = A⁻¹ B", "∇A = −A⁻ᵀ ∇y yᵀ\n∇B = A⁻ᵀ ∇y"};
  static constexpr Saves saves = kFirst, saves_first = kResult;

  Tensor forward(const Tensor& a, const Tensor& b) const { return solve_by_lu(a, b); }
  void backward(Step& step) const {
    // From A dX = dB - dA X.
    const Tensor grad_b = run(*this, step.saved(0).mT().conj(), step.grad());
    if (step.needs(0)) step.give(0, grad_b.matmul(step.saved(1).mT().conj()).neg());
    if (step.needs(1)) step.give(1, grad_b);
  }
};

}  // namespace
}  // namespace detail

using detail::kSolve;

Tensor linalg_solve(const Tensor& A, const Tensor& B, bool left) {
  detail::common_device(kSolve, {A, B});
  SPOOLGRAD_REQUIRE(A.dim() >= 2 && A.size(-1) == A.size(-2), "linalg_solve", "A is ", A.sizes(),
                    " but must be a square matrix, or a batch of them");
  SPOOLGRAD_REQUIRE(A.dtype() >= kFloat32, "linalg_solve", A.dtype(),
                    " is not supported; convert with to(kFloat32)");
  detail::check_same_dtype(kSolve, A, B);
  SPOOLGRAD_REQUIRE(B.dim() > 0, "linalg_solve", "B is 0-dim but must be a vector or a matrix");

  const bool vectors = B.dim() == 1 || B.sizes() == A.sizes().slice(0, A.dim() - 1);
  SPOOLGRAD_REQUIRE(left || !vectors, "linalg_solve", "X A = B needs matrices, but B ", B.sizes(),
                    " counts as vectors beside A ", A.sizes(), "; use B.unsqueeze(-2)");
  const int64_t length = B.size(left && !vectors ? -2 : -1);
  SPOOLGRAD_REQUIRE(length == A.size(-1), "linalg_solve", "A is ", A.sizes(), ", so B ", B.sizes(),
                    " needs ", A.size(-1), left ? " rows" : " columns", ", not ", length);

  const detail::Solve solve;
  if (vectors) return run(solve, A, B.unsqueeze(-1)).squeeze(-1);
  return left ? run(solve, A, B) : run(solve, A.mT(), B.mT()).mT();
}

Tensor& linalg_solve_out(Tensor& out, const Tensor& A, const Tensor& B, bool left) {
  detail::common_device(kSolve, {A, B});
  detail::check_same_dtype(kSolve, A, B, Destination::out(out));
  return deliver(kSolve, out, linalg_solve(A, B, left));
}

Tensor inverse(const Tensor& self) {
  SPOOLGRAD_REQUIRE(self.impl("inverse").sizes.size() >= 2 && self.size(-1) == self.size(-2),
                    "inverse", "expected square matrices but got ", self.sizes());
  return linalg_solve(self, eye(self.size(-1), self.options()).expand(self.sizes()));
}
SPOOLGRAD_METHOD(inverse, (), ())

}  // namespace spoolgrad
