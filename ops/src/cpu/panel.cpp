#include "ops/src/cpu/panel.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/gemm/transpose.h"
#include "ops/src/cpu/simd/real_vec.h"

namespace spoolgrad::cpu {
namespace {

// As many floats as fill a cache line.
constexpr int64_t kPanelSide = 16;

Panel corner_at(Panel panel, int64_t row, int64_t column) {
  panel.first += (row * panel.row_stride + column * panel.column_stride) *
                 static_cast<int64_t>(elementSize(panel.dtype));
  return panel;
}

Panel transposed(Panel panel) {
  std::swap(panel.row_stride, panel.column_stride);
  return panel;
}

// Each line costs a call, so short rows are copied as long columns.
void copy_lines(const Panel& to, const Panel& from, int64_t rows, int64_t columns) {
  if (columns == 0) return;
  if (columns < kPanelSide && rows > columns) {
    return copy_lines(transposed(to), transposed(from), columns, rows);
  }
  const ConvertRun convert = converter(to.dtype, from.dtype);
  for (int64_t row = 0; row < rows; ++row) {
    convert(corner_at(to, row, 0).first, to.column_stride, corner_at(from, row, 0).first,
            from.column_stride, columns);
  }
}

// The address may lie beyond the tensor, which is harmless as long as it is only a number.
template <class T>
void prefetch(const T* base, int64_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(base) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// Reads adjacent elements down the columns and writes them along the rows, a square of registers
// at a time. T only carries the bits.
template <class T>
void copy_transposed(const Panel& to, const Panel& from, int64_t rows, int64_t columns) {
  constexpr int kLanes = Vec<T>::kLanes;
  constexpr int kColumnsAhead = 32;  // the processor does not foresee such long strides by itself
  const int64_t whole_rows = rows / kLanes * kLanes;
  const int64_t whole_columns = columns / kLanes * kLanes;
  const int64_t to_stride = to.row_stride;
  const int64_t from_stride = from.column_stride;
  for (int64_t column = 0; column < whole_columns; column += kLanes) {
    for (int64_t row = 0; row < whole_rows; row += kLanes) {
      const T* source = reinterpret_cast<const T*>(from.first) + column * from_stride + row;
      T* destination = reinterpret_cast<T*>(to.first) + row * to_stride + column;
      for (int i = 0; i < kLanes; ++i) prefetch(source, (i + kColumnsAhead) * from_stride);
      transpose_block<T, T>({source, 1, from_stride}, kLanes, kLanes, {destination, to_stride, 1});
    }
  }
  const auto copy_edge = [&](int64_t row, int64_t column, int64_t height) {
    if (height == 0 || column == columns) return;
    copy_lines(corner_at(to, row, column), corner_at(from, row, column), height, columns - column);
  };
  copy_edge(0, whole_columns, whole_rows);
  copy_edge(whole_rows, 0, rows - whole_rows);
}

// Fills each row with copies of its one element. A row is at least a register long, and its last
// register overlaps the one before.
template <class T>
void copy_repeated(const Panel& to, const Panel& from, int64_t rows, int64_t columns) {
  using V = Vec<T>;
  constexpr int64_t kBlock = 64;
  const ConvertRun convert = converter(to.dtype, from.dtype);
  const int64_t stride = to.row_stride, last = columns - V::kLanes;
  for (int64_t first = 0; first < rows; first += kBlock) {
    T elements[kBlock];
    const int64_t count = std::min(kBlock, rows - first);
    convert(elements, 1, corner_at(from, first, 0).first, from.row_stride, count);
    T* row = reinterpret_cast<T*>(corner_at(to, first, 0).first);
    for (int64_t i = 0; i < count; ++i) {
      const V copies = elements[i];
      for (int64_t at = 0; at < last; at += V::kLanes) copies.store(row + i * stride + at);
      copies.store(row + i * stride + last);
    }
  }
}

// Copies rows of at least kBytes in pieces of that size, the last overlapping the one before.
template <int64_t kBytes>
void copy_short_rows(const Panel& to, const Panel& from, int64_t rows, int64_t columns) {
  const auto size = static_cast<int64_t>(elementSize(to.dtype));
  const int64_t last = columns * size - kBytes;
  const int64_t to_stride = to.row_stride * size, from_stride = from.row_stride * size;
  std::byte* const destination = to.first;
  const std::byte* const source = from.first;
  for (int64_t at = 0; at < last + kBytes; at += kBytes) {
    const int64_t start = std::min(at, last);
    for (int64_t i = 0; i < rows; ++i) {
      std::memcpy(destination + i * to_stride + start, source + i * from_stride + start, kBytes);
    }
  }
}

// Starting a run costs about as much as moving kPanelSide elements one by one, which a panel does
// for each operand whose rows neither follow nor repeat each other, nor repeat one element.
// Adjacent elements move several at a time.
bool has_many_short_runs(const LoopPlan& plan, int down) {
  constexpr int64_t kFarApart = 64;  // going down a column would then miss the cache at each step
  constexpr int64_t kCached = 16384;
  const int64_t columns = plan.sizes[0], rows = plan.sizes[down];
  if (rows < kPanelSide) return false;
  int64_t moves = 0;
  for (int k = 0; k < plan.operand_count; ++k) {
    const int64_t column_stride = plan.strides[0][k], row_stride = plan.strides[down][k];
    if (std::abs(row_stride) > std::max(down == 1 ? kFarApart : 0, kCached / rows)) return false;
    if (column_stride == 0 && columns >= kPanelSide) continue;
    if (row_stride == 0 || (column_stride == 1 && row_stride == columns)) continue;
    moves += column_stride == 1 && columns < kPanelSide ? std::min<int64_t>(columns, 4) : columns;
  }
  return moves < kPanelSide;
}

}  // namespace

void copy_panel(const Panel& to, const Panel& from, int64_t rows, int64_t columns) {
  if (to.column_stride == 1 && from.column_stride == 0 && columns >= kPanelSide) {
    if (to.dtype == kFloat32) return copy_repeated<float>(to, from, rows, columns);
    if (to.dtype == kFloat64) return copy_repeated<double>(to, from, rows, columns);
  }
  if (to.dtype == from.dtype && to.column_stride == 1 && from.column_stride == 1 &&
      columns < kPanelSide) {
    const size_t bytes = columns * elementSize(to.dtype);
    if (bytes >= 32) return copy_short_rows<32>(to, from, rows, columns);
    if (bytes >= 8) return copy_short_rows<8>(to, from, rows, columns);
  }
  // Complex numbers may be aligned to half their size only, so they take the general way.
  if (to.dtype == from.dtype && !isComplexType(to.dtype) && to.column_stride == 1 &&
      from.row_stride == 1 && from.column_stride != 1) {
    const size_t bytes = elementSize(to.dtype);
    if (bytes == sizeof(float)) return copy_transposed<float>(to, from, rows, columns);
    if (bytes == sizeof(double)) return copy_transposed<double>(to, from, rows, columns);
  }
  copy_lines(to, from, rows, columns);
}

int PanelGrid::row_loop(const LoopPlan& plan) {
  for (int dim = 1; dim < plan.dims; ++dim) {
    for (int k = 0; k < plan.operand_count; ++k) {
      if (plan.strides[0][k] > 1 && plan.strides[dim][k] == 1) return dim;
    }
  }
  for (int dim = 1; dim < plan.dims; ++dim) {
    if (has_many_short_runs(plan, dim)) return dim;
  }
  return 0;
}

PanelGrid::PanelGrid(const LoopPlan& plan, int64_t capacity) : grid_(1, plan.operand_count) {
  // The rows' loop becomes the second. If there is none, a loop of one step stands in.
  const int down = row_loop(plan);
  grid_.dims = std::max(plan.dims, 2);
  grid_.sizes[1] = 1;
  std::fill_n(grid_.strides[1], LoopPlan::kMaxOperands, 0);
  for (int dim = 0; dim < plan.dims; ++dim) {
    const int place = dim == 0 || dim > down ? dim : dim == down ? 1 : dim + 1;
    grid_.sizes[place] = plan.sizes[dim];
    std::copy_n(plan.strides[dim], LoopPlan::kMaxOperands, grid_.strides[place]);
  }
  columns_ = grid_.sizes[0];
  rows_ = grid_.sizes[1];

  if (down != 0) {
    const int64_t fitting = capacity / columns_ / kPanelSide * kPanelSide;
    height_ = std::min(rows_, std::max(fitting, kPanelSide));
  }
  width_ = columns_ * height_ <= capacity ? columns_ : capacity / height_ / kPanelSide * kPanelSide;

  grid_.sizes[0] = (columns_ + width_ - 1) / width_;
  grid_.sizes[1] = (rows_ + height_ - 1) / height_;
  for (int dim = 0; dim < grid_.dims; ++dim) grid_.numel *= grid_.sizes[dim];
  for (int k = 0; k < plan.operand_count; ++k) {
    row_strides_[k] = grid_.strides[1][k];
    grid_.strides[0][k] *= width_;
    grid_.strides[1][k] *= height_;
  }
}

}  // namespace spoolgrad::cpu
