#include "ops/src/linalg/solve.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/linalg.h>

#include <cstdint>
#include <utility>

#include "core/src/log.h"
#include "ops/src/autocast.h"
#include "ops/src/kernels/linalg.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

constexpr const char* kSolve = "linalg_solve";
/// Up to this many rows, the kernel is quick on narrow right-hand sides too.
constexpr int64_t kSmallSystem = 8;

}  // namespace

Tensor on_host(const char* operation, const Tensor& source) {
  if (source.is_cpu()) return source;
  note_host_access(operation);
  warn_once(operation, " runs on the CPU, so it copies its operands and waits for the GPU");
  return source.cpu();
}

Tensor working_copy(const char* operation, const Tensor& source, IntArrayRef sizes) {
  const ScalarType wide = source.is_complex() ? kComplexDouble : kFloat64;
  return make_tensor(operation, sizes, wide, kCPU).copy_(on_host(operation, make_alias(source)));
}

Tensor solve_with_factors(const char* operation, const Tensor& lu, const Tensor& swaps,
                          const Tensor& b, bool transposed) {
  // One matrix against a batch is a single wide system, which is far quicker than many narrow ones.
  if (lu.dim() == 2 && b.dim() > 2 && lu.size(0) > kSmallSystem && b.numel() > 0) {
    const Tensor rows_first = make_alias(b).movedim(-2, 0);
    const Tensor x = solve_with_factors(operation, lu, swaps, rows_first.flatten(1), transposed);
    return make_tensor(operation, b.sizes(), b.dtype(), b.device())
        .copy_(x.view(rows_first.sizes()).movedim(0, -2));
  }
  Dims sizes = broadcast_sizes(operation, batch_layout(lu).sizes, batch_layout(b).sizes);
  sizes.append(b.sizes().slice(b.dim() - 2));
  const Tensor x = working_copy(operation, b, sizes);
  if (x.numel() > 0) {
    const kernels::LoopPlan batch(batch_layout(x).sizes,
                                  {batch_layout(x), batch_layout(lu), batch_layout(swaps, 1)});
    launch(kernel_call<&cpu::run<kernels::LuSolve>>(
        operation, kernels::LuSolve{x.dtype(), lu.size(-1), b.size(-1), transposed, batch},
        {updates(x), reads(lu), reads(swaps)}));
  }
  return x.to(b.dtype()).to(b.device());
}

namespace {

struct Solve {
  static constexpr Op op{kSolve, "A B", "y = A⁻¹ B", "∇A = −A⁻ᵀ ∇y yᵀ\n∇B = A⁻ᵀ ∇y"};
  static constexpr Saves saves = kFirst, saves_first = kResult;
  enum Saved : uint8_t { kA, kLu, kSwaps, kX };

  WithSaved<2> forward(const Tensor& a, const Tensor& b) const {
    const int64_t n = a.size(-1);
    const Tensor lu = working_copy(kSolve, a, a.sizes());
    const Tensor swaps = make_tensor(kSolve, a.sizes().slice(0, a.dim() - 1), kInt32, kCPU);
    if (a.numel() > 0) {
      launch(kernel_call<&cpu::run<kernels::LuFactor>>(
          kSolve, kernels::LuFactor{lu.dtype(), n, a.numel() / (n * n)},
          {updates(lu), writes(swaps)}));
    }
    return {solve_with_factors(kSolve, lu, swaps, b, false), {lu, swaps}};
  }
  void backward(Step& step) const {
    give(step, run(*this, step.saved(kA).mT().conj(), step.grad()).result);
  }
  void fused_backward(Step& step) const {
    give(step,
         solve_with_factors(kSolve, step.saved(kLu), step.saved(kSwaps), step.grad().conj(), true)
             .conj());
  }
  // From A dX = dB - dA X.
  static void give(Step& step, const Tensor& grad_b) {
    if (step.needs(0)) step.give(0, grad_b.neg().matmul(step.saved(kX).mT().conj()));
    if (step.needs(1)) step.give(1, grad_b);
  }
};

}  // namespace
}  // namespace detail

using detail::kSolve;

Tensor linalg_solve(const Tensor& A, const Tensor& B, bool left) {
  if (const Autocast cast{kWidenOnCpu}) return linalg_solve(cast(A), cast(B), left);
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
  if (vectors) return run(solve, A, B.unsqueeze(-1)).result.squeeze(-1);
  return left ? run(solve, A, B).result : run(solve, A.mT(), B.mT()).result.mT();
}

Tensor& linalg_solve_out(Tensor& out, const Tensor& A, const Tensor& B, bool left) {
  detail::common_device(kSolve, {A, B});
  detail::check_same_dtype(kSolve, A, B, Destination::out(out));
  const detail::AutocastScope off;
  return deliver(kSolve, out, linalg_solve(A, B, left));
}

Tensor inverse(const Tensor& self) {
  if (const Autocast cast{kWidenOnCpu}) return inverse(cast(self));
  SPOOLGRAD_REQUIRE(self.impl("inverse").sizes.size() >= 2 && self.size(-1) == self.size(-2),
                    "inverse", "expected square matrices but got ", self.sizes());
  return linalg_solve(self, eye(self.size(-1), self.options()).expand(self.sizes()));
}
SPOOLGRAD_METHOD(inverse, (), ())

}  // namespace spoolgrad
