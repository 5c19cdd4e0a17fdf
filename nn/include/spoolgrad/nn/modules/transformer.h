#pragma once

#include <spoolgrad/nn/any_module.h>
#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/modules/attention.h>
#include <spoolgrad/nn/modules/dropout.h>
#include <spoolgrad/nn/modules/linear.h>
#include <spoolgrad/nn/modules/module_list.h>
#include <spoolgrad/nn/modules/normalization.h>

#include <cstdint>
#include <functional>
#include <variant>

namespace spoolgrad::nn {

/// kReLU, kGELU or any function.
using activation_t =
    std::variant<enumtype::kReLU, enumtype::kGELU, std::function<Tensor(const Tensor&)>>;

/// The width and the heads; the width and the activation of the hidden layer; the dropout of every
/// part; whether inputs are [batch, length, width]; and whether each block normalises its input
/// rather than its sum with the residual.
struct TransformerEncoderLayerOptions {
  TransformerEncoderLayerOptions(int64_t width, int64_t heads) : d_model_(width), nhead_(heads) {}

  SPOOLGRAD_ARG(int64_t, d_model);
  SPOOLGRAD_ARG(int64_t, nhead);
  SPOOLGRAD_ARG(int64_t, dim_feedforward) = 2048;
  SPOOLGRAD_ARG(double, dropout) = 0.1;
  SPOOLGRAD_ARG(activation_t, activation) = kReLU;
  SPOOLGRAD_ARG(double, layer_norm_eps) = 1e-5;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(bool, norm_first) = false;
};

/// Self-attention and then a feed-forward network, each with a residual connection and a norm.
class TransformerEncoderLayerImpl : public Cloneable<TransformerEncoderLayerImpl> {
 public:
  TransformerEncoderLayerImpl(int64_t d_model, int64_t nhead);
  explicit TransformerEncoderLayerImpl(TransformerEncoderLayerOptions chosen);

  /// The input, the masks and `is_causal` are those of MultiheadAttention.
  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {}, bool is_causal = false);

  /// Has each child draw its parameters anew.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  TransformerEncoderLayerOptions options;
  MultiheadAttention self_attn = nullptr;
  Linear linear1 = nullptr;
  Dropout dropout = nullptr;
  Linear linear2 = nullptr;
  LayerNorm norm1 = nullptr;
  LayerNorm norm2 = nullptr;
  Dropout dropout1 = nullptr;
  Dropout dropout2 = nullptr;
};
SPOOLGRAD_MODULE(TransformerEncoderLayer);

/// The layer to make copies of, how many, and a module to apply after the last.
struct TransformerEncoderOptions {
  TransformerEncoderOptions(TransformerEncoderLayer layer, int64_t count);
  TransformerEncoderOptions(const TransformerEncoderLayerOptions& layer, int64_t count);

  SPOOLGRAD_ARG(TransformerEncoderLayer, encoder_layer);
  SPOOLGRAD_ARG(int64_t, num_layers);
  SPOOLGRAD_ARG(AnyModule, norm);
};

/// A stack of layers. As in PyTorch, all start with the weights of the one that was given.
class TransformerEncoderImpl : public Cloneable<TransformerEncoderImpl> {
 public:
  TransformerEncoderImpl(TransformerEncoderLayer encoder_layer, int64_t num_layers);
  explicit TransformerEncoderImpl(TransformerEncoderOptions chosen);

  /// Passes `src` through each layer, with the same masks.
  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {}, bool is_causal = false);

  /// Draws each layer's parameters anew, and gives the norm those of the one in the options.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  TransformerEncoderOptions options;
  ModuleList layers = nullptr;
  /// Empty if the options have none.
  AnyModule norm;
};
SPOOLGRAD_MODULE(TransformerEncoder);

}  // namespace spoolgrad::nn
