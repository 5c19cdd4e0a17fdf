#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

namespace rnn = nn::utils::rnn;

// Unsorted, with a tie, and with segments of one step and of two.
Tensor uneven_lengths() { return torch::tensor({1, 4, 2, 4}); }

rnn::PackedSequence packed_unevenly(const Tensor& x) {
  return rnn::pack_padded_sequence(x, uneven_lengths(), false, false);
}

// Batch sizes and lengths stay on the CPU, but a row's results must be on its device.
Tensors parts_of_packed(const rnn::PackedSequence& packed) {
  Tensors parts = {packed.data(), packed.batch_sizes().to(packed.data().device())};
  if (packed.sorted_indices().defined()) {
    parts.insert(parts.end(), {packed.sorted_indices(), packed.unsorted_indices()});
  }
  return parts;
}

Tensors on_one_device(const std::tuple<Tensor, Tensor>& results) {
  const auto& [data, counts] = results;
  return {data, counts.to(data.device())};
}

Tensors with_state(const std::tuple<rnn::PackedSequence, Tensor>& results) {
  return {std::get<0>(results).data(), std::get<1>(results)};
}

Tensors with_state(const std::tuple<rnn::PackedSequence, std::tuple<Tensor, Tensor>>& results) {
  const auto& [output, state] = results;
  return {std::get<0>(rnn::pad_packed_sequence(output)), std::get<0>(state), std::get<1>(state)};
}

Tensors with_state(const std::tuple<Tensor, Tensor, Tensor>& results) {
  return {std::get<0>(results), std::get<1>(results), std::get<2>(results)};
}

void add_packing_rows(Rows& rows) {
  // The host works out the indices, so a GPU cannot replay these. packed_sequence_test.cpp replays
  // them on the CPU.
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    return rows.add(name, inputs, call).only("bool, i64, f32, f64, c64").no_replay();
  };
  add("pack_padded_sequence", {sample({5, 4, 2})}, CALL(parts_of_packed(packed_unevenly(x))));
  add("pack_padded_sequence/batch_first", {sample({3, 3})},
      CALL(parts_of_packed(rnn::pack_padded_sequence(x, torch::tensor({3, 1, 1}), true))));
  add("pack_sequence", {sample({2, 2}), sample({3, 2}), sample({1, 2})},
      CALL(parts_of_packed(rnn::pack_sequence({x, y, z}, false))));
  add("pad_packed_sequence", {sample({4, 4, 2})},
      CALL(on_one_device(rnn::pad_packed_sequence(packed_unevenly(x)))));
  add("pad_packed_sequence/longer", {sample({2}), sample({3})},
      CALL(on_one_device(rnn::pad_packed_sequence(rnn::pack_sequence({x, y}, false), true, 1, 5))));
  add("PackedSequence", {sample({6, 2}), indices({3}, {1, 2, 0}).optional()},
      CALL(on_one_device(
          rnn::pad_packed_sequence(rnn::PackedSequence(x, torch::tensor({3, 2, 1}), y)))))
      .on_host();
  add("_pack_padded_sequence", {sample({3, 2, 2})},
      CALL(on_one_device(torch::_pack_padded_sequence(x, torch::tensor({3, 2}), false))));
  add("_pad_packed_sequence", {sample({5, 2})},
      CALL(on_one_device(torch::_pad_packed_sequence(x, torch::tensor({2, 2, 1}), true, 1, -1))));
  rows.add("invert_permutation", {indices({5}, {3, 0, 4, 2, 1})},
           CALL(rnn::invert_permutation(x.contiguous())))
      .only("i64");
}

void add_packed_layer_rows(Rows& rows) {
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    return rows.add(name, inputs, call).only(kFloats);
  };
  const Input batch = sample({4, 4, 1});
#define PACKED(layer, ...) \
  CALL(with_state(         \
      MODULE(layer)->forward_with_packed_input(packed_unevenly(x) __VA_OPT__(, ) __VA_ARGS__)))
  add("RNN/packed", {batch, nudges(), sample({2, 4, 2}).optional()},
      PACKED(nn::RNN(nn::RNNOptions(1, 2).bidirectional(true).batch_first(true)), z));
  add("GRU/packed", {batch, nudges()},
      PACKED(nn::GRU(nn::GRUOptions(1, 2).num_layers(2).bidirectional(true))));
  add("GRU/packed_dropout", {batch, nudges()},
      PACKED(nn::GRU(nn::GRUOptions(1, 2).num_layers(2).dropout(0.4))));
  add("LSTM/packed", {batch, nudges()},
      PACKED(nn::LSTM(nn::LSTMOptions(1, 2).bidirectional(true).bias(false))));
  add("LSTM/packed_projected",
      {batch, nudges(), sample({4, 4, 1}).optional(), sample({4, 4, 2}).optional()},
      PACKED(nn::LSTM(nn::LSTMOptions(1, 2).proj_size(1).num_layers(2).bidirectional(true)),
             std::tuple(z, w)));
#undef PACKED
  add("GRU/packed_evenly", {sample({2, 2}), nudges()},
      CALL(with_state(
          MODULE(nn::GRU(2, 2))->forward_with_packed_input(rnn::pack_sequence({x, -x})))));

  const Input data = sample({5, 3}), state = sample({1, 2, 2});
  const Input from_input = sample({2, 3}), from_state = sample({2, 2});
#define ONE_LAYER {z, w}, false, 1, 0, false, false
  add("lstm/packed", {data, state, sample({8, 3}), sample({8, 2})},
      CALL(with_state(torch::lstm(x, torch::tensor({2, 2, 1}), {y, y.flip(1)}, ONE_LAYER))));
  add("gru/packed", {data, state, sample({6, 3}), sample({6, 2})},
      CALL(torch::gru(x, torch::tensor({2, 2, 1}), y, ONE_LAYER)));
  add("rnn_tanh/packed", {data, state, from_input, from_state},
      CALL(torch::rnn_tanh(x, torch::tensor({2, 2, 1}), y, ONE_LAYER)));
  add("rnn_relu/packed", {data, state, from_input, from_state},
      CALL(torch::rnn_relu(x, torch::tensor({2, 2, 1}), y, ONE_LAYER)));
  add("rnn_tanh", {sample({3, 2, 3}), state, from_input, from_state},
      CALL(torch::rnn_tanh(x, y, ONE_LAYER, false)));
  add("rnn_relu", {sample({2, 3, 3}), state, from_input, from_state},
      CALL(torch::rnn_relu(x, y, ONE_LAYER, true)));
#undef ONE_LAYER

  const Input step = sample({2, 3}), hidden = sample({2, 2});
  add("lstm_cell", {step, hidden, sample({8, 3}), sample({8, 2})},
      CALL(torch::lstm_cell(x, {y, y.flip(0)}, z, w, z.select(1, 0), w.select(1, 0))));
  add("gru_cell", {step, hidden, sample({6, 3}), sample({6, 2})},
      CALL(torch::gru_cell(x, y, z, w)));
  add("rnn_tanh_cell", {step, hidden, step, hidden}, CALL(torch::rnn_tanh_cell(x, y, z, w, w[0])));
  add("rnn_relu_cell", {step, hidden, step, hidden},
      CALL(torch::rnn_relu_cell(x, y, z, w, {}, w[0])));
}

nn::TransformerDecoderLayerOptions small_decoder_layer() {
  return nn::TransformerDecoderLayerOptions(4, 2).dim_feedforward(3).dropout(0);
}

nn::TransformerDecoder small_decoder() {
  const nn::AnyModule norm(nn::LayerNorm(nn::LayerNormOptions({4})));
  return nn::TransformerDecoder(nn::TransformerDecoderOptions(small_decoder_layer(), 2).norm(norm));
}

nn::TransformerDecoder redrawn(nn::TransformerDecoder decoder) {
  decoder->reset_parameters();
  return decoder;
}

nn::TransformerOptions small_transformer() {
  return nn::TransformerOptions(4, 2, 1, 2).dim_feedforward(3).dropout(0);
}

nn::Transformer with_custom_halves() {
  const nn::TransformerEncoderLayer encoder(
      nn::TransformerEncoderLayerOptions(4, 1).dim_feedforward(2).dropout(0));
  const nn::TransformerDecoderLayer decoder(small_decoder_layer());
  return nn::Transformer(small_transformer()
                             .custom_encoder(nn::AnyModule(encoder))
                             .custom_decoder(nn::AnyModule(decoder)));
}

Tensor later_positions(int64_t size, const torch::TensorOptions& options) {
  return nn::TransformerImpl::generate_square_subsequent_mask(size).to(options.device());
}

void add_decoder_rows(Rows& rows) {
  using Layer = nn::TransformerDecoderLayer;
  const Input target = sample({2, 2, 4}), source = sample({3, 2, 4});
  const Input padding = values({2, 3}, {0, 0, 1, 0, 1, 1}).as(torch::kBool);
  rows.add("TransformerDecoderLayer", {target, nudges(), source, sample({2, 3}).optional()},
           CALL(MODULE(Layer(small_decoder_layer().activation(torch::kGELU)))(
               x, z, later_positions(2, options), w)))
      .only(kFloats);
  rows.add("TransformerDecoder", {source, nudges(), target, padding},
           CALL(MODULE(small_decoder())(x, z, Tensor(), Tensor(), w, w.narrow(1, 0, 2))))
      .only("f32");
  rows.add("TransformerDecoder/drawn_again", {target, nudges(), source},
           CALL(MODULE(redrawn(small_decoder()))(x, z)))
      .only("f32");
  rows.add("Transformer", {sample({2, 1, 4}), nudges(), sample({2, 1, 4})},
           CALL(MODULE(nn::Transformer(small_transformer().activation(torch::kGELU)))(x, z)))
      .only(kFloats);
  rows.add("Transformer/masks", {source, nudges(), target, padding},
           CALL(MODULE(nn::Transformer(small_transformer()))(
               x, z, later_positions(3, options), later_positions(2, options), x.select(2, 0).t(),
               w, w.narrow(1, 0, 2), w.flip(0))))
      .only("f32");
  rows.add("Transformer/custom", {source, nudges(), target},
           CALL(MODULE(with_custom_halves())(x, z)))
      .only("f32");
  rows.add("Transformer/subsequent_mask", {}, CALL(later_positions(3, options).exp())).only("f32");
}

Tensor weighted_by_list(const Tensor& x, const Tensor& y) {
  const nn::ParameterList list =
      MODULE(nn::ParameterList(torch::full({3}, 0.5), torch::ones({2, 1})));
  return x * list->at(0) + list->at(1);
}

Tensor weighted_by_dict(const Tensor& x, const Tensor& y) {
  const nn::ParameterDict dict = MODULE(nn::ParameterDict(torch::OrderedDict<std::string, Tensor>{
      {"scale", torch::rand({3})}, {"shift", torch::rand({2, 1})}}));
  return x * dict->get("scale") + dict->get("shift");
}

}  // namespace

void add_sequences_rows(Rows& rows) {
  add_packing_rows(rows);
  add_packed_layer_rows(rows);
  add_decoder_rows(rows);
  rows.add("ParameterList", {sample({2, 3}), nudges()}, CALL(weighted_by_list(x, y))).only(kFloats);
  rows.add("ParameterDict", {sample({2, 3}), nudges()}, CALL(weighted_by_dict(x, y))).only(kFloats);
}

}  // namespace table
