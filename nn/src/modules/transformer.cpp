#include <spoolgrad/nn/modules/transformer.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/transformer_common.h"

namespace spoolgrad::nn {
namespace {

TransformerEncoderLayerImpl& as_layer(Module& module) {
  auto* layer = module.as<TransformerEncoderLayer>();
  SPOOLGRAD_REQUIRE(layer != nullptr, "TransformerEncoder", "its layers include a ", module.name(),
                    ", but each must be a TransformerEncoderLayer");
  return *layer;
}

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
  const auto attend = [&](const Tensor& x) {
    return dropout1(std::get<0>(self_attn(x, x, x, src_key_padding_mask, /*need_weights=*/false,
                                          src_mask, /*average_attn_weights=*/true, is_causal)));
  };
  const auto feed_forward = [&](const Tensor& x) {
    const Tensor hidden =
        detail::activate("TransformerEncoderLayer", options.activation(), linear1(x));
    return dropout2(linear2(dropout(hidden)));
  };
  return run_forward(std::tie(src, src_mask, src_key_padding_mask), [&] {
    check_fixed(*this, built_options_, detail::fixed_block_options(options));
    if (options.norm_first()) {
      const Tensor x = src.add(attend(norm1(src)));
      return x.add(feed_forward(norm2(x)));
    }
    const Tensor x = norm1(src.add(attend(src)));
    return norm2(x.add(feed_forward(x)));
  });
}

void TransformerEncoderLayerImpl::reset() {
  const int64_t width = options.d_model();
  const auto attention = MultiheadAttentionOptions(width, options.nhead())
                             .dropout(options.dropout())
                             .batch_first(options.batch_first());
  const auto normalisation = LayerNormOptions({width}).eps(options.layer_norm_eps());
  self_attn = register_module("self_attn", MultiheadAttention(attention));
  linear1 = register_module("linear1", Linear(width, options.dim_feedforward()));
  dropout = register_module("dropout", Dropout(options.dropout()));
  linear2 = register_module("linear2", Linear(options.dim_feedforward(), width));
  norm1 = register_module("norm1", LayerNorm(normalisation));
  norm2 = register_module("norm2", LayerNorm(normalisation));
  dropout1 = register_module("dropout1", Dropout(options.dropout()));
  dropout2 = register_module("dropout2", Dropout(options.dropout()));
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
      x = as_layer(*layer).forward(x, src_mask, src_key_padding_mask, is_causal);
    }
    return norm.is_empty() ? x : norm.forward(x);
  });
}

void TransformerEncoderImpl::reset() {
  detail::register_stack("TransformerEncoder", *this, *options.encoder_layer());
  built_options_ = values_of(fixed_options(options));
}

void TransformerEncoderImpl::reset_parameters() {
  for (const auto& layer : *layers) as_layer(*layer).reset_parameters();
  detail::reset_norm(*this);
}

void TransformerEncoderImpl::pretty_print(std::ostream& out) const { out << "TransformerEncoder"; }

}  // namespace spoolgrad::nn
