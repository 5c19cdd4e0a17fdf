#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/matrix.h"

namespace spoolgrad::kernels {

/// The rule by which a recurrent layer finds its next state.
enum class Cell : uint8_t { kTanh, kRelu, kLstm, kGru };

constexpr int gates_of(Cell cell) { return cell == Cell::kLstm ? 4 : cell == Cell::kGru ? 3 : 1; }

/// What one time step does between its matrix products, forward or backward, in float32 or float64.
/// formulas/cell.h has the rules. Operands: those of `Part`, contiguous; absent if they are unused.
struct CellStep {
  static constexpr auto kKind = detail::KernelKind::kPure;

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

/// `length` steps of a layer on the CPU, for `groups` equal groups of samples. A step of a group is
/// a CellStep and a product or two, with a row for each sample. Operands: those of the cell, then
/// those of each product, as they are at the first step of the first group.
struct CellLoop {
  static constexpr int kMaxProducts = 2;
  static constexpr int kProductOperands = 4;
  static constexpr int kOperands = CellStep::kParts + kMaxProducts * kProductOperands;
  static constexpr int first_operand(int product) {
    return CellStep::kParts + product * kProductOperands;
  }

  /// Goes through the kernels of one step.
  template <class OnProduct, class OnCell>
  void in_order(const OnProduct& on_product, const OnCell& on_cell) const {
    for (int i = 0; i < products_before_cell; ++i) on_product(i);
    on_cell();
    for (int i = products_before_cell; i < product_count; ++i) on_product(i);
  }

  CellStep cell;
  int64_t length;
  int64_t groups;
  int product_count = 0;
  int products_before_cell = 0;
  MatrixProduct products[kMaxProducts] = {};
  /// How many elements each operand moves by, from one step or group to the next.
  int64_t step_strides[kOperands] = {};
  int64_t group_strides[kOperands] = {};
};

}  // namespace spoolgrad::kernels
