#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

namespace spoolgrad::kernels {

/// The rule by which a recurrent layer finds its next state.
enum class Cell : uint8_t { kTanh, kRelu, kLstm, kGru };

constexpr int gates_of(Cell cell) { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }

/// What one time step does between its matrix products, forward or backward, in float32 or float64.
/// formulas/cell.h has the rules. Operands: those of `Part`, contiguous; absent if they are unused.
struct CellStep {
  enum Part : uint8_t {
    // [batch, gates * width].
    kGates,       // the input's share of each gate, which forward replaces by the gate's value
    kFromHidden,  // the hidden state's share
    kGradGates,
    kGradFromHidden,  // GRU alone: for the others it equals kGradGates
    // [batch, width].
    kBefore,  // the state that the step starts from: an LSTM's cell, or a GRU's hidden state
    kKept,    // an LSTM's new cell, or the part of kFromHidden that a GRU's derivative reads
    kHidden,  // the new hidden state
    kGradHidden,
    kGradState,  // backward updates it to the gradient of kBefore
    kParts
  };

  /// Where an element of a part lies.
  constexpr int64_t offset(Part part, int64_t row, int gate, int64_t column) const {
    return (part < kBefore ? row * gates_of(cell) + gate : row) * width + column;
  }

  Cell cell;
  bool is_backward;
  ScalarType dtype;
  int64_t batch;
  int64_t width;
};

}  // namespace spoolgrad::kernels
