#pragma once

#include <cstddef>

namespace spoolgrad::cuda {

/// What a failed check on values leaves in a GPU's memory. A kernel cannot throw, and a trap would
/// make the GPU unusable. So it fills this in, later kernels return at once, and the host throws
/// when it next waits for the stream. All zeros means that nothing has failed.
struct FaultRecord {
  unsigned raised;

  /// While enqueue_check runs: how many blocks have ended, and how far from the end the first
  /// failure so far lies.
  unsigned blocks_done;
  unsigned long long from_end;

  /// A host function that throws the Error for `finding`.
  void (*fail)(const void* finding);
  alignas(16) std::byte finding[96];
};

/// That of the GPU in scope.
FaultRecord* fault_record();

}  // namespace spoolgrad::cuda
