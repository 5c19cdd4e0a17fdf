// Trains a small network to tell ten kinds of clothing apart in 28 x 28 pictures.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>

#include "common/epochs.h"
#include "common/mnist_files.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

constexpr int64_t kBatchSize = 64;
constexpr double kLearningRate = 1e-3;

/// From bytes to numbers between -1 and 1.
Tensor scale(const Tensor& images) { return images / 127.5 - 1; }

double accuracy(nn::Sequential& model, const data::Example<>& test, Device device) {
  const NoGradGuard no_grad;
  const Tensor predictions = model(scale(test.data.to(device))).argmax(1).cpu();
  return (predictions == test.target).to(kFloat64).mean().item<double>();
}

void train(const examples::Flags& flags) {
  const auto [images, labels] = examples::read_mnist(flags.data, "train");
  const auto test = examples::read_mnist(flags.data, "t10k");
  const auto batches = data::batches(images.to(flags.device), labels.to(flags.device), kBatchSize);

  nn::Sequential model{nn::Flatten(), nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 10)};
  model->to(flags.device);
  optim::Adam optimizer(model->parameters(), kLearningRate);

  const auto step = capture_static([&](const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    Tensor loss = nn::functional::cross_entropy(model(scale(x)), y);
    loss.backward();
    optimizer.step();
    return loss;
  });

  Checkpoint state;
  state.add("model", model).add("optimizer", optimizer);
  for (examples::Progress& progress : examples::Epochs(flags, state, batches.size())) {
    // Smaller steps towards the end let the weights settle.
    const double remaining = 1 - static_cast<double>(progress.epoch()) / flags.epochs;
    optimizer.param_groups()[0].options().set_lr(kLearningRate * remaining);
    for (auto [x, y] : batches) progress.step(step(x, y).item<double>());
  }
  std::printf("replayed steps: %ld\n", static_cast<long>(step.replays()));
  std::printf("test accuracy: %.4f\n", accuracy(model, test, flags.device));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(
      argc, argv, "Trains a 784-128-10 network on Fashion-MNIST.",
      {.data = "/usr/share/datasets/fashion-mnist", .epochs = 5, .resumable = true}, train);
}
