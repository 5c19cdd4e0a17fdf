#include "ops/src/extra/linalg/ties.h"

// The spectral decompositions. The values alone are cheaper, but their gradient needs the vectors.

namespace spoolgrad {
namespace detail::matrices {
namespace {

struct Eigh : SavesResults {
  static constexpr Op op{
      "linalg_eigh", "A", "w and V, for which A = V diag(w) Vᵀ",
      "∇A = V (diag(∇w) + skew(Vᵀ ∇V) / gaps) Vᵀ,  gaps[i, j] = w[j] − w[i]",
      "skew(M) is (M − Mᵀ) / 2. Where a gap is 0 the limit is taken, or NaN if it is not known."};
  const char* name;
  bool wants_vectors;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const int64_t n = a.size(-1);
    const Tensor w = batch.new_values(n, kFloat64);
    const Tensor v = wants_vectors ? batch.new_matrices(n, n) : Tensor();
    batch.launch(kernels::EighFactor{batch.described(), tie_for(a)},
                 {reads(batch.elements()), writes(w), writes(v)});
    if (!wants_vectors) return {batch.returned(w)};
    return {batch.returned(w), batch.returned(v)};
  }

  Tensor backward(Step& step) const {
    const Tensor &grad_w = step.grad(0), &grad_v = step.grad(1), v = step.saved(1);
    if (v.numel() == 0) return step.input().zeros();
    if (!grad_v.defined()) return (v * grad_w.unsqueeze(-2)).matmul(v.mH());

    const Ties ties(name, step.saved(0), grad_w, column_lengths(grad_v));
    const Tensor m = v.mH().matmul(grad_v);
    ties.check_phases(m);
    Tensor inner = ties.over_gaps(m);
    if (grad_w.defined()) inner = inner + diag_embed(grad_w);
    return v.matmul(inner).matmul(v.mH());
  }
};

struct Svd : SavesResults {
  static constexpr Op op{
      "linalg_svd", "A", "s, U and V, for which A = U diag(s) Vᵀ",
      "∇A = U (diag(∇s) + skew(M + N) / gaps + skew(M − N) / sums) Vᵀ,  M = Uᵀ ∇U,  N = Vᵀ ∇V",
      "gaps and sums hold s[j] − s[i] and s[j] + s[i]. Unless A is square, what lies outside the "
      "span of U or V adds a term."};
  const char* name;
  bool wants_vectors, full, must_be_finite;
  double tie;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const int64_t k = shorter_side(a);
    const auto vectors = [&](int64_t n) {
      return wants_vectors ? batch.new_matrices(n, full ? n : k) : Tensor();
    };
    const Tensor s = batch.new_values(k, kFloat64);
    const Tensor u = vectors(a.size(-2)), v = vectors(a.size(-1));
    batch.launch(kernels::SvdFactor{batch.described(), tie, full, must_be_finite},
                 {reads(batch.elements()), writes(s), writes(u), writes(v)});
    if (!wants_vectors) return {batch.returned(s)};
    return {batch.returned(s), batch.returned(u), batch.returned(v)};
  }

  /// U or V, cut down to the vectors that have a singular value.
  struct Side {
    Tensor vectors, grad;
    Tensor inside;  // vectorsᴴ grad
    Tensor lengths;
  };
  Side side_of(Step& step, size_t output, int64_t k) const {
    const Tensor all = step.saved(output), vectors = all.slice(-1, 0, k);
    const Tensor given = step.grad(output).defined() ? step.grad(output) : zeros_like(all);
    const Tensor grad = without_complement(name, all, given, k);
    return {vectors, grad, vectors.mH().matmul(grad),
            column_lengths(grad).maximum(column_lengths(given.slice(-1, 0, k)))};
  }

  Tensor backward(Step& step) const {
    const Tensor &grad_s = step.grad(0), s = step.saved(0);
    if (s.numel() == 0) return step.input().zeros();
    const int64_t k = s.size(-1);
    const bool uses_u = step.grad(1).defined(), uses_v = step.grad(2).defined();
    if (!uses_u && !uses_v) {
      const Tensor u = step.saved(1).slice(-1, 0, k), v = step.saved(2).slice(-1, 0, k);
      return (u * grad_s.unsqueeze(-2)).matmul(v.mH());
    }

    const Side u = side_of(step, 1, k), v = side_of(step, 2, k);
    const Ties ties(name, s, grad_s, u.lengths + v.lengths);
    const Tensor together = u.inside + v.inside;
    ties.check_phases(together);
    // A term on the diagonal turns the phase of one complex vector against its partner's.
    Tensor skipped = on_diagonal(together);
    if (together.is_complex() && uses_u && uses_v) skipped = zeros_like(skipped);
    Tensor inner =
        ties.over_gaps(together) + ties.over_sums(skew_part(u.inside - v.inside), skipped);
    if (grad_s.defined()) inner = inner + diag_embed(grad_s);

    const auto outside = [&](const Side& side) {
      return ties.over_values(side.grad - side.vectors.matmul(side.inside));
    };
    if (uses_v && v.vectors.size(-2) > k) {
      return u.vectors.matmul(inner.matmul(v.vectors.mH()) + outside(v).mH());
    }
    Tensor left = u.vectors.matmul(inner);
    if (uses_u && u.vectors.size(-2) > k) left = left + outside(u);
    return left.matmul(v.vectors.mH());
  }
};

Tensors checked_eigh(const char* name, const Tensor& a, std::string_view triangle, bool vectors) {
  if (const Autocast cast{kWiden}) return checked_eigh(name, cast(a), triangle, vectors);
  check_square(name, a);
  const bool upper = triangle == "U" || triangle == "u";
  SPOOLGRAD_REQUIRE(upper || triangle == "L" || triangle == "l", name, "UPLO is \"", triangle,
                    "\" but must be \"L\" or \"U\"");
  return run(Eigh{{}, name, vectors || is_recorded({a})}, upper ? a.mH() : a);
}

Tensor svd_input(const char* name, const Tensor& a, std::optional<std::string_view> driver = {}) {
  if (const Autocast cast{kWiden}) return svd_input(name, cast(a), driver);
  check_matrices(name, a);
  SPOOLGRAD_REQUIRE(!driver, name, "there is no driver \"", *driver, "\"; leave it out");
  return a;
}

SvdFactors mixed_svd(const char* name, const Tensor& a, bool full) {
  const Tensors factors = run(Svd{{}, name, true, full, true, tie_for(a)}, a);
  return {factors[1], factors[0], factors[2]};
}

}  // namespace

SvdFactors svd_factors(const char* name, const Tensor& a, bool must_be_finite) {
  const Tensors factors = run(Svd{{}, name, true, false, must_be_finite, 0}, a);
  return {factors[1], factors[0], factors[2]};
}

Tensor singular_values(const char* name, const Tensor& a) {
  return run(Svd{{}, name, is_recorded({a}), false, true, tie_for(a)}, a)[0];
}

}  // namespace detail::matrices

using namespace detail::matrices;

std::tuple<Tensor, Tensor> linalg_eigh(const Tensor& self, std::string_view UPLO) {
  const Tensors factors = checked_eigh("linalg_eigh", self, UPLO, true);
  return {factors[0], factors[1]};
}

Tensor linalg_eigvalsh(const Tensor& self, std::string_view UPLO) {
  return checked_eigh("linalg_eigvalsh", self, UPLO, false)[0];
}

std::tuple<Tensor, Tensor, Tensor> linalg_svd(const Tensor& A, bool full_matrices,
                                              std::optional<std::string_view> driver) {
  const auto [u, s, v] = mixed_svd("linalg_svd", svd_input("linalg_svd", A, driver), full_matrices);
  return {u, s, v.mH()};
}

Tensor linalg_svdvals(const Tensor& A, std::optional<std::string_view> driver) {
  return singular_values("linalg_svdvals", svd_input("linalg_svdvals", A, driver));
}

std::tuple<Tensor, Tensor, Tensor> svd(const Tensor& self, bool some, bool compute_uv) {
  const Tensor a = svd_input("svd", self);
  if (!compute_uv) {
    const auto square_of = [&](int64_t n) { return a.new_zeros(batch_and(a, {n, n})); };
    return {square_of(a.size(-2)), singular_values("svd", a), square_of(a.size(-1))};
  }
  const auto [u, s, v] = mixed_svd("svd", a, !some);
  return {u, s, v};
}
SPOOLGRAD_METHOD(svd, (bool some, bool compute_uv), (some, compute_uv))

}  // namespace spoolgrad
