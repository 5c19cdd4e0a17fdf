#pragma once

#include <spoolgrad/core/tensor.h>

// The primitive under scaled_dot_product_attention and MultiheadAttention. Its callers have checked
// the shapes: queries, keys and values are [batch, heads, length, width] with any strides, and
// agree in batch, heads, device and floating dtype.

namespace spoolgrad::detail {

/// Which keys each query sees, and how its scores become weights.
struct Attending {
  /// Each is undefined, or broadcasts to [batch, heads, queries, keys] and has passed check_mask.
  /// There are two, because joining a padding mask to another would multiply their sizes.
  Tensor mask = {};
  Tensor padding = {};
  /// Whether a bool mask marks the keys to hide, rather than those to see.
  bool true_hides = false;
  bool causal = false;
  double scale = 1;
  double dropout = 0;
};

/// The weighted sums of the values. They lie in memory in the order of the queries, and each
/// gradient in that of its input, so splitting and joining heads copies nothing.
Tensor attend(const char* operation, const Tensor& query, const Tensor& key, const Tensor& value,
              const Attending& how);

/// The same for the three stacked along a first dimension. Their gradient is made in one piece.
Tensor attend_stacked(const char* operation, const Tensor& stacked, const Attending& how);

/// The weights [batch, heads, queries, keys] before dropout, composed of public operations.
Tensor attention_weights(const Tensor& query, const Tensor& key, const Attending& how);

/// True where a key comes after the query: [queries, keys].
Tensor future_keys(int64_t queries, int64_t keys, Device device);

/// Throws unless `mask` has a dtype and a device that go with `query`.
void check_mask(const char* operation, const char* name, const Tensor& mask, const Tensor& query);

/// Throws unless `p` is a probability.
void check_attention_dropout(const char* operation, double p);

}  // namespace spoolgrad::detail
