#include "ops/src/kernels/reduce.h"

#include <concepts>
#include <limits>

#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"
#include "ops/src/kernels/reduce_formulas.h"
#include "ops/src/lane/math.h"

// A second pass, only for the results that overflowed, would have to be launched for all of them.
// So the one pass folds totals that cannot fail: memory is the limit, and the arithmetic is free.

namespace spoolgrad::cuda {
namespace {

using kernels::Fold;
using kernels::Folding;
using kernels::RealOf;
using kernels::Reduce;
using kernels::Term;

/// An element of any dtype, converted to `read_as` and then to T.
template <class T>
SPOOLGRAD_DEVICE_CALL T load_through(const void* input, int64_t offset, ScalarType dtype,
                                     ScalarType read_as, bool takes_magnitude) {
  if constexpr (std::floating_point<T>) {
    if (takes_magnitude) return abs(load_as<Complex<T>>(input, offset, dtype));
  }
  if (read_as == kBool) return T(load_as<Complex<double>>(input, offset, dtype) == 0 ? 0 : 1);
  const T element = load_as<T>(input, offset, dtype);
  return with_elements(nullptr, read_as, [element]<class Narrow>(Narrow* /*type*/) {
    return cuda::convert<T>(cuda::convert<Narrow>(element));
  });
}

template <class T>
SPOOLGRAD_DEVICE_CALL T apply_term(Term term, T x, T a, T b, double exponent) {
  return kernels::term_of<kernels::Lane<T>>(term, x, a, b, exponent).value();
}

/// The offsets of the elements of a line. Most lines are one run, which needs no Walk.
struct LineOffsets {
  explicit LineOffsets(const LoopPlan& reduced)
      : walk(reduced), stride(reduced.strides[0][0]), is_run(reduced.dims == 1) {}

  __device__ int64_t operator()(int64_t position) const {
    return is_run ? position * stride : walk(position)[0];
  }

  Walk<1> walk;
  int64_t stride;
  bool is_run;
};

Lines lines_of(const LoopPlan& kept, const LoopPlan& reduced) {
  const bool are_rows = reduced.strides[0][0] <= kept.strides[0][0];
  return {kept.numel, reduced.numel, are_rows ? 1 : kept.sizes[0]};
}

// An accumulator says what total a term starts, and what result a total gives.

template <class T>
struct PlainTotals {
  using Total = T;
  __device__ static T start(const Folding& /*folding*/, T term) { return term; }
  __device__ static T finish(const Folding& /*folding*/, T total, T* /*kept_scale*/) {
    return total;
  }
};

/// Sums the terms as they are, scaled down and scaled up, and picks the sum that is in range.
template <class T>
struct ScaledSums {
  using Real = RealOf<T>;
  struct Total {
    __device__ friend Total operator+(Total a, Total b) {
      return {a.plain + b.plain, a.down + b.down, a.up + b.up};
    }
    T plain, down, up;
  };

  __device__ static Total start(const Folding& folding, T term) {
    const auto scaled = [term, squares = folding.fold != Fold::kSum](Real scale) {
      return kernels::for_each_part(term, [=](Real part) {
        part *= scale;
        return squares ? part * part : part;
      });
    };
    return {scaled(1), scaled(kernels::kScaleDown<Real>), scaled(kernels::kScaleUp<Real>)};
  }
  __device__ static T finish(const Folding& folding, Total sums, T* kept_scale) {
    const Real scale = scale_for(folding.fold, result_of(folding, sums.plain, 1));
    const T sum = scale == 1 ? sums.plain : scale < 1 ? sums.down : sums.up;
    return result_of(folding, sum, scale, kept_scale);
  }
};

template <class T>
struct WideProducts {
  using Total = kernels::WideOf<T>;
  __device__ static Total start(const Folding& /*folding*/, T term) {
    return kernels::widened(term);
  }
  __device__ static T finish(const Folding& /*folding*/, Total product, T* /*kept_scale*/) {
    return static_cast<T>(product.value());
  }
};

template <class T, class Accumulator>
struct Terms {
  __device__ auto operator()(int64_t line) const {
    const Offsets<2> first = kept(line);
    return [this, start = first[Reduce::kInput], own_a = a ? a[first[Reduce::kResult]] : T(0),
            own_b = b ? b[first[Reduce::kResult]] : T(0)](int64_t position) {
      return Accumulator::start(folding, term(start + offsets(position), own_a, own_b));
    };
  }

  __device__ T term(int64_t offset, [[maybe_unused]] T own_a, [[maybe_unused]] T own_b) const {
    const T x = has_two_steps
                    ? load_through<T>(input, offset, dtype, folding.read_as, takes_magnitudes)
                    : load_as<T>(input, offset, dtype);
    if constexpr (!std::integral<T>) {
      if (folding.term != Term::kElement) {
        return apply_term<T>(folding.term, x, own_a, own_b, folding.exponent);
      }
    }
    return x;
  }

  const void* input;
  const T *a, *b;
  Walk<2> kept;
  LineOffsets offsets;
  Folding folding;
  ScalarType dtype;
  bool takes_magnitudes;  // of complex elements
  bool has_two_steps;
};

/// The usual case: each line is one run of elements of type In, which are the terms. With no branch
/// between them, a thread's loads are all under way at once.
template <class In, class Accumulator>
struct PlainTerms {
  __device__ auto operator()(int64_t line) const {
    return [this, first = input + kept(line)[Reduce::kInput]](int64_t position) {
      return Accumulator::start(folding, cuda::convert<SumOf<In>>(first[position * stride]));
    };
  }

  const In* input;
  int64_t stride;
  Folding folding;
  Walk<2> kept;
};

template <class T, class Accumulator>
struct Results {
  __device__ void operator()(int64_t line, typename Accumulator::Total total) const {
    const int64_t at = kept(line)[Reduce::kResult];
    store_as<T>(result, at, folding.result,
                Accumulator::finish(folding, total, scales ? scales + at : nullptr));
  }

  void* result;
  T* scales;
  Walk<2> kept;
  Folding folding;
};

template <class T, class Accumulator = PlainTotals<T>, class Combine>
void reduce(const Reduce& kernel, Pointers data, typename Accumulator::Total neutral,
            Combine combine) {
  const Folding& folding = kernel.folding;
  const bool magnitudes = isComplexType(folding.read_as) && folding.takes_magnitudes();
  const bool has_two_steps =
      magnitudes || (folding.read_as != kernel.input && folding.read_as != folding.dtype);
  const Walk<2> kept(kernel.kept);
  const auto fold = [&](const auto& terms) {
    fold_lines(lines_of(kernel.kept, kernel.reduced), neutral, combine, terms,
               Results<T, Accumulator>{data.get(Reduce::kResult), data.get<T>(Reduce::kScales),
                                       kept, folding});
  };
  if constexpr (std::is_same_v<T, float>) {
    const bool is_plain =
        !has_two_steps && folding.term == Term::kElement && kernel.reduced.dims == 1;
    if (is_plain && (kernel.input == kFloat32 || is_16_bits(kernel.input))) {
      return cuda::dispatch<float, Half, BFloat16>(
          "reduce", kernel.input, [&]<class In>(std::type_identity<In>) {
            fold(PlainTerms<In, Accumulator>{data.get<In>(Reduce::kInput),
                                             kernel.reduced.strides[0][0], folding, kept});
          });
    }
  }
  fold(Terms<T, Accumulator>{data.get(Reduce::kInput), data.get<T>(Reduce::kA),
                             data.get<T>(Reduce::kB), kept, LineOffsets(kernel.reduced), folding,
                             kernel.input, magnitudes, has_two_steps});
}

void reduce_to_extreme(const Reduce& kernel, Pointers data) {
  cuda::dispatch<float, double, int64_t, int32_t>(
      "reduce", kernel.folding.dtype, [&]<class T>(std::type_identity<T>) {
        using Limits = std::numeric_limits<T>;
        const T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
        const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
        if (kernel.folding.fold == Fold::kMax) return reduce<T>(kernel, data, lowest, Larger());
        reduce<T>(kernel, data, highest, Smaller());
      });
}

constexpr int64_t kNowhere = INT64_MAX;

// The first hit is the smallest of the positions of all hits, which any order of folding finds.
template <class T>
struct PositionsOfHits {
  __device__ auto operator()(int64_t line) const {
    const Offsets<2> first = kept(line);
    return [this, start = first[0], target = wanted[first[1]]](int64_t position) {
      const kernels::Lane<T> x = load_as<T>(input, start + offsets(position), dtype);
      return (x == target) | isnan(x) ? position : kNowhere;
    };
  }

  const void* input;
  const T* wanted;
  Walk<2> kept;
  LineOffsets offsets;
  ScalarType dtype;
};

struct StorePositions {
  __device__ void operator()(int64_t line, int64_t position) const {
    positions[kept(line)[1]] = position;
  }

  int64_t* positions;
  Walk<2> kept;
};

}  // namespace

template <>
void run(const Reduce& kernel, Pointers data) {
  const Fold fold = kernel.folding.fold;
  if (fold == Fold::kMax || fold == Fold::kMin) return reduce_to_extreme(kernel, data);
  if (kernel.folding.dtype == kInt64) {
    if (fold == Fold::kProduct) return reduce<int64_t>(kernel, data, 1, Times());
    return reduce<int64_t>(kernel, data, 0, Plus());
  }
  cuda::dispatch<float, double, Complex<float>, Complex<double>>(
      "reduce", kernel.folding.dtype, [&]<class T>(std::type_identity<T>) {
        if (fold == Fold::kProduct) {
          return reduce<T, WideProducts<T>>(kernel, data, kernels::widened(T(1)), Times());
        }
        reduce<T, ScaledSums<T>>(kernel, data, {0, 0, 0}, Plus());
      });
}

template <>
void run(const kernels::FindFirst& kernel, Pointers data) {
  const Walk<2> kept(kernel.kept);
  cuda::dispatch<float, double, int64_t, int32_t>(
      "find_first", detail::compute_dtype(kernel.input), [&]<class T>(std::type_identity<T>) {
        fold_lines(lines_of(kernel.kept, kernel.reduced), kNowhere, Smaller(),
                   PositionsOfHits<T>{data.get(0), data.get<T>(2), kept,
                                      LineOffsets(kernel.reduced), kernel.input},
                   StorePositions{data.get<int64_t>(1), kept});
      });
}

}  // namespace spoolgrad::cuda
