#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>
#include <cstdlib>

#include "ops/src/kernels/loop_plan.h"

// From a thread's position to the elements that it works on. A GPU has no integer divider and its
// registers have 32 bits, so Walk takes a short way when the numbers are below 2^31.

namespace spoolgrad::cuda {

using kernels::LoopPlan;

template <class Index>
struct Division {
  Index quotient;
  Index remainder;
};

/// Divides numbers that are not negative by one that the host knows, by multiplying instead.
class Divider {
 public:
  Divider() = default;
  /// A divisor of 0, as from an empty tensor, counts as 1.
  explicit Divider(int64_t divisor) : divisor_(divisor > 0 ? divisor : 1) {
    // 2^64 + multiplier is 2^(64 + shift) / divisor, rounded up (Granlund and Montgomery, 1994).
    const auto d = static_cast<uint64_t>(divisor_);
    shift_ = static_cast<uint32_t>(std::bit_width(d - 1));
    multiplier_ = static_cast<uint64_t>((__uint128_t{(uint64_t{1} << shift_) - d} << 64) / d) + 1;
    short_multiplier_ = static_cast<uint32_t>((multiplier_ - 1) >> 32) + 1;
  }

  constexpr int64_t divisor() const { return divisor_; }

  /// Both `n` and the divisor must fit in an int32_t.
  __device__ Division<int32_t> divide(int32_t n) const {
    const auto bits = static_cast<uint32_t>(n);
    const auto high = static_cast<uint32_t>(uint64_t{bits} * short_multiplier_ >> 32);
    const auto quotient = static_cast<int32_t>((high + bits) >> shift_);
    return {quotient, n - quotient * static_cast<int32_t>(divisor_)};
  }

  /// It has no branch, so the loads that follow several divisions can be under way at once.
  __device__ Division<int64_t> divide(int64_t n) const {
    const auto bits = static_cast<uint64_t>(n);
    const auto quotient = static_cast<int64_t>((__umul64hi(bits, multiplier_) + bits) >> shift_);
    return {quotient, n - quotient * divisor_};
  }

 private:
  int64_t divisor_ = 1;
  uint64_t multiplier_ = 1;
  uint32_t short_multiplier_ = 1;
  uint32_t shift_ = 0;
};

/// A binary search: the first index in [begin, end) that passes `test`, or else `end`. Once an
/// index passes, all later ones must.
template <class Test>
__device__ int64_t first_index_where(int64_t begin, int64_t end, const Test& test) {
  while (begin < end) {
    const int64_t middle = begin + (end - begin) / 2;
    const bool passes = test(middle);
    end = passes ? middle : end;
    begin = passes ? begin : middle + 1;
  }
  return begin;
}

/// For each operand, how many elements from its first one a position lies.
template <int kOperands>
struct Offsets {
  __device__ int64_t operator[](int operand) const { return values[operand]; }

  int64_t values[kOperands];
};

/// The first operands of a LoopPlan, as a kernel's argument: `walk(position)[k]` is the offset of
/// operand k. Position 0 is the plan's first, and its innermost loop runs fastest.
template <int kOperands>
class Walk {
 public:
  explicit Walk(const LoopPlan& plan) : dims_(plan.dims), narrow_(plan.numel <= INT32_MAX) {
    for (int dim = 0; dim < dims_; ++dim) sizes_[dim] = Divider(plan.sizes[dim]);
    for (int k = 0; k < kOperands && k < plan.operand_count; ++k) {
      int64_t reach = 0;
      for (int dim = 0; dim < dims_; ++dim) {
        strides_[dim][k] = plan.strides[dim][k];
        reach += (plan.sizes[dim] - 1) * std::abs(plan.strides[dim][k]);
      }
      narrow_ = narrow_ && reach <= INT32_MAX;
    }
  }

  __device__ Offsets<kOperands> operator()(int64_t position) const {
    if (dims_ == 1) {
      Offsets<kOperands> offsets;
      for (int k = 0; k < kOperands; ++k) offsets.values[k] = position * strides_[0][k];
      return offsets;
    }
    return narrow_ ? locate(static_cast<int32_t>(position)) : locate(position);
  }

 private:
  template <class Index>
  __device__ Offsets<kOperands> locate(Index rest) const {
    Index sums[kOperands] = {};
#pragma unroll 1
    for (int dim = 0; dim < dims_; ++dim) {
      // What is left for the outermost loop needs no dividing.
      const Division<Index> split =
          dim + 1 < dims_ ? sizes_[dim].divide(rest) : Division<Index>{0, rest};
      for (int k = 0; k < kOperands; ++k) {
        sums[k] += split.remainder * static_cast<Index>(strides_[dim][k]);
      }
      rest = split.quotient;
    }
    Offsets<kOperands> offsets;
    for (int k = 0; k < kOperands; ++k) offsets.values[k] = sums[k];
    return offsets;
  }

  int dims_;
  bool narrow_;
  Divider sizes_[LoopPlan::kMaxDims];
  int64_t strides_[LoopPlan::kMaxDims][kOperands] = {};
};

}  // namespace spoolgrad::cuda
