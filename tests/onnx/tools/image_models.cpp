// Convolutions, pooling, upsampling and the norms.

#include "tests/onnx/tools/models.h"

namespace onnx_cases {
namespace {

using Conv = nn::Conv2dOptions;
using Shape = std::vector<int64_t>;

void add_convolutional_networks(Models& m) {
  {
    auto first = m.layer("conv1", nn::Conv2d(1, 4, 3));
    auto second = m.layer("conv2", nn::Conv2d(4, 3, 2));
    auto drop = m.layer("drop", nn::Dropout2d());
    auto head = m.layer("fc", nn::Linear(12, 5));
    m.add("cnn", {sample({kN, 1, 12, 12})}, body([&](Tensor x) {
            x = torch::relu(torch::max_pool2d(first(x), 2));
            x = torch::relu(torch::max_pool2d(drop(second(x)), 2));
            return torch::log_softmax(head(x.view({x.size(0), -1})), 1);
          }));
  }
  {
    auto first = m.layer("conv1", nn::Conv2d(Conv(3, 3, 3).padding(1).bias(false)));
    auto first_norm = m.layer("bn1", nn::BatchNorm2d(3));
    auto second = m.layer("conv2", nn::Conv2d(Conv(3, 3, 3).padding(1).bias(false)));
    auto second_norm = m.layer("bn2", nn::BatchNorm2d(3));
    auto head = m.layer("fc", nn::Linear(3, 2));
    m.add("residual", {sample({kN, 3, kM, kM})}, body([&](const Tensor& x) {
            Tensor y = second_norm(second(first_norm(first(x)).relu_()));
            y += x;
            y.relu_();
            return head(torch::adaptive_avg_pool2d(y, {1, 1}).flatten(1));
          }));
  }
  {
    auto down = m.layer("down", nn::Conv2d(Conv(2, 4, 3).stride(2).padding(1)));
    auto gate = m.layer("gate", nn::Linear(4, 4));
    auto up = m.layer("up", nn::ConvTranspose2d(nn::ConvTranspose2dOptions(4, 2, 2).stride(2)));
    m.add("unet", {sample({kN, 2, 6, 8})}, body([&](const Tensor& x) {
            const Tensor low = down(x);
            const Tensor gates = gate(low.mean({2, 3})).sigmoid().view({x.size(0), 4, 1, 1});
            return torch::cat({x, up(low * gates.expand_as(low))}, 1);
          }));
  }
}

void add_convolutions(Models& m) {
  const table::Input image = sample({kN, 4, 7, 6});
  m.add_layer("conv/1d", sample({kN, 2, kM}), nn::Conv1d(nn::Conv1dOptions(2, 3, 3).padding(1)));
  m.add_layer("conv/3d", sample({kN, 2, 4, 5, 3}),
              nn::Conv3d(nn::Conv3dOptions(2, 3, {2, 3, 1}).stride({1, 2, 1}).padding({1, 0, 0})));
  m.add_layer("conv/grouped", image, nn::Conv2d(Conv(4, 6, 3).groups(2).stride({2, 1})));
  m.add_layer("conv/depthwise", image, nn::Conv2d(Conv(4, 4, 3).groups(4).padding(1)));
  m.add_layer("conv/dilated", image, nn::Conv2d(Conv(4, 2, {3, 2}).dilation({2, 3}).padding(2)));
  m.add_layer("conv/same", image, nn::Conv2d(Conv(4, 2, {4, 3}).padding(torch::kSame)));
  m.add_layer("conv/reflect", image,
              nn::Conv2d(Conv(4, 2, 3).padding({2, 1}).padding_mode(torch::kReflect)));
  m.add_layer("conv/replicate", image,
              nn::Conv2d(Conv(4, 2, 3).padding(1).padding_mode(torch::kReplicate)));
  m.add_layer("conv/circular", image,
              nn::Conv2d(Conv(4, 2, 3).padding(1).padding_mode(torch::kCircular)));
  m.add_layer("conv/transposed_1d", sample({kN, 2, kM}),
              nn::ConvTranspose1d(nn::ConvTranspose1dOptions(2, 3, 4).stride(2).padding(1)));
  m.add_layer(
      "conv/transposed_2d", image,
      nn::ConvTranspose2d(
          nn::ConvTranspose2dOptions(4, 6, 3).stride(2).padding(1).output_padding({1, 0}).groups(
              2)));
  m.add_layer("conv/transposed_3d", sample({kN, 2, 2, 3, 2}),
              nn::ConvTranspose3d(nn::ConvTranspose3dOptions(2, 1, 2).dilation({1, 2, 1})));
}

void add_pooling(Models& m) {
  const table::Input line = sample({kN, 2, kM});
  const table::Input image = sample({kN, 2, 8, 6});
  const table::Input any_image = sample({kN, 2, kM, kM});
  const table::Input volume = sample({kN, 2, 4, 5, 6});
  using Max = nn::MaxPool2dOptions;
  using Mean = nn::AvgPool2dOptions;
  m.add_layer("pool/max_1d", line, nn::MaxPool1d(2));
  m.add_layer("pool/max_2d", any_image, nn::MaxPool2d(Max(3).stride(2).padding(1)));
  m.add_layer("pool/max_3d", volume, nn::MaxPool3d(2));
  m.add_layer("pool/max_dilated", image, nn::MaxPool2d(Max(2).dilation(2).stride(1)));
  m.add_layer("pool/max_ceil", any_image, nn::MaxPool2d(Max(3).stride(2).ceil_mode(true)));
  m.add_layer("pool/max_ceil_padded", any_image, nn::MaxPool2d(Max(2).padding(1).ceil_mode(true)));
  m.add_layer("pool/mean_1d", line, nn::AvgPool1d(2));
  m.add_layer("pool/mean_2d", any_image, nn::AvgPool2d(Mean(3).stride(2).padding(1)));
  m.add_layer("pool/mean_3d", volume, nn::AvgPool3d(2));
  m.add_layer("pool/mean_ceil", image, nn::AvgPool2d(Mean(3).stride(2).padding(1).ceil_mode(true)));
  m.add_layer("pool/mean_without_padding", image,
              nn::AvgPool2d(Mean(3).stride(2).padding(1).ceil_mode(true).count_include_pad(false)));
  m.add_layer("pool/adaptive_mean_1d", line, nn::AdaptiveAvgPool1d(1));
  m.add_layer("pool/adaptive_mean_2d", image, nn::AdaptiveAvgPool2d(2));
  m.add_layer("pool/adaptive_mean_3d", volume, nn::AdaptiveAvgPool3d(1));
  m.add_layer("pool/adaptive_mean_uneven", image, nn::AdaptiveAvgPool2d(5));
  m.add_layer("pool/adaptive_mean_any_size", any_image, nn::AdaptiveAvgPool2d(2));
  m.add_layer("pool/adaptive_max_1d", line, nn::AdaptiveMaxPool1d(1));
  m.add_layer("pool/adaptive_max_2d", image, nn::AdaptiveMaxPool2d(2));
  m.add_layer("pool/adaptive_max_uneven", image, nn::AdaptiveMaxPool2d(5));
  m.add_layer("pool/lp", image, nn::LPPool2d(nn::LPPool2dOptions(2, 2)));
}

void add_upsampling(Models& m) {
  const auto by = [](std::vector<double> factors) {
    return nn::UpsampleOptions().scale_factor(std::move(factors));
  };
  const auto to = [](Shape size) { return nn::UpsampleOptions().size(std::move(size)); };
  const auto add = [&](const char* name, table::Sizes shape, const nn::UpsampleOptions& options) {
    m.add_layer(spoolgrad::str("upsample/", name), sample(shape), nn::Upsample(options));
  };
  add("nearest", {kN, 2, kM, kM}, by({2, 2}));
  add("nearest_uneven", {kN, 2, 5, 3}, to({7, 8}));
  add("linear", {kN, 2, kM}, by({1.5}).mode(torch::kLinear).align_corners(false));
  add("bilinear", {kN, 2, kM, kM}, by({2, 2}).mode(torch::kBilinear).align_corners(false));
  add("bilinear_corners", {kN, 2, kM, 3}, to({7, 5}).mode(torch::kBilinear).align_corners(true));
  add("bicubic", {kN, 2, 4, 5}, to({7, 3}).mode(torch::kBicubic).align_corners(false));
  add("trilinear", {kN, 1, 2, 3, 2}, by({2, 2, 2}).mode(torch::kTrilinear).align_corners(false));
  m.add_layer("upsample/pixel_shuffle", sample({kN, 8, kM, 3}), nn::PixelShuffle(2));
}

void add_norms(Models& m) {
  const table::Input image = sample({kN, 4, kM, 3});
  using Instance = nn::InstanceNorm2dOptions;
  m.add_layer("norm/batch_1d", sample({kN, 4}), nn::BatchNorm1d(4));
  m.add_layer("norm/batch_2d", image, nn::BatchNorm2d(nn::BatchNorm2dOptions(4).eps(0.1)));
  m.add_layer("norm/batch_3d", sample({kN, 2, 2, 3, 2}),
              nn::BatchNorm3d(nn::BatchNorm3dOptions(2).affine(false)));
  m.add_layer("norm/batch_untracked", image,
              nn::BatchNorm2d(nn::BatchNorm2dOptions(4).track_running_stats(false)));
  m.add_layer("norm/instance", image, nn::InstanceNorm2d(4));
  m.add_layer("norm/instance_affine", image, nn::InstanceNorm2d(Instance(4).affine(true)));
  m.add_layer("norm/instance_tracked", image,
              nn::InstanceNorm2d(Instance(4).affine(true).track_running_stats(true)));
  m.add_layer("norm/group", image, nn::GroupNorm(2, 4));
  m.add_layer("norm/layer", sample({kN, kM, 2, 3}), nn::LayerNorm(Shape{2, 3}));
  m.add_layer("norm/rms", image, spoolgrad::nn::RMSNorm(Shape{3}));
  m.add_layer("norm/local_response", image, nn::LocalResponseNorm(3));
  auto norm = m.layer("norm", spoolgrad::nn::ConditionalInstanceNorm2d(4, 2));
  m.add("norm/conditional", {image, sample({kN, 2})},
        body<2>([&](const Tensor& x, const Tensor& condition) { return norm(x, condition); }));
}

}  // namespace

void add_image_models(Models& models) {
  add_convolutional_networks(models);
  add_convolutions(models);
  add_pooling(models);
  add_upsampling(models);
  add_norms(models);
}

}  // namespace onnx_cases
