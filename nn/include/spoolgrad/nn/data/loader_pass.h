#pragma once

#include <spoolgrad/nn/data/loader_options.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

// The part of a loader that knows no types, so that its threads stay out of the headers.

namespace spoolgrad::detail {

/// Fetches one batch, from the copy of the dataset that belongs to this worker.
using BatchJob = std::function<std::shared_ptr<void>(size_t worker)>;

/// A dataset and its sampler.
class JobSource {
 public:
  virtual ~JobSource() = default;
  virtual void restart() = 0;
  /// Empty once the pass is over.
  virtual BatchJob next_job() = 0;
};

struct LoaderState;
std::shared_ptr<LoaderState> make_loader_state(std::unique_ptr<JobSource> source,
                                               const data::FullDataLoaderOptions& options);

/// One pass over the data. Starting one ends the loader's previous pass.
class LoaderPass {
 public:
  explicit LoaderPass(std::shared_ptr<LoaderState> loader);
  LoaderPass(const LoaderPass&) = delete;
  LoaderPass& operator=(const LoaderPass&) = delete;
  /// Drops the batches that were fetched ahead, and waits for the workers to come to rest.
  ~LoaderPass();

  /// The current batch, or null past the last.
  void* batch();
  /// Goes to the next. If that throws, the batch is lost but the pass can go on.
  void advance();

 private:
  enum class Status : uint8_t { kUnstarted, kFetched, kFailed };

  void fetch();
  void hand_out_jobs();

  std::shared_ptr<LoaderState> loader_;
  uint64_t number_;
  Status status_ = Status::kUnstarted;
  bool out_of_jobs_ = false;
  std::shared_ptr<void> batch_;
};

}  // namespace spoolgrad::detail
