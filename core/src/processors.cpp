#include "core/src/processors.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <thread>

#if defined(__linux__)
#include <sched.h>
#include <unistd.h>
#endif

namespace spoolgrad::detail {
namespace {

/// The number at `position` in a file. It is 0 if there is none, as for the word "max".
int64_t number_in(const std::string& path, int position = 0) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(path);
  int64_t number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file ? number : 0;
}

/// A group may run for `time` in each `period`. Version 2 of cgroups has both in one file.
int64_t quota_of_group(const std::string& folder) {
  int64_t time = number_in(folder + "/cpu.max");
  int64_t period = number_in(folder + "/cpu.max", 1);
  if (time <= 0) {
    time = number_in(folder + "/cpu.cfs_quota_us");
    period = number_in(folder + "/cpu.cfs_period_us");
  }
  return time > 0 && period > 0 ? (time - 1) / period + 1 : INT_MAX;
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  int64_t tightest = INT_MAX;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1.
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool limits_time = (',' + controllers + ',').find(",cpu,") != std::string::npos;
    if (!controllers.empty() && !limits_time) continue;

    // The groups above count too. In a container, the top one is the container's own.
    const std::string top = root + (limits_time ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup");
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      tightest = std::min(tightest, quota_of_group(top + path));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest < INT_MAX ? std::optional(static_cast<int>(tightest)) : std::nullopt;
}

int usable_processors() {
  auto count = static_cast<int>(std::thread::hardware_concurrency());
#if defined(__linux__)
  if (cpu_set_t set; sched_getaffinity(getpid(), sizeof(set), &set) == 0) count = CPU_COUNT(&set);
#endif
  return std::max(1, std::min(count, cpu_quota().value_or(count)));
}

void unpin_thread() {
#if defined(__linux__)
  if (cpu_set_t set; sched_getaffinity(getpid(), sizeof(set), &set) == 0) {
    sched_setaffinity(0, sizeof(set), &set);
  }
#endif
}

}  // namespace spoolgrad::detail
