#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/join.h>

#include "ops/src/extra/linalg/matrices.h"
#include "ops/src/kernels/linalg.h"

// Triangular systems, and the two decompositions whose derivatives solve them: Cholesky and QR.

namespace spoolgrad {
namespace detail::matrices {
namespace {

struct SolveTriangular {
  static constexpr Op op{"linalg_solve_triangular", "A B", "y = triangle(A)⁻¹ B",
                         "∇A = −triangle(∇B yᵀ)\n∇B = triangle(A)⁻ᵀ ∇y"};
  static constexpr Saves saves = kFirst, saves_first = kResult;
  const char* name;
  bool upper, unitriangular;
  SPOOLGRAD_ATTRIBUTES(upper, unitriangular)

  Tensor forward(const Tensor& a, const Tensor& b) const {
    Dims sizes = broadcast_sizes(name, batch_layout(a).sizes, batch_layout(b).sizes);
    sizes.append(b.sizes().slice(b.dim() - 2));
    const HostBatch batch(name, a);
    const Tensor &t = batch.elements(), x = working_copy(name, b, sizes);
    if (x.numel() > 0) {
      const kernels::LoopPlan plan(batch_layout(x).sizes, {batch_layout(x), batch_layout(t)});
      batch.launch(
          kernels::TriangularSolve{x.dtype(), x.size(-2), x.size(-1), !upper, unitriangular, plan},
          {updates(x), reads(t)});
    }
    return batch.returned(x);
  }
  void backward(Step& step) const {
    const Tensor grad_b =
        run(SolveTriangular{name, !upper, unitriangular}, step.saved(0).mH(), step.grad());
    if (step.needs(0)) {
      const Tensor whole = grad_b.neg().matmul(step.saved(1).mH());
      const int64_t skip = unitriangular ? 1 : 0;
      step.give(0, upper ? whole.triu(skip) : whole.tril(-skip));
    }
    if (step.needs(1)) step.give(1, grad_b);
  }
};

struct Cholesky : SavesResults {
  static constexpr Op op{"linalg_cholesky", "A", "the lower triangular y for which A = y yᵀ",
                         "∇A = y⁻ᵀ mirror(yᵀ ∇y) y⁻¹ / 2",
                         "mirror copies the lower triangle onto the upper one."};
  const char* name;
  bool must_succeed;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const Tensor info = batch.new_values({}, kInt32).zero_();
    batch.launch(kernels::CholeskyFactor{batch.described(), must_succeed},
                 {updates(batch.elements()), updates(info)});
    return {batch.returned(batch.elements()), batch.returned(info)};
  }
  Tensor backward(Step& step) const {
    const Tensor upper = step.saved().mH();
    const Tensor half =
        solve_triangular(name, upper, mirrored_lower(upper.matmul(step.grad())), true);
    return hermitian_part(solve_triangular(name, upper, half.mH(), true)) / 2;
  }
};

struct Qr : SavesResults {
  static constexpr Op op{"linalg_qr", "A", "R and Q, for which A = Q R",
                         "∇A = (∇Q + Q mirror(R ∇Rᵀ − ∇Qᵀ Q)) R⁻ᵀ",
                         "mirror copies the lower triangle onto the upper one. The columns of a "
                         "wide A beyond a square have the gradient Q ∇R."};
  const char* name;
  bool wants_q, complete;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const int64_t inner = complete ? a.size(-2) : shorter_side(a);
    const Tensor q = wants_q ? batch.new_matrices(a.size(-2), inner) : Tensor();
    const Tensor r = batch.new_matrices(inner, a.size(-1));
    batch.launch(kernels::QrFactor{batch.described(), inner},
                 {reads(batch.elements()), writes(q), writes(r)});
    if (!wants_q) return {batch.returned(r)};
    return {batch.returned(r), batch.returned(q)};
  }
  Tensor backward(Step& step) const {
    const Tensor whole_r = step.saved(0), whole_q = step.saved(1);
    const int64_t k = shorter_side(whole_r);
    if (whole_r.numel() == 0) return step.input().zeros();
    const Tensor q = whole_q.slice(-1, 0, k), r = whole_r.slice(-2, 0, k);
    const Tensor grad_r = step.grad(0).defined() ? step.grad(0).slice(-2, 0, k) : zeros_like(r);
    Tensor grad_q =
        step.grad(1).defined() ? without_complement(name, whole_q, step.grad(1), k) : zeros_like(q);

    // The columns beyond a square are Y, and their part of R is Qᴴ Y.
    const bool is_wide = r.size(-1) > k;
    const Tensor grad_beyond = grad_r.slice(-1, k);
    if (is_wide) grad_q = grad_q + q.matmul(r.slice(-1, k).matmul(grad_beyond.mH()));
    const Tensor square = r.slice(-1, 0, k);
    const Tensor m = square.matmul(grad_r.slice(-1, 0, k).mH()) - grad_q.mH().matmul(q);
    const Tensor sum = grad_q + q.matmul(mirrored_lower(m));
    const Tensor grad = solve_triangular(name, square, sum.mH(), true).mH();
    return is_wide ? cat({grad, q.matmul(grad_beyond)}, -1) : grad;
  }
};

std::tuple<Tensor, Tensor> checked_cholesky(const char* name, const Tensor& a, bool upper,
                                            bool must_succeed) {
  if (const Autocast cast{kWiden}) return checked_cholesky(name, cast(a), upper, must_succeed);
  check_square(name, a);
  const Tensors results = run(Cholesky{{}, name, must_succeed}, upper ? a.mH() : a);
  return {upper ? results[0].mH() : results[0], results[1]};
}

Tensor checked_triangular(const char* name, const Tensor& a, const Tensor& b, bool upper, bool left,
                          bool unitriangular) {
  if (const Autocast cast{kWiden}) {
    return checked_triangular(name, cast(a), cast(b), upper, left, unitriangular);
  }
  check_square(name, a);
  check_right_side(name, a, b, left);
  return solve_triangular(name, a, b, upper, left, unitriangular);
}

Tensor checked_cholesky_solve(const char* name, const Tensor& b, const Tensor& factor, bool upper) {
  check_square_shape(name, factor);
  const Tensor lower = upper ? factor.mH() : factor;
  const Tensor half = checked_triangular(name, lower, b, false, true, false);
  return checked_triangular(name, lower.mH(), half, true, true, false);
}

std::tuple<Tensor, Tensor> checked_qr(const char* name, const Tensor& a, std::string_view mode) {
  if (const Autocast cast{kWiden}) return checked_qr(name, cast(a), mode);
  check_matrices(name, a);
  SPOOLGRAD_REQUIRE(mode == "reduced" || mode == "complete" || mode == "r", name, "the mode is \"",
                    mode, R"(" but must be "reduced", "complete" or "r")");
  const Tensors factors = run(Qr{{}, name, mode != "r" || is_recorded({a}), mode == "complete"}, a);
  return {mode == "r" ? not_computed(a) : factors[1], factors[0]};
}

}  // namespace

Tensor solve_triangular(const char* name, const Tensor& t, const Tensor& b, bool upper, bool left,
                        bool unitriangular) {
  if (!left) return solve_triangular(name, t.mT(), b.mT(), !upper, true, unitriangular).mT();
  const SolveTriangular solve{name, upper, unitriangular};
  const int64_t extra = b.dim() - t.dim();
  if (extra <= 0 || b.numel() == 0) return run(solve, t, b);

  // Right-hand sides that share a matrix become its columns, or each would get a gradient for it.
  const Tensor columns = b.flatten(0, extra - 1).movedim(0, -2).flatten(-2);
  const Tensor x = run(solve, t, columns);
  const int64_t count = columns.size(-1) / b.size(-1);
  return x.unflatten(-1, {count, b.size(-1)})
      .movedim(-2, 0)
      .unflatten(0, b.sizes().slice(0, extra))
      .contiguous();
}

}  // namespace detail::matrices

using namespace detail::matrices;

Tensor linalg_solve_triangular(const Tensor& self, const Tensor& B, bool upper, bool left,
                               bool unitriangular) {
  return checked_triangular("linalg_solve_triangular", self, B, upper, left, unitriangular);
}

std::tuple<Tensor, Tensor> triangular_solve(const Tensor& self, const Tensor& A, bool upper,
                                            bool transpose, bool unitriangular) {
  const char* name = "triangular_solve";
  check_square_shape(name, A);
  const Tensor x = checked_triangular(name, transpose ? A.mT() : A, self, upper != transpose, true,
                                      unitriangular);
  return {x, A.expand(batch_and(x, {A.size(-1), A.size(-1)})).clone()};
}
SPOOLGRAD_METHOD(triangular_solve,
                 (const Tensor& A, bool upper, bool transpose, bool unitriangular),
                 (A, upper, transpose, unitriangular))

Tensor linalg_cholesky(const Tensor& self, bool upper) {
  return std::get<0>(checked_cholesky("linalg_cholesky", self, upper, true));
}

Tensor cholesky(const Tensor& self, bool upper) {
  return std::get<0>(checked_cholesky("cholesky", self, upper, true));
}
SPOOLGRAD_METHOD(cholesky, (bool upper), (upper))

std::tuple<Tensor, Tensor> linalg_cholesky_ex(const Tensor& self, bool upper, bool check_errors) {
  return checked_cholesky("linalg_cholesky_ex", self, upper, check_errors);
}

Tensor cholesky_solve(const Tensor& self, const Tensor& factor, bool upper) {
  return checked_cholesky_solve("cholesky_solve", self, factor, upper);
}
SPOOLGRAD_METHOD(cholesky_solve, (const Tensor& factor, bool upper), (factor, upper))

Tensor cholesky_inverse(const Tensor& self, bool upper) {
  const char* name = "cholesky_inverse";
  check_square_shape(name, self);
  detail::require(name, diagonal_of(self) != 0, "the factor is singular, with a 0 on its diagonal");
  return checked_cholesky_solve(name, eye(self.size(-1), self.options()), self, upper);
}
SPOOLGRAD_METHOD(cholesky_inverse, (bool upper), (upper))

std::tuple<Tensor, Tensor> linalg_qr(const Tensor& A, std::string_view mode) {
  return checked_qr("linalg_qr", A, mode);
}

std::tuple<Tensor, Tensor> qr(const Tensor& self, bool some) {
  return checked_qr("qr", self, some ? "reduced" : "complete");
}
SPOOLGRAD_METHOD(qr, (bool some), (some))

}  // namespace spoolgrad
