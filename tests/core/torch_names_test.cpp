#include <gtest/gtest.h>
#include <torch/autograd.h>

#include "tests/support/expect.h"

namespace {

TEST(TorchNames, EverydayIdiomsOfLibtorchPrograms) {
  const torch::Device device = torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
  const auto options = torch::TensorOptions().layout(torch::kStrided).device(device);
  enum { kWidth = 3 };
  const torch::Tensor x = torch::ones({2, kWidth}, options.pinned_memory(false)) * kWidth;
  EXPECT_CLOSE(x * -torch::Scalar(2), torch::full({2, 3}, -6.0));
  EXPECT_EQ(torch::numel(x.narrow(1, torch::tensor(1), 2)), 4);
  EXPECT_ERROR(torch::is_nonzero(x), "is_nonzero", "6 elements");

  std::ostringstream text;
  text << x.sizes().vec() << ';';
  for (const auto i : c10::irange(1, x.size(1))) text << i;
  for (const auto i : c10::irange(-1)) text << i;
  text << ';' << torch::ExpandingArray<2>(3) << torch::kFanOut;
  EXPECT_EQ(text.str(), "2 3;12;[3, 3]kFanOut");
  EXPECT_ERROR(torch::ExpandingArray<2>({1, 2, 3}), "2 values", "[1, 2, 3]");
}

TEST(TorchNames, LayersArePickedOutByLibtorchsNames) {
  namespace nn = torch::nn;
  const nn::ModuleList layers{nn::Conv2d(1, 1, 1), nn::BatchNorm2d(1),       nn::MaxPool2d(2),
                              nn::AvgPool1d(2),    nn::AdaptiveAvgPool2d(1), nn::LSTM(1, 1)};
  std::vector<std::string> names;
  layers->apply([&](nn::Module& module) { names.push_back(module.name()); });
  const std::vector<std::string> expected = {
      "torch::nn::ModuleListImpl", "torch::nn::Conv2dImpl",    "torch::nn::BatchNorm2dImpl",
      "torch::nn::MaxPool2dImpl",  "torch::nn::AvgPool1dImpl", "torch::nn::AdaptiveAvgPool2dImpl",
      "torch::nn::LSTMImpl"};
  EXPECT_EQ(names, expected);
}

template <int kFactor, int kOffset>
struct Line : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return x * kFactor + kOffset; }
};
TORCH_MODULE_IMPL(SteepLine, Line<3, 1>);

TEST(TorchNames, AHolderOfAnyTypeAndAnAnyModuleThatIsAssignedAPointer) {
  const SteepLine line;
  EXPECT_CLOSE(line(torch::ones({1})), torch::full({1}, 4.0));

  torch::nn::AnyModule any;
  EXPECT_ERROR(any.type_info(), "AnyModule is empty");
  any = line.ptr();
  EXPECT_EQ(any.type_info(), typeid(SteepLine::Impl));
  EXPECT_CLOSE(any.forward(torch::zeros({1})), torch::ones({1}));
}

TEST(TorchNames, AnErrorInForwardWithIndicesNamesItsModule) {
  torch::nn::Module model;
  const auto pool = model.register_module("pool", torch::nn::MaxPool2d(2));
  EXPECT_ERROR(pool->forward_with_indices(torch::ones({4})), "(pool)", "[4]");
}

}  // namespace
