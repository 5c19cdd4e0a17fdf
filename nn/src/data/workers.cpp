#include "nn/src/data/workers.h"

#include <spoolgrad/autograd/grad_mode.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "core/src/thread_generators.h"

namespace spoolgrad::detail {
namespace {

/// About thirty years, in milliseconds. A longer wait could overflow the clock.
constexpr double kLongestWait = 1e12;

}  // namespace

Workers::Workers(const data::FullDataLoaderOptions& options) : options_(options) {
  threads_.reserve(options.workers);
  try {
    for (size_t i = 0; i < options.workers; ++i) threads_.emplace_back([this, i] { work(i); });
  } catch (const std::exception& error) {
    stop();
    fail_in("DataLoader", "cannot start ", options.workers, " workers: ", error.what());
  }
}

Workers::~Workers() { stop(); }

void Workers::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::submit(int64_t number, const BatchJob& job, uint64_t seed) {
  const auto task = std::make_shared<Task>();
  task->fetch = job.fetch;
  task->seed = seed;
  task->result.number = number;
  task->grad_mode = GradMode::is_enabled();
  untaken_.push_back(task);
  {
    const std::lock_guard lock(mutex_);
    unstarted_.push_back(task);
  }
  has_work_.notify_one();
}

void Workers::work(size_t worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return stopping_ || !unstarted_.empty(); });
    if (stopping_) return;
    const std::shared_ptr<Task> task = std::move(unstarted_.front());
    unstarted_.pop_front();
    ++running_;

    lock.unlock();
    try {
      const AutoGradMode mode(task->grad_mode);
      ThreadGenerators generators(task->seed);
      task->result.batch = task->fetch(worker);
      task->result.drew_numbers = generators.were_used();
    } catch (...) {
      task->result.error = std::current_exception();
    }
    lock.lock();

    task->is_done = true;
    --running_;
    has_result_.notify_one();
  }
}

Workers::Result Workers::take() {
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

void Workers::cancel() {
  std::unique_lock lock(mutex_);
  unstarted_.clear();
  has_result_.wait(lock, [&] { return running_ == 0 || timed_out_; });
  lock.unlock();
  untaken_.clear();
}

}  // namespace spoolgrad::detail
