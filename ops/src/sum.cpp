#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/reduce.h>

#include "autograd/src/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/reduction.h"

// sum, mean, prod, cumsum and cumprod.

namespace spoolgrad {
namespace {

using detail::Destination;
using detail::Fold;
using detail::ReducedShape;
using detail::Step;
using OptionalDtype = std::optional<ScalarType>;

/// The dtype in which elements of `dtype` are added or multiplied.
ScalarType accumulator_of(ScalarType dtype) {
  return isIntegralType(dtype, true) ? kInt64 : detail::compute_dtype(dtype);
}

ScalarType dtype_of_total(const Tensor& self, OptionalDtype dtype) {
  return dtype.value_or(isIntegralType(self.dtype(), true) ? kInt64 : self.dtype());
}

/// An `_out` form accumulates in the dtype of `out`, if that is the wider.
ScalarType dtype_for_out(const char* operation, const Tensor& out, const Tensor& self,
                         OptionalDtype dtype) {
  return dtype.value_or(promoteTypes(self.impl(operation).dtype, out.impl(operation).dtype));
}

/// Calls `body` on the input in its accumulator's dtype, and converts to the result's.
template <class Body>
Tensor accumulate(const Tensor& self, ScalarType dtype, const Body& body) {
  const ScalarType accumulator = accumulator_of(dtype);
  if (self.dtype() == dtype && dtype == accumulator) return body(self);
  return body(self.to(dtype).to(accumulator)).to(dtype);
}

Tensor divided_sum(const char* operation, const Tensor& self, const ReducedShape& shape,
                   ScalarType dtype, int64_t divisor) {
  return accumulate(self, dtype, [&](const Tensor& x) {
    Tensor result = detail::reduce(operation, Fold::kSum, x, shape, divisor);
    detail::record(operation, {x}, result, [kept = shape.kept, divisor](Step& step) {
      const Tensor share = divisor == 1 ? step.grad() : step.grad().div(divisor);
      return detail::with_kept_dims(share, kept).expand(step.input().sizes);
    });
    return result;
  });
}

/// For each element, `scale` times the product of the others along `dim`. Dividing the whole
/// product by the element would fail at zeros, so this pairs the elements up: the others of one are
/// its partner and the others of their pair.
Tensor product_of_others(const Tensor& x, int64_t dim, const Tensor& scale) {
  const int64_t half = x.size(dim) / 2;
  const int64_t odd = x.size(dim) % 2;
  if (half == 0) return scale.expand(x.sizes());
  const Tensor left = x.narrow(dim, 0, half);
  const Tensor right = x.narrow(dim, half, half);
  const Tensor pairs = cat({left.mul(right), x.narrow(dim, 2 * half, odd)}, dim);
  const Tensor others = product_of_others(pairs, dim, scale);
  const Tensor of_pairs = others.narrow(dim, 0, half);
  return cat({of_pairs.mul(right), of_pairs.mul(left), others.narrow(dim, half, odd)}, dim);
}

/// `dims` is one dimension, or none for all.
Tensor product(const Tensor& self, IntArrayRef dims, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("prod", self, dims, keepdim);
  const bool whole = dims.empty() || self.dim() == 0;
  const int64_t dim = whole ? 0 : dims[0];
  return accumulate(self, dtype_of_total(self, dtype), [&](const Tensor& x) {
    Tensor result = detail::reduce("prod", Fold::kProduct, x, shape);
    auto* entry = detail::record("prod", {x}, result, [kept = shape.kept, whole, dim](Step& step) {
      const Tensor factors = step.saved().conj();
      if (!whole) return product_of_others(factors, dim, detail::with_kept_dims(step.grad(), kept));
      return product_of_others(factors.flatten(), 0, step.grad().flatten())
          .reshape(factors.sizes());
    });
    if (entry) entry->save(x);
    return result;
  });
}

/// Each direction's derivative is the other.
Tensor running_sum(const Tensor& x, int64_t dim, bool reversed) {
  Tensor result = detail::make_tensor("cumsum", x.sizes(), x.dtype(), x.device());
  if (result.numel() > 0) {
    detail::launch("cumsum", x.device(), kernels::Cumsum{{x.sizes(), dim}, reversed, x.dtype()},
                   {detail::writes(result), detail::reads(detail::row_major(x))});
  }
  detail::record("cumsum", {x}, result,
                 [dim, reversed](Step& step) { return running_sum(step.grad(), dim, !reversed); });
  return result;
}

}  // namespace

Tensor sum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("sum", self, dim, keepdim);
  return divided_sum("sum", self, shape, dtype_of_total(self, dtype), 1);
}

Tensor Tensor::sum_to_size(IntArrayRef size) const {
  SPOOLGRAD_CHECK(detail::broadcasts_to(size, impl("sum_to_size").sizes), "sum_to_size: ", size,
                  " does not broadcast to the tensor's shape ", sizes());
  if (size == sizes()) return *this;
  return divided_sum("sum", *this, ReducedShape(*this, size), dtype_of_total(*this, nullopt), 1);
}

Tensor mean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("mean", self, dim, keepdim);
  const ScalarType type = dtype.value_or(self.dtype());
  SPOOLGRAD_CHECK(!isIntegralType(type, true), "mean: the result must be floating or complex, not ",
                  type, "; pass a dtype such as kFloat32");
  return divided_sum("mean", self, shape, type, shape.count);
}

Tensor prod(const Tensor& self, OptionalDtype dtype) { return product(self, {}, false, dtype); }
Tensor prod(const Tensor& self, int64_t dim, bool keepdim, OptionalDtype dtype) {
  return product(self, dim, keepdim, dtype);
}

Tensor cumsum(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  dim = detail::wrap_dim("cumsum", dim, self);
  return accumulate(self, dtype_of_total(self, dtype),
                    [dim](const Tensor& x) { return running_sum(x, dim, false); });
}

Tensor& Tensor::cumsum_(int64_t dim, OptionalDtype dtype) const {
  const ScalarType own = impl("cumsum_").dtype;
  SPOOLGRAD_CHECK(dtype.value_or(own) == own, "cumsum_: a tensor of ", own, " cannot become ",
                  *dtype, " in place; use cumsum()");
  SPOOLGRAD_CHECK(own != kBool, "cumsum_: a bool tensor cannot hold sums; use cumsum()");
  dim = detail::wrap_dim("cumsum_", dim, *this);
  detail::check_writable("cumsum_", Destination::in_place(*this), {*this});
  detail::copy_elements(*this, detail::make_alias(*this).cumsum(dim, own));
  detail::note_write("cumsum_", *this);
  detail::record("cumsum_", {*this}, *this, [dim, own](Step& step) {
    return running_sum(step.grad().to(accumulator_of(own)), dim, true);
  });
  return self();
}

// The other forms.

Tensor sum(const Tensor& self, OptionalDtype dtype) { return sum(self, nullopt, false, dtype); }
Tensor mean(const Tensor& self, OptionalDtype dtype) { return mean(self, nullopt, false, dtype); }

Tensor& sum_out(Tensor& out, const Tensor& self, OptionalDtype dtype) {
  return sum_out(out, self, nullopt, false, dtype);
}
Tensor& sum_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim, bool keepdim,
                OptionalDtype dtype) {
  return detail::deliver("sum", out,
                         sum(self, dim, keepdim, dtype_for_out("sum", out, self, dtype)));
}
Tensor& mean_out(Tensor& out, const Tensor& self, OptionalDtype dtype) {
  return mean_out(out, self, nullopt, false, dtype);
}
Tensor& mean_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim, bool keepdim,
                 OptionalDtype dtype) {
  return detail::deliver("mean", out,
                         mean(self, dim, keepdim, dtype_for_out("mean", out, self, dtype)));
}
Tensor& prod_out(Tensor& out, const Tensor& self, OptionalDtype dtype) {
  return detail::deliver("prod", out, prod(self, dtype_for_out("prod", out, self, dtype)));
}
Tensor& prod_out(Tensor& out, const Tensor& self, int64_t dim, bool keepdim, OptionalDtype dtype) {
  return detail::deliver("prod", out,
                         prod(self, dim, keepdim, dtype_for_out("prod", out, self, dtype)));
}
Tensor& cumsum_out(Tensor& out, const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return detail::deliver("cumsum", out,
                         cumsum(self, dim, dtype_for_out("cumsum", out, self, dtype)));
}

Tensor Tensor::sum(OptionalDtype dtype) const { return spoolgrad::sum(*this, dtype); }
Tensor Tensor::sum(OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) const {
  return spoolgrad::sum(*this, dim, keepdim, dtype);
}
Tensor Tensor::mean(OptionalDtype dtype) const { return spoolgrad::mean(*this, dtype); }
Tensor Tensor::mean(OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) const {
  return spoolgrad::mean(*this, dim, keepdim, dtype);
}
Tensor Tensor::prod(OptionalDtype dtype) const { return spoolgrad::prod(*this, dtype); }
Tensor Tensor::prod(int64_t dim, bool keepdim, OptionalDtype dtype) const {
  return spoolgrad::prod(*this, dim, keepdim, dtype);
}
Tensor Tensor::cumsum(int64_t dim, OptionalDtype dtype) const {
  return spoolgrad::cumsum(*this, dim, dtype);
}

// Each round multiplies by the products that end `reach` places earlier, and so doubles the run
// that each covers. With no division, the gradient is right at zeros too.
Tensor cumprod(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  dim = detail::wrap_dim("cumprod", dim, self);
  const ScalarType result = dtype_of_total(self, dtype);
  const int64_t length = self.dim() == 0 ? 1 : self.size(dim);
  Tensor products = self.to(result).to(isFloatingType(result) ? kFloat64 : result).clone();
  for (int64_t reach = 1; reach < length; reach *= 2) {
    const Tensor longer = products.slice(dim, reach).mul(products.slice(dim, 0, -reach));
    products = cat({products.slice(dim, 0, reach), longer}, dim);
  }
  return products.to(result);
}
Tensor Tensor::cumprod(int64_t dim, std::optional<ScalarType> dtype) const {
  return spoolgrad::cumprod(*this, dim, dtype);
}

}  // namespace spoolgrad
