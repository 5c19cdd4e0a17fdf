#include <spoolgrad/nn/extra/recurrent_functions.h>

#include "nn/src/modules/recurrent_common.h"
#include "nn/src/modules/recurrent_stack.h"

namespace spoolgrad {
namespace {

using detail::Recurrence;

Recurrence::Results one_step(const Recurrence& kind, const Tensor& input, const Tensor& hidden,
                             const Tensor& cell, const Tensor& w_ih, const Tensor& w_hh,
                             const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {
  SPOOLGRAD_REQUIRE(input.impl(kind.name).sizes.size() == 2, kind.name,
                    "the input must be [batch, features], not ", input.sizes());
  SPOOLGRAD_REQUIRE(hidden.defined() && (cell.defined() || kind.cell != kernels::Cell::kLstm),
                    kind.name, "hx is undefined; to start afresh, pass zeros");
  return detail::run_cell(kind, {input.unsqueeze(0), hidden, cell, w_ih, w_hh,
                                 b_ih.value_or(Tensor()), b_hh.value_or(Tensor())});
}

}  // namespace

#define SPOOLGRAD_PADDED_FUNCTION(name, mode)                                                      \
  std::tuple<Tensor, Tensor> name(const Tensor& input, const Tensor& hx, TensorList params,        \
                                  bool has_biases, int64_t num_layers, double dropout, bool train, \
                                  bool bidirectional, bool batch_first) {                          \
    const detail::ListedLayers layers(#name, mode, hx, params, has_biases, num_layers, dropout,    \
                                      bidirectional);                                              \
    return detail::without_cell(layers.stack(train, batch_first).run_padded(input, hx, {}));       \
  }
SPOOLGRAD_PADDED_FUNCTION(rnn_tanh, kRNN_TANH)
SPOOLGRAD_PADDED_FUNCTION(rnn_relu, kRNN_RELU)
#undef SPOOLGRAD_PADDED_FUNCTION

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, TensorList hx, const Tensor& w_ih,
                                     const Tensor& w_hh, const std::optional<Tensor>& b_ih,
                                     const std::optional<Tensor>& b_hh) {
  SPOOLGRAD_REQUIRE(hx.size() == 2, "lstm_cell",
                    "hx must be two tensors, the hidden state and the cell, not ", hx.size());
  const Recurrence::Results results =
      one_step({"lstm_cell", kernels::Cell::kLstm}, input, hx[0], hx[1], w_ih, w_hh, b_ih, b_hh);
  return {results[Recurrence::kLastHidden], results[Recurrence::kLastCell]};
}

#define SPOOLGRAD_CELL_FUNCTION(name, cell)                                                  \
  Tensor name(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh, \
              const std::optional<Tensor>& b_ih, const std::optional<Tensor>& b_hh) {        \
    const Recurrence kind{#name, kernels::Cell::cell};                                       \
    return one_step(kind, input, hx, {}, w_ih, w_hh, b_ih, b_hh)[Recurrence::kLastHidden];   \
  }
SPOOLGRAD_CELL_FUNCTION(gru_cell, kGru)
SPOOLGRAD_CELL_FUNCTION(rnn_tanh_cell, kTanh)
SPOOLGRAD_CELL_FUNCTION(rnn_relu_cell, kRelu)
#undef SPOOLGRAD_CELL_FUNCTION

}  // namespace spoolgrad
