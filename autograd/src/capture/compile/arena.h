#pragma once

#include <cstddef>
#include <vector>

namespace spoolgrad::detail {

/// Memory that is needed from one kernel of a plan to another, both included.
struct Lifetime {
  size_t bytes;
  size_t first;
  size_t last;
};

/// Places in one block of memory, such that two lifetimes share bytes only if they do not overlap.
struct ArenaLayout {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

ArenaLayout lay_out_arena(const std::vector<Lifetime>& lifetimes);

}  // namespace spoolgrad::detail
