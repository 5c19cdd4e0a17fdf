#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

Tensors flat(const std::tuple<Tensor, std::tuple<Tensor, Tensor>>& results) {
  const auto& [output, state] = results;
  return {output, std::get<0>(state), std::get<1>(state)};
}

Tensors flat(const std::tuple<Tensor, Tensor, Tensor>& results) {
  return {std::get<0>(results), std::get<1>(results), std::get<2>(results)};
}

// The second step's state depends on the weights that it meets again.
Tensor two_steps(const nn::GRUCell& cell, const Tensor& x) {
  return cell.ptr()->forward(x, cell.ptr()->forward(x));
}

void add_recurrent_layer_rows(Rows& rows) {
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    return rows.add(name, inputs, call).only(kFloats);
  };
  const Input few = sample({3, 2, 2});
  const Input deep_state = sample({4, 2, 3});
  add("RNN", {sample({4, kN, 2}), nudges()}, CALL(MODULE(nn::RNN(2, 3))(x)));
  add("RNN/relu", {few, nudges(), sample({1, 2, 3}).optional()},
      CALL(MODULE(nn::RNN(nn::RNNOptions(2, 3).nonlinearity(torch::kReLU).bias(false)))(x, z)));
  add("GRU", {sample({4, kN, 2}), nudges()}, CALL(MODULE(nn::GRU(2, 3))(x)));
  add("GRU/deep", {few, nudges(), deep_state.optional()},
      CALL(MODULE(nn::GRU(nn::GRUOptions(2, 3).num_layers(2).bidirectional(true)))(x, z)));
  add("LSTM", {sample({4, kN, 2}), nudges()}, CALL(flat(MODULE(nn::LSTM(2, 3))(x))));
  add("LSTM/deep", {sample({2, 2, 2}), nudges(), deep_state.optional(), deep_state.optional()},
      CALL(flat(MODULE(nn::LSTM(nn::LSTMOptions(2, 3).num_layers(2).bidirectional(true).batch_first(
          true)))(x, std::tuple(z, w)))));
  add("LSTM/projected",
      {sample({4, 1, 2}), nudges(), sample({2, 1, 2}).optional(), sample({2, 1, 3}).optional()},
      CALL(flat(MODULE(nn::LSTM(nn::LSTMOptions(2, 3).proj_size(2).bidirectional(true)))(
          x, std::tuple(z, w)))));
  add("LSTM/last_cell_alone", {few, nudges()},
      CALL(flat(MODULE(nn::LSTM(nn::LSTMOptions(2, 19).bias(false)))(x))[2]));
  add("LSTM/no_steps", {sample({0, 2, 2}), nudges()}, CALL(flat(MODULE(nn::LSTM(2, 3))(x))));
  add("GRU/dropout", {few, nudges()},
      CALL(MODULE(nn::GRU(nn::GRUOptions(2, 3).num_layers(2).dropout(0.4)))(x)));
  const auto wide = sample({2, 2, 3}), narrow = sample({2, 2, 2});
  add("lstm", {few, nudges(), narrow, wide},
      CALL(flat(torch::lstm(
          x, {z, w},
          MODULE(nn::LSTM(nn::LSTMOptions(2, 3).proj_size(2).bidirectional(true)))->parameters(),
          true, 1, 0, false, true, false))))
      .no_replay();
  add("gru", {sample({2, 3, 2}), nudges(), wide},
      CALL(torch::gru(x, z,
                      MODULE(nn::GRU(nn::GRUOptions(2, 3).num_layers(2).bias(false)))->parameters(),
                      false, 2, 0, false, false, true)))
      .no_replay();
}

void add_cell_rows(Rows& rows) {
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    rows.add(name, inputs, call).only(kFloats);
  };
  const Input batch = sample({kN, 2});
  const Input state = sample({kN, 3}).optional();
  add("RNNCell", {batch, nudges(), state}, CALL(MODULE(nn::RNNCell(2, 3))(x, z)));
  add("RNNCell/single", {sample({2}), nudges(), sample({3}).optional()},
      CALL(MODULE(nn::RNNCell(nn::RNNCellOptions(2, 3).nonlinearity(torch::kReLU).bias(false)))(
          x, z)));
  add("GRUCell", {batch, nudges(), state}, CALL(MODULE(nn::GRUCell(2, 3))(x, z)));
  add("GRUCell/two_steps", {sample({2, 2}), nudges()},
      CALL(two_steps(MODULE(nn::GRUCell(2, 3)), x)));
  add("LSTMCell", {batch, nudges(), state, state},
      CALL(MODULE(nn::LSTMCell(2, 3))(x, std::tuple(z, w))));
  add("LSTMCell/single", {sample({2}), nudges(), sample({3}).optional(), sample({3}).optional()},
      CALL(MODULE(nn::LSTMCell(2, 3))(x, std::tuple(z, w))));
}

}  // namespace

void add_recurrent_rows(Rows& rows) {
  add_recurrent_layer_rows(rows);
  add_cell_rows(rows);
}

}  // namespace table
