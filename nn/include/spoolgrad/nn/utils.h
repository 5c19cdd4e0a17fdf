#pragma once

#include <spoolgrad/core/tensor.h>

#include <string_view>

// A list of parameters is a vector, a braced list, or one tensor.

namespace spoolgrad::nn::utils {

/// Scales the gradients so that their norm, as one long vector, is at most `max_norm`, and returns
/// the norm that they had. Tied weights count once.
double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type = 2,
                       bool error_if_nonfinite = false);

/// The same, but the norm is a 0-dim tensor. The host reads nothing, so this can be replayed.
Tensor clip_grad_norm_async_(TensorList parameters, double max_norm, double norm_type = 2);

/// Clamps each element of the gradients to [-clip_value, clip_value].
void clip_grad_value_(TensorList parameters, double clip_value);

/// The elements of all parameters, end to end in a new vector.
Tensor parameters_to_vector(TensorList parameters);

/// The reverse. As in PyTorch, the parameters then share the memory of `vec`; where their dtype or
/// device is another, they keep that and get a copy.
void vector_to_parameters(const Tensor& vec, TensorList parameters);

namespace rnn {
/// Stacks sequences [time, ...] as [time, batch, ...], filling the short ones on the "right" or
/// "left".
Tensor pad_sequence(TensorList sequences, bool batch_first = false, double padding_value = 0,
                    std::string_view padding_side = "right");
}  // namespace rnn

}  // namespace spoolgrad::nn::utils
