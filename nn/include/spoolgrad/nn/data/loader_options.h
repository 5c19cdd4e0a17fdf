#pragma once

#include <spoolgrad/nn/options.h>

#include <cstddef>
#include <optional>

namespace spoolgrad::detail {

/// Any std::chrono duration, as milliseconds. <chrono> itself is slow to compile.
class Milliseconds {
 public:
  template <class Duration, class Period = typename Duration::period>
  Milliseconds(const Duration& duration)
      : count_(static_cast<double>(duration.count()) * 1000 * Period::num / Period::den) {}

  double count() const { return count_; }
  bool operator==(const Milliseconds& other) const = default;

 private:
  double count_;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::data {

/// The options of a loader. A batch size converts to them.
struct DataLoaderOptions {
  DataLoaderOptions() = default;
  DataLoaderOptions(size_t examples) : batch_size_(examples) {}

  SPOOLGRAD_ARG(size_t, batch_size) = 1;
  /// Threads that fetch batches ahead, each from a copy of the dataset unless that is stateful.
  /// With none, the loop does.
  SPOOLGRAD_ARG(size_t, workers) = 0;
  /// How many batches they may be ahead; by default two for each worker.
  SPOOLGRAD_ARG(std::optional<size_t>, max_jobs);
  /// How long the loop waits for the workers before it throws.
  SPOOLGRAD_ARG(std::optional<detail::Milliseconds>, timeout);
  /// Whether batches come in the sampler's order, or as the workers finish them.
  SPOOLGRAD_ARG(bool, enforce_ordering) = true;
  /// Whether a short last batch is left out.
  SPOOLGRAD_ARG(bool, drop_last) = false;
};

/// The same, checked and with the defaults worked out.
struct FullDataLoaderOptions {
  explicit FullDataLoaderOptions(const DataLoaderOptions& options);

  size_t batch_size;
  size_t workers;
  size_t max_jobs;
  std::optional<detail::Milliseconds> timeout;
  bool enforce_ordering;
  bool drop_last;
};

}  // namespace spoolgrad::data
