#include <spoolgrad/ops/join.h>

#include "ops/src/extra/linalg/matrices.h"
#include "ops/src/kernels/linalg.h"

// The LU decomposition, on linalg_solve's kernels, and the inverse.

namespace spoolgrad {
namespace detail::matrices {
namespace {

/// Row i of L U is row order[i] of A.
Tensor row_order(const char* name, const Tensor& pivots, int64_t rows) {
  const Tensor swaps = on_host(name, pivots).contiguous();
  Dims sizes = swaps.sizes();
  sizes.back() = rows;
  const Tensor order = make_tensor(name, sizes, kInt64, kCPU);
  if (order.numel() > 0) {
    launch(kernel_call<&cpu::run<kernels::RowOrder>>(
        name, kernels::RowOrder{name, order.numel() / rows, swaps.size(-1), rows},
        {reads(swaps), writes(order)}));
  }
  return order.to(pivots.device());
}

Tensor rows_in_order(const char* name, const Tensor& a, const Tensor& order) {
  const Tensor index = order.unsqueeze(-1);
  const Dims sizes = broadcast_sizes(name, a.sizes(), index.sizes());
  return a.expand(sizes).gather(-2, index.expand(sizes));
}

Tensor unit_lower(const Tensor& lu) {
  return lu.tril(-1) + eye(lu.size(-2), lu.size(-1), lu.options());
}

struct Lu : SavesResults {
  static constexpr Op op{"linalg_lu_factor", "A", "L and U in one matrix, for which A = P L U",
                         "∇A = P L⁻ᵀ (below(Lᵀ ∇L) + upper(∇U Uᵀ)) U⁻ᵀ",
                         "below keeps what lies under the diagonal, and upper the rest."};
  const char* name;
  bool needs_pivots;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const Tensor swaps = factor_lu(name, batch, needs_pivots);
    return {batch.returned(batch.elements()), batch.returned(swaps + 1)};
  }
  Tensor backward(Step& step) const {
    const Tensor lu = step.saved(0), &grad = step.grad();
    const int64_t k = shorter_side(lu), long_dim = lu.size(-2) > k ? -2 : -1;
    const Tensor square = lu.slice(long_dim, 0, k), rest = lu.slice(long_dim, k);
    const auto over_l = [&](const Tensor& b) {
      return solve_triangular(name, square.mH(), b, true, true, true);
    };
    const auto over_u = [&](const Tensor& b) {
      return solve_triangular(name, square.mH(), b, false, false);
    };

    // What lies beyond the square is the same part of A, solved with U or with L.
    Tensor grad_square = grad.slice(long_dim, 0, k), grad_rest = grad.slice(long_dim, k);
    if (long_dim == -2) {
      grad_rest = over_u(grad_rest);
      grad_square = grad_square - rest.mH().matmul(grad_rest).triu();
    } else if (lu.size(-1) > k) {
      grad_rest = over_l(grad_rest);
      grad_square = grad_square - grad_rest.matmul(rest.mH()).tril(-1);
    }
    const Tensor inner = unit_lower(square).mH().matmul(grad_square.tril(-1)).tril(-1) +
                         grad_square.triu().matmul(square.triu().mH()).triu();
    const Tensor order = row_order(name, step.saved(1), lu.size(-2));
    return rows_in_order(name, cat({over_u(over_l(inner)), grad_rest}, long_dim), order.argsort());
  }
};

struct Inverse : SavesResults {
  static constexpr Op op{"linalg_inv", "A", "y = A⁻¹", "∇A = −yᵀ ∇y yᵀ"};
  const char* name;
  bool needs_pivots;

  Tensors forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    const Tensor &lu = batch.elements(), swaps = factor_lu(name, batch, needs_pivots);
    const int64_t n = a.size(-1);
    const Tensor y = solve_with_factors(name, lu, swaps, eye(n, lu.options()), false);
    const Tensor good_pivots = (diagonal_of(lu) != 0).cumprod(-1).sum(-1);
    return {batch.returned(y), batch.returned(((good_pivots + 1) % (n + 1)).to(kInt32))};
  }
  Tensor backward(Step& step) const {
    const Tensor y = step.saved().mH();
    return -y.matmul(step.grad()).matmul(y);
  }
};

Tensors checked_lu(const char* name, const Tensor& a, bool pivot, bool needs_pivots) {
  if (const Autocast cast{kWiden}) return checked_lu(name, cast(a), pivot, needs_pivots);
  check_matrices(name, a);
  SPOOLGRAD_REQUIRE(pivot, name, "there is no LU without pivoting; leave pivot true");
  return run(Lu{{}, name, needs_pivots}, a);
}

std::tuple<Tensor, Tensor> checked_inverse(const char* name, const Tensor& a, bool needs_pivots) {
  if (const Autocast cast{kWiden}) return checked_inverse(name, cast(a), needs_pivots);
  check_square(name, a);
  return invert(name, a, needs_pivots);
}

void check_pivots(const char* name, const Tensor& lu, const Tensor& pivots) {
  common_device(name, {lu, pivots});
  const Dims sizes = batch_and(lu, shorter_side(lu));
  SPOOLGRAD_REQUIRE(pivots.dtype() == kInt32 && pivots.sizes() == sizes, name, "the pivots are ",
                    pivots.dtype(), " ", pivots.sizes(), " but must be int32 ", IntArrayRef(sizes),
                    "; take them from linalg_lu_factor");
}

std::tuple<Tensor, Tensor, Tensor> unpack_lu(const char* name, const Tensor& lu,
                                             const Tensor& pivots, bool wants_lu, bool wants_p) {
  check_rank(name, lu);
  Tensor p = not_computed(lu);
  if (wants_p) {
    check_pivots(name, lu, pivots);
    const Tensor order = row_order(name, pivots, lu.size(-2));
    p = (arange(lu.size(-2), order.options()).unsqueeze(-1) == order.unsqueeze(-2)).to(lu.dtype());
  }
  if (!wants_lu) return {p, not_computed(lu), not_computed(lu)};
  const int64_t k = shorter_side(lu);
  return {p, unit_lower(lu.slice(-1, 0, k)), lu.slice(-2, 0, k).triu()};
}

Tensor solve_with_lu(const char* name, const Tensor& lu, const Tensor& pivots, const Tensor& b,
                     bool left, bool adjoint) {
  if (const Autocast cast{kWiden})
    return solve_with_lu(name, cast(lu), pivots, cast(b), left, adjoint);
  check_square(name, lu);
  check_pivots(name, lu, pivots);
  check_right_side(name, lu, b, left);
  if (!left) return solve_with_lu(name, lu, pivots, b.mH(), true, !adjoint).mH();

  const Tensor order = row_order(name, pivots, lu.size(-1));
  const Tensor t = adjoint ? lu.mH() : lu;
  const Tensor half =
      solve_triangular(name, t, adjoint ? b : rows_in_order(name, b, order), false, true, !adjoint);
  const Tensor x = solve_triangular(name, t, half, true, true, adjoint);
  return adjoint ? rows_in_order(name, x, order.argsort()) : x;
}

}  // namespace

Tensor factor_lu(const char* name, const HostBatch& batch, bool needs_pivots) {
  const kernels::MatrixBatch input = batch.described();
  Tensor swaps = batch.new_values(shorter_side(batch.elements()), kInt32);
  batch.launch(kernels::GeneralLuFactor{input.dtype, input.rows, input.columns, input.count,
                                        needs_pivots, name},
               {updates(batch.elements()), writes(swaps)});
  return swaps;
}

std::tuple<Tensor, Tensor> invert(const char* name, const Tensor& a, bool needs_pivots) {
  const Tensors results = run(Inverse{{}, name, needs_pivots}, a);
  return {results[0], results[1]};
}

}  // namespace detail::matrices

using namespace detail::matrices;

Tensor linalg_inv(const Tensor& A) { return std::get<0>(checked_inverse("linalg_inv", A, true)); }

std::tuple<Tensor, Tensor> linalg_inv_ex(const Tensor& A, bool check_errors) {
  return checked_inverse("linalg_inv_ex", A, check_errors);
}

std::tuple<Tensor, Tensor> linalg_lu_factor(const Tensor& A, bool pivot) {
  const Tensors factors = checked_lu("linalg_lu_factor", A, pivot, true);
  return {factors[0], factors[1]};
}

std::tuple<Tensor, Tensor, Tensor> linalg_lu(const Tensor& A, bool pivot) {
  const Tensors factors = checked_lu("linalg_lu", A, pivot, false);
  return unpack_lu("linalg_lu", factors[0], factors[1], true, true);
}

std::tuple<Tensor, Tensor, Tensor> lu_unpack(const Tensor& LU_data, const Tensor& LU_pivots,
                                             bool unpack_data, bool unpack_pivots) {
  return unpack_lu("lu_unpack", LU_data, LU_pivots, unpack_data, unpack_pivots);
}

Tensor linalg_lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left,
                       bool adjoint) {
  return solve_with_lu("linalg_lu_solve", LU, pivots, B, left, adjoint);
}

Tensor lu_solve(const Tensor& self, const Tensor& LU_data, const Tensor& LU_pivots) {
  return solve_with_lu("lu_solve", LU_data, LU_pivots, self, true, false);
}
SPOOLGRAD_METHOD(lu_solve, (const Tensor& LU_data, const Tensor& LU_pivots), (LU_data, LU_pivots))

}  // namespace spoolgrad
