#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::optim::param_state_tests {
namespace {

using Tensors = std::vector<Tensor>;

Tensor weights(Device device = kCPU) {
  return tensor({1.0, -2.0, 3.0}, kFloat64).to(device).requires_grad_();
}
void train(Optimizer& optimizer, int steps = 1) {
  for (int i = 0; i < steps; ++i) {
    optimizer.zero_grad();
    optimizer.param_groups()[0].params()[0].pow(4).sum().backward();
    optimizer.step();
  }
}
template <class State = AdamParamState>
State& entry(Optimizer& optimizer, const Tensor& parameter) {
  return dynamic_cast<State&>(*optimizer.state().at(parameter.unsafeGetTensorImpl()));
}

TEST(ParamState, MovesToAResizedParameterAsInLibtorch) {
  for (const Device device : test::devices()) {
    for (const bool copies : {true, false}) {
      Tensor w = weights(device);
      Adam optimizer(Tensors{w}, 0.1);
      train(optimizer, 3);
      std::unique_ptr<OptimizerParamState>& old = optimizer.state()[w.unsafeGetTensorImpl()];
      std::unique_ptr<OptimizerParamState> moved = copies ? old->clone() : std::move(old);
      optimizer.state().erase(w.unsafeGetTensorImpl());
      auto& state = static_cast<AdamParamState&>(*moved);
      const Tensor zero = zeros({1}, w.options().requires_grad(false)), dropped = w;
      state.exp_avg(cat({state.exp_avg().slice(0, 1), zero, zero}));
      state.exp_avg_sq(cat({state.exp_avg_sq().slice(0, 1), zero, zero}));
      w = cat({w.detach().slice(0, 1), zero + 0.5, zero - 0.7}).requires_grad_();
      optimizer.param_groups()[0].params()[0] = w;
      optimizer.state()[w.unsafeGetTensorImpl()] = std::move(moved);
      train(optimizer, 3);
      EXPECT_CLOSE(w.cpu(), tensor({-1.4204355040528, 2.4115278654664, 0.295522401313231,
                                    -0.491933660125069},
                                   kFloat64));
      EXPECT_EQ(state.step(), 6);
      EXPECT_EQ(dropped.use_count(), 1);
    }
  }
}

TEST(ParamState, ShowsEachOptimizersBuffers) {
  const Tensor w = weights();
  Adagrad adagrad(Tensors{w}, AdagradOptions().initial_accumulator_value(2));
  EXPECT_CLOSE(entry<AdagradParamState>(adagrad, w).sum(), full({3}, 2, kFloat64));
  SGD plain(Tensors{w}, 1e-3), sgd(Tensors{w}, SGDOptions(1e-3).momentum(0.9));
  RMSprop rmsprop(Tensors{w}, RMSpropOptions().centered(true).momentum(0.5));
  AdamW adamw(Tensors{w}, AdamWOptions().amsgrad(true));
  EXPECT_TRUE(adamw.state().empty());
  for (Optimizer* each : std::vector<Optimizer*>{&adagrad, &plain, &sgd, &rmsprop, &adamw}) {
    train(*each, 2);
  }
  EXPECT_TRUE(plain.state().empty());
  EXPECT_EQ(entry<AdagradParamState>(adagrad, w).step(), 2);
  EXPECT_SAME_BITS(entry<SGDParamState>(sgd, w).momentum_buffer(),
                   sgd.state_of(w)["momentum_buffer"]);
  auto& rms = entry<RMSpropParamState>(rmsprop, w);
  EXPECT_SAME_BITS(rms.square_avg(), rmsprop.state_of(w)["square_avg"]);
  EXPECT_SAME_BITS(rms.grad_avg(), rmsprop.state_of(w)["grad_avg"]);
  EXPECT_SAME_BITS(rms.momentum_buffer(), rmsprop.state_of(w)["momentum_buffer"]);
  EXPECT_SAME_BITS(entry<AdamWParamState>(adamw, w).max_exp_avg_sq(),
                   adamw.state_of(w)["max_exp_avg_sq"]);
}

TEST(ParamState, WritingOrErasingStartsAfreshAlsoBetweenReplays) {
  using Edit = void (*)(Adam&, const Tensor&);
  const std::vector<Edit> edits = {
      [](Adam& adam, const Tensor&) { adam.state().clear(); },
      [](Adam& adam, const Tensor& w) {
        adam.state()[w.unsafeGetTensorImpl()] = std::make_unique<AdamParamState>();
      },
      [](Adam& adam, const Tensor& w) {
        entry(adam, w).exp_avg().zero_();
        entry(adam, w).exp_avg_sq().zero_();
        entry(adam, w).step() = 0;
      },
      [](Adam& adam, const Tensor& w) {
        const Tensor both = zeros_like(w);
        entry(adam, w).exp_avg(both).exp_avg_sq(both).step(0);
      },
      [](Adam& adam, const Tensor& w) {
        const Tensor odd = zeros({1}, kFloat32).requires_grad_().expand({3});
        entry(adam, w).exp_avg(odd).exp_avg_sq(odd).step(0);
      }};
  for (const Device device : test::devices()) {
    for (const Edit edit : edits) {
      const Tensor w = weights(device);
      Adam optimizer(Tensors{w}, 0.1);
      auto step =
          capture_static([&] { train(optimizer); }, {.first_checks = 0, .later_checks = false});
      for (int i = 0; i < 5; ++i) step();
      EXPECT_EQ(entry(optimizer, w).step(), 5);
      const AdamParamState held = entry(optimizer, w);
      step();
      const int64_t replays = step.replays();
      EXPECT_GT(replays, 0);
      EXPECT_EQ(held.step(), 5);

      const Tensor twin = w.detach().clone().requires_grad_();
      Adam fresh(Tensors{twin}, 0.1);
      train(fresh, 5);
      edit(optimizer, w);
      for (int i = 0; i < 5; ++i) step();
      EXPECT_SAME_BITS(w, twin);
      EXPECT_TRUE(entry(optimizer, w) == entry(fresh, twin));
      EXPECT_GT(step.replays(), replays);
    }
  }
}

TEST(ParamState, SgdDampensAGradientOnlyIfThereIsAVelocity) {
  const Tensor w = zeros({1}).requires_grad_();
  w.mutable_grad() = ones({1});
  SGD optimizer(Tensors{w}, SGDOptions(1).momentum(0.5).dampening(0.75));
  optimizer.state()[w.unsafeGetTensorImpl()] =
      SGDParamState().momentum_buffer(full({1}, 4.0)).clone();
  optimizer.step();
  EXPECT_EQ(w.item<float>(), -2.25F);
  entry<SGDParamState>(optimizer, w).momentum_buffer(Tensor());
  optimizer.step();
  EXPECT_EQ(w.item<float>(), -3.25F);
}

TEST(ParamState, ReferencesFollowStepsAndLoads) {
  const Tensor w = weights();
  Adam optimizer(Tensors{w});
  train(optimizer);
  AdamParamState& state = entry(optimizer, w);
  const int64_t& count = state.step();
  train(optimizer);
  EXPECT_EQ(count, 2);
  state.step(7).exp_avg(ones_like(w));
  const auto saved = optimizer.state_dict();
  EXPECT_EQ(saved["state.0.step"].item<int64_t>(), 7);
  train(optimizer);
  optimizer.load_state_dict(saved);
  EXPECT_EQ(state.step(), 7);
  EXPECT_CLOSE(state.exp_avg(), ones_like(w));

  Adam other(Tensors{w});
  EXPECT_TRUE(other.state().empty());
  serialize::OutputArchive out;
  out << optimizer;
  serialize::InputArchive in(out.tensors());
  in >> other;
  EXPECT_TRUE(entry(other, w) == state);
}

TEST(ParamState, AClassThatDerivesFromAdamFindsItInItsMember) {
  struct Watching : Adam {
    using Adam::Adam;
    size_t entries() const { return state_.size(); }
  } optimizer(Tensors{weights()});
  train(optimizer);
  EXPECT_EQ(optimizer.entries(), 1U);
}

TEST(ParamState, AnEntryThatDoesNotFitStopsTheStep) {
  const Tensor w = weights();
  Adam optimizer(Tensors{w});
  train(optimizer);
  const Tensor before = w.detach().clone();
  entry(optimizer, w).exp_avg_sq(zeros({2}));
  EXPECT_ERROR(train(optimizer), "[2]", "[3]", "exp_avg_sq");
  entry(optimizer, w).step(-1);
  EXPECT_ERROR(train(optimizer), "step", "-1");
  optimizer.state()[w.unsafeGetTensorImpl()] = std::make_unique<SGDParamState>();
  EXPECT_ERROR(train(optimizer), "SGDParamState", "AdamParamState");
  EXPECT_SAME_BITS(w, before);
}

TEST(ParamState, StatesAndOptionsGoThroughArchives) {
  serialize::OutputArchive state_out, options_out;
  const RMSpropParamState state = RMSpropParamState().step(3).square_avg(ones({2}));
  const AdamOptions options = AdamOptions(0.5).betas({0.1, 0.2}).amsgrad(true);
  state.serialize(state_out);
  options.serialize(options_out);
  serialize::InputArchive state_in(state_out.tensors()), options_in(options_out.tensors());
  RMSpropParamState read_state;
  AdamOptions read_options;
  EXPECT_FALSE(read_state == state || read_options == options);
  read_state.serialize(state_in);
  read_options.serialize(options_in);
  EXPECT_TRUE(read_state == state && read_options == options);

  struct Own : OptimizerCloneableParamState<Own> {};
  EXPECT_ERROR(Own().serialize(state_out), "override serialize()");
}

}  // namespace
}  // namespace spoolgrad::optim::param_state_tests
