#pragma once

#include <cstdint>

namespace spoolgrad {

/// When capture_static() runs the step in full, to compare it with a plan.
struct StaticCaptureOptions {
  /// How many times in a row before the plan's first replay.
  int64_t first_checks = 3;
  /// Whether it goes on checking, at doubling intervals. A check allocates and takes longer than a
  /// plain call, so a control loop turns this off.
  bool later_checks = true;
};

}  // namespace spoolgrad
