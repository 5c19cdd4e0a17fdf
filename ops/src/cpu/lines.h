#pragma once

#include <algorithm>
#include <cstdint>

#include "core/src/parallel.h"
#include "ops/src/kernels/axis.h"

namespace spoolgrad::cpu {

using kernels::Axis;

/// Shares the lines of an axis among the threads, in groups of up to `width` that lie side by side
/// in memory. Calls `body(first_line, start, count)`, where `start` is the group's first element.
/// `cost` is the work of one element.
template <class Body>
void for_each_line_group(const Axis& axis, int64_t width, int64_t cost, const Body& body) {
  const int64_t groups = (axis.inner + width - 1) / width;
  const int64_t group_cost = cost * axis.length * std::min(width, axis.inner);
  detail::parallel_for(axis.outer * groups, group_cost, [&](int64_t begin, int64_t end) {
    int64_t block = begin / groups;
    int64_t column = begin % groups * width;
    for (int64_t group = begin; group < end; ++group) {
      body(block * axis.inner + column, block * axis.length * axis.inner + column,
           std::min(width, axis.inner - column));
      column += width;
      if (column >= axis.inner) {
        column = 0;
        ++block;
      }
    }
  });
}

}  // namespace spoolgrad::cpu
