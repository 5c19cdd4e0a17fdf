#pragma once

#include <spoolgrad/core/error.h>

#include <cstdint>
#include "core/src/kernel_kind.h"

namespace spoolgrad::kernels {

/// Sets a triangle of each matrix to zero. Operand: the contiguous matrices.
struct ClearTriangle {
  static constexpr auto kKind = detail::KernelKind::kPure;

  int64_t matrices;
  int64_t rows;
  int64_t columns;
  int64_t element_size;
  int64_t diagonal;  // the last one that stays, between -rows and columns
  bool above;
};

/// What is wrong with the counts of repeat_interleave, if anything.
struct BadRepeats {
  enum Kind : uint8_t { kNone, kNegative, kOverflow, kOtherTotal };

  constexpr bool is_bad() const { return kind != kNone; }
  [[noreturn]] void fail() const {
    SPOOLGRAD_REQUIRE(kind != kNegative, "repeat_interleave", "repeats[", position, "] is ", found,
                      "; it must not be negative");
    SPOOLGRAD_REQUIRE(kind != kOverflow, "repeat_interleave",
                      "the repeats add up to more than int64 holds");
    detail::fail_in("repeat_interleave", "output_size is ", expected, " but the repeats add up to ",
                    found);
  }

  Kind kind = kNone;
  int64_t found = 0;
  int64_t position = 0;
  int64_t expected = 0;
};

/// Adds counts [begin, end) to `sum`, and writes each running sum to `ends`. Stops at a bad one.
constexpr BadRepeats add_repeats(const int64_t* counts, int64_t begin, int64_t end, int64_t& sum,
                                 int64_t* ends) {
  for (int64_t i = begin; i < end; ++i) {
    if (counts[i] < 0) return {BadRepeats::kNegative, counts[i], i};
    if (counts[i] > INT64_MAX - sum) return {BadRepeats::kOverflow};
    ends[i] = sum += counts[i];
  }
  return {};
}

/// Adds up the counts of repeat_interleave. Throws if one is negative, or if the total overflows or
/// is not the one expected. Operands: the total, the running sums and the counts, all contiguous
/// int64.
struct TotalRepeats {
  static constexpr int64_t kAnyTotal = -1;

  constexpr BadRepeats judge_total(int64_t total) const {
    if (expected == kAnyTotal || expected == total) return {};
    return {BadRepeats::kOtherTotal, total, 0, expected};
  }

  int64_t length;
  int64_t expected;
};

/// Writes each number i, counts[i] times. Operands: the `total` numbers, and the running sums of
/// the counts; both contiguous int64.
struct ListRepeats {
  int64_t length;
  int64_t total;
};

}  // namespace spoolgrad::kernels
