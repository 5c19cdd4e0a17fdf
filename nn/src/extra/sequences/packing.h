#pragma once

#include <spoolgrad/nn/extra/packed_sequence.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// Where the rows of a PackedSequence belong. Shapes depend on that, so the host keeps the numbers,
/// and using a PackedSequence neither waits for a GPU nor stops capture_static.
struct Packing {
  using PackedSequence = nn::utils::rnn::PackedSequence;

  static const Packing& of(const PackedSequence& sequence) { return *sequence.packing_; }
  PackedSequence holding(Tensor data) && {
    return {std::make_shared<const Packing>(std::move(*this)), std::move(data)};
  }

  /// How many sequences each step has.
  std::vector<int64_t> counts;
  /// The position of each sequence in the original batch, longest first.
  std::vector<int64_t> order;
  /// The same, as PackedSequence shows them.
  Tensor batch_sizes, sorted_indices, unsorted_indices;
};

}  // namespace spoolgrad::detail
