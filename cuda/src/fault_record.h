#pragma once

#include <cstddef>

// A kernel cannot throw, and a trap would make the GPU unusable. So a check on values that fails
// leaves a record, later kernels return at once, and the host throws when it next waits for the
// stream. All zeros means that nothing has failed.

namespace spoolgrad::cuda {

/// In the GPU's memory, for kernels to read.
struct FaultRecord {
  unsigned raised;

  /// While a kernel runs: how many of its blocks have ended, and how far from the end the first
  /// failure so far lies.
  unsigned blocks_done;
  unsigned long long from_end;
};

/// In pinned memory, which the failing kernel writes. So a wait needs no copy to learn of it.
struct FaultReport {
  /// A host function that throws the Error for `finding`.
  void (*fail)(const void* finding);
  alignas(16) std::byte finding[96];
};

/// Those of the GPU in scope.
FaultRecord* fault_record();
FaultReport* fault_report();

}  // namespace spoolgrad::cuda
