#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/nn/data/loader_options.h>
#include <spoolgrad/nn/data/loader_pass.h>
#include <spoolgrad/nn/data/samplers.h>

#include <cstddef>
#include <exception>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad::detail {
template <class Dataset>
concept Stateful = bool(Dataset::is_stateful);
}

namespace spoolgrad::data {

/// What a loop gets in place of a batch whose worker threw. It repeats the message.
struct WorkerException : Error {
  explicit WorkerException(std::exception_ptr original);

  /// What the worker threw, and the text of msg().
  std::exception_ptr original_exception;
  std::string message;
};

/// A place in a pass over a loader. Its copies move with it.
template <class Batch>
class Iterator {
 public:
  using difference_type = std::ptrdiff_t;
  using value_type = Batch;
  using pointer = Batch*;
  using reference = Batch&;
  using iterator_category = std::input_iterator_tag;

  /// The end of any pass.
  Iterator() = default;
  explicit Iterator(std::shared_ptr<detail::LoaderPass> pass) : pass_(std::move(pass)) {}

  Batch& operator*() const { return *operator->(); }
  Batch* operator->() const {
    SPOOLGRAD_REQUIRE(batch() != nullptr, "DataLoader", "there is no batch past the end");
    return static_cast<Batch*>(pass_->use_batch());
  }
  Iterator& operator++() {
    SPOOLGRAD_REQUIRE(pass_, "DataLoader", "cannot advance past the end");
    pass_->advance();
    return *this;
  }
  bool operator==(const Iterator& other) const {
    if (pass_) pass_->enter_loop();
    if (other.pass_) other.pass_->enter_loop();
    return batch() == other.batch();
  }

 private:
  void* batch() const { return pass_ ? pass_->batch() : nullptr; }

  std::shared_ptr<detail::LoaderPass> pass_;
};

/// What all loaders have: `for (auto& batch : *loader)` is one pass over the dataset.
template <class Dataset, class Batch, class BatchRequest>
class DataLoaderBase {
 public:
  using BatchType = Batch;
  using BatchRequestType = BatchRequest;

  virtual ~DataLoaderBase() = default;

  /// Starts a pass; or, after load_state_dict, goes on with the saved one. One that was left early
  /// is over then.
  Iterator<Batch> begin() { return Iterator<Batch>(std::make_shared<detail::LoaderPass>(state_)); }
  Iterator<Batch> end() { return {}; }

  /// Ends the workers for good, once their running jobs are done. The destructor does that too.
  void join() { detail::join_workers(*state_); }

  /// The options, with the defaults worked out.
  const FullDataLoaderOptions& options() const { return options_; }

  /// The position in the data: the sampler's, and the batches that are fetched ahead of the loop;
  /// or what a stateful dataset saves.
  OrderedDict<std::string, Tensor> state_dict() const { return detail::save_place(*state_); }
  /// The next begin(), or a running loop, goes on from there. If it throws, nothing has changed.
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved) {
    detail::load_place(*state_, saved);
  }
  /// For the library's own use: whether the next loop resumes from a loaded position.
  bool& resume_flag() { return detail::resume_flag_of(*state_); }

 protected:
  explicit DataLoaderBase(const DataLoaderOptions& options) : options_(options) {}

  FullDataLoaderOptions options_;
  std::shared_ptr<detail::LoaderState> state_;
};

/// A loader whose sampler says what to fetch.
template <class Dataset, class Sampler>
class StatelessDataLoader
    : public DataLoaderBase<Dataset, typename Dataset::BatchType,
                            typename decltype(std::declval<Sampler&>().next(1))::value_type> {
 public:
  using BatchType = typename Dataset::BatchType;

  StatelessDataLoader(Dataset dataset, Sampler sampler, const DataLoaderOptions& options)
      : StatelessDataLoader::DataLoaderBase(options) {
    auto source = std::make_unique<Source>(std::move(dataset), std::move(sampler), this->options_);
    sampler_ = &source->sampler;
    this->state_ = detail::make_loader_state(std::move(source), this->options_);
  }

  /// The loader's own sampler, as for set_epoch() between two passes.
  Sampler& sampler() { return *sampler_; }

 private:
  struct Source : detail::JobSource {
    using Request = typename StatelessDataLoader::BatchRequestType;
    static constexpr bool kCanSave = std::is_convertible_v<Sampler*, samplers::Sampler<>*>;

    Source(Dataset dataset, Sampler order, const FullDataLoaderOptions& chosen)
        : sampler(std::move(order)), options(chosen) {
      if constexpr (std::is_copy_constructible_v<Dataset>) {
        // No worker gets the original, since a copy constructor may set up what a thread needs.
        for (size_t i = 0; i < options.workers; ++i) {
          copies.push_back(std::make_unique<Dataset>(dataset));
        }
      } else {
        SPOOLGRAD_REQUIRE(options.workers <= 1, "DataLoader",
                          "each worker needs a copy of the dataset, which has no copy ",
                          "constructor; use one worker, or make_shared_dataset");
      }
      if (copies.empty()) copies.push_back(std::make_unique<Dataset>(std::move(dataset)));
    }

    void restart() override { sampler.reset(std::nullopt); }

    detail::BatchJob next_job() override {
      auto next = sampler.next(options.batch_size);
      if (!next || (options.drop_last && next->size() < options.batch_size)) return {};
      if constexpr (kCanSave) {
        return job_for(*next);
      } else {
        return {fetcher(std::move(*next))};
      }
    }

    detail::BatchJob job_for(const std::vector<size_t>& indices) override {
      if constexpr (kCanSave) return {fetcher(indices), indices};
      return JobSource::job_for(indices);
    }
    void save(serialize::OutputArchive& archive) const override {
      if constexpr (kCanSave) return static_cast<const samplers::Sampler<>&>(sampler).save(archive);
      JobSource::save(archive);
    }
    void load(serialize::InputArchive& archive) override {
      if constexpr (kCanSave) return static_cast<samplers::Sampler<>&>(sampler).load(archive);
      JobSource::load(archive);
    }

    decltype(detail::BatchJob::fetch) fetcher(Request asked) {
      return [this, request = std::move(asked)](size_t worker) {
        return std::make_shared<BatchType>(copies[worker]->get_batch(request));
      };
    }

    std::vector<std::unique_ptr<Dataset>> copies;
    Sampler sampler;
    FullDataLoaderOptions options;
  };

  Sampler* sampler_ = nullptr;
};

/// A loader that fetches from `dataset` the batches that `sampler` asks for.
template <class Dataset, class Sampler>
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(
    Dataset dataset, Sampler sampler, const DataLoaderOptions& options) {
  return std::make_unique<StatelessDataLoader<Dataset, Sampler>>(std::move(dataset),
                                                                 std::move(sampler), options);
}

/// The same with a new Sampler over the whole dataset, which by default shuffles.
template <class Sampler = samplers::RandomSampler, class Dataset>
requires(!detail::Stateful<Dataset>)
    std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(
        Dataset dataset, const DataLoaderOptions& options = {}) {
  const std::optional<size_t> size = dataset.size();
  if (!size) detail::fail_in("make_data_loader", "the dataset has no size; pass a sampler too");
  return data::make_data_loader(std::move(dataset), Sampler(*size), options);
}

}  // namespace spoolgrad::data
