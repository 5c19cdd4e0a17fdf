#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "cuda/src/enqueue.cuh"

// Checks on values. A "finding" is a plain struct of what the message needs, with a host method
// `fail()` that throws. It is declared beside the kernel, so both back ends throw the same Error.

namespace spoolgrad::cuda {

/// Lets a kernel report a finding. It is made on the host and passed as an argument.
template <class Finding>
class Alarm {
  static_assert(std::is_trivially_copyable_v<Finding> &&
                sizeof(Finding) <= sizeof(FaultRecord::finding));

 public:
  Alarm() : fail_([](const void* finding) { static_cast<const Finding*>(finding)->fail(); }) {}

  /// For one thread to call, once all others of the launch have looked at `fault`.
  __device__ void raise(Fault fault, const Finding& finding) const {
    memcpy(fault.record->finding, &finding, sizeof(finding));
    fault.record->fail = fail_;
    fault.record->raised = 1;
  }

 private:
  void (*fail_)(const void* finding);
};

template <class Check, class Finding>
__global__ void find_first_failure(Fault fault, int64_t count, Check test, Alarm<Finding> alarm) {
  if (fault.is_raised()) return;
  FaultRecord& record = *fault.record;
  for (const int64_t position : grid_stride(count)) {
    if (!test.fails(position)) continue;
    atomicMax(&record.from_end, static_cast<unsigned long long>(count - position));
    __threadfence();
    break;
  }
  // The block that ends last knows the first failure of all, and reports it.
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence();
  if (atomicAdd(&record.blocks_done, 1U) + 1 < gridDim.x) return;
  __threadfence();
  record.blocks_done = 0;
  const auto from_end = static_cast<int64_t>(atomicExch(&record.from_end, 0ULL));
  if (from_end > 0) alarm.raise(fault, test.finding(count - from_end));
}

/// Tries `test.fails(position)` on [0, count), and for the first position that fails, raises the
/// fault with `test.finding(position)`. Both are __device__ methods.
template <class Check>
void enqueue_check(int64_t count, const Check& test) {
  using Finding = typename Check::Finding;
  enqueue(find_first_failure<Check, Finding>, grid_for(count), count, test, Alarm<Finding>());
}

}  // namespace spoolgrad::cuda
