#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/src/op.h"
#include "ops/src/lane/host_device.h"

// An elementwise operation is one struct that shows its formula and its derivative together:
//
//   op        its name, and the same formulas as text, which a test checks against the code
//   saves     what the derivative reads; it gets those after the gradient, the result last
//   forward   the formula
//   backward  the derivative
//
// With several inputs, the derivatives are backward_first, backward_second and backward_third, and
// saves_first and so on may override `saves` for one of them. A derivative that is missing is zero.
// Complex gradients are conjugated, as in PyTorch.
//
// V is a SIMD register in a CPU kernel and one number in a CUDA kernel. When the backward pass is
// itself recorded, V is a Tensor, so `backward` keeps to what all three can do. SPOOLGRAD_LANEWISE
// in lane/math.h gives the first two a function that they lack.

#define SPOOLGRAD_FORMULA \
  template <class V>      \
  SPOOLGRAD_HOST_DEVICE static V

namespace spoolgrad::formulas {

using Kinds = unsigned;
inline constexpr Kinds kBoolean = 1, kInteger = 2, kFloating = 4, kComplex = 8;
inline constexpr Kinds kReals = kBoolean | kInteger | kFloating;
inline constexpr Kinds kNumbers = kInteger | kFloating | kComplex;
inline constexpr Kinds kAnyKind = kBoolean | kNumbers;

using detail::kFirst, detail::kSecond, detail::kThird, detail::kFourth;
using detail::Op, detail::Saves, detail::kNothing, detail::kInput, detail::kResult;
inline constexpr int kMaxInputs = 4;
inline constexpr Saves kZeroDerivative = kResult << 1;

enum Gives : uint8_t { kSameDtype, kBoolResult, kRealResult };

/// The base of every formula, with the defaults that it may override.
template <Kinds kAccepts>
struct Formula {
  /// The kinds of dtype that it computes in. With kFloating but not kInteger, integers are
  /// promoted to float32.
  static constexpr Kinds accepts = kAccepts;
  static constexpr Gives gives = kSameDtype;
  /// Whether to check an integer second input for zeros.
  static constexpr bool divides = false;
  /// Whether to round all inputs to the dtype of a 16-bit float among them, so that a float16
  /// tensor of 0.1 equals 0.1.
  static constexpr bool compares = false;
  static constexpr Saves saves = kNothing;
};

inline constexpr auto kStaircase = "A staircase is flat between its steps.";

/// 1 where the mask is set, else 0.
template <class V, class Mask>
SPOOLGRAD_HOST_DEVICE V truth(Mask mask) {
  return where(mask, V(1), V(0));
}

/// For a `forward` that differs between kinds of element.
template <class V>
inline constexpr bool kHasIntegers = std::is_integral_v<typename V::Element>;
template <class V>
inline constexpr bool kHasComplex = !std::is_arithmetic_v<typename V::Element>;

/// How many inputs the formula F has.
template <class F>
constexpr int arity_of() {
  if constexpr (requires { F::forward(0); }) return 1;
  if constexpr (requires { F::forward(0, 0); }) return 2;
  if constexpr (requires { F::forward(0, 0, 0); }) return 3;
  return kMaxInputs;
}

/// What the derivative by each input reads. These tests take no address: nvcc would find none.
template <class F>
constexpr std::array<Saves, kMaxInputs> saves_of() {
  std::array saves = {kZeroDerivative, kZeroDerivative, kZeroDerivative, kZeroDerivative};
  if constexpr (requires { F::template backward<int>; }) saves[0] = F::saves;
  if constexpr (requires { F::template backward_first<int>; }) saves[0] = F::saves;
  if constexpr (requires { F::template backward_second<int>; }) saves[1] = F::saves;
  if constexpr (requires { F::template backward_third<int>; }) saves[2] = F::saves;
  if constexpr (requires { F::saves_first; }) saves[0] = F::saves_first;
  if constexpr (requires { F::saves_second; }) saves[1] = F::saves_second;
  if constexpr (requires { F::saves_third; }) saves[2] = F::saves_third;
  return saves;
}

/// One part of a formula: `forward` for -1, else the derivative by that input.
template <class F, int kPart>
struct Part {
  static_assert(F::saves == kNothing || saves_of<F>() != saves_of<Formula<0>>(),
                "it saves for a derivative that was not found");
  static constexpr Saves kSaves = kPart < 0 ? kNothing : saves_of<F>()[kPart];
  static constexpr int kArguments = kPart < 0 ? arity_of<F>() : 1 + std::popcount(kSaves);

  template <class V>
  static constexpr auto choose() {
    if constexpr (kPart < 0) {
      return &F::template forward<V>;
    } else if constexpr (arity_of<F>() == 1) {
      return &F::template backward<V>;
    } else if constexpr (kPart == 0) {
      return &F::template backward_first<V>;
    } else if constexpr (kPart == 1) {
      return &F::template backward_second<V>;
    } else {
      return &F::template backward_third<V>;
    }
  }
  /// The function itself. It is a constant, so calls to it are inlined.
  template <class V>
  static constexpr auto apply = choose<V>();
};

}  // namespace spoolgrad::formulas
