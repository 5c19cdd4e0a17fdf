#pragma once

#include "ops/src/kernels/recurrent.h"
#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"

// The recurrent cells, each with its derivative. `at.read(part, gate)` and `at.write(part, gate,
// v)` reach the operands of a CellStep: a SIMD register of each on the CPU, one number on a GPU,
// and whole tensors when `forward` is recorded.

#define SPOOLGRAD_CELL_RULE \
  template <class At>       \
  SPOOLGRAD_HOST_DEVICE static void

namespace spoolgrad::formulas {

using Parts = kernels::CellStep;

/// What a gate's activation is applied to.
template <class At>
SPOOLGRAD_HOST_DEVICE auto gate_input(const At& at, int gate) {
  return at.read(Parts::kGates, gate) + at.read(Parts::kFromHidden, gate);
}

/// Writes a gradient, or 0 if it is denormal. One that fades over many steps would else stay so,
/// and slow every product that reads it.
template <class At, class V>
SPOOLGRAD_HOST_DEVICE void write_gradient(At& at, Parts::Part part, int gate, V grad) {
  at.write(part, gate, where(abs(grad) < +kernels::kSmallestNormal<typename V::Element>, 0, grad));
}

/// The Elman cell: one activation, tanh or relu.
template <bool kIsRelu>
struct PlainCell {
  SPOOLGRAD_CELL_RULE forward(At& at) {
    const auto sum = gate_input(at, 0);
    const auto hidden = kIsRelu ? where(sum <= 0, 0, sum) : tanh(sum);
    at.write(Parts::kGates, 0, hidden);
    at.write(Parts::kHidden, 0, hidden);
  }
  SPOOLGRAD_CELL_RULE backward(At& at) {
    const auto hidden = at.read(Parts::kGates, 0);
    const auto grad = at.read(Parts::kGradHidden, 0);
    write_gradient(at, Parts::kGradGates, 0,
                   kIsRelu ? where(hidden <= 0, 0, grad) : grad * (1 - hidden * hidden));
  }
};

struct LstmCell {
  enum Gate : uint8_t { kAdmit, kForget, kNews, kReveal };

  SPOOLGRAD_CELL_RULE forward(At& at) {
    const auto admit = sigmoid(gate_input(at, kAdmit));
    const auto forget = sigmoid(gate_input(at, kForget));
    const auto news = tanh(gate_input(at, kNews));
    const auto reveal = sigmoid(gate_input(at, kReveal));
    const auto cell = forget * at.read(Parts::kBefore, 0) + admit * news;
    at.write(Parts::kGates, kAdmit, admit);
    at.write(Parts::kGates, kForget, forget);
    at.write(Parts::kGates, kNews, news);
    at.write(Parts::kGates, kReveal, reveal);
    at.write(Parts::kKept, 0, cell);
    at.write(Parts::kHidden, 0, reveal * tanh(cell));
  }
  SPOOLGRAD_CELL_RULE backward(At& at) {
    const auto admit = at.read(Parts::kGates, kAdmit);
    const auto forget = at.read(Parts::kGates, kForget);
    const auto news = at.read(Parts::kGates, kNews);
    const auto reveal = at.read(Parts::kGates, kReveal);
    const auto before = at.read(Parts::kBefore, 0);
    const auto squashed = tanh(at.read(Parts::kKept, 0));
    const auto grad = at.read(Parts::kGradHidden, 0);
    const auto grad_cell =
        at.read(Parts::kGradState, 0) + grad * reveal * (1 - squashed * squashed);
    write_gradient(at, Parts::kGradGates, kAdmit, grad_cell * news * admit * (1 - admit));
    write_gradient(at, Parts::kGradGates, kForget, grad_cell * before * forget * (1 - forget));
    write_gradient(at, Parts::kGradGates, kNews, grad_cell * admit * (1 - news * news));
    write_gradient(at, Parts::kGradGates, kReveal, grad * squashed * reveal * (1 - reveal));
    write_gradient(at, Parts::kGradState, 0, grad_cell * forget);
  }
};

struct GruCell {
  enum Gate : uint8_t { kReset, kKeep, kNews };

  SPOOLGRAD_CELL_RULE forward(At& at) {
    const auto reset = sigmoid(gate_input(at, kReset));
    const auto keep = sigmoid(gate_input(at, kKeep));
    const auto recalled = at.read(Parts::kFromHidden, kNews);
    const auto news = tanh(at.read(Parts::kGates, kNews) + reset * recalled);
    at.write(Parts::kGates, kReset, reset);
    at.write(Parts::kGates, kKeep, keep);
    at.write(Parts::kGates, kNews, news);
    at.write(Parts::kKept, 0, recalled);
    at.write(Parts::kHidden, 0, news + keep * (at.read(Parts::kBefore, 0) - news));
  }
  SPOOLGRAD_CELL_RULE backward(At& at) {
    const auto reset = at.read(Parts::kGates, kReset);
    const auto keep = at.read(Parts::kGates, kKeep);
    const auto news = at.read(Parts::kGates, kNews);
    const auto grad = at.read(Parts::kGradHidden, 0);
    const auto grad_news = grad * (1 - keep) * (1 - news * news);
    const auto grad_keep = grad * (at.read(Parts::kBefore, 0) - news) * keep * (1 - keep);
    const auto grad_reset = grad_news * at.read(Parts::kKept, 0) * reset * (1 - reset);
    write_gradient(at, Parts::kGradGates, kReset, grad_reset);
    write_gradient(at, Parts::kGradGates, kKeep, grad_keep);
    write_gradient(at, Parts::kGradGates, kNews, grad_news);
    write_gradient(at, Parts::kGradFromHidden, kReset, grad_reset);
    write_gradient(at, Parts::kGradFromHidden, kKeep, grad_keep);
    write_gradient(at, Parts::kGradFromHidden, kNews, grad_news * reset);
    write_gradient(at, Parts::kGradState, 0, at.read(Parts::kGradState, 0) + grad * keep);
  }
};

/// Calls `body` with the struct of a cell's rules.
template <class Body>
void dispatch_cell(kernels::Cell cell, const Body& body) {
  switch (cell) {
    case kernels::Cell::kTanh:
      return body(PlainCell<false>());
    case kernels::Cell::kRelu:
      return body(PlainCell<true>());
    case kernels::Cell::kLstm:
      return body(LstmCell());
    case kernels::Cell::kGru:
      return body(GruCell());
  }
}

}  // namespace spoolgrad::formulas
