#include <spoolgrad/nn/init.h>
#include <spoolgrad/nn/modules/attention.h>

#include <ostream>

#include "nn/src/functional/multihead.h"
#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"
#include "ops/src/layers/fused_attention.h"

namespace spoolgrad::nn {
namespace {

auto fixed_options(const MultiheadAttentionOptions& options) {
  return std::array{SPOOLGRAD_FIXED(embed_dim), SPOOLGRAD_FIXED(bias), SPOOLGRAD_FIXED(add_bias_kv),
                    SPOOLGRAD_FIXED(kdim), SPOOLGRAD_FIXED(vdim)};
}

}  // namespace

MultiheadAttentionImpl::MultiheadAttentionImpl(int64_t embed_dim, int64_t num_heads)
    : MultiheadAttentionImpl(MultiheadAttentionOptions(embed_dim, num_heads)) {}

// libtorch's name() for this one module has no "Impl".
MultiheadAttentionImpl::MultiheadAttentionImpl(const MultiheadAttentionOptions& chosen)
    : Cloneable("torch::nn::MultiheadAttention"), options(chosen) {
  MultiheadAttentionImpl::reset();
}

std::tuple<Tensor, Tensor> MultiheadAttentionImpl::forward(
    const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& key_padding_mask,
    bool need_weights, const Tensor& attn_mask, bool average_attn_weights, bool is_causal) {
  return run_forward(std::tie(query, key, value, key_padding_mask, attn_mask), [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    functional::MultiheadAttentionForwardFuncOptions call(
        options.embed_dim(), options.num_heads(), in_proj_weight, in_proj_bias, bias_k, bias_v,
        options.add_zero_attn(), options.dropout(), /*out_weight=*/{}, /*out_bias=*/{});
    call.use_separate_proj_weight(!_qkv_same_embed_dim)
        .q_proj_weight(q_proj_weight)
        .k_proj_weight(k_proj_weight)
        .v_proj_weight(v_proj_weight)
        .training(is_training())
        .batch_first(options.batch_first())
        .key_padding_mask(key_padding_mask)
        .attn_mask(attn_mask)
        .is_causal(is_causal)
        .need_weights(need_weights)
        .average_attn_weights(average_attn_weights);
    const auto [joined, weights] = detail::attend_in_heads(query, key, value, call);
    return std::tuple(out_proj(joined), weights);
  });
}

void MultiheadAttentionImpl::reset() {
  const int64_t width = options.embed_dim();
  detail::check_heads("MultiheadAttention", width, options.num_heads());
  detail::check_attention_dropout("MultiheadAttention", options.dropout());
  SPOOLGRAD_REQUIRE(options.kdim() > 0 && options.vdim() > 0, "MultiheadAttention",
                    "kdim and vdim must be positive, but they are ", options.kdim(), " and ",
                    options.vdim());
  head_dim = width / options.num_heads();
  _qkv_same_embed_dim = options.kdim() == width && options.vdim() == width;

  const bool apart = !_qkv_same_embed_dim;
  in_proj_weight = register_if(!apart, *this, "in_proj_weight", {3 * width, width});
  q_proj_weight = register_if(apart, *this, "q_proj_weight", {width, width});
  k_proj_weight = register_if(apart, *this, "k_proj_weight", {width, options.kdim()});
  v_proj_weight = register_if(apart, *this, "v_proj_weight", {width, options.vdim()});
  in_proj_bias = register_if(options.bias(), *this, "in_proj_bias", {3 * width});
  bias_k = register_if(options.add_bias_kv(), *this, "bias_k", {1, 1, width});
  bias_v = register_if(options.add_bias_kv(), *this, "bias_v", {1, 1, width});
  out_proj = register_module("out_proj", Linear(LinearOptions(width, width).bias(options.bias())));
  built_options_ = values_of(fixed_options(options));
  _reset_parameters();
}

void MultiheadAttentionImpl::_reset_parameters() {
  for (const Tensor& weight : {in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight}) {
    if (weight.defined()) init::xavier_uniform_(weight);
  }
  for (const Tensor& bias : {in_proj_bias, out_proj->bias}) {
    if (bias.defined()) init::zeros_(bias);
  }
  for (const Tensor& appended : {bias_k, bias_v}) {
    if (appended.defined()) init::xavier_normal_(appended);
  }
}

void MultiheadAttentionImpl::pretty_print(std::ostream& out) const { out << "MultiheadAttention"; }

}  // namespace spoolgrad::nn
