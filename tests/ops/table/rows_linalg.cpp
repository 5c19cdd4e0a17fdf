#include "tests/ops/table/families.h"

// Eigenvectors and singular vectors have no fixed sign, so rows compare products that cancel it.

namespace table {
namespace {

constexpr const char* kWideDtypes = "f64, c128";

Tensor hermitian(const Tensor& x) { return x + x.mH(); }
Tensor positive_definite(const Tensor& x) {
  return x.matmul(x.mH()) / 4 + torch::eye(x.size(-1), x.options());
}
// Both its triangles are well conditioned.
Tensor heavy_diagonal(const Tensor& x) { return x / 4 + 2 * torch::eye(x.size(-1), x.options()); }
Tensor squared_sizes(const Tensor& x) { return x * x.conj(); }

template <class Tuple>
Tensors listed(const Tuple& results) {
  return std::apply([](const auto&... each) { return Tensors{each...}; }, results);
}

// Results that are not differentiable, though floating, as integers.
Tensors with_constants(Tensors results, std::initializer_list<size_t> constants) {
  for (const size_t i : constants) {
    const Tensor& x = results[i];
    results[i] = ((x.is_complex() ? torch::real(x) : x).detach() * 1000).round().to(torch::kInt64);
  }
  return results;
}

Tensors eigh_invariants(const std::tuple<Tensor, Tensor>& factors) {
  const auto& [w, v] = factors;
  return {w, squared_sizes(v), (v * w.sin().unsqueeze(-2)).matmul(v.mH())};
}

Tensors svd_invariants(const std::tuple<Tensor, Tensor, Tensor>& factors) {
  const auto& [u, s, vh] = factors;
  return {s, squared_sizes(u), (u * s.cos().unsqueeze(-2)).matmul(vh)};
}

Tensors old_svd_invariants(const std::tuple<Tensor, Tensor, Tensor>& factors) {
  const auto& [u, s, v] = factors;
  return svd_invariants({u, s, v.mH()});
}

// The projector on the columns from `first` on.
Tensor projector(const Tensor& q, int64_t first) {
  return q.slice(-1, first).matmul(q.slice(-1, first).mH());
}

// libtorch has dropped the names cholesky and qr.
#ifdef SPOOLGRAD_CHECK
#define OLD_CHOLESKY(a) \
  Forms { CALL(torch::cholesky(a, true)), CALL((a).cholesky(true)) }
#define OLD_QR \
  Forms { CALL(torch::qr(x)), CALL(x.qr()) }
#else
#define OLD_CHOLESKY(a) CALL(torch::linalg_cholesky(a, true))
#define OLD_QR CALL(torch::linalg_qr(x))
#endif

// Adds rows that run on the host, by default in double precision.
struct HostRows {
  template <class How>
  RowOptions add(const char* name, std::initializer_list<Input> inputs, How how) {
    return rows.add(name, inputs, how).only(kWideDtypes).on_host();
  }
  Rows& rows;
};

void add_determinant_and_lu_rows(HostRows rows) {
  const Input square = invertible({2, 3, 3}), any_size = invertible({kN, kN});
  rows.add("linalg_inv", {any_size}, AS_FUNCTION(linalg_inv)).only("i64, f32, f64, c128");
  rows.add("linalg_inv/singular", {values({2, 2}, {1, 2, 2, 4})}, AS_FUNCTION(linalg_inv));
  rows.add("linalg_inv_ex", {square}, AS_FUNCTION(linalg_inv_ex)).only("f64");
  rows.add("det", {square}, WITH_METHOD(det)).only(kInexact);
  rows.add("linalg_det", {unit({kN, kN})}, AS_FUNCTION(linalg_det)).only("f64");
  rows.add("linalg_det/singular", {values({3, 3}, {1, 2, 3, 2, 4, 6, 1, 0, 1})},
           AS_FUNCTION(linalg_det))
      .differs("grad", "the gradient is the adjugate, where libtorch gives zeros");
  rows.add("linalg_slogdet", {any_size}, AS_FUNCTION(linalg_slogdet));
  rows.add("slogdet", {square}, WITH_METHOD(slogdet)).only("f32, c64");
  rows.add("logdet", {square}, WITH_METHOD(logdet));
  rows.add("logdet/negative", {values({2, 2}, {0, 1, 2, 0})}, WITH_METHOD(logdet)).only("f32");

  rows.add("linalg_lu_factor", {square}, AS_FUNCTION(linalg_lu_factor)).only("f32, f64, c128");
  rows.add("linalg_lu_factor/tall", {invertible({kM, kN})}, AS_FUNCTION(linalg_lu_factor));
  rows.add("linalg_lu_factor/wide", {sample({2, 2, 4})}, AS_FUNCTION(linalg_lu_factor));
  rows.add("linalg_lu", {sample({2, 4, 3})},
           CALL(with_constants(listed(torch::linalg_lu(x)), {0})));
  rows.add("lu_unpack", {sample({3, 4}), indices({3}, {3, 2, 3})},
           CALL(with_constants(listed(torch::lu_unpack(x, y.to(torch::kInt32))), {0})));
  const Input pivots = indices({3}, {2, 3, 3});
#define LU_SOLVE(...) \
  CALL(torch::linalg_lu_solve(heavy_diagonal(x), z.to(torch::kInt32), y, __VA_ARGS__))
  rows.add("linalg_lu_solve", {sample({3, 3}), sample({2, 3, 2}), pivots}, LU_SOLVE(true));
  rows.add("linalg_lu_solve/adjoint", {sample({3, 3}), sample({3, 2}), pivots},
           LU_SOLVE(true, true));
  rows.add("linalg_lu_solve/right", {sample({3, 3}), sample({2, 3}), pivots}, LU_SOLVE(false));
#undef LU_SOLVE
  rows.add("lu_solve", {sample({3, 2}), sample({3, 3}), pivots},
           WITH_METHOD(lu_solve, heavy_diagonal(y), z.to(torch::kInt32)))
      .only("f64");
}

void add_triangular_rows(HostRows rows) {
  const Input square = sample({2, 3, 3});
  rows.add("linalg_cholesky", {sample({kN, kN})},
           CALL(torch::linalg_cholesky(positive_definite(x))))
      .only(kInexact);
  rows.add("linalg_cholesky/indefinite", {values({2, 2}, {1, 2, 2, 1})},
           AS_FUNCTION(linalg_cholesky));
  rows.add("cholesky", {square}, OLD_CHOLESKY(positive_definite(x)));
  rows.add("linalg_cholesky_ex", {square}, CALL(torch::linalg_cholesky_ex(positive_definite(x))))
      .only("f64");
  rows.add("linalg_cholesky_ex/info", {sample({4, 5, 5})},
           CALL(std::get<1>(torch::linalg_cholesky_ex(x + 3 * torch::eye(5, options)))));
  rows.add("cholesky_solve", {sample({2, kN, 2}), sample({kN, kN})},
           WITH_METHOD(cholesky_solve, heavy_diagonal(y).tril()));
  rows.add("cholesky_solve/upper", {sample({3, 2}), square},
           WITH_METHOD(cholesky_solve, heavy_diagonal(y).triu(), true))
      .only("f32, f64");
  rows.add("cholesky_inverse", {square},
           Forms{CALL(torch::cholesky_inverse(heavy_diagonal(x).tril())),
                 CALL(heavy_diagonal(x).tril().cholesky_inverse())})
      .only("f64");
  rows.add("linalg_solve_triangular", {sample({kN, kN}), sample({kN, kM})},
           CALL(torch::linalg_solve_triangular(heavy_diagonal(x), y, true)))
      .only("f32, f64, c128");
  rows.add("linalg_solve_triangular/right_unit", {square, sample({2, 1, 2, 3})},
           CALL(torch::linalg_solve_triangular(x, y, false, false, true)));
  rows.add("triangular_solve", {sample({2, 3, 2}), sample({3, 3})},
           WITH_METHOD(triangular_solve, heavy_diagonal(y), false, true))
      .only("f64");

  rows.add("linalg_qr", {sample({kM, kN})}, AS_FUNCTION(linalg_qr)).only("f32, f64, c128");
  rows.add("linalg_qr/wide", {sample({2, 2, 4})}, AS_FUNCTION(linalg_qr, "complete"));
  rows.add("linalg_qr/r", {sample({4, 2})}, CALL(std::get<1>(torch::linalg_qr(x, "r"))));
  rows.add("linalg_qr/complete", {sample({4, 2})},
           CALL(projector(std::get<0>(torch::linalg_qr(x, "complete")), 2)));
  rows.add("qr", {square}, OLD_QR).only("f64");
}

void add_spectral_rows(HostRows rows) {
  const Input square = sample({2, 3, 3}), tall = sample({4, 3}), wide = sample({2, 2, 3});
  rows.add("linalg_eigh", {sample({kN, kN})},
           CALL(eigh_invariants(torch::linalg_eigh(hermitian(x)))));
  rows.add("linalg_eigh/upper", {square},
           CALL(eigh_invariants(torch::linalg_eigh(hermitian(x), "U"))))
      .only("f32, c128");
  rows.add("linalg_eigvalsh", {square}, CALL(torch::linalg_eigvalsh(hermitian(x)))).only(kInexact);
  rows.add("linalg_svd", {sample({kM, kN})}, CALL(svd_invariants(torch::linalg_svd(x, false))));
  rows.add("linalg_svd/wide", {wide}, CALL(svd_invariants(torch::linalg_svd(x, false))))
      .only("f32, f64, c128");
  rows.add("linalg_svd/null_space", {sample({2, 4})},
           CALL(projector(std::get<2>(torch::linalg_svd(x)).mH(), 2)))
      .differs("grad", "the span of the extra vectors has a gradient, where libtorch gives zeros");
  rows.add("linalg_svdvals", {wide}, AS_FUNCTION(linalg_svdvals)).only(kInexact);
  rows.add("svd", {square},
           Forms{CALL(old_svd_invariants(torch::svd(x))), CALL(old_svd_invariants(x.svd()))});
  rows.add("svd/values", {tall}, CALL(with_constants(listed(torch::svd(x, true, false)), {0, 2})))
      .only("f64");

  rows.add("linalg_pinv", {sample({kM, kN})}, AS_FUNCTION(linalg_pinv));
  rows.add("linalg_pinv/low_rank", {sample({3, 2}), sample({2, 4})},
           CALL(torch::linalg_pinv(x.matmul(y), 1e-9)));
  rows.add("linalg_pinv/hermitian", {square},
           CALL(torch::linalg_pinv(positive_definite(x), 1e-9, true)));
  rows.add("pinverse", {wide}, WITH_METHOD(pinverse)).only("f32, f64");
  rows.add("linalg_matrix_rank", {sample({2, kM, 2}), sample({2, kN})},
           CALL(torch::linalg_matrix_rank(x.matmul(y))))
      .only("f32, f64, c128");
  rows.add("linalg_matrix_rank/tolerances", {square, positive({2}).as(torch::kFloat64).constant()},
           CALL(torch::linalg_matrix_rank(x, y)))
      .only("f64");
  rows.add("linalg_lstsq", {sample({2, 4, 3}), sample({2, 4, 2})},
           CALL(with_constants(listed(torch::linalg_lstsq(x, y, std::nullopt, "gelsy")), {1, 3})))
      .only("f32, f64, c128");
  rows.add("linalg_lstsq/wide_vectors", {wide, sample({2, 2})},
           CALL(std::get<0>(torch::linalg_lstsq(x, y))));
  rows.add("linalg_lstsq/low_rank", {sample({4, 2}), sample({2, 3}), sample({4})},
           CALL(std::get<0>(torch::linalg_lstsq(x.matmul(y), z, 1e-9, "gelsd"))))
      .only("f64")
      .no_replay();
  rows.add("linalg_lstsq/residuals", {tall, sample({4, 2})},
           CALL(with_constants(listed(torch::linalg_lstsq(x, y, std::nullopt, "gelsd")), {3})))
      .only("f64")
      .no_replay();

  rows.add("matrix_exp", {square}, WITH_METHOD(matrix_exp));
  rows.add("linalg_matrix_exp", {unit({kN, kN})}, AS_FUNCTION(linalg_matrix_exp))
      .only("i64, f32, f64");
  rows.add("matrix_power/negative", {invertible({3, 3})}, WITH_METHOD(matrix_power, -3));
  rows.add("linalg_matrix_norm/nuclear", {wide}, AS_FUNCTION(linalg_matrix_norm, "nuc"));
  rows.add("linalg_matrix_norm/spectral", {wide}, AS_FUNCTION(linalg_matrix_norm, 2, {2, 0}, true));
  rows.add("linalg_norm/smallest", {tall}, AS_FUNCTION(linalg_norm, -2)).only("f64");
  rows.add("nuclear_norm", {tall}, AS_FUNCTION(nuclear_norm, true)).only("f64");
  rows.add("linalg_cond", {wide}, AS_FUNCTION(linalg_cond));
  rows.add("linalg_cond/frobenius", {invertible({2, 3, 3})}, AS_FUNCTION(linalg_cond, "fro"));
}

void add_product_and_norm_rows(Rows& rows) {
  const Input block = sample({2, 3, 4}), matrix = sample({kN, kM});
  rows.add("mH", {block}, AS_METHOD(mH)).only("i64, f64, c128").may_alias();
  rows.add("adjoint", {matrix}, WITH_METHOD(adjoint)).only(kWideDtypes).may_alias();
  rows.add("matrix_power", {unit({2, 3, 3})}, WITH_METHOD(matrix_power, 5)).only("i64, f64, c128");
  rows.add("linalg_matrix_power", {sample({2, 3, 3})}, AS_FUNCTION(linalg_matrix_power, 0))
      .only("f64");
  rows.add("linalg_multi_dot", {sample({3}), sample({3, 4}), sample({4, 2}), sample({2, 3})},
           CALL(torch::linalg_multi_dot({x, y, z, w})))
      .only("i64, f64");
  rows.add("linalg_vecdot", {matrix, sample({kM})}, AS_FUNCTION(linalg_vecdot, y))
      .only(kWideDtypes);
  rows.add("linalg_cross", {sample({3, 3}), sample({1, 3})}, AS_FUNCTION(linalg_cross, y))
      .only("f64");
  rows.add("linalg_matmul", {block, sample({4})}, AS_FUNCTION(linalg_matmul, y)).only("f64");
  rows.add("linalg_diagonal", {block}, AS_FUNCTION(linalg_diagonal, 1)).only("f64");

  rows.add("linalg_vector_norm", {matrix}, AS_FUNCTION(linalg_vector_norm)).only("i64, f32, c128");
  rows.add("linalg_vector_norm/dims", {block},
           AS_FUNCTION(linalg_vector_norm, 3, {0, -1}, true, torch::kFloat64))
      .only(kFloats);
  rows.add("linalg_matrix_norm", {block}, AS_FUNCTION(linalg_matrix_norm)).only(kWideDtypes);
  rows.add("linalg_matrix_norm/columns", {sample({kN, 4})}, AS_FUNCTION(linalg_matrix_norm, 1))
      .only("f64");
  rows.add("linalg_matrix_norm/rows", {block}, AS_FUNCTION(linalg_matrix_norm, -kInf, {2, 0}, true))
      .only(kWideDtypes);
  rows.add("linalg_norm", {block}, AS_FUNCTION(linalg_norm)).only("f64");
  rows.add("linalg_norm/vector", {block}, AS_FUNCTION(linalg_norm, 1, {1})).only("f64");
  rows.add("linalg_norm/frobenius", {sample({3, 4})}, AS_FUNCTION(linalg_norm, "fro")).only("f64");
  rows.add("frobenius_norm", {block}, AS_FUNCTION(frobenius_norm, {0, 2})).only("f64");
}

#undef OLD_CHOLESKY
#undef OLD_QR

}  // namespace

void add_linalg_rows(Rows& rows) {
  add_determinant_and_lu_rows({rows});
  add_triangular_rows({rows});
  add_spectral_rows({rows});
  add_product_and_norm_rows(rows);
}

}  // namespace table
