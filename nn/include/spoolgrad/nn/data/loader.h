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

namespace spoolgrad::data {

/// What a loop gets in place of a batch whose worker threw. It repeats the message.
struct WorkerException : Error {
  explicit WorkerException(std::exception_ptr original);

  /// What the worker threw.
  std::exception_ptr original_exception;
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

/// What make_data_loader makes: `for (auto& batch : *loader)` is one pass over the dataset.
template <class Dataset, class Sampler>
class StatelessDataLoader {
 public:
  using BatchType = typename Dataset::BatchType;

  StatelessDataLoader(Dataset dataset, Sampler sampler, const DataLoaderOptions& options)
      : options_(options),
        state_(detail::make_loader_state(
            std::make_unique<Source>(std::move(dataset), std::move(sampler), options_), options_)) {
  }

  /// Starts a pass; or, after load_state_dict, goes on with the saved one. One that was left early
  /// is over then.
  Iterator<BatchType> begin() {
    return Iterator<BatchType>(std::make_shared<detail::LoaderPass>(state_));
  }
  Iterator<BatchType> end() { return {}; }

  /// The options, with the defaults worked out.
  const FullDataLoaderOptions& options() const { return options_; }

  /// The position in the data: the sampler's, and the batches that are fetched ahead of the loop.
  OrderedDict<std::string, Tensor> state_dict() const { return detail::save_place(*state_); }
  /// The next begin(), or a running loop, goes on from there. If it throws, nothing has changed.
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved) {
    detail::load_place(*state_, saved);
  }
  /// For the library's own use: whether the next loop resumes from a loaded position.
  bool& resume_flag() { return detail::resume_flag_of(*state_); }

 private:
  struct Source : detail::JobSource {
    using Request = typename decltype(std::declval<Sampler&>().next(1))::value_type;
    static constexpr bool kCanSave = std::is_convertible_v<Sampler*, samplers::Sampler<>*>;

    Source(Dataset dataset, Sampler order, const FullDataLoaderOptions& chosen)
        : sampler(std::move(order)), options(chosen) {
      for (size_t i = 1; i < options.workers; ++i) {
        if constexpr (std::is_copy_constructible_v<Dataset>) {
          copies.push_back(std::make_unique<Dataset>(dataset));
        } else {
          detail::fail_in("DataLoader",
                          "each worker needs a copy of the dataset, which has no copy ",
                          "constructor; use one worker, or hold its parts in a shared_ptr");
        }
      }
      copies.push_back(std::make_unique<Dataset>(std::move(dataset)));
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

    detail::BatchJob job_for([[maybe_unused]] const std::vector<size_t>& indices) override {
      if constexpr (kCanSave) return {fetcher(indices), indices};
      fail_to_save();
    }
    void save([[maybe_unused]] serialize::OutputArchive& archive) const override {
      if constexpr (kCanSave) return static_cast<const samplers::Sampler<>&>(sampler).save(archive);
      fail_to_save();
    }
    void load([[maybe_unused]] serialize::InputArchive& archive) override {
      if constexpr (kCanSave) return static_cast<samplers::Sampler<>&>(sampler).load(archive);
      fail_to_save();
    }

    decltype(detail::BatchJob::fetch) fetcher(Request asked) {
      return [this, request = std::move(asked)](size_t worker) {
        return std::make_shared<BatchType>(copies[worker]->get_batch(request));
      };
    }
    [[noreturn]] static void fail_to_save() {
      detail::fail_in("DataLoader", "to save its place, the sampler must derive from Sampler<>");
    }

    std::vector<std::unique_ptr<Dataset>> copies;
    Sampler sampler;
    FullDataLoaderOptions options;
  };

  FullDataLoaderOptions options_;
  std::shared_ptr<detail::LoaderState> state_;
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
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(
    Dataset dataset, const DataLoaderOptions& options = {}) {
  const std::optional<size_t> size = dataset.size();
  if (!size) detail::fail_in("make_data_loader", "the dataset has no size; pass a sampler too");
  return data::make_data_loader(std::move(dataset), Sampler(*size), options);
}

}  // namespace spoolgrad::data
