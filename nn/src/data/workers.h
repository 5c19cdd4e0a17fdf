#pragma once

#include <spoolgrad/nn/data/loader_pass.h>

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace spoolgrad::detail {

/// The threads of a loader. Only the thread that runs the loop calls these methods.
class Workers {
 public:
  explicit Workers(const data::FullDataLoaderOptions& options);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Whether fewer than max_jobs jobs have been submitted and not yet taken.
  bool can_submit() const { return untaken_.size() < options_.max_jobs; }

  struct Result {
    /// -1 if no job is left.
    int64_t number = -1;
    std::shared_ptr<void> batch;
    std::exception_ptr error;
    bool drew_numbers = false;
  };

  /// The job will run in the caller's grad mode, with default generators that start from `seed`.
  void submit(int64_t number, const BatchJob& job, uint64_t seed);

  /// Waits for the next job to end. Throws after the timeout.
  Result take();

  /// Forgets all jobs. Waits for those that are running, unless they have timed out already.
  void cancel();

 private:
  struct Task {
    decltype(BatchJob::fetch) fetch;
    uint64_t seed = 0;
    bool grad_mode = true;
    // The worker's until it sets is_done, which it does under the mutex.
    Result result;
    bool is_done = false;
  };
  using Tasks = std::deque<std::shared_ptr<Task>>;

  void work(size_t worker);
  void stop();

  const data::FullDataLoaderOptions options_;
  /// In the order of their submission.
  Tasks untaken_;
  bool timed_out_ = false;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_result_;
  Tasks unstarted_;
  size_t running_ = 0;
  bool stopping_ = false;

  std::vector<std::thread> threads_;
};

}  // namespace spoolgrad::detail
