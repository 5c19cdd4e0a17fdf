#pragma once

#include <spoolgrad/nn/data/loader_pass.h>

#include <cstdint>
#include <map>
#include <memory>

#include "nn/src/data/workers.h"

namespace spoolgrad::detail {

/// The progress of a pass, apart from the sampler's state.
struct LoaderPlace {
  bool is_in_pass = false;
  /// The random numbers of job n start from this plus n.
  int64_t seed = 0;
  /// Jobs are numbered as the sampler gives them.
  int64_t jobs_made = 0;
  /// The jobs whose batches the loop has not been given yet.
  std::map<int64_t, BatchJob> unused;
};

struct LoaderState {
  std::unique_ptr<JobSource> source;
  /// After the source, so that the threads end before their datasets do. Null if there are none.
  std::unique_ptr<Workers> workers;
  uint64_t passes = 0;
  LoaderPlace place = {};
  /// Whether `place` was loaded, and no pass has taken it up yet.
  bool resumes = false;
  /// Until it is compared or advanced, an iterator may only be a peek, which must not move `place`.
  enum Look : uint8_t { kNone, kAtNewPass, kAtLoadedPass } look = kNone;
};

}  // namespace spoolgrad::detail
