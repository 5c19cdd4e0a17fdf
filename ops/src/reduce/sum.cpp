#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/reduce.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/reduce/reduction.h"

// sum, mean, prod, cumsum and cumprod.

namespace spoolgrad {
namespace {

using detail::Destination;
using detail::divided_sum;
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

kernels::Folding folding_in(Fold fold, ScalarType dtype) {
  return {.fold = fold, .read_as = dtype, .dtype = accumulator_of(dtype), .result = dtype};
}

/// The dtype of running products, whose kernels have a range of their own and digits to spare.
ScalarType widest_of_kind(ScalarType dtype) {
  return isIntegralType(dtype, true) ? kInt64 : promoteTypes(dtype, kFloat64);
}

/// The derivative of cumprod in public operations, which can be differentiated again. It is the
/// product before each element, times sums[i] = grad[i] + x[i + 1] sums[i + 1]. Each round doubles
/// the reach of those sums.
Tensor composed_cumprod_backward(const Tensor& x, const Tensor& grad, int64_t dim) {
  const Tensor factors = x.conj();
  Tensor sums = grad;
  Tensor links = factors.slice(dim, 1);
  for (int64_t reach = 1; reach < x.size(dim); reach *= 2) {
    const Tensor longer = sums.slice(dim, 0, -reach).addcmul(links, sums.slice(dim, reach));
    sums = cat({longer, sums.slice(dim, -reach)}, dim);
    links = links.slice(dim, 0, -reach).mul(links.slice(dim, reach));
  }
  const Tensor before = factors.slice(dim, 0, -1).cumprod(dim);
  return cat({sums.slice(dim, 0, 1), sums.slice(dim, 1).mul(before)}, dim);
}

/// Both tensors have the widest dtype of their kind.
Tensor cumprod_backward(const Tensor& x, const Tensor& grad, int64_t dim) {
  if (x.dim() == 0 || x.numel() == 0) return grad;
  if (GradMode::is_enabled()) return composed_cumprod_backward(x, grad, dim);
  const char* name = "cumprod_backward";
  Tensor result = detail::make_tensor(name, x.sizes(), x.dtype(), x.device());
  const Tensor buffer =
      detail::make_tensor(name, {x.numel(), x.is_complex() ? 3 : 2}, kInt64, x.device());
  detail::launch(name, x.device(), kernels::CumprodBackward{{{x.sizes(), dim}, x.dtype()}},
                 {detail::writes(result), detail::writes(buffer),
                  detail::reads(detail::row_major(x)), detail::reads(detail::row_major(grad))});
  return result;
}

/// A product is the last of the running products. `grad` has a size of 1 along `dim`.
Tensor prod_backward(const Tensor& x, const Tensor& grad, int64_t dim) {
  if (x.numel() == 0) return x.new_zeros(x.sizes());
  const Tensor unused = grad.new_zeros({}).expand(x.sizes()).slice(dim, 1);
  return cumprod_backward(x, cat({unused, grad}, dim), dim);
}

/// `dims` is one dimension, or none for all.
Tensor product(const Tensor& self, IntArrayRef dims, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("prod", self, dims, keepdim);
  const bool whole = dims.empty() || self.dim() == 0;
  const int64_t dim = whole ? 0 : detail::wrap_dim("prod", dims[0], self);
  Tensor result =
      detail::reduce("prod", self, shape, folding_in(Fold::kProduct, dtype_of_total(self, dtype)));
  auto* entry = detail::record("prod", {self}, result, [kept = shape.kept, whole, dim](Step& step) {
    const ScalarType wide = widest_of_kind(step.output().dtype);
    const Tensor x = step.saved().to(step.output().dtype).to(wide);
    const Tensor grad = step.grad().to(wide);
    if (!whole) return prod_backward(x, grad.reshape(kept), dim);
    return prod_backward(x.flatten(), grad.flatten(), 0).reshape(x.sizes());
  });
  if (entry) entry->save(self);
  return result;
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

Tensor detail::divided_sum(const char* operation, const Tensor& self, const ReducedShape& shape,
                           ScalarType dtype, int64_t divisor) {
  kernels::Folding folding = folding_in(Fold::kSum, dtype);
  folding.divisor = static_cast<double>(divisor);
  Tensor result = reduce(operation, self, shape, folding);
  record(operation, {self}, result, [kept = shape.kept, divisor](Step& step) {
    const Signature& input = step.input();
    Tensor share = step.grad();
    if (share.dtype() != input.dtype) share = share.to(promoteTypes(share.dtype(), input.dtype));
    if (divisor != 1) share = share.div(divisor);
    return with_kept_dims(share, kept).expand(input.sizes);
  });
  return result;
}

Tensor sum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("sum", self, dim, keepdim);
  return divided_sum("sum", self, shape, dtype_of_total(self, dtype), 1);
}

Tensor Tensor::sum_to_size(IntArrayRef size) const {
  SPOOLGRAD_REQUIRE(detail::broadcasts_to(size, impl("sum_to_size").sizes), "sum_to_size", size,
                    " does not broadcast to the tensor's shape ", sizes());
  if (size == sizes()) return *this;
  return divided_sum("sum", *this, ReducedShape(*this, size), dtype_of_total(*this, nullopt), 1);
}

Tensor mean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("mean", self, dim, keepdim);
  const ScalarType type = dtype.value_or(self.dtype());
  SPOOLGRAD_REQUIRE(!isIntegralType(type, true), "mean",
                    "the result must be floating or complex, not ", type,
                    "; pass a dtype such as kFloat32");
  return divided_sum("mean", self, shape, type, shape.count);
}

Tensor prod(const Tensor& self, OptionalDtype dtype) { return product(self, {}, false, dtype); }
Tensor prod(const Tensor& self, int64_t dim, bool keepdim, OptionalDtype dtype) {
  return product(self, dim, keepdim, dtype);
}

Tensor cumsum(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  dim = detail::wrap_dim("cumsum", dim, self);
  const ScalarType type = dtype_of_total(self, dtype);
  return running_sum(self.to(type).to(accumulator_of(type)), dim, false).to(type);
}

Tensor cumprod(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  dim = detail::wrap_dim("cumprod", dim, self);
  const ScalarType type = dtype_of_total(self, dtype);
  const Tensor x = self.to(type).to(widest_of_kind(type));
  const Tensor result = detail::make_tensor("cumprod", x.sizes(), x.dtype(), x.device());
  if (result.numel() > 0) {
    detail::launch("cumprod", x.device(), kernels::Cumprod{{x.sizes(), dim}, x.dtype()},
                   {detail::writes(result), detail::reads(detail::row_major(x))});
  }
  auto* entry = detail::record("cumprod", {x}, result, [dim](Step& step) {
    return cumprod_backward(step.saved(), step.grad(), dim);
  });
  if (entry) entry->save(x);
  return result.to(type);
}

Tensor& Tensor::cumsum_(int64_t dim, OptionalDtype dtype) const {
  const ScalarType own = impl("cumsum_").dtype;
  SPOOLGRAD_REQUIRE(dtype.value_or(own) == own, "cumsum_", "a tensor of ", own, " cannot become ",
                    *dtype, " in place; use cumsum()");
  SPOOLGRAD_REQUIRE(own != kBool, "cumsum_", "a bool tensor cannot hold sums; use cumsum()");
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

Tensor Tensor::cumprod(int64_t dim, std::optional<ScalarType> dtype) const {
  return spoolgrad::cumprod(*this, dim, dtype);
}

}  // namespace spoolgrad
