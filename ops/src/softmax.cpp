#include <spoolgrad/ops/softmax.h>

#include "autograd/src/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/softmax.h"
#include "ops/src/reduction.h"

namespace spoolgrad {
namespace {

using detail::reads;
using detail::row_major;
using detail::writes;
using OptionalDtype = std::optional<ScalarType>;

/// The derivative in public operations, which can be differentiated again.
Tensor composed_backward(const Tensor& grad, const Tensor& y, int64_t dim, bool logarithm) {
  if (logarithm) return grad.sub(y.exp().mul(grad.sum(dim, true)));
  return y.mul(grad.sub(grad.mul(y).sum(dim, true)));
}

Tensor fused_backward(const Tensor& grad, const Tensor& y, int64_t dim, bool logarithm) {
  const char* name = logarithm ? "log_softmax_backward" : "softmax_backward";
  Tensor result = detail::make_tensor(name, y.sizes(), y.dtype(), y.device());
  if (y.numel() > 0) {
    const kernels::SoftmaxBackward kernel{{{y.sizes(), dim}, logarithm, y.dtype()}};
    detail::launch(name, y.device(), kernel,
                   {writes(result), reads(row_major(y)), reads(row_major(grad))});
  }
  return result;
}

Tensor normalise(const Tensor& x, int64_t dim, OptionalDtype dtype, bool logarithm) {
  const char* name = logarithm ? "log_softmax" : "softmax";
  dim = detail::wrap_dim(name, dim, x);
  const ScalarType type = dtype.value_or(x.dtype());
  SPOOLGRAD_CHECK(isFloatingType(type), name, ": ", type,
                  " is not a floating dtype; pass a dtype such as kFloat32");
  const ScalarType computed = detail::compute_dtype(type);
  if (x.dtype() != type || type != computed) {
    return normalise(x.to(type).to(computed), dim, nullopt, logarithm).to(type);
  }

  Tensor y = detail::make_tensor(name, x.sizes(), type, x.device());
  if (x.numel() > 0) {
    detail::launch(name, x.device(), kernels::Softmax{{x.sizes(), dim}, logarithm, type},
                   {writes(y), reads(row_major(x))});
  }
  auto* entry = detail::record(name, {x}, y, [dim, logarithm](detail::Step& step) {
    const auto backward = GradMode::is_enabled() ? composed_backward : fused_backward;
    return backward(step.grad(), step.saved(), dim, logarithm);
  });
  if (entry) entry->save_result(y);
  return y;
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return normalise(self, dim, dtype, false);
}
Tensor log_softmax(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return normalise(self, dim, dtype, true);
}

Tensor& softmax_out(Tensor& out, const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return detail::deliver("softmax", out, softmax(self, dim, dtype));
}
Tensor& log_softmax_out(Tensor& out, const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return detail::deliver("log_softmax", out, log_softmax(self, dim, dtype));
}

Tensor Tensor::softmax(int64_t dim, OptionalDtype dtype) const {
  return spoolgrad::softmax(*this, dim, dtype);
}
Tensor Tensor::log_softmax(int64_t dim, OptionalDtype dtype) const {
  return spoolgrad::log_softmax(*this, dim, dtype);
}

}  // namespace spoolgrad
