#pragma once

#include <spoolgrad/core/autocast.h>

#include <utility>

// Autocast's settings for the calling thread, as the library and libtorch's names reach them.

namespace spoolgrad::detail {

extern constinit thread_local AutocastState autocast_state;

inline bool is_autocasting() { return autocast_state.on_cpu || autocast_state.on_cuda; }

/// Puts the thread in a state until the end of the scope. The default is that autocast is off.
class AutocastScope {
 public:
  explicit AutocastScope(AutocastState state = {})
      : before_(std::exchange(autocast_state, state)) {}
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;
  ~AutocastScope() { autocast_state = before_; }

 private:
  AutocastState before_;
};

/// libtorch sets these two apart, so a device has a dtype while autocast is off there too.
void switch_autocast(DeviceType device, bool enabled);
void choose_autocast_dtype(DeviceType device, ScalarType dtype);
ScalarType chosen_autocast_dtype(DeviceType device);

/// The 16-bit copies of weights last while a region is open. These return how many now are.
int open_autocast_region();
int close_autocast_region();
void forget_weight_copies();
/// Whether a region keeps such copies at all.
bool& keeps_weight_copies();

}  // namespace spoolgrad::detail
