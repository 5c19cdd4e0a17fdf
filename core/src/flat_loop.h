#pragma once

#include <cstdint>

namespace spoolgrad::detail {

/// An elementwise kernel with nothing left to decide: one loop over contiguous elements.
struct FlatLoop {
  static constexpr int kMostOperands = 5;

  /// Bit k of `repeated` says that argument k is one element, to be used throughout.
  using Function = void (*)(void* result, const void* const* arguments, unsigned repeated,
                            int64_t count);

  void run() const { function(const_cast<void*>(operands[0]), operands + 1, repeated, count); }

  Function function;
  int32_t count;
  unsigned repeated;
  /// The result, then the arguments.
  const void* operands[kMostOperands];
};

}  // namespace spoolgrad::detail
