#include "cuda/src/scan.h"

#include <concepts>

#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"
#include "ops/src/kernels/indexing.h"
#include "ops/src/lane/range.h"

// Running sums and products. Those of a mask give each true element its place in a list.

namespace spoolgrad::cuda {
namespace {

using kernels::WideFloat;

/// A source or a sink for a scan that calls `visit(element, ...)`, with an offset for a position.
template <class Visit>
struct AtElements {
  __device__ auto operator()(int64_t line) const {
    const int64_t first = axis.start_of(line) + (reversed ? (axis.length - 1) * axis.inner : 0);
    const int64_t step = reversed ? -axis.inner : axis.inner;
    return [first, step, each = visit](int64_t position, auto... rest) {
      return each(first + position * step, rest...);
    };
  }

  kernels::Axis axis;
  bool reversed;
  Visit visit;
};

/// `scan(at)` reads the term at an offset, and `scan(at, term, total)` writes the running total.
template <class Total, class Combine, class Scan>
void scan_axis(const kernels::Axis& axis, bool reversed, Total neutral, Combine combine,
               Scan scan) {
  const AtElements<Scan> elements{axis, reversed, scan};
  scan_lines(Lines::of(axis), neutral, combine, elements, elements);
}

template <class Total, class T>
struct PlainScan {
  __device__ Total operator()(int64_t at) const { return static_cast<Total>(x[at]); }
  __device__ void operator()(int64_t at, Total /*term*/, Total total) const {
    y[at] = static_cast<T>(total);
  }

  T* y;
  const T* x;
};

template <class T>
struct ProductScan {
  __device__ WideFloat<T> operator()(int64_t at) const { return WideFloat<T>::of(x[at]); }
  __device__ void operator()(int64_t at, WideFloat<T> /*factor*/, WideFloat<T> product) const {
    y[at] = product.value();
  }

  T* y;
  const T* x;
};

/// The first pass of cumprod's derivative: each running product times its gradient.
template <class T>
struct WeightedProductScan {
  __device__ WideFloat<T> operator()(int64_t at) const {
    return WideFloat<T>::invertible(conj(kernels::Lane<T>(x[at])).value());
  }
  __device__ void operator()(int64_t at, WideFloat<T> /*factor*/, WideFloat<T> product) const {
    terms[at] = product * WideFloat<T>::of(grad[at]);
  }

  WideFloat<T>* terms;
  const T *x, *grad;
};

/// The second: the sums of those from the end, each divided by its own factor.
template <class T>
struct QuotientScan {
  __device__ WideFloat<T> operator()(int64_t at) const { return first_pass.terms[at]; }
  __device__ void operator()(int64_t at, WideFloat<T> /*term*/, WideFloat<T> sum) const {
    x_grad[at] = (sum / first_pass(at)).value();
  }

  T* x_grad;
  WeightedProductScan<T> first_pass;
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
        // As on the CPU, floats are added as doubles, so each sum is rounded once.
        using Total = std::conditional_t<std::integral<T>, int64_t, double>;
        scan_axis(axis, kernel.reversed, Total{0}, Plus(),
                  PlainScan<Total, T>{static_cast<T*>(result), static_cast<const T*>(input)});
      });
}

template <>
void run(const kernels::Cumsum& kernel, Pointers data) {
  enqueue_cumsum(kernel, data.get(0), data.get(1));
}

template <>
void run(const kernels::Cumprod& kernel, Pointers data) {
  if (kernel.dtype == kInt64) {
    return scan_axis(kernel.axis, false, int64_t{1}, Times(),
                     PlainScan<int64_t, int64_t>{data.get<int64_t>(0), data.get<int64_t>(1)});
  }
  cuda::dispatch<double, Complex<double>>(
      "cumprod", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        scan_axis(kernel.axis, false, WideFloat<T>::of(1), Times(),
                  ProductScan<T>{data.get<T>(0), data.get<T>(1)});
      });
}

template <>
void run(const kernels::CumprodBackward& kernel, Pointers data) {
  const kernels::Axis& axis = kernel.forward.axis;
  const auto both_passes = [&]<class T>(std::type_identity<T>) {
    using Wide = WideFloat<T>;
    const WeightedProductScan<T> first_pass{data.get<Wide>(1), data.get<T>(2), data.get<T>(3)};
    scan_axis(axis, false, Wide::of(1), Times(), first_pass);
    scan_axis(axis, true, Wide::of(0), Plus(), QuotientScan<T>{data.get<T>(0), first_pass});
  };
  cuda::dispatch<double, Complex<double>>("cumprod", kernel.forward.dtype, both_passes);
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
  scan_lines({1, numel}, int64_t{0}, Plus(), OnesWhereTrue{data.get<uint8_t>(1)}, coordinates);
}

}  // namespace spoolgrad::cuda
