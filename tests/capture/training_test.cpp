// Captured training equals plain training, bit for bit, whatever happens between the steps.
#include <gmock/gmock.h>

#include <functional>
#include <memory>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

using TrainingStep = std::function<Tensor(const Tensor&, const Tensor&)>;

// A model and its optimizer. Two that are made alike stay alike, if they are treated alike.
struct Trainer {
  explicit Trainer(const nn::Sequential& layers, Device device)
      : model(layers), optimizer(layers->parameters(), optim::AdamWOptions(0.01)) {
    model->to(device);
  }

  Tensor step(const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    Tensor loss = nn::functional::cross_entropy(model(x), y);
    loss.backward();
    nn::utils::clip_grad_norm_async_(model->parameters(), 1.0);
    optimizer.step();
    return loss;
  }

  std::vector<Tensor> state() const {
    std::vector<Tensor> all = model->state_dict().values();
    for (const Tensor& parameter : model->parameters()) {
      if (parameter.grad().defined()) all.push_back(parameter.grad());
    }
    for (const Tensor& kept : optimizer.state_dict().values()) all.push_back(kept);
    return all;
  }

  nn::Sequential model;
  optim::AdamW optimizer;
};

struct Course {
  std::function<nn::Sequential()> make_model;
  /// Given the batch size.
  std::function<Tensor(int64_t)> make_input;
  /// Called before each step.
  std::function<void(Trainer&, int)> meddle = [](Trainer&, int) {};
  int steps = 12;
  StaticCaptureOptions options = test::present_options;
};

// Returns the losses and the final state. Each seventh batch is short.
std::vector<Tensor> train(const Course& course, Device device, int64_t* replays) {
  manual_seed(1);
  Trainer trainer(course.make_model(), device);
  optim::CosineAnnealingLR scheduler(trainer.optimizer, course.steps);
  const TrainingStep plain = [&](const Tensor& x, const Tensor& y) {
    return trainer.step(x, y).detach();
  };
  const auto captured = capture_static(plain, course.options);
  const TrainingStep step = replays != nullptr ? TrainingStep(captured) : plain;

  std::vector<Tensor> seen;
  for (int i = 0; i < course.steps; ++i) {
    course.meddle(trainer, i);
    const int64_t batch = i % 7 == 6 ? 3 : 4;
    const Tensor x = course.make_input(batch).to(device);
    seen.push_back(step(x, randint(3, {batch}, kInt64).to(device)));
    if (trainer.optimizer.param_groups().size() == 1) scheduler.step();
  }
  if (replays != nullptr) *replays = plan_uses(captured);
  for (const Tensor& kept : trainer.state()) seen.push_back(kept);
  return seen;
}

// Returns how many of the steps were replays.
int64_t expect_same_training(const Course& course, Device device) {
  int64_t replays = 0;
  const std::vector<Tensor> captured = train(course, device, &replays);
  const std::vector<Tensor> plain = train(course, device, nullptr);
  EXPECT_EQ(captured.size(), plain.size());
  for (size_t i = 0; i < std::min(captured.size(), plain.size()); ++i) {
    EXPECT_SAME_BITS(captured[i], plain[i]) << "tensor " << i;
  }
  return replays;
}

void expect_same_long_training(Course course, Device device) {
  const bool is_emulated =
      device.is_cuda() && cuda::device_name().find("NVIDIA") == std::string::npos;
  course.steps = is_emulated ? 15 : 200;
  if (course.options.first_checks > 0) course.options = {};  // checks and replays in turn
  // One call warms up, and each batch size is recorded once.
  EXPECT_EQ(expect_same_training(course, device), course.steps - 3);
}

Course mlp() {
  return {[] {
            return nn::Sequential(nn::Linear(5, 16), nn::BatchNorm1d(16), nn::Tanh(),
                                  nn::Dropout(0.2), nn::Linear(16, 3));
          },
          [](int64_t batch) {
            return randn({batch, 5});
          }};
}

ON_EACH_DEVICE(CaptureTraining);

TEST_P(CaptureTraining, Mlp) { expect_same_long_training(mlp(), device()); }

TEST_P(CaptureTraining, InstanceNormCnn) {
  const auto make = [] {
    const auto norm = nn::InstanceNorm2dOptions(4).affine(true).track_running_stats(true);
    return nn::Sequential(nn::Conv2d(nn::Conv2dOptions(1, 4, 3).padding(1)),
                          nn::InstanceNorm2d(norm), nn::ReLU(), nn::MaxPool2d(2),
                          nn::Conv2d(4, 4, 3), nn::Flatten(), nn::Linear(16, 3));
  };
  expect_same_long_training({make, [](int64_t batch) { return rand({batch, 1, 8, 8}); }}, device());
}

TEST_P(CaptureTraining, TransformerWithDropout) {
  const auto make = [] {
    const auto layer =
        nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(16).dropout(0.1).batch_first(true);
    return nn::Sequential(nn::Embedding(11, 8),
                          nn::TransformerEncoder(nn::TransformerEncoderLayer(layer), 2),
                          nn::Flatten(), nn::Linear(40, 3));
  };
  const auto tokens = [](int64_t batch) { return randint(11, {batch, 5}, kInt64); };
  expect_same_long_training({make, tokens}, device());
}

// Something happens before the eighth step of an MLP, by when it is replayed.
int64_t replays_after(const std::function<void(Trainer&)>& event, Device device) {
  Course course = mlp();
  course.meddle = [&](Trainer& trainer, int step) {
    if (step == 7) event(trainer);
  };
  return expect_same_training(course, device);
}

optim::AdamWOptions& options_of(Trainer& trainer) {
  return static_cast<optim::AdamWOptions&>(trainer.optimizer.param_groups()[0].options());
}

TEST_P(CaptureTraining, NewValuesNeedNoNewPlan) {
  const auto event = [](Trainer& trainer) {
    options_of(trainer).weight_decay(0.5).betas({0.5, 0.6});
    trainer.model->load_state_dict(mlp().make_model()->state_dict());
    auto saved = trainer.optimizer.state_dict();
    saved["state.0.exp_avg"].zero_();
    trainer.optimizer.load_state_dict(saved);
    manual_seed(5);
  };
  EXPECT_EQ(replays_after(event, device()), 9);
}

TEST_P(CaptureTraining, OtherChangesAreRecorded) {
  const std::function<void(Trainer&)> events[] = {
      [](Trainer& trainer) { trainer.model->eval(); },
      [](Trainer& trainer) { trainer.model->ptr(3)->eval(); },
      [](Trainer& trainer) { trainer.model->parameters()[0].requires_grad_(false); },
      [](Trainer& trainer) { options_of(trainer).amsgrad(true); },
      [](Trainer& trainer) { trainer.optimizer.param_groups()[0].params().pop_back(); },
      [](Trainer& trainer) { trainer.optimizer = optim::AdamW(trainer.model->parameters(), 0.1); },
      [](Trainer& trainer) {
        trainer.model->to(kFloat64);
        trainer.model->to(kFloat32);
      },
  };
  for (const auto& event : events) {
    const int64_t replays = replays_after(event, device());
    EXPECT_TRUE(replays == 7 || replays == 8) << &event - events << ": " << replays;
  }
}

TEST_P(CaptureTraining, PlainStepsMayComeBetween) {
  Course course = mlp();
  course.meddle = [&](Trainer& trainer, int step) {
    if (step % 3 == 2) trainer.step(wave({2, 5}), ones({2}, TensorOptions(device()).dtype(kInt64)));
  };
  EXPECT_EQ(expect_same_training(course, device()), 9);
}

TEST_P(CaptureTraining, StepsThatSetTheModeSetItEachTime) {
  nn::Dropout dropout(0.5);
  const auto in_mode = [&](bool training) {
    return planned([&dropout, training](const Tensor& x) {
      dropout->train(training);
      return dropout(x);
    });
  };
  const auto training = in_mode(true);
  const auto evaluating = in_mode(false);
  const Tensor x = ones({64}, device());
  for (int i = 0; i < 4; ++i) {
    EXPECT_FALSE(training(x).equal(x));
    EXPECT_TRUE(dropout->is_training());
    EXPECT_SAME_BITS(evaluating(x), x);
    EXPECT_FALSE(dropout->is_training());
  }
  EXPECT_EQ(plan_uses(training) + plan_uses(evaluating), 4);
}

TEST_P(CaptureTraining, OptionsThatChangeInsideTheStepAreNotFrozen) {
  const test::Warnings warnings;
  const Tensor w = zeros({}, device()).requires_grad_();
  w.mutable_grad() = -ones_like(w);
  optim::SGD optimizer({w}, 1.0);
  optim::StepLR scheduler(optimizer, 1, 2.0);
  const auto scheduled = planned([&] {
    optimizer.step();
    scheduler.step();
  });
  for (int i = 0; i < 6; ++i) scheduled();
  EXPECT_EQ(w.item<float>(), 1 + 1 + 2 + 4 + 8 + 16);

  const auto two_rates = planned([&] {
    for (const double rate : {100.0, 1000.0}) {
      optimizer.param_groups()[0].options().set_lr(rate);
      optimizer.step();
    }
  });
  for (int i = 0; i < 6; ++i) two_rates();
  EXPECT_EQ(w.item<float>(), 32 + 6600);
  EXPECT_THAT(warnings.messages,
              testing::ElementsAre(testing::HasSubstr("scheduler"), testing::HasSubstr("options")));
}

}  // namespace
}  // namespace spoolgrad
