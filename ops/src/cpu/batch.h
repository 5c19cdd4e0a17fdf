#pragma once

#include <cstdint>

#include "ops/src/cpu/loop.h"

namespace spoolgrad::cpu {

/// Calls `body(offset)` for positions [begin, end) of a plan; `offset(k)` locates operand k.
template <class Body>
void for_each_item(const LoopPlan& plan, int64_t begin, int64_t end, const Body& body) {
  for_each_run(plan, begin, end, [&](const int64_t* first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      body([&](int operand) { return first[operand] + i * plan.strides[0][operand]; });
    }
  });
}

}  // namespace spoolgrad::cpu
