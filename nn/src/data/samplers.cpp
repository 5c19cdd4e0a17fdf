#include <spoolgrad/nn/data/samplers.h>
#include <spoolgrad/ops/random.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace spoolgrad::data::samplers {
namespace {

/// A negative argument arrives as a huge one.
size_t checked_size(const char* sampler, size_t size) {
  SPOOLGRAD_CHECK(static_cast<int64_t>(size) >= 0, sampler,
                  ": the size cannot be negative, but it is ", static_cast<int64_t>(size));
  return size;
}

}  // namespace

SequentialSampler::SequentialSampler(size_t size)
    : size_(checked_size("SequentialSampler", size)) {}

void SequentialSampler::reset(std::optional<size_t> new_size) {
  size_ = checked_size("SequentialSampler", new_size.value_or(size_));
  index_ = 0;
}

std::optional<std::vector<size_t>> SequentialSampler::next(size_t batch_size) {
  if (index_ == size_) return std::nullopt;
  std::vector<size_t> indices(std::min(batch_size, size_ - index_));
  std::iota(indices.begin(), indices.end(), index_);
  index_ += indices.size();
  return indices;
}

RandomSampler::RandomSampler(int64_t size, ScalarType index_dtype) : index_dtype_(index_dtype) {
  shuffle(size);
}

RandomSampler::RandomSampler(int64_t size, Generator generator) : generator_(std::move(generator)) {
  shuffle(size);
}

void RandomSampler::reset(std::optional<size_t> new_size) {
  shuffle(static_cast<int64_t>(new_size.value_or(order_.size())));
}

void RandomSampler::shuffle(int64_t size) {
  checked_size("RandomSampler", size);
  const TensorOptions where(generator_.defined() ? generator_.device() : kCPU);
  order_ = randperm(size, generator_, where.dtype(index_dtype_)).to_vector<int64_t>();
  positions_.reset(order_.size());
}

std::optional<std::vector<size_t>> RandomSampler::next(size_t batch_size) {
  std::optional<std::vector<size_t>> indices = positions_.next(batch_size);
  if (!indices) return std::nullopt;
  for (size_t& index : *indices) index = order_[index];
  return indices;
}

}  // namespace spoolgrad::data::samplers
