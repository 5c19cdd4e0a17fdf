#pragma once

#include <string>
#include <utility>
#include <vector>

#include "autograd/src/capture/trace.h"

namespace spoolgrad::detail {

/// The first difference between a step's new trace and its plan, as in "in mul (kernel 3), a number
/// was 0.1 and is now 0.2". Empty if a replay would have had the same effect.
std::string first_difference(const Trace& planned, const Trace& seen);

/// Notices if the program writes through a pointer to memory that a trace's kernels only read.
class PointerWatch {
 public:
  explicit PointerWatch(const Trace& trace);

  /// The first such write since construction, in words; or an empty text.
  std::string first_write() const;

 private:
  std::vector<std::pair<const OutsideTensor*, size_t>> hashes_;
};

}  // namespace spoolgrad::detail
