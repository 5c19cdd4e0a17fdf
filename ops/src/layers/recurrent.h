#pragma once

#include <spoolgrad/core/tensor.h>

#include <array>
#include <cstdint>
#include <vector>

#include "ops/src/kernels/recurrent.h"

// The one primitive under RNN, LSTM, GRU and their cells: one layer, in one direction.

namespace spoolgrad::detail {

struct Recurrence {
  /// A state may be undefined, for zeros; so may a bias and the projection.
  enum Argument : uint8_t {
    kSequence,      // [time, batch, features]
    kHidden,        // [batch, width], or [batch, projected]
    kCell,          // [batch, width]; LSTM alone
    kInputWeight,   // [gates * width, features]
    kHiddenWeight,  // [gates * width, the hidden state's size]
    kInputBias,     // [gates * width]
    kHiddenBias,    // [gates * width]
    kProjection,    // [projected, width]; LSTM alone
    kArgumentCount
  };
  using Arguments = std::array<Tensor, kArgumentCount>;

  /// The hidden states at all times, then the last state. Only an LSTM has the third.
  enum Result : uint8_t { kOutput, kLastHidden, kLastCell };
  using Results = std::vector<Tensor>;

  /// Checks the arguments, runs fused kernels, and records one entry for the whole sequence.
  Results run(const Arguments& arguments) const;

  /// The same from public operations, for a derivative that is itself recorded.
  Results composed(const Arguments& arguments) const;

  /// The time that a step reads.
  int64_t time_of(int64_t step, int64_t length) const {
    return reversed ? length - 1 - step : step;
  }

  const char* name;
  kernels::Cell cell;
  bool reversed = false;
};

}  // namespace spoolgrad::detail
