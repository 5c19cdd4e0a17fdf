#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using nn::utils::rnn::pack_padded_sequence;
using nn::utils::rnn::pack_sequence;
using nn::utils::rnn::PackedSequence;
using nn::utils::rnn::pad_packed_sequence;

TEST(PackedSequence, EachSequenceGivesWhatItGivesAlone) {
  manual_seed(0);
  const nn::LSTM net(nn::LSTMOptions(3, 5).num_layers(2).bidirectional(true).proj_size(4));
  net->to(kFloat64);
  std::vector<Tensor> sequences;
  for (int i = 0; i < 20; ++i) sequences.push_back(randn({1 + i * 7 % 11, 3}, kFloat64));
  const Tensor h0 = randn({4, 20, 4}, kFloat64), c0 = randn({4, 20, 5}, kFloat64);
  const auto [output, state] =
      net->forward_with_packed_input(pack_sequence(sequences, false), std::tuple(h0, c0));
  const auto [padded, lengths] = pad_packed_sequence(output, true);
  for (int i = 0; i < 20; ++i) {
    const auto [alone, last] = net(sequences[i], std::tuple(h0.select(1, i), c0.select(1, i)));
    EXPECT_TRUE(allclose(padded[i].narrow(0, 0, lengths[i].item<int64_t>()), alone, 0, 1e-12));
    EXPECT_TRUE(allclose(std::get<0>(state).select(1, i), std::get<0>(last), 0, 1e-12));
    EXPECT_TRUE(allclose(std::get<1>(state).select(1, i), std::get<1>(last), 0, 1e-12));
  }
}

TEST(PackedSequence, PaddingReachesNeitherResultsNorGradients) {
  const Tensor x = tensor({{1.0, 2.0}, {3.0, NAN}}).unsqueeze(2).requires_grad_();
  const nn::GRU net(nn::GRUOptions(1, 2).bidirectional(true));
  std::get<1>(net->forward_with_packed_input(pack_padded_sequence(x, tensor({2, 1}))))
      .sum()
      .backward();
  EXPECT_EQ(x.grad()[1][1].item<float>(), 0);
  EXPECT_TRUE(nn::utils::parameters_to_vector({x.grad(), net->parameters()[0].grad()})
                  .isfinite()
                  .all()
                  .item<bool>());
}

TEST(PackedSequence, SixteenBitStatesAreRoundedOnlyAtTheEnd) {
  manual_seed(0);
  const nn::GRU net(nn::GRUOptions(2, 3).bidirectional(true));
  net->to(kBFloat16);
  const PackedSequence input =
      pack_padded_sequence(randn({6, 3, 2}), tensor({6, 4, 1})).to(kBFloat16);
  const Tensor narrow_state = std::get<1>(net->forward_with_packed_input(input));
  net->to(kFloat32);
  EXPECT_SAME_BITS(narrow_state,
                   std::get<1>(net->forward_with_packed_input(input.to(kFloat32))).to(kBFloat16));
  EXPECT_ERROR(net->forward_with_packed_input(input), "GRU", "convert");

  const AutocastGuard autocast(kCPU, kBFloat16);
  const auto [output, state] = nn::LSTM(2, 3)->forward_with_packed_input(input.to(kFloat32));
  EXPECT_EQ(output.data().dtype(), kBFloat16);
}

TEST(PackedSequence, IsReplayedWhereTheLengthsAreFixed) {
  const nn::GRU net(2, 3);
  const auto step = [&](const Tensor& a, const Tensor& b) {
    const auto output = std::get<0>(net->forward_with_packed_input(pack_sequence({a, b}, false)));
    return std::get<0>(pad_packed_sequence(output));
  };
  const auto captured = capture_static(step);
  for (int i = 0; i < 8; ++i) {
    const Tensor a = randn({2, 2}), b = randn({3, 2});
    EXPECT_SAME_BITS(captured(a, b), step(a, b).detach());
  }
  EXPECT_GT(captured.replays(), 0);

  const auto with_lengths = capture_static([](const Tensor& x, const Tensor& lengths) {
    return pack_padded_sequence(x, lengths).data();
  });
  EXPECT_ERROR(with_lengths(ones({2, 2}), tensor({2, 1})), "pack_padded_sequence", "capture()");
}

TEST(PackedSequence, IndicesFollowTheDataAndCountsStay) {
  const PackedSequence packed = pack_sequence({ones({1}), ones({2})}, false);
  for (const Device device : test::devices()) {
    const PackedSequence moved = packed.to(TensorOptions(device).dtype(kInt32));
    EXPECT_EQ(moved.data().dtype(), kInt32);
    EXPECT_EQ(moved.is_cuda(), device.is_cuda());
    EXPECT_SAME_BITS(moved.unsorted_indices(), tensor({1, 0}).to(device));
    EXPECT_SAME_BITS(moved.batch_sizes(), tensor({2, 1}));
    EXPECT_SAME_BITS(std::get<1>(pad_packed_sequence(moved)), tensor({1, 2}));
    EXPECT_TRUE(moved.cpu().sorted_indices().is_cpu());
  }
  EXPECT_FALSE(nn::utils::rnn::invert_permutation({}).defined());
}

TEST(PackedSequence, BadInputIsExplained) {
  const Tensor x = ones({3, 2, 1});
  EXPECT_ERROR(pack_padded_sequence(x, tensor({1, 2})), "2 follows 1", "enforce_sorted = false");
  EXPECT_ERROR(pack_padded_sequence(x, tensor({4, 2})), "length is 4", "3 steps");
  EXPECT_ERROR(pack_padded_sequence(x, tensor({2, 0})), "sequence 1 has length 0");
  EXPECT_ERROR(pack_padded_sequence(x, tensor({2, 1}), true), "2 lengths", "3 sequences");
  EXPECT_ERROR(pack_padded_sequence(x, tensor({{2, 1}})), "lengths", "vector");
  EXPECT_ERROR(pack_padded_sequence(ones({0, 0}), ones({0})), "no sequences");
  EXPECT_ERROR(pack_sequence({}), "no sequences");
  EXPECT_ERROR(pack_sequence({ones({2, 1}), ones({1, 2})}), "pack_sequence", "first dimension");

  const Tensor rows = ones({3, 1}), counts = tensor({2, 1});
  EXPECT_ERROR(PackedSequence(rows, tensor({1, 2})), "batch_sizes", "never grow");
  EXPECT_ERROR(PackedSequence(rows, tensor({2, 2})), "3 rows");
  EXPECT_ERROR(PackedSequence(rows, counts, tensor({1, 1})), "once");
  EXPECT_ERROR(PackedSequence(rows, counts, tensor({0})), "1 indices for 2");
  EXPECT_ERROR(PackedSequence(rows, counts, tensor({1, 0}), tensor({0, 1})), "inverse");
  EXPECT_ERROR(nn::utils::rnn::invert_permutation(tensor({0, 0})), "invert_permutation", "once");

  const PackedSequence packed(rows, counts);
  EXPECT_ERROR(packed.with_data(ones({2})), "3 rows");
  EXPECT_ERROR(pad_packed_sequence(packed, false, 0, 1), "total_length is 1", "2 steps");
  EXPECT_ERROR(nn::GRU(2, 2)->forward_with_packed_input(packed), "GRU", "input_size is 2");
  EXPECT_ERROR(nn::GRU(1, 2)->forward_with_packed_input(packed, ones({1, 3, 2})), "[1, 2, 2]");
  EXPECT_ERROR(nn::RNN(1, 2)->forward_with_packed_input(packed.with_data(ones({3}))), "[rows, ");
}

TEST(RecurrentOptionsBase, ShowsTheOptionsAndHonoursChanges) {
  const nn::LSTM net(nn::LSTMOptions(2, 3).proj_size(1).num_layers(2));
  EXPECT_EQ(net->options_base.mode(), kLSTM);
  EXPECT_EQ(net->options_base.proj_size(), 1);
  EXPECT_EQ(nn::RNN(nn::RNNOptions(1, 1).nonlinearity(kReLU))->options_base.mode(), kRNN_RELU);

  const Tensor x = randn({4, 5, 2}), expected = std::get<0>(net(x)).transpose(0, 1);
  net->options_base.batch_first(true);
  EXPECT_CLOSE(std::get<0>(net(x.transpose(0, 1))), expected);
  EXPECT_CLOSE(std::get<0>(net->clone()->as<nn::LSTM>()->forward(x.transpose(0, 1))), expected);
  net->options_base.mode(kGRU);
  EXPECT_ERROR(net(x), "LSTM", "kGRU");
  net->options_base.hidden_size(4);
  EXPECT_ERROR(net(x), "hidden_size", "from 3 to 4");

  const nn::GRUCell cell(2, 3);
  EXPECT_EQ(cell->options_base.num_chunks(), 3);
  cell->options_base.bias(false);
  EXPECT_ERROR(cell(x[0]), "bias", "turned off");
}

}  // namespace
}  // namespace spoolgrad
