#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/utils.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>

namespace spoolgrad::detail {
struct Packing;
}

namespace spoolgrad::nn::utils::rnn {

/// Sequences of different lengths, with no padding. Its rows are the first step of every sequence,
/// longest first, then the second step of each that has one, and so on. Make one with
/// pack_padded_sequence or pack_sequence, and pass it to a layer's forward_with_packed_input.
class PackedSequence {
 public:
  /// From its parts, which it reads on the host to check them. One permutation implies the other.
  explicit PackedSequence(Tensor data, Tensor batch_sizes, const Tensor& sorted_indices = {},
                          const Tensor& unsorted_indices = {});
  // A move makes a copy, so there is no moved-from state.
  PackedSequence(const PackedSequence&) = default;
  PackedSequence& operator=(const PackedSequence&) = default;

  /// The rows: [the sum of the lengths, ...].
  const Tensor& data() const { return data_; }
  /// How many sequences each step has. It is always on the CPU.
  const Tensor& batch_sizes() const;
  /// The sequences' positions in the original batch, longest first, and the inverse of that. Both
  /// are undefined if it was packed with `enforce_sorted`.
  const Tensor& sorted_indices() const;
  const Tensor& unsorted_indices() const;

  /// The same sequences with other rows, such as the embeddings of these. It reads no values.
  PackedSequence with_data(Tensor data) const;

  /// The same as for a tensor. The indices follow the rows to their device.
  PackedSequence to(TensorOptions options) const;
  PackedSequence cuda() const;
  PackedSequence cpu() const;
  PackedSequence pin_memory() const;
  bool is_cuda() const;
  bool is_pinned() const;

 private:
  friend struct detail::Packing;
  PackedSequence(std::shared_ptr<const detail::Packing> packing, Tensor data);

  Tensor data_;
  std::shared_ptr<const detail::Packing> packing_;
};

/// Packs the first `lengths[i]` steps of each sequence in [time, batch, ...], or [batch, time, ...]
/// with `batch_first`. Unless `enforce_sorted` is off, the longest must come first.
PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                    bool batch_first = false, bool enforce_sorted = true);

/// The same for a list of sequences [length, ...].
PackedSequence pack_sequence(TensorList sequences, bool enforce_sorted = true);

/// The reverse: the batch in its original order, padded to the longest sequence or `total_length`,
/// and the lengths, on the CPU.
std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence,
                                               bool batch_first = false, double padding_value = 0,
                                               std::optional<int64_t> total_length = std::nullopt);

/// The permutation that undoes this one. An undefined tensor gives an undefined one.
Tensor invert_permutation(const Tensor& permutation);

}  // namespace spoolgrad::nn::utils::rnn

namespace spoolgrad {

/// libtorch has this one outside nn too.
using nn::utils::rnn::pad_sequence;

/// The same on sorted sequences, with the data and the batch sizes in place of a PackedSequence.
/// A `total_length` of 0 or less stands for the longest sequence.
std::tuple<Tensor, Tensor> _pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                                 bool batch_first);
std::tuple<Tensor, Tensor> _pad_packed_sequence(const Tensor& data, const Tensor& batch_sizes,
                                                bool batch_first, const Scalar& padding_value,
                                                int64_t total_length);

}  // namespace spoolgrad
