#pragma once

#include <spoolgrad/nn/data/samplers.h>

#include <cstddef>
#include <optional>
#include <vector>

// Samplers for streams, and for data that several processes share out.

namespace spoolgrad::detail {
void check_replicas(size_t size, size_t num_replicas, size_t rank);
}

namespace spoolgrad::data::samplers {

/// The base of a request that is no list of indices.
struct CustomBatchRequest {
  virtual ~CustomBatchRequest() = default;
  /// How many examples it asks for.
  virtual size_t size() const = 0;
};

/// A request for the next so many examples. It converts to that number.
struct BatchSize : CustomBatchRequest {
  explicit BatchSize(size_t count) : size_(count) {}

  size_t size() const noexcept override;
  operator size_t() const noexcept { return size_; }

  size_t size_;
};

/// Asks a StreamDataset for `epoch_size` examples in each pass.
class StreamSampler : public Sampler<BatchSize> {
 public:
  explicit StreamSampler(size_t epoch_size);

  void reset(std::optional<size_t> new_size = std::nullopt) override;
  std::optional<BatchSize> next(size_t batch_size) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

 private:
  size_t size_;
  size_t index_ = 0;
};

/// The base of a sampler that gives process `rank` of `num_replicas` its share of the examples.
/// All shares are equally large: the first examples are repeated to fill them, or without
/// `allow_duplicates`, the last are left out.
template <class BatchRequest = std::vector<size_t>>
class DistributedSampler : public Sampler<BatchRequest> {
 public:
  DistributedSampler(size_t size, size_t num_replicas = 1, size_t rank = 0,
                     bool allow_duplicates = true)
      : size_(size), num_replicas_(num_replicas), rank_(rank), allow_duplicates_(allow_duplicates) {
    detail::check_replicas(size, num_replicas, rank);
  }

  /// The epoch, from which a shuffling sampler takes the order of its next pass.
  void set_epoch(size_t number) { epoch_ = number; }
  size_t epoch() const { return epoch_; }

 protected:
  /// The size of a share.
  size_t local_sample_count() const {
    return (size_ + (allow_duplicates_ ? num_replicas_ - 1 : 0)) / num_replicas_;
  }

  size_t size_;
  size_t num_replicas_;
  size_t rank_;
  size_t epoch_ = 0;
  bool allow_duplicates_;
};

/// A share of consecutive examples, in order.
class DistributedSequentialSampler : public DistributedSampler<> {
 public:
  DistributedSequentialSampler(size_t size, size_t num_replicas = 1, size_t rank = 0,
                               bool allow_duplicates = true);

  void reset(std::optional<size_t> new_size = std::nullopt) override;
  std::optional<std::vector<size_t>> next(size_t batch_size) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

  /// The next position in the list of all shares.
  size_t index() const { return rank_ * local_sample_count() + taken_; }

 private:
  size_t taken_ = 0;
};

/// A share of the shuffled examples. The order depends on the epoch alone, so all processes agree
/// on it, and it is the same in each pass unless you call set_epoch().
class DistributedRandomSampler : public DistributedSampler<> {
 public:
  DistributedRandomSampler(size_t size, size_t num_replicas = 1, size_t rank = 0,
                           bool allow_duplicates = true);

  void reset(std::optional<size_t> new_size = std::nullopt) override;
  std::optional<std::vector<size_t>> next(size_t batch_size) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

  /// The next position in the list of all shares.
  size_t index() const { return rank_ * local_sample_count() + taken_; }

 private:
  /// Makes `share_` that of an epoch.
  void shuffle(size_t seed);

  std::vector<size_t> share_;
  size_t seed_ = 0;
  size_t taken_ = 0;
};

}  // namespace spoolgrad::data::samplers
