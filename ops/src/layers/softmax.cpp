#include <spoolgrad/ops/softmax.h>

#include "autograd/src/engine/mistakes.h"
#include "ops/src/autocast.h"
#include "ops/src/kernels/softmax.h"
#include "ops/src/layers/softmax.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

using detail::reads;
using detail::row_major;
using detail::writes;
using OptionalDtype = std::optional<ScalarType>;

Tensor launch_softmax(const char* name, const Tensor& x, int64_t dim, bool logarithm) {
  Tensor y = detail::make_tensor(name, x.sizes(), x.dtype(), x.device());
  if (x.numel() > 0) {
    detail::launch(name, x.device(), kernels::Softmax{{x.sizes(), dim}, logarithm, x.dtype()},
                   {writes(y), reads(row_major(x))});
  }
  return y;
}

Tensor launch_softmax_backward(const char* name, const Tensor& grad, const Tensor& y, int64_t dim,
                               bool logarithm) {
  Tensor result = detail::make_tensor(name, y.sizes(), y.dtype(), y.device());
  if (y.numel() > 0) {
    const kernels::SoftmaxBackward kernel{{{y.sizes(), dim}, logarithm, y.dtype()}};
    detail::launch(name, y.device(), kernel,
                   {writes(result), reads(row_major(y)), reads(row_major(grad))});
  }
  return result;
}

struct Softmax {
  static constexpr detail::Op op{"softmax", "x", "y = exp(x) / Σ exp(x)",
                                 "∇x = y · (∇y − Σ ∇y · y)", "The sums run along one dimension."};
  static constexpr auto saves = detail::kResult;
  static constexpr bool widens = true;
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(const Tensor& x) const { return launch_softmax(op.name, x, dim, false); }
  Tensor backward(const Tensor& grad, const Tensor& y) const {
    return y.mul(grad.sub(grad.mul(y).sum(dim, true)));
  }
  Tensor fused_backward(const Tensor& grad, const Tensor& y) const {
    return launch_softmax_backward("softmax_backward", grad, y, dim, false);
  }
};

struct LogSoftmax {
  static constexpr detail::Op op{"log_softmax", "x", "y = x − log Σ exp(x)",
                                 "∇x = ∇y − exp(y) · Σ ∇y", Softmax::op.note};
  static constexpr auto saves = detail::kResult;
  static constexpr bool widens = true;
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(const Tensor& x) const { return launch_softmax(op.name, x, dim, true); }
  Tensor backward(const Tensor& grad, const Tensor& y) const {
    return grad.sub(y.exp().mul(grad.sum(dim, true)));
  }
  Tensor fused_backward(const Tensor& grad, const Tensor& y) const {
    return launch_softmax_backward("log_softmax_backward", grad, y, dim, true);
  }
};

template <class Operation>
Tensor run_softmax(const Tensor& x, int64_t dim, OptionalDtype dtype) {
  const char* name = Operation::op.name;
  const Operation operation{wrap_dim(name, dim, x)};
  if (!dtype) dtype = autocast_result(kWidenOnGpu, {x});
  const ScalarType type = dtype.value_or(x.dtype());
  detail::check_floating(name, type, "pass a dtype such as kFloat32");
  return run(operation, x.to(type));
}

}  // namespace

bool detail::is_result_of_softmax(const Tensor& tensor) {
  const Entry* origin = origin_of(history_of(tensor));
  return origin != nullptr && origin->op == &Softmax::op;
}

Tensor softmax(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return run_softmax<Softmax>(self, dim, dtype);
}
Tensor log_softmax(const Tensor& self, int64_t dim, OptionalDtype dtype) {
  return run_softmax<LogSoftmax>(self, dim, dtype);
}

SPOOLGRAD_METHOD_AND_UNCAST_OUT(softmax, (int64_t dim, OptionalDtype dtype), (dim, dtype))
SPOOLGRAD_METHOD_AND_UNCAST_OUT(log_softmax, (int64_t dim, OptionalDtype dtype), (dim, dtype))

}  // namespace spoolgrad
