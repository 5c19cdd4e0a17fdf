#pragma once

#include <cstddef>
#include <cstdint>

namespace spoolgrad::detail {

/// An elementwise kernel after all dispatch: one loop over contiguous elements.
struct FlatLoop {
  static constexpr int kMaxOperands = 5;
  /// Up to this many elements, setting up threads or blocks would take longer than the loop.
  static constexpr int kShortRun = 1024;

  /// Bit k of `repeated` says that argument k is one element, to be used throughout.
  using Function = void (*)(void* result, const void* const* arguments, unsigned repeated,
                            int64_t count);

  void run() const { function(const_cast<void*>(operands[0]), operands + 1, repeated, count); }
  bool is_repeated(size_t operand) const { return (repeated << 1 >> operand & 1) != 0; }

  Function function;
  int32_t count;
  uint8_t repeated;
  uint8_t operand_count;
  uint8_t element_bytes;
  /// The work for one element, as parallel_for counts it.
  uint8_t cost;
  /// The result, then the arguments.
  const void* operands[kMaxOperands];
};

}  // namespace spoolgrad::detail
