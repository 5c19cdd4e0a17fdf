#pragma once

#include "ops/src/formulas/activation.h"
#include "ops/src/formulas/arithmetic.h"
#include "ops/src/formulas/elementary.h"
#include "ops/src/formulas/logic.h"
#include "ops/src/formulas/loss.h"
#include "ops/src/formulas/selection.h"
#include "ops/src/formulas/unary.h"

// Every formula, by the file that it is in. Each back end makes its kernels from these lists.

// clang-format off
#define SPOOLGRAD_ELEMENTARY_FORMULAS(X) \
  X(Rsqrt) X(Sqrt) X(Reciprocal) X(Exp) X(Expm1) X(Log) X(Log1p) \
  X(Log2) X(Log10) X(Sin) X(Cos) X(Tan) X(Asin) X(Acos) \
  X(Atan) X(Tanh) X(Atanh) X(Sigmoid) X(Erf) X(Pow) X(Atan2)

#define SPOOLGRAD_UNARY_FORMULAS(X) \
  X(Neg) X(Conj) X(Square) X(Cube) X(Abs) X(Sign) X(Sgn) X(RealAngle) \
  X(Relu) X(Floor) X(Ceil) X(Round) X(Trunc) X(RoundScaled) X(NanToNum)

#define SPOOLGRAD_ARITHMETIC_FORMULAS(X) \
  X(Add) X(Sub) X(AddScaled) X(SubScaled) X(Mul) X(Div) X(Fmod) \
  X(Remainder) X(TruncDiv) X(FloorDiv) X(Lerp) X(Addcmul) X(Addcdiv)

#define SPOOLGRAD_ACTIVATION_FORMULAS(X) \
  X(Gelu) X(GeluTanh) X(Silu) X(Elu) X(LeakyRelu) X(LeakyReluInPlace) X(Softplus) X(Dropout)

#define SPOOLGRAD_SELECTION_FORMULAS(X) \
  X(Maximum) X(Minimum) X(ClampMin) X(ClampMax) X(Clamp) X(ClampBetween) X(Where)

#define SPOOLGRAD_LOSS_FORMULAS(X) \
  X(MseLoss) X(L1Loss) X(SmoothL1Loss) X(HuberLoss) X(BinaryCrossEntropy) \
  X(BinaryCrossEntropyWithLogits) X(KlDiv) X(KlDivOfLogs) X(Weighted)

#define SPOOLGRAD_LOGIC_FORMULAS(X) \
  X(Eq) X(Ne) X(Lt) X(Le) X(Gt) X(Ge) X(IsNan) \
  X(IsInf) X(IsFinite) X(LogicalNot) X(LogicalAnd) X(LogicalOr) X(LogicalXor) X(BitwiseNot) \
  X(BitwiseAnd) X(BitwiseOr) X(BitwiseXor)
// clang-format on
