#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/functional/attention.h>
#include <spoolgrad/nn/modules/linear.h>

#include <cstdint>
#include <tuple>

namespace spoolgrad::nn {

/// The width, which the heads share equally; the dropout of the weights; whether the projections
/// have biases; whether to append a learned key and value, and one of zeros; the widths of the keys
/// and the values that come in; and whether inputs are [batch, length, width].
struct MultiheadAttentionOptions {
  MultiheadAttentionOptions(int64_t width, int64_t heads)
      : embed_dim_(width), num_heads_(heads), kdim_(width), vdim_(width) {}

  SPOOLGRAD_ARG(int64_t, embed_dim);
  SPOOLGRAD_ARG(int64_t, num_heads);
  SPOOLGRAD_ARG(double, dropout) = 0;
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(bool, add_bias_kv) = false;
  SPOOLGRAD_ARG(bool, add_zero_attn) = false;
  SPOOLGRAD_ARG(int64_t, kdim);
  SPOOLGRAD_ARG(int64_t, vdim);
  SPOOLGRAD_ARG(bool, batch_first) = false;
};

/// Projects queries, keys and values, attends in several heads, and projects the joined results.
class MultiheadAttentionImpl : public Cloneable<MultiheadAttentionImpl> {
 public:
  MultiheadAttentionImpl(int64_t embed_dim, int64_t num_heads);
  explicit MultiheadAttentionImpl(const MultiheadAttentionOptions& chosen);

  /// Takes L queries and S keys and values, as [length, batch, width] or with no batch. Returns the
  /// result, shaped like the query, and the weights: [batch, L, S], or [batch, heads, L, S] if not
  /// averaged. Without `need_weights` those are undefined, and memory grows linearly.
  ///
  /// `key_padding_mask` is [batch, S]; `attn_mask` is [L, S] or [batch * heads, L, S]. A bool mask
  /// is true where a key is hidden, and a floating one is added. `is_causal` hides later keys too.
  std::tuple<Tensor, Tensor> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                     const Tensor& key_padding_mask = {}, bool need_weights = true,
                                     const Tensor& attn_mask = {}, bool average_attn_weights = true,
                                     bool is_causal = false);

  /// Draws the input projections and the extra key and value anew, and zeroes the biases.
  void _reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  MultiheadAttentionOptions options;
  /// Whether the three input projections are one matrix.
  bool _qkv_same_embed_dim = true;
  /// [3 * embed_dim, embed_dim], or undefined if the widths differ; and [3 * embed_dim].
  Tensor in_proj_weight, in_proj_bias;
  /// The projections if the widths differ.
  Tensor q_proj_weight, k_proj_weight, v_proj_weight;
  /// [1, 1, embed_dim] with `add_bias_kv`.
  Tensor bias_k, bias_v;
  Linear out_proj = nullptr;
  int64_t head_dim = 0;
};
SPOOLGRAD_MODULE(MultiheadAttention);

/// The width, the longest sequence, and whether inputs are [batch, length, width].
struct PositionalEncodingOptions {
  PositionalEncodingOptions(int64_t width) : d_model_(width) {}

  SPOOLGRAD_ARG(int64_t, d_model);
  SPOOLGRAD_ARG(int64_t, max_len) = 5000;
  SPOOLGRAD_ARG(bool, batch_first) = false;
};

/// Adds the sinusoids of functional::positional_encoding, so that attention can tell the order.
class PositionalEncodingImpl : public Cloneable<PositionalEncodingImpl> {
 public:
  PositionalEncodingImpl(int64_t d_model, int64_t max_len);
  explicit PositionalEncodingImpl(const PositionalEncodingOptions& chosen);

  /// The input is [length, batch, d_model], or has no batch.
  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  PositionalEncodingOptions options;
  /// [max_len, d_model]. It follows from the options, so state_dict leaves it out.
  Tensor table;
};
SPOOLGRAD_MODULE(PositionalEncoding);

}  // namespace spoolgrad::nn
