#pragma once

#include <spoolgrad/nn/modules/transformer.h>

#include <cstdint>

// The transformer's decoder, and the whole model. `tgt` is the sequence being written, and `memory`
// is what the encoder made of the source. The masks are those of MultiheadAttention: the `tgt_`
// ones hide parts of `tgt`, and the `memory_` ones parts of `memory`.

namespace spoolgrad::nn {

/// The same as for an encoder's layer.
struct TransformerDecoderLayerOptions {
  TransformerDecoderLayerOptions(int64_t width, int64_t heads) : d_model_(width), nhead_(heads) {}

  SPOOLGRAD_ARG(int64_t, d_model);
  SPOOLGRAD_ARG(int64_t, nhead);
  SPOOLGRAD_ARG(int64_t, dim_feedforward) = 2048;
  SPOOLGRAD_ARG(double, dropout) = 0.1;
  SPOOLGRAD_ARG(activation_t, activation) = kReLU;
  SPOOLGRAD_ARG(double, layer_norm_eps) = 1e-5;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(bool, norm_first) = false;
};

/// Self-attention, attention to the memory, and a feed-forward network, each with a residual
/// connection and a norm.
class TransformerDecoderLayerImpl : public Cloneable<TransformerDecoderLayerImpl> {
 public:
  TransformerDecoderLayerImpl(int64_t d_model, int64_t nhead);
  explicit TransformerDecoderLayerImpl(TransformerDecoderLayerOptions chosen);

  /// The result is shaped like `tgt`. `tgt_is_causal` hides later positions, and needs no mask.
  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {}, bool tgt_is_causal = false,
                 bool memory_is_causal = false);

  /// Has each child draw its parameters anew.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  TransformerDecoderLayerOptions options;
  MultiheadAttention self_attn = nullptr, multihead_attn = nullptr;
  Linear linear1 = nullptr, linear2 = nullptr;
  /// Within the feed-forward network.
  Dropout dropout = nullptr;
  /// Of the three blocks, in order.
  LayerNorm norm1 = nullptr, norm2 = nullptr, norm3 = nullptr;
  Dropout dropout1 = nullptr, dropout2 = nullptr, dropout3 = nullptr;
};
using TransformerDecoderLayer = ModuleHolder<TransformerDecoderLayerImpl>;

/// The layer to make copies of, how many, and a module to apply after the last.
struct TransformerDecoderOptions {
  TransformerDecoderOptions(TransformerDecoderLayer layer, int64_t count);
  TransformerDecoderOptions(const TransformerDecoderLayerOptions& layer, int64_t count);

  SPOOLGRAD_ARG(TransformerDecoderLayer, decoder_layer);
  SPOOLGRAD_ARG(int64_t, num_layers);
  SPOOLGRAD_ARG(AnyModule, norm);
};

/// A stack of layers. As in PyTorch, all start with the weights of the one that was given.
class TransformerDecoderImpl : public Cloneable<TransformerDecoderImpl> {
 public:
  TransformerDecoderImpl(TransformerDecoderLayer decoder_layer, int64_t num_layers);
  explicit TransformerDecoderImpl(TransformerDecoderOptions chosen);

  /// Passes `tgt` through each layer, with the same memory and masks.
  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {}, bool tgt_is_causal = false,
                 bool memory_is_causal = false);

  /// Draws each layer's parameters anew, and gives the norm those of the one in the options.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  TransformerDecoderOptions options;
  ModuleList layers = nullptr;
  /// Empty if the options have none.
  AnyModule norm;
};
using TransformerDecoder = ModuleHolder<TransformerDecoderImpl>;

/// The options of every layer, and how many each half has. A custom half is cloned and takes the
/// place of the usual one, so its forward must take the same tensors.
struct TransformerOptions {
  TransformerOptions();
  TransformerOptions(int64_t width, int64_t heads);
  TransformerOptions(int64_t width, int64_t heads, int64_t encoder_layers, int64_t decoder_layers);

  SPOOLGRAD_ARG(int64_t, d_model) = 512;
  SPOOLGRAD_ARG(int64_t, nhead) = 8;
  SPOOLGRAD_ARG(int64_t, num_encoder_layers) = 6;
  SPOOLGRAD_ARG(int64_t, num_decoder_layers) = 6;
  SPOOLGRAD_ARG(int64_t, dim_feedforward) = 2048;
  SPOOLGRAD_ARG(double, dropout) = 0.1;
  SPOOLGRAD_ARG(activation_t, activation) = kReLU;
  SPOOLGRAD_ARG(double, layer_norm_eps) = 1e-5;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(bool, norm_first) = false;
  SPOOLGRAD_ARG(AnyModule, custom_encoder);
  SPOOLGRAD_ARG(AnyModule, custom_decoder);
};

/// An encoder and a decoder, each with a final norm, as in "Attention Is All You Need".
class TransformerImpl : public Cloneable<TransformerImpl> {
 public:
  explicit TransformerImpl(TransformerOptions chosen);

  /// Encodes `src`, and decodes `tgt` against that. Both are [length, batch, d_model], or
  /// [batch, length, d_model] with `batch_first`, or have no batch.
  Tensor forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask = {},
                 const Tensor& tgt_mask = {}, const Tensor& memory_mask = {},
                 const Tensor& src_key_padding_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {}, bool src_is_causal = false,
                 bool tgt_is_causal = false, bool memory_is_causal = false);

  /// The additive mask [sz, sz] that hides later positions.
  static Tensor generate_square_subsequent_mask(int64_t sz, TensorOptions mask_options = {});

  /// Draws every matrix anew with xavier_uniform_, those of custom halves too. Vectors stay.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  TransformerOptions options;
  AnyModule encoder, decoder;
};
using Transformer = ModuleHolder<TransformerImpl>;

}  // namespace spoolgrad::nn
