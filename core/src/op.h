#pragma once

#include <cstdint>

namespace spoolgrad::detail {

/// What an operation is. Each has one of these, and tools know the operation by its address.
struct Op {
  enum Kind : uint8_t {
    kComputes,
    kElementwise,  // each element of the result comes from the same position of the inputs
    kCopies,       // the result has the input's values
    kFills,        // it writes a number that is not among its inputs
    kLayer,        // its forward calls other operations, whose overflow its result could hide
    kCustom,       // a user's Function
    kView,         // the result shares the memory of the first input
  };

  /// For errors and for the tape.
  const char* name;
  /// The rest is for people. What the formulas call the inputs, in order, with spaces between.
  const char* inputs = "";
  /// y is the result. {} stands for the name under which the operation was called.
  const char* forward = "";
  /// A line for each input that has a gradient. ∇x is the gradient of x.
  const char* backward = "";
  const char* note = "";
  Kind kind = kComputes;
  /// Its place in ops/src/formulas/list.h, if it is one of those.
  int formula = -1;
};

/// Which tensors a derivative reads: a bit for each of the first eight inputs, and for the result.
using Saves = unsigned;
inline constexpr int kResultBit = 8;
inline constexpr Saves kNothing = 0, kFirst = 1, kSecond = 2, kThird = 4, kFourth = 8;
inline constexpr Saves kInput = kFirst, kResult = 1U << kResultBit, kEveryInput = kResult - 1;

}  // namespace spoolgrad::detail
