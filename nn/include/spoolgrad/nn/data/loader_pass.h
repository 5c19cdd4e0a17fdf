#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/data/loader_options.h>
#include <spoolgrad/nn/detail/archives.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// The type-erased part of a loader, so that its threads stay out of the headers.

namespace spoolgrad::detail {

struct BatchJob {
  /// Fetches one batch, from the copy of the dataset that belongs to this worker. Null if a
  /// stateful dataset has no more.
  std::function<std::shared_ptr<void>(size_t worker)> fetch;
  /// What the sampler asked for, if that is a list of indices.
  std::vector<size_t> indices = {};
};

/// A dataset and its sampler.
class JobSource {
 public:
  virtual ~JobSource() = default;
  virtual void restart() = 0;
  /// Has no `fetch` once the pass is over.
  virtual BatchJob next_job() = 0;

  /// Whether the dataset has the position, so that a job cannot be made again from a saved one.
  virtual bool is_stateful() const { return false; }

  // These throw unless the position can be saved.
  virtual BatchJob job_for(const std::vector<size_t>& indices);
  virtual void save(serialize::OutputArchive& archive) const;
  virtual void load(serialize::InputArchive& archive);
};

struct LoaderState;
std::shared_ptr<LoaderState> make_loader_state(std::unique_ptr<JobSource> source,
                                               const data::FullDataLoaderOptions& options);
OrderedDict<std::string, Tensor> save_place(const LoaderState& loader);
void load_place(LoaderState& loader, const OrderedDict<std::string, Tensor>& saved);
bool& resume_flag_of(LoaderState& loader);
void join_workers(LoaderState& loader);

/// One pass over the data. Starting one ends the loader's previous pass.
class LoaderPass {
 public:
  explicit LoaderPass(std::shared_ptr<LoaderState> loader);
  LoaderPass(const LoaderPass&) = delete;
  LoaderPass& operator=(const LoaderPass&) = delete;
  /// Drops the batches that were fetched ahead, and waits for the running jobs to end.
  ~LoaderPass();

  /// The current batch, or null past the last.
  void* batch();
  /// The same, and marks the batch as used, so that a saved loop resumes after it.
  void* use_batch();
  /// Marks this pass as a loop, and not only a peek at the first batch.
  void enter_loop();
  /// Goes to the next. If that throws, the batch is lost but the pass can go on.
  void advance();

 private:
  enum class Status : uint8_t { kUnstarted, kFetched, kFailed };

  void start();
  void fetch();
  const BatchJob* next_job();
  void hand_out_jobs();

  std::shared_ptr<LoaderState> loader_;
  uint64_t number_;
  Status status_ = Status::kUnstarted;
  bool is_loop_ = false;
  bool out_of_jobs_ = false;
  /// The numbers of the first job that has not been started, and of the current batch's.
  int64_t next_job_ = 0;
  int64_t current_job_ = -1;
  std::shared_ptr<void> batch_;
};

}  // namespace spoolgrad::detail
