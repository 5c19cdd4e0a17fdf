#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>

namespace spoolgrad {

/// Replaces each index by that row of `weight`. The row `padding_idx` gets no gradient. With
/// `scale_grad_by_freq`, a row's gradient is divided by the number of its uses. `sparse` throws.
Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx = -1,
                 bool scale_grad_by_freq = false, bool sparse = false);
Tensor& embedding_out(Tensor& out, const Tensor& weight, const Tensor& indices,
                      int64_t padding_idx = -1, bool scale_grad_by_freq = false,
                      bool sparse = false);

}  // namespace spoolgrad
