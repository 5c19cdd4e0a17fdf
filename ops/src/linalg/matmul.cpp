#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/matrix.h>

#include <cmath>
#include <cstdint>

#include "ops/src/autocast.h"
#include "ops/src/linalg/product.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

constexpr Op kAddmm{"addmm", "A B C", "y = beta · C + alpha · A B",
                    "∇A = alpha · ∇y Bᵀ\n∇B = alpha · Aᵀ ∇y\n∇C = beta · ∇y"};
constexpr Op kLinear{"linear", "x W b", "y = x Wᵀ + b",
                     "∇x = ∇y W\n∇W = ∇yᵀ x\n∇b = Σ ∇y, over the rows"};

void check_ranks(const char* operation, const Tensor& a, size_t a_rank, const Tensor& b,
                 size_t b_rank, const char* remedy = "matmul takes other shapes") {
  const IntArrayRef a_sizes = a.impl(operation).sizes;
  const IntArrayRef b_sizes = b.impl(operation).sizes;
  SPOOLGRAD_REQUIRE(a_sizes.size() == a_rank && b_sizes.size() == b_rank, operation,
                    "expected tensors of ", a_rank, " and ", b_rank, " dimensions but got ",
                    a_sizes, " and ", b_sizes, "; ", remedy);
}

Tensor matmul_to(const char* operation, Destination destination, const Tensor& a, const Tensor& b,
                 CastRule rule = kLower) {
  if (const Autocast cast{rule, destination})
    return matmul_to(operation, destination, cast(a), cast(b));
  return product(operation, destination, a, b);
}

/// matmul, for factors of fixed ranks.
template <size_t kRankA, size_t kRankB>
Tensor ranked_product(const char* operation, Destination destination, const Tensor& a,
                      const Tensor& b, CastRule rule) {
  check_ranks(operation, a, kRankA, b, kRankB);
  SPOOLGRAD_REQUIRE(kRankA < 3 || a.size(0) == b.size(0), operation, "the batches of ", a.sizes(),
                    " and ", b.sizes(), " differ in size; matmul broadcasts a batch of 1");
  return matmul_to(operation, destination, a, b, rule);
}
constexpr auto mm_to = ranked_product<2, 2>, bmm_to = ranked_product<3, 3>;
constexpr auto mv_to = ranked_product<2, 1>, dot_to = ranked_product<1, 1>;

void check_scale(const char* operation, const char* name, const Scalar& scale, ScalarType dtype) {
  check_fits(operation, scale, dtype);
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true) || scale.equal(std::trunc(scale.toDouble())),
                    operation, name, " is ", scale, " but must be whole for ", dtype,
                    "; convert the tensors with to(kFloat32)");
}

Tensor addmm_to(const char* operation, Destination destination, const Tensor& self, const Tensor& a,
                const Tensor& b, const Scalar& beta, const Scalar& alpha) {
  if (const Autocast cast{kLower, destination}) {
    return addmm_to(operation, destination, cast(self), cast(a), cast(b), beta, alpha);
  }
  check_ranks(operation, a, 2, b, 2);
  const ScalarType dtype = self.impl(operation).dtype;
  check_scale(operation, "beta", beta, dtype);
  check_scale(operation, "alpha", alpha, dtype);
  return product(operation, destination, a, b, self, {.alpha = alpha, .beta = beta, .op = &kAddmm});
}

Tensor linear_to(Destination destination, const Tensor& input, const Tensor& weight,
                 const std::optional<Tensor>& bias) {
  if (const Autocast cast{kLower, destination}) {
    return linear_to(destination, cast(input), cast(weight), cast(bias));
  }
  const IntArrayRef in = input.impl("linear").sizes;
  const IntArrayRef weights = weight.impl("linear").sizes;
  SPOOLGRAD_REQUIRE(!in.empty(), "linear", "the input is 0-dim but needs a dimension of features");
  SPOOLGRAD_REQUIRE(weights.size() == 1 || weights.size() == 2, "linear", "the weight is ", weights,
                    " but must be [out_features, in_features]");
  SPOOLGRAD_REQUIRE(in.back() == weights.back(), "linear", "input ", in, " has ", in.back(),
                    " features but the weight ", weights, " expects ", weights.back());
  const Tensor none;
  return product("linear", destination, input, weight, bias ? *bias : none,
                 {.transpose_b = true, .op = &kLinear});
}

/// The left factor of an outer product, as a column.
Tensor outer_column(const Tensor& a, const Tensor& b) {
  common_device("outer", {a, b});
  check_ranks("outer", a, 1, b, 1, "flatten them first");
  return a.unsqueeze(1);
}

}  // namespace
}  // namespace detail

SPOOLGRAD_NO_IN_PLACE(matmul, (const Tensor& other), detail::matmul_to(called, to, self, other))
SPOOLGRAD_NO_IN_PLACE(mm, (const Tensor& mat2), detail::mm_to(called, to, self, mat2, kLower))
SPOOLGRAD_NO_IN_PLACE(bmm, (const Tensor& mat2), detail::bmm_to(called, to, self, mat2, kLower))
SPOOLGRAD_NO_IN_PLACE(mv, (const Tensor& vec), detail::mv_to(called, to, self, vec, kLowerOnGpu))
SPOOLGRAD_NO_IN_PLACE(dot, (const Tensor& other),
                      detail::dot_to(called, to, self, other, if_mixed(kWidenOnGpu, self, other)))
SPOOLGRAD_NO_IN_PLACE(addmm,
                      (const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                       const Scalar& alpha),
                      detail::addmm_to(called, to, self, mat1, mat2, beta, alpha))

Tensor outer(const Tensor& self, const Tensor& vec2) {
  return mul(detail::outer_column(self, vec2), vec2);
}
Tensor& outer_out(Tensor& out, const Tensor& self, const Tensor& vec2) {
  const Tensor column = detail::outer_column(self, vec2);
  detail::check_writable("outer", Destination::out(out), {self, vec2});
  return mul_out(out, column, vec2);
}
SPOOLGRAD_METHOD(outer, (const Tensor& vec2), (vec2))

Tensor& Tensor::addmm_(const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                       const Scalar& alpha) const {
  detail::common_device("addmm_", {*this, mat1, mat2});
  detail::check_ranks("addmm_", mat1, 2, mat2, 2);
  const int64_t result[] = {mat1.size(0), mat2.size(1)};
  SPOOLGRAD_REQUIRE(sizes() == result, "addmm_", "the product is ", IntArrayRef(result),
                    " and does not fit the destination ", sizes(), "; use addmm");
  // The derivative reads the factors, so it needs a copy of one that this write would change.
  const auto kept = [&](const Tensor& factor) {
    return detail::may_share_memory(factor, *this) ? factor.clone() : factor;
  };
  detail::addmm_to("addmm_", Destination::in_place(*this), *this, kept(mat1), kept(mat2), beta,
                   alpha);
  return self();
}

Tensor linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  return detail::linear_to({}, input, weight, bias);
}
Tensor& linear_out(Tensor& out, const Tensor& input, const Tensor& weight,
                   const std::optional<Tensor>& bias) {
  return out = detail::linear_to(Destination::out(out), input, weight, bias);
}

Tensor trace(const Tensor& self) {
  if (const Autocast cast{kWidenOnCpu}) return trace(cast(self));
  const IntArrayRef sizes = self.impl("trace").sizes;
  SPOOLGRAD_REQUIRE(sizes.size() == 2, "trace", "expected a matrix but got ", sizes,
                    "; for a batch use diagonal(0, -2, -1).sum(-1)");
  return self.diagonal().sum();
}
SPOOLGRAD_METHOD_AND_UNCAST_OUT(trace, (), ())

Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
               const Scalar& alpha) {
  if (const Autocast cast{kLower})
    return baddbmm(cast(self), cast(batch1), cast(batch2), beta, alpha);
  detail::common_device("baddbmm", {self, batch1, batch2});
  const Tensor product = bmm(batch1, batch2);
  SPOOLGRAD_REQUIRE(
      self.dtype() == product.dtype() && detail::broadcasts_to(self.sizes(), product.sizes()),
      "baddbmm", self.dtype(), " ", self.sizes(), " cannot be added to a product that is ",
      product.dtype(), " ", product.sizes());
  // A beta of 0 leaves out `self`, even if that holds NaN.
  const Tensor kept = beta.equal(0) ? self.masked_fill(self.new_ones({}, kBool), 0) : self;
  return product.new_zeros({}).add(kept, beta).add(product, alpha);
}
SPOOLGRAD_METHOD(baddbmm,
                 (const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
                  const Scalar& alpha),
                 (batch1, batch2, beta, alpha))

}  // namespace spoolgrad
