#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <sstream>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::optim::moving_average_tests {
namespace {

/// It has no clone().
struct Tied : nn::Module {
  Tensor first = register_parameter("first", ones({2}));
  Tensor second = register_parameter("second", first);
  Tensor mask = register_buffer("mask", tensor({0.0F, -INFINITY}));
};

TEST(MovingAverage, FollowsPython) {
  for (const bool use_buffers : {false, true}) {
    nn::BatchNorm1d model(1);
    ExponentialMovingAverage average(model, 0.9, use_buffers);
    for (int i = 1; i <= 4; ++i) {
      model->weight.detach().fill_(i * i);
      model->running_mean.fill_(-i);
      model->num_batches_tracked.fill_(i);
      average.update();
    }
    EXPECT_EQ(average.n_averaged(), 4);
    {
      const auto averaged = average.apply();
      EXPECT_CLOSE(model->weight, tensor({3.463F}));
      EXPECT_CLOSE(model->running_mean, tensor({use_buffers ? -1.561F : -4.0F}));
      EXPECT_EQ(model->num_batches_tracked.item<int64_t>(), 4);
      EXPECT_ERROR(average.update(), "apply()");
    }
    EXPECT_SAME_BITS(model->weight, tensor({16.0F}));
    EXPECT_SAME_BITS(model->running_mean, tensor({-4.0F}));
    nn::BatchNorm1d twin(1), wider(2);
    average.copy_to(*twin);
    EXPECT_CLOSE(twin->weight, tensor({3.463F}));
    EXPECT_ERROR(average.copy_to(*wider), "'weight' [1]", "[2]");
    EXPECT_ERROR(average.set_decay(1.5), "decay", "1.5");
  }
}

TEST(MovingAverage, KeepsTiesMasksAndTheDigitsOfSixteenBitWeights) {
  Tied model;
  ExponentialMovingAverage average(model, 0.999, /*use_buffers=*/true);
  model.to(kBFloat16);
  average.update();
  model.first.detach().fill_(2);
  for (int i = 0; i < 100; ++i) average.update();
  const nn::StateDict state = average.state_dict();
  EXPECT_EQ(state["module.first"].dtype(), kFloat32);
  EXPECT_NEAR(state["module.first"][0].item<double>(), 2 - std::pow(0.999, 100), 1e-5);
  EXPECT_TRUE(state["module.second"].is_alias_of(state["module.first"]));
  EXPECT_SAME_BITS(state["module.mask"], tensor({0.0F, -INFINITY}));

  Tied other;
  other.to(kBFloat16);
  ExponentialMovingAverage resumed(other, 0.999, true);
  std::stringstream file;
  save(Checkpoint().add("model", model).add("average", average), file);
  load(Checkpoint().add("model", other).add("average", resumed), file);
  average.update();
  resumed.update();
  EXPECT_SAME_BITS(resumed.state_dict()["module.first"], state["module.first"]);
  EXPECT_EQ(resumed.n_averaged(), 102);
  EXPECT_ERROR(resumed.load_state_dict(model.state_dict()), "n_averaged");
}

TEST(MovingAverage, WorksInsideACapturedStep) {
  for (const Device device : test::devices()) {
    const auto run = [&](bool replays) {
      manual_seed(0);
      nn::Sequential model(nn::Linear(2, 2), nn::BatchNorm1d(2));
      const Tensor x = randn({4, 2}).to(device);
      model->to(device);
      SGD optimizer(model->parameters(), 0.1);
      ExponentialMovingAverage average(model);
      const auto plain = [&] {
        optimizer.zero_grad();
        (model->forward(x) - x).square().mean().backward();
        optimizer.step();
        average.update();
      };
      auto captured = capture_static(plain);
      for (int i = 0; i < 12; ++i) {
        average.set_decay((1.0 + i) / (10 + i));
        replays ? captured() : plain();
        if (i == 6) const auto averaged = average.apply();
      }
      EXPECT_EQ(captured.replays() > 0, replays);
      EXPECT_EQ(average.n_averaged(), 12);
      const auto averaged = average.apply();
      EXPECT_ERROR(captured(), "apply()");
      return average.state_dict()["module.0.weight"];
    };
    EXPECT_SAME_BITS(run(true), run(false));
  }
}

}  // namespace
}  // namespace spoolgrad::optim::moving_average_tests
