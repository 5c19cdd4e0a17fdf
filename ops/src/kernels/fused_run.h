#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/src/kernels/flat_loop.h"
#include "ops/src/kernels/reduce.h"
#include "ops/src/kernels/run.h"

// A chain of kernels on large tensors spends its time on memory: each one writes a whole tensor,
// which the next reads back. So a plan cuts the tensors into rows, and runs all the kernels on one
// small tile of rows, then all on the next. What passes between them stays in the cache. Each runs
// its own unchanged loop, so the results are the same bit for bit.

namespace spoolgrad::kernels {

/// Kernels that take turns on each tile.
struct FusedRun {
  /// An operand's address for the tile that starts at `row` is first + row * row_bytes, counted
  /// from the thread's scratch space if it lies there. A kernel that finds the rows by itself is
  /// given the address of row 0, which in scratch space moves back as the tile moves on.
  struct Place {
    uintptr_t address(int64_t row, uintptr_t scratch) const {
      return first + row * row_bytes + in_scratch * scratch;
    }

    uintptr_t first = 0;
    int32_t row_bytes = 0;
    int32_t in_scratch = 0;
  };

  /// Either a flat loop, or else run_part() with a kernel's arguments.
  struct Member {
    FlatLoop loop = {};
    void (*part)(const void* arguments, detail::Pointers data, int64_t begin,
                 int64_t end) = nullptr;
    const void* arguments = nullptr;
    int64_t positions_per_row = 1;
    Place places[LoopPlan::kMaxOperands] = {};
  };

  /// Whether it walks through no memory but that from `first` on.
  bool stays_within(const void* first) const;

  /// All rows, on several threads.
  void run() const;
  /// Some rows, on this thread. Returns the address of the scratch space.
  uintptr_t run_rows(int64_t begin, int64_t end) const;

  std::vector<Member> members;
  int64_t rows = 0;
  int64_t rows_per_tile = 0;
  /// Threads divide the rows at multiples of this.
  int64_t rows_per_share = 0;
  /// The work for one row, as parallel_for counts it.
  int64_t cost = 0;
  size_t scratch_bytes = 0;
};

}  // namespace spoolgrad::kernels

namespace spoolgrad::cpu {

using kernels::FusedRun;

/// Computes the positions [begin, end) of a kernel on the calling thread: elements of an
/// elementwise one, results of a reduction, lines of a softmax.
template <class Kernel>
void run_part(const Kernel& kernel, Pointers data, int64_t begin, int64_t end);

/// Whether each result of a reduction is that of one run of elements, whatever the others are.
bool reduces_rows(const kernels::Reduce& reduce);

// If each row is one element, a run can also be joined to the kernel before or after it. That may
// compute a row twice, so the run must not overwrite its own inputs.

/// Runs a product, convolution or norm, and `epilogue` on each piece of its result while that is
/// still in the cache.
template <class Kernel>
void run_with_epilogue(const Kernel& kernel, Pointers data, const FusedRun& epilogue);

/// Whether sum_of_run() can stand in for a reduction.
bool sums_everything(const kernels::Reduce& reduce);
/// Adds up the `terms` that a run makes, a tile at a time, in the order of the plain reduction.
void sum_of_run(const kernels::Reduce& reduce, Pointers data, const FusedRun& run,
                FusedRun::Place terms);
/// Its tiles must have this many rows.
inline constexpr int64_t kRowsPerSummedTile = 2048;

}  // namespace spoolgrad::cpu

SPOOLGRAD_CALLS_CHOSEN_SET(template <class Kernel>
                           void run_part(const Kernel& kernel, detail::Pointers data, int64_t begin,
                                         int64_t end),
                           run_part(kernel, data, begin, end))
SPOOLGRAD_CALLS_CHOSEN_SET(template <class Kernel>
                           void run_with_epilogue(const Kernel& kernel, detail::Pointers data,
                                                  const kernels::FusedRun& epilogue),
                           run_with_epilogue(kernel, data, epilogue))
