#pragma once

#include <spoolgrad/core/detail/autocast_settings.h>

#include <utility>

// Autocast's settings for the calling thread.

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

}  // namespace spoolgrad::detail
