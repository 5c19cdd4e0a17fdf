#pragma once

#include <optional>
#include <string>

namespace spoolgrad::detail {

/// How many threads can really run at once: the processors that the calling thread may use, or
/// fewer if a container's CPU quota pays for fewer.
int usable_processors();

/// The tightest CPU quota of the process's control groups, in processors, rounded up. `root` stands
/// before the paths /proc and /sys.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace spoolgrad::detail
