#include <spoolgrad/nn/utils.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <vector>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "core/src/observer.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/reduce/vector_norm.h"

namespace spoolgrad::nn::utils {
namespace {

using detail::ScaledNorm;
using Tensors = std::vector<Tensor>;

/// Each gradient that has elements, once and with no history. All of them can be written.
Tensors gradients_of(const char* operation, TensorList parameters) {
  Tensors gradients;
  gradients.reserve(parameters.size());
  std::unordered_set<const detail::TensorImpl*> seen(parameters.size());
  for (const Tensor& parameter : parameters) {
    SPOOLGRAD_REQUIRE(parameter.defined(), operation, "a parameter is undefined");
    const Tensor& gradient = parameter.grad();
    if (gradient.numel() == 0 || !seen.insert(&gradient.impl()).second) continue;
    SPOOLGRAD_REQUIRE(detail::is_differentiable(gradient.dtype()), operation, "a gradient is ",
                      gradient.dtype(), "; it must be floating or complex");
    gradients.push_back(gradient.detach());
    detail::check_writable(operation, detail::Destination::in_place(gradients.back()), {});
  }
  return gradients;
}

/// The norm of the gradients' norms. That of 16-bit ones is float32.
ScaledNorm total_norm(const char* operation, const Tensors& gradients, double max_norm,
                      double norm_type) {
  SPOOLGRAD_REQUIRE(max_norm >= 0, operation, "max_norm cannot be negative or NaN, but it is ",
                    max_norm);
  SPOOLGRAD_REQUIRE(!std::isnan(norm_type), operation, "norm_type is NaN");
  if (gradients.empty()) return {zeros({}), ones({})};

  Tensors lengths, scales;
  for (const Tensor& gradient : gradients) {
    const ScaledNorm own = detail::scaled_norm(gradient, norm_type);
    lengths.push_back(own.length.to(gradients.front().device()));
    scales.push_back(own.scale.to(gradients.front().device()));
  }
  const Tensor all_scales = stack(scales);
  const Tensor common = all_scales.min();
  const ScaledNorm total = detail::scaled_norm(stack(lengths) * (common / all_scales), norm_type);
  return {total.length, total.scale * common};
}

/// Multiplies by min(max_norm / norm, 1). A factor that would underflow is applied as two.
void scale_down(const Tensors& gradients, const ScaledNorm& norm, double max_norm) {
  constexpr double kEpsilon = 1e-6;
  if (std::isinf(max_norm) || gradients.empty()) return;
  const ScalarType dtype = norm.length.dtype();
  const double down = detail::scale_down_of(dtype);
  Tensor first, second;
  {
    const detail::InnerSteps inner;
    const auto factor_after = [&](const Tensor& scale) {
      return max_norm / (norm.length * (scale / norm.scale)).add(scale, kEpsilon);
    };
    first = ones_like(norm.scale);
    first.masked_fill_(factor_after(first) < detail::smallest_normal_of(dtype), down);
    second = factor_after(first).minimum(first.reciprocal());
  }
  for (const Tensor& gradient : gradients) {
    const Device device = gradient.device();
    detail::apply<formulas::Addcmul>({Scalar(-0.0), gradient, second.to(device), first.to(device)},
                                     detail::Destination::in_place(gradient));
  }
}

}  // namespace

double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type,
                       bool error_if_nonfinite) {
  constexpr const char* kOperation = "clip_grad_norm_";
  const Tensors gradients = gradients_of(kOperation, parameters);
  const ScaledNorm norm = total_norm(kOperation, gradients, max_norm, norm_type);
  const auto value = (norm.length.to(kFloat64) / norm.scale).item<double>();
  SPOOLGRAD_REQUIRE(!error_if_nonfinite || std::isfinite(value), kOperation,
                    "the norm of the gradients is ", value, ", so they cannot be clipped");
  scale_down(gradients, norm, max_norm);
  return value;
}

Tensor clip_grad_norm_async_(TensorList parameters, double max_norm, double norm_type) {
  constexpr const char* kOperation = "clip_grad_norm_async_";
  const Tensors gradients = gradients_of(kOperation, parameters);
  const ScaledNorm norm = total_norm(kOperation, gradients, max_norm, norm_type);
  Tensor value = norm.length / norm.scale;
  scale_down(gradients, norm, max_norm);
  return value;
}

void clip_grad_value_(TensorList parameters, double clip_value) {
  SPOOLGRAD_REQUIRE(clip_value >= 0, "clip_grad_value_",
                    "clip_value cannot be negative or NaN, but it is ", clip_value);
  const Tensors gradients = gradients_of("clip_grad_value_", parameters);
  for (const Tensor& gradient : gradients) {
    SPOOLGRAD_REQUIRE(!gradient.is_complex(), "clip_grad_value_", "a gradient is ",
                      gradient.dtype(), ", which has no order; use clip_grad_norm_");
  }
  for (const Tensor& gradient : gradients) gradient.clamp_(-clip_value, clip_value);
}

Tensor parameters_to_vector(TensorList parameters) {
  SPOOLGRAD_REQUIRE(!parameters.empty(), "parameters_to_vector", "there are no parameters");
  Tensors flat;
  flat.reserve(parameters.size());
  for (const Tensor& parameter : parameters) {
    flat.push_back(parameter.reshape({parameter.impl("parameters_to_vector").numel}));
  }
  return cat(flat);
}

void vector_to_parameters(const Tensor& vec, TensorList parameters) {
  constexpr const char* kOperation = "vector_to_parameters";
  int64_t total = 0;
  for (const Tensor& parameter : parameters) {
    total += parameter.impl(kOperation).numel;
    SPOOLGRAD_REQUIRE(parameter.is_leaf(), kOperation, "a parameter ", parameter.sizes(),
                      " is not a leaf");
  }
  SPOOLGRAD_REQUIRE(vec.impl(kOperation).numel == total && vec.dim() == 1, kOperation,
                    "the parameters need a vector [", total, "], but this is ", vec.sizes());

  const Tensor elements = vec.detach().contiguous();
  Tensors pieces;
  pieces.reserve(parameters.size());
  int64_t start = 0;
  for (const Tensor& parameter : parameters) {
    const Tensor piece = elements.narrow(0, start, parameter.numel()).view(parameter.sizes());
    pieces.push_back(piece.to(parameter.device(), parameter.dtype()));
    start += parameter.numel();
  }
  for (size_t i = 0; i < pieces.size(); ++i) parameters[i].set_data(pieces[i]);
}

Tensor rnn::pad_sequence(TensorList sequences, bool batch_first, double padding_value,
                         std::string_view padding_side) {
  SPOOLGRAD_REQUIRE(!sequences.empty(), "pad_sequence", "there are no sequences");
  SPOOLGRAD_REQUIRE(padding_side == "right" || padding_side == "left", "pad_sequence",
                    "padding_side must be \"right\" or \"left\", not \"", padding_side, "\"");
  int64_t longest = 0;
  for (const Tensor& sequence : sequences) {
    SPOOLGRAD_REQUIRE(!sequence.impl("pad_sequence").sizes.empty(), "pad_sequence",
                      "a sequence is 0-dim");
    longest = std::max(longest, sequence.size(0));
  }
  Tensors padded = sequences.vec();
  for (Tensor& sequence : padded) {
    // The widths start at the last dimension, so time has the last pair.
    std::vector<int64_t> widths(2 * sequence.dim());
    widths[widths.size() - (padding_side == "left" ? 2 : 1)] = longest - sequence.size(0);
    sequence = constant_pad_nd(sequence, widths, padding_value);
  }
  return stack(padded, batch_first ? 0 : 1);
}

}  // namespace spoolgrad::nn::utils
