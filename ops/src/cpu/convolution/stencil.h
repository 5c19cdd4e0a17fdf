#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/src/cpu/convolution/blocks.h"

// A group with one output, as in a depthwise convolution, has no other outputs to share its loads
// with. So neighbouring rows share them: a tile is a column of vectors, and each vector of the
// patch that it loads serves up to three taps that lie one above the other.

namespace spoolgrad::cpu {

template <class T>
class Stencil {
 public:
  static constexpr int kRows = 8;

  /// For patches with one layer of taps, at least kRows rows, and lanes along their pixels.
  explicit Stencil(const Patches& patches) : pitch_(patches.row_pitch()) {
    const int64_t taps = patches.taps.largest().volume();
    const int32_t* const offsets = patches.tap_offsets;
    bool taken[Patches::kMaxTaps] = {};
    for (int64_t top = 0; top < taps; ++top) {
      if (taken[top]) continue;
      Stack& stack = stacks_[count_++] = {offsets[top], 0, {}};
      for (int64_t tap = top; tap < taps && stack.height < kMaxStacked; ++tap) {
        if (taken[tap] || offsets[tap] != stack.offset + stack.height * pitch_) continue;
        stack.taps[stack.height++] = static_cast<uint8_t>(tap);
        taken[tap] = true;
      }
    }
  }

  /// Computes `rows` by `columns` features. `weights` has a row for each tap.
  [[gnu::flatten]] void apply(const T* staged, Matrix<const T> weights, T bias, int64_t rows,
                              int64_t columns, Matrix<T> to) const {
    // The last tile in each direction overlaps the one before it.
    for (int64_t y = 0; y < rows; y += kRows) {
      const int64_t top = std::clamp<int64_t>(rows - kRows, 0, y);
      for (int64_t x = 0; x < columns; x += kLanes<T>) {
        const int64_t left = std::clamp<int64_t>(columns - kLanes<T>, 0, x);
        V sums[kRows] = {};
        const T* const corner = staged + top * pitch_ + left;
        for (const Stack* stack = stacks_; stack < stacks_ + count_; ++stack) {
          if (stack->height == 3) add<3>(*stack, corner, weights, sums);
          if (stack->height == 2) add<2>(*stack, corner, weights, sums);
          if (stack->height == 1) add<1>(*stack, corner, weights, sums);
        }
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) {
          if (i < rows) put(sums[i] + bias, to.from(top + i, left), columns);
        }
      }
    }
  }

 private:
  using V = Vec<T>;
  static constexpr int kMaxStacked = 3;
  static_assert(Patches::kMaxTaps <= 256);

  /// Taps in consecutive rows of the patch.
  struct Stack {
    int32_t offset;
    uint8_t height;
    uint8_t taps[kMaxStacked];
  };

  template <int kHeight>
  void add(const Stack& stack, const T* corner, Matrix<const T> weights, V (&sums)[kRows]) const {
    V factors[kHeight];
#pragma GCC unroll 4
    for (int u = 0; u < kHeight; ++u) factors[u] = *weights.at(stack.taps[u], 0);
    const T* row = corner + stack.offset;
#pragma GCC unroll 16
    for (int i = 0; i < kRows + kHeight - 1; ++i, row += pitch_) {
      const V pixels = in_register(V::load(row));
#pragma GCC unroll 4
      for (int u = 0; u < kHeight; ++u) {
        if (i - u >= 0 && i - u < kRows) sums[i - u] = fma(factors[u], pixels, sums[i - u]);
      }
    }
  }

  /// Writes at most `count` lanes to a row.
  static void put(V lanes, Matrix<T> to, int64_t count) {
    if (to.column_stride == 1) return store_lanes(lanes, to.data, count);
    if (to.column_stride == 2 && count >= kLanes<T>) return store_every_other(lanes, to.data);
    scatter(lanes, to, std::min(count, kLanes<T>));
  }
  [[gnu::noinline]] static void scatter(V lanes, Matrix<T> to, int64_t count) {
    for (int j = 0; j < count; ++j) *to.at(0, j) = lanes[j];
  }

  int64_t pitch_;
  int64_t count_ = 0;
  Stack stacks_[Patches::kMaxTaps];
};

}  // namespace spoolgrad::cpu
