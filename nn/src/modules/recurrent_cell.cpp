#include <spoolgrad/nn/modules/recurrent_cell.h>
#include <spoolgrad/ops/creation.h>

#include <ostream>
#include <type_traits>

#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"
#include "nn/src/modules/recurrent_common.h"

namespace spoolgrad::detail {
namespace {

template <class Derived, class Options>
Recurrence kind_of(const Options& options) {
  if constexpr (std::is_same_v<Derived, nn::RNNCellImpl>) {
    const bool is_relu = options.nonlinearity() == kReLU;
    return {"RNNCell", is_relu ? kernels::Cell::kRelu : kernels::Cell::kTanh};
  }
  if constexpr (std::is_same_v<Derived, nn::LSTMCellImpl>)
    return {"LSTMCell", kernels::Cell::kLstm};
  return {"GRUCell", kernels::Cell::kGru};
}

auto fixed_cell_options(const auto& options, const RNNCellOptionsBase& base) {
  return std::to_array<nn::FixedOption>({SPOOLGRAD_FIXED(input_size),
                                         SPOOLGRAD_FIXED(hidden_size),
                                         SPOOLGRAD_FIXED(bias),
                                         {"input_size", base.input_size()},
                                         {"hidden_size", base.hidden_size()},
                                         {"bias", base.bias()},
                                         {"num_chunks", base.num_chunks()}});
}

}  // namespace

template <class Derived, class Options>
RecurrentCell<Derived, Options>::RecurrentCell(const Options& chosen)
    : options(chosen),
      options_base(chosen.input_size(), chosen.hidden_size(), chosen.bias(),
                   kernels::gates_of(kind_of<Derived>(chosen).cell)) {
  RecurrentCell::reset();
}

template <class Derived, class Options>
void RecurrentCell<Derived, Options>::reset() {
  const int64_t rows = weight_rows(kind_of<Derived>(options), options);
  weight_ih = this->register_parameter("weight_ih", empty({rows, options.input_size()}));
  weight_hh = this->register_parameter("weight_hh", empty({rows, options.hidden_size()}));
  bias_ih = nn::register_if(options.bias(), *this, "bias_ih", {rows});
  bias_hh = nn::register_if(options.bias(), *this, "bias_hh", {rows});
  this->built_options_ = nn::values_of(fixed_cell_options(options, options_base));
  reset_parameters();
}

template <class Derived, class Options>
void RecurrentCell<Derived, Options>::reset_parameters() {
  nn::reset_uniform(this->parameters(false), options.hidden_size());
}

template <class Derived, class Options>
void RecurrentCell<Derived, Options>::pretty_print(std::ostream& out) const {
  const Recurrence kind = kind_of<Derived>(options);
  out << str(kind.name, "(", options.input_size(), ", ", options.hidden_size(),
             options.bias() ? "" : ", bias=false",
             kind.cell == kernels::Cell::kRelu ? ", nonlinearity=kReLU" : "", ")");
}

template <class Derived, class Options>
std::tuple<Tensor, Tensor> RecurrentCell<Derived, Options>::run_step(const Tensor& input,
                                                                     const Tensor& hidden,
                                                                     const Tensor& cell) const {
  const Recurrence kind = kind_of<Derived>(options);
  nn::check_fixed(*this, this->built_options_, fixed_cell_options(options, options_base));
  Dims sizes = input.impl(kind.name).sizes;
  SPOOLGRAD_REQUIRE(sizes.size() == 1 || sizes.size() == 2, kind.name,
                    "the input must be [batch, features] or [features], not ", input.sizes());
  check_features(kind.name, input, options.input_size());
  sizes.back() = options.hidden_size();
  check_state(kind.name, "hidden", hidden, sizes, input);
  check_state(kind.name, "cell", cell, sizes, input);

  const bool is_single = input.dim() == 1;
  const auto batched = [&](const Tensor& x) {
    return is_single && x.defined() ? x.unsqueeze(0) : x;
  };
  const Recurrence::Results results =
      run_cell(kind, {batched(input).unsqueeze(0), batched(hidden), batched(cell), weight_ih,
                      weight_hh, bias_ih, bias_hh});
  const auto state = [&](size_t part) {
    if (part >= results.size()) return Tensor();
    return is_single ? results[part].squeeze(0) : results[part];
  };
  return {state(Recurrence::kLastHidden), state(Recurrence::kLastCell)};
}

template class RecurrentCell<nn::RNNCellImpl, nn::RNNCellOptions>;
template class RecurrentCell<nn::LSTMCellImpl, nn::LSTMCellOptions>;
template class RecurrentCell<nn::GRUCellImpl, nn::GRUCellOptions>;

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

Tensor RNNCellImpl::forward(const Tensor& input, const Tensor& hx) {
  return run_forward(std::tie(input, hx), [&] { return std::get<0>(run_step(input, hx, {})); });
}

std::tuple<Tensor, Tensor> LSTMCellImpl::forward(
    const Tensor& input, const std::optional<std::tuple<Tensor, Tensor>>& hx_opt) {
  return run_forward(std::tie(input, hx_opt), [&] {
    const auto [hidden, cell] = hx_opt.value_or(std::tuple<Tensor, Tensor>());
    return run_step(input, hidden, cell);
  });
}

Tensor GRUCellImpl::forward(const Tensor& input, const Tensor& hx) {
  return run_forward(std::tie(input, hx), [&] { return std::get<0>(run_step(input, hx, {})); });
}

}  // namespace spoolgrad::nn
