#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::nn {
namespace {

TEST(ConvolutionModules, PrintTheirOptions) {
  EXPECT_EQ(str(Conv1d(3, 4, 5)), "Conv1d(3, 4, kernel_size=5, stride=1)");
  EXPECT_EQ(
      str(Conv2d(Conv2dOptions(4, 6, {3, 2}).padding({1, 0}).dilation(2).groups(2).bias(false))),
      "Conv2d(4, 6, kernel_size=[3, 2], stride=[1, 1], padding=[1, 0], dilation=[2, 2], "
      "groups=2, bias=false)");
  EXPECT_EQ(str(Conv1d(Conv1dOptions(1, 1, 3).padding(kSame).padding_mode(kReflect))),
            "Conv1d(1, 1, kernel_size=3, stride=1, padding='same', padding_mode=kReflect)");
  EXPECT_EQ(str(ConvTranspose2d(ConvTranspose2dOptions(3, 2, 4).stride(2).output_padding(1))),
            "ConvTranspose2d(3, 2, kernel_size=[4, 4], stride=[2, 2], output_padding=[1, 1])");
  EXPECT_EQ(str(MaxPool2d(2)),
            "MaxPool2d(kernel_size=[2, 2], stride=[2, 2], padding=[0, 0], dilation=[1, 1], "
            "ceil_mode=false)");
  EXPECT_EQ(str(AvgPool1d(3)), "AvgPool1d(kernel_size=3, stride=3, padding=0)");
  EXPECT_EQ(str(AdaptiveAvgPool2d(AdaptiveAvgPool2dOptions({nullopt, 2}))),
            "AdaptiveAvgPool2d(output_size=[None, 2])");
  EXPECT_EQ(str(Upsample(UpsampleOptions().scale_factor(std::vector{2.0, 1.5}))),
            "Upsample(scale_factor=[2, 1.5], mode=kNearest)");
}

TEST(ConvolutionModules, RunInASequenceAndClone) {
  Sequential model(Conv2d(1, 2, 3), Functional(max_pool2d, 2, 2, 0, 1, false),
                   ConvTranspose2d(2, 1, 2), AvgPool2d(2), AdaptiveAvgPool2d(3));
  const Tensor x = randn({2, 1, 8, 8});
  EXPECT_EQ(model(x).sizes(), IntArrayRef({2, 1, 3, 3}));
  EXPECT_SAME_BITS(model->clone()->as<Sequential>()->forward(x), model(x));
  EXPECT_EQ(model->named_parameters()["2.weight"].sizes(), IntArrayRef({2, 1, 2, 2}));
}

TEST(ConvolutionModules, RefuseBadOptions) {
  EXPECT_ERROR(Conv2d(0, 1, 3), "Conv2d", "in_channels");
  EXPECT_ERROR(Conv2d(1, 1, -3), "kernel_size", "-3");
  EXPECT_ERROR(Conv2d(Conv2dOptions(4, 6, 3).groups(0)), "groups");
  EXPECT_ERROR(Conv2d(Conv2dOptions(4, 6, 3).groups(4)), "4 groups", "6 out_channels");
  EXPECT_ERROR(Conv1d(Conv1dOptions(1, 1, 3).stride(2).padding(kSame)), "Conv1d", "stride of 1");
  EXPECT_ERROR(ConvTranspose2d(ConvTranspose2dOptions(1, 1, 3).padding_mode(kReflect)), "kZeros");
  EXPECT_ERROR(ConvTranspose2d(1, 1, 3)(ones({1, 2, 2}), IntArrayRef({4, 5})), "from 4 to 4");
  EXPECT_ERROR(AvgPool1d(AvgPool1dOptions(2).divisor_override(3))(ones({1, 4})),
               "divisor_override");
}

}  // namespace
}  // namespace spoolgrad::nn
