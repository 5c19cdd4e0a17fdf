#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <limits>
#include <tuple>
#include <type_traits>
#include <vector>

#include "core/src/observer.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Recurrent, HasPythonsParameterNames) {
  const nn::LSTM model(nn::LSTMOptions(2, 3).bidirectional(true).proj_size(2));
  model->flatten_parameters();
  EXPECT_THAT(model->state_dict().keys(),
              ElementsAre("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0",
                          "weight_hr_l0", "weight_ih_l0_reverse", "weight_hh_l0_reverse",
                          "bias_ih_l0_reverse", "bias_hh_l0_reverse", "weight_hr_l0_reverse"));
  EXPECT_EQ(str(model),
            "LSTM(input_size=2, hidden_size=3, num_layers=1, bias=true, batch_first=false, "
            "dropout=0, bidirectional=true, proj_size=2)");
  EXPECT_EQ(str(nn::GRUCell(nn::GRUCellOptions(2, 3).bias(false))), "GRUCell(2, 3, bias=false)");
}

TEST(Recurrent, TakesASequenceWithNoBatch) {
  const nn::LSTM model(nn::LSTMOptions(2, 3).num_layers(2).bidirectional(true).batch_first(true));
  const Tensor x = randn({5, 2});
  const Tensor h = randn({4, 3});
  const Tensor c = randn({4, 3});
  const auto [output, state] = model(x, std::tuple(h, c));
  const auto [batch, states] = model(x.unsqueeze(0), std::tuple(h.unsqueeze(1), c.unsqueeze(1)));
  EXPECT_SAME_BITS(output, batch.squeeze(0));
  EXPECT_SAME_BITS(std::get<0>(state), std::get<0>(states).squeeze(1));
  EXPECT_SAME_BITS(std::get<1>(state), std::get<1>(states).squeeze(1));

  const nn::GRUCell cell(2, 3);
  EXPECT_SAME_BITS(cell(x[0]), cell(x.narrow(0, 0, 1), zeros({1, 3}))[0]);
}

TEST(Recurrent, EqualsItsCellStepByStepAtLargerSizes) {
  const nn::LSTM layer(35, 150);
  const nn::LSTMCell cell(35, 150);
  layer->to(kFloat64);
  cell->to(kFloat64);
  nn::StateDict weights;
  for (const auto& each : layer->state_dict())
    weights.insert(each.key().substr(0, each.key().rfind('_')), *each);
  cell->load_state_dict(weights);
  const Tensor x = randn({6, 13, 35}, kFloat64);
  std::optional<std::tuple<Tensor, Tensor>> state;
  for (const Tensor& step : x.unbind(0)) state = cell(step, state);
  const Tensor last = std::get<0>(layer(x))[-1];
  EXPECT_TRUE(allclose(last, std::get<0>(*state), 0, 1e-12));

  const auto fused = autograd::grad({last.sum()}, layer->parameters());
  const auto composed =
      autograd::grad({std::get<0>(*state).sum()}, cell->parameters(), {}, true, true);
  for (size_t i = 0; i < fused.size(); ++i) EXPECT_TRUE(allclose(fused[i], composed[i], 0, 1e-12));
}

/// A layer's results, and the gradients of its arguments and weights, as one tensor.
template <class Model>
Tensor all_results(const Model& model, const Tensor& x, std::vector<Tensor> states, bool composed) {
  std::vector<Tensor> results;
  if constexpr (std::is_same_v<Model, nn::LSTM>) {
    const auto [output, last] = model(x, std::tuple(states[0], states[1]));
    results = {output, std::get<0>(last), std::get<1>(last)};
  } else {
    const auto [output, last] = model(x, states[0]);
    results = {output, last};
  }
  EXPECT_TRUE(results[0].is_contiguous());
  for (Tensor& result : results) result = result.flatten();
  const Tensor values = cat(results);
  states.push_back(x);
  for (const Tensor& parameter : model->parameters()) states.push_back(parameter);
  // With create_graph, the layer runs again in public operations.
  const Tensor loss = (values * arange(values.numel(), kFloat64).sin()).sum();
  for (const Tensor& grad : autograd::grad({loss}, states, {}, true, composed)) {
    results.push_back(grad.flatten());
  }
  return cat(results).detach();
}

TEST(Recurrent, KeepsGroupsOfSamplesApartAtAnyThreadCount) {
  const auto draw = [](IntArrayRef sizes) { return randn(sizes, kFloat64).requires_grad_(); };
  const auto check = [&](const auto& model, const std::vector<Tensor>& states) {
    model->to(kFloat64);
    const Tensor x = draw({24, states[0].size(1), 3});
    const Tensor fused = all_results(model, x, states, false);
    EXPECT_TRUE(allclose(fused, all_results(model, x, states, true), 0, 1e-11));
    for (const int count : {1, 2, 5}) {
      const test::Threads threads(count);
      EXPECT_SAME_BITS(all_results(model, x, states, false), fused);
    }
    // A sample by itself is in no group.
    Tensor output = std::get<0>(model(x)).select(1, -1);
    EXPECT_TRUE(allclose(output, std::get<0>(model(x.select(1, -1))), 0, 1e-12));
  };
  for (const int64_t batch : {13, 21}) {  // one group, and three
    check(nn::GRU(3, 9), {draw({1, batch, 9})});
    check(nn::RNN(nn::RNNOptions(3, 5).bidirectional(true)), {draw({2, batch, 5})});
    check(nn::LSTM(nn::LSTMOptions(3, 9).proj_size(4).bidirectional(true)),
          {draw({2, batch, 4}), draw({2, batch, 9})});
  }
}

TEST(Recurrent, LaunchesNoMoreKernelsForALongerSequence) {
  struct Counter : detail::Observer {
    void on_launch(const detail::KernelCall& call) override {
      ++kernels;
      proceed(call);
    }
    int kernels = 0;
  };
  const nn::GRU model(3, 8);
  const auto kernels_for = [&](int64_t length) {
    const Tensor x = ones({length, 2, 3});
    Counter counter;
    autograd::grad({std::get<0>(model(x)).sum()}, model->parameters());
    return counter.kernels;
  };
  EXPECT_EQ(kernels_for(50), kernels_for(5));
}

TEST(Recurrent, LetsResultsAndTheInitialStateBeOverwritten) {
  const nn::GRU model(2, 3);
  const Tensor x = randn({4, 2, 2}).requires_grad_();
  const Tensor carried = randn({1, 2, 3});
  const Tensor expected = autograd::grad({std::get<0>(model(x, carried)).relu().sum()}, {x})[0];
  const auto [output, last] = model(x, carried);
  carried.copy_(last.detach());
  output.relu_().sum().backward();
  EXPECT_SAME_BITS(x.grad(), expected);
}

template <class Model>
void expect_replay_equals_plain(const Model& model, int64_t length, int64_t batch) {
  const auto step = [&](const Tensor& x, const Tensor& y) {
    model->zero_grad();
    mse_loss(std::get<0>(model(x)), y).backward();
    std::vector<Tensor> grads;
    for (const Tensor& parameter : model->parameters()) grads.push_back(parameter.grad().flatten());
    return cat(grads);
  };
  auto captured = capture_static(step);
  for (int i = 0; i < 7; ++i) {
    const Tensor x = randn({length, batch, 2});
    const Tensor y = randn({length, batch, 4});
    const Tensor replayed = captured(x, y);
    EXPECT_SAME_BITS(replayed, step(x, y));
  }
}

TEST(Recurrent, CanBeCaptured) {
  // Step by step, in one kernel, and in groups.
  for (const auto& [length, batch] : {std::pair{3, 3}, {5, 3}, {24, 12}}) {
    expect_replay_equals_plain(
        nn::LSTM(nn::LSTMOptions(2, 3).num_layers(2).bidirectional(true).proj_size(2)), length,
        batch);
    expect_replay_equals_plain(nn::GRU(2, 4), length, batch);
  }
}

TEST(Recurrent, DropsOnlyWhileTraining) {
  const nn::RNN model(nn::RNNOptions(2, 8).num_layers(2).dropout(0.5));
  const Tensor x = randn({4, 3, 2});
  EXPECT_FALSE(std::get<0>(model(x)).equal(std::get<0>(model(x))));
  model->eval();
  const auto copy = std::dynamic_pointer_cast<nn::RNNImpl>(model->clone());
  EXPECT_SAME_BITS(std::get<0>(model(x)), std::get<0>(copy->forward(x)));

  const test::Warnings warnings;
  const nn::GRU shallow(nn::GRUOptions(2, 3).dropout(0.5));
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("with one layer")));
}

TEST(Recurrent, LetsAFadedGradientReachZero) {
  const nn::LSTM model(nn::LSTMOptions(1, 4).bias(false));
  // With no hidden weight the gradient shrinks by the forget gate alone, which is above one half.
  nn::init::zeros_(model->all_weights()[1]);
  nn::init::ones_(model->all_weights()[0]);
  const Tensor cell = zeros({1, 4}).requires_grad_();
  std::get<0>(model(ones({400, 1}), std::tuple(zeros({1, 4}), cell)))[-1].sum().backward();
  EXPECT_SAME_BITS(cell.grad(), zeros({1, 4}));
}

TEST(Recurrent, ComputesHalfPrecisionInFloat32) {
  const nn::GRU model(2, 3);
  const Tensor x = randn({4, 2, 2}).to(kFloat16);
  model->to(kFloat16);
  const Tensor half = std::get<0>(model(x));
  model->to(kFloat32);
  EXPECT_SAME_BITS(half, std::get<0>(model(x.to(kFloat32))).to(kFloat16));
}

TEST(Recurrent, SaysWhatIsWrong) {
  const nn::Sequential model({{"rnn", nn::GRU(2, 3)}});
  const Tensor x = ones({4, 5, 2});
  EXPECT_ERROR(model(ones({4, 5, 7})), "GRU (rnn): input [4, 5, 7] has 7 features", "is 2");
  EXPECT_ERROR(model(x, ones({5, 3})), "hidden state must be [1, 5, 3], not [5, 3]");
  EXPECT_ERROR(model(x.to(kFloat64)), "float64", "weight_ih is float32");
  EXPECT_ERROR(model(ones({2})), "[time, batch, features]");
  model->parameters()[1].set_data(ones({9, 2}));
  EXPECT_ERROR(model(x), "weight_hh must be [9, 3]");
  EXPECT_ERROR(nn::LSTMCell(2, 3)(ones({2}), std::tuple(ones({3}), ones({1, 3}))), "cell state");
  EXPECT_ERROR(nn::LSTM(2, 0), "hidden_size must be positive");
  EXPECT_ERROR(nn::LSTM(2, std::numeric_limits<int64_t>::max()), "too large");
  EXPECT_ERROR(nn::LSTM(nn::LSTMOptions(2, 3).proj_size(3)), "proj_size");
  EXPECT_ERROR(nn::GRU(nn::GRUOptions(2, 3).num_layers(0)), "num_layers");
  EXPECT_ERROR(nn::RNN(nn::RNNOptions(2, 3).dropout(2)), "dropout");
}

}  // namespace
}  // namespace spoolgrad
