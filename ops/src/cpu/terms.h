#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/src/cpu/convert.h"
#include "ops/src/kernels/reduce.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {

/// Makes the terms of a reduction a small block at a time. So the loops that fold them exist for a
/// few dtypes and for adjacent elements alone, and yet no input is copied whole.
class TermReader {
 public:
  /// Each term is multiplied by `scale`.
  TermReader(const kernels::Reduce& kernel, Pointers data, double scale);

  /// Whether the terms are the input's elements as they lie in memory.
  static bool is_needless(const kernels::Reduce& kernel) {
    const kernels::Folding& folding = kernel.folding;
    return folding.term == kernels::Term::kElement && folding.read_as == kernel.input &&
           folding.dtype == kernel.input;
  }

  /// Writes terms [begin, end) of one result. `input` and `result` are its offsets in `kept`.
  void read_along(void* terms, int64_t input, int64_t result, int64_t begin, int64_t end) const;
  /// Writes them for `width` neighbouring results, as the columns of a matrix.
  void read_across(void* terms, int64_t input, int64_t result, int64_t begin, int64_t end,
                   int64_t width) const;

 private:
  /// Returns where the next ones go.
  std::byte* convert(std::byte* to, int64_t input, int64_t stride, int64_t count) const;
  void transform(void* terms, int64_t count, int64_t result, int64_t result_stride) const;

  const kernels::Reduce& kernel_;
  kernels::LoopPlan reduced_;
  Pointers data_;
  double scale_;
  ConvertRun first_ = nullptr;  // to read_as, where that is a step of its own
  ConvertRun last_;
};

}  // namespace spoolgrad::cpu
