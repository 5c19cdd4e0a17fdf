#pragma once

#include <cstdint>
#include <type_traits>

#include "core/src/op.h"
#include "ops/src/lane/host_device.h"

// An elementwise operation is one struct that shows its formula and its derivative together:
//
//   name      for errors and for the tape
//   accepts   the kinds of dtype that it computes in; if integers are not among them but floating
//             numbers are, integers are promoted to float32
//   gives     optional: kBoolResult, or kRealResult for the real part alone
//   compares  optional: with a 16-bit float, the other inputs are first rounded to its dtype, so
//             that a tensor of 0.1 equals 0.1
//   forward   the formula
//   saves     what the derivative reads; it gets those after the gradient, in the order below
//   backward  the derivative
//
// With several inputs there is a pair for each: saves_first and backward_first, and so on. Where a
// pair is missing, that derivative is zero. Complex gradients are conjugated, as in PyTorch.
//
// V is a SIMD register in a CPU kernel and one number in a CUDA kernel. When the backward pass is
// itself recorded, V is a Tensor, so `backward` keeps to what all three can do.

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
inline constexpr int kMostInputs = 4;
inline constexpr Saves kZeroDerivative = kResult << 1;

enum Gives : uint8_t { kSameDtype, kBoolResult, kRealResult };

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

// What the machinery reads off a formula F.

template <class F>
constexpr int arity_of() {
  if constexpr (requires { F::forward(0); }) return 1;
  if constexpr (requires { F::forward(0, 0); }) return 2;
  if constexpr (requires { F::forward(0, 0, 0); }) return 3;
  return kMostInputs;
}

template <class F>
constexpr Gives gives_of() {
  if constexpr (requires { F::gives; }) return F::gives;
  return kSameDtype;
}

template <class F>
constexpr Saves saves_of(int input) {
  Saves saves[kMostInputs] = {kZeroDerivative, kZeroDerivative, kZeroDerivative, kZeroDerivative};
  if constexpr (requires { F::saves; }) saves[0] = F::saves;
  if constexpr (requires { F::saves_first; }) saves[0] = F::saves_first;
  if constexpr (requires { F::saves_second; }) saves[1] = F::saves_second;
  if constexpr (requires { F::saves_third; }) saves[2] = F::saves_third;
  return saves[input];
}

/// One part of a formula as a function: `forward` for -1, else the derivative by that input.
template <class F, int kPart>
struct Part {
  static constexpr Saves kSaves = kPart < 0 ? kNothing : saves_of<F>(kPart);
  static constexpr int kArguments = kPart < 0 ? arity_of<F>() : 1 + __builtin_popcount(kSaves);

  template <class V, class... Rest>
  SPOOLGRAD_HOST_DEVICE static V apply(V first, Rest... rest) {
    if constexpr (kPart < 0) {
      return F::forward(first, rest...);
    } else if constexpr (requires { F::saves; }) {
      return F::backward(first, rest...);
    } else if constexpr (kPart == 0) {
      return F::backward_first(static_cast<V&&>(first), rest...);
    } else if constexpr (kPart == 1) {
      return F::backward_second(static_cast<V&&>(first), rest...);
    } else {
      return F::backward_third(first, rest...);
    }
  }
};

}  // namespace spoolgrad::formulas
