#pragma once

#include <algorithm>
#include <cstdint>

#include "core/src/parallel.h"
#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::cpu {

using kernels::LoopPlan;

/// Walks positions [begin, end) of a plan as runs along its innermost loop. For each it calls
/// `body(offsets, count)`, where `offsets[k]` is the first element of operand k in that run.
template <class Body>
void for_each_run(const LoopPlan& plan, int64_t begin, int64_t end, Body&& body) {
  if (begin >= end) return;
  int64_t index[LoopPlan::kMaxDims];
  int64_t offsets[LoopPlan::kMaxOperands] = {};
  const auto move = [&](int dim, int64_t steps) {
    index[dim] += steps;
    // A fixed number of additions is quicker than just those that are needed.
    for (int k = 0; k < LoopPlan::kMaxOperands; ++k) offsets[k] += steps * plan.strides[dim][k];
  };

  int64_t rest = begin;
  for (int dim = 0; dim < std::max(plan.dims, 1); ++dim) {
    index[dim] = 0;
    if (rest == 0) continue;
    move(dim, rest % plan.sizes[dim]);
    rest /= plan.sizes[dim];
  }

  while (true) {
    const int64_t count = std::min(plan.sizes[0] - index[0], end - begin);
    body(static_cast<const int64_t*>(offsets), count);
    begin += count;
    if (begin == end) return;

    // Like an odometer: back to the start of the run, then one step with carry.
    if (index[0] != 0) move(0, -index[0]);
    int dim = 1;
    for (; index[dim] + 1 == plan.sizes[dim]; ++dim) move(dim, -index[dim]);
    move(dim, 1);
  }
}

/// Calls `body(offset)` for positions [begin, end) of a plan; `offset(k)` locates operand k.
template <class Body>
void for_each_item(const LoopPlan& plan, int64_t begin, int64_t end, const Body& body) {
  for_each_run(plan, begin, end, [&](const int64_t* first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      body([&](int operand) { return first[operand] + i * plan.strides[0][operand]; });
    }
  });
}

/// parallel_for, with a call of `body(index)` for each index.
template <class Body>
void parallel_for_each(int64_t count, int64_t cost, const Body& body) {
  detail::parallel_for(count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) body(index);
  });
}

/// parallel_for over `groups` groups of `size` items, where `size` is not 0. It calls
/// `body(group, begin, end)` for the part of each group that falls to a thread.
template <class Body>
void parallel_for_groups(int64_t groups, int64_t size, int64_t cost, const Body& body) {
  detail::parallel_for(groups * size, cost, [&](int64_t begin, int64_t end) {
    for (int64_t group = begin / size; group * size < end; ++group) {
      body(group, std::max<int64_t>(begin - group * size, 0), std::min(end - group * size, size));
    }
  });
}

}  // namespace spoolgrad::cpu
