// Learns to draw clothes to order. An encoder squeezes a picture into a few numbers, its style,
// and a generator must draw the picture again from the style and the class: a conditional
// variational autoencoder. The generator starts from the same canvas every time, so all that it
// knows about a picture comes in through conditional instance norm.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <string>
#include <tuple>

#include "common/export.h"
#include "common/files.h"
#include "common/fit.h"
#include "common/mnist_files.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

constexpr int64_t kClasses = 10;
constexpr int64_t kStyles = 4;
constexpr int64_t kConditions = 64;
constexpr int64_t kChannels = 32;
constexpr int64_t kBatchSize = 32;
constexpr double kLearningRate = 3e-3;
/// The price of a style. If styles were cheap, they would carry the class as well.
constexpr double kStylePrice = 6;

std::string output = "generated.png";

nn::Conv2d convolution() {
  return nn::Conv2d(nn::Conv2dOptions(kChannels, kChannels, 3).padding(1));
}

nn::ConvTranspose2d doubling(int64_t in, int64_t out) {
  return nn::ConvTranspose2d(nn::ConvTranspose2dOptions(in, out, 4).stride(2).padding(1));
}

nn::ConditionalInstanceNorm2d steered_norm(int64_t channels) {
  return nn::ConditionalInstanceNorm2d(channels, kConditions);
}

Tensor with_class(const Tensor& rows, const Tensor& labels) {
  return cat({rows, one_hot(labels, kClasses).type_as(rows)}, 1);
}

struct ResidualBlockImpl : nn::Module {
  nn::ConditionalInstanceNorm2d norm1 = register_module("norm1", steered_norm(kChannels));
  nn::Conv2d conv1 = register_module("conv1", convolution());
  nn::ConditionalInstanceNorm2d norm2 = register_module("norm2", steered_norm(kChannels));
  nn::Conv2d conv2 = register_module("conv2", convolution());

  Tensor forward(const Tensor& x, const Tensor& condition) {
    const Tensor hidden = conv1(relu(norm1(x, condition)));
    return x + conv2(relu(norm2(hidden, condition)));
  }
};
SPOOLGRAD_MODULE(ResidualBlock);

struct PainterImpl : nn::Module {
  nn::Linear mix = register_module("mix", nn::Linear(kClasses + kStyles, kConditions));
  Tensor canvas = register_parameter("canvas", randn({1, kChannels, 7, 7}));
  ResidualBlock block = register_module("block", ResidualBlock());
  nn::ConvTranspose2d to14 = register_module("to14", doubling(kChannels, kChannels / 2));
  nn::ConditionalInstanceNorm2d norm = register_module("norm", steered_norm(kChannels / 2));
  nn::ConvTranspose2d to28 = register_module("to28", doubling(kChannels / 2, 1));

  /// The logits of each pixel's brightness.
  Tensor forward(const Tensor& labels, const Tensor& style) {
    const Tensor condition = relu(mix(with_class(style, labels)));
    const Tensor sketch = block(canvas.expand({labels.size(0), -1, -1, -1}), condition);
    return to28(relu(norm(to14(relu(sketch)), condition)));
  }
};
SPOOLGRAD_MODULE(Painter);

struct Autoencoder : nn::Module {
  nn::Sequential encoder =
      register_module("encoder", nn::Sequential(nn::Linear(14 * 14 + kClasses, 128), nn::ReLU(),
                                                nn::Linear(128, 2 * kStyles)));
  Painter painter = register_module("painter", Painter());

  /// The mean of a picture's style, and the logarithm of its variance.
  std::tuple<Tensor, Tensor> style_of(const Tensor& pictures, const Tensor& labels) {
    const Tensor small = avg_pool2d(pictures, 2).flatten(1);
    const auto halves = encoder(with_class(small, labels)).chunk(2, 1);
    return {halves[0], halves[1]};
  }

  /// Per picture: how badly it is drawn again, and how far its style is from a standard normal one.
  /// Keeping that near is what lets random styles give likely pictures.
  Tensor loss(const Tensor& pictures, const Tensor& labels) {
    const auto [mean, log_variance] = style_of(pictures, labels);
    const Tensor style = mean + randn_like(mean) * exp(log_variance / 2);
    const Tensor misfit =
        binary_cross_entropy_with_logits(painter(labels, style), pictures, {}, {}, Reduction::Sum);
    const Tensor divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2;
    return (misfit + kStylePrice * divergence) / pictures.size(0);
  }
};

/// The mean squared error of pictures that are drawn again.
double redrawing_error(Autoencoder& model, const data::Example<>& test) {
  const NoGradGuard no_grad;
  double total = 0;
  for (auto [x, labels] : data::batches(test.data, test.target, kBatchSize)) {
    const Tensor pictures = examples::as_pictures(x);
    const Tensor drawn =
        model.painter(labels, std::get<0>(model.style_of(pictures, labels))).sigmoid();
    total += (drawn - pictures).square().sum().item<double>();
  }
  return total / static_cast<double>(test.data.numel());
}

/// A column for each class and a row for each of a few random styles.
void draw_catalogue(Painter& painter, Device device) {
  constexpr int64_t kRows = 8;
  const NoGradGuard no_grad;
  const Tensor labels = arange(kClasses).repeat({kRows}).to(device);
  const Tensor styles = randn({kRows, kStyles}).repeat_interleave(kClasses, 0).to(device);
  save_image(painter(labels, styles).sigmoid(), output, SaveImageOptions().nrow(kClasses));
  std::printf("wrote %s\n", output.c_str());
}

void train(const examples::Flags& flags) {
  examples::check_folder_of("--output", output);
  const auto [images, labels] = examples::read_mnist(flags, "train");
  const auto test = examples::read_mnist(flags, "t10k");
  const auto batches = data::batches(images, labels, kBatchSize);

  Autoencoder model;
  model.to(flags.device);
  optim::Adam optimizer(model.parameters(), kLearningRate);
  examples::fit(flags, model, optimizer, batches, [&](const Tensor& x, const Tensor& y) {
    return model.loss(examples::as_pictures(x), y);
  });

  draw_catalogue(model.painter, flags.device);
  std::printf("test error: %.4f\n", redrawing_error(model, test));
  examples::export_model(flags.onnx, *model.painter, OnnxOptions().input_names({"labels", "style"}),
                         arange(kClasses, flags.device), randn({kClasses, kStyles}, flags.device));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Learns to draw Fashion-MNIST items of a given class.",
                       {.data = "/usr/share/datasets/fashion-mnist",
                        .epochs = 2,
                        .resumable = true,
                        .exports = true},
                       train, {{"--output", "The PNG file to draw into", &output}});
}
