#include "ops/src/layers/norm.h"

#include <spoolgrad/ops/norm.h>

#include <cmath>
#include <limits>
#include <utility>

#include "autograd/src/engine/leaf.h"
#include "ops/src/autocast.h"
#include "ops/src/lane/moments.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

// The numbers of the inputs, and of what is saved.
enum : uint8_t { kNormInput, kWeight, kBias };
enum : uint8_t { kSavedInput, kSavedWeight, kSavedStatistics };

/// The derivative in public operations, which can be differentiated again.
void composed_norm_backward(Step& step, const kernels::Norm& norm) {
  const kernels::NormShape& shape = norm.shape;
  const auto arranged = [&](const Tensor& tensor) {
    return tensor.reshape({shape.samples, shape.groups, shape.channels, shape.positions});
  };
  const auto set_mean = [&](const Tensor& tensor) {
    return tensor.mean({shape.across_samples ? 0 : 2, 3}, true);
  };
  const auto centered = [&](const Tensor& tensor) {
    return norm.centered ? tensor.sub(set_mean(tensor)) : tensor;
  };
  const auto give = [&](size_t input, const Tensor& gradient) {
    step.give(input, gradient.reshape(step.input(input).sizes));
  };

  const auto statistic = [&](kernels::MomentRow row) {
    return step.saved(kSavedStatistics).select(0, row).view({-1, shape.groups, 1, 1});
  };

  // z is invariant to shifting and scaling x, if eps is scaled too. Reuse forward's shift and
  // scale, which bring x near 1 and so avoid cancellation and overflow.
  const Tensor factor = statistic(kernels::kScaleRow);
  const Tensor halves =
      arranged(step.saved(kSavedInput)).mul(0.5).sub(statistic(kernels::kCenterRow), 0.5);
  const Tensor distance = centered(halves.mul(factor.mul(2)));
  const Tensor scale =
      set_mean(distance.square()).add(factor.mul(std::sqrt(norm.eps)).square()).rsqrt();
  const Tensor z = distance.mul(scale);
  Tensor grad = arranged(step.grad());
  if (step.needs(kWeight)) give(kWeight, grad.mul(z).sum({0, 3}));
  if (step.needs(kBias)) give(kBias, grad.sum({0, 3}));
  if (!step.needs(kNormInput)) return;
  if (const Tensor weight = step.saved(kSavedWeight); weight.defined()) {
    grad = grad.mul(weight.reshape({shape.groups, shape.channels, 1}));
  }
  give(kNormInput, centered(grad).sub(z.mul(set_mean(grad.mul(z)))).mul(scale.mul(factor)));
}

void fused_norm_backward(Step& step, const kernels::Norm& norm) {
  const char* name = "norm_backward";
  const Tensor x = row_major(step.saved(kSavedInput));
  const kernels::NormBackward kernel{norm, x.is_cuda() && !norm.shape.has_one_weight()};
  const Tensor weight = row_major(step.saved(kSavedWeight));
  const Tensor grad = row_major(step.take_grad());
  const auto make = [&](IntArrayRef sizes) {
    return make_tensor(name, sizes, norm.dtype, x.device());
  };

  Tensor x_grad;
  if (step.needs(kNormInput))
    x_grad = is_exclusive(grad) && !kernel.is_one_block ? grad : make(x.sizes());
  Tensor weight_sums;
  Tensor bias_sums;
  if (step.needs(kWeight) || step.needs(kBias)) {
    // Backward adds the blocks up, as it does for any dimension that was broadcast.
    Dims sizes;
    if (kernel.blocks() > 1) sizes.push_back(kernel.blocks());
    for (const int64_t size : step.input(step.needs(kWeight) ? kWeight : kBias).sizes) {
      sizes.push_back(size);
    }
    weight_sums = make(sizes);
    bias_sums = make(sizes);
  }
  launch(name, x.device(), kernel,
         {writes(x_grad), writes(weight_sums), writes(bias_sums), reads(x), reads(grad),
          reads(step.saved(kSavedStatistics)), reads(weight)});
  if (step.needs(kNormInput)) step.give(kNormInput, std::move(x_grad));
  if (step.needs(kWeight)) step.give(kWeight, std::move(weight_sums));
  if (step.needs(kBias)) step.give(kBias, std::move(bias_sums));
}

constexpr Op norm_op(const char* name, const char* note) {
  return {name, "x w b", "z = (x − mean(x)) / σ,  σ = √(var(x) + ε)\ny = z · w + b",
          "∇x = (g − mean(g) − z · mean(g · z)) / σ,  g = ∇y · w\n∇w = Σ ∇y · z\n∇b = Σ ∇y", note};
}
constexpr Op kLayerNorm = norm_op("layer_norm", "Means run over the last dimensions.");
constexpr Op kGroupNorm =
    norm_op("group_norm", "Means run over a group of channels in one sample.");
constexpr Op kRmsNorm{"rms_norm", "x w", "z = x / σ,  σ = √(mean(x²) + ε)\ny = z · w",
                      "∇x = (g − z · mean(g · z)) / σ,  g = ∇y · w\n∇w = Σ ∇y · z"};

/// All five norms share one forward and one backward kernel.
struct Normalise {
  static constexpr Saves saves = kFirst, saves_first = kSecond;
  static constexpr bool widens = true;
  const Op& op;
  const char* name;
  kernels::Norm kernel;
  bool is_empty;
  SPOOLGRAD_ATTRIBUTES(kernel.eps, kernel.shape.groups, kernel.shape.channels)

  WithSaved<1> forward(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
    Tensor y = make_tensor(name, x.sizes(), kernel.dtype, x.device());
    if (is_empty) return {y, {}};
    Tensor statistics =
        make_tensor(name, {kernels::kMomentRows, kernel.shape.sets()}, kernel.dtype, x.device());
    launch(name, x.device(), kernel,
           {writes(y), writes(statistics), reads(row_major(x)), reads(row_major(weight)),
            reads(row_major(bias))});
    return {std::move(y), {std::move(statistics)}};
  }
  void save(Entry& entry, Inputs inputs, const WithSaved<1>& outcome) const {
    if (!is_empty) save_declared<Normalise>(entry, inputs, outcome);
  }
  void backward(Step& step) const {
    is_empty ? give_zeros(step) : composed_norm_backward(step, kernel);
  }
  void fused_backward(Step& step) const {
    is_empty ? give_zeros(step) : fused_norm_backward(step, kernel);
  }
};

Tensor normalise_last(const Op& op, const NormCall& call, IntArrayRef last) {
  call.check_input();
  const IntArrayRef sizes = call.input.sizes();
  SPOOLGRAD_REQUIRE(!last.empty(), call.name, "normalized_shape needs at least one size");
  SPOOLGRAD_REQUIRE(last.size() <= sizes.size() && sizes.slice(sizes.size() - last.size()) == last,
                    call.name, "the input ", sizes, " does not end with normalized_shape ", last);
  call.check_companion("weight", call.weight, last);
  call.check_companion("bias", call.bias, last);
  const int64_t rows = checked_numel(call.name, sizes.slice(0, sizes.size() - last.size()));
  return normalise(op, call, {rows, 1, checked_numel(call.name, last), 1}).result;
}

}  // namespace

constinit const Op kBatchNorm =
    norm_op("batch_norm", "Means run over a channel in the whole batch.");
constinit const Op kInstanceNorm =
    norm_op("instance_norm", "Means run over one channel of one sample.");

void NormCall::check_input() const {
  check_floating(name, input.impl(name).dtype, "convert the input with to()");
  SPOOLGRAD_REQUIRE(eps >= 0, name, "eps is ", eps, " but must be 0 or more");
}

void NormCall::check_companion(const char* role, const Tensor& tensor, IntArrayRef sizes) const {
  if (!tensor.defined()) return;
  common_device(name, {input, tensor});
  SPOOLGRAD_REQUIRE(tensor.sizes() == sizes, name, "the input ", input.sizes(), " needs a ", role,
                    " of ", sizes, " but got ", tensor.sizes());
  SPOOLGRAD_REQUIRE(
      tensor.dtype() == input.dtype() || tensor.dtype() == compute_dtype(input.dtype()), name,
      "the input is ", input.dtype(), " but the ", role, " is ", tensor.dtype(),
      "; convert one with to()");
}

kernels::NormShape check_channels(const NormCall& call) {
  call.check_input();
  const IntArrayRef sizes = call.input.sizes();
  SPOOLGRAD_REQUIRE(sizes.size() >= 2, call.name, "expected [batch, channels, ...] but got ",
                    sizes);
  call.check_companion("weight", call.weight, sizes[1]);
  call.check_companion("bias", call.bias, sizes[1]);
  return {sizes[0], sizes[1], 1, checked_numel(call.name, sizes.slice(2))};
}

WithSaved<1> normalise(const Op& op, const NormCall& call, const kernels::NormShape& shape) {
  const auto& [name, x, weight, bias, eps] = call;
  const kernels::Norm kernel{shape, /*centered=*/&op != &kRmsNorm, eps, compute_dtype(x.dtype())};
  return run(Normalise{op, name, kernel, x.numel() == 0}, x, weight, bias);
}

}  // namespace detail

Tensor layer_norm(const Tensor& input, IntArrayRef normalized_shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  double eps, bool /*cudnn_enable*/) {
  if (const Autocast cast{kWidenOnGpu}) {
    return layer_norm(cast(input), normalized_shape, cast(weight), cast(bias), eps);
  }
  return detail::normalise_last(
      detail::kLayerNorm,
      {"layer_norm", input, weight.value_or(Tensor()), bias.value_or(Tensor()), eps},
      normalized_shape);
}

Tensor rms_norm(const Tensor& input, IntArrayRef normalized_shape,
                const std::optional<Tensor>& weight, std::optional<double> eps) {
  if (const Autocast cast{kWidenOnGpu}) {
    return rms_norm(cast(input), normalized_shape, cast(weight), eps);
  }
  const double spacing = input.impl("rms_norm").dtype == kFloat64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  return detail::normalise_last(
      detail::kRmsNorm,
      {"rms_norm", input, weight.value_or(Tensor()), Tensor(), eps.value_or(spacing)},
      normalized_shape);
}

Tensor group_norm(const Tensor& input, int64_t num_groups, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, double eps, bool /*cudnn_enabled*/) {
  if (const Autocast cast{kWidenOnGpu}) {
    return group_norm(cast(input), num_groups, cast(weight), cast(bias), eps);
  }
  const detail::NormCall call{"group_norm", input, weight.value_or(Tensor()),
                              bias.value_or(Tensor()), eps};
  kernels::NormShape shape = detail::check_channels(call);
  SPOOLGRAD_REQUIRE(num_groups > 0 && input.size(1) % num_groups == 0, "group_norm", "the ",
                    input.size(1), " channels of the input ", input.sizes(), " do not divide into ",
                    num_groups, " groups");
  shape.groups = num_groups;
  shape.channels = input.size(1) / num_groups;
  return detail::normalise(detail::kGroupNorm, call, shape).result;
}

}  // namespace spoolgrad
