#include <atomic>

#include "core/src/cuda_backend.h"
#include "core/src/held_kernels.h"

namespace spoolgrad::cuda {
namespace {

constinit std::atomic<bool> benchmark_is_on = false;
constinit std::atomic<bool> tf32_is_allowed = false;

}  // namespace

bool is_available() { return device_count() > 0; }

// Kernels read these when they run, so those that were launched before must run first.

void set_benchmark(bool enabled) {
  if (enabled != benchmark_is_on) detail::flush_own_kernels();
  benchmark_is_on = enabled;
}
bool benchmark() { return benchmark_is_on; }

void set_allow_tf32(bool allowed) {
  if (allowed != tf32_is_allowed) detail::flush_own_kernels();
  tf32_is_allowed = allowed;
}
bool allow_tf32() { return tf32_is_allowed; }

}  // namespace spoolgrad::cuda
