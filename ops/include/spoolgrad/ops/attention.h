#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

namespace spoolgrad {

/// `softmax(query @ key.mT() * scale + attn_mask) @ value`, in memory that grows linearly with the
/// length. The shapes are [..., L, E], [..., S, E] and [..., S, Ev], and give [..., L, Ev].
///
/// The mask broadcasts to [..., L, S]. A bool one is true where a query may see a key; a floating
/// one is added. With `is_causal`, query i also sees no key after i. A query that sees no key gives
/// zeros. The scale is 1 / sqrt(E) by default. With `enable_gqa`, the heads (dimension -3) of the
/// query share those of the key and the value in equal groups.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask = {},
                                    double dropout_p = 0, bool is_causal = false,
                                    std::optional<double> scale = std::nullopt,
                                    bool enable_gqa = false);

namespace no_adl {

/// The additive mask [length, length] that hides the future: -inf above the diagonal, else 0.
Tensor causal_mask(int64_t length, TensorOptions options = {});

}  // namespace no_adl
}  // namespace spoolgrad
