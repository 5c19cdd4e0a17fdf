#include <spoolgrad/nn/data/samplers.h>
#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/random.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "nn/src/data/saved_order.h"

void spoolgrad::detail::fail_sampler(const char* operation) {
  fail_in(operation, "the place of a sampler of your own is unknown; override save() and load()");
}

namespace spoolgrad::data::samplers {
namespace {

using detail::checked_size;

OrderedDict<std::string, Tensor> sampler_entries(const serialize::InputArchive& archive) {
  return detail::entries_named(archive, {"size", "index", "order", "generator"});
}

size_t read_index(detail::StateReader& reader, size_t size) {
  read_data_size(reader, static_cast<int64_t>(size));
  return reader.count("index", static_cast<int64_t>(size));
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

void SequentialSampler::save(serialize::OutputArchive& archive) const {
  archive.write("size", full({}, static_cast<int64_t>(size_), kInt64));
  archive.write("index", full({}, static_cast<int64_t>(index_), kInt64));
}

void SequentialSampler::load(serialize::InputArchive& archive) {
  const auto saved = sampler_entries(archive);
  detail::StateReader reader(saved);
  const size_t index = read_index(reader, size_);
  reader.check();
  index_ = index;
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

void RandomSampler::save(serialize::OutputArchive& archive) const {
  positions_.save(archive);
  archive.write("order", tensor(order_, kInt64));
  if (generator_.defined()) archive.write("generator", generator_.get_state());
}

void RandomSampler::load(serialize::InputArchive& archive) {
  const auto saved = sampler_entries(archive);
  detail::StateReader reader(saved);
  const size_t index = read_index(reader, order_.size());
  std::vector<int64_t> order = read_order(reader, "order", std::ssize(order_)).to_vector<int64_t>();
  finish_with_generator(reader, generator_);
  order_ = std::move(order);
  positions_.index_ = index;
}

}  // namespace spoolgrad::data::samplers
