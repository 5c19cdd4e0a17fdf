// The examples moons and fashion_mnist have no --export, since it would lengthen the first build.
// This exports the model in their --checkpoint. It prints the test accuracy as they do, by which
// scripts/check-onnx-examples knows that the layers here are theirs.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <iostream>

#include "common/export.h"
#include "common/mnist_files.h"

using namespace spoolgrad;

int main(int argc, char** argv) try {
  SPOOLGRAD_CHECK(argc == 4, "usage: export_checkpoint moons|fashion_mnist CHECKPOINT ONNX_FILE");
  const bool is_moons = std::string(argv[1]) == "moons";
  nn::Sequential model =
      is_moons
          ? nn::Sequential(nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 16), nn::Tanh(),
                           nn::Linear(16, 2))
          : nn::Sequential(nn::Flatten(), nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 10));
  // With the generators as the training left them, moons draws the same test set again.
  Checkpoint state;
  state.add("model", model).add_default_generators();
  load(state, argv[2]);

  auto [inputs, labels] = is_moons
                              ? data::make_moons(1000, /*noise=*/0.1)
                              : examples::read_mnist("/usr/share/datasets/fashion-mnist", "t10k");
  if (!is_moons) inputs = inputs / 127.5 - 1;
  const Tensor right = model(inputs).argmax(1) == labels;
  std::printf("test accuracy: %.4f\n", right.to(kFloat64).mean().item<double>());
  examples::export_model(argv[3], *model, OnnxOptions().input_names({"input"}), inputs);
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
