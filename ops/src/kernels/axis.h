#pragma once

#include <spoolgrad/core/array_ref.h>

#include <cstdint>

namespace spoolgrad::kernels {

/// One dimension of a row-major tensor, which is thereby seen as [outer, length, inner]. A "line"
/// is the `length` elements, `inner` apart, that differ in that dimension alone.
struct Axis {
  /// A 0-dim tensor is one line of one element.
  Axis(IntArrayRef sizes, int64_t dim) {
    int64_t d = 0;
    for (const int64_t size : sizes) {
      (d < dim ? outer : d == dim ? length : inner) *= size;
      ++d;
    }
  }

  constexpr int64_t lines() const { return outer * inner; }
  /// The position of a line's first element.
  constexpr int64_t start_of(int64_t line) const {
    return inner == 1 ? line * length : line / inner * length * inner + line % inner;
  }

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

}  // namespace spoolgrad::kernels
