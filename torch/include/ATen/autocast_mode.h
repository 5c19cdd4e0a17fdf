// Mixed precision under libtorch's names. They set what spoolgrad::AutocastGuard sets.
#pragma once

#include <spoolgrad/core/detail/autocast_settings.h>
#include <torch/types.h>

namespace at::autocast {

inline bool is_autocast_enabled(DeviceType device) { return autocast_dtype(device).has_value(); }
inline void set_autocast_enabled(DeviceType device, bool enabled) {
  spoolgrad::detail::switch_autocast(device, enabled);
}

/// At first it is kFloat16 on a GPU, and kBFloat16 on the CPU.
inline ScalarType get_autocast_dtype(DeviceType device) {
  return spoolgrad::detail::chosen_autocast_dtype(device);
}
inline void set_autocast_dtype(DeviceType device, ScalarType dtype) {
  spoolgrad::detail::choose_autocast_dtype(device, dtype);
}

/// These return the new depth. The 16-bit copies of weights are kept while it is above 0.
inline int increment_nesting() { return spoolgrad::detail::open_autocast_region(); }
inline int decrement_nesting() { return spoolgrad::detail::close_autocast_region(); }

/// Frees those copies. No result depends on it, because a copy is never used once it is stale.
inline void clear_cache() { spoolgrad::detail::forget_weight_copies(); }
inline bool is_autocast_cache_enabled() { return spoolgrad::detail::keeps_weight_copies(); }
inline void set_autocast_cache_enabled(bool enabled) {
  spoolgrad::detail::keeps_weight_copies() = enabled;
}

// The older names, from before the device was an argument.

inline bool is_enabled() { return is_autocast_enabled(kCUDA); }
inline void set_enabled(bool enabled) { set_autocast_enabled(kCUDA, enabled); }
inline ScalarType get_autocast_gpu_dtype() { return get_autocast_dtype(kCUDA); }
inline void set_autocast_gpu_dtype(ScalarType dtype) { set_autocast_dtype(kCUDA, dtype); }

inline bool is_cpu_enabled() { return is_autocast_enabled(kCPU); }
inline void set_cpu_enabled(bool enabled) { set_autocast_enabled(kCPU, enabled); }
inline ScalarType get_autocast_cpu_dtype() { return get_autocast_dtype(kCPU); }
inline void set_autocast_cpu_dtype(ScalarType dtype) { set_autocast_dtype(kCPU, dtype); }

}  // namespace at::autocast
