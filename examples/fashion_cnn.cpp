// Trains a convolutional network with instance norm to tell ten kinds of clothing apart.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <utility>

#include "common/export.h"
#include "common/fit.h"
#include "common/mnist_files.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

constexpr int64_t kBatchSize = 64;
constexpr double kLearningRate = 2e-3;

/// Two blocks take a picture from 1 x 28 x 28 through 16 x 14 x 14 to 32 x 7 x 7.
nn::Sequential make_model() {
  nn::Sequential model;
  for (const auto& [in, out] : {std::pair{1, 16}, std::pair{16, 32}}) {
    model->push_back(nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1)));
    model->push_back(nn::InstanceNorm2d(nn::InstanceNorm2dOptions(out).affine(true)));
    model->push_back(nn::ReLU());
    model->push_back(nn::MaxPool2d(2));
  }
  model->push_back(nn::Flatten());
  model->push_back(nn::Linear(32 * 7 * 7, 10));
  return model;
}

double accuracy(nn::Sequential& model, const data::Example<>& test) {
  const NoGradGuard no_grad;
  int64_t right = 0;
  for (auto [x, y] : data::batches(test.data, test.target, kBatchSize)) {
    right += (model(examples::as_pictures(x)).argmax(1) == y).sum().item<int64_t>();
  }
  return static_cast<double>(right) / static_cast<double>(test.target.size(0));
}

void train(const examples::Flags& flags) {
  const auto [images, labels] = examples::read_mnist(flags, "train");
  const auto test = examples::read_mnist(flags, "t10k");
  const auto batches = data::batches(images, labels, kBatchSize);

  nn::Sequential model = make_model();
  model->to(flags.device);
  optim::Adam optimizer(model->parameters(), kLearningRate);
  examples::fit(flags, *model, optimizer, batches, [&](const Tensor& x, const Tensor& y) {
    return nn::functional::cross_entropy(model(examples::as_pictures(x)), y);
  });

  model->eval();
  std::printf("test accuracy: %.4f\n", accuracy(model, test));
  examples::export_model(flags.onnx, *model, OnnxOptions().input_names({"pictures"}),
                         examples::as_pictures(test.data.slice(0, 0, kBatchSize)));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Trains a convolutional network on Fashion-MNIST.",
                       {.data = "/usr/share/datasets/fashion-mnist",
                        .epochs = 3,
                        .resumable = true,
                        .exports = true},
                       train);
}
