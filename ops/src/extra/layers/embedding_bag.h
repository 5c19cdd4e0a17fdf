#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <tuple>

namespace spoolgrad::detail {

/// The arguments of embedding_bag. The check stands apart, since max_norm writes to the weight
/// between it and the lookup.
struct BagLookup {
  enum Mode : uint8_t { kSum, kMean, kMax };

  void check() const;
  std::tuple<Tensor, Tensor, Tensor, Tensor> results() const;

  Tensor weight, indices, offsets, per_sample_weights;
  int64_t mode;
  bool scale_grad_by_freq, sparse, include_last_offset;
  std::optional<int64_t> padding_idx;
};

}  // namespace spoolgrad::detail
