#include <spoolgrad/ops/norm.h>

#include "ops/src/lane/moments.h"
#include "ops/src/layers/norm.h"
#include "ops/src/operation.h"

// Batch and instance norm: the two that track running statistics.

namespace spoolgrad {
namespace detail {
namespace {

void check_running(const NormCall& call, const RunningStatistics& running, bool measures) {
  const char* name = call.name;
  const int64_t channels = call.input.size(1);
  call.check_companion("running_mean", running.mean, channels);
  call.check_companion("running_var", running.variance, channels);
  SPOOLGRAD_REQUIRE(running.mean.defined() == running.variance.defined(), name,
                    "give both running_mean and running_var, or neither");
  SPOOLGRAD_REQUIRE(measures || running.mean.defined(), name,
                    "evaluation needs running_mean and running_var");
  SPOOLGRAD_REQUIRE(!is_recorded({running.mean, running.variance}), name,
                    "the running statistics cannot require grad; detach() them");
  if (!measures || !running.mean.defined()) return;

  // Check everything before the first write, so that an error leaves the statistics unchanged.
  check_writable(name, Destination::in_place(running.mean), {});
  check_writable(name, Destination::in_place(running.variance), {});
  if (running.momentum && !running.batches.defined()) return;
  common_device(name, {call.input, running.batches});
  SPOOLGRAD_REQUIRE(running.batches.dim() == 0 && running.batches.dtype() == kInt64, name,
                    "num_batches_tracked must be a 0-dim int64 tensor, not ",
                    running.batches.dtype(), " ", running.batches.sizes());
}

// The count of batches stays in a tensor, so that a replayed step reads its current value.
void update_running(const RunningStatistics& running, const Tensor& statistics,
                    const kernels::NormShape& shape) {
  const NoGradGuard no_grad;
  if (running.batches.defined()) running.batches.add_(1);
  if (!statistics.defined()) return;

  const Tensor average =
      shape.sets() == shape.groups
          ? statistics
          : statistics.view({kernels::kMomentRows, shape.samples, shape.groups}).mean(1);
  const auto count = static_cast<double>(shape.set_size());
  const Tensor mean =
      average.select(0, kernels::kCenterRow).add(average.select(0, kernels::kResidualRow));
  const Tensor unbiased = average.select(0, kernels::kVarianceRow).mul(count / (count - 1));
  const auto move_by = [&](const auto& share) {
    running.mean.lerp_(mean, share);
    running.variance.lerp_(unbiased, share);
  };
  if (running.momentum) return move_by(Scalar(*running.momentum));
  move_by(running.batches.to(statistics.dtype()).reciprocal());
}

// With the statistics given, a norm is one multiplication and one addition for each element.
Tensor apply_running(const NormCall& call, const RunningStatistics& running,
                     const kernels::NormShape& shape) {
  const Tensor& x = call.input;
  const ScalarType dtype = compute_dtype(x.dtype());
  Tensor scale = running.variance.to(dtype).add(call.eps).rsqrt();
  if (call.weight.defined()) scale = scale.mul(call.weight);
  Tensor shift = running.mean.neg().mul(scale);
  if (call.bias.defined()) shift = shift.add(call.bias);

  Dims per_channel(x.sizes().size() - 1, 1);
  per_channel[0] = x.size(1);
  // Broadcasting along short rows is slow, so for small images the numbers are expanded first.
  const bool expands = shape.samples > 4 && shape.positions < 128;
  const auto spread = [&](const Tensor& numbers) {
    const Tensor column = numbers.view(per_channel);
    return expands ? column.expand(x.sizes().slice(1)).contiguous() : column;
  };
  Tensor y = spread(shift).addcmul(x, spread(scale)).to(x.dtype());
  report_function("running_norm", {x, call.weight, call.bias, running.mean, running.variance}, y,
                  "eps", call.eps);
  return y;
}

Tensor or_undefined(const std::optional<Tensor>& tensor) { return tensor.value_or(Tensor()); }

}  // namespace

Tensor normalise_channels(const NormCall& call, bool across_samples, bool measures,
                          const RunningStatistics& running) {
  kernels::NormShape shape = check_channels(call);
  shape.across_samples = across_samples;
  check_running(call, running, measures);
  if (!measures) return apply_running(call, running, shape);

  SPOOLGRAD_REQUIRE(shape.set_size() != 1, call.name, "the input ", call.input.sizes(),
                    " has a single element for each channel, which has no variance; ",
                    across_samples ? "train on a larger batch, or switch to eval()"
                                   : "it needs more than one spatial position");
  const auto [result, saved] = normalise(across_samples ? kBatchNorm : kInstanceNorm, call, shape);
  if (running.mean.defined()) update_running(running, saved[0], shape);
  return result;
}

}  // namespace detail

using detail::or_undefined;

Tensor batch_norm(const Tensor& input, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                  const std::optional<Tensor>& running_var, bool training, double momentum,
                  double eps, bool /*cudnn_enabled*/) {
  return detail::normalise_channels(
      {"batch_norm", input, or_undefined(weight), or_undefined(bias), eps}, true, training,
      {or_undefined(running_mean), or_undefined(running_var), momentum, {}});
}

Tensor instance_norm(const Tensor& input, const std::optional<Tensor>& weight,
                     const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                     const std::optional<Tensor>& running_var, bool use_input_stats,
                     double momentum, double eps, bool /*cudnn_enabled*/) {
  return detail::normalise_channels(
      {"instance_norm", input, or_undefined(weight), or_undefined(bias), eps}, false,
      use_input_stats, {or_undefined(running_mean), or_undefined(running_var), momentum, {}});
}

}  // namespace spoolgrad
