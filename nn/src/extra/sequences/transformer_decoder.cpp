#include <spoolgrad/nn/extra/transformer.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/transformer_common.h"

namespace spoolgrad::nn {
namespace {

TransformerDecoderLayerImpl& as_decoder_layer(Module& module) {
  auto* layer = module.as<TransformerDecoderLayer>();
  SPOOLGRAD_REQUIRE(layer != nullptr, "TransformerDecoder", "its layers include a ", module.name(),
                    ", but each must be a TransformerDecoderLayer");
  return *layer;
}

auto fixed_options(const TransformerDecoderOptions& options) {
  return std::to_array<FixedOption>({{"num_layers", options.num_layers()},
                                     {"decoder_layer", options.decoder_layer().get()},
                                     {"norm", detail::address_of(options.norm())}});
}

}  // namespace

TransformerDecoderLayerImpl::TransformerDecoderLayerImpl(int64_t d_model, int64_t nhead)
    : TransformerDecoderLayerImpl(TransformerDecoderLayerOptions(d_model, nhead)) {}

TransformerDecoderLayerImpl::TransformerDecoderLayerImpl(TransformerDecoderLayerOptions chosen)
    : options(std::move(chosen)) {
  TransformerDecoderLayerImpl::reset();
}

Tensor TransformerDecoderLayerImpl::forward(const Tensor& tgt, const Tensor& memory,
                                            const Tensor& tgt_mask, const Tensor& memory_mask,
                                            const Tensor& tgt_key_padding_mask,
                                            const Tensor& memory_key_padding_mask,
                                            bool tgt_is_causal, bool memory_is_causal) {
  const auto attend_to_self = [&](const Tensor& x) {
    return dropout1(std::get<0>(self_attn(x, x, x, tgt_key_padding_mask, /*need_weights=*/false,
                                          tgt_mask, /*average_attn_weights=*/true, tgt_is_causal)));
  };
  const auto attend_to_memory = [&](const Tensor& x) {
    return dropout2(std::get<0>(multihead_attn(x, memory, memory, memory_key_padding_mask,
                                               /*need_weights=*/false, memory_mask,
                                               /*average_attn_weights=*/true, memory_is_causal)));
  };
  const auto feed_forward = [&](const Tensor& x) {
    const Tensor hidden =
        detail::activate("TransformerDecoderLayer", options.activation(), linear1(x));
    return dropout3(linear2(dropout(hidden)));
  };
  const auto residual = [&](const Tensor& x, const LayerNorm& norm, const auto& block) {
    return options.norm_first() ? x.add(block(norm(x))) : norm(x.add(block(x)));
  };
  return run_forward(
      std::tie(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask),
      [&] {
        check_fixed(*this, built_options_, detail::fixed_block_options(options));
        const Tensor x = residual(tgt, norm1, attend_to_self);
        return residual(residual(x, norm2, attend_to_memory), norm3, feed_forward);
      });
}

void TransformerDecoderLayerImpl::reset() {
  const int64_t width = options.d_model();
  const auto attention = MultiheadAttentionOptions(width, options.nhead())
                             .dropout(options.dropout())
                             .batch_first(options.batch_first());
  const auto normalisation = LayerNormOptions({width}).eps(options.layer_norm_eps());
  self_attn = register_module("self_attn", MultiheadAttention(attention));
  multihead_attn = register_module("multihead_attn", MultiheadAttention(attention));
  linear1 = register_module("linear1", Linear(width, options.dim_feedforward()));
  dropout = register_module("dropout", Dropout(options.dropout()));
  linear2 = register_module("linear2", Linear(options.dim_feedforward(), width));
  norm1 = register_module("norm1", LayerNorm(normalisation));
  norm2 = register_module("norm2", LayerNorm(normalisation));
  norm3 = register_module("norm3", LayerNorm(normalisation));
  dropout1 = register_module("dropout1", Dropout(options.dropout()));
  dropout2 = register_module("dropout2", Dropout(options.dropout()));
  dropout3 = register_module("dropout3", Dropout(options.dropout()));
  built_options_ = values_of(detail::fixed_block_options(options));
}

void TransformerDecoderLayerImpl::reset_parameters() {
  self_attn->_reset_parameters();
  multihead_attn->_reset_parameters();
  linear1->reset_parameters();
  linear2->reset_parameters();
  for (const LayerNorm& norm : {norm1, norm2, norm3}) norm->reset_parameters();
}

void TransformerDecoderLayerImpl::pretty_print(std::ostream& out) const {
  out << "TransformerDecoderLayer";
}

TransformerDecoderOptions::TransformerDecoderOptions(TransformerDecoderLayer layer, int64_t count)
    : decoder_layer_(std::move(layer)), num_layers_(count) {}

TransformerDecoderOptions::TransformerDecoderOptions(const TransformerDecoderLayerOptions& layer,
                                                     int64_t count)
    : decoder_layer_(layer), num_layers_(count) {}

TransformerDecoderImpl::TransformerDecoderImpl(TransformerDecoderLayer decoder_layer,
                                               int64_t num_layers)
    : TransformerDecoderImpl(TransformerDecoderOptions(std::move(decoder_layer), num_layers)) {}

TransformerDecoderImpl::TransformerDecoderImpl(TransformerDecoderOptions chosen)
    : options(std::move(chosen)) {
  TransformerDecoderImpl::reset();
}

Tensor TransformerDecoderImpl::forward(const Tensor& tgt, const Tensor& memory,
                                       const Tensor& tgt_mask, const Tensor& memory_mask,
                                       const Tensor& tgt_key_padding_mask,
                                       const Tensor& memory_key_padding_mask, bool tgt_is_causal,
                                       bool memory_is_causal) {
  return run_forward(
      std::tie(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask),
      [&] {
        check_fixed(*this, built_options_, fixed_options(options));
        Tensor x = tgt;
        for (const auto& layer : *layers) {
          x = as_decoder_layer(*layer).forward(x, memory, tgt_mask, memory_mask,
                                               tgt_key_padding_mask, memory_key_padding_mask,
                                               tgt_is_causal, memory_is_causal);
        }
        return norm.is_empty() ? x : norm.forward(x);
      });
}

void TransformerDecoderImpl::reset() {
  detail::register_stack("TransformerDecoder", *this, *options.decoder_layer());
  built_options_ = values_of(fixed_options(options));
}

void TransformerDecoderImpl::reset_parameters() {
  for (const auto& layer : *layers) as_decoder_layer(*layer).reset_parameters();
  detail::reset_norm(*this);
}

void TransformerDecoderImpl::pretty_print(std::ostream& out) const { out << "TransformerDecoder"; }

}  // namespace spoolgrad::nn
