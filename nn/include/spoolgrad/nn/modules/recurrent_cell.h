#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <tuple>

// One step of a recurrent layer: from an input [batch, features] or [features], and a state that is
// zeros if it is left out, to the next state.

namespace spoolgrad::nn {

/// The sizes of a cell's input and state, and whether it has biases.
struct GRUCellOptions {
  GRUCellOptions(int64_t inputs, int64_t width) : input_size_(inputs), hidden_size_(width) {}

  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias) = true;
};

/// The same for LSTMCell.
using LSTMCellOptions = GRUCellOptions;

/// The same, and the activation.
struct RNNCellOptions {
  using nonlinearity_t = OneOf<enumtype::kTanh, enumtype::kReLU>;
  RNNCellOptions(int64_t inputs, int64_t width) : input_size_(inputs), hidden_size_(width) {}

  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(nonlinearity_t, nonlinearity) = kTanh;
};

}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

/// The options of all cells in one type. `num_chunks` is the number of gates.
struct RNNCellOptionsBase {
  RNNCellOptionsBase(int64_t inputs, int64_t width, bool has_biases, int64_t gates)
      : input_size_(inputs), hidden_size_(width), bias_(has_biases), num_chunks_(gates) {}

  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias);
  SPOOLGRAD_ARG(int64_t, num_chunks);
};

/// What the cells share.
template <class Derived, class Options>
class RecurrentCell : public nn::Cloneable<Derived> {
 public:
  RecurrentCell(int64_t input_size, int64_t hidden_size)
      : RecurrentCell(Options(input_size, hidden_size)) {}
  explicit RecurrentCell(const Options& chosen);

  /// Draws all parameters anew, uniformly within 1 / sqrt(hidden_size) of zero.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  Options options;
  /// The same, for code that takes any of the three cells.
  RNNCellOptionsBase options_base;
  /// [gates * hidden_size, input_size] and [gates * hidden_size, hidden_size].
  Tensor weight_ih, weight_hh;
  /// [gates * hidden_size], or undefined.
  Tensor bias_ih, bias_hh;

 protected:
  /// The next state. Only an LSTM has a cell.
  std::tuple<Tensor, Tensor> run_step(const Tensor& input, const Tensor& hidden,
                                      const Tensor& cell) const;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// One step of an RNN.
struct RNNCellImpl : detail::RecurrentCell<RNNCellImpl, RNNCellOptions> {
  using RecurrentCell::RecurrentCell;
  Tensor forward(const Tensor& input, const Tensor& hx = {});
};
SPOOLGRAD_MODULE(RNNCell);

/// One step of an LSTM. The state is a pair: the hidden state and the cell.
struct LSTMCellImpl : detail::RecurrentCell<LSTMCellImpl, LSTMCellOptions> {
  using RecurrentCell::RecurrentCell;
  std::tuple<Tensor, Tensor> forward(const Tensor& input,
                                     const std::optional<std::tuple<Tensor, Tensor>>& hx_opt = {});
};
SPOOLGRAD_MODULE(LSTMCell);

/// One step of a GRU.
struct GRUCellImpl : detail::RecurrentCell<GRUCellImpl, GRUCellOptions> {
  using RecurrentCell::RecurrentCell;
  Tensor forward(const Tensor& input, const Tensor& hx = {});
};
SPOOLGRAD_MODULE(GRUCell);

}  // namespace spoolgrad::nn
