// A transformer learns under autocast as it does in float32.
#include <vector>

#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

constexpr int64_t kSymbols = 6, kLength = 4, kWidth = 16;

/// Learns to reverse a sequence, which only attention can do.
struct Reverser : nn::Module {
  Tensor loss(const Tensor& symbols) {
    const Tensor scores = head(layer(embed(symbols) + places));
    scores_dtype = scores.dtype();
    return nn::functional::cross_entropy(scores.flatten(0, 1), symbols.flip(1).flatten());
  }

  nn::Embedding embed = register_module("embed", nn::Embedding(kSymbols, kWidth));
  Tensor places = register_parameter("places", randn({kLength, kWidth}));
  nn::TransformerEncoderLayer layer = register_module(
      "layer", nn::TransformerEncoderLayer(nn::TransformerEncoderLayerOptions(kWidth, 2)
                                               .dim_feedforward(kWidth)
                                               .dropout(0)
                                               .batch_first(true)));
  nn::Linear head = register_module("head", nn::Linear(kWidth, kSymbols));
  ScalarType scores_dtype = kFloat32;
};

/// The loss on a new batch at each step.
std::vector<double> learning_curve(Device device, std::optional<ScalarType> dtype, int steps,
                                   bool is_captured) {
  manual_seed(0);
  Reverser model;
  model.to(device);
  optim::Adam optimizer(model.parameters(), 2e-2);
  const auto step = [&](const Tensor& symbols) {
    optimizer.zero_grad();
    Tensor loss;
    {
      const AutocastGuard autocast(dtype);
      loss = model.loss(symbols);
    }
    loss.backward();
    optimizer.step();
    return loss;
  };
  const auto captured = capture_static(step);

  std::vector<double> curve;
  for (int i = 0; i < steps; ++i) {
    const Tensor symbols = randint(kSymbols, {16, kLength}).to(device);
    curve.push_back((is_captured ? captured(symbols) : step(symbols)).item<double>());
  }
  EXPECT_EQ(captured.replays() > 0, is_captured);
  EXPECT_EQ(model.scores_dtype, dtype.value_or(kFloat32));
  for (const Tensor& parameter : model.parameters()) EXPECT_EQ(parameter.grad().dtype(), kFloat32);
  return curve;
}

TEST_ON_EACH_DEVICE(AutocastTraining);

TEST_P(AutocastTraining, ATransformerLearnsAsInFloat32) {
  const Device device = in(kFloat32).device();
  const std::vector<double> exact = learning_curve(device, nullopt, 50, false);
  const std::vector<double> mixed = learning_curve(device, kBFloat16, 50, false);
  RecordProperty("losses", str(exact.front(), " to ", exact.back(), ", and in bfloat16 ",
                               mixed.front(), " to ", mixed.back()));
  EXPECT_GT(exact.front(), 1.5);
  EXPECT_LT(exact.back(), 0.05);
  for (int i = 0; i < 10; ++i) EXPECT_NEAR(mixed[i], exact[i], 0.02) << "step " << i;
  EXPECT_NEAR(mixed.back(), exact.back(), 0.25 * exact.back());
}

TEST_P(AutocastTraining, ReplaysGiveTheBitsOfPlainSteps) {
  const Device device = in(kFloat32).device();
  EXPECT_EQ(learning_curve(device, kBFloat16, 9, true),
            learning_curve(device, kBFloat16, 9, false));
}

}  // namespace
}  // namespace spoolgrad
