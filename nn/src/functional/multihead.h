#pragma once

#include <spoolgrad/nn/functional/attention.h>

#include <cstdint>
#include <tuple>

namespace spoolgrad::detail {

/// All of multi_head_attention_forward but the output projection, which the module leaves to its
/// child.
std::tuple<Tensor, Tensor> attend_in_heads(
    const Tensor& query, const Tensor& key, const Tensor& value,
    const nn::functional::MultiheadAttentionForwardFuncOptions& options);

/// Throws unless `heads` can share `width` equally.
void check_heads(const char* operation, int64_t width, int64_t heads);

}  // namespace spoolgrad::detail
