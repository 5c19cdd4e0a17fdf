#pragma once

#include <spoolgrad/autograd/profiler.h>
#include <spoolgrad/core/module_path.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace spoolgrad::detail {

/// One operation, one derivative, or a kernel that belongs to neither. Times are in seconds.
struct ProfileEvent {
  const char* name;
  bool is_backward;
  Ref<Scope> call;
  double start;
  double end;
  /// What it allocated, and what all tensors of the profile held afterwards.
  int64_t bytes = 0;
  int64_t bytes_alive = 0;
  /// Whether it is the rest of an earlier event, which the steps of a plan have interrupted.
  bool is_resumed = false;
};

/// What a Profiler has measured. The events are in order, and do not overlap.
struct Profile {
  double now() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::vector<ProfileEvent> events;
  int64_t peak_bytes = 0;
  /// The names of the plans' steps, which may outlive those.
  std::set<std::string, std::less<>> step_names;
};

/// What the tables and the trace call the outermost module, which has no path.
inline constexpr const char* kOutermostModule = "(model)";

std::vector<ProfileRow> rows_by_operation(const Profile& profile);
std::vector<ProfileRow> rows_by_module(const Profile& profile);
void write_chrome_trace(const Profile& profile, const std::string& path);

}  // namespace spoolgrad::detail
