#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/views.h>

#include "ops/src/extra/linalg/matrices.h"

// The determinant is a polynomial, so it has derivatives even where det(A) A⁻ᵀ is 0 times infinity.

namespace spoolgrad {
namespace detail::matrices {
namespace {

/// Numbers whose product is the determinant: the pivots, negated where rows were swapped.
Tensor signed_pivots(const Tensor& lu, const Tensor& swaps) {
  const Tensor pivots = diagonal_of(lu);
  return pivots.where(swaps == arange(lu.size(-1), swaps.options()), -pivots);
}

Tensor signed_pivots(const char* name, const HostBatch& batch) {
  return signed_pivots(batch.elements(), factor_lu(name, batch, false));
}

/// For each element, the product of the others in its row.
Tensor products_of_others(const Tensor& x) {
  const auto before = [](const Tensor& row) {
    return constant_pad_nd(row, {1, -1}, 1).cumprod(-1);
  };
  return before(x) * before(x.flip(-1)).flip(-1);
}

/// A matrix in the basis of its singular vectors, where it is diagonal and its cofactors are plain.
struct SingularBasis : SvdFactors {
  SingularBasis(const char* name, const Tensor& a)
      : SvdFactors(svd_factors(name, a, false)),
        phase(signed_pivots(name, HostBatch(name, u.matmul(v.mH()))).prod(-1)) {}

  /// The cofactors of A, given those of diag(s).
  Tensor restored(const Tensor& cofactors) const {
    return phase.unsqueeze(-1).unsqueeze(-1) *
           u.conj().matmul(cofactors.to(u.dtype())).matmul(v.mT());
  }

  Tensor phase;  // det(U Vᴴ)
};

struct CofactorChange {
  static constexpr Op op{"cofactor_change", "A E", "y = the derivative of cofactors(A) along E",
                         "∇E = cofactor_change(A, ∇y)",
                         "This is the second derivative of det, recorded for a third."};
  static constexpr Saves saves = kFirst;
  const char* name;

  Tensor forward(const Tensor& a, const Tensor& direction) const {
    const HostBatch batch(name, a);
    const SingularBasis basis(name, batch.elements());
    const Tensor e = basis.u.mH().matmul(HostBatch(name, direction).elements()).matmul(basis.v);
    // The product of all singular values but two.
    const Tensor diagonal = on_diagonal(e);
    const Tensor minors =
        products_of_others(basis.s.unsqueeze(-2).where(~diagonal, 1)).masked_fill(diagonal, 0);
    const Tensor along = (minors * diagonal_of(e).unsqueeze(-2)).sum(-1);
    return batch.returned(basis.restored(diag_embed(along) - minors * e.mT()));
  }
  void backward(Step& step) const {
    SPOOLGRAD_REQUIRE(!step.needs(0), name,
                      "there is no third derivative; linalg_slogdet has those of any order");
    step.give(1, run(*this, step.saved(), step.grad().conj()).conj());
  }
};

struct Cofactors {
  static constexpr Op op{"cofactors", "A", "y = the transposed adjugate of A",
                         "∇A = cofactor_change(A, ∇y)",
                         "This is the derivative of det, recorded for a second derivative."};
  static constexpr Saves saves = kInput;
  /// A smaller determinant may have lost digits to underflow.
  static constexpr double kSmallestSafe = 1e-290;
  const char* name;

  // det(A) A⁻ᵀ is accurate however small a pivot is, if it is not 0. Only the other matrices need
  // an SVD, so the rest become zeros, which that kernel skips.
  Tensor forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const Tensor matrices = batch.elements().clone();
    const Tensor &lu = batch.elements(), swaps = factor_lu(name, batch, false);
    const Tensor det = signed_pivots(lu, swaps).prod(-1, true).unsqueeze(-1);
    const Tensor quick =
        det * solve_with_factors(name, lu, swaps, eye(a.size(-1), lu.options()), true);
    const Tensor is_right = quick.isfinite().all({-2, -1}, true) & (det.abs() > kSmallestSafe);
    const SingularBasis basis(name, matrices.masked_fill(is_right, 0));
    const Tensor careful = basis.restored(diag_embed(products_of_others(basis.s)));
    return batch.returned(quick.where(is_right, careful));
  }
  Tensor backward(const Tensor& grad, const Tensor& a) const {
    return run(CofactorChange{name}, a, grad.conj()).conj();
  }
};

struct Determinant {
  static constexpr Op op{"linalg_det", "A", "y = det A", "∇A = ∇y · cofactors(A)",
                         "If A has an inverse, its cofactors are y · A⁻ᵀ."};
  static constexpr Saves saves = kInput;
  const char* name;

  Tensor forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    return batch.returned(signed_pivots(name, batch).prod(-1));
  }
  Tensor backward(const Tensor& grad, const Tensor& a) const {
    if (a.numel() == 0) return zeros_like(a);
    return grad.unsqueeze(-1).unsqueeze(-1) * run(Cofactors{name}, a).conj();
  }
};

struct SignAndLog {
  static constexpr Op op{"linalg_slogdet", "A", "y = log |det A|,  sign = sgn(det A)",
                         "∇A = ∇y · inverse(A)ᵀ"};
  const char* name;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const Tensor pivots = signed_pivots(name, batch);
    // sgn makes 0 of a real NaN, and adding 0 makes +0 of -0.
    const Tensor signs = pivots.sgn().where(~pivots.isnan(), pivots);
    return {batch.returned(pivots.abs().log().sum(-1)), batch.returned(signs.prod(-1) + 0)};
  }
  static void save(Entry& entry, Inputs inputs, const Tensors& results) {
    entry.save(*inputs[0].tensor);
    entry.save_result(results[1], results[1].is_complex(), 1);
  }
  Tensor backward(Step& step) const {
    const Tensor a = step.saved(0);
    const bool uses_phase = a.is_complex() && step.grad(1).defined();
    if (!step.grad(0).defined() && !uses_phase) return step.input().zeros();
    Tensor grad = step.grad(0).defined() ? step.grad(0) : step.output(0).zeros();
    if (uses_phase) grad = complex(grad, imag(step.grad(1) * step.saved(1).conj()));
    return grad.unsqueeze(-1).unsqueeze(-1) * std::get<0>(invert(name, a, false)).mH();
  }
};

Tensor checked_det(const char* name, const Tensor& a) {
  if (const Autocast cast{kWiden}) return checked_det(name, cast(a));
  check_square(name, a);
  return run(Determinant{name}, a);
}

std::tuple<Tensor, Tensor> checked_slogdet(const char* name, const Tensor& a) {
  if (const Autocast cast{kWiden}) return checked_slogdet(name, cast(a));
  check_square(name, a);
  const Tensors results = run(SignAndLog{name}, a);
  return {results[1], results[0]};
}

}  // namespace
}  // namespace detail::matrices

using namespace detail::matrices;

Tensor linalg_det(const Tensor& A) { return checked_det("linalg_det", A); }
Tensor det(const Tensor& self) { return checked_det("det", self); }
SPOOLGRAD_METHOD(det, (), ())

std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor& A) {
  return checked_slogdet("linalg_slogdet", A);
}
std::tuple<Tensor, Tensor> slogdet(const Tensor& self) { return checked_slogdet("slogdet", self); }
SPOOLGRAD_METHOD(slogdet, (), ())

Tensor logdet(const Tensor& self) {
  const auto [sign, magnitude] = checked_slogdet("logdet", self);
  return sign.is_complex() ? magnitude + sign.log() : magnitude.masked_fill(sign < 0, kNan);
}
SPOOLGRAD_METHOD(logdet, (), ())

}  // namespace spoolgrad
