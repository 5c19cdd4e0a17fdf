#pragma once

#include <spoolgrad/nn/data/datasets.h>
#include <spoolgrad/nn/data/loader.h>
#include <spoolgrad/nn/io/archive.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

// Datasets that a loader's workers share. With more than one worker, their get_batch() runs on
// several threads at once.

namespace spoolgrad::data::datasets {

/// A handle to a dataset that is too large to copy for each worker, or cannot be copied.
template <class Underlying>
class SharedBatchDataset
    : public BatchDataset<SharedBatchDataset<Underlying>, typename Underlying::BatchType,
                          typename Underlying::BatchRequestType> {
 public:
  using BatchType = typename Underlying::BatchType;
  using BatchRequestType = typename Underlying::BatchRequestType;

  SharedBatchDataset(std::shared_ptr<Underlying> shared) : shared_(std::move(shared)) {
    SPOOLGRAD_REQUIRE(shared_, "SharedBatchDataset", "the dataset is null");
  }

  BatchType get_batch(BatchRequestType request) override {
    return shared_->get_batch(std::move(request));
  }
  std::optional<size_t> size() const override { return shared_->size(); }
  /// Resets a stateful dataset.
  void reset() { shared_->reset(); }

  /// The dataset itself.
  Underlying& operator*() { return *shared_; }
  const Underlying& operator*() const { return *shared_; }
  Underlying* operator->() { return shared_.get(); }
  const Underlying* operator->() const { return shared_.get(); }

 private:
  std::shared_ptr<Underlying> shared_;
};

/// Makes a dataset from its constructor's arguments, and returns a handle to it.
template <class Underlying, class... Arguments>
SharedBatchDataset<Underlying> make_shared_dataset(Arguments&&... arguments) {
  return std::make_shared<Underlying>(std::forward<Arguments>(arguments)...);
}

/// Data that keeps its own position, as a reader of a file does, and so needs no sampler. Its
/// get_batch() is given the batch size, and returns nothing once the pass is over.
template <class Self, class Batch = std::vector<Example<>>, class BatchRequest = size_t>
class StatefulDataset : public BatchDataset<Self, std::optional<Batch>, BatchRequest> {
 public:
  /// Goes back to the start. A loader calls it before each pass.
  virtual void reset() = 0;

  /// The position, as also by `archive << dataset` and `archive >> dataset`.
  virtual void save(serialize::OutputArchive& archive) const = 0;
  virtual void load(serialize::InputArchive& archive) = 0;

  friend serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                              const StatefulDataset& dataset) {
    dataset.save(archive);
    return archive;
  }
  friend serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                             StatefulDataset& dataset) {
    dataset.load(archive);
    return archive;
  }
};

}  // namespace spoolgrad::data::datasets

namespace spoolgrad::detail {

/// Calls `visit` with the dataset that has the position, behind any map() and shared handle.
template <class Dataset, class Visit>
void visit_reader(const Dataset& dataset, const Visit& visit) {
  if constexpr (Archivable<Dataset>) {
    visit(const_cast<Dataset&>(dataset));
  } else if constexpr (requires { dataset.dataset(); }) {
    detail::visit_reader(dataset.dataset(), visit);
  } else if constexpr (requires { *dataset; }) {
    detail::visit_reader(*dataset, visit);
  } else {
    fail_in("DataLoader", "to save its place, derive the dataset from StatefulDataset");
  }
}

}  // namespace spoolgrad::detail

namespace spoolgrad::data {

/// A loader that asks a stateful dataset for batches until it has no more. With several workers,
/// the batches may come in another order than the dataset gave them. With any, it can be saved only
/// between passes.
template <class Dataset>
class StatefulDataLoader : public DataLoaderBase<Dataset, typename Dataset::BatchType::value_type,
                                                 typename Dataset::BatchRequestType> {
 public:
  StatefulDataLoader(Dataset dataset, const DataLoaderOptions& options)
      : StatefulDataLoader::DataLoaderBase(options) {
    SPOOLGRAD_REQUIRE(!options.drop_last(), "DataLoader", "drop_last needs a sampler; let the ",
                      "stateful dataset return nothing in place of a short batch");
    this->state_ = detail::make_loader_state(
        std::make_unique<Source>(std::move(dataset), options.batch_size()), this->options_);
  }

 private:
  struct Source : detail::JobSource {
    Source(Dataset shared, size_t examples) : dataset(std::move(shared)), batch_size(examples) {}

    void restart() override { dataset.reset(); }

    // A job runs twice if the program looks at a resumed pass before its loop, so it keeps its
    // batch.
    detail::BatchJob next_job() override {
      return {[this, kept = std::make_shared<std::shared_ptr<void>>()](size_t /*worker*/) {
        if (*kept) return *kept;
        if (auto batch = dataset.get_batch(batch_size)) {
          *kept = std::make_shared<typename Dataset::BatchType::value_type>(std::move(*batch));
        }
        return *kept;
      }};
    }

    bool is_stateful() const override { return true; }
    detail::BatchJob job_for(const std::vector<size_t>& /*indices*/) override { return next_job(); }
    void save(serialize::OutputArchive& archive) const override {
      detail::visit_reader(dataset, [&](auto& reader) { reader.save(archive); });
    }
    void load(serialize::InputArchive& archive) override {
      detail::visit_reader(dataset, [&](auto& reader) { reader.load(archive); });
    }

    Dataset dataset;
    size_t batch_size;
  };
};

/// A loader for a stateful dataset.
template <detail::Stateful Dataset>
std::unique_ptr<StatefulDataLoader<Dataset>> make_data_loader(
    Dataset dataset, const DataLoaderOptions& options = {}) {
  return std::make_unique<StatefulDataLoader<Dataset>>(std::move(dataset), options);
}

}  // namespace spoolgrad::data
