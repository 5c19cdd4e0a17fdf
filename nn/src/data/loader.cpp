#include <spoolgrad/nn/data/loader.h>

#include <string>

#include "nn/src/data/workers.h"

namespace spoolgrad::data {
namespace {

constexpr size_t kMostWorkers = 1024;

std::string message_of(const std::exception_ptr& exception) {
  try {
    if (exception) std::rethrow_exception(exception);
    return "nothing";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "something that is no std::exception";
  }
}

}  // namespace

WorkerException::WorkerException(std::exception_ptr original)
    : Error("DataLoader: a worker threw: " + message_of(original)) {
  original_exception = std::move(original);
}

FullDataLoaderOptions::FullDataLoaderOptions(const DataLoaderOptions& options) {
  // A negative argument arrives as a huge one.
  const auto positive = [](const char* option, size_t value) {
    const auto given = static_cast<int64_t>(value);
    SPOOLGRAD_CHECK(given > 0, "DataLoader: ", option, " must be positive, but it is ", given);
    return value;
  };
  SPOOLGRAD_CHECK(options.workers() <= kMostWorkers, "DataLoader: workers must be between 0 and ",
                  kMostWorkers, ", but it is ", static_cast<int64_t>(options.workers()));
  workers = options.workers();
  batch_size = positive("batch_size", options.batch_size());
  drop_last = options.drop_last();
  enforce_ordering = options.enforce_ordering();

  // While the loop uses one batch of a worker, that worker can fetch another.
  constexpr size_t kJobsPerWorker = 2;
  max_jobs = options.max_jobs().value_or(kJobsPerWorker * workers);
  if (workers > 0) positive("max_jobs", max_jobs);

  timeout = options.timeout();
  if (!timeout) return;
  SPOOLGRAD_CHECK(timeout->count() > 0, "DataLoader: the timeout must be positive, but it is ",
                  timeout->count(), " ms");
  SPOOLGRAD_CHECK(workers > 0, "DataLoader: a timeout needs workers, because without them the ",
                  "loop fetches each batch itself");
}

}  // namespace spoolgrad::data

namespace spoolgrad::detail {

struct LoaderState {
  LoaderState(std::unique_ptr<JobSource> jobs, const data::FullDataLoaderOptions& options)
      : source(std::move(jobs)),
        workers(options.workers > 0 ? std::make_unique<Workers>(options) : nullptr) {}

  std::unique_ptr<JobSource> source;
  /// After the source, so that the threads end before their datasets do.
  std::unique_ptr<Workers> workers;
  uint64_t passes = 0;
};

std::shared_ptr<LoaderState> make_loader_state(std::unique_ptr<JobSource> source,
                                               const data::FullDataLoaderOptions& options) {
  return std::make_shared<LoaderState>(std::move(source), options);
}

LoaderPass::LoaderPass(std::shared_ptr<LoaderState> loader)
    : loader_(std::move(loader)), number_(++loader_->passes) {
  if (loader_->workers) loader_->workers->cancel();
  loader_->source->restart();
  if (loader_->workers) hand_out_jobs();
}

LoaderPass::~LoaderPass() {
  if (loader_->workers && number_ == loader_->passes) loader_->workers->cancel();
}

void* LoaderPass::batch() {
  if (status_ != Status::kFetched) fetch();
  return batch_.get();
}

void LoaderPass::advance() {
  SPOOLGRAD_CHECK(status_ == Status::kFailed || batch() != nullptr,
                  "DataLoader: cannot advance past the end");
  fetch();
}

void LoaderPass::fetch() {
  SPOOLGRAD_CHECK(number_ == loader_->passes, "DataLoader: this pass ended when another began; ",
                  "loops that run at the same time need a loader each");
  status_ = Status::kFailed;
  batch_ = nullptr;
  if (loader_->workers) {
    hand_out_jobs();
    batch_ = loader_->workers->take();
    hand_out_jobs();  // so that they work while the loop does
  } else if (const BatchJob job = loader_->source->next_job()) {
    batch_ = job(0);
  }
  status_ = Status::kFetched;
}

void LoaderPass::hand_out_jobs() {
  while (!out_of_jobs_ && loader_->workers->has_room()) {
    BatchJob job = loader_->source->next_job();
    out_of_jobs_ = !job;
    if (job) loader_->workers->submit(std::move(job));
  }
}

}  // namespace spoolgrad::detail
