#pragma once

#include <cstdint>
#include <optional>

#include "ops/src/kernels/copy.h"
#include "ops/src/kernels/map.h"

namespace spoolgrad::kernels {

/// An elementwise kernel after all dispatch: one loop over contiguous elements of one dtype.
struct FlatLoop {
  /// Bit k of `repeated` says that argument k is one element, to be used throughout.
  using Function = void (*)(void* result, const void* const* arguments, unsigned repeated,
                            int64_t count);

  bool is_repeated(size_t operand) const { return (repeated << 1 >> operand & 1) != 0; }

  Function function;
  unsigned repeated;
};

}  // namespace spoolgrad::kernels

namespace spoolgrad::cpu {

using kernels::FlatLoop;

/// The loop that a call is, unless it has gaps, broadcasts or conversions.
std::optional<FlatLoop> as_flat_loop(const kernels::Map& map);
std::optional<FlatLoop> as_flat_loop(const kernels::Copy& copy);

/// The work for one element, as parallel_for counts it.
int64_t element_cost(const kernels::Map& map);

}  // namespace spoolgrad::cpu
