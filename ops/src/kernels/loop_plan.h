#pragma once

#include <spoolgrad/core/array_ref.h>

#include <cstddef>
#include <cstdint>

namespace spoolgrad::kernels {

/// With fewer elements, what passes between kernels stays in the first-level cache anyway.
inline constexpr int64_t kFewestToFuse = 8192;
/// With fewer, holding a kernel back at each call costs more than fusing it saves.
inline constexpr int64_t kFewestToHold = 16384;

/// A product, convolution or norm with fewer results leaves them in the second-level cache.
inline constexpr int64_t kFewestForEpilogue = 1 << 17;

/// How to walk several strided operands in step, in as few nested loops as will do. It knows no
/// device and no dtype.
struct LoopPlan {
  static constexpr int kMaxDims = 16;
  static constexpr int kMaxOperands = 5;

  /// One operand as the plan sees it. It is broadcast to the loop's sizes.
  struct Layout {
    IntArrayRef sizes;
    IntArrayRef strides;
  };
  /// Whether the loops may be reordered to follow the first operand's memory.
  enum Order : uint8_t { kAnyOrder, kRowMajor };

  /// One loop over `count` elements, each operand with a stride of 1.
  LoopPlan(int64_t count, int operands) : dims(1), operand_count(operands), numel(count) {
    sizes[0] = count;
    for (int64_t& stride : strides[0]) stride = 1;
  }
  /// Drops dimensions of size 1, and merges neighbours that every operand walks as one.
  LoopPlan(IntArrayRef loop_sizes, ArrayRef<Layout> operands, Order order = kAnyOrder);

  /// The strides of loops that it does not have are not worth copying.
  size_t used_bytes() const { return offsetof(LoopPlan, strides) + dims * sizeof(strides[0]); }

  /// At least 1. Dimension 0 is the innermost loop.
  int dims;
  int operand_count;
  int64_t numel;
  int64_t sizes[kMaxDims];
  /// In elements; 0 where an operand is broadcast.
  int64_t strides[kMaxDims][kMaxOperands];
};

}  // namespace spoolgrad::kernels
