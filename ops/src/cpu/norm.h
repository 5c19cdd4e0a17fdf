#pragma once

#include <cstdint>

#include "ops/src/cpu/chunk.h"
#include "ops/src/kernels/norm.h"
#include "ops/src/kernels/run.h"
#include "ops/src/lane/moments.h"

// What the two walks of the norm kernels share. In norm.cpp the lanes run along one set. In
// norm_columns.cpp they run across sets, as a batch norm of small images or of none needs.

namespace spoolgrad::cpu {

/// The work of one element, as parallel_for counts it.
inline constexpr int64_t kNormCost = 3;

/// Short runs that lie far apart would evict each other from the cache, and leave lanes empty.
inline bool goes_by_columns(const kernels::NormShape& shape) {
  return shape.across_samples && shape.positions < (shape.samples < 8 ? 8 : 64);
}

template <class T>
struct NormOperands {
  explicit NormOperands(Pointers data)
      : y(data.get<T>(0)),
        statistics(data.get<T>(1)),
        x(data.get<T>(2)),
        weight(data.get<T>(3)),
        bias(data.get<T>(4)) {}

  T *y, *statistics;
  const T *x, *weight, *bias;
};

template <class T>
struct NormBackwardOperands {
  explicit NormBackwardOperands(Pointers data)
      : x_grad(data.get<T>(0)),
        weight_sums(data.get<T>(1)),
        bias_sums(data.get<T>(2)),
        x(data.get<T>(3)),
        grad(data.get<T>(4)),
        statistics(data.get<T>(5)),
        weight(data.get<T>(6)) {}

  T *x_grad, *weight_sums, *bias_sums;
  const T *x, *grad, *statistics, *weight;
};

/// The weights or biases from `first` on, or what stands for them if there are none.
template <class T>
[[gnu::always_inline]] inline Vec<T> load_or(Chunk<T> at, const T* parameters, int64_t first,
                                             int absent) {
  return parameters != nullptr ? at.load(parameters + first) : absent;
}

/// Corrects the statistics of those of `sets` whose sums overflowed or underflowed.
template <class T>
[[gnu::noinline, gnu::cold]] void remeasure(const kernels::Norm& kernel, NormOperands<T> operands,
                                            Chunk<T> sets) {
  using Moments = kernels::Moments<kernels::Lane<T>>;
  const kernels::NormShape& shape = kernel.shape;
  const int64_t run = shape.group_size();
  for (int64_t set = sets.offset; set < sets.offset + sets.count; ++set) {
    T* column = operands.statistics + set;
    const auto quick = Moments::read([&](int64_t row) { return column[row * shape.sets()]; });
    if (!quick.is_out_of_range()) continue;
    rescaled_moments(quick, shape.set_size(), kernel.centered, kernel.eps, [&](int64_t i) {
      return operands.x[(i / run * shape.groups + set) * run + i % run];
    }).write([&](int64_t row, auto value) { column[row * shape.sets()] = value.value(); });
  }
}

template <class T>
void normalise_columns(const kernels::Norm& kernel, NormOperands<T> operands);
template <class T>
void differentiate_columns(const kernels::Norm& kernel, NormBackwardOperands<T> operands);

}  // namespace spoolgrad::cpu
