#pragma once

#include <spoolgrad/autograd/tape.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// One part of a module's path, and the id of that module's call. That is -1 if no call was seen,
/// as for a module that only holds others, or for `block->forward(x)`.
using ModuleLevel = std::pair<std::string, int64_t>;

/// The boxes that are drawn around an entry, outermost first.
using ModuleLevels = std::vector<ModuleLevel>;

/// Those that the entry's own path names.
inline ModuleLevels levels_on_path(const autograd::TapeEntry& entry) {
  ModuleLevels levels;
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

/// Those of each entry. The operations between two children of an unseen module join that module,
/// which would otherwise be drawn in pieces.
inline std::vector<ModuleLevels> module_levels(const autograd::Tape& tape) {
  std::vector<ModuleLevels> all;
  all.reserve(tape.size());
  for (const autograd::TapeEntry& entry : tape) all.push_back(levels_on_path(entry));
  std::vector<ModuleLevels*> earlier;  // of the operations so far
  for (const autograd::TapeEntry& entry : tape) {
    if (entry.is_leaf) continue;
    ModuleLevels box;
    for (const ModuleLevel& level : all[entry.index]) {
      box.push_back(level);
      if (level.second >= 0) continue;
      const auto is_around_box = [&](const ModuleLevels* other) {
        return other->size() < box.size() && std::equal(other->begin(), other->end(), box.begin());
      };
      const auto before_gap = std::find_if_not(earlier.rbegin(), earlier.rend(), is_around_box);
      if (before_gap == earlier.rend()) continue;
      if (std::ranges::mismatch(box, **before_gap).in1 != box.end()) continue;
      for (auto in_gap = earlier.rbegin(); in_gap != before_gap; ++in_gap) **in_gap = box;
    }
    earlier.push_back(&all[entry.index]);
  }
  return all;
}

}  // namespace spoolgrad::detail
