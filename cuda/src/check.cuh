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
                sizeof(Finding) <= sizeof(FaultReport::finding));

 public:
  Alarm() : fail_(fail), report_(fault_report()) {}

  /// For one thread to call, once all others of the launch have looked at `fault`.
  __device__ void raise(Fault fault, const Finding& finding) const {
    memcpy(report_->finding, &finding, sizeof(finding));
    report_->fail = fail_;
    fault.record->raised = 1;
  }

 private:
  static void fail(const void* finding) { static_cast<const Finding*>(finding)->fail(); }

  void (*fail_)(const void* finding);
  FaultReport* report_;
};

template <class Check, class Finding>
__global__ void find_first_failure(Fault fault, int64_t count, const __grid_constant__ Check test,
                                   Alarm<Finding> alarm) {
  if (fault.is_raised()) return;
  FaultRecord& record = *fault.record;
  for (const int64_t position : grid_stride(count)) {
    if (!test.fails(position)) continue;
    atomicMax(&record.from_end, static_cast<unsigned long long>(count - position));
    __threadfence();
    break;
  }
  if (!is_last_at_work(fault)) return;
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
