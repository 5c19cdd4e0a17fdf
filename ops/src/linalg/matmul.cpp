#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/matrix.h>

#include <cmath>
#include <cstdint>

#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/linalg/product.h"

namespace spoolgrad {
namespace {

using detail::Destination;
using detail::product;

void check_ranks(const char* operation, const Tensor& a, size_t a_rank, const Tensor& b,
                 size_t b_rank, const char* remedy = "matmul takes other shapes") {
  const IntArrayRef a_sizes = a.impl(operation).sizes;
  const IntArrayRef b_sizes = b.impl(operation).sizes;
  SPOOLGRAD_REQUIRE(a_sizes.size() == a_rank && b_sizes.size() == b_rank, operation,
                    "expected tensors of ", a_rank, " and ", b_rank, " dimensions but got ",
                    a_sizes, " and ", b_sizes, "; ", remedy);
}

/// matmul, for factors of fixed ranks.
Tensor ranked_product(const char* operation, Destination destination, const Tensor& a,
                      size_t a_rank, const Tensor& b, size_t b_rank) {
  check_ranks(operation, a, a_rank, b, b_rank);
  SPOOLGRAD_REQUIRE(a_rank < 3 || a.size(0) == b.size(0), operation, "the batches of ", a.sizes(),
                    " and ", b.sizes(), " differ in size; matmul broadcasts a batch of 1");
  return product(operation, destination, a, b);
}

void check_scale(const char* operation, const char* name, const Scalar& scale, ScalarType dtype) {
  detail::check_fits(operation, scale, dtype);
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true) || scale.equal(std::trunc(scale.toDouble())),
                    operation, name, " is ", scale, " but must be whole for ", dtype,
                    "; convert the tensors with to(kFloat32)");
}

Tensor addmm_to(const char* operation, Destination destination, const Tensor& self, const Tensor& a,
                const Tensor& b, const Scalar& beta, const Scalar& alpha) {
  check_ranks(operation, a, 2, b, 2);
  const ScalarType dtype = self.impl(operation).dtype;
  check_scale(operation, "beta", beta, dtype);
  check_scale(operation, "alpha", alpha, dtype);
  return product(operation, destination, a, b, self, {.alpha = alpha, .beta = beta});
}

Tensor linear_to(Destination destination, const Tensor& input, const Tensor& weight,
                 const std::optional<Tensor>& bias) {
  const IntArrayRef in = input.impl("linear").sizes;
  const IntArrayRef weights = weight.impl("linear").sizes;
  SPOOLGRAD_REQUIRE(!in.empty(), "linear", "the input is 0-dim but needs a dimension of features");
  SPOOLGRAD_REQUIRE(weights.size() == 1 || weights.size() == 2, "linear", "the weight is ", weights,
                    " but must be [out_features, in_features]");
  SPOOLGRAD_REQUIRE(in.back() == weights.back(), "linear", "input ", in, " has ", in.back(),
                    " features but the weight ", weights, " expects ", weights.back());
  const Tensor none;
  return product("linear", destination, input, weight, bias ? *bias : none, {.transpose_b = true});
}

/// The left factor of an outer product, as a column.
Tensor outer_column(const Tensor& a, const Tensor& b) {
  detail::common_device("outer", {a, b});
  check_ranks("outer", a, 1, b, 1, "flatten them first");
  return a.unsqueeze(1);
}

}  // namespace

Tensor matmul(const Tensor& self, const Tensor& other) {
  return product("matmul", {}, self, other);
}
Tensor& matmul_out(Tensor& out, const Tensor& self, const Tensor& other) {
  product("matmul", Destination::out(out), self, other);
  return out;
}
Tensor Tensor::matmul(const Tensor& other) const { return spoolgrad::matmul(*this, other); }

Tensor mm(const Tensor& self, const Tensor& mat2) {
  return ranked_product("mm", {}, self, 2, mat2, 2);
}
Tensor& mm_out(Tensor& out, const Tensor& self, const Tensor& mat2) {
  ranked_product("mm", Destination::out(out), self, 2, mat2, 2);
  return out;
}
Tensor Tensor::mm(const Tensor& mat2) const { return spoolgrad::mm(*this, mat2); }

Tensor bmm(const Tensor& self, const Tensor& mat2) {
  return ranked_product("bmm", {}, self, 3, mat2, 3);
}
Tensor& bmm_out(Tensor& out, const Tensor& self, const Tensor& mat2) {
  ranked_product("bmm", Destination::out(out), self, 3, mat2, 3);
  return out;
}
Tensor Tensor::bmm(const Tensor& mat2) const { return spoolgrad::bmm(*this, mat2); }

Tensor mv(const Tensor& self, const Tensor& vec) {
  return ranked_product("mv", {}, self, 2, vec, 1);
}
Tensor& mv_out(Tensor& out, const Tensor& self, const Tensor& vec) {
  ranked_product("mv", Destination::out(out), self, 2, vec, 1);
  return out;
}
Tensor Tensor::mv(const Tensor& vec) const { return spoolgrad::mv(*this, vec); }

Tensor dot(const Tensor& self, const Tensor& tensor) {
  return ranked_product("dot", {}, self, 1, tensor, 1);
}
Tensor& dot_out(Tensor& out, const Tensor& self, const Tensor& tensor) {
  ranked_product("dot", Destination::out(out), self, 1, tensor, 1);
  return out;
}
Tensor Tensor::dot(const Tensor& other) const { return spoolgrad::dot(*this, other); }

Tensor outer(const Tensor& self, const Tensor& vec2) { return mul(outer_column(self, vec2), vec2); }
Tensor& outer_out(Tensor& out, const Tensor& self, const Tensor& vec2) {
  const Tensor column = outer_column(self, vec2);
  detail::check_writable("outer", Destination::out(out), {self, vec2});
  return mul_out(out, column, vec2);
}
Tensor Tensor::outer(const Tensor& vec2) const { return spoolgrad::outer(*this, vec2); }

Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha) {
  return addmm_to("addmm", {}, self, mat1, mat2, beta, alpha);
}
Tensor& addmm_out(Tensor& out, const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                  const Scalar& beta, const Scalar& alpha) {
  addmm_to("addmm", Destination::out(out), self, mat1, mat2, beta, alpha);
  return out;
}
Tensor Tensor::addmm(const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                     const Scalar& alpha) const {
  return spoolgrad::addmm(*this, mat1, mat2, beta, alpha);
}
Tensor& Tensor::addmm_(const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                       const Scalar& alpha) const {
  detail::common_device("addmm_", {*this, mat1, mat2});
  check_ranks("addmm_", mat1, 2, mat2, 2);
  const int64_t result[] = {mat1.size(0), mat2.size(1)};
  SPOOLGRAD_REQUIRE(sizes() == result, "addmm_", "the product is ", IntArrayRef(result),
                    " and does not fit the destination ", sizes(), "; use addmm");
  // The derivative reads the factors, so it needs a copy of one that this write would change.
  const auto kept = [&](const Tensor& factor) {
    return detail::may_share_memory(factor, *this) ? factor.clone() : factor;
  };
  addmm_to("addmm_", Destination::in_place(*this), *this, kept(mat1), kept(mat2), beta, alpha);
  return self();
}

Tensor linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  return linear_to({}, input, weight, bias);
}
Tensor& linear_out(Tensor& out, const Tensor& input, const Tensor& weight,
                   const std::optional<Tensor>& bias) {
  linear_to(Destination::out(out), input, weight, bias);
  return out;
}

Tensor trace(const Tensor& self) {
  const IntArrayRef sizes = self.impl("trace").sizes;
  SPOOLGRAD_REQUIRE(sizes.size() == 2, "trace", "expected a matrix but got ", sizes,
                    "; for a batch use diagonal(0, -2, -1).sum(-1)");
  return self.diagonal().sum();
}
Tensor& trace_out(Tensor& out, const Tensor& self) {
  return detail::deliver("trace", out, trace(self));
}
Tensor Tensor::trace() const { return spoolgrad::trace(*this); }

Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
               const Scalar& alpha) {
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
Tensor Tensor::baddbmm(const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
                       const Scalar& alpha) const {
  return spoolgrad::baddbmm(*this, batch1, batch2, beta, alpha);
}

}  // namespace spoolgrad
