#include "cuda/src/scan.h"

#include <concepts>

#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"
#include "ops/src/kernels/indexing.h"

// Running sums: of numbers, and of a mask, where they give each true element its place in a list.

namespace spoolgrad::cuda {
namespace {

/// The lines of a tensor, each from one of its ends.
template <class T>
struct Directed {
  __device__ T* first(int64_t line) const {
    return elements + axis.start_of(line) + (reversed ? (axis.length - 1) * axis.inner : 0);
  }
  __device__ int64_t step() const { return reversed ? -axis.inner : axis.inner; }

  T* elements;
  kernels::Axis axis;
  bool reversed;
};

// As on the CPU, floats are added as doubles, so each sum is rounded once.
template <class T>
using Total = std::conditional_t<std::integral<T>, int64_t, double>;

template <class T>
struct Elements : Directed<const T> {
  __device__ auto operator()(int64_t line) const {
    return [from = this->first(line), stride = this->step()](int64_t position) {
      return static_cast<Total<T>>(from[position * stride]);
    };
  }
};

template <class T>
struct Sums : Directed<T> {
  __device__ auto operator()(int64_t line) const {
    return [to = this->first(line), stride = this->step()](int64_t position, Total<T> /*term*/,
                                                           Total<T> sum) {
      to[position * stride] = static_cast<T>(sum);
    };
  }
};

struct OnesWhereTrue {
  __device__ auto operator()(int64_t /*line*/) const {
    return [bytes = mask](int64_t position) { return int64_t{bytes[position] != 0}; };
  }

  const uint8_t* mask;
};

struct Coordinates {
  __device__ auto operator()(int64_t /*line*/) const {
    return [this](int64_t position, int64_t is_true, int64_t found) {
      if (is_true == 0) return;
      for (int64_t dim = rank - 1; dim >= 0; --dim) {
        const Division<int64_t> split = sizes[dim].divide(position);
        list[(found - 1) * rank + dim] = split.remainder;
        position = split.quotient;
      }
    };
  }

  int64_t* list;
  int64_t rank;
  Divider sizes[kernels::ListTrue::kMaxDims];
};

}  // namespace

void enqueue_cumsum(const kernels::Cumsum& kernel, void* result, const void* input) {
  // A complex line is two real ones side by side.
  kernels::Axis axis = kernel.axis;
  if (isComplexType(kernel.dtype)) axis.inner *= 2;
  cuda::dispatch<float, double, int64_t>(
      "cumsum", toRealValueType(kernel.dtype), [&]<class T>(std::type_identity<T>) {
        scan_lines<Total<T>>(Lines::of(axis),
                             Elements<T>{{static_cast<const T*>(input), axis, kernel.reversed}},
                             Sums<T>{{static_cast<T*>(result), axis, kernel.reversed}});
      });
}

template <>
void run(const kernels::Cumsum& kernel, Pointers data) {
  enqueue_cumsum(kernel, data.get(0), data.get(1));
}

template <>
void run(const kernels::CountTrue& kernel, Pointers data) {
  fold_lines({1, kernel.numel}, int64_t{0}, Plus(), OnesWhereTrue{data.get<uint8_t>(1)},
             StoreTotals<int64_t>{data.get<int64_t>(0)});
}

template <>
void run(const kernels::ListTrue& kernel, Pointers data) {
  Coordinates coordinates{data.get<int64_t>(0), kernel.rank, {}};
  int64_t numel = 1;
  for (int64_t dim = 0; dim < kernel.rank; ++dim) {
    coordinates.sizes[dim] = Divider(kernel.sizes[dim]);
    numel *= kernel.sizes[dim];
  }
  scan_lines<int64_t>({1, numel}, OnesWhereTrue{data.get<uint8_t>(1)}, coordinates);
}

}  // namespace spoolgrad::cuda
