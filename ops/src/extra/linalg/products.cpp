#include <spoolgrad/ops/join.h>

#include "ops/src/extra/linalg/matrices.h"

// Powers, the exponential, and other products.

namespace spoolgrad {
namespace detail::matrices {
namespace {

struct MatrixExp {
  static constexpr Op op{"linalg_matrix_exp", "A", "y = I + A + A A / 2! + A A A / 3! + …",
                         "∇A = the top right block of matrix_exp([[Aᵀ, ∇y], [0, Aᵀ]])"};
  static constexpr Saves saves = kInput;
  static constexpr bool widens = true;
  const char* name;

  Tensor forward(const Tensor& a) const {
    const HostBatch batch(name, a);
    batch.launch(kernels::MatrixExponential{batch.described()}, {updates(batch.elements())});
    return batch.returned(batch.elements());
  }
  Tensor backward(const Tensor& grad, const Tensor& a) const {
    if (a.numel() == 0) return grad;
    // The block is linear in the gradient, whose size must not add squarings.
    const Tensor largest = grad.detach().abs().amax({-2, -1}, true);
    const Tensor scale = largest.masked_fill(largest == 0, 1), transposed = a.mH();
    const Tensor blocks =
        cat({cat({transposed, grad / scale}, -1), cat({zeros_like(a), transposed}, -1)}, -2);
    const int64_t n = a.size(-1);
    return run(*this, blocks).slice(-2, 0, n).slice(-1, n) * scale;
  }
};

Tensor checked_exp(const char* name, const Tensor& a) {
  if (const Autocast cast{kWiden}) return checked_exp(name, cast(a));
  check_square_shape(name, a);
  if (!a.is_complex()) check_floating(name, a.dtype());
  return run(MatrixExp{name}, a);
}

Tensor checked_power(const char* name, const Tensor& a, int64_t n) {
  if (n < 0) {
    if (const Autocast cast{kWiden}) return checked_power(name, cast(a), n);
    check_square(name, a);
  }
  check_square_shape(name, a);
  if (n == 0) return a.masked_fill(a.new_ones({}, kBool), 0) + eye(a.size(-1), a.options());
  if (n == 1) return a.clone();

  Tensor result, square = n < 0 ? std::get<0>(invert(name, a, true)) : a;
  const auto bits = static_cast<uint64_t>(n);
  for (uint64_t left = n < 0 ? -bits : bits;; square = square.matmul(square)) {
    if (left % 2 == 1) result = result.defined() ? result.matmul(square) : square;
    if ((left /= 2) == 0) return result;
  }
}

/// The cheapest order for a chain of matrix products, by dynamic programming.
class Chain {
 public:
  explicit Chain(Tensors factors) : factors_(std::move(factors)), plans_(count() * count()) {
    for (size_t span = 1; span < count(); ++span) {
      for (size_t first = 0, last = span; last < count(); ++first, ++last) {
        Plan& best = plan(first, last) = {kInfinity, first};
        for (size_t cut = first; cut < last; ++cut) {
          const double cost = plan(first, cut).cost + plan(cut + 1, last).cost +
                              side(first, 0) * side(cut, 1) * side(last, 1);
          if (cost < best.cost) best = {cost, cut};
        }
      }
    }
  }

  Tensor product(size_t first, size_t last) {
    if (first == last) return factors_[first];
    const size_t cut = plan(first, last).cut;
    const Tensor left = product(first, cut);
    return left.mm(product(cut + 1, last));
  }

 private:
  struct Plan {
    double cost = 0;
    size_t cut = 0;
  };

  size_t count() const { return factors_.size(); }
  double side(size_t factor, int64_t dim) const {
    return static_cast<double>(factors_[factor].size(dim));
  }
  Plan& plan(size_t first, size_t last) { return plans_[first * count() + last]; }

  Tensors factors_;
  std::vector<Plan> plans_;
};

Tensor conjugate_transpose(const char* name, const Tensor& a) {
  if (a.impl(name).sizes.empty()) return a.conj();
  check_rank(name, a);
  return a.is_complex() ? a.mT().conj() : a.mT();
}

}  // namespace
}  // namespace detail::matrices

using namespace detail::matrices;

Tensor Tensor::mH() const { return conjugate_transpose("mH", *this); }
Tensor adjoint(const Tensor& self) { return conjugate_transpose("adjoint", self); }
SPOOLGRAD_METHOD(adjoint, (), ())

Tensor linalg_matrix_exp(const Tensor& self) { return checked_exp("linalg_matrix_exp", self); }
Tensor matrix_exp(const Tensor& self) { return checked_exp("matrix_exp", self); }
SPOOLGRAD_METHOD(matrix_exp, (), ())

Tensor linalg_matrix_power(const Tensor& self, int64_t n) {
  return checked_power("linalg_matrix_power", self, n);
}
Tensor matrix_power(const Tensor& self, int64_t n) {
  return checked_power("matrix_power", self, n);
}
SPOOLGRAD_METHOD(matrix_power, (int64_t n), (n))

Tensor linalg_multi_dot(TensorList tensors) {
  const char* name = "linalg_multi_dot";
  SPOOLGRAD_REQUIRE(tensors.size() >= 2, name, "it needs at least 2 tensors, not ", tensors.size());
  Tensors factors = tensors.vec();
  for (const Tensor& factor : factors) detail::common_device(name, {factors[0], factor});
  const bool starts_with_row = factors.front().dim() == 1,
             ends_with_column = factors.back().dim() == 1;
  if (starts_with_row) factors.front() = factors.front().unsqueeze(0);
  if (ends_with_column) factors.back() = factors.back().unsqueeze(1);
  for (size_t i = 0; i < factors.size(); ++i) {
    SPOOLGRAD_REQUIRE(factors[i].dim() == 2, name, "tensor ", i, " is ", tensors[i].sizes(),
                      " but must be a matrix; only the first and last may be vectors");
    SPOOLGRAD_REQUIRE(i == 0 || factors[i - 1].size(1) == factors[i].size(0), name, "tensors ",
                      i - 1, " and ", i, " cannot be multiplied: they are ", tensors[i - 1].sizes(),
                      " and ", tensors[i].sizes());
  }
  Tensor result = Chain(std::move(factors)).product(0, tensors.size() - 1);
  if (ends_with_column) result = result.squeeze(1);
  return starts_with_row ? result.squeeze(0) : result;
}

Tensor linalg_vecdot(const Tensor& x, const Tensor& y, int64_t dim) {
  const char* name = "linalg_vecdot";
  detail::common_device(name, {x, y});
  detail::check_same_dtype(name, x, y);
  if (!x.is_complex()) detail::check_floating(name, x.dtype());
  const Dims sizes = detail::broadcast_sizes(name, x.sizes(), y.sizes());
  dim = wrap_dim(name, dim, std::max<int64_t>(static_cast<int64_t>(sizes.size()), 1));
  return (detail::widened(x).conj() * detail::widened(y)).sum(dim).to(x.dtype());
}

Tensor linalg_cross(const Tensor& self, const Tensor& other, int64_t dim) {
  return self.cross(other, dim);
}
Tensor linalg_matmul(const Tensor& self, const Tensor& other) { return self.matmul(other); }
Tensor linalg_diagonal(const Tensor& A, int64_t offset, int64_t dim1, int64_t dim2) {
  return A.diagonal(offset, dim1, dim2);
}

}  // namespace spoolgrad
