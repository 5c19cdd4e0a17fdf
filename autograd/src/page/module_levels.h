#pragma once

#include <spoolgrad/autograd/tape.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// One part of a module's path, and the id of that module's call. A module that only holds others
/// is never called, and has -1.
using ModuleLevel = std::pair<std::string, int64_t>;

/// The boxes that are drawn around an entry, outermost first.
inline std::vector<ModuleLevel> module_levels(const autograd::TapeEntry& entry) {
  std::vector<ModuleLevel> levels;
  const std::string& path = entry.module;
  for (size_t begin = 0; begin < path.size();) {
    const size_t end = std::min(path.find('.', begin), path.size());
    levels.emplace_back(path.substr(begin, end - begin), -1);
    for (const autograd::TapeModuleCall& call : entry.calls) {
      if (path.compare(0, end, call.path) == 0)
        levels.back().second = static_cast<int64_t>(call.id);
    }
    begin = end + 1;
  }
  return levels;
}

}  // namespace spoolgrad::detail
