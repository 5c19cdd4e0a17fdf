// What the table cannot show of volumes, grid sampling, resizing and the rarer poolings.
#include <cmath>
#include <vector>

#include "tests/ops/on_each_device.h"
#include "tests/support/largest_operand.h"

namespace spoolgrad::nn {
namespace {

TEST_ON_EACH_DEVICE(SpatialLayers);

TEST_P(SpatialLayers, GridSampleSurvivesAnyCoordinate) {
  const Tensor image = numbers({1, 2, 3}, kFloat32).view({1, 1, 1, 3});
  const Tensor grid =
      numbers({NAN, 0, INFINITY, 0, -INFINITY, 0, 3e38, 0}, kFloat32).view({1, 1, 4, 2});
  const std::vector<double> expected[] = {{NAN, 0, 0, 0}, {NAN, 3, 1, 3}, {NAN, NAN, NAN, 2}};
  for (const int mode : {0, 1, 2}) {
    for (const int padding : {0, 1, 2}) {
      const auto sample = FUNCTION_OF_X(grid_sampler(image, x, mode, padding, true));
      EXPECT_CLOSE(sample(grid).flatten(), numbers(expected[padding], kFloat32));
      EXPECT_TRUE(slope(grid, sample).select(2, 3).isfinite().all().item<bool>());
    }
  }
}

TEST_P(SpatialLayers, PixelsOutsideAWindowStayOutOfIt) {
  const Tensor row = numbers({INFINITY, 1, 1, 1, 1, 1, 1, NAN}, kFloat32).view({1, 1, 1, 8});
  const Tensor far = numbers({-3, 0, 3, 0}, kFloat32).view({1, 1, 2, 2});
  EXPECT_CLOSE(grid_sampler(row, far, 0, 0, false).flatten(), numbers({0, 0}, kFloat32));
  EXPECT_CLOSE(grid_sampler(row.flip(3), far, 0, 1, false).flatten(),
               numbers({NAN, INFINITY}, kFloat32));
  functional::InterpolateFuncOptions shrink;
  shrink.size(std::vector<int64_t>{1, 4}).mode(kBilinear).antialias(true);
  EXPECT_CLOSE(functional::interpolate(row, shrink).flatten(),
               numbers({INFINITY, 1, 1, NAN}, kFloat32));
}

TEST_P(SpatialLayers, BicubicSamplingOfAVolumeAgreesWithItsPlanes) {
  const Tensor volume = randn({1, 2, 3, 4, 5}, in(kFloat64));
  const Tensor points = rand({1, 2, 3, 2}, in(kFloat64)) * 3 - 1.5;
  const Tensor in_the_middle = constant_pad_nd(points, {0, 1}).unsqueeze(1);
  EXPECT_CLOSE(grid_sampler(volume, in_the_middle, 2, 2, true).squeeze(2),
               grid_sampler(volume.select(2, 1), points, 2, 2, true));
}

TEST_P(SpatialLayers, SixteenBitsAreRoundedOnce) {
  const Tensor narrow = randn({1, 2, 4, 4, 4}, in(kBFloat16));
  const auto expect_as_float32 = [&](const auto& function) {
    EXPECT_SAME_BITS(function(narrow), function(narrow.to(kFloat32)).to(kBFloat16));
  };
  expect_as_float32(FUNCTION_OF_X(avg_pool3d(x, 3, 1)));
  expect_as_float32(FUNCTION_OF_X(upsample_bicubic2d(x[0], {7, 3}, false)));
  expect_as_float32(FUNCTION_OF_X(grid_sampler(x[0], x[0].slice(3, 2), 0, 0, false)));
  expect_as_float32(FUNCTION_OF_X(functional::lp_pool3d(x, {3, 2}).nan_to_num()));
  expect_as_float32(FUNCTION_OF_X(functional::local_response_norm(x, 3)));
  expect_as_float32(
      FUNCTION_OF_X(col2im(x.view({2, 4, 16}), {5, 5}, {2, 2}, {1, 1}, {0, 0}, {1, 1})));
}

TEST_P(SpatialLayers, FollowAutocast) {
  const Tensor x = randn({1, 1, 6, 2, 2}, in(kFloat32)).requires_grad_();
  const Tensor low = x.to(kBFloat16);
  const Tensor weight = randn({1, 1, 9, 1, 1}, in(kFloat32));
  const Tensor exact[] = {conv3d(x, weight, {}, 1, "same"), conv_transpose3d(x, weight)};
  const AutocastGuard autocast(x.device().type(), kBFloat16);
  const Tensor lowered[] = {conv3d(x, weight, {}, 1, "same"), conv_transpose3d(x, weight)};
  for (const int i : {0, 1}) {
    EXPECT_EQ(lowered[i].dtype(), kBFloat16);
    EXPECT_TRUE(allclose(lowered[i].to(kFloat32), exact[i], 0.05, 0.1));
    EXPECT_EQ(autograd::grad({lowered[i].sum()}, {x})[0].dtype(), kFloat32);
  }
  const ScalarType wide_on_cpu = x.is_cpu() ? kFloat32 : kBFloat16;
  EXPECT_EQ(max_pool3d(low, 2).dtype(), wide_on_cpu);
  EXPECT_EQ(avg_pool3d(low, 2).dtype(), wide_on_cpu);
  EXPECT_EQ(grid_sampler(low[0], low[0], 0, 0, false).dtype(), wide_on_cpu);
  EXPECT_EQ(grid_sampler(low[0], x[0], 0, 0, false).dtype(), kFloat32);
  EXPECT_EQ(upsample_bicubic2d(low[0], {3, 3}, false).dtype(), x.is_cpu() ? kBFloat16 : kFloat32);
}

TEST(SpatialLayerSizes, MemoryIsInProportionToTheInputAndResult) {
  const Tensor x = ones({1, 1, 1, 4000});
  functional::InterpolateFuncOptions shrink;
  shrink.size(std::vector<int64_t>{1, 1500}).mode(kBicubic).antialias(true);
  const test::LargestOperand largest;
  conv3d(x.view({1, 1, 250, 4, 4}), ones({1, 1, 101, 1, 1}), {}, 1, "same");
  conv_transpose3d(x.view({1, 1, 250, 4, 4}), ones({1, 1, 101, 1, 1}));
  functional::interpolate(x, shrink);
  adaptive_max_pool2d(x, {1, 1500});
  upsample_bicubic2d(x, {4000, 1}, false);
  adaptive_avg_pool3d(x.view({1, 1, 4000, 1, 1}), {1, 50, 80});
  functional::local_response_norm(x, 1000);
  EXPECT_GT(largest.bytes(), 0);
  EXPECT_LE(largest.bytes(), 10 * x.nbytes());
}

TEST(SpatialLayerSizes, AnAbsurdResultIsRefusedBeforeAnyWork) {
  const int64_t huge = 1 << 30;
  const Tensor x = ones({1, 1, 3, 3});
  EXPECT_ERROR(upsample_bicubic2d(x, {huge, huge}, false), "upsample_bicubic2d", "too many");
  EXPECT_ERROR(adaptive_max_pool2d(x, {huge, huge}), "adaptive_max_pool2d", "too many");
  EXPECT_ERROR(functional::affine_grid(ones({1, 2, 3}), {1, 1, huge, huge}), "affine_grid",
               "too many");
  EXPECT_ERROR(Unfold(UnfoldOptions(huge).padding(huge))(x), "unfold", "too many");
  EXPECT_ERROR(Fold(FoldOptions(huge, 1).stride(huge))(ones({1, 1})), "fold", "too many");
}

TEST(SpatialModules, PrintTheirOptions) {
  EXPECT_EQ(str(Conv3d(1, 2, 3)), "Conv3d(1, 2, kernel_size=[3, 3, 3], stride=[1, 1, 1])");
  EXPECT_EQ(str(MaxUnpool1d(2)), "MaxUnpool1d(kernel_size=2, stride=2, padding=0)");
  EXPECT_EQ(str(LPPool1d(2, 3)), "LPPool1d(norm_type=2, kernel_size=3, stride=3, ceil_mode=false)");
  EXPECT_EQ(str(AdaptiveMaxPool2d(2)), "AdaptiveMaxPool2d(output_size=[2, 2])");
  EXPECT_EQ(str(ConstantPad1d(1, 2.5)), "ConstantPad1d(padding=[1, 1], value=2.5)");
  EXPECT_EQ(str(Fold(4, 2)),
            "Fold(output_size=[4, 4], kernel_size=[2, 2], dilation=[1, 1], padding=[0, 0], "
            "stride=[1, 1])");
  EXPECT_EQ(str(LocalResponseNorm(2)), "LocalResponseNorm(size=2, alpha=0.0001, beta=0.75, k=1)");
}

TEST(SpatialModules, RunInASequenceAndClone) {
  Sequential model(Conv3d(1, 2, 2), ConvTranspose3d(2, 1, 2), AdaptiveMaxPool3d(2),
                   Flatten(FlattenOptions().end_dim(2)), Unfold(1), Fold(2, 1), PixelUnshuffle(2),
                   LocalResponseNorm(2));
  const Tensor x = randn({2, 1, 3, 3, 3});
  EXPECT_EQ(model(x).sizes(), IntArrayRef({2, 8, 1, 1}));
  EXPECT_SAME_BITS(model->clone()->as<Sequential>()->forward(x), model(x));
  EXPECT_CLOSE(AnyModule(MaxUnpool1d(2)).clone().forward(ones({1, 1}), ones({1, 1}, kInt64)),
               tensor({{0.0F, 1.0F}}));
}

TEST(SpatialModules, GoBeyondLibtorch) {
  const Tensor x = tensor({{1.0F, -3.0F, 2.0F, 0.5F}});
  EXPECT_CLOSE(LPPool1d(INFINITY, 2)(x), tensor({{3.0F, 2.0F}}));
  EXPECT_CLOSE(LPPool1d(-INFINITY, 2)(x), tensor({{1.0F, 0.5F}}));
  const auto [maxima, indices] = MaxPool1d(3)->forward_with_indices(x);
  EXPECT_CLOSE(MaxUnpool1d(3)(maxima, indices, std::vector<int64_t>{4}),
               tensor({{0.0F, 0.0F, 2.0F, 0.0F}}));
}

TEST(SpatialModules, RefuseBadInput) {
  const Tensor x = ones({1, 1, 2, 2}), grid = zeros({1, 1, 1, 2});
  EXPECT_ERROR(conv3d(x, x), "conv3d", "5 dimensions");
  EXPECT_ERROR(conv3d(x, ones({1, 1, 1, 1, 1}), {}, {1, 1}), "conv3d", "one or three values");
  EXPECT_ERROR(max_pool3d(x, 2), "max_pool3d", "too small");
  EXPECT_ERROR(adaptive_max_pool2d(x, {0, 1}), "adaptive_max_pool2d", "output_size");
  EXPECT_ERROR(max_unpool2d(x, full({1, 1, 2, 2}, 4), {2, 2}), "max_unpool2d", "outside");
  EXPECT_ERROR(LPPool2d(0, 2)(x), "lp_pool2d", "norm_type");
  EXPECT_ERROR(functional::grid_sample(x, x[0]), "grid_sample", "[1, H, W, 2]");
  EXPECT_ERROR(functional::grid_sample(x, grid.to(kFloat64)), "grid_sample", "float64");
  EXPECT_ERROR(grid_sampler(x, grid, 3, 0, false), "0, 1 or 2");
  EXPECT_ERROR(functional::affine_grid(ones({2, 2, 3}), {1, 1, 2, 2}), "affine_grid", "[1, 2, 3]");
  EXPECT_ERROR(Fold(3, 2)(ones({4, 3})), "fold", "2 by 2 windows");
  EXPECT_ERROR(reflection_pad2d(x, {2, 0, 0, 0}), "reflection_pad2d", "too few");
  EXPECT_ERROR(LocalResponseNorm(0)(x), "local_response_norm", "size is 0");
  EXPECT_ERROR(Upsample(UpsampleOptions().size(std::vector<int64_t>{1, 1}).mode(kTrilinear))(x),
               "needs kBilinear");
}

}  // namespace
}  // namespace spoolgrad::nn
