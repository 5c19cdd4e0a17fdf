#include <spoolgrad/nn/functional/recurrent.h>
#include <spoolgrad/nn/modules/recurrent.h>
#include <spoolgrad/ops/creation.h>

#include <ostream>
#include <string>

#include "core/src/log.h"
#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"
#include "nn/src/modules/recurrent_common.h"
#include "nn/src/modules/recurrent_stack.h"

namespace spoolgrad::detail {
namespace {

RNNOptionsBase with_shared(RecurrentMode mode, const auto& options) {
  return RNNOptionsBase(mode, options.input_size(), options.hidden_size())
      .bias(options.bias())
      .num_layers(options.num_layers())
      .batch_first(options.batch_first())
      .dropout(options.dropout())
      .bidirectional(options.bidirectional());
}

RNNOptionsBase base_of(const nn::RNNOptions& options) {
  return options.nonlinearity() == kReLU ? with_shared(kRNN_RELU, options)
                                         : with_shared(kRNN_TANH, options);
}
RNNOptionsBase base_of(const nn::LSTMOptions& options) {
  return with_shared(kLSTM, options).proj_size(options.proj_size());
}
RNNOptionsBase base_of(const nn::GRUOptions& options) { return with_shared(kGRU, options); }

auto fixed_layer_options(const RNNOptionsBase& options) {
  return std::array{SPOOLGRAD_FIXED(input_size), SPOOLGRAD_FIXED(hidden_size),
                    SPOOLGRAD_FIXED(proj_size)};
}

}  // namespace

template <class Derived, class Options>
RecurrentLayers<Derived, Options>::RecurrentLayers(const Options& chosen)
    : options(chosen), options_base(base_of(chosen)), first_options_(options_base) {
  RecurrentLayers::reset();
  if (options.dropout() > 0 && options.num_layers() == 1) {
    warn(str(recurrence_of(options_base.mode()).name,
             ": dropout acts between layers, so with one layer it does nothing"));
  }
}

template <class Derived, class Options>
RNNOptionsBase RecurrentLayers<Derived, Options>::merged_options() const {
  RNNOptionsBase merged = base_of(options);
#define SPOOLGRAD_MERGE(name) \
  if (options_base.name() != first_options_.name()) merged.name(options_base.name())
  SPOOLGRAD_MERGE(mode);
  SPOOLGRAD_MERGE(input_size);
  SPOOLGRAD_MERGE(hidden_size);
  SPOOLGRAD_MERGE(bias);
  SPOOLGRAD_MERGE(num_layers);
  SPOOLGRAD_MERGE(batch_first);
  SPOOLGRAD_MERGE(dropout);
  SPOOLGRAD_MERGE(bidirectional);
  SPOOLGRAD_MERGE(proj_size);
#undef SPOOLGRAD_MERGE
  return merged;
}

template <class Derived, class Options>
RNNOptionsBase RecurrentLayers<Derived, Options>::checked_options() const {
  const RNNOptionsBase now = merged_options();
  nn::check_fixed(*this, this->built_options_, fixed_layer_options(now));
  const Recurrence built = recurrence_of(first_options_.mode());
  SPOOLGRAD_REQUIRE(
      kernels::gates_of(recurrence_of(now.mode()).cell) == kernels::gates_of(built.cell),
      built.name, "its parameters do not fit the mode ", now.mode(),
      "; make a new module of that kind");
  check_layer_options(now);
  return now;
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::reset() {
  const RNNOptionsBase now = merged_options();
  const int64_t rows = weight_rows(recurrence_of(now.mode()), now);
  check_layer_options(now);
  const int64_t outputs = output_size_of(now);
  for (int64_t layer = 0; layer < now.num_layers(); ++layer) {
    const int64_t inputs = layer == 0 ? now.input_size() : outputs * directions_of(now);
    for (int64_t direction = 0; direction < directions_of(now); ++direction) {
      const auto add = [&](const char* role, IntArrayRef sizes) {
        this->register_parameter(parameter_name(role, layer, direction == 1), empty(sizes));
      };
      add("weight_ih", {rows, inputs});
      add("weight_hh", {rows, outputs});
      if (now.bias()) add("bias_ih", {rows});
      if (now.bias()) add("bias_hh", {rows});
      if (now.proj_size() > 0) add("weight_hr", {outputs, now.hidden_size()});
    }
  }
  this->built_options_ = nn::values_of(fixed_layer_options(now));
  reset_parameters();
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::reset_parameters() {
  nn::reset_uniform(this->parameters(false), merged_options().hidden_size());
}

template <class Derived, class Options>
void RecurrentLayers<Derived, Options>::pretty_print(std::ostream& out) const {
  const RNNOptionsBase now = merged_options();
  out << str(recurrence_of(now.mode()).name, "(input_size=", now.input_size(),
             ", hidden_size=", now.hidden_size(), ", num_layers=", now.num_layers(), std::boolalpha,
             ", bias=", now.bias(), ", batch_first=", now.batch_first(),
             ", dropout=", now.dropout(), ", bidirectional=", now.bidirectional());
  if (now.mode() == kRNN_RELU) out << ", nonlinearity=kReLU";
  if (now.proj_size() > 0) out << str(", proj_size=", now.proj_size());
  out << ')';
}

template <class Derived, class Options>
std::tuple<Tensor, Tensor, Tensor> RecurrentLayers<Derived, Options>::run_layers(
    const Tensor& input, const Tensor& hidden, const Tensor& cell) const {
  return RecurrentStack{checked_options(), this->parameters_, this->is_training()}.run_padded(
      input, hidden, cell);
}

template class RecurrentLayers<nn::RNNImpl, nn::RNNOptions>;
template class RecurrentLayers<nn::LSTMImpl, nn::LSTMOptions>;
template class RecurrentLayers<nn::GRUImpl, nn::GRUOptions>;

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {
namespace {

using Pair = std::tuple<Tensor, Tensor>;
using detail::without_cell;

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
  const detail::ListedLayers layers("lstm", kLSTM, hx, params, has_biases, num_layers, dropout,
                                    bidirectional);
  return layers.stack(train, batch_first).run_padded(input, hx[0], hx[1]);
}

std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& hx, TensorList params,
                               bool has_biases, int64_t num_layers, double dropout, bool train,
                               bool bidirectional, bool batch_first) {
  const detail::ListedLayers layers("gru", kGRU, hx, params, has_biases, num_layers, dropout,
                                    bidirectional);
  return detail::without_cell(layers.stack(train, batch_first).run_padded(input, hx, {}));
}

}  // namespace spoolgrad
