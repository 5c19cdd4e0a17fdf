#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/loop_plan.h"
#include "ops/src/kernels/operation_name.h"

// The kernels of indexing. CheckIndices comes first, so that Take and Put cannot fail. They move
// elements by one index tensor, and Locate turns several into one.

namespace spoolgrad::kernels {

/// The dimension that indices lead along.
struct IndexedAxis {
  constexpr int64_t offset_of(int64_t index) const {
    return (index < 0 ? index + size : index) * stride;
  }

  int64_t size;
  int64_t stride;
};

/// Throws for the first index that is out of range. Operand: the int64 indices.
struct CheckIndices {
  LoopPlan plan;
  int64_t size;
  bool counts_from_end;  // whether -1 is the last position
  OperationName operation;
  int64_t dim;  // for the message
};

/// What it finds.
struct BadIndex {
  [[noreturn]] void fail() const {
    detail::fail_in(operation.text, "index ", index, " is out of range for dimension ", dim,
                    " of size ", size);
  }

  OperationName operation;
  int64_t index;
  int64_t dim;
  int64_t size;
};

/// offset = how many elements the index leads along the axis, or +=. Operands, as in the plan: the
/// offsets and the indices, both int64.
struct Locate {
  static constexpr auto kKind = detail::KernelKind::kPure;

  LoopPlan plan;
  IndexedAxis axis;
  bool adds;
};

/// value = tensor[index]. Operands, as in the plan: the tensor, the int64 indices, the values.
struct Take {
  static constexpr auto kKind = detail::KernelKind::kPure;

  LoopPlan plan;
  IndexedAxis axis;
  ScalarType dtype;
};

/// CheckIndices and Take in one launch, for a GPU. The values must be a new tensor.
struct CheckedTake {
  Take take;
  bool counts_from_end;
  OperationName operation;
  int64_t dim;
};

/// tensor[index] = value, or +=, with the effect of going in the plan's order. The operands are
/// those of Take. Steps along a loop that moves through the tensor never meet at one element.
/// It does not add 16-bit floats, whose sums would stall.
struct Put {
  static constexpr auto kKind = detail::KernelKind::kPure;

  LoopPlan plan;
  IndexedAxis axis;
  ScalarType dtype;
  bool adds;
};

/// Operands: one int64 for the answer, and a contiguous mask.
struct CountTrue {
  int64_t numel;
};

/// Lists where a mask is true. Operands: the int64 coordinates, [count, rank], and a contiguous
/// mask with `count` true elements.
struct ListTrue {
  static constexpr int kMaxDims = 64;

  int64_t count;
  int64_t rank;
  int64_t sizes[kMaxDims];
};

}  // namespace spoolgrad::kernels
