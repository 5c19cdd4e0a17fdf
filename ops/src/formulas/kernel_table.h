#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <array>
#include <cstdint>
#include <utility>

#include "ops/src/formulas/list.h"
#include "ops/src/lane/complex.h"

// Compiles each part of each formula for each dtype that it accepts, on either back end.
// `Maker::make<Part, T>()` gives the back end's `Maker::Function` for elements of type T.
//
// The formulas are dealt out in turn to four tables, each in its own file, to compile in parallel.

namespace spoolgrad::formulas {

inline constexpr size_t kTables = 4;

/// The kernels of one formula.
template <class Maker>
struct Kernels {
  using ByDtype = std::array<typename Maker::Function, static_cast<int>(kComplexDouble) + 1>;

  auto find(int part, ScalarType dtype) const { return parts[part + 1][static_cast<int>(dtype)]; }

  Kinds accepts;
  ByDtype parts[4];  // forward, then the derivatives
};

template <class Maker>
using KernelTable = std::array<Kernels<Maker>, std::tuple_size_v<All> / kTables + 1>;

/// A derivative that is zero, or reads the gradient alone, needs no kernel of its own.
template <class F, int kPart>
inline constexpr bool kNeedsKernel = kPart < 0 || (Part<F, kPart>::kSaves != kNothing &&
                                                   Part<F, kPart>::kSaves != kZeroDerivative);

template <class Maker, class F, int kPart>
constexpr auto kernels_of_part() {
  using Chosen = Part<F, kPart>;
  constexpr bool kNeeded = kNeedsKernel<F, kPart>;
  typename Kernels<Maker>::ByDtype made = {};
  const auto add = [&]<class T>(ScalarType dtype, T /*element*/) {
    made[static_cast<int>(dtype)] = Maker::template make<Chosen, T>();
  };
  if constexpr (kPart < 0 && (F::accepts & kInteger) != 0) {
    add(kInt32, int32_t());
    add(kInt64, int64_t());
  }
  if constexpr (kNeeded && (F::accepts & kFloating) != 0) {
    add(kFloat32, float());
    add(kFloat64, double());
  }
  if constexpr (kNeeded && (F::accepts & kComplex) != 0) {
    add(kComplexFloat, kernels::Complex<float>());
    add(kComplexDouble, kernels::Complex<double>());
  }
  return made;
}

/// The table with the formulas kNumber, kNumber + kTables, and so on.
template <class Maker, size_t kNumber>
constexpr KernelTable<Maker> kernel_table() {
  if constexpr (kNumber < std::tuple_size_v<All>) {
    using F = std::tuple_element_t<kNumber, All>;
    KernelTable<Maker> table = kernel_table<Maker, kNumber + kTables>();
    table[kNumber / kTables] = {F::accepts,
                                {kernels_of_part<Maker, F, -1>(), kernels_of_part<Maker, F, 0>(),
                                 kernels_of_part<Maker, F, 1>(), kernels_of_part<Maker, F, 2>()}};
    return table;
  }
  return {};
}

/// Finds a formula, by its number, in a back end's tables.
template <const auto&... kTable>
const auto& kernels_of(size_t formula) {
  static constexpr std::array kEach = {&kTable...};
  static_assert(kEach.size() == kTables);
  return (*kEach[formula % kTables])[formula / kTables];
}

}  // namespace spoolgrad::formulas
