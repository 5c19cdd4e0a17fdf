#include <spoolgrad/nn/data/batches.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/random.h>

#include <algorithm>
#include <utility>

namespace spoolgrad::data {

Batches::Batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size,
                 BatchesOptions options)
    : all_(inputs, targets), batch_size_(batch_size), options_(std::move(options)) {
  SPOOLGRAD_CHECK(inputs.defined() && targets.defined(),
                  "batches: the inputs and the targets must be defined");
  SPOOLGRAD_CHECK(inputs.dim() > 0 && targets.dim() > 0 && inputs.size(0) == targets.size(0),
                  "batches: inputs ", inputs.sizes(), " and targets ", targets.sizes(),
                  " must have the same number of rows");
  SPOOLGRAD_CHECK(batch_size > 0, "batches: the batch size must be positive, but it is ",
                  batch_size);
}

int64_t Batches::size() const {
  const int64_t rows = all_.data.size(0);
  const bool has_short_batch = rows % batch_size_ != 0 && !options_.drop_last();
  return rows / batch_size_ + (has_short_batch ? 1 : 0);
}

Batches::Iterator Batches::begin() const {
  const int64_t rows = all_.data.size(0);
  // Drawn where the generator is, which by default is the CPU: a seed gives one order on all
  // devices.
  const std::optional<Generator>& generator = options_.generator();
  const Device source = generator && generator->defined() ? generator->device() : kCPU;
  const Tensor order = options_.shuffle() ? randperm(rows, generator, source) : arange(rows);
  return {*this, order.to(all_.data.device())};
}

Batches::Iterator::Iterator(const Batches& source, Tensor order)
    : source_(&source), order_(std::move(order)) {
  load();
}

Batches::Iterator& Batches::Iterator::operator++() {
  ++index_;
  load();
  return *this;
}

void Batches::Iterator::load() {
  batch_ = {};
  if (*this == End()) return;
  const int64_t first = index_ * source_->batch_size_;
  const int64_t count = std::min(source_->batch_size_, order_.size(0) - first);
  const Tensor rows = order_.narrow(0, first, count);
  const auto& [inputs, targets] = source_->all_;
  batch_ = {inputs.index_select(0, rows), targets.index_select(0, rows.to(targets.device()))};
}

Batches batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size,
                const BatchesOptions& options) {
  return {inputs, targets, batch_size, options};
}

}  // namespace spoolgrad::data
