#include <spoolgrad/ops/dropout.h>

#include <mutex>

#include "core/src/generator_impl.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/kernels/random.h"
#include "ops/src/layers/channel_mask.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

using detail::Destination;

constexpr auto kDropout = detail::kElementwise<formulas::Dropout>;
constexpr auto kFeatureDropout = kDropout.named("feature_dropout");

/// The dropout mask. Its layout decides which element gets which random number, so it must match
/// PyTorch's.
Tensor make_mask(const char* name, const Tensor& x, bool whole_channels) {
  if (!whole_channels) {
    const detail::Dims strides = detail::dense_strides_like(x.sizes(), x.strides());
    return detail::make_tensor(name, x.sizes(), strides, kBool, x.device());
  }
  return detail::make_tensor(name, detail::channel_mask_sizes(name, x), kBool, x.device());
}

/// For a GPU: the same operation, whose one launch also draws `kept`. x has no gaps.
struct DrawAndDrop {
  static constexpr const detail::Op& op = kDropout;
  static constexpr detail::Saves saves = detail::kSecond;
  double p_kept;
  Scalar scale;

  Tensor forward(const Tensor& x, const Tensor& kept, const Scalar& /*scale*/) const {
    Tensor y = detail::make_tensor(op.name, x.sizes(), kept.strides(), x.dtype(), x.device());
    const Generator generator = default_generator(x.device());
    const std::lock_guard lock(generator.impl().mutex);
    detail::launch_on_gpu(op.name, x.device(),
                          kernels::DrawDropout{x.numel(), x.dtype(), p_kept, scale.toDouble()},
                          {detail::writes(y), generator.impl().operand(detail::Access::kReadWrite),
                           detail::writes(kept), detail::reads(x)});
    return y;
  }
  Tensor backward(const Tensor& grad, const Tensor& kept) const {
    return detail::apply(kDropout, {grad, kept, scale});
  }
  const Scalar* number(size_t input) const { return input == 2 ? &scale : nullptr; }
};

Tensor drop(Destination to, const Tensor& x, double p, bool train, bool whole_channels) {
  const detail::Elementwise& operation = whole_channels ? kFeatureDropout : kDropout;
  const char* name = operation.name;
  const ScalarType dtype = x.impl(name).dtype;
  SPOOLGRAD_REQUIRE(p >= 0 && p <= 1, name, "the probability is ", p, " but must lie in [0, 1]");
  if (!train || p == 0 || x.numel() == 0) return x;
  detail::check_floating(name, dtype, "convert the input with to()");
  // A call that is refused must not have used up random numbers.
  if (to.kind == Destination::kInPlace) detail::check_writable(name, to, {x});

  const Tensor kept = make_mask(name, x, whole_channels);
  if (p == 1) return detail::apply(operation, {x, kept.zero_(), Scalar(0)}, to);
  // PyTorch divides in the tensor's precision.
  const Scalar scale = dtype == kFloat64 ? 1 / (1 - p) : 1 / static_cast<float>(1 - p);
  if (x.is_cuda() && to.kind == Destination::kNew && !whole_channels && detail::is_dense(x)) {
    return run(DrawAndDrop{1 - p, scale}, x, kept, scale);
  }
  return detail::apply(operation, {x, kept.bernoulli_(1 - p), scale}, to);
}

}  // namespace

Tensor dropout(const Tensor& input, double p, bool train) {
  return drop({}, input, p, train, false);
}
Tensor& dropout_(Tensor& self, double p, bool train) {
  return self = drop(Destination::in_place(self), self, p, train, false);
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  return drop({}, input, p, train, true);
}
Tensor& feature_dropout_(Tensor& self, double p, bool train) {
  return self = drop(Destination::in_place(self), self, p, train, true);
}

}  // namespace spoolgrad
