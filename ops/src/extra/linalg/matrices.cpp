#include "ops/src/extra/linalg/matrices.h"

#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/views.h>

#include <cmath>

namespace spoolgrad::detail::matrices {
namespace {

struct UnknownDerivative {
  static constexpr Op op{"unknown_derivative", "x mask", "y = x", "∇x = ∇y",
                         "Where the mask holds, the derivative is not known, and ∇x is NaN."};
  static constexpr Saves saves = kSecond;
  static constexpr size_t tape_inputs = 1;

  Tensor forward(const Tensor& x, const Tensor& /*mask*/) const { return make_alias(x).clone(); }
  Tensor backward(const Tensor& grad, const Tensor& mask) const {
    return grad.masked_fill(mask & (grad != 0), kNan);
  }
};

void check_decomposable(const char* name, ScalarType dtype) {
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true) && !is_16_bit_float(dtype), name, dtype,
                    " is not supported; convert with to(kFloat32)");
}

}  // namespace

void check_rank(const char* name, const Tensor& a) {
  SPOOLGRAD_REQUIRE(a.impl(name).sizes.size() >= 2, name, "the input is ", a.sizes(),
                    " but must be a matrix, or a batch of them");
}

void check_matrices(const char* name, const Tensor& a) {
  check_rank(name, a);
  check_decomposable(name, a.dtype());
}

void check_square_shape(const char* name, const Tensor& a) {
  SPOOLGRAD_REQUIRE(a.impl(name).sizes.size() >= 2 && a.size(-1) == a.size(-2), name,
                    "the input is ", a.sizes(), " but must be a square matrix, or a batch of them");
}

void check_square(const char* name, const Tensor& a) {
  check_square_shape(name, a);
  check_decomposable(name, a.dtype());
}

void check_right_side(const char* name, const Tensor& a, const Tensor& b, bool left) {
  common_device(name, {a, b});
  check_same_dtype(name, a, b);
  SPOOLGRAD_REQUIRE(b.dim() >= 2, name, "the right-hand side is ", b.sizes(),
                    " but must be a matrix; use unsqueeze(", left ? -1 : -2, ")");
  const int64_t side = left ? -2 : -1;
  SPOOLGRAD_REQUIRE(b.size(side) == a.size(side), name, "the matrix is ", a.sizes(),
                    ", so the right-hand side ", b.sizes(), " needs ", a.size(side),
                    left ? " rows" : " columns");
  broadcast_sizes(name, batch_layout(a).sizes, batch_layout(b).sizes);
}

Dims batch_and(const Tensor& a, IntArrayRef last) {
  Dims sizes = batch_layout(a).sizes;
  sizes.append(last);
  return sizes;
}

double epsilon_of(ScalarType dtype) {
  return toRealValueType(dtype) == kFloat64 ? std::numeric_limits<double>::epsilon()
                                            : std::numeric_limits<float>::epsilon();
}

Tensor on_diagonal(const Tensor& a) { return eye(a.size(-1), a.options().dtype(kBool)); }

HostBatch::HostBatch(const char* name, const Tensor& a)
    : name_(name),
      elements_(working_copy(name, a, a.sizes())),
      dtype_(a.dtype()),
      device_(a.device()) {}

kernels::MatrixBatch HostBatch::described() const {
  return {name_, elements_.dtype(), checked_numel(name_, batch_layout(elements_).sizes),
          elements_.size(-2), elements_.size(-1)};
}

Tensor HostBatch::new_matrices(int64_t rows, int64_t columns) const {
  Tensor made = new_values({rows, columns}, elements_.dtype());
  if (elements_.numel() == 0 && made.numel() > 0) made.copy_(eye(rows, columns, made.options()));
  return made;
}

Tensor HostBatch::new_values(IntArrayRef last, ScalarType dtype) const {
  return make_tensor(name_, batch_and(elements_, last), dtype, kCPU);
}

Tensor HostBatch::returned(const Tensor& result) const {
  if (isIntegralType(result.dtype(), true)) return result.to(device_);
  return result.to(result.is_complex() ? dtype_ : toRealValueType(dtype_)).to(device_);
}

Tensor without_complement(const char* name, const Tensor& q, const Tensor& grad, int64_t k) {
  if (q.size(-1) == k) return grad;
  const Tensor rest = q.slice(-1, k), grad_rest = grad.slice(-1, k);
  {
    // A loss of their span alone makes restᴴ grad_rest Hermitian. One vector is enough to see that.
    const NoGradGuard no_grad;
    const TensorOptions reals = q.options().dtype(toRealValueType(q.dtype()));
    const Tensor x = arange(1, rest.size(-1) + 1, reals).sin().to(q.dtype()).unsqueeze(-1);
    const Tensor turn =
        rest.mH().matmul(grad_rest.matmul(x)) - grad_rest.mH().matmul(rest.matmul(x));
    const Tensor allowed = 0.01 * grad_rest.norm(2, {-2, -1}) + std::sqrt(epsilon_of(q.dtype()));
    require(name, ~(turn.norm(2, {-2, -1}) > allowed),
            "the loss depends on the arbitrary extra vectors; use the reduced form");
  }
  return grad.slice(-1, 0, k) - rest.matmul(grad_rest.mH().matmul(q.slice(-1, 0, k)));
}

Tensor with_unknown_derivative(const Tensor& x, const Tensor& mask) {
  return is_recorded({x}) ? run(UnknownDerivative{}, x, mask) : x;
}

}  // namespace spoolgrad::detail::matrices
