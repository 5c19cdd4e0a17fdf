#include "playground/src/trainer.h"

#include <cmath>
#include <numbers>

namespace playground {
namespace {

using namespace spoolgrad;

constexpr size_t kMaxHiddenLayers = 8;
constexpr int64_t kMaxWidth = 64;

Tensor points_at(const Tensor& radii, const Tensor& angles) {
  return stack({radii * angles.cos(), radii * angles.sin()}, 1);
}

data::Example<> make_points(const std::string& name) {
  constexpr int64_t kCount = 200;
  constexpr double kPi = std::numbers::pi;
  if (name == "moons") {
    const auto [points, labels] = data::make_moons(kCount);
    return {points - tensor({0.5F, 0.25F}), labels};
  }
  if (name == "squares") {
    const Tensor points = 3 * spoolgrad::rand({kCount, 2}) - 1.5;
    return {points, (points.prod(1) > 0).to(kInt64)};
  }
  const Tensor labels = arange(kCount) % 2, along = spoolgrad::rand({kCount}),
               noise = randn({kCount, 2});
  if (name == "circles")
    return {points_at(1.3 - 0.7 * labels, 2 * kPi * along) + 0.1 * noise, labels};
  SPOOLGRAD_CHECK(name == "spirals", "there is no data set '", name, "'");
  return {points_at(0.15 + 1.4 * along, kPi * (3 * along + labels)) + 0.04 * noise, labels};
}

nn::AnyModule make_activation(const std::string& name) {
  if (name == "tanh") return nn::AnyModule(nn::Tanh());
  if (name == "relu") return nn::AnyModule(nn::ReLU());
  if (name == "sigmoid") return nn::AnyModule(nn::Sigmoid());
  SPOOLGRAD_CHECK(name == "none", "there is no activation '", name, "'");
  return nn::AnyModule(nn::Identity());
}

std::unique_ptr<optim::Optimizer> make_optimizer(const std::string& name,
                                                 const std::vector<Tensor>& parameters,
                                                 double rate) {
  SPOOLGRAD_CHECK(rate > 0 && std::isfinite(rate),
                  "the learning rate must be a number above 0, such as 0.03");
  if (name == "adam") return std::make_unique<optim::Adam>(parameters, rate);
  if (name == "rmsprop") return std::make_unique<optim::RMSprop>(parameters, rate);
  SPOOLGRAD_CHECK(name == "sgd" || name == "momentum", "there is no optimizer '", name, "'");
  return std::make_unique<optim::SGD>(parameters,
                                      optim::SGDOptions(rate).momentum(name == "sgd" ? 0 : 0.9));
}

}  // namespace

Trainer::Trainer(const NetworkSettings& settings) {
  SPOOLGRAD_CHECK(settings.hidden_widths.size() <= kMaxHiddenLayers, "the playground allows ",
                  kMaxHiddenLayers, " hidden layers");
  manual_seed(settings.seed);
  training_ = make_points(settings.data);
  test_ = make_points(settings.data);
  training_.data.set_name("points");

  int64_t inputs = 2;
  const auto add_layer = [&](int64_t outputs) {
    const nn::Linear& layer = layers_.emplace_back(std::exchange(inputs, outputs), outputs);
    model_->push_back(str("layer", layers_.size()), layer);
  };
  for (const int64_t width : settings.hidden_widths) {
    SPOOLGRAD_CHECK(width >= 1 && width <= kMaxWidth, "a layer may have from 1 to ", kMaxWidth,
                    " units, not ", width);
    add_layer(width);
    model_->push_back(str(settings.activation, layers_.size()),
                      make_activation(settings.activation));
  }
  add_layer(2);
  optimizer_ = make_optimizer(settings.optimizer, model_->parameters(), settings.rate);
  differentiate();
}

Tensor Trainer::forward() {
  return nn::functional::cross_entropy(model_(training_.data), training_.target).set_name("loss");
}

void Trainer::differentiate() {
  optimizer_->zero_grad();
  const Tensor loss = forward();
  loss.backward();
  loss_ = loss.item<float>();
}

void Trainer::step() {
  optimizer_->step();
  ++steps_;
  differentiate();
}

std::vector<Tensor> Trainer::gradients() const {
  std::vector<Tensor> all;
  all.reserve(layers_.size());
  for (const nn::Linear& layer : layers_) all.push_back(layer->weight.grad());
  return all;
}

float Trainer::test_accuracy() {
  const NoGradGuard no_grad;
  return (model_(test_.data).argmax(1) == test_.target).to(kFloat32).mean().item<float>();
}

Tensor Trainer::probabilities(int64_t side) {
  const NoGradGuard no_grad;
  const Tensor across = ((2 * arange(side) + 1) / side - 1) * kReach;
  const Tensor grid =
      stack({across.expand({side, side}), -across.unsqueeze(1).expand({side, side})}, 2);
  return model_(grid).softmax(2).select(2, 1);
}

std::string Trainer::tape_page() {
  const autograd::KeepValuesGuard keep_values;
  return autograd::tape_of(forward()).html();
}

}  // namespace playground
