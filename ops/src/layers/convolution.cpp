#include <spoolgrad/ops/convolution.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/views.h>

#include <array>

#include "ops/src/autocast.h"
#include "ops/src/layers/conv_call.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Convolution;
using kernels::Slide;

/// The two parts that `computed` is made from.
std::array<Convolution::Part, 2> factors_of(Convolution::Part computed) {
  return {computed == Convolution::kImage ? Convolution::kFeatures : Convolution::kImage,
          computed == Convolution::kWeight ? Convolution::kFeatures : Convolution::kWeight};
}

/// An image or features as [batch, channel, pixel].
Tensor by_channel(const Tensor& tensor, const Convolution& shape) {
  const bool is_image = shape.computed == Convolution::kImage;
  return tensor.reshape({shape.batch, shape.groups * (is_image ? shape.inputs : shape.outputs),
                         is_image ? shape.image_pixels() : shape.feature_pixels()});
}

constexpr const char* kOneChannel = "Shown for one channel and a stride of 1.";

/// By the part that is computed.
constexpr Op kConvolutionOps[] = {
    {"conv_transpose", "x W b", "y[q] = Σₖ x[q − k] · W[k] + b",
     "∇x[p] = Σₖ ∇y[p + k] · W[k]\n∇W[k] = Σₚ ∇y[p + k] · x[p]\n∇b = Σₚ ∇y[p]", kOneChannel},
    {"conv_weight_gradient", "x g", "y[k] = Σₚ g[p] · x[p + k]",
     "∇x[q] = Σₖ g[q − k] · ∇y[k]\n∇g[p] = Σₖ x[p + k] · ∇y[k]", kOneChannel},
    {"conv", "x W b", "y[p] = Σₖ x[p + k] · W[k] + b",
     "∇x[q] = Σₖ ∇y[q − k] · W[k]\n∇W[k] = Σₚ ∇y[p] · x[p + k]\n∇b = Σₚ ∇y[p]", kOneChannel}};

/// Forward, input gradient and weight gradient are one kernel, which computes any of the image, the
/// weight and the features from the other two.
struct Convolve {
  static constexpr Saves saves_first = kSecond, saves_second = kFirst;
  const char* name;
  Convolution shape;
  const Op& op = kConvolutionOps[shape.computed];
  void list(Attributes& attributes) const {
    list_window(attributes, shape.rows, shape.columns);
    attributes.add("groups", shape.groups);
  }

  /// `first` and `second` are the factors_of() the computed part.
  Tensor forward(const Tensor& first, const Tensor& second, const Tensor& bias,
                 IntArrayRef sizes) const {
    const Device device = first.device();
    Tensor y = make_tensor(name, sizes, shape.dtype, device);
    // With an empty factor every sum is 0. If y has elements it is a gradient, so there is no bias.
    if (first.numel() == 0 || second.numel() == 0) return y.zero_();

    const Tensor dense[] = {row_major(first), row_major(second)};
    Operand parts[3];
    for (const int i : {0, 1}) parts[factors_of(shape.computed)[i]] = reads(dense[i]);
    parts[shape.computed] = writes(y);
    const int64_t scratch_size = device.is_cpu() ? cpu::scratch_size(shape) : 0;
    const Tensor scratch =
        scratch_size > 0 ? make_tensor(name, {scratch_size}, shape.dtype, device) : Tensor();
    launch(name, device, shape,
           {parts[0], parts[1], parts[2], reads(row_major(bias)), writes(scratch)});
    return y;
  }

  /// Each gradient is the same kernel with the roles swapped: `grad` stands in for the result, and
  /// the input that needs a gradient is the part to compute.
  void backward(Step& step) const {
    const std::array<Convolution::Part, 2> factors = factors_of(shape.computed);
    const Tensor grad = step.grad().contiguous();
    // Two sums, so that the long one reads memory in order.
    if (step.needs(2))
      step.give(2, by_channel(grad, shape).sum(2, false, compute_dtype(shape.dtype)).sum(0));
    for (const size_t i : {1, 0}) {
      if (!step.needs(i)) continue;
      Tensor known[3];
      known[shape.computed] = grad;
      known[factors[1 - i]] = step.saved(1 - i);
      Convolution derivative = shape;
      derivative.computed = factors[i];
      const auto [first, second] = factors_of(factors[i]);
      step.give(i, run(Convolve{name, derivative}, known[first], known[second], Tensor(),
                       step.input(i).sizes));
    }
  }
};

}  // namespace

ConvCall::ConvCall(const char* operation, int64_t dims, Convolution::Part computed,
                   const Tensor& given_input, const Tensor& given_weight,
                   const std::optional<Tensor>& given_bias, int64_t groups)
    : in(operation, given_input, dims),
      input(given_input),
      weight(given_weight),
      bias(given_bias.value_or(Tensor())) {
  for (const Tensor* other : {&weight, bias.defined() ? &bias : &weight}) {
    common_device(operation, {input, *other});
    check_same_dtype(operation, input, *other);
  }
  if (!input.is_complex()) check_floating(operation, input.dtype());
  SPOOLGRAD_REQUIRE(weight.dim() == dims + 2 && weight.numel() > 0, operation, "the weight ",
                    weight.sizes(), " must have ", dims + 2, " dimensions, and none of size 0");
  SPOOLGRAD_REQUIRE(groups > 0 && weight.size(0) % groups == 0, operation, "groups is ", groups,
                    ", but must be positive and divide the first size of the weight ",
                    weight.sizes());
  shape = {computed,       compute_dtype(input.dtype()), in.batch, groups,
           weight.size(1), weight.size(0) / groups,      {},       {}};

  const bool is_transposed = computed == Convolution::kImage;
  const int64_t expected = groups * (is_transposed ? shape.outputs : shape.inputs);
  channels = groups * (is_transposed ? shape.inputs : shape.outputs);
  SPOOLGRAD_REQUIRE(in.channels == expected, operation, "input ", input.sizes(), " has ",
                    in.channels, " channels but the weight ", weight.sizes(),
                    groups > 1 ? str(" in ", groups, " groups") : "", " expects ", expected);
  SPOOLGRAD_REQUIRE(!bias.defined() || bias.sizes() == IntArrayRef(channels), operation,
                    "the bias is ", bias.sizes(), " but there are ", channels, " output channels");
}

void ConvCall::set_slides(IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation) {
  const PerAxis taps = in.per_axis("the kernel's size", weight.sizes().slice(2), 1);
  const PerAxis strides = in.per_axis("stride", stride, 1);
  const PerAxis paddings = in.per_axis("padding", padding, 0);
  const PerAxis dilations = in.per_axis("dilation", dilation, 1);
  for (const int axis : {0, 1, kDepthAxis}) {
    slide(axis) = {.taps = taps[axis],
                   .stride = strides[axis],
                   .padding = paddings[axis],
                   .dilation = dilations[axis]};
  }
}

ConvCall& ConvCall::forward(IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation) {
  set_slides(stride, padding, dilation);
  for (const int axis : {0, 1, kDepthAxis}) {
    Slide& s = slide(axis);
    s.input = in.extent[axis];
    const int64_t padded = s.input + 2 * s.padding;
    SPOOLGRAD_REQUIRE(s.reach() <= padded, in.operation, "the weight ", weight.sizes(), " spans ",
                      s.reach(), " elements where input ", input.sizes(), " has only ", padded,
                      " with its padding; pad more or use a smaller kernel");
    s.output = (padded - s.reach()) / s.stride + 1;
  }
  sizes = in.result_sizes(channels, shape.rows.output, shape.columns.output, depth.output);
  return *this;
}

ConvCall& ConvCall::forward_padded_by_name(IntArrayRef stride, std::string_view padding,
                                           IntArrayRef dilation) {
  if (padding == "valid") return forward(stride, 0, dilation);
  SPOOLGRAD_REQUIRE(padding == "same", in.operation, "the padding \"", padding,
                    R"(" is neither "valid" nor "same")");
  set_slides(stride, 0, dilation);
  for (const int axis : {0, 1, kDepthAxis}) {
    Slide& s = slide(axis);
    SPOOLGRAD_REQUIRE(s.stride == 1, in.operation, "the padding \"same\" needs a stride of 1, not ",
                      stride);
    s.padding = (s.reach() - 1) / 2;  // an odd one goes to the far end
    s.input = s.output = in.extent[axis];
  }
  sizes = in.result_sizes(channels, shape.rows.output, shape.columns.output, depth.output);
  return *this;
}

ConvCall& ConvCall::transposed(IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                               IntArrayRef dilation) {
  set_slides(stride, padding, dilation);
  const PerAxis extra = in.per_axis("output_padding", output_padding, 0);
  for (const int axis : {0, 1, kDepthAxis}) {
    Slide& s = slide(axis);
    SPOOLGRAD_REQUIRE(extra[axis] < s.stride || extra[axis] < s.dilation, in.operation,
                      "output_padding ", output_padding, " must be less than the stride ", stride,
                      " or the dilation ", dilation);
    s.output = in.extent[axis];
    s.input = (s.output - 1) * s.stride + s.reach() + extra[axis] - 2 * s.padding;
    SPOOLGRAD_REQUIRE(s.input > 0, in.operation, "the padding ", padding,
                      " leaves nothing of the result for input ", input.sizes(), " and weight ",
                      weight.sizes());
  }
  sizes = in.result_sizes(channels, shape.rows.input, shape.columns.input, depth.input);
  return *this;
}

Tensor ConvCall::convolve() const {
  Convolve operation{in.operation, shape};
  const IntArrayRef result = sizes;
  const ScalarType dtype = input.dtype();
  if (is_16_bit_float(dtype) && input.is_cpu()) {
    const Tensor wide[] = {widened(input), widened(weight), widened(bias)};
    return run(operation, wide[0], wide[1], wide[2], result).to(dtype);
  }
  operation.shape.dtype = toRealValueType(dtype);
  if (!isComplexType(dtype)) return run(operation, input, weight, bias, result);

  const auto times_weight = [&](const Tensor& a, const Tensor& b, const Tensor& offset) {
    return run(operation, a, real(weight), offset, result)
        .add(run(operation, b, imag(weight), Tensor(), result));
  };
  const bool biased = bias.defined();
  return complex(times_weight(real(input), imag(input).neg(), biased ? real(bias) : bias),
                 times_weight(imag(input), real(input), biased ? imag(bias) : bias));
}

Tensor convolve_padded_by_name(int64_t dims, const Tensor& input, const Tensor& weight,
                               const std::optional<Tensor>& bias, IntArrayRef stride,
                               std::string_view padding, IntArrayRef dilation, int64_t groups) {
  const char* operation = dims == 1 ? "conv1d" : "conv2d";
  const Autocast cast{kLower};
  return ConvCall(operation, dims, Convolution::kFeatures, cast(input), cast(weight), cast(bias),
                  groups)
      .forward_padded_by_name(stride, padding, dilation)
      .convolve();
}

}  // namespace detail

using detail::ConvCall;
using kernels::Convolution;

Tensor conv1d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  const Autocast cast{kLower};
  return ConvCall("conv1d", 1, Convolution::kFeatures, cast(input), cast(weight), cast(bias),
                  groups)
      .forward(stride, padding, dilation)
      .convolve();
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  const Autocast cast{kLower};
  return ConvCall("conv2d", 2, Convolution::kFeatures, cast(input), cast(weight), cast(bias),
                  groups)
      .forward(stride, padding, dilation)
      .convolve();
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, IntArrayRef stride, IntArrayRef padding,
                        IntArrayRef output_padding, int64_t groups, IntArrayRef dilation) {
  const Autocast cast{kLower};
  return ConvCall("conv_transpose1d", 1, Convolution::kImage, cast(input), cast(weight), cast(bias),
                  groups)
      .transposed(stride, padding, output_padding, dilation)
      .convolve();
}

Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, IntArrayRef stride, IntArrayRef padding,
                        IntArrayRef output_padding, int64_t groups, IntArrayRef dilation) {
  const Autocast cast{kLower};
  return ConvCall("conv_transpose2d", 2, Convolution::kImage, cast(input), cast(weight), cast(bias),
                  groups)
      .transposed(stride, padding, output_padding, dilation)
      .convolve();
}

}  // namespace spoolgrad
