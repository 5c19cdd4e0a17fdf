#include <spoolgrad/nn/extra/transformer.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/transformer_common.h"

namespace spoolgrad::nn {
namespace {

constexpr const char* kDecoder = "TransformerDecoder";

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
  const auto to_self =
      detail::attention_block(self_attn, nullptr, tgt_mask, tgt_key_padding_mask, tgt_is_causal);
  const auto to_memory = detail::attention_block(multihead_attn, &memory, memory_mask,
                                                 memory_key_padding_mask, memory_is_causal);
  const auto feed_forward = detail::feed_forward_block("TransformerDecoderLayer", *this);
  return run_forward(
      std::tie(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask),
      [&] {
        check_fixed(*this, built_options_, detail::fixed_block_options(options));
        Tensor x = detail::residual(*this, tgt, norm1, dropout1, to_self);
        x = detail::residual(*this, x, norm2, dropout2, to_memory);
        return detail::residual(*this, x, norm3, dropout3, feed_forward);
      });
}

void TransformerDecoderLayerImpl::reset() {
  self_attn = register_module("self_attn", detail::make_attention(options));
  multihead_attn = register_module("multihead_attn", detail::make_attention(options));
  detail::register_blocks(*this, {&norm1, &norm2, &norm3}, {&dropout1, &dropout2, &dropout3});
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
          x = detail::as_layer<TransformerDecoderLayerImpl>(kDecoder, *layer)
                  .forward(x, memory, tgt_mask, memory_mask, tgt_key_padding_mask,
                           memory_key_padding_mask, tgt_is_causal, memory_is_causal);
        }
        return norm.is_empty() ? x : norm.forward(x);
      });
}

void TransformerDecoderImpl::reset() {
  detail::register_stack(kDecoder, *this, *options.decoder_layer());
  built_options_ = values_of(fixed_options(options));
}

void TransformerDecoderImpl::reset_parameters() {
  detail::reset_stack<TransformerDecoderLayerImpl>(kDecoder, *this);
}

void TransformerDecoderImpl::pretty_print(std::ostream& out) const { out << kDecoder; }

}  // namespace spoolgrad::nn
