#include <spoolgrad/nn/data/loader.h>

#include <string>

namespace spoolgrad::data {
namespace {

constexpr size_t kMaxWorkers = 1024;

Error error_of_worker(const std::exception_ptr& exception) {
  const auto reworded = [](const std::string& text, const Error* cause = nullptr) {
    return Error("DataLoader", "a worker threw: " + text, cause);
  };
  try {
    if (exception) std::rethrow_exception(exception);
    return reworded("nothing");
  } catch (const Error& error) {
    return reworded(error.msg(), &error);
  } catch (const std::exception& error) {
    return reworded(error.what());
  } catch (...) {
    return reworded("something that is no std::exception");
  }
}

}  // namespace

WorkerException::WorkerException(std::exception_ptr original) : Error(error_of_worker(original)) {
  original_exception = std::move(original);
  message = msg();
}

FullDataLoaderOptions::FullDataLoaderOptions(const DataLoaderOptions& options) {
  // A negative argument wraps around to a huge unsigned one.
  const auto positive = [](const char* option, size_t value) {
    const auto given = static_cast<ptrdiff_t>(value);
    SPOOLGRAD_REQUIRE(given > 0, "DataLoader", option, " must be positive, but it is ", given);
    return value;
  };
  SPOOLGRAD_REQUIRE(options.workers() <= kMaxWorkers, "DataLoader",
                    "workers must be between 0 and ", kMaxWorkers, ", but it is ",
                    static_cast<ptrdiff_t>(options.workers()));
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
  SPOOLGRAD_REQUIRE(timeout->count() > 0, "DataLoader", "the timeout must be positive, but it is ",
                    timeout->count(), " ms");
  SPOOLGRAD_REQUIRE(workers > 0, "DataLoader", "a timeout needs workers, because without them the ",
                    "loop fetches each batch itself");
}

}  // namespace spoolgrad::data
