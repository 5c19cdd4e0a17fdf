#include "tests/ops/table/families.h"

namespace table {
namespace {

void add_product_kernel_rows(Rows& rows) {
  const Input left = sample({kN, kM});
  const Input right = sample({kM, kK});
  rows.add("mm", {left, right}, WITH_OUT(mm, y));
  rows.add("mm/itself", {sample({kM, kM})}, WITH_OUT(mm, x)).only("f64, c128");
  rows.add("mm/long_sums", {sample({2, kL}), sample({kL, 3})}, WITH_METHOD(mm, y)).only(kFloats);
  rows.add("mm/tall", {sample({kL, 2}), sample({2, 2})}, WITH_METHOD(mm, y)).only(kFloats);
  rows.add("mm/nan_times_zero", {values({2, 2}, {kNan, 1, 2, 3}), values({2, 1}, {0, 1})},
           WITH_OUT(mm, y))
      .only("f32");
  rows.add("mm/wrong_shapes", {sample({2, 3}), sample({2, 3})}, WITH_OUT(mm, y)).only("f32");
  rows.add("mm/mixed_dtypes", {sample({2, 3}), sample({3, 2}).as(torch::kFloat64)},
           WITH_METHOD(mm, y))
      .only("i64, f32");
  rows.add("bmm", {sample({2, kN, kM}), sample({2, kM, kK})}, WITH_OUT(bmm, y));
  rows.add("bmm/many", {sample({kN, 2, 3}), sample({kN, 3, 2})}, WITH_OUT(bmm, y)).only(kFloats);
  rows.add("bmm/does_not_broadcast", {sample({2, 2, 3}), sample({1, 3, 2})}, WITH_OUT(bmm, y))
      .only("f32");
  rows.add("mv", {left, sample({kM})}, WITH_OUT(mv, y));
  rows.add("dot", {sample({kM}), sample({kM})}, WITH_OUT(dot, y));
  rows.add("dot/long", {sample({kL}), sample({kL})}, WITH_METHOD(dot, y)).only(kFloats);
  rows.add("dot/wrong_shapes", {sample({3}), sample({1})}, WITH_METHOD(dot, y)).only("f32");
  rows.add("outer", {sample({kN}), sample({kM})}, WITH_OUT(outer, y));
  rows.add("addmm", {sample({kN, kK}), left, right}, ALL_FORMS(addmm, y, z));
  rows.add("addmm/bias", {sample({kK}), left, right}, WITH_OUT(addmm, y, z)).only(kFloats);
  rows.add("addmm/beta_and_alpha", {sample({kN, kK}), left, right}, ALL_FORMS(addmm, y, z, 2, -3))
      .only("i64, f32, f64, c128");
  rows.add("addmm/zero_beta_hides_nan", {values({1, 1}, {kNan}), sample({1, 2}), sample({2, 1})},
           ALL_FORMS(addmm, y, z, 0))
      .only("f32");
}

void add_matmul_rows(Rows& rows) {
  const Input vector = sample({kM});
  const Input left = sample({kN, kM});
  const Input right = sample({kM, kK});
  const Input lefts = sample({2, kN, kM});
  const Input rights = sample({2, kM, kK});
  rows.add("matmul", {left, right}, WITH_OUT(matmul, y));
  rows.add("matmul/vectors", {vector, vector}, WITH_OUT(matmul, y)).only("f64, c128");
  rows.add("matmul/matrix_vector", {left, vector}, WITH_OUT(matmul, y)).only(kFloats);
  rows.add("matmul/vector_matrix", {vector, right}, WITH_OUT(matmul, y)).only(kFloats);
  rows.add("matmul/batch_vector", {lefts, vector}, WITH_OUT(matmul, y)).only("f64");
  rows.add("matmul/vector_batch", {vector, rights}, WITH_OUT(matmul, y)).only("f64");
  rows.add("matmul/batch_matrix", {lefts, right}, WITH_OUT(matmul, y)).only(kFloats);
  rows.add("matmul/matrix_batch", {left, rights}, WITH_OUT(matmul, y)).only(kFloats);
  rows.add("matmul/broadcast", {sample({2, 1, kN, kM}), sample({3, kM, 2})}, WITH_OUT(matmul, y));
  rows.add("matmul/wrong_batches", {sample({2, 2, 2}), sample({3, 2, 2})}, WITH_OUT(matmul, y))
      .only("f32");
}

void add_einsum_rows(Rows& rows) {
  const Input left = sample({kN, kM});
  const Input right = sample({kM, kK});
  const Input square = sample({kM, kM});
  const Input small = sample({2, 3});
  rows.add("einsum", {left, right}, CALL(torch::einsum("ij,jk->ik", {x, y})));
  rows.add("einsum/implicit", {left, right}, CALL(torch::einsum("kj,ji", {x, y}))).only("f64");
  rows.add("einsum/capitals_and_spaces", {small, sample({3, 4})},
           CALL(torch::einsum("a b, b A", {x, y})))
      .only("f64");
  rows.add("einsum/transpose", {left}, CALL(torch::einsum("ij->ji", {x}))).only("f64").may_alias();
  rows.add("einsum/sum", {left}, CALL(torch::einsum("ij->j", {x}))).only("i64, f64");
  rows.add("einsum/trace", {square}, CALL(torch::einsum("ii", {x}))).only("f64");
  rows.add("einsum/diagonal", {sample({2, kM, kM})}, CALL(torch::einsum("...ii->...i", {x})))
      .only("f64")
      .may_alias();
  rows.add("einsum/outer", {sample({kN}), sample({kM})}, CALL(torch::einsum("i,j->ji", {x, y})))
      .only("f64");
  rows.add("einsum/elementwise", {left, left}, CALL(torch::einsum("ij,ij->ij", {x, y})))
      .only("f64");
  rows.add("einsum/inner", {left, left}, CALL(torch::einsum("ij,ij->", {x, y}))).only("f64, c128");
  rows.add("einsum/number", {sample({}), left}, CALL(torch::einsum(",ij->i", {x, y}))).only("f64");
  rows.add("einsum/attention", {sample({2, kN, 2, kM}), sample({2, 3, 2, kM})},
           CALL(torch::einsum("bqhd,bkhd->bhqk", {x, y})))
      .only(kFloats);
  rows.add("einsum/ellipsis", {sample({2, 1, kN, kM}), sample({3, kM, 2})},
           CALL(torch::einsum("...ij,...jk->...ik", {x, y})))
      .only("f64");
  rows.add("einsum/implicit_ellipsis", {sample({kN, 2, kM}), sample({kN})},
           CALL(torch::einsum("i...j,i", {x, y})))
      .only("f64");
  rows.add("einsum/summed_ellipsis", {sample({2, kN, kM})}, CALL(torch::einsum("...j->j", {x})))
      .only("f64");
  rows.add("einsum/broadcast_label", {sample({kN, 1}), right},
           CALL(torch::einsum("ij,jk->ik", {x, y})))
      .only("f64");
  rows.add("einsum/repeated_and_product", {square, right}, CALL(torch::einsum("ii,ik->k", {x, y})))
      .only("f64");
  rows.add("einsum/bilinear", {left, sample({2, kM, 3}), sample({kN, 3})},
           CALL(torch::einsum("bi,oij,bj->bo", {x, y, z})))
      .only("f64, c128");
  rows.add("einsum/chain", {small, sample({3, 4}), sample({4, 2}), small},
           CALL(torch::einsum("ab,bc,cd,de", {x, y, z, w})))
      .only("f64");
  rows.add("einsum/wrong_sizes", {small, small}, CALL(torch::einsum("ij,jk", {x, y}))).only("f32");
  rows.add("einsum/unknown_label", {small}, CALL(torch::einsum("ij->k", {x}))).only("f32");
  rows.add("einsum/missing_operand", {small}, CALL(torch::einsum("ij,jk", {x}))).only("f32");
}

void add_other_matrix_rows(Rows& rows) {
  const Input system = invertible({kN, kN});
  rows.add("trace", {sample({kN, kM})}, WITH_METHOD(trace));
  rows.add("trace/out", {sample({3, 3})}, WITH_OUT(trace)).only("f64");
  rows.add("cross", {sample({kM, 3}), sample({kM, 3})}, WITH_OUT(cross, y, -1));
  rows.add("cross/broadcast", {sample({3, kM}), sample({3, 1})}, WITH_OUT(cross, y, 0)).only("f64");
  rows.add("cross/finds_the_dim", {sample({2, 3}), sample({2, 3})}, WITH_METHOD(cross, y))
      .only("f64");
  rows.add("cross/not_three", {sample({4}), sample({4})}, WITH_METHOD(cross, y, 0)).only("f64");
  rows.add("linalg_solve", {system, sample({kN, kM})}, NO_METHOD(linalg_solve, x, y)).on_host();
  rows.add("linalg_solve/vector", {system, sample({kN})}, NO_METHOD(linalg_solve, x, y))
      .only(kInexact)
      .on_host();
  rows.add("linalg_solve/batch", {invertible({2, kN, kN}), sample({kN, kM})},
           NO_METHOD(linalg_solve, x, y))
      .only(kFloats)
      .on_host();
  rows.add("linalg_solve/batch_of_vectors", {invertible({2, 3, 3}), sample({2, 3})},
           NO_METHOD(linalg_solve, x, y))
      .only("f64")
      .on_host();
  rows.add("linalg_solve/from_the_right", {system, sample({2, kN})},
           NO_METHOD(linalg_solve, x, y, false))
      .only("f64, c128")
      .on_host();
  rows.add("linalg_solve/singular", {values({2, 2}, {1, 2, 2, 4}), sample({2})},
           NO_METHOD(linalg_solve, x, y))
      .only(kFloats);
  rows.add("linalg_solve/not_square", {sample({2, 3}), sample({2})}, NO_METHOD(linalg_solve, x, y))
      .only("f32");
  rows.add("inverse", {invertible({2, 3, 3})}, WITH_METHOD(inverse)).only(kInexact).on_host();
  rows.add("inverse/oblong", {sample({2, 3})}, WITH_METHOD(inverse)).only("f64");
  const Input first = sample({2, 3, 4}), second = sample({2, 4, 2});
  rows.add("baddbmm", {sample({3, 1}), first, second}, WITH_METHOD(baddbmm, y, z, 2, -3))
      .only("i64, f32, f64");
  rows.add("baddbmm/ignored", {values({2}, {kNan, kInf}), first, second},
           WITH_METHOD(baddbmm, y, z, 0))
      .only("f32");
}

void add_linear_rows(Rows& rows) {
  const Input weight = sample({kK, kM});
  const Input bias = sample({kK}).optional();
  rows.add("linear", {sample({kN, kM}), weight, bias}, AS_FUNCTION(linear, y, z));
  rows.add("linear/no_bias", {sample({kN, kM}), weight}, AS_FUNCTION(linear, y)).only(kFloats);
  rows.add("linear/out", {sample({2, 3}), sample({3, 3}), sample({3}).optional()},
           NO_METHOD(linear, x, y, z))
      .only("f64");
  rows.add("linear/vector", {sample({kM}), weight, bias}, AS_FUNCTION(linear, y, z)).only("f64");
  rows.add("linear/batch", {sample({2, kN, kM}), weight, bias},
           CALL(torch::nn::functional::linear(x, y, z)))
      .only(kFloats);
  rows.add("linear/long_batch", {sample({kL, 2}), sample({2, 2}), sample({2}).optional()},
           AS_FUNCTION(linear, y, z))
      .only(kFloats);
  rows.add("linear/wrong_features", {sample({2, 3}), sample({2, 4})}, AS_FUNCTION(linear, y))
      .only("f32");
}

}  // namespace

void add_matrix_rows(Rows& rows) {
  add_product_kernel_rows(rows);
  add_matmul_rows(rows);
  add_einsum_rows(rows);
  add_other_matrix_rows(rows);
  add_linear_rows(rows);
}

}  // namespace table
