#include <spoolgrad/nn/extra/recurrent_functions.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>

#include "core/src/dtypes.h"
#include "nn/src/extra/sequences/packing.h"
#include "nn/src/modules/recurrent_common.h"
#include "nn/src/modules/recurrent_stack.h"

// Recurrent layers on packed sequences. While no sequence ends, the packed rows are a plain
// [time, batch, features] tensor. So each such segment is one call of the fused layer, and between
// two segments the state loses the sequences that have ended, or in reverse gains those that begin.

namespace spoolgrad::detail {
namespace {

using nn::utils::rnn::PackedSequence;

struct Segment {
  int64_t steps, batch;
};

std::vector<Segment> segments_of(const Packing& packing) {
  std::vector<Segment> segments;
  for (const int64_t count : packing.counts) {
    if (segments.empty() || segments.back().batch != count) segments.push_back({0, count});
    ++segments.back().steps;
  }
  return segments;
}

/// The hidden state or the cell on its way through the segments.
class PackedState {
 public:
  /// `initial` has a row for each sequence, or is undefined for zeros.
  explicit PackedState(Tensor initial) : initial_(std::move(initial)) {}

  /// The state that a segment of `batch` sequences starts from.
  Tensor enter(int64_t batch) {
    if (!current_.defined()) return initial_.defined() ? initial_.narrow(0, 0, batch) : initial_;
    const int64_t before = current_.size(0);
    if (batch < before) {
      const std::vector<Tensor> parts = current_.split_with_sizes({batch, before - batch});
      ended_.push_back(parts[1]);
      return parts[0];
    }
    if (!initial_.defined()) return constant_pad_nd(current_, {0, 0, 0, batch - before});
    return cat({current_, initial_.narrow(0, before, batch - before)});
  }
  void leave(Tensor state) { current_ = std::move(state); }

  /// The state of each sequence after its last step.
  Tensor last() const {
    if (ended_.empty()) return current_;
    std::vector<Tensor> parts = {current_};
    parts.insert(parts.end(), ended_.rbegin(), ended_.rend());
    return cat(parts);
  }

 private:
  Tensor initial_, current_;
  /// The shortest sequences first.
  std::vector<Tensor> ended_;
};

/// A Recurrence whose sequence and output are packed rows.
struct PackedPass {
  using R = Recurrence;

  /// 16-bit arguments are widened once, so that the state is not rounded between segments.
  R::Results run(R::Arguments arguments) const {
    const ScalarType dtype = arguments[R::kSequence].dtype();
    const auto agrees = [&](const Tensor& x) { return !x.defined() || x.dtype() == dtype; };
    if (std::ranges::all_of(arguments, agrees)) {
      for (Tensor& x : arguments) x = x.defined() ? x.to(compute_dtype(dtype)) : x;
    }
    R::Results results = run_segments(std::move(arguments));
    for (Tensor& result : results) result = result.to(dtype);
    return results;
  }

  R::Results run_segments(R::Arguments arguments) const {
    std::vector<int64_t> rows;
    rows.reserve(segments.size());
    for (const Segment& segment : segments) rows.push_back(segment.steps * segment.batch);
    const std::vector<Tensor> inputs = arguments[R::kSequence].split_with_sizes(rows);
    std::vector<Tensor> outputs(segments.size());
    const bool has_cell = recurrence.cell == kernels::Cell::kLstm;
    PackedState hidden(arguments[R::kHidden]), cell(arguments[R::kCell]);
    for (int64_t turn = 0; turn < std::ssize(segments); ++turn) {
      const int64_t i = recurrence.time_of(turn, std::ssize(segments));
      const auto [steps, batch] = segments[i];
      arguments[R::kSequence] = inputs[i].unflatten(0, {steps, batch});
      arguments[R::kHidden] = hidden.enter(batch);
      if (has_cell) arguments[R::kCell] = cell.enter(batch);
      const R::Results results = recurrence.run(arguments);
      outputs[i] = results[R::kOutput].flatten(0, 1);
      hidden.leave(results[R::kLastHidden]);
      if (has_cell) cell.leave(results[R::kLastCell]);
    }
    R::Results results = {outputs.size() == 1 ? outputs[0] : cat(outputs), hidden.last()};
    if (has_cell) results.push_back(cell.last());
    return results;
  }

  const Recurrence& recurrence;
  const std::vector<Segment>& segments;
};

Tensor reordered(const Tensor& state, const Tensor& order) {
  return state.defined() && order.defined() ? state.index_select(1, order) : state;
}

RecurrentStack::Results run_packed(const RecurrentStack& layers, const PackedSequence& input,
                                   const Tensor& hidden, const Tensor& cell = {}) {
  SPOOLGRAD_REQUIRE(input.data().dim() == 2, recurrence_of(layers.options.mode()).name,
                    "packed data must be [rows, features], not ", input.data().sizes());
  const std::vector<Segment> segments = segments_of(Packing::of(input));
  layers.check(input.data(), segments[0].batch, hidden, cell);
  const auto run_one = [&](const Recurrence& pass, const Recurrence::Arguments& arguments,
                           std::optional<Recurrence::Argument> carried) {
    return run_pass(PackedPass{pass, segments}, arguments, carried);
  };
  const auto [output, last_hidden, last_cell] =
      layers.run(input.data(), /*is_batched=*/true, reordered(hidden, input.sorted_indices()),
                 reordered(cell, input.sorted_indices()), run_one);
  return {output, reordered(last_hidden, input.unsorted_indices()),
          reordered(last_cell, input.unsorted_indices())};
}

/// forward_with_packed_input of a layer that has no cell.
std::tuple<PackedSequence, Tensor> forward_packed(const nn::Module& module,
                                                  const RecurrentStack& layers,
                                                  const PackedSequence& input, const Tensor& hx) {
  const auto [output, hidden] = module.run_forward(
      std::tie(input.data(), hx), [&] { return without_cell(run_packed(layers, input, hx)); });
  return {input.with_data(output), hidden};
}

}  // namespace
}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

std::tuple<utils::rnn::PackedSequence, Tensor> RNNImpl::forward_with_packed_input(
    const utils::rnn::PackedSequence& packed_input, const Tensor& hx) {
  return detail::forward_packed(*this, {checked_options(), parameters_, is_training()},
                                packed_input, hx);
}

std::tuple<utils::rnn::PackedSequence, Tensor> GRUImpl::forward_with_packed_input(
    const utils::rnn::PackedSequence& packed_input, const Tensor& hx) {
  return detail::forward_packed(*this, {checked_options(), parameters_, is_training()},
                                packed_input, hx);
}

std::tuple<utils::rnn::PackedSequence, std::tuple<Tensor, Tensor>>
LSTMImpl::forward_with_packed_input(const utils::rnn::PackedSequence& packed_input,
                                    const std::optional<std::tuple<Tensor, Tensor>>& hx_opt) {
  const auto [output, hidden, cell] = run_forward(std::tie(packed_input.data(), hx_opt), [&] {
    const auto [first_hidden, first_cell] = hx_opt.value_or(std::tuple<Tensor, Tensor>());
    return detail::run_packed({checked_options(), parameters_, is_training()}, packed_input,
                              first_hidden, first_cell);
  });
  return {packed_input.with_data(output), {hidden, cell}};
}

}  // namespace spoolgrad::nn

namespace spoolgrad {

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& data, const Tensor& batch_sizes,
                                        TensorList hx, TensorList params, bool has_biases,
                                        int64_t num_layers, double dropout, bool train,
                                        bool bidirectional) {
  const detail::ListedLayers layers("lstm", kLSTM, hx, params, has_biases, num_layers, dropout,
                                    bidirectional);
  return detail::run_packed(layers.stack(train), detail::PackedSequence(data, batch_sizes), hx[0],
                            hx[1]);
}

#define SPOOLGRAD_PACKED_FUNCTION(name, mode)                                                      \
  std::tuple<Tensor, Tensor> name(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx, \
                                  TensorList params, bool has_biases, int64_t num_layers,          \
                                  double dropout, bool train, bool bidirectional) {                \
    const detail::ListedLayers layers(#name, mode, hx, params, has_biases, num_layers, dropout,    \
                                      bidirectional);                                              \
    return detail::without_cell(                                                                   \
        detail::run_packed(layers.stack(train), detail::PackedSequence(data, batch_sizes), hx));   \
  }
SPOOLGRAD_PACKED_FUNCTION(gru, kGRU)
SPOOLGRAD_PACKED_FUNCTION(rnn_tanh, kRNN_TANH)
SPOOLGRAD_PACKED_FUNCTION(rnn_relu, kRNN_RELU)
#undef SPOOLGRAD_PACKED_FUNCTION

}  // namespace spoolgrad
