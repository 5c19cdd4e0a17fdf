#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>

namespace spoolgrad::nn::functional {

/// A row that gets no gradient, counted from the end if negative; a limit on the `norm_type`-norm
/// of the rows that are used; and whether to divide a row's gradient by its uses. `sparse` throws.
struct EmbeddingFuncOptions {
  SPOOLGRAD_ARG(std::optional<int64_t>, padding_idx);
  SPOOLGRAD_ARG(std::optional<double>, max_norm);
  SPOOLGRAD_ARG(double, norm_type) = 2;
  SPOOLGRAD_ARG(bool, scale_grad_by_freq) = false;
  SPOOLGRAD_ARG(bool, sparse) = false;
};

/// Replaces each index by that row of `weight`. With `max_norm`, it first shrinks those rows of
/// `weight` in place.
Tensor embedding(const Tensor& input, const Tensor& weight,
                 const EmbeddingFuncOptions& options = {});

}  // namespace spoolgrad::nn::functional
