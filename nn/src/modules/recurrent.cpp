#include <spoolgrad/nn/modules/recurrent.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/dropout.h>
#include <spoolgrad/ops/join.h>

#include <ostream>
#include <string>

#include "core/src/log.h"
#include "nn/src/modules/recurrent_common.h"

namespace spoolgrad::detail {
namespace {

using R = Recurrence;

R kind_of(const nn::RNNOptions& options) { return {"RNN", plain_cell_of(options)}; }
R kind_of(const nn::LSTMOptions& /*options*/) { return {"LSTM", kernels::Cell::kLstm}; }
R kind_of(const nn::GRUOptions& /*options*/) { return {"GRU", kernels::Cell::kGru}; }

int64_t projection_of(const auto& /*options*/) { return 0; }
int64_t projection_of(const nn::LSTMOptions& options) { return options.proj_size(); }

int64_t directions_of(const auto& options) { return options.bidirectional() ? 2 : 1; }

/// The size of the hidden state.
int64_t output_size_of(const auto& options) {
  return projection_of(options) > 0 ? projection_of(options) : options.hidden_size();
}

void check_options(const auto& options) {
  const char* name = kind_of(options).name;
  SPOOLGRAD_CHECK(options.num_layers() > 0, name, ": num_layers must be positive, but it is ",
                  options.num_layers());
  SPOOLGRAD_CHECK(options.dropout() >= 0 && options.dropout() <= 1, name,
                  ": dropout must be from 0 to 1, but it is ", options.dropout());
  SPOOLGRAD_CHECK(projection_of(options) >= 0 && projection_of(options) < options.hidden_size(),
                  name, ": proj_size must be 0 or a size below hidden_size ", options.hidden_size(),
                  ", but it is ", projection_of(options));
}

/// The shape of an initial or final state.
Dims state_sizes(const auto& options, const Tensor& input, int64_t width) {
  Dims sizes;
  sizes.push_back(options.num_layers() * directions_of(options));
  if (input.dim() == 3) sizes.push_back(input.size(options.batch_first() ? 0 : 1));
  sizes.push_back(width);
  return sizes;
}

void check_inputs(const auto& options, const Tensor& input, const Tensor& hidden,
                  const Tensor& cell) {
  const char* name = kind_of(options).name;
  const size_t rank = input.impl(name).sizes.size();
  SPOOLGRAD_CHECK(rank == 2 || rank == 3, name, ": the input must be ",
                  options.batch_first() ? "[batch, time, features]" : "[time, batch, features]",
                  " or [time, features], not ", input.sizes());
  check_features(name, input, options.input_size());
  check_state(name, "hidden", hidden, state_sizes(options, input, output_size_of(options)), input);
  check_state(name, "cell", cell, state_sizes(options, input, options.hidden_size()), input);
}

/// Python's name for a parameter of one layer and direction.
std::string parameter_name(const char* role, int64_t layer, bool reversed) {
  return std::string(role) + "_l" + std::to_string(layer) + (reversed ? "_reverse" : "");
}

/// The state [batch, size] that one layer and direction starts from, or an undefined tensor.
Tensor initial_state(const Tensor& all, int64_t index) {
  if (!all.defined()) return all;
  return all.dim() == 2 ? all.narrow(0, index, 1) : all.select(0, index);
}

}  // namespace

template <class Derived, class Options>
RecurrentLayers<Derived, Options>::RecurrentLayers(int64_t input_size, int64_t hidden_size)
    : RecurrentLayers(Options(input_size, hidden_size)) {}

template <class Derived, class Options>
RecurrentLayers<Derived, Options>::RecurrentLayers(const Options& chosen) : options(chosen) {
  RecurrentLayers::reset();
  if (options.dropout() > 0 && options.num_layers() == 1) {
    warn(str(kind_of(options).name,
             ": dropout acts between layers, so with one layer it does nothing"));
  }
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::reset() {
  const int64_t rows = weight_rows(kind_of(options), options);
  check_options(options);
  const int64_t outputs = output_size_of(options);
  for (int64_t layer = 0; layer < options.num_layers(); ++layer) {
    const int64_t inputs = layer == 0 ? options.input_size() : outputs * directions_of(options);
    for (int64_t direction = 0; direction < directions_of(options); ++direction) {
      const auto add = [&](const char* role, IntArrayRef sizes) {
        this->register_parameter(parameter_name(role, layer, direction == 1), empty(sizes));
      };
      add("weight_ih", {rows, inputs});
      add("weight_hh", {rows, outputs});
      if (options.bias()) add("bias_ih", {rows});
      if (options.bias()) add("bias_hh", {rows});
      if (projection_of(options) > 0) add("weight_hr", {outputs, options.hidden_size()});
    }
  }
  reset_parameters();
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::reset_parameters() {
  draw_recurrent_parameters(*this, options.hidden_size());
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::pretty_print(std::ostream& out) const {
  const R kind = kind_of(options);
  out << str(kind.name, "(input_size=", options.input_size(),
             ", hidden_size=", options.hidden_size(), ", num_layers=", options.num_layers(),
             std::boolalpha, ", bias=", options.bias(), ", batch_first=", options.batch_first(),
             ", dropout=", options.dropout(), ", bidirectional=", options.bidirectional());
  if (kind.cell == kernels::Cell::kRelu) out << ", nonlinearity=kReLU";
  if (projection_of(options) > 0) out << str(", proj_size=", projection_of(options));
  out << ')';
}

template <class Derived, class Options>
std::tuple<Tensor, Tensor, Tensor> RecurrentLayers<Derived, Options>::run_layers(
    const Tensor& input, const Tensor& hidden, const Tensor& cell) const {
  check_inputs(options, input, hidden, cell);
  const bool is_single = input.dim() == 2;
  Tensor sequence = is_single               ? input.unsqueeze(1)
                    : options.batch_first() ? input.transpose(0, 1)
                                            : input;
  std::vector<Tensor> hiddens, cells;
  R pass = kind_of(options);
  for (int64_t layer = 0; layer < options.num_layers(); ++layer) {
    if (layer > 0) sequence = dropout(sequence, options.dropout(), this->is_training());
    std::vector<Tensor> outputs;
    for (int64_t direction = 0; direction < directions_of(options); ++direction) {
      pass.reversed = direction == 1;
      const auto parameter = [&](const char* role, bool exists = true) {
        return exists ? this->parameters_[parameter_name(role, layer, pass.reversed)] : Tensor();
      };
      const int64_t index = layer * directions_of(options) + direction;
      const R::Results results =
          pass.run({sequence, initial_state(hidden, index), initial_state(cell, index),
                    parameter("weight_ih"), parameter("weight_hh"),
                    parameter("bias_ih", options.bias()), parameter("bias_hh", options.bias()),
                    parameter("weight_hr", projection_of(options) > 0)});
      outputs.push_back(results[R::kOutput]);
      hiddens.push_back(results[R::kLastHidden]);
      if (results.size() > R::kLastCell) cells.push_back(results[R::kLastCell]);
    }
    sequence = outputs.size() == 1 ? outputs[0] : cat(outputs, 2);
  }

  const auto joined = [&](const std::vector<Tensor>& states) {
    if (states.empty()) return Tensor();
    return is_single ? cat(states) : stack(states);
  };
  return {is_single               ? sequence.squeeze(1)
          : options.batch_first() ? sequence.transpose(0, 1)
                                  : sequence,
          joined(hiddens), joined(cells)};
}

template class RecurrentLayers<nn::RNNImpl, nn::RNNOptions>;
template class RecurrentLayers<nn::LSTMImpl, nn::LSTMOptions>;
template class RecurrentLayers<nn::GRUImpl, nn::GRUOptions>;

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

Pair without_cell(const std::tuple<Tensor, Tensor, Tensor>& results) {
  return {std::get<0>(results), std::get<1>(results)};
}

}  // namespace

Pair RNNImpl::forward(const Tensor& input, const Tensor& hx) {
  return run_forward(std::tie(input, hx), [&] { return without_cell(run_layers(input, hx, {})); });
}

std::tuple<Tensor, Pair> LSTMImpl::forward(const Tensor& input, const std::optional<Pair>& hx_opt) {
  return run_forward(std::tie(input, hx_opt), [&] {
    const auto [first_hidden, first_cell] = hx_opt.value_or(Pair());
    const auto [output, hidden, cell] = run_layers(input, first_hidden, first_cell);
    return std::tuple(output, Pair(hidden, cell));
  });
}

Pair GRUImpl::forward(const Tensor& input, const Tensor& hx) {
  return run_forward(std::tie(input, hx), [&] { return without_cell(run_layers(input, hx, {})); });
}

}  // namespace spoolgrad::nn
