#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "ops/src/formulas/formula.h"
#include "ops/src/lane/complex.h"

// Which parts of a formula are compiled for which dtypes, on any back end. `Maker::Function` is a
// pointer, and `Maker::make<Part, T>()` gives the one for a part with elements of type T.

namespace spoolgrad::formulas {

template <class Maker, class Part, class T, bool kExists>
constexpr typename Maker::Function function_if() {
  if constexpr (kExists) return Maker::template make<Part, T>();
  return nullptr;
}

template <class Maker, class F, int kPart>
typename Maker::Function function_for(ScalarType compute) {
  using Chosen = Part<F, kPart>;
  // A derivative that is zero, or reads the gradient alone, needs no kernel of its own.
  constexpr bool kNeeded =
      kPart < 0 || (Chosen::kSaves != kNothing && Chosen::kSaves != kZeroDerivative);
  constexpr bool kIntegers = kPart < 0 && (F::accepts & kInteger) != 0;
  constexpr bool kFloats = kNeeded && (F::accepts & kFloating) != 0;
  constexpr bool kComplexes = kNeeded && (F::accepts & kComplex) != 0;
  switch (compute) {
    case kFloat32:
      return function_if<Maker, Chosen, float, kFloats>();
    case kFloat64:
      return function_if<Maker, Chosen, double, kFloats>();
    case kInt32:
      return function_if<Maker, Chosen, int32_t, kIntegers>();
    case kInt64:
      return function_if<Maker, Chosen, int64_t, kIntegers>();
    case kComplexFloat:
      return function_if<Maker, Chosen, kernels::Complex<float>, kComplexes>();
    default:
      return function_if<Maker, Chosen, kernels::Complex<double>, kComplexes>();
  }
}

/// The function for part number `part` of F in the dtype `compute`.
template <class Maker, class F>
typename Maker::Function choose(int part, ScalarType compute) {
  return part < 0    ? function_for<Maker, F, -1>(compute)
         : part == 0 ? function_for<Maker, F, 0>(compute)
         : part == 1 ? function_for<Maker, F, 1>(compute)
                     : function_for<Maker, F, 2>(compute);
}

}  // namespace spoolgrad::formulas
