#include <spoolgrad/nn/extra/sampler_kinds.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <random>

#include "nn/src/data/saved_order.h"

void spoolgrad::detail::check_replicas(size_t size, size_t num_replicas, size_t rank) {
  checked_size("DistributedSampler", size);
  const auto own = static_cast<int64_t>(rank), count = static_cast<int64_t>(num_replicas);
  SPOOLGRAD_REQUIRE(0 <= own && own < count, "DistributedSampler",
                    "the rank must be at least 0 and below num_replicas, but they are ", own,
                    " and ", count);
}

namespace spoolgrad::data::samplers {
namespace {

using detail::checked_size;
using detail::StateReader;
using serialize::InputArchive;
using serialize::OutputArchive;

void write_count(OutputArchive& archive, const char* key, size_t count) {
  archive.write(key, full({}, static_cast<int64_t>(count), kInt64));
}

/// What a distributed sampler saves. The rank is not in it, so one process can save for all.
struct SharePlace {
  void save(OutputArchive& archive) const {
    write_count(archive, "size", size);
    write_count(archive, "share", share);
    write_count(archive, "index", taken);
    write_count(archive, "epoch", epoch);
    write_count(archive, "seed", seed);
  }

  static SharePlace load(const InputArchive& archive, size_t size, size_t share) {
    const auto saved = detail::entries_named(archive, {"size", "share", "index", "epoch", "seed"});
    StateReader reader(saved);
    read_data_size(reader, static_cast<int64_t>(size));
    if (const size_t then = reader.count("share"); then != share) {
      reader.complain("share", str("is ", then, ", but each process now has ", share, " rows"));
    }
    const auto any_number = [&](const char* key) {
      return static_cast<size_t>(reader.copy(key, {}, kInt64).item<int64_t>());
    };
    const size_t taken = reader.count("index", static_cast<int64_t>(share));
    const SharePlace place{size, share, taken, any_number("epoch"), any_number("seed")};
    reader.check();
    return place;
  }

  size_t size, share, taken, epoch;
  /// The epoch when the pass began.
  size_t seed;
};

}  // namespace

size_t BatchSize::size() const noexcept { return size_; }

StreamSampler::StreamSampler(size_t epoch_size)
    : size_(checked_size("StreamSampler", epoch_size)) {}

void StreamSampler::reset(std::optional<size_t> new_size) {
  size_ = checked_size("StreamSampler", new_size.value_or(size_));
  index_ = 0;
}

std::optional<BatchSize> StreamSampler::next(size_t batch_size) {
  if (index_ == size_) return std::nullopt;
  const size_t count = std::min(batch_size, size_ - index_);
  index_ += count;
  return BatchSize(count);
}

void StreamSampler::save(OutputArchive& archive) const {
  write_count(archive, "size", size_);
  write_count(archive, "index", index_);
}

void StreamSampler::load(InputArchive& archive) {
  const auto saved = detail::entries_named(archive, {"size", "index"});
  StateReader reader(saved);
  read_data_size(reader, static_cast<int64_t>(size_));
  const size_t index = reader.count("index", static_cast<int64_t>(size_));
  reader.check();
  index_ = index;
}

DistributedSequentialSampler::DistributedSequentialSampler(size_t size, size_t num_replicas,
                                                           size_t rank, bool allow_duplicates)
    : DistributedSampler(size, num_replicas, rank, allow_duplicates) {}

void DistributedSequentialSampler::reset(std::optional<size_t> new_size) {
  size_ = checked_size("DistributedSequentialSampler", new_size.value_or(size_));
  taken_ = 0;
}

std::optional<std::vector<size_t>> DistributedSequentialSampler::next(size_t batch_size) {
  const size_t left = local_sample_count() - taken_;
  if (left == 0) return std::nullopt;
  std::vector<size_t> indices(std::min(batch_size, left));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = (index() + i) % size_;
  taken_ += indices.size();
  return indices;
}

void DistributedSequentialSampler::save(OutputArchive& archive) const {
  SharePlace{size_, local_sample_count(), taken_, epoch_, epoch_}.save(archive);
}

void DistributedSequentialSampler::load(InputArchive& archive) {
  const SharePlace place = SharePlace::load(archive, size_, local_sample_count());
  taken_ = place.taken;
  epoch_ = place.epoch;
}

DistributedRandomSampler::DistributedRandomSampler(size_t size, size_t num_replicas, size_t rank,
                                                   bool allow_duplicates)
    : DistributedSampler(size, num_replicas, rank, allow_duplicates) {
  shuffle(epoch_);
}

// The standard library's shuffle, because that gives libtorch's order.
void DistributedRandomSampler::shuffle(size_t seed) {
  const size_t share = local_sample_count();
  const auto count = static_cast<int64_t>(share * num_replicas_);
  // A tensor, so that a size beyond the memory is an Error.
  const Tensor shares = empty({count}, kInt64);
  auto* all = shares.data_ptr<int64_t>();
  for (int64_t i = 0; i < count; ++i) all[i] = i % static_cast<int64_t>(size_);
  std::shuffle(all, all + count, std::mt19937(seed));
  share_.assign(all + rank_ * share, all + (rank_ + 1) * share);
  seed_ = seed;
}

void DistributedRandomSampler::reset(std::optional<size_t> new_size) {
  size_ = checked_size("DistributedRandomSampler", new_size.value_or(size_));
  shuffle(epoch_);
  taken_ = 0;
}

std::optional<std::vector<size_t>> DistributedRandomSampler::next(size_t batch_size) {
  if (taken_ == share_.size()) return std::nullopt;
  const auto first = share_.begin() + taken_;
  taken_ += std::min(batch_size, share_.size() - taken_);
  return std::vector<size_t>(first, share_.begin() + taken_);
}

void DistributedRandomSampler::save(OutputArchive& archive) const {
  SharePlace{size_, local_sample_count(), taken_, epoch_, seed_}.save(archive);
}

void DistributedRandomSampler::load(InputArchive& archive) {
  const SharePlace place = SharePlace::load(archive, size_, local_sample_count());
  shuffle(place.seed);
  taken_ = place.taken;
  epoch_ = place.epoch;
}

}  // namespace spoolgrad::data::samplers
