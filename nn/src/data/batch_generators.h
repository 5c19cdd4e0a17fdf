#pragma once

#include <cstdint>
#include <optional>

#include "core/src/thread_generators.h"

namespace spoolgrad::detail {

/// Lives while a loader without workers fetches a batch. A dataset draws from the loop's generator
/// then, as in libtorch. The image transforms, which libtorch lacks, switch the rest of the batch
/// to the generators that a worker would have, so the number of workers does not matter to them.
class BatchGenerators {
 public:
  explicit BatchGenerators(uint64_t seed) : seed_(seed), outer_(innermost_) { innermost_ = this; }
  BatchGenerators(const BatchGenerators&) = delete;
  BatchGenerators& operator=(const BatchGenerators&) = delete;
  ~BatchGenerators() { innermost_ = outer_; }

  /// Makes the switch, if this thread is fetching such a batch.
  static void use() {
    BatchGenerators* const batch = innermost_;
    if (batch == nullptr || batch->own_) return;
    batch->own_.emplace(batch->seed_);
  }

  bool were_used() const { return own_ && own_->were_used(); }

 private:
  static inline constinit thread_local BatchGenerators* innermost_ = nullptr;

  uint64_t seed_;
  BatchGenerators* outer_;
  std::optional<ThreadGenerators> own_;
};

}  // namespace spoolgrad::detail
