// Trains a tiny network to separate two interleaved half circles, which no straight line can.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <string>

#include "common/decision_boundary.h"
#include "common/epochs.h"
#include "common/files.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

std::string output = "moons.svg";

double accuracy(nn::Sequential& model, const data::Example<>& test, Device device) {
  const NoGradGuard no_grad;
  const Tensor predictions = model(test.data.to(device)).argmax(1).cpu();
  return (predictions == test.target).to(kFloat64).mean().item<double>();
}

void train(const examples::Flags& flags) {
  examples::check_folder_of("--output", output);
  const auto [points, labels] = data::make_moons(4096, /*noise=*/0.1);
  const auto batches =
      data::batches(points.to(flags.device), labels.to(flags.device), /*batch_size=*/32);

  nn::Sequential model{nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 16), nn::Tanh(),
                       nn::Linear(16, 2)};
  model->to(flags.device);
  optim::Adam optimizer(model->parameters(), optim::AdamOptions().lr(0.01));

  Checkpoint state;
  state.add("model", model).add("optimizer", optimizer);
  for (examples::Progress& progress : examples::Epochs(flags, state, batches.size())) {
    for (auto [x, y] : batches) {
      optimizer.zero_grad();
      const Tensor loss = nn::functional::cross_entropy(model(x), y);
      loss.backward();
      optimizer.step();
      progress.step(loss.item<double>());
    }
  }

  const auto test = data::make_moons(1000, /*noise=*/0.1);
  const auto classify = [&](const Tensor& x) { return model(x.to(flags.device)); };
  examples::write_file(output, examples::draw_decision_boundary(test, classify));
  std::printf("wrote %s\n", output.c_str());
  // The best straight line gets about 0.88.
  std::printf("test accuracy: %.4f\n", accuracy(model, test, flags.device));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Trains a 2-16-16-2 network on two half circles.",
                       {.epochs = 5, .resumable = true}, train,
                       {{"--output", "The SVG file to draw the decision boundary into", &output}});
}
