#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstddef>
#include <cstdint>

#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::kernels {

/// Elementwise kernels on equally many elements, in one launch on a GPU. A thread takes its
/// elements through all the steps. The limits keep this within the 4 KB of a launch's arguments.
/// Operands: one for each place, which is absent unless that is in memory.
struct FusedMaps {
  static constexpr int kMaxSteps = 128, kMaxPlaces = 128, kMaxLayouts = 8, kMaxDims = 4;
  static constexpr int kRegisters = 32;

  /// From a position to an offset in elements. The innermost loop comes first.
  struct Layout {
    bool operator==(const Layout&) const = default;

    int dims;
    int32_t sizes[kMaxDims];
    int32_t strides[kMaxDims];
  };
  static constexpr uint8_t kContiguous = kMaxLayouts;

  enum Kind : uint8_t { kMemory, kRegister, kNumber };
  /// What is put in a register is rounded to its dtype, as it would be in memory.
  struct Place {
    Kind kind;
    ScalarType dtype;
    /// Of its layout, or its register.
    uint8_t index;
    /// A number, in the dtype `compute`.
    alignas(double) std::byte number[sizeof(double)];
  };

  static constexpr int kCodesPerFormula = 4;
  static constexpr int16_t kCopy = -1;
  /// `formula` and `part` are as in Map.
  static constexpr int16_t code_of(int formula, int part) {
    return static_cast<int16_t>(formula * kCodesPerFormula + part + 1);
  }
  struct Step {
    int16_t code;
    uint8_t operand_count;
    /// The result, then the arguments.
    uint8_t places[LoopPlan::kMaxOperands];
  };

  /// float32 or float64.
  ScalarType compute;
  int32_t numel;
  int step_count, place_count, layout_count;
  Step steps[kMaxSteps];
  Place places[kMaxPlaces];
  Layout layouts[kMaxLayouts];
};

}  // namespace spoolgrad::kernels
