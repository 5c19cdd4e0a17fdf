#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "core/src/per_thread.h"
#include "ops/src/kernels/fused_run.h"

namespace spoolgrad::cpu {

/// Runs an epilogue on each image of a convolution's result as soon as that is complete. A single
/// piece of work would not do: it is many short runs, which are slower than a pass over memory.
class ImageEpilogue {
 public:
  ImageEpilogue(const FusedRun& run, int64_t images)
      : run_(run),
        images_(images),
        size_(run.rows / images),
        written_(detail::per_thread<Counts>()) {
    if (std::ssize(written_) < images) written_ = Counts(images);
    restart();
  }

  /// For a kernel that gives up, so that another computes all images again.
  void restart() {
    for (int64_t image = 0; image < images_; ++image) written_[image].count = 0;
  }

  /// Any thread may call it.
  void note_written(int64_t image, int64_t elements) {
    if ((written_[image].count += elements) == size_)
      run_.run_rows(image * size_, (image + 1) * size_);
  }

 private:
  struct alignas(64) Count {
    std::atomic<int64_t> count;
  };
  using Counts = std::vector<Count>;

  const FusedRun& run_;
  int64_t images_;
  int64_t size_;
  Counts& written_;
};

}  // namespace spoolgrad::cpu
