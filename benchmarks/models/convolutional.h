#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "../steps.h"

namespace benchmarks {

inline Job image_cnn() {
  Tensor images = torch::rand({64, 1, 28, 28}).to(device);
  Tensor labels = random_labels(10, {64});
  nn::Sequential model;
  for (auto [in, out] : {std::pair{1, 16}, std::pair{16, 32}}) {
    model->push_back(nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1)));
    model->push_back(nn::InstanceNorm2d(nn::InstanceNorm2dOptions(out).affine(true)));
    model->push_back(nn::ReLU());
    model->push_back(nn::MaxPool2d(2));
  }
  model->push_back(nn::Flatten());
  model->push_back(nn::Linear(32 * 7 * 7, 10));
  return classifier_training(model.ptr(), images, labels);
}

inline nn::Conv2d conv(int64_t in, int64_t out, int64_t size, int64_t stride = 1,
                       int64_t groups = 1) {
  return nn::Conv2d(
      nn::Conv2dOptions(in, out, size).stride(stride).padding(size / 2).groups(groups).bias(false));
}

// ResNet's: two 3x3 convolutions.
inline nn::Sequential basic_block(int64_t in, int64_t out, int64_t stride) {
  return nn::Sequential(conv(in, out, 3, stride), nn::BatchNorm2d(out), nn::ReLU(),
                        conv(out, out, 3), nn::BatchNorm2d(out));
}

// MobileNet's: a 1x1, a depthwise and a 1x1 convolution.
inline nn::Sequential inverted_block(int64_t in, int64_t out, int64_t stride) {
  const int64_t wide = 4 * in;
  return nn::Sequential(conv(in, wide, 1), nn::BatchNorm2d(wide), nn::SiLU(),
                        conv(wide, wide, 3, stride, wide), nn::BatchNorm2d(wide), nn::SiLU(),
                        conv(wide, out, 1), nn::BatchNorm2d(out));
}

struct ResNet : nn::Module {
  using MakeBlock = nn::Sequential (*)(int64_t in, int64_t out, int64_t stride);
  nn::Sequential stem;
  std::vector<nn::Sequential> blocks, shortcuts;
  nn::Linear head{nullptr};

  ResNet(MakeBlock make_block, int64_t width) {
    stem = register_module("stem", nn::Sequential(conv(3, width, 3), nn::BatchNorm2d(width)));
    for (int64_t i = 0, in = width; i < 3; ++i) {
      const int64_t out = width << i, stride = i == 0 ? 1 : 2;
      const std::string number = std::to_string(i);
      blocks.push_back(register_module("block" + number, make_block(in, out, stride)));
      shortcuts.push_back(
          register_module("shortcut" + number, nn::Sequential(conv(in, out, 1, stride))));
      in = out;
    }
    head = register_module("head", nn::Linear(4 * width, 10));
  }

  Tensor forward(Tensor x) {
    x = stem->forward(x).relu();
    for (size_t i = 0; i < blocks.size(); ++i) {
      x = (blocks[i]->forward(x) + shortcuts[i]->forward(x)).relu();
    }
    return head(x.mean({2, 3}));
  }
};

inline Job resnet(ResNet::MakeBlock make_block, int64_t width, int64_t batch, int64_t side) {
  Tensor images = torch::randn({batch, 3, side, side}).to(device);
  Tensor labels = random_labels(10, {batch});
  return training(std::make_shared<ResNet>(make_block, width),
                  [=](ResNet& net) { return F::cross_entropy(net.forward(images), labels); },
                  {{"input", images}, {"labels", labels}});
}

inline Job resnet_inference(int64_t width, int64_t side) {
  Tensor image = torch::randn({1, 3, side, side}).to(device);
  return inference(std::make_shared<ResNet>(basic_block, width),
                   [=](ResNet& net) { return net.forward(image); }, {{"input", image}});
}

// Transposed convolutions, with instance norm written out.
struct Generator : nn::Module {
  std::vector<nn::ConvTranspose2d> layers;

  explicit Generator(int64_t width) {
    for (auto [in, out] : {std::pair{4 * width, 2 * width}, {2 * width, width}, {width, 3}}) {
      const auto options = nn::ConvTranspose2dOptions(in, out, 4).stride(2).padding(1).bias(false);
      layers.push_back(
          register_module("layer" + std::to_string(layers.size()), nn::ConvTranspose2d(options)));
    }
  }

  Tensor forward(Tensor x) {
    for (size_t i = 0; i + 1 < layers.size(); ++i) {
      x = layers[i](x);
      Tensor rows = x.flatten(2);
      Tensor normal = (rows - rows.mean(2, true)) * torch::rsqrt(rows.var(2, true, true) + 1e-5);
      x = torch::leaky_relu(normal.view_as(x), 0.2);
    }
    return layers.back()(x).tanh();
  }
};

inline Job generator(int64_t width, int64_t batch) {
  Tensor noise = torch::randn({batch, 4 * width, 4, 4}).to(device);
  Tensor images = torch::rand({batch, 3, 32, 32}).to(device);
  return training(std::make_shared<Generator>(width),
                  [=](Generator& net) { return F::mse_loss(net.forward(noise), images); });
}

}  // namespace benchmarks
