#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

// Layers that run through a sequence [time, batch, features], [batch, time, features] with
// `batch_first`, or [time, features]. They return the last layer's hidden state at every time, laid
// out likewise, and the final state [layers * directions, batch, size]. An initial state has that
// shape too, and is zeros if it is left out.
//
// forward_with_packed_input takes sequences of different lengths (extra/packed_sequence.h). Each
// stops at its own end, and the states are in the order that the batch had before it was packed.

namespace spoolgrad {}  // namespace spoolgrad

namespace spoolgrad::nn {

namespace utils::rnn {
class PackedSequence;
}

/// `dropout` acts between the layers. `bidirectional` adds a pass from the end to each layer.
struct GRUOptions {
  GRUOptions(int64_t inputs, int64_t width) : input_size_(inputs), hidden_size_(width) {}

  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(int64_t, num_layers) = 1;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(double, dropout) = 0;
  SPOOLGRAD_ARG(bool, bidirectional) = false;
};

/// The same, and the activation.
struct RNNOptions {
  using nonlinearity_t = OneOf<enumtype::kTanh, enumtype::kReLU>;
  RNNOptions(int64_t inputs, int64_t width) : input_size_(inputs), hidden_size_(width) {}

  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(int64_t, num_layers) = 1;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(double, dropout) = 0;
  SPOOLGRAD_ARG(bool, bidirectional) = false;
  SPOOLGRAD_ARG(nonlinearity_t, nonlinearity) = kTanh;
};

/// Those of a GRU, and a smaller size to project the hidden state to; 0 for none.
struct LSTMOptions {
  LSTMOptions(int64_t inputs, int64_t width) : input_size_(inputs), hidden_size_(width) {}

  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(int64_t, num_layers) = 1;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(double, dropout) = 0;
  SPOOLGRAD_ARG(bool, bidirectional) = false;
  SPOOLGRAD_ARG(int64_t, proj_size) = 0;
};

}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

/// The options of RNN, LSTM and GRU in one type.
struct RNNOptionsBase {
  using rnn_options_base_mode_t =
      OneOf<enumtype::kLSTM, enumtype::kGRU, enumtype::kRNN_TANH, enumtype::kRNN_RELU>;
  RNNOptionsBase(rnn_options_base_mode_t kind, int64_t inputs, int64_t width)
      : mode_(kind), input_size_(inputs), hidden_size_(width) {}

  SPOOLGRAD_ARG(rnn_options_base_mode_t, mode);
  SPOOLGRAD_ARG(int64_t, input_size);
  SPOOLGRAD_ARG(int64_t, hidden_size);
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(int64_t, num_layers) = 1;
  SPOOLGRAD_ARG(bool, batch_first) = false;
  SPOOLGRAD_ARG(double, dropout) = 0;
  SPOOLGRAD_ARG(bool, bidirectional) = false;
  SPOOLGRAD_ARG(int64_t, proj_size) = 0;
};

/// What RNN, LSTM and GRU share. The parameters have names such as "weight_ih_l0_reverse".
template <class Derived, class Options>
class RecurrentLayers : public nn::Cloneable<Derived> {
 public:
  RecurrentLayers(int64_t input_size, int64_t hidden_size)
      : RecurrentLayers(Options(input_size, hidden_size)) {}
  explicit RecurrentLayers(const Options& chosen);

  /// Draws all parameters anew, uniformly within 1 / sqrt(hidden_size) of zero.
  void reset_parameters();
  /// The parameters, layer by layer.
  std::vector<Tensor> all_weights() const { return this->parameters(false); }
  /// Does nothing: the kernels read the weights where they are.
  void flatten_parameters() {}

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  Options options;
  /// The same, for code that takes any of the three layers. A later change to either one counts; if
  /// an option is changed in both, this one wins.
  RNNOptionsBase options_base;

 protected:
  /// The options in force. Throws if they no longer fit the parameters.
  RNNOptionsBase checked_options() const;
  /// The output and the final state. Only an LSTM has a cell.
  std::tuple<Tensor, Tensor, Tensor> run_layers(const Tensor& input, const Tensor& hidden,
                                                const Tensor& cell) const;

 private:
  RNNOptionsBase merged_options() const;

  RNNOptionsBase first_options_;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// `hidden = activation(W_ih input + b_ih + W_hh hidden + b_hh)`.
struct RNNImpl : detail::RecurrentLayers<RNNImpl, RNNOptions> {
  using RecurrentLayers::RecurrentLayers;
  std::tuple<Tensor, Tensor> forward(const Tensor& input, const Tensor& hx = {});
  std::tuple<utils::rnn::PackedSequence, Tensor> forward_with_packed_input(
      const utils::rnn::PackedSequence& packed_input, const Tensor& hx = {});
};
SPOOLGRAD_MODULE(RNN);

/// Long short-term memory. Its state is a pair: the hidden state and the cell.
struct LSTMImpl : detail::RecurrentLayers<LSTMImpl, LSTMOptions> {
  using RecurrentLayers::RecurrentLayers;
  std::tuple<Tensor, std::tuple<Tensor, Tensor>> forward(
      const Tensor& input, const std::optional<std::tuple<Tensor, Tensor>>& hx_opt = {});
  std::tuple<utils::rnn::PackedSequence, std::tuple<Tensor, Tensor>> forward_with_packed_input(
      const utils::rnn::PackedSequence& packed_input,
      const std::optional<std::tuple<Tensor, Tensor>>& hx_opt = {});
};
SPOOLGRAD_MODULE(LSTM);

/// Gated recurrent units.
struct GRUImpl : detail::RecurrentLayers<GRUImpl, GRUOptions> {
  using RecurrentLayers::RecurrentLayers;
  std::tuple<Tensor, Tensor> forward(const Tensor& input, const Tensor& hx = {});
  std::tuple<utils::rnn::PackedSequence, Tensor> forward_with_packed_input(
      const utils::rnn::PackedSequence& packed_input, const Tensor& hx = {});
};
SPOOLGRAD_MODULE(GRU);

}  // namespace spoolgrad::nn
