#pragma once

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/data/loader_pass.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/src/processors.h"
#include "core/src/thread_generators.h"

namespace spoolgrad::detail {

/// The threads of a loader. Only the thread that runs the loop calls these methods. On a system
/// without threads, it does each job too, with the same result.
class Workers {
 public:
  explicit Workers(const data::FullDataLoaderOptions& options) : options_(options) {
    if (!kHasThreads) return;
    threads_.reserve(options.workers);
    try {
      for (size_t i = 0; i < options.workers; ++i) threads_.emplace_back([this, i] { work(i); });
    } catch (const std::exception& error) {
      stop();
      fail_in("DataLoader", "cannot start ", options.workers, " workers: ", error.what());
    }
  }

  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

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
  void submit(int64_t number, const BatchJob& job, uint64_t seed) {
    const auto task = std::make_shared<Task>();
    task->fetch = job.fetch;
    task->seed = seed;
    task->result.number = number;
    task->grad_mode = GradMode::is_enabled();
    untaken_.push_back(task);
    if (!kHasThreads) {
      task->run(number % options_.workers);
      task->is_done = true;
      return;
    }
    {
      const std::lock_guard lock(mutex_);
      unstarted_.push_back(task);
    }
    has_work_.notify_one();
  }

  /// Waits for the next job to end. Throws after the timeout.
  Result take() {
    if (untaken_.empty()) return {};
    const auto last = options_.enforce_ordering ? untaken_.begin() + 1 : untaken_.end();
    auto found = last;
    const auto has_result = [&] {
      found = std::find_if(untaken_.begin(), last, [](const auto& task) { return task->is_done; });
      return found != last;
    };

    const double patience = options_.timeout ? options_.timeout->count() : kLongestWait;
    const std::chrono::duration<double, std::milli> wait(std::min(patience, kLongestWait));
    std::unique_lock lock(mutex_);
    timed_out_ = !has_result_.wait_for(lock, wait, has_result);
    lock.unlock();
    SPOOLGRAD_REQUIRE(!timed_out_, "DataLoader", "no batch came within the timeout of ", patience,
                      " ms");

    const std::shared_ptr<Task> task = std::move(*found);
    untaken_.erase(found);
    return std::move(task->result);
  }

  /// Forgets all jobs. Waits for those that are running, unless they have timed out already.
  void cancel() {
    std::unique_lock lock(mutex_);
    unstarted_.clear();
    has_result_.wait(lock, [&] { return running_ == 0 || timed_out_; });
    lock.unlock();
    untaken_.clear();
  }

  /// Ends the threads.
  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    has_work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
  }
  bool are_stopped() const { return stopping_; }

 private:
  /// About thirty years, in milliseconds. A longer wait could overflow the clock.
  static constexpr double kLongestWait = 1e12;

  struct Task {
    void run(size_t worker) {
      try {
        const AutoGradMode mode(grad_mode);
        ThreadGenerators generators(seed);
        result.batch = fetch(worker);
        result.drew_numbers = generators.were_used();
      } catch (...) {
        result.error = std::current_exception();
      }
    }

    decltype(BatchJob::fetch) fetch;
    uint64_t seed = 0;
    bool grad_mode = true;
    // Only the worker touches it until it sets is_done, which it does under the mutex.
    Result result;
    bool is_done = false;
  };
  using Tasks = std::deque<std::shared_ptr<Task>>;

  void work(size_t worker) {
    std::unique_lock lock(mutex_);
    while (true) {
      has_work_.wait(lock, [&] { return stopping_ || !unstarted_.empty(); });
      if (stopping_) return;
      const std::shared_ptr<Task> task = std::move(unstarted_.front());
      unstarted_.pop_front();
      ++running_;

      lock.unlock();
      task->run(worker);
      lock.lock();

      task->is_done = true;
      --running_;
      has_result_.notify_one();
    }
  }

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
