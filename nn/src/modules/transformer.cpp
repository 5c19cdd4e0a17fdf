#include <spoolgrad/nn/modules/transformer.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/transformer_common.h"

namespace spoolgrad::nn {
namespace {

constexpr const char* kEncoder = "TransformerEncoder";

auto fixed_options(const TransformerEncoderOptions& options) {
  return std::to_array<FixedOption>({{"num_layers", options.num_layers()},
                                     {"encoder_layer", options.encoder_layer().get()},
                                     {"norm", detail::address_of(options.norm())}});
}

}  // namespace

TransformerEncoderLayerImpl::TransformerEncoderLayerImpl(int64_t d_model, int64_t nhead)
    : TransformerEncoderLayerImpl(TransformerEncoderLayerOptions(d_model, nhead)) {}

TransformerEncoderLayerImpl::TransformerEncoderLayerImpl(TransformerEncoderLayerOptions chosen)
    : options(std::move(chosen)) {
  TransformerEncoderLayerImpl::reset();
}

Tensor TransformerEncoderLayerImpl::forward(const Tensor& src, const Tensor& src_mask,
                                            const Tensor& src_key_padding_mask, bool is_causal) {
  const auto attend =
      detail::attention_block(self_attn, nullptr, src_mask, src_key_padding_mask, is_causal);
  const auto feed_forward = detail::feed_forward_block("TransformerEncoderLayer", *this);
  return run_forward(std::tie(src, src_mask, src_key_padding_mask), [&] {
    check_fixed(*this, built_options_, detail::fixed_block_options(options));
    const Tensor x = detail::residual(*this, src, norm1, dropout1, attend);
    return detail::residual(*this, x, norm2, dropout2, feed_forward);
  });
}

void TransformerEncoderLayerImpl::reset() {
  self_attn = register_module("self_attn", detail::make_attention(options));
  detail::register_blocks(*this, {&norm1, &norm2}, {&dropout1, &dropout2});
  built_options_ = values_of(detail::fixed_block_options(options));
}

void TransformerEncoderLayerImpl::reset_parameters() {
  self_attn->_reset_parameters();
  linear1->reset_parameters();
  linear2->reset_parameters();
  norm1->reset_parameters();
  norm2->reset_parameters();
}

void TransformerEncoderLayerImpl::pretty_print(std::ostream& out) const {
  out << "TransformerEncoderLayer";
}

TransformerEncoderOptions::TransformerEncoderOptions(TransformerEncoderLayer layer, int64_t count)
    : encoder_layer_(std::move(layer)), num_layers_(count) {}

TransformerEncoderOptions::TransformerEncoderOptions(const TransformerEncoderLayerOptions& layer,
                                                     int64_t count)
    : encoder_layer_(layer), num_layers_(count) {}

TransformerEncoderImpl::TransformerEncoderImpl(TransformerEncoderLayer encoder_layer,
                                               int64_t num_layers)
    : TransformerEncoderImpl(TransformerEncoderOptions(std::move(encoder_layer), num_layers)) {}

TransformerEncoderImpl::TransformerEncoderImpl(TransformerEncoderOptions chosen)
    : options(std::move(chosen)) {
  TransformerEncoderImpl::reset();
}

Tensor TransformerEncoderImpl::forward(const Tensor& src, const Tensor& src_mask,
                                       const Tensor& src_key_padding_mask, bool is_causal) {
  return run_forward(std::tie(src, src_mask, src_key_padding_mask), [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    Tensor x = src;
    for (const auto& layer : *layers) {
      x = detail::as_layer<TransformerEncoderLayerImpl>(kEncoder, *layer)
              .forward(x, src_mask, src_key_padding_mask, is_causal);
    }
    return norm.is_empty() ? x : norm.forward(x);
  });
}

void TransformerEncoderImpl::reset() {
  detail::register_stack(kEncoder, *this, *options.encoder_layer());
  built_options_ = values_of(fixed_options(options));
}

void TransformerEncoderImpl::reset_parameters() {
  detail::reset_stack<TransformerEncoderLayerImpl>(kEncoder, *this);
}

void TransformerEncoderImpl::pretty_print(std::ostream& out) const { out << kEncoder; }

}  // namespace spoolgrad::nn
