#include <spoolgrad/nn/functional/recurrent.h>
#include <spoolgrad/nn/modules/recurrent.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/dropout.h>
#include <spoolgrad/ops/join.h>

#include <ostream>
#include <string>

#include "core/src/log.h"
#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"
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

auto fixed_layer_options(const auto& options) {
  return std::to_array<nn::FixedOption>({{"input_size", options.input_size()},
                                         {"hidden_size", options.hidden_size()},
                                         {"proj_size", projection_of(options)}});
}

void check_options(const auto& options) {
  const char* name = kind_of(options).name;
  SPOOLGRAD_REQUIRE(options.num_layers() > 0, name, "num_layers must be positive, but it is ",
                    options.num_layers());
  SPOOLGRAD_REQUIRE(options.dropout() >= 0 && options.dropout() <= 1, name,
                    "dropout must be from 0 to 1, but it is ", options.dropout());
  SPOOLGRAD_REQUIRE(projection_of(options) >= 0 && projection_of(options) < options.hidden_size(),
                    name, "proj_size must be 0 or a size below hidden_size ", options.hidden_size(),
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
  SPOOLGRAD_REQUIRE(rank == 2 || rank == 3, name, "the input must be ",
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

/// Runs all layers. Returns the output and the final state, whose cell only an LSTM has.
std::tuple<Tensor, Tensor, Tensor> run_stack(const auto& options,
                                             const OrderedDict<std::string, Tensor>& parameters,
                                             bool training, const Tensor& input,
                                             const Tensor& hidden, const Tensor& cell) {
  check_inputs(options, input, hidden, cell);
  const bool is_single = input.dim() == 2;
  Tensor sequence = is_single               ? input.unsqueeze(1)
                    : options.batch_first() ? input.transpose(0, 1)
                                            : input;
  std::vector<Tensor> hiddens, cells;
  R pass = kind_of(options);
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
      const R::Results results =
          run_pass(pass,
                   {sequence, initial_state(hidden, index), initial_state(cell, index),
                    parameter("weight_ih"), parameter("weight_hh"),
                    parameter("bias_ih", options.bias()), parameter("bias_hh", options.bias()),
                    parameter("weight_hr", projection_of(options) > 0)},
                   carried);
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

/// The same for lstm() and gru(), whose sizes follow from the parameters in their list.
template <class Options>
std::tuple<Tensor, Tensor, Tensor> run_listed(Options options, TensorList listed, bool training,
                                              const Tensor& input, const Tensor& hidden,
                                              const Tensor& cell) {
  const R kind = kind_of(options);
  std::vector<const char*> roles = {"weight_ih", "weight_hh"};
  if (options.bias()) roles.insert(roles.end(), {"bias_ih", "bias_hh"});
  if (projection_of(options) > 0) roles.push_back("weight_hr");
  const int64_t each = std::ssize(roles) * directions_of(options);
  SPOOLGRAD_REQUIRE(!listed.empty() && std::ssize(listed) % each == 0 &&
                        std::ssize(listed) / each == options.num_layers(),
                    kind.name, "expected ", each, " parameters for each of ", options.num_layers(),
                    " layers, but got ", listed.size());

  OrderedDict<std::string, Tensor> parameters;
  for (const Tensor& parameter : listed) {
    const size_t position = parameters.size(), pass = position / roles.size();
    const std::string name =
        parameter_name(roles[position % roles.size()], static_cast<int64_t>(position) / each,
                       options.bidirectional() && pass % 2 == 1);
    SPOOLGRAD_REQUIRE(parameter.defined(), kind.name, name, " is undefined");
    parameters.insert(name, parameter);
  }
  SPOOLGRAD_REQUIRE(listed[0].dim() == 2, kind.name, "weight_ih_l0 must be a matrix, not ",
                    listed[0].sizes());
  options.input_size(listed[0].size(1))
      .hidden_size(listed[0].size(0) / kernels::gates_of(kind.cell));
  check_options(options);
  return run_stack(options, parameters, training, input, hidden, cell);
}

}  // namespace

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
  this->built_options_ = nn::values_of(fixed_layer_options(options));
  reset_parameters();
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::reset_parameters() {
  nn::reset_uniform(this->parameters(false), options.hidden_size());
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
  nn::check_fixed(*this, this->built_options_, fixed_layer_options(options));
  check_options(options);
  return run_stack(options, this->parameters_, this->is_training(), input, hidden, cell);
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

namespace spoolgrad {

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, TensorList hx, TensorList params,
                                        bool has_biases, int64_t num_layers, double dropout,
                                        bool train, bool bidirectional, bool batch_first) {
  SPOOLGRAD_REQUIRE(
      hx.size() == 2 && hx[0].defined() && hx[1].defined() && hx[0].dim() > 0 && hx[1].dim() > 0,
      "lstm", "hx must be two tensors, the hidden state and the cell");
  auto options = nn::LSTMOptions(0, 0).bias(has_biases).num_layers(num_layers).dropout(dropout);
  options.bidirectional(bidirectional).batch_first(batch_first);
  if (hx[0].size(-1) != hx[1].size(-1)) options.proj_size(hx[0].size(-1));
  return detail::run_listed(options, params, train, input, hx[0], hx[1]);
}

std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& hx, TensorList params,
                               bool has_biases, int64_t num_layers, double dropout, bool train,
                               bool bidirectional, bool batch_first) {
  SPOOLGRAD_REQUIRE(hx.defined(), "gru", "hx is undefined; to start afresh, pass zeros");
  auto options = nn::GRUOptions(0, 0).bias(has_biases).num_layers(num_layers).dropout(dropout);
  options.bidirectional(bidirectional).batch_first(batch_first);
  return nn::without_cell(detail::run_listed(options, params, train, input, hx, {}));
}

}  // namespace spoolgrad
