#include <spoolgrad/ops/extra/aliases.h>
#include <spoolgrad/ops/matrix.h>

#include "ops/src/extra/overwrite.h"

namespace spoolgrad {
namespace {

void check_addend(const char* name, const Tensor& self, IntArrayRef product) {
  SPOOLGRAD_REQUIRE(detail::broadcasts_to(self.sizes(), product), name, self.sizes(),
                    " cannot be added to a product that is ", product);
}

}  // namespace

Tensor ger(const Tensor& self, const Tensor& vec2) { return outer(self, vec2); }

Tensor inner(const Tensor& self, const Tensor& other) {
  if (self.impl("inner").sizes.empty() || other.impl("inner").sizes.empty()) return self.mul(other);
  SPOOLGRAD_REQUIRE(self.size(-1) == other.size(-1), "inner", "the last dimensions of ",
                    self.sizes(), " and ", other.sizes(), " must have one size");
  Dims sizes = self.sizes().slice(0, self.dim() - 1);
  sizes.append(other.sizes().slice(0, other.dim() - 1));
  return matmul(self, other.unsqueeze(0).flatten(0, -2).t()).reshape(sizes);
}

Tensor vdot(const Tensor& self, const Tensor& other) { return dot(self.conj(), other); }

Tensor addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
             const Scalar& alpha) {
  if (const Autocast cast{kLowerOnGpu}) return addmv(cast(self), cast(mat), cast(vec), beta, alpha);
  detail::common_device("addmv", {self, mat, vec});
  SPOOLGRAD_REQUIRE(mat.dim() == 2 && vec.dim() == 1 && mat.size(1) == vec.size(0), "addmv",
                    "expected [m, k] and [k] but got ", mat.sizes(), " and ", vec.sizes());
  check_addend("addmv", self, {mat.size(0)});
  return addmm(self.unsqueeze(-1), mat, vec.unsqueeze(1), beta, alpha).squeeze(1);
}

Tensor addr(const Tensor& self, const Tensor& vec1, const Tensor& vec2, const Scalar& beta,
            const Scalar& alpha) {
  detail::common_device("addr", {self, vec1, vec2});
  SPOOLGRAD_REQUIRE(vec1.dim() == 1 && vec2.dim() == 1, "addr", "expected two vectors but got ",
                    vec1.sizes(), " and ", vec2.sizes());
  check_addend("addr", self, {vec1.size(0), vec2.size(0)});
  const ScalarType dtype = promoteTypes(self.dtype(), promoteTypes(vec1.dtype(), vec2.dtype()));
  const ScalarType wide = detail::is_16_bit_float(dtype) ? kFloat32 : dtype;
  const Tensor product = outer(vec1.to(wide), vec2.to(wide));
  const Tensor kept = beta.equal(0) ? self.masked_fill(self.new_ones({}, kBool), 0) : self;
  return product.new_zeros({}).add(kept.to(wide), beta).add(product, alpha).to(dtype);
}

Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
              const Scalar& alpha) {
  detail::common_device("addbmm", {self, batch1, batch2});
  SPOOLGRAD_REQUIRE(batch1.dim() == 3 && batch2.dim() == 3 && batch1.size(0) == batch2.size(0) &&
                        batch1.size(2) == batch2.size(1),
                    "addbmm", "expected [b, m, k] and [b, k, n] but got ", batch1.sizes(), " and ",
                    batch2.sizes());
  check_addend("addbmm", self, {batch1.size(1), batch2.size(2)});
  // The batch and the inner dimension are both summed over, so together they make one product.
  return addmm(self, batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta, alpha);
}

SPOOLGRAD_METHOD(ger, (const Tensor& vec2), (vec2))
SPOOLGRAD_METHOD(inner, (const Tensor& other), (other))
SPOOLGRAD_METHOD(vdot, (const Tensor& other), (other))

#define SPOOLGRAD_ADD_IN_PLACE(f, a, b)                                                           \
  Tensor& Tensor::f##_(const Tensor& a, const Tensor& b, const Scalar& beta, const Scalar& alpha) \
      const {                                                                                     \
    const auto function = [&](const Tensor& x, const Tensor& first, const Tensor& second) {       \
      return x.f(first, second, beta, alpha);                                                     \
    };                                                                                            \
    return detail::overwrite(#f "_", self(), function, a, b);                                     \
  }
#define SPOOLGRAD_ADD_METHODS(f, a, b)                                                             \
  SPOOLGRAD_METHOD(f, (const Tensor& a, const Tensor& b, const Scalar& beta, const Scalar& alpha), \
                   (a, b, beta, alpha))                                                            \
  SPOOLGRAD_ADD_IN_PLACE(f, a, b)
SPOOLGRAD_ADD_METHODS(addmv, mat, vec)
SPOOLGRAD_ADD_METHODS(addr, vec1, vec2)
SPOOLGRAD_ADD_METHODS(addbmm, batch1, batch2)
SPOOLGRAD_ADD_IN_PLACE(baddbmm, batch1, batch2)
#undef SPOOLGRAD_ADD_IN_PLACE
#undef SPOOLGRAD_ADD_METHODS

Tensor& addmv_(Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
               const Scalar& alpha) {
  return self.addmv_(mat, vec, beta, alpha);
}

Tensor& Tensor::cumprod_(int64_t dim, std::optional<ScalarType> dtype) const {
  const ScalarType own = impl("cumprod_").dtype;
  SPOOLGRAD_REQUIRE(dtype.value_or(own) == own, "cumprod_", "a tensor of ", own, " cannot become ",
                    *dtype, " in place; use cumprod()");
  return detail::overwrite("cumprod_", self(), [&](const Tensor& x) { return x.cumprod(dim); });
}

}  // namespace spoolgrad
