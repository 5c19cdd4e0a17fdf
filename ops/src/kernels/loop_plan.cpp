#include "ops/src/kernels/loop_plan.h"

#include <spoolgrad/core/detail/small_vector.h>

#include <algorithm>
#include <array>

namespace spoolgrad::kernels {
namespace {

struct Loop {
  int64_t size;
  std::array<int64_t, LoopPlan::kMaxOperands> strides;
};

// Shapes line up at their last dimension, so loops are counted from there.
Loop loop_from_end(size_t back, IntArrayRef sizes, ArrayRef<LoopPlan::Layout> operands) {
  Loop loop{sizes[sizes.size() - back], {}};
  for (size_t k = 0; k < operands.size(); ++k) {
    const size_t rank = operands[k].sizes.size();
    if (back <= rank && operands[k].sizes[rank - back] != 1) {
      loop.strides[k] = operands[k].strides[rank - back];
    }
  }
  return loop;
}

// The first operand that moves along both loops decides which is the inner one.
bool is_inside(const Loop& a, const Loop& b) {
  for (size_t k = 0; k < a.strides.size(); ++k) {
    if (a.strides[k] != 0 && b.strides[k] != 0 && a.strides[k] != b.strides[k]) {
      return a.strides[k] < b.strides[k];
    }
  }
  return false;
}

}  // namespace

LoopPlan::LoopPlan(IntArrayRef loop_sizes, ArrayRef<Layout> operands, Order order)
    : LoopPlan(1, static_cast<int>(operands.size())) {
  detail::SmallVector<Loop, 6> loops;
  for (size_t back = 1; back <= loop_sizes.size(); ++back) {
    const Loop loop = loop_from_end(back, loop_sizes, operands);
    numel *= loop.size;
    if (loop.size == 1) continue;
    size_t place = loops.size();
    while (order == kAnyOrder && place > 0 && is_inside(loop, loops[place - 1])) --place;
    loops.insert_at(place, loop);
  }
  sizes[0] = numel;
  if (numel <= 1) return;

  dims = 0;
  for (const Loop& loop : loops) {
    bool continues = dims > 0;
    for (int k = 0; continues && k < operand_count; ++k) {
      continues = loop.strides[k] == strides[dims - 1][k] * sizes[dims - 1];
    }
    if (continues) {
      sizes[dims - 1] *= loop.size;
      continue;
    }
    SPOOLGRAD_CHECK(dims < kMaxDims, "the strides of a tensor ", loop_sizes, " need more than ",
                    kMaxDims, " nested loops, which is the limit");
    sizes[dims] = loop.size;
    std::copy(loop.strides.begin(), loop.strides.end(), strides[dims++]);
  }
}

}  // namespace spoolgrad::kernels
