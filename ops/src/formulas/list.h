#pragma once

#include <tuple>

#include "ops/src/formulas/activation.h"
#include "ops/src/formulas/arithmetic.h"
#include "ops/src/formulas/elementary.h"
#include "ops/src/formulas/logic.h"
#include "ops/src/formulas/loss.h"
#include "ops/src/formulas/selection.h"
#include "ops/src/formulas/unary.h"

namespace spoolgrad::formulas {

/// Every formula: those of the public list, and then those of the irregular operations.
using All = std::tuple<
#define SPOOLGRAD_UNARY(name, Formula) Formula,
#define SPOOLGRAD_BINARY(name, Formula) Formula,
#define SPOOLGRAD_BINARY_OF_TENSORS(name, Formula) Formula,
#include <spoolgrad/core/elementwise_list.inc>
    Conj, Square, Cube, RealAngle, RoundScaled, NanToNum, IsNan, IsInf, IsFinite, BitwiseNot, Add,
    Sub, AddScaled, SubScaled, TruncDiv, FloorDiv, Pow, Lerp, Addcmul, Addcdiv, Maximum, Minimum,
    ClampMin, ClampMax, Clamp, ClampBetween, Where, Gelu, GeluTanh, Silu, Elu, LeakyRelu,
    LeakyReluInPlace, Softplus, Dropout, MseLoss, L1Loss, SmoothL1Loss, HuberLoss,
    BinaryCrossEntropy, BinaryCrossEntropyWithLogits, KlDiv, KlDivOfLogs, Weighted>;

/// The index of F in All, by which a kernel call names its formula.
template <class F, class List = All>
inline constexpr int kNumberOf = -1;
template <class F, class... Listed>
inline constexpr int kNumberOf<F, std::tuple<Listed...>> = [] {
  constexpr bool kIsF[] = {std::is_same_v<F, Listed>...};
  int number = 0;
  while (!kIsF[number]) ++number;  // a compile error here means that F is not listed
  return number;
}();

}  // namespace spoolgrad::formulas
