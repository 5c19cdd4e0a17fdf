#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ops/src/cpu/loop.h"

// Walking run by run is slow in two cases. Very short runs cost more to start than to do. And an
// operand that lies across the runs, as a transposed one does, uses one element of each cache line.
// Both are fixed by taking several neighbouring runs at once, as the rows of a "panel".

namespace spoolgrad::cpu {

/// Where the elements of a panel lie. The strides count elements.
struct Panel {
  std::byte* first;
  ScalarType dtype;
  int64_t row_stride;
  int64_t column_stride;
};

/// Copies and converts, in whichever order suits the shape and the strides.
void copy_panel(const Panel& to, const Panel& from, int64_t rows, int64_t columns);

/// Calls `body(offsets, rows, columns)` for panels of at most `capacity` elements that cover the
/// positions [begin, end) of a plan, in order. Their rows follow its second loop.
template <class Body>
void for_each_panel(const LoopPlan& plan, int64_t begin, int64_t end, int64_t capacity,
                    const Body& body) {
  const int64_t width = plan.sizes[0];
  while (begin < end) {
    const int64_t columns = std::min({width - begin % width, end - begin, capacity});
    int64_t rows = 1;
    if (columns == width && plan.dims > 1) {
      rows = std::min(plan.sizes[1] - begin / width % plan.sizes[1],
                      std::min(end - begin, capacity) / width);
    }
    for_each_run(plan, begin, begin + 1,
                 [&](const int64_t* offsets, int64_t /*count*/) { body(offsets, rows, columns); });
    begin += rows * columns;
  }
}

/// A plan cut into panels, whose columns follow its innermost loop.
class PanelGrid {
 public:
  /// Whether a panel would have more than one row.
  static bool pays_for(const LoopPlan& plan) { return plan.dims > 1 && row_loop(plan) != 0; }

  /// No panel has more than `capacity` elements, which is a power of two and at least 256.
  PanelGrid(const LoopPlan& plan, int64_t capacity);

  int64_t count() const { return grid_.numel; }
  int64_t elements_of_each() const { return height_ * width_; }
  int64_t row_stride(int operand) const { return row_strides_[operand]; }
  const int64_t* row_strides() const { return row_strides_; }

  /// Calls `body(offsets, rows, columns)` for the panels [begin, end), where `offsets[k]` is the
  /// first element of operand k in that panel.
  template <class Body>
  void visit(int64_t begin, int64_t end, const Body& body) const {
    int64_t column = begin % grid_.sizes[0] * width_;
    int64_t row = begin / grid_.sizes[0] % grid_.sizes[1] * height_;
    for_each_run(grid_, begin, end, [&](const int64_t* starts, int64_t panels) {
      for (int64_t i = 0; i < panels; ++i, column += width_) {
        int64_t offsets[LoopPlan::kMaxOperands];
        for (int k = 0; k < LoopPlan::kMaxOperands; ++k) {
          offsets[k] = starts[k] + i * grid_.strides[0][k];
        }
        body(offsets, std::min(height_, rows_ - row), std::min(width_, columns_ - column));
      }
      column = 0;
      row = row + height_ < rows_ ? row + height_ : 0;
    });
  }

 private:
  /// The loop from one row of a panel to the next, or 0 if a single row does as well.
  static int row_loop(const LoopPlan& plan);

  int64_t rows_;
  int64_t columns_;
  int64_t height_ = 1;
  int64_t width_;
  int64_t row_strides_[LoopPlan::kMaxOperands] = {};
  /// Its two innermost loops step over whole panels.
  LoopPlan grid_;
};

}  // namespace spoolgrad::cpu
