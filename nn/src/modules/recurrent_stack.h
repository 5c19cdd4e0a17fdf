#pragma once

#include <spoolgrad/nn/modules/recurrent.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ops/src/layers/recurrent.h"

// Several recurrent layers on top of each other, each in one or both directions.

namespace spoolgrad::detail {

using RecurrentMode = RNNOptionsBase::rnn_options_base_mode_t;

Recurrence recurrence_of(RecurrentMode mode);
void check_layer_options(const RNNOptionsBase& options);

inline int64_t directions_of(const RNNOptionsBase& options) {
  return options.bidirectional() ? 2 : 1;
}

/// The size of the hidden state.
inline int64_t output_size_of(const RNNOptionsBase& options) {
  return options.proj_size() > 0 ? options.proj_size() : options.hidden_size();
}

/// Python's name for a parameter of one layer and direction.
std::string parameter_name(const char* role, int64_t layer, bool reversed);

struct RecurrentStack {
  /// The output, the final hidden state, and the final cell, which only an LSTM has.
  using Results = std::tuple<Tensor, Tensor, Tensor>;
  /// Runs one layer in one direction; see run_pass.
  using RunPass = std::function<Recurrence::Results(const Recurrence&, const Recurrence::Arguments&,
                                                    std::optional<Recurrence::Argument> carried)>;

  /// Runs sequences of equal length, in any layout that the modules take.
  Results run_padded(const Tensor& input, const Tensor& hidden, const Tensor& cell) const;

  /// Checks the features and the initial states. With no `batch`, the states have no such
  /// dimension.
  void check(const Tensor& input, std::optional<int64_t> batch, const Tensor& hidden,
             const Tensor& cell) const;
  /// The loop over layers and directions. Only `run_one` knows how `sequence` is laid out.
  Results run(Tensor sequence, bool is_batched, const Tensor& hidden, const Tensor& cell,
              const RunPass& run_one) const;

  RNNOptionsBase options;
  const nn::StateDict& parameters;
  bool training;
};

inline std::tuple<Tensor, Tensor> without_cell(const RecurrentStack::Results& results) {
  return {std::get<0>(results), std::get<1>(results)};
}

/// The layers of a function such as lstm(), whose sizes follow from its states and parameters.
class ListedLayers {
 public:
  ListedLayers(const char* operation, RecurrentMode mode, TensorList hx, TensorList listed,
               bool has_biases, int64_t num_layers, double dropout, bool bidirectional);

  RecurrentStack stack(bool training, bool batch_first = false) const {
    return {RNNOptionsBase(options_).batch_first(batch_first), parameters_, training};
  }

 private:
  RNNOptionsBase options_;
  nn::StateDict parameters_;
};

}  // namespace spoolgrad::detail
