#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>
#include <spoolgrad/ops/attention.h>

#include <cstdint>
#include <tuple>
#include <utility>

namespace spoolgrad::nn {

/// The additive mask that hides later positions.
using spoolgrad::causal_mask;

namespace functional {

/// The additive mask that hides later positions.
using spoolgrad::causal_mask;
/// Attention for heads that are already split.
using spoolgrad::scaled_dot_product_attention;

/// The parameters and options of a MultiheadAttention, and the arguments of its forward.
/// `static_k` and `static_v`, [batch * heads, keys, head width], replace the projected ones.
struct MultiheadAttentionForwardFuncOptions {
  MultiheadAttentionForwardFuncOptions(int64_t width, int64_t heads, Tensor in_weight,
                                       Tensor in_bias, Tensor extra_key, Tensor extra_value,
                                       bool adds_zeros, double dropout, Tensor out_weight,
                                       Tensor out_bias)
      : embed_dim_to_check_(width),
        num_heads_(heads),
        in_proj_weight_(std::move(in_weight)),
        in_proj_bias_(std::move(in_bias)),
        bias_k_(std::move(extra_key)),
        bias_v_(std::move(extra_value)),
        add_zero_attn_(adds_zeros),
        dropout_p_(dropout),
        out_proj_weight_(std::move(out_weight)),
        out_proj_bias_(std::move(out_bias)) {}

  SPOOLGRAD_ARG(int64_t, embed_dim_to_check);
  SPOOLGRAD_ARG(int64_t, num_heads);
  SPOOLGRAD_ARG(Tensor, in_proj_weight);
  SPOOLGRAD_ARG(Tensor, in_proj_bias);
  SPOOLGRAD_ARG(Tensor, bias_k);
  SPOOLGRAD_ARG(Tensor, bias_v);
  SPOOLGRAD_ARG(bool, add_zero_attn);
  SPOOLGRAD_ARG(double, dropout_p);
  SPOOLGRAD_ARG(Tensor, out_proj_weight);
  SPOOLGRAD_ARG(Tensor, out_proj_bias);
  SPOOLGRAD_ARG(bool, training) = true;
  SPOOLGRAD_ARG(Tensor, key_padding_mask);
  SPOOLGRAD_ARG(bool, need_weights) = true;
  SPOOLGRAD_ARG(Tensor, attn_mask);
  SPOOLGRAD_ARG(bool, use_separate_proj_weight) = false;
  SPOOLGRAD_ARG(Tensor, q_proj_weight);
  SPOOLGRAD_ARG(Tensor, k_proj_weight);
  SPOOLGRAD_ARG(Tensor, v_proj_weight);
  SPOOLGRAD_ARG(Tensor, static_k);
  SPOOLGRAD_ARG(Tensor, static_v);
  SPOOLGRAD_ARG(bool, average_attn_weights) = true;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(bool, is_causal) = false;
};

/// What MultiheadAttention's forward computes: the result, and the weights if they are needed.
std::tuple<Tensor, Tensor> multi_head_attention_forward(
    const Tensor& query, const Tensor& key, const Tensor& value,
    const MultiheadAttentionForwardFuncOptions& options);

/// The sinusoids [length, d_model] that tell positions apart. For even i, columns i and i + 1 are
/// the sine and the cosine of `position * exp(i * -log(10000) / d_model)`.
Tensor positional_encoding(int64_t length, int64_t d_model, TensorOptions options = {});

}  // namespace functional
}  // namespace spoolgrad::nn
