#include "ops/src/kernels/reduce.h"

#include <concepts>
#include <limits>

#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"

namespace spoolgrad::cuda {
namespace {

using kernels::Fold;

template <class T>
struct Terms {
  __device__ auto operator()(int64_t line) const {
    return [first = input + kept(line)[0], step = stride, square = squared](int64_t position) {
      const T x = first[position * step];
      if constexpr (std::floating_point<T>) {
        return square ? x * x : x;
      } else {
        static_cast<void>(square);
        return x;
      }
    };
  }

  const T* input;
  Walk<1> kept;
  int64_t stride;
  bool squared;
};

template <class T>
struct Results {
  __device__ void operator()(int64_t line, T total) const {
    if constexpr (!std::integral<T>) {
      if (divisor != 1) total /= cuda::convert<T>(divisor);
    }
    result[kept(line)[1]] = total;
  }

  T* result;
  Walk<2> kept;
  double divisor;
};

template <class T, class Combine>
void reduce(const kernels::Reduce& kernel, Pointers data, T neutral, Combine combine) {
  const LoopPlan& kept = kernel.kept;
  const Lines lines{kept.numel, kernel.length, kernel.stride == 1 ? 1 : kept.sizes[0]};
  const bool squared = kernel.fold == Fold::kSumOfSquares;
  fold_lines(lines, neutral, combine,
             Terms<T>{data.get<T>(0), Walk<1>(kept), kernel.stride, squared},
             Results<T>{data.get<T>(1), Walk<2>(kept), kernel.divisor});
}

void reduce_to_extreme(const kernels::Reduce& kernel, Pointers data) {
  cuda::dispatch<float, double, int64_t, int32_t>(
      "reduce", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        using Limits = std::numeric_limits<T>;
        const T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
        const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
        if (kernel.fold == Fold::kMax) return reduce(kernel, data, lowest, Larger());
        reduce(kernel, data, highest, Smaller());
      });
}

constexpr int64_t kNowhere = INT64_MAX;

// The first hit is the smallest of the positions of all hits, which any order of folding finds.
template <class T>
struct PositionsOfHits {
  __device__ auto operator()(int64_t line) const {
    return [first = input + axis.start_of(line), step = axis.inner,
            target = wanted[line]](int64_t position) {
      const kernels::Lane<T> x = first[position * step];
      return (x == target) | isnan(x) ? position : kNowhere;
    };
  }

  const T* input;
  const T* wanted;
  kernels::Axis axis;
};

}  // namespace

template <>
void run(const kernels::Reduce& kernel, Pointers data) {
  if (kernel.fold == Fold::kMax || kernel.fold == Fold::kMin)
    return reduce_to_extreme(kernel, data);
  cuda::dispatch<float, double, int64_t, Complex<float>, Complex<double>>(
      "reduce", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        if (kernel.fold == Fold::kProduct) return reduce(kernel, data, T(1), Times());
        reduce(kernel, data, T(0), Plus());
      });
}

template <>
void run(const kernels::FindFirst& kernel, Pointers data) {
  cuda::dispatch<float, double, int64_t, int32_t>(
      "find_first", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        fold_lines(Lines::of(kernel.axis), kNowhere, Smaller(),
                   PositionsOfHits<T>{data.get<T>(1), data.get<T>(2), kernel.axis},
                   StoreTotals<int64_t>{data.get<int64_t>(0)});
      });
}

}  // namespace spoolgrad::cuda
