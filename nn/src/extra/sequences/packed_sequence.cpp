#include <spoolgrad/nn/extra/packed_sequence.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/sort.h>

#include <algorithm>
#include <numeric>

#include "core/src/launch.h"
#include "nn/src/extra/sequences/packing.h"

// Packing selects rows, and padding puts them back. Each is one indexing operation, whose indices
// the host works out from the lengths.

namespace spoolgrad::nn::utils::rnn {
namespace {

using detail::Packing;
using Numbers = std::vector<int64_t>;

Numbers read_numbers(const char* operation, const char* role, const Tensor& list) {
  SPOOLGRAD_REQUIRE(list.defined(), operation, role, " is undefined");
  SPOOLGRAD_REQUIRE(list.dim() == 1 && !list.is_complex(), operation, role,
                    " must be a vector of integers, but it is ", list.dtype(), ' ', list.sizes());
  const Tensor on_host = list.to(kCPU, kInt64).contiguous();
  const auto* first = reinterpret_cast<const int64_t*>(detail::host_access(operation, on_host));
  return {first, first + on_host.numel()};
}

Tensor as_tensor(const Numbers& numbers, Device device = kCPU) {
  return tensor(numbers, TensorOptions(device).dtype(kInt64));
}

Numbers in_order(size_t count) {
  Numbers order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Numbers inverse_of(const Numbers& permutation) {
  Numbers inverse(permutation.size(), -1);
  for (int64_t i = 0; i < std::ssize(permutation); ++i) {
    const int64_t place = permutation[i];
    SPOOLGRAD_REQUIRE(place >= 0 && place < std::ssize(inverse) && inverse[place] < 0,
                      "PackedSequence", "the indices must hold each number below ", inverse.size(),
                      " once, but element ", i, " is ", place);
    inverse[place] = i;
  }
  return inverse;
}

Packing packing_for(const char* operation, const Numbers& lengths, bool enforce_sorted,
                    Device device) {
  SPOOLGRAD_REQUIRE(!lengths.empty(), operation, "there are no sequences");
  for (size_t i = 0; i < lengths.size(); ++i) {
    SPOOLGRAD_REQUIRE(lengths[i] > 0, operation, "sequence ", i, " has length ", lengths[i],
                      ", but each needs at least one step");
    SPOOLGRAD_REQUIRE(!enforce_sorted || i == 0 || lengths[i] <= lengths[i - 1], operation,
                      "the longest sequences must come first, but length ", lengths[i], " follows ",
                      lengths[i - 1], "; sort them, or pass enforce_sorted = false");
  }
  Packing packing;
  packing.order = in_order(lengths.size());
  if (!enforce_sorted) {
    std::sort(packing.order.begin(), packing.order.end(), [&](int64_t a, int64_t b) {
      return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b;
    });
    packing.sorted_indices = as_tensor(packing.order, device);
    packing.unsorted_indices = as_tensor(inverse_of(packing.order), device);
  }
  // From the shortest up, each sequence adds the steps that it outlasts the others by.
  for (int64_t count = std::ssize(lengths); count > 0; --count) {
    packing.counts.resize(lengths[packing.order[count - 1]], count);
  }
  packing.batch_sizes = as_tensor(packing.counts);
  return packing;
}

/// For each packed row, the row that `place(sequence, step)` gives it in another layout.
Tensor rows_of(const Packing& packing, Device device, const auto& place) {
  Numbers rows;
  for (int64_t step = 0; step < std::ssize(packing.counts); ++step) {
    for (int64_t i = 0; i < packing.counts[step]; ++i) {
      rows.push_back(place(packing.order[i], step));
    }
  }
  return as_tensor(rows, device);
}

/// The same for a padded batch, with its first two dimensions flattened.
Tensor padded_rows_of(const Packing& packing, const Tensor& padded, bool batch_first) {
  const int64_t inner = padded.size(1);
  return rows_of(packing, padded.device(), [&](int64_t sequence, int64_t step) {
    return batch_first ? sequence * inner + step : step * inner + sequence;
  });
}

std::tuple<Tensor, Tensor> unpack(const PackedSequence& sequence, bool batch_first,
                                  const Scalar& padding_value,
                                  std::optional<int64_t> total_length) {
  const Packing& packing = Packing::of(sequence);
  const int64_t longest = std::ssize(packing.counts);
  SPOOLGRAD_REQUIRE(total_length.value_or(longest) >= longest, "pad_packed_sequence",
                    "total_length is ", total_length.value_or(longest),
                    ", but the longest sequence has ", longest, " steps");
  Numbers sizes = sequence.data().sizes().vec();
  sizes[0] = total_length.value_or(longest);
  sizes.insert(sizes.begin() + (batch_first ? 0 : 1), packing.counts[0]);
  const Tensor padded = sequence.data().new_full(sizes, padding_value);
  padded.flatten(0, 1).index_copy_(0, padded_rows_of(packing, padded, batch_first),
                                   sequence.data());

  Numbers lengths(packing.order.size());
  for (const int64_t count : packing.counts) {
    for (int64_t i = 0; i < count; ++i) ++lengths[packing.order[i]];
  }
  return {padded, as_tensor(lengths)};
}

}  // namespace

PackedSequence::PackedSequence(std::shared_ptr<const Packing> packing, Tensor data)
    : data_(std::move(data)), packing_(std::move(packing)) {}

PackedSequence::PackedSequence(Tensor data, Tensor batch_sizes, const Tensor& sorted_indices,
                               const Tensor& unsorted_indices) {
  constexpr const char* kName = "PackedSequence";
  SPOOLGRAD_REQUIRE(!data.impl(kName).sizes.empty(), kName, "the data is 0-dim, but needs rows");
  Packing packing;
  packing.counts = read_numbers(kName, "batch_sizes", batch_sizes);
  SPOOLGRAD_REQUIRE(batch_sizes.is_cpu(), kName, "batch_sizes is on ", batch_sizes.device(),
                    ", but belongs on the CPU");
  int64_t left = data.size(0), before = left;
  for (const int64_t count : packing.counts) {
    left = count > 0 && count <= std::min(before, left) ? left - count : -1;
    before = count;
  }
  SPOOLGRAD_REQUIRE(left == 0 && !packing.counts.empty(), kName, "batch_sizes ",
                    IntArrayRef(packing.counts),
                    " must be positive, never grow, and add up to the ", data.size(0),
                    " rows of the data; pack_padded_sequence makes them so");

  packing.order = in_order(packing.counts[0]);
  if (sorted_indices.defined() || unsorted_indices.defined()) {
    packing.order = sorted_indices.defined()
                        ? read_numbers(kName, "sorted_indices", sorted_indices)
                        : inverse_of(read_numbers(kName, "unsorted_indices", unsorted_indices));
    SPOOLGRAD_REQUIRE(std::ssize(packing.order) == packing.counts[0], kName, "there are ",
                      packing.order.size(), " indices for ", packing.counts[0], " sequences");
    const Numbers inverse = inverse_of(packing.order);
    SPOOLGRAD_REQUIRE(!unsorted_indices.defined() ||
                          read_numbers(kName, "unsorted_indices", unsorted_indices) == inverse,
                      kName, "unsorted_indices is not the inverse of sorted_indices; leave it out");
    const auto beside_data = [&](const Tensor& given, const Numbers& numbers) {
      return given.defined() ? given.to(data.device(), kInt64) : as_tensor(numbers, data.device());
    };
    packing.sorted_indices = beside_data(sorted_indices, packing.order);
    packing.unsorted_indices = beside_data(unsorted_indices, inverse);
  }
  packing.batch_sizes = std::move(batch_sizes);
  *this = std::move(packing).holding(std::move(data));
}

const Tensor& PackedSequence::batch_sizes() const { return packing_->batch_sizes; }
const Tensor& PackedSequence::sorted_indices() const { return packing_->sorted_indices; }
const Tensor& PackedSequence::unsorted_indices() const { return packing_->unsorted_indices; }

PackedSequence PackedSequence::with_data(Tensor data) const {
  SPOOLGRAD_REQUIRE(!data.impl("with_data").sizes.empty() && data.size(0) == data_.size(0),
                    "with_data", "the sequences have ", data_.size(0), " rows, but the data is ",
                    data.sizes());
  if (!sorted_indices().defined() || sorted_indices().device() == data.device()) {
    return {packing_, std::move(data)};
  }
  Packing moved = *packing_;
  moved.sorted_indices = sorted_indices().to(data.device());
  moved.unsorted_indices = unsorted_indices().to(data.device());
  return std::move(moved).holding(std::move(data));
}

PackedSequence PackedSequence::to(TensorOptions options) const {
  return with_data(data_.to(options));
}
PackedSequence PackedSequence::cuda() const { return to(Device(kCUDA)); }
PackedSequence PackedSequence::cpu() const { return to(Device(kCPU)); }
bool PackedSequence::is_cuda() const { return data_.is_cuda(); }
bool PackedSequence::is_pinned() const { return data_.is_pinned(); }

PackedSequence PackedSequence::pin_memory() const {
  Packing pinned = *packing_;
  for (Tensor* indices : {&pinned.sorted_indices, &pinned.unsorted_indices}) {
    if (indices->defined()) *indices = indices->pin_memory();
  }
  return std::move(pinned).holding(data_.pin_memory());
}

PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths, bool batch_first,
                                    bool enforce_sorted) {
  constexpr const char* kName = "pack_padded_sequence";
  const char* layout = batch_first ? "[batch, time, ...]" : "[time, batch, ...]";
  SPOOLGRAD_REQUIRE(input.impl(kName).sizes.size() >= 2, kName, "the input must be ", layout,
                    ", not ", input.sizes());
  const int64_t batch = input.size(batch_first ? 0 : 1), steps = input.size(batch_first ? 1 : 0);
  const Numbers listed = read_numbers(kName, "lengths", lengths);
  SPOOLGRAD_REQUIRE(std::ssize(listed) == batch, kName, "there are ", listed.size(),
                    " lengths, but the input ", input.sizes(), ", read as ", layout, ", has ",
                    batch, " sequences");
  for (const int64_t length : listed) {
    SPOOLGRAD_REQUIRE(length <= steps, kName, "a length is ", length, ", but the input ",
                      input.sizes(), ", read as ", layout, ", has ", steps, " steps");
  }
  Packing packing = packing_for(kName, listed, enforce_sorted, input.device());
  Tensor data = input.flatten(0, 1).index_select(0, padded_rows_of(packing, input, batch_first));
  return std::move(packing).holding(std::move(data));
}

PackedSequence pack_sequence(TensorList sequences, bool enforce_sorted) {
  constexpr const char* kName = "pack_sequence";
  SPOOLGRAD_REQUIRE(!sequences.empty(), kName, "there are no sequences");
  Numbers lengths, starts = {0};
  for (const Tensor& sequence : sequences) {
    SPOOLGRAD_REQUIRE(!sequence.impl(kName).sizes.empty(), kName, "a sequence is 0-dim");
    SPOOLGRAD_REQUIRE(sequence.sizes().slice(1) == sequences[0].sizes().slice(1), kName,
                      "the sequences ", sequences[0].sizes(), " and ", sequence.sizes(),
                      " may differ only in their first dimension");
    lengths.push_back(sequence.size(0));
    starts.push_back(starts.back() + sequence.size(0));
  }
  const Device device = sequences[0].device();
  Packing packing = packing_for(kName, lengths, enforce_sorted, device);
  const Tensor rows = rows_of(
      packing, device, [&](int64_t sequence, int64_t step) { return starts[sequence] + step; });
  return std::move(packing).holding(cat(sequences).index_select(0, rows));
}

std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence, bool batch_first,
                                               double padding_value,
                                               std::optional<int64_t> total_length) {
  return unpack(sequence, batch_first, padding_value, total_length);
}

Tensor invert_permutation(const Tensor& permutation) {
  constexpr const char* kName = "invert_permutation";
  if (!permutation.defined()) return {};
  SPOOLGRAD_REQUIRE(permutation.dim() == 1 && permutation.dtype() == kInt64, kName,
                    "the permutation must be an int64 vector, but it is ", permutation.dtype(), ' ',
                    permutation.sizes());
  const auto [sorted, inverse] = sort(permutation);
  detail::require(kName, sorted.eq(arange(permutation.numel(), permutation.options())),
                  "the permutation must hold each number below its length once");
  return inverse;
}

}  // namespace spoolgrad::nn::utils::rnn

namespace spoolgrad {

std::tuple<Tensor, Tensor> _pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                                 bool batch_first) {
  const auto packed = nn::utils::rnn::pack_padded_sequence(input, lengths, batch_first);
  return {packed.data(), packed.batch_sizes()};
}

std::tuple<Tensor, Tensor> _pad_packed_sequence(const Tensor& data, const Tensor& batch_sizes,
                                                bool batch_first, const Scalar& padding_value,
                                                int64_t total_length) {
  return nn::utils::rnn::unpack(nn::utils::rnn::PackedSequence(data, batch_sizes), batch_first,
                                padding_value,
                                total_length > 0 ? std::optional(total_length) : nullopt);
}

}  // namespace spoolgrad
