#pragma once

#include <optional>
#include <string>

namespace spoolgrad::detail {

/// WebAssembly has threads only if all of it is built with -pthread.
#if defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
inline constexpr bool kHasThreads = false;
#else
inline constexpr bool kHasThreads = true;
#endif

/// How many threads can really run at once: the processors that the process may use, or
/// fewer if a container's CPU quota pays for fewer.
int usable_processors();

/// Lets the calling thread run on all of those, though the one that started it may be pinned.
void unpin_thread();

/// The tightest CPU quota of the process's control groups, in processors, rounded up. `root` stands
/// before the paths /proc and /sys.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace spoolgrad::detail
