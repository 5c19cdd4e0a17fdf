#include <spoolgrad/ops/attention.h>
#include <spoolgrad/ops/creation.h>

#include <cmath>

#include "ops/src/autocast.h"
#include "ops/src/create/factory.h"
#include "ops/src/layers/fused_attention.h"

namespace spoolgrad {
namespace {

constexpr const char* kAttention = "scaled_dot_product_attention";

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value) {
  detail::common_device(kAttention, {query, key, value});
  detail::check_same_dtype(kAttention, query, key);
  detail::check_same_dtype(kAttention, query, value);
  detail::check_floating(kAttention, query.dtype());
  SPOOLGRAD_REQUIRE(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2 &&
                        query.size(-1) == key.size(-1) && key.size(-2) == value.size(-2),
                    kAttention, "the query ", query.sizes(), ", key ", key.sizes(), " and value ",
                    value.sizes(), " must be [..., L, E], [..., S, E] and [..., S, Ev]");
}

/// Repeats each head of a key or a value for its group of the query's heads.
Tensor for_each_query_head(const Tensor& shared, const Tensor& query) {
  SPOOLGRAD_REQUIRE(query.dim() > 2 && shared.dim() > 2 && shared.size(-3) > 0 &&
                        query.size(-3) % shared.size(-3) == 0,
                    kAttention, "with enable_gqa, the heads (dimension -3) of the query ",
                    query.sizes(), " must be a multiple of those of ", shared.sizes());
  const int64_t group = query.size(-3) / shared.size(-3);
  return group == 1 ? shared : shared.repeat_interleave(group, -3);
}

IntArrayRef batch_of(const Tensor& x) { return x.sizes().slice(0, x.dim() - 2); }

Dims matrices(Dims batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// Leaves at most two batch dimensions. All but the last of `batch` merge, which may take a copy.
Tensor merge_batch(const Tensor& x, const Dims& batch) {
  if (batch.size() <= 2 || x.dim() <= 3) return x;
  Dims sizes = matrices(batch, x.size(-2), x.size(-1));
  sizes[batch.size() - 1] = x.size(-3);
  return x.expand(sizes).flatten(0, -4);
}

/// `x` as [batch, heads, length, width].
Tensor as_heads(const Tensor& x, const Dims& batch) {
  const int64_t heads = batch.empty() ? 1 : batch.back();
  const int64_t groups =
      batch.empty() ? 1 : detail::checked_numel(kAttention, {batch.data(), batch.size() - 1});
  const Dims sizes = matrices({groups, heads}, x.size(-2), x.size(-1));
  const Tensor merged = merge_batch(x, batch);
  return merged.sizes() == IntArrayRef(sizes) ? merged : merged.expand(sizes);
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask, double dropout_p,
                                    bool is_causal, std::optional<double> scale, bool enable_gqa) {
  if (const Autocast cast{kLower}) {
    // The scores are float32, so a mask of that dtype stays as it is.
    const bool is_wide = attn_mask && attn_mask->defined() && attn_mask->dtype() == kFloat32;
    return scaled_dot_product_attention(cast(query), cast(key), cast(value),
                                        is_wide ? attn_mask : cast(attn_mask), dropout_p, is_causal,
                                        scale, enable_gqa);
  }
  check_inputs(query, key, value);
  detail::check_attention_dropout(kAttention, dropout_p);
  if (enable_gqa) {
    return scaled_dot_product_attention(query, for_each_query_head(key, query),
                                        for_each_query_head(value, query), attn_mask, dropout_p,
                                        is_causal, scale);
  }
  const Dims batch = detail::broadcast_sizes(
      kAttention, detail::broadcast_sizes(kAttention, batch_of(query), batch_of(key)),
      batch_of(value));

  detail::Attending how{.causal = is_causal,
                        .scale = scale.value_or(1 / std::sqrt(std::max<double>(query.size(-1), 1))),
                        .dropout = dropout_p};
  if (attn_mask && attn_mask->defined()) {
    detail::check_mask(kAttention, "attn_mask", *attn_mask, query);
    const Dims scores = matrices(batch, query.size(-2), key.size(-2));
    SPOOLGRAD_REQUIRE(detail::broadcasts_to(attn_mask->sizes(), scores), kAttention, "attn_mask ",
                      attn_mask->sizes(), " must broadcast to the scores ", IntArrayRef(scores));
    how.mask = merge_batch(*attn_mask, batch);
  }

  Tensor result = detail::attend(kAttention, as_heads(query, batch), as_heads(key, batch),
                                 as_heads(value, batch), how);
  if (batch.size() == 2) return result;
  return result.view(matrices(batch, query.size(-2), value.size(-1)));
}

Tensor no_adl::causal_mask(int64_t length, TensorOptions options) {
  SPOOLGRAD_REQUIRE(length >= 0, "causal_mask", "the length is ", length,
                    " but cannot be negative");
  SPOOLGRAD_REQUIRE(isFloatingType(options.dtype()), "causal_mask",
                    "the mask is added to the scores, so it cannot be ", options.dtype(),
                    "; pass a floating dtype");
  return full({length, length}, -INFINITY, options.requires_grad(false))
      .triu_(1)
      .requires_grad_(options.requires_grad());
}

}  // namespace spoolgrad
