#include "nn/src/modules/recurrent_stack.h"

#include <spoolgrad/ops/dropout.h>
#include <spoolgrad/ops/join.h>

#include "nn/src/modules/recurrent_common.h"

namespace spoolgrad::detail {
namespace {

/// The state [batch, size] that one layer and direction starts from, or an undefined tensor.
Tensor initial_state(const Tensor& all, int64_t index) {
  if (!all.defined()) return all;
  return all.dim() == 2 ? all.narrow(0, index, 1) : all.select(0, index);
}

}  // namespace

Recurrence recurrence_of(RecurrentMode mode) {
  if (mode == kLSTM) return {"LSTM", kernels::Cell::kLstm};
  if (mode == kGRU) return {"GRU", kernels::Cell::kGru};
  return {"RNN", mode == kRNN_RELU ? kernels::Cell::kRelu : kernels::Cell::kTanh};
}

void check_layer_options(const RNNOptionsBase& options) {
  const char* name = recurrence_of(options.mode()).name;
  SPOOLGRAD_REQUIRE(options.num_layers() > 0, name, "num_layers must be positive, but it is ",
                    options.num_layers());
  SPOOLGRAD_REQUIRE(options.dropout() >= 0 && options.dropout() <= 1, name,
                    "dropout must be from 0 to 1, but it is ", options.dropout());
  SPOOLGRAD_REQUIRE(options.proj_size() >= 0 && options.proj_size() < options.hidden_size(), name,
                    "proj_size must be 0 or a size below hidden_size ", options.hidden_size(),
                    ", but it is ", options.proj_size());
}

std::string parameter_name(const char* role, int64_t layer, bool reversed) {
  return std::string(role) + "_l" + std::to_string(layer) + (reversed ? "_reverse" : "");
}

void RecurrentStack::check(const Tensor& input, std::optional<int64_t> batch, const Tensor& hidden,
                           const Tensor& cell) const {
  const char* name = recurrence_of(options.mode()).name;
  const auto state_sizes = [&](int64_t width) {
    Dims sizes;
    sizes.push_back(options.num_layers() * directions_of(options));
    if (batch) sizes.push_back(*batch);
    sizes.push_back(width);
    return sizes;
  };
  check_features(name, input, options.input_size());
  check_state(name, "hidden", hidden, state_sizes(output_size_of(options)), input);
  check_state(name, "cell", cell, state_sizes(options.hidden_size()), input);
}

RecurrentStack::Results RecurrentStack::run(Tensor sequence, bool is_batched, const Tensor& hidden,
                                            const Tensor& cell, const RunPass& run_one) const {
  using R = Recurrence;
  std::vector<Tensor> hiddens, cells;
  R pass = recurrence_of(options.mode());
  const auto carried = pass.cell == kernels::Cell::kGru ? std::optional(R::kHidden) : nullopt;
  for (int64_t layer = 0; layer < options.num_layers(); ++layer) {
    if (layer > 0) sequence = dropout(sequence, options.dropout(), training);
    std::vector<Tensor> outputs;
    for (int64_t direction = 0; direction < directions_of(options); ++direction) {
      pass.reversed = direction == 1;
      const auto parameter = [&](const char* role, bool exists = true) {
        return exists ? parameters[parameter_name(role, layer, pass.reversed)] : Tensor();
      };
      const int64_t index = layer * directions_of(options) + direction;
      const R::Results results = run_one(
          pass,
          {sequence, initial_state(hidden, index), initial_state(cell, index),
           parameter("weight_ih"), parameter("weight_hh"), parameter("bias_ih", options.bias()),
           parameter("bias_hh", options.bias()), parameter("weight_hr", options.proj_size() > 0)},
          carried);
      outputs.push_back(results[R::kOutput]);
      hiddens.push_back(results[R::kLastHidden]);
      if (results.size() > R::kLastCell) cells.push_back(results[R::kLastCell]);
    }
    sequence = outputs.size() == 1 ? outputs[0] : cat(outputs, sequence.dim() - 1);
  }

  const auto joined = [&](const std::vector<Tensor>& states) {
    if (states.empty()) return Tensor();
    return is_batched ? stack(states) : cat(states);
  };
  return {sequence, joined(hiddens), joined(cells)};
}

RecurrentStack::Results RecurrentStack::run_padded(const Tensor& input, const Tensor& hidden,
                                                   const Tensor& cell) const {
  const char* name = recurrence_of(options.mode()).name;
  const bool batch_first = options.batch_first();
  const size_t rank = input.impl(name).sizes.size();
  SPOOLGRAD_REQUIRE(rank == 2 || rank == 3, name, "the input must be ",
                    batch_first ? "[batch, time, features]" : "[time, batch, features]",
                    " or [time, features], not ", input.sizes());
  const bool is_batched = rank == 3;
  check(input, is_batched ? std::optional(input.size(batch_first ? 0 : 1)) : nullopt, hidden, cell);

  const Tensor time_first = !is_batched   ? input.unsqueeze(1)
                            : batch_first ? input.transpose(0, 1)
                                          : input;
  Results results = run(time_first, is_batched, hidden, cell, run_pass<Recurrence>);
  Tensor& output = std::get<0>(results);
  output = !is_batched ? output.squeeze(1) : batch_first ? output.transpose(0, 1) : output;
  return results;
}

ListedLayers::ListedLayers(const char* operation, RecurrentMode mode, TensorList hx,
                           TensorList listed, bool has_biases, int64_t num_layers, double dropout,
                           bool bidirectional)
    : options_(mode, 0, 0) {
  options_.bias(has_biases).num_layers(num_layers).dropout(dropout).bidirectional(bidirectional);
  if (mode == kLSTM) {
    SPOOLGRAD_REQUIRE(
        hx.size() == 2 && hx[0].defined() && hx[1].defined() && hx[0].dim() > 0 && hx[1].dim() > 0,
        operation, "hx must be two tensors, the hidden state and the cell");
    if (hx[0].size(-1) != hx[1].size(-1)) options_.proj_size(hx[0].size(-1));
  }
  SPOOLGRAD_REQUIRE(hx[0].defined(), operation, "hx is undefined; to start afresh, pass zeros");

  const Recurrence kind = recurrence_of(mode);
  std::vector<const char*> roles = {"weight_ih", "weight_hh"};
  if (has_biases) roles.insert(roles.end(), {"bias_ih", "bias_hh"});
  if (options_.proj_size() > 0) roles.push_back("weight_hr");
  const int64_t each = std::ssize(roles) * directions_of(options_);
  SPOOLGRAD_REQUIRE(
      !listed.empty() && std::ssize(listed) % each == 0 && std::ssize(listed) / each == num_layers,
      kind.name, "expected ", each, " parameters for each of ", num_layers, " layers, but got ",
      listed.size());

  for (const Tensor& parameter : listed) {
    const size_t position = parameters_.size(), pass = position / roles.size();
    const std::string name =
        parameter_name(roles[position % roles.size()], static_cast<int64_t>(position) / each,
                       bidirectional && pass % 2 == 1);
    SPOOLGRAD_REQUIRE(parameter.defined(), kind.name, name, " is undefined");
    parameters_.insert(name, parameter);
  }
  SPOOLGRAD_REQUIRE(listed[0].dim() == 2, kind.name, "weight_ih_l0 must be a matrix, not ",
                    listed[0].sizes());
  options_.input_size(listed[0].size(1))
      .hidden_size(listed[0].size(0) / kernels::gates_of(kind.cell));
  check_layer_options(options_);
}

}  // namespace spoolgrad::detail
