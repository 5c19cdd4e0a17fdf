#include "ops/src/kernels/reduce.h"

#include <spoolgrad/core/process.h>

#include <algorithm>
#include <optional>

#include "core/src/parallel.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/folds.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/cpu/terms.h"
#include "ops/src/kernels/dispatch.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/reduce_formulas.h"
#include "ops/src/kernels/run.h"

// Every reduction here is one thing: folding the rows of a matrix into a single row, a register of
// columns at a time. Summing adjacent elements is the case of a matrix that is one register wide,
// whose lanes are folded at the end.
//
// The rows are folded pairwise: the first half, the second half, then the two results. Rounding
// errors then grow with the logarithm of the length. A single running float total would instead
// stop counting ones at 2^24.
//
// The matrix is the input itself where its dtype and strides allow. Otherwise a TermReader makes a
// few rows of it at a time. A result that overflowed or underflowed is folded again, with scaled
// terms.

namespace spoolgrad::cpu {
namespace {

using kernels::Reduce;

// Wide matrices are folded in strips of columns, whose totals stay in the first-level cache.
constexpr int64_t kStripBytes = 4096;
// The halving stops at rows that fit that cache too. Each row of a wide matrix is a stream of its
// own, and the processor prefetches only so many.
constexpr int64_t kLeafBytes = 32768;
constexpr int64_t kNarrowLeafRows = 128;
constexpr int64_t kWideLeafRows = 8;
constexpr int64_t kMinThinRows = 128;
// With few results the threads share the rows instead, in a fixed number of parts.
constexpr int64_t kParts = 16;
constexpr int64_t kMinElementsForParts = 1 << 16;
// Shorter runs are not worth a call of a TermReader.
constexpr int64_t kShortRun = 16;

/// `count` neighbouring results, with the offsets of the first in the input and the result.
struct ResultStrip {
  int64_t input;
  int64_t result;
  int64_t count;
};

/// A fused run that makes the input when it is asked for, a leaf at a time.
struct MadeInput {
  const FusedRun& run;
  FusedRun::Place terms;
};

template <class T>
class Reducer {
 public:
  [[gnu::noinline]] Reducer(const FoldLoops<T>& loops, const Reduce& kernel, Pointers data,
                            double scale = 1, const MadeInput* made = nullptr)
      : loops_(loops),
        kernel_(kernel),
        data_(data),
        scale_(scale),
        made_(made),
        input_(data.get<T>(Reduce::kInput)),
        length_(kernel.reduced.numel) {
    const int64_t columns = kernel.kept.sizes[0];
    const int64_t spacing = kernel.kept.strides[0][Reduce::kInput];
    const int64_t stride = kernel.reduced.strides[0][0];
    is_along_ = stride == 1 && length_ > 1;
    const bool is_plain = scale == 1 && TermReader::is_needless(kernel);
    in_runs_ =
        is_plain && is_along_ && kernel.reduced.dims > 1 && kernel.reduced.sizes[0] >= kLanes;
    if (!in_runs_ && (!is_plain || kernel.reduced.dims > 1 || (!is_along_ && spacing != 1))) {
      reader_.emplace(kernel, data, scale);
      is_along_ = columns < kShortRun ? length_ > columns
                                      : kernel.reduced.sizes[0] > kShortRun && stride <= spacing;
    }
    is_thin_ = !reader_ && !is_along_ && columns == stride && columns > 1 &&
               columns <= kLanes / 2 && length_ >= kMinThinRows;
    const int64_t width = is_along_ ? kLanes : is_thin_ ? kLanes * columns : columns;
    row_stride_ = is_along_ || is_thin_ ? width : stride;
    leaf_rows_ =
        std::clamp<int64_t>(kLeafBytes / (width * sizeof(T)), kWideLeafRows, kNarrowLeafRows);
    const int64_t results_per_task = is_along_ ? 1 : std::min(columns, kStrip);
    in_parts_ = kernel.kept.numel < kParts * results_per_task &&
                length_ * results_per_task >= kMinElementsForParts &&
                length_ >= kParts * leaf_rows_;
  }

  [[gnu::noinline]] void run() const {
    const LoopPlan& kept = kernel_.kept;
    const auto fold_range = [&](int64_t begin, int64_t end) {
      for_each_run(kept, begin, end, [&](const int64_t* offsets, int64_t count) {
        const ResultStrip whole{offsets[Reduce::kInput], offsets[Reduce::kResult], count};
        for (int64_t done = 0; done < count; done += kStrip) {
          write_strip(part_of(whole, done, std::min(kStrip, count - done)));
        }
      });
    };
    if (in_parts_) return fold_range(0, kept.numel);
    const int64_t together = is_thin_ ? kept.sizes[0] : 1;
    detail::parallel_for(
        kept.numel / together, length_ * together * term_cost(),
        [&](int64_t begin, int64_t end) { fold_range(begin * together, end * together); });
  }

 private:
  using V = Vec<T>;
  static constexpr int64_t kLanes = V::kLanes;
  static constexpr int64_t kStrip = kStripBytes / sizeof(T);

  // As parallel_for counts work.
  int64_t term_cost() const { return made_ ? made_->run.cost : reader_ ? 4 : 1; }
  bool multiplies() const { return kernel_.folding.fold == kernels::Fold::kProduct; }
  bool orders() const {
    return kernel_.folding.fold == kernels::Fold::kMax ||
           kernel_.folding.fold == kernels::Fold::kMin;
  }

  ResultStrip part_of(const ResultStrip& strip, int64_t first, int64_t count) const {
    const int64_t* strides = kernel_.kept.strides[0];
    return {strip.input + first * strides[Reduce::kInput],
            strip.result + first * strides[Reduce::kResult], count};
  }

  [[gnu::noinline]] void write_strip(const ResultStrip& strip) const {
    const int64_t stride = kernel_.kept.strides[0][Reduce::kResult];
    alignas(V) T totals[kStrip];
    fold_strip(strip, totals);
    if constexpr (!std::integral<T>) {
      if (T* scales = data_.get<T>(Reduce::kScales)) {
        for (int64_t i = 0; i < strip.count; ++i) scales[strip.result + i * stride] = 1;
      }
      if (!orders() && !finish(totals, strip.count)) {
        multiplies() ? redo_product(strip, totals) : redo_sum(strip, totals);
      }
    }
    const kernels::Folding& folding = kernel_.folding;
    if (folding.result == folding.dtype) {
      T* result = data_.get<T>(Reduce::kResult) + strip.result;
      for (int64_t i = 0; i < strip.count; ++i) result[i * stride] = totals[i];
    } else {
      std::byte* result = data_.get(Reduce::kResult) + strip.result * elementSize(folding.result);
      converter(folding.result, folding.dtype)(result, stride, totals, 1, strip.count);
    }
  }

  // Turns totals into results, and returns whether all of them can be trusted.
  bool finish(T* totals, int64_t count) const {
    const kernels::Folding folding = kernel_.folding;
    const bool is_product = multiplies(),
               squares = !is_product && folding.fold != kernels::Fold::kSum;
    auto doubtful = V(0) != 0;
    for (int64_t i = 0; i < count; i += kLanes) {
      V result = Chunk<T>{i, std::min(kLanes, count - i)}.load(totals, 1);
      if (folding.divisor != 1) result /= folding.divisor;
      if constexpr (std::floating_point<T>) {
        if (folding.fold == kernels::Fold::kNorm) result = sqrt(result);
        if (squares)
          doubtful = doubtful | (result < kernels::smallest_safe_result<T>(folding.fold));
      }
      if (is_product) doubtful = doubtful | (result == 0);
      doubtful = doubtful | ~isfinite(result);
      if (squares || folding.divisor != 1) result.store(totals + i);
    }
    return !any(doubtful);
  }

  // Adds scaled terms for the results that need it. Columns are folded together or not at all.
  [[gnu::noinline]] void redo_sum(const ResultStrip& strip, T* results) const {
    using Real = kernels::RealOf<T>;
    const kernels::Folding& folding = kernel_.folding;
    Real needed[kStrip];
    for (int64_t i = 0; i < strip.count; ++i) needed[i] = scale_for(folding.fold, results[i]);
    T* scales = data_.get<T>(Reduce::kScales);
    for (const Real scale : {kernels::kScaleDown<Real>, kernels::kScaleUp<Real>}) {
      Reducer scaled(loops_, kernel_, data_, scale, made_);
      scaled.in_parts_ = scaled.in_parts_ && in_parts_;
      const int64_t together = scaled.is_along_ ? 1 : strip.count;
      for (int64_t first = 0; first < strip.count; first += together) {
        if (std::count(needed + first, needed + first + together, scale) == 0) continue;
        alignas(V) T totals[kStrip];
        scaled.fold_strip(part_of(strip, first, together), totals);
        for (int64_t i = first; i < first + together; ++i) {
          if (needed[i] != scale) continue;
          T* kept_scale = scales != nullptr ? scales + part_of(strip, i, 1).result : nullptr;
          results[i] = result_of(folding, totals[i - first], scale, kept_scale);
        }
      }
    }
  }

  // Multiplies WideFloat numbers for the results that need it.
  [[gnu::noinline]] void redo_product(const ResultStrip& strip, T* results) const {
    const TermReader reader(kernel_, data_, 1);
    for (int64_t i = 0; i < strip.count; ++i) {
      const kernels::Lane<T> quick = results[i];
      if (isfinite(quick) & (quick != 0)) continue;
      const ResultStrip one = part_of(strip, i, 1);
      auto product = kernels::widened(T(1));
      for (int64_t done = 0; done < length_; done += kStrip) {
        T factors[kStrip];
        const int64_t count = std::min(kStrip, length_ - done);
        reader.read_along(factors, one.input, one.result, done, done + count);
        for (int64_t k = 0; k < count; ++k) product = product * kernels::widened(factors[k]);
      }
      results[i] = static_cast<T>(product.value());
    }
  }

  [[gnu::noinline]] void fold_strip(const ResultStrip& strip, T* totals) const {
    if (is_along_) return fold_adjacent(strip, totals);
    if (is_thin_) return fold_thin(strip, totals);
    fold_matrix(strip, length_, strip.count, totals);
  }

  void fold_adjacent(const ResultStrip& strip, T* totals) const {
    const int64_t spacing = kernel_.kept.strides[0][Reduce::kInput];
    const T* input = reader_ ? nullptr : input_ + strip.input;
    const bool is_one_run = !reader_ && !in_runs_;
    // In the other cases, the last leaf sees to a row that is not full.
    const int64_t rows = is_one_run ? length_ / kLanes : divide_up(length_, kLanes);
    const int64_t rest = length_ - rows * kLanes;
    if (is_one_run && rows <= leaf_rows_) {
      return loops_.fold_lines(input, strip.count, spacing, length_, totals);
    }
    for (int64_t i = 0; i < strip.count; ++i) {
      alignas(V) T lanes[kLanes];
      fold_matrix(part_of(strip, i, 1), rows, kLanes, lanes);
      if (rest > 0) {
        const int64_t done = rows * kLanes;
        loops_.add_run(lanes, made_ ? make(done, length_) : input + i * spacing + done, rest);
      }
      totals[i] = loops_.combine_lanes(lanes);
    }
  }

  // A gapless matrix of very few columns would leave most lanes idle. So kLanes of its rows at a
  // time are taken for one, and the totals of that wider matrix are folded in half again and again.
  void fold_thin(const ResultStrip& strip, T* totals) const {
    const int64_t columns = strip.count;
    const int64_t width = kLanes * columns;
    const int64_t rows = length_ / kLanes;
    fold_matrix(strip, rows, width, totals);
    alignas(V) T last[kLanes * kLanes / 2];
    const int64_t rest = length_ % kLanes * columns;
    loops_.fold_rows(input_ + strip.input + rows * width, 1, 0, rest, last);
    loops_.merge(totals, last, rest);
    V(loops_.neutral).store(totals + width);  // a half may end inside a register
    for (int64_t half = width / 2; half >= columns; half /= 2) {
      loops_.merge(totals, totals + half, half);
    }
  }

  // These leave one total per column. `totals` is padded to whole registers.
  void fold_matrix(const ResultStrip& strip, int64_t rows, int64_t width, T* totals) const {
    if (in_parts_) return fold_parts(strip, rows, width, totals);
    if (rows > leaf_rows_) return fold_halves(strip, 0, rows, width, totals);
    fold_leaf(strip, 0, rows, width, totals);
  }

  [[gnu::noinline]] void fold_parts(const ResultStrip& strip, int64_t rows, int64_t width,
                                    T* totals) const {
    alignas(V) T parts[kParts][kStrip];
    detail::parallel_for(kParts, rows / kParts * width * term_cost(),
                         [&](int64_t begin, int64_t end) {
                           for (int64_t part = begin; part < end; ++part) {
                             const int64_t first = rows * part / kParts;
                             const int64_t last = rows * (part + 1) / kParts;
                             fold_halves(strip, first, last - first, width, parts[part]);
                           }
                         });
    for (int64_t half = kParts / 2; half > 0; half /= 2) {
      for (int64_t part = 0; part < half; ++part) {
        loops_.merge(parts[part], parts[part + half], width);
      }
    }
    std::copy_n(parts[0], width, totals);
  }

  [[gnu::noinline]] void fold_halves(const ResultStrip& strip, int64_t first, int64_t rows,
                                     int64_t width, T* totals) const {
    if (rows <= leaf_rows_) return fold_leaf(strip, first, rows, width, totals);
    alignas(V) T second[kStrip];
    const int64_t half = (rows / 2 + kWideLeafRows - 1) / kWideLeafRows * kWideLeafRows;
    fold_halves(strip, first, half, width, totals);
    fold_halves(strip, first + half, rows - half, width, second);
    loops_.merge(totals, second, width);
  }

  void fold_leaf(const ResultStrip& strip, int64_t first, int64_t rows, int64_t width,
                 T* totals) const {
    if (reader_) return read_and_fold(strip, first, rows, width, totals);
    if (made_) {
      const T* terms = make(first * kLanes, (first + rows) * kLanes);
      return loops_.fold_rows(terms, rows, kLanes, kLanes, totals);
    }
    if (in_runs_) return fold_runs(strip, first * kLanes, rows * kLanes, totals);
    loops_.fold_rows(input_ + strip.input + first * row_stride_, rows, row_stride_, width, totals);
  }

  const T* make(int64_t begin, int64_t end) const {
    static_assert(kNarrowLeafRows * kLanes <= kRowsPerSummedTile);
    return reinterpret_cast<const T*>(made_->terms.address(begin, made_->run.run_rows(begin, end)));
  }

  [[gnu::noinline]] void fold_runs(const ResultStrip& strip, int64_t begin, int64_t count,
                                   T* totals) const {
    V(loops_.neutral).store(totals);
    for_each_run(kernel_.reduced, begin, std::min(begin + count, length_),
                 [&](const int64_t* offsets, int64_t length) {
                   loops_.add_run(totals, input_ + strip.input + offsets[0], length);
                 });
  }

  [[gnu::noinline]] void read_and_fold(const ResultStrip& strip, int64_t first, int64_t rows,
                                       int64_t width, T* totals) const {
    alignas(V) T terms[kLeafBytes / sizeof(T)];
    if (is_along_) {
      const int64_t begin = first * kLanes;
      const int64_t count = std::min(rows * kLanes, length_ - begin);
      if (made_) {
        if constexpr (std::floating_point<T>) {
          const auto scale = static_cast<T>(scale_);
          const T* plain = make(begin, begin + count);
          std::transform(plain, plain + count, terms, [scale](T term) { return term * scale; });
        }
      } else {
        reader_->read_along(terms, strip.input, strip.result, begin, begin + count);
      }
      std::fill(terms + count, terms + rows * kLanes, loops_.neutral);
    } else {
      reader_->read_across(terms, strip.input, strip.result, first, first + rows, width);
    }
    loops_.fold_rows(terms, rows, width, width, totals);
  }

  const FoldLoops<T>& loops_;
  const Reduce& kernel_;
  Pointers data_;
  double scale_;
  const MadeInput* made_;
  const T* input_;  // of use only without a reader
  int64_t length_;
  std::optional<TermReader> reader_;
  int64_t row_stride_;
  int64_t leaf_rows_;
  // Whether the lanes hold terms of one result. If not, they hold those of neighbouring results.
  bool is_along_;
  // Whether those terms are several runs of adjacent elements, which need no reader.
  bool in_runs_;
  bool is_thin_;
  bool in_parts_;
};

template <template <class> class Fold, class... Types>
void run_fold(const Reduce& kernel, Pointers data) {
  detail::dispatch<Types...>("reduce", kernel.folding.dtype, [&]<class T>(std::type_identity<T>) {
    Reducer<T>(LoopsOfFold<T, Fold<T>>::kLoops, kernel, data).run();
  });
}

}  // namespace

template <>
void run(const kernels::Reduce& kernel, Pointers data) {
  using kernels::Complex;
  switch (kernel.folding.fold) {
    case kernels::Fold::kSum:
      return run_fold<Sum, float, double, int64_t, Complex<float>, Complex<double>>(kernel, data);
    case kernels::Fold::kSumOfSquares:
    case kernels::Fold::kNorm:
      return run_fold<SumOfSquares, float, double>(kernel, data);
    case kernels::Fold::kProduct:
      return run_fold<Prod, float, double, int64_t, Complex<float>, Complex<double>>(kernel, data);
    case kernels::Fold::kMax:
      return run_fold<Max, float, double, int64_t, int32_t>(kernel, data);
    case kernels::Fold::kMin:
      return run_fold<Min, float, double, int64_t, int32_t>(kernel, data);
  }
}

// For longer runs, how a result is folded does not depend on how many results there are.
bool reduces_rows(const Reduce& reduce) {
  const LoopPlan& line = reduce.reduced;
  return reduce.kept.dims == 1 && reduce.kept.strides[0][Reduce::kInput] > 0 && line.dims == 1 &&
         line.strides[0][0] == 1 && line.numel > kShortRun && line.numel < kMinElementsForParts;
}

template <>
void run_part(const Reduce& kernel, Pointers data, int64_t begin, int64_t end) {
  Reduce part = kernel;
  part.kept.sizes[0] = part.kept.numel = end - begin;
  const auto from_begin = [&](Reduce::Operand k, ScalarType dtype) {
    const int64_t offset = begin * kernel.kept.strides[0][k];
    return detail::Operand::at(data.get(k) + offset * static_cast<int64_t>(elementSize(dtype)));
  };
  const detail::Operand operands[Reduce::kScales + 1] = {
      from_begin(Reduce::kInput, kernel.input), from_begin(Reduce::kResult, kernel.folding.result)};
  run(part, Pointers(operands));
}

// Only a sum in parts has threads, and it must not leave many of them idle during the run.
bool sums_everything(const Reduce& reduce) {
  const LoopPlan& line = reduce.reduced;
  return reduce.folding.fold == kernels::Fold::kSum && TermReader::is_needless(reduce) &&
         (reduce.input == kFloat32 || reduce.input == kFloat64) && reduce.kept.numel == 1 &&
         line.dims == 1 && line.strides[0][0] == 1 && line.numel >= kMinElementsForParts &&
         get_num_threads() <= kParts;
}

void sum_of_run(const Reduce& reduce, Pointers data, const FusedRun& run, FusedRun::Place terms) {
  const MadeInput made{run, terms};
  detail::dispatch<float, double>("sum", reduce.input, [&]<class T>(std::type_identity<T>) {
    Reducer<T>(LoopsOfFold<T, Sum<T>>::kLoops, reduce, data, 1, &made).run();
  });
}

}  // namespace spoolgrad::cpu
