#include "ops/src/kernels/reduce.h"

#include <algorithm>
#include <complex>
#include <limits>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/kernels/run.h"

// Every reduction here is one thing: folding the rows of a matrix into a single row, a register of
// columns at a time. Summing adjacent elements is the case of a matrix that is one register wide,
// whose lanes are folded at the end.
//
// The rows are folded pairwise: the first half, the second half, then the two results. Rounding
// errors then grow with the logarithm of the length. A single running float total would instead
// stop counting ones at 2^24.

namespace spoolgrad::cpu {
namespace {

// A fold says what an element contributes, how two totals combine, and which value changes nothing.
template <class T>
struct Sum {
  static constexpr T kNeutral = 0;
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a + b; }
  static T combine_lanes(Vec<T> x) { return horizontal_sum(x); }
};

template <class T>
struct SumOfSquares : Sum<T> {
  static Vec<T> term(Vec<T> x) { return x * x; }
};

template <class T>
struct Prod {
  static constexpr T kNeutral = 1;
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a * b; }
  static T combine_lanes(Vec<T> x) {
    kernels::Lane<T> product = x[0];
    for (int lane = 1; lane < Vec<T>::kLanes; ++lane) product *= x[lane];
    return product.value();
  }
};

template <class T>
struct Max {
  using Limits = std::numeric_limits<T>;
  static constexpr T kNeutral = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return maximum(a, b); }
  static T combine_lanes(Vec<T> x) { return horizontal_max(x); }
};

template <class T>
struct Min {
  using Limits = std::numeric_limits<T>;
  static constexpr T kNeutral = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return minimum(a, b); }
  static T combine_lanes(Vec<T> x) { return horizontal_min(x); }
};

// Wide matrices are folded in strips of columns, whose totals stay in the first-level cache.
constexpr int64_t kStripBytes = 4096;
// The halving stops at rows that fit that cache too. Each row of a wide matrix is a stream of its
// own, and the processor prefetches only so many.
constexpr int64_t kLeafBytes = 32768;
constexpr int64_t kNarrowLeafRows = 128;
constexpr int64_t kWideLeafRows = 8;
constexpr int64_t kFewestThinRows = 128;
// With few results the threads share the rows instead, in a fixed number of parts.
constexpr int64_t kParts = 16;
constexpr int64_t kFewestElementsForParts = 1 << 16;

template <class T, class Fold>
class Reducer {
 public:
  explicit Reducer(const kernels::Reduce& kernel) : kernel_(kernel) {
    const int64_t columns = kernel.kept.sizes[0];
    is_thin_ = !is_along() && columns == kernel.stride && kernel.kept.strides[0][0] == 1 &&
               columns > 1 && columns <= kLanes / 2 && kernel.length >= kFewestThinRows;
    const int64_t width = is_along() ? kLanes : is_thin_ ? kLanes * columns : columns;
    row_stride_ = is_along() || is_thin_ ? width : kernel.stride;
    leaf_rows_ =
        std::clamp<int64_t>(kLeafBytes / (width * sizeof(T)), kWideLeafRows, kNarrowLeafRows);
    const int64_t results_per_task = is_along() ? 1 : std::min(columns, kStrip);
    in_parts_ = kernel.kept.numel < kParts * results_per_task &&
                kernel.length * results_per_task >= kFewestElementsForParts &&
                kernel.length >= kParts * leaf_rows_;
  }

  void run(const T* input, T* result) const {
    const LoopPlan& kept = kernel_.kept;
    const auto fold_range = [&](int64_t begin, int64_t end) {
      for_each_run(kept, begin, end, [&](const int64_t* offsets, int64_t count) {
        for (int64_t done = 0; done < count; done += kStrip) {
          fold_strip(input + offsets[0] + done * kept.strides[0][0], std::min(kStrip, count - done),
                     result + offsets[1] + done * kept.strides[0][1]);
        }
      });
    };
    if (in_parts_) return fold_range(0, kept.numel);
    const int64_t together = is_thin_ ? kernel_.stride : 1;
    detail::parallel_for(
        kept.numel / together, kernel_.length * together,
        [&](int64_t begin, int64_t end) { fold_range(begin * together, end * together); });
  }

 private:
  using V = Vec<T>;
  static constexpr int64_t kLanes = V::kLanes;
  static constexpr int64_t kStrip = kStripBytes / sizeof(T);

  // Whether the elements of one result are adjacent. If not, those of neighbouring results are.
  bool is_along() const { return kernel_.stride == 1; }

  void fold_strip(const T* input, int64_t count, T* result) const {
    const int64_t result_stride = kernel_.kept.strides[0][1];
    alignas(V) T totals[kStrip];
    if (is_along()) {
      fold_adjacent(input, count, totals);
    } else if (is_thin_) {
      fold_thin(input, count, totals);
    } else {
      fold_matrix(input, kernel_.length, count, totals);
    }
    if constexpr (!std::integral<T>) {
      const T divisor = T(kernel_.divisor);
      for (int64_t i = 0; kernel_.divisor != 1 && i < count; ++i) totals[i] /= divisor;
    }
    for (int64_t i = 0; i < count; ++i) result[i * result_stride] = totals[i];
  }

  void fold_adjacent(const T* input, int64_t count, T* totals) const {
    const int64_t spacing = kernel_.kept.strides[0][0];
    const int64_t rows = kernel_.length / kLanes;
    const int64_t rest = kernel_.length % kLanes;
    if (kernel_.length <= kLanes) {
      const int64_t length = kernel_.length;
      for (int64_t i = 0; i < count; ++i) {
        const V elements = V::load_partial(input + i * spacing, length, Fold::kNeutral);
        totals[i] = Fold::combine_lanes(add(Fold::kNeutral, elements));
      }
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      const T* first = input + i * spacing;
      alignas(V) T lanes[kLanes];
      fold_matrix(first, rows, kLanes, lanes);
      V total = V::load(lanes);
      if (rest > 0)
        total = add(total, V::load_partial(first + rows * kLanes, rest, Fold::kNeutral));
      totals[i] = Fold::combine_lanes(total);
    }
  }

  // A gapless matrix of very few columns would leave most lanes idle. So kLanes of its rows at a
  // time are taken for one, and the totals of that wider matrix are folded in half again and again.
  void fold_thin(const T* input, int64_t columns, T* totals) const {
    const int64_t width = kLanes * columns;
    const int64_t rows = kernel_.length / kLanes;
    fold_matrix(input, rows, width, totals);
    for_chunks<T>(0, kernel_.length % kLanes * columns, [&](Chunk<T> at) {
      at.store(totals, add(at.load(totals), at.load(input + rows * width)));
    });
    for (int64_t half = width / 2; half >= columns; half /= 2) {
      for_chunks<T>(0, half, [&](Chunk<T> at) {
        at.store(totals, Fold::combine(at.load(totals), at.load(totals + half)));
      });
    }
  }

  // These four leave one total per column. `totals` has room for whole registers.
  void fold_matrix(const T* input, int64_t rows, int64_t width, T* totals) const {
    if (in_parts_) return fold_parts(input, rows, width, totals);
    if (rows > leaf_rows_) return fold_halves(input, rows, width, totals);
    fold_leaf(input, rows, width, totals);
  }

  [[gnu::noinline]] void fold_parts(const T* input, int64_t rows, int64_t width, T* totals) const {
    alignas(V) T parts[kParts][kStrip];
    detail::parallel_for(kParts, rows / kParts * width, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t first = rows * part / kParts;
        const int64_t last = rows * (part + 1) / kParts;
        fold_halves(input + first * row_stride_, last - first, width, parts[part]);
      }
    });
    for (int64_t half = kParts / 2; half > 0; half /= 2) {
      for (int64_t part = 0; part < half; ++part) merge(parts[part], parts[part + half], width);
    }
    std::copy_n(parts[0], width, totals);
  }

  [[gnu::noinline]] void fold_halves(const T* input, int64_t rows, int64_t width, T* totals) const {
    if (rows <= leaf_rows_) return fold_leaf(input, rows, width, totals);
    alignas(V) T second[kStrip];
    const int64_t half = (rows / 2 + kWideLeafRows - 1) / kWideLeafRows * kWideLeafRows;
    fold_halves(input, half, width, totals);
    fold_halves(input + half * row_stride_, rows - half, width, second);
    merge(totals, second, width);
  }

  [[gnu::noinline]] void fold_leaf(const T* input, int64_t rows, int64_t width, T* totals) const {
    int64_t column = 0;
    for (; column + kLanes <= width; column += kLanes) {
      const auto load = [](const T* at) { return V::load(at); };
      fold_column(input + column, rows, load).store(totals + column);
    }
    if (const int64_t rest = width - column; rest > 0) {
      const auto load = [rest](const T* at) { return V::load_partial(at, rest, Fold::kNeutral); };
      fold_column(input + column, rows, load).store(totals + column);
    }
  }

  // Four totals take turns, so that no addition waits for the one before.
  template <class Load>
  V fold_column(const T* input, int64_t rows, Load load) const {
    const auto row = [&, stride = row_stride_](int64_t i) { return load(input + i * stride); };
    V a = Fold::kNeutral, b = a, c = a, d = a;
    int64_t i = 0;
    for (; i + 4 <= rows; i += 4) {
      a = add(a, row(i));
      b = add(b, row(i + 1));
      c = add(c, row(i + 2));
      d = add(d, row(i + 3));
    }
    for (; i < rows; ++i) a = add(a, row(i));
    return Fold::combine(Fold::combine(a, b), Fold::combine(c, d));
  }

  static V add(V total, V elements) { return Fold::combine(total, Fold::term(elements)); }

  static void merge(T* totals, const T* others, int64_t width) {
    for (int64_t i = 0; i < width; i += kLanes) {
      Fold::combine(V::load(totals + i), V::load(others + i)).store(totals + i);
    }
  }

  const kernels::Reduce& kernel_;
  int64_t row_stride_;
  int64_t leaf_rows_;
  bool is_thin_;
  bool in_parts_;
};

// The type that kernels use for the elements of a dtype's C++ type.
template <class T>
struct ElementOf {
  using Type = T;
};
template <class T>
struct ElementOf<std::complex<T>> {
  using Type = kernels::Complex<T>;
};

template <template <class> class Fold, class... Types>
void run_fold(const kernels::Reduce& kernel, Pointers data) {
  detail::dispatch<Types...>("reduce", kernel.dtype, [&]<class Type>(std::type_identity<Type>) {
    using T = typename ElementOf<Type>::Type;
    Reducer<T, Fold<T>>(kernel).run(data.get<const T>(0), data.get<T>(1));
  });
}

}  // namespace

template <>
void run(const kernels::Reduce& kernel, Pointers data) {
  using std::complex;
  switch (kernel.fold) {
    case kernels::Fold::kSum:
      return run_fold<Sum, float, double, int64_t, complex<float>, complex<double>>(kernel, data);
    case kernels::Fold::kSumOfSquares:
      return run_fold<SumOfSquares, float, double>(kernel, data);
    case kernels::Fold::kProduct:
      return run_fold<Prod, float, double, int64_t, complex<float>, complex<double>>(kernel, data);
    case kernels::Fold::kMax:
      return run_fold<Max, float, double, int64_t, int32_t>(kernel, data);
    case kernels::Fold::kMin:
      return run_fold<Min, float, double, int64_t, int32_t>(kernel, data);
  }
}

}  // namespace spoolgrad::cpu
