#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/reduce.h>

#include "ops/src/autocast.h"
#include "ops/src/reduce/reduction.h"

// sum, mean, prod, cumsum and cumprod.

namespace spoolgrad {

using OptionalDtype = std::optional<ScalarType>;

namespace detail {
namespace {

/// The dtype in which elements of `dtype` are added or multiplied.
ScalarType accumulator_of(ScalarType dtype) {
  return isIntegralType(dtype, true) ? kInt64 : compute_dtype(dtype);
}

ScalarType dtype_of_total(const Tensor& self, OptionalDtype dtype, CastRule rule = kWidenOnGpu) {
  if (!dtype) dtype = autocast_result(rule, {self});
  return dtype.value_or(isIntegralType(self.dtype(), true) ? kInt64 : self.dtype());
}

kernels::Folding folding_in(Fold fold, ScalarType dtype) {
  return {.fold = fold, .read_as = dtype, .dtype = accumulator_of(dtype), .result = dtype};
}

/// Running products are computed in int64, float64 or complex128.
ScalarType widest_of_kind(ScalarType dtype) {
  return isIntegralType(dtype, true) ? kInt64 : promoteTypes(dtype, kFloat64);
}

/// The derivative of cumprod in public operations, which can be differentiated again. It is the
/// product before each element, times sums[i] = grad[i] + x[i + 1] sums[i + 1]. Those sums are a
/// parallel scan, whose reach doubles in each round.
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
  Tensor result = make_tensor(name, x.sizes(), x.dtype(), x.device());
  const Tensor buffer = make_tensor(name, {x.numel(), x.is_complex() ? 3 : 2}, kInt64, x.device());
  launch(name, x.device(), kernels::CumprodBackward{{{x.sizes(), dim}, x.dtype()}},
         {writes(result), writes(buffer), reads(row_major(x)), reads(row_major(grad))});
  return result;
}

/// A product is the last of the running products. `grad` has a size of 1 along `dim`.
Tensor prod_backward(const Tensor& x, const Tensor& grad, int64_t dim) {
  if (x.numel() == 0) return x.new_zeros(x.sizes());
  const Tensor unused = grad.new_zeros({}).expand(x.sizes()).slice(dim, 1);
  return cumprod_backward(x, cat({unused, grad}, dim), dim);
}

constexpr Op kSumOp{"sum", "x", "y = Σ x", "∇x = ∇y, for every term"};
constexpr Op kMeanOp{"mean", "x", "y = Σ x / n", "∇x = ∇y / n, for every term",
                     "Each mean has n terms."};
constexpr Op kDividedSumOp{"divided_sum", "x", kMeanOp.forward, kMeanOp.backward,
                           "n is a given number, such as the size of the batch."};

struct Sum {
  const Op& op;
  const char* name;
  Dims kept;
  int64_t divisor;
  SPOOLGRAD_ATTRIBUTES(kept, divisor)

  Tensor forward(const Tensor& x, const ReducedShape& shape, ScalarType dtype) const {
    kernels::Folding folding = folding_in(Fold::kSum, dtype);
    folding.divisor = static_cast<double>(divisor);
    return reduce(name, x, shape, folding);
  }
  Tensor backward(Step& step) const {
    const Signature& input = step.input();
    Tensor share = step.grad();
    if (share.dtype() != input.dtype) share = share.to(promoteTypes(share.dtype(), input.dtype));
    if (divisor != 1) share = share.div(divisor);
    return with_kept_dims(share, kept).expand(input.sizes);
  }
};

Tensor plain_sum(const Tensor& self, const ReducedShape& shape, OptionalDtype dtype) {
  return run(Sum{kSumOp, "sum", shape.kept, 1}, self, shape, dtype_of_total(self, dtype));
}

struct Prod {
  static constexpr Op op{"prod", "x", "y = Π x", "∇x = ∇y · the product of the other factors"};
  static constexpr Saves saves = kInput;
  Dims kept;
  std::optional<int64_t> dim;  // none for the whole tensor
  SPOOLGRAD_ATTRIBUTES(kept)

  Tensor forward(const Tensor& x, const ReducedShape& shape, ScalarType dtype) const {
    return reduce(op.name, x, shape, folding_in(Fold::kProduct, dtype));
  }
  Tensor backward(Step& step) const {
    const ScalarType wide = widest_of_kind(step.output().dtype);
    const Tensor x = step.saved().to(step.output().dtype).to(wide);
    const Tensor grad = step.grad().to(wide);
    if (dim) return prod_backward(x, grad.reshape(kept), *dim);
    return prod_backward(x.flatten(), grad.flatten(), 0).reshape(x.sizes());
  }
};

/// `dims` is one dimension, or none for all.
Tensor prod_along(const Tensor& self, IntArrayRef dims, bool keepdim, OptionalDtype dtype) {
  const ReducedShape shape("prod", self, dims, keepdim);
  Prod operation{shape.kept, nullopt};
  if (!dims.empty() && self.dim() > 0) operation.dim = wrap_dim("prod", dims[0], self);
  return run(operation, self, shape, dtype_of_total(self, dtype, kWiden));
}

/// Launches a kernel that computes running sums or products.
template <class Kernel>
Tensor launch_scan(const char* name, const Kernel& kernel, const Tensor& x) {
  Tensor y = make_tensor(name, x.sizes(), x.dtype(), x.device());
  if (y.numel() > 0) launch(name, x.device(), kernel, {writes(y), reads(row_major(x))});
  return y;
}

constexpr Op kCumsum{"cumsum", "x", "y[i] = x[0] + … + x[i]", "∇x[i] = ∇y[i] + … + ∇y[last]"};
constexpr Op kReversedCumsum{"reversed_cumsum", "x", "y[i] = x[i] + … + x[last]",
                             "∇x[i] = ∇y[0] + … + ∇y[i]"};

/// Each direction's derivative is the other.
template <bool kReversed>
struct Cumsum {
  static constexpr const Op& op = kReversed ? kReversedCumsum : kCumsum;
  static constexpr const char* name = "cumsum";
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(const Tensor& x) const {
    return launch_scan(name, kernels::Cumsum{{x.sizes(), dim}, kReversed, x.dtype()}, x);
  }
  Tensor backward(const Tensor& grad) const { return run(Cumsum<!kReversed>{dim}, grad); }
};

struct CumsumInPlace {
  static constexpr const Op& op = kCumsum;
  static constexpr const char* name = "cumsum_";
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(const Tensor& x) const {
    copy_elements(x, make_alias(x).cumsum(dim, x.dtype()));
    note_write(name, x);
    return x;
  }
  Tensor backward(const Tensor& grad) const {
    return run(Cumsum<true>{dim}, grad.to(accumulator_of(grad.dtype())));
  }
};

struct Cumprod {
  static constexpr Op op{"cumprod", "x", "y[i] = x[0] · … · x[i]",
                         "∇x[i] = (∇y[i] · y[i] + … + ∇y[last] · y[last]) / x[i]",
                         "x[i] cancels, so it may be 0."};
  static constexpr Saves saves = kInput;
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(const Tensor& x) const {
    return launch_scan(op.name, kernels::Cumprod{{x.sizes(), dim}, x.dtype()}, x);
  }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    return cumprod_backward(x, grad, dim);
  }
};

}  // namespace

Tensor divided_sum(const char* operation, const Tensor& self, const ReducedShape& shape,
                   ScalarType dtype, int64_t divisor) {
  const Op& op = divisor == shape.count ? kMeanOp : kDividedSumOp;
  return run(Sum{op, operation, shape.kept, divisor}, self, shape, dtype);
}

}  // namespace detail

Tensor sum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  return detail::plain_sum(self, {"sum", self, dim, keepdim}, dtype);
}

Tensor Tensor::sum_to_size(IntArrayRef size) const {
  SPOOLGRAD_REQUIRE(detail::broadcasts_to(size, impl("sum_to_size").sizes), "sum_to_size", size,
                    " does not broadcast to the tensor's shape ", sizes());
  if (size == sizes()) return *this;
  return detail::plain_sum(*this, {*this, size}, nullopt);
}

Tensor mean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype) {
  const detail::ReducedShape shape("mean", self, dim, keepdim);
  const ScalarType type = dtype.value_or(self.dtype());
  SPOOLGRAD_REQUIRE(!isIntegralType(type, true), "mean",
                    "the result must be floating or complex, not ", type,
                    "; pass a dtype such as kFloat32");
  return detail::divided_sum("mean", self, shape, type, shape.count);
}

Tensor prod(const Tensor& self, OptionalDtype dtype) {
  return detail::prod_along(self, {}, false, dtype);
}
Tensor prod(const Tensor& self, int64_t dim, bool keepdim, OptionalDtype dtype) {
  return detail::prod_along(self, dim, keepdim, dtype);
}

Tensor cumsum(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  dim = wrap_dim("cumsum", dim, self);
  const ScalarType type = detail::dtype_of_total(self, dtype);
  return run(detail::Cumsum<false>{dim}, self.to(type).to(detail::accumulator_of(type))).to(type);
}

Tensor cumprod(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  dim = wrap_dim("cumprod", dim, self);
  const ScalarType type = detail::dtype_of_total(self, dtype);
  return run(detail::Cumprod{dim}, self.to(type).to(detail::widest_of_kind(type))).to(type);
}

Tensor& Tensor::cumsum_(int64_t dim, OptionalDtype dtype) const {
  const ScalarType own = impl("cumsum_").dtype;
  SPOOLGRAD_REQUIRE(dtype.value_or(own) == own, "cumsum_", "a tensor of ", own, " cannot become ",
                    *dtype, " in place; use cumsum()");
  SPOOLGRAD_REQUIRE(own != kBool, "cumsum_", "a bool tensor cannot hold sums; use cumsum()");
  dim = wrap_dim("cumsum_", dim, *this);
  detail::check_writable("cumsum_", Destination::in_place(*this), {*this});
  run(detail::CumsumInPlace{dim}, *this);
  return self();
}

// The other forms.

Tensor sum(const Tensor& self, OptionalDtype dtype) { return sum(self, nullopt, false, dtype); }
Tensor mean(const Tensor& self, OptionalDtype dtype) { return mean(self, nullopt, false, dtype); }

// An `_out` form accumulates in the dtype of `out`, if that is the wider.
#define SPOOLGRAD_ACCUMULATING_FORMS(name, parameters, arguments)                       \
  SPOOLGRAD_METHOD(name, parameters, arguments)                                         \
  Tensor& name##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    if (!dtype) dtype = promoteTypes(self.impl(#name).dtype, out.impl(#name).dtype);    \
    return deliver(#name, out, name(self SPOOLGRAD_AFTER_SELF arguments));              \
  }

SPOOLGRAD_ACCUMULATING_FORMS(sum, (OptionalDtype dtype), (dtype))
SPOOLGRAD_ACCUMULATING_FORMS(sum, (OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype),
                             (dim, keepdim, dtype))
SPOOLGRAD_ACCUMULATING_FORMS(mean, (OptionalDtype dtype), (dtype))
SPOOLGRAD_ACCUMULATING_FORMS(mean, (OptionalIntArrayRef dim, bool keepdim, OptionalDtype dtype),
                             (dim, keepdim, dtype))
SPOOLGRAD_ACCUMULATING_FORMS(prod, (OptionalDtype dtype), (dtype))
SPOOLGRAD_ACCUMULATING_FORMS(prod, (int64_t dim, bool keepdim, OptionalDtype dtype),
                             (dim, keepdim, dtype))
SPOOLGRAD_ACCUMULATING_FORMS(cumsum, (int64_t dim, OptionalDtype dtype), (dim, dtype))
SPOOLGRAD_METHOD(cumprod, (int64_t dim, OptionalDtype dtype), (dim, dtype))

}  // namespace spoolgrad
