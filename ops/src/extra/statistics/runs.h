#pragma once

#include <spoolgrad/ops/join.h>

// Runs of equal neighbours. In a sorted tensor, each distinct value is one run.

namespace spoolgrad::detail {

/// True where a run begins along `dim`. Each NaN is a run of its own.
inline Tensor run_starts(const Tensor& x, int64_t dim) {
  const Tensor changes = x.slice(dim, 1).ne(x.slice(dim, 0, -1));
  return cat({x.new_ones(x.slice(dim, 0, 1).sizes(), kBool), changes}, dim);
}

/// The number of each element's run along `dim`, from 0.
inline Tensor run_numbers(const Tensor& x, int64_t dim) {
  return run_starts(x, dim).cumsum(dim).sub_(1);
}

}  // namespace spoolgrad::detail
