#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

void add_grid_rows(Rows& rows) {
  // Points inside, just outside and far outside, and none on the edge of a pixel.
  const Input points = values(
      {1, 2, 3, 2}, {0.13, -0.41, -0.93, 0.87, 1.11, 0.23, -1.37, -1.19, 2.63, 0.57, -5.21, 7.43});
  const auto add = [&](const char* name, Call call) {
    rows.add(name, {sample({1, 2, 3, 4}), points}, call).only("f64");
  };
  add("grid_sampler/bilinear_zeros", CALL(torch::grid_sampler(x, y, 0, 0, false)));
  add("grid_sampler/bilinear_zeros_corners", CALL(torch::grid_sampler(x, y, 0, 0, true)));
  add("grid_sampler/bilinear_border", CALL(torch::grid_sampler(x, y, 0, 1, false)));
  add("grid_sampler/bilinear_reflection", CALL(torch::grid_sampler(x, y, 0, 2, false)));
  add("grid_sampler/bilinear_reflection_corners", CALL(torch::grid_sampler(x, y, 0, 2, true)));
  add("grid_sampler/nearest_zeros", CALL(torch::grid_sampler(x, y, 1, 0, false)));
  add("grid_sampler/nearest_border", CALL(torch::grid_sampler(x, y, 1, 1, false)));
  add("grid_sampler/nearest_reflection", CALL(torch::grid_sampler(x, y, 1, 2, false)));
  add("grid_sampler/bicubic_zeros", CALL(torch::grid_sampler(x, y, 2, 0, false)));
  add("grid_sampler/bicubic_border", CALL(torch::grid_sampler(x, y, 2, 1, false)));
  add("grid_sampler/bicubic_reflection", CALL(torch::grid_sampler(x, y, 2, 2, false)));
  add("grid_sampler/bicubic_reflection_corners", CALL(torch::grid_sampler(x, y, 2, 2, true)));
  using Sampling = F::GridSampleFuncOptions;
  add("grid_sample",
      CALL(F::grid_sample(
          x, y,
          Sampling().mode(torch::kBicubic).padding_mode(torch::kBorder).align_corners(true))));
  add("grid_sample/nearest",
      CALL(F::grid_sample(
          x, y,
          Sampling().mode(torch::kNearest).padding_mode(torch::kReflection).align_corners(true))));
  add("grid_sampler/one_row", CALL(torch::grid_sampler(x.slice(2, 0, 1), y, 2, 2, true)));
  add("grid_sampler/wrong_grid", CALL(torch::grid_sampler(x, y.transpose(2, 3), 0, 0, true)));
  rows.add("grid_sampler/on_the_border",
           {sample({1, 1, 3, 3}), values({1, 1, 3, 2}, {-1, -1, 1, 1, 0, 1})},
           CALL(torch::grid_sampler(x, y, 0, 1, true)))
      .only("f64")
      .not_smooth();
  rows.add("grid_sampler_2d", {sample({2, 2, 2, 3}), points},
           CALL(torch::grid_sampler_2d(x, y.transpose(0, 1), 0, 0, false)))
      .only(kFloats);
  rows.add("grid_sampler_3d", {sample({1, 2, 2, 3, 2}), points},
           CALL(torch::grid_sampler_3d(x, y.reshape({1, 2, 1, 2, 3}), 0, 2, false)))
      .only("f64");
  rows.add("grid_sample/volume", {sample({1, 1, 3, 2, 4}), points},
           CALL(F::grid_sample(x, y.reshape({1, 1, 2, 2, 3}), Sampling().align_corners(false))))
      .only("f64");

  rows.add("affine_grid_generator", {sample({2, 2, 3})},
           CALL(torch::affine_grid_generator(x, {2, 1, 2, 3}, false)))
      .only(kFloats);
  rows.add("affine_grid", {sample({1, 3, 4})}, CALL(F::affine_grid(x, {1, 5, 2, 1, 3}, true)))
      .only("f64");
  rows.add("affine_grid/wrong_size", {sample({1, 2, 3})}, CALL(F::affine_grid(x, {1, 1, 2, 2, 2})))
      .only("f64");
}

void add_filter_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Call call) {
    return rows.add(name, {sample(input)}, call).only("f64");
  };
  using Factors = std::vector<double>;
  using Resize = F::InterpolateFuncOptions;
  add("upsample_bicubic2d", {kN, 1, 2, 5}, CALL(torch::upsample_bicubic2d(x, {3, 3}, false)))
      .only(kFloats);
  add("upsample_bicubic2d/corners", {1, 1, 3, 4}, CALL(torch::upsample_bicubic2d(x, {1, 6}, true)));
  add("upsample_bicubic2d/factors", {1, 1, 2, 4},
      CALL(torch::upsample_bicubic2d(x, std::nullopt, false, Factors{1.7, 1.2})));
  add("upsample_linear1d/factors", {1, 1, 3},
      CALL(torch::upsample_linear1d(x, std::nullopt, false, Factors{1.7})));
  add("upsample_bilinear2d/factors", {1, 1, 2, 3},
      CALL(torch::upsample_bilinear2d(x, std::nullopt, true, Factors{1.5, 2})));
  add("upsample_trilinear3d", {kN, 1, 2, 3, 2},
      CALL(torch::upsample_trilinear3d(x, {3, 2, 1}, false)));
  add("upsample_trilinear3d/factors", {1, 1, 2, 2, 3},
      CALL(torch::upsample_trilinear3d(x, std::nullopt, false, Factors{1.7, 2, 0.7})));
  add("upsample_nearest3d", {kN, 1, 2, 3, 1}, CALL(torch::upsample_nearest3d(x, {3, 2, 2})))
      .only("u8, f64");
  add("upsample_nearest3d/factors", {1, 1, 3, 2, 3},
      CALL(torch::upsample_nearest3d(x, std::nullopt, Factors{1.9, 1.5, 0.7})));

  add("interpolate/nearest_exact", {1, 1, 5, 3},
      CALL(F::interpolate(
          x, Resize().size(Shape{2, 7}).mode(torch::kNearestExact).align_corners(false))))
      .only("u8, f64");
  add("interpolate/nearest_exact_volume", {1, 1, 2, 3, 4},
      CALL(F::interpolate(x, Resize()
                                 .scale_factor(Factors{1.5, 0.7, 1.2})
                                 .recompute_scale_factor(false)
                                 .mode(torch::kNearestExact)
                                 .align_corners(false))));
  add("interpolate/nearest_volume", {1, 1, 2, 1, 3},
      CALL(F::interpolate(x, Resize().size(Shape{3, 2, 2}))));
  add("interpolate/area_volume", {1, 1, 3, 2, 3},
      CALL(F::interpolate(x, Resize().size(Shape{2, 1, 2}).mode(torch::kArea))));
#define ANTIALIASED(filter, corners) \
  Resize().mode(torch::filter).align_corners(corners).antialias(true)
  add("interpolate/antialiased_bilinear", {kN, 1, 2, 8},
      CALL(F::interpolate(x, ANTIALIASED(kBilinear, false).size(Shape{3, 3}))))
      .only(kFloats);
  add("interpolate/antialiased_bicubic", {1, 1, 11, 3},
      CALL(F::interpolate(x, ANTIALIASED(kBicubic, false).size(Shape{5, 4}))));
  add("interpolate/antialiased_factors", {1, 1, 7, 3},
      CALL(F::interpolate(x, ANTIALIASED(kBicubic, false)
                                 .scale_factor(Factors{0.4, 1.7})
                                 .recompute_scale_factor(false))));
  add("interpolate/antialiased_corners", {1, 1, 7, 3},
      CALL(F::interpolate(x, ANTIALIASED(kBilinear, true).size(Shape{3, 5}))));
  add("interpolate/antialiased_signal", {1, 1, 4},
      CALL(F::interpolate(x, ANTIALIASED(kLinear, false).size(Shape{2}))));
#undef ANTIALIASED
  add("Upsample/bicubic", {1, 1, 2, 3},
      CALL(nn::Upsample(
          nn::UpsampleOptions().size(Shape{3, 4}).mode(torch::kBicubic).align_corners(false))(x)));
  add("Upsample/trilinear", {1, 1, 2, 1, 2},
      CALL(nn::Upsample(nn::UpsampleOptions()
                            .scale_factor(Factors{2, 2, 2})
                            .mode(torch::kTrilinear)
                            .align_corners(true))(x)));
}

void add_patch_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Call call) {
    return rows.add(name, {sample(input)}, call).only("f64");
  };
  add("im2col", {kN, 1, 2, 3}, CALL(torch::im2col(x, {2, 2}, {1, 1}, {0, 0}, {1, 1})))
      .only("f32, f64, c64");
  add("im2col/options", {2, 4, 3}, CALL(torch::im2col(x, {2, 3}, {2, 1}, {1, 0}, {2, 1})));
  add("im2col/too_small", {1, 1, 2, 2}, CALL(torch::im2col(x, {2, 2}, {2, 1}, {0, 0}, {1, 1})));
  add("col2im", {kN, 4, 2}, CALL(torch::col2im(x, {2, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1})))
      .only("f32, f64, c64");
  add("col2im/options", {12, 2}, CALL(torch::col2im(x, {4, 3}, {2, 3}, {2, 1}, {1, 0}, {2, 1})));
  add("col2im/misfit", {1, 4, 3}, CALL(torch::col2im(x, {2, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1})));
  add("Unfold", {1, 1, 3, 4},
      CALL(nn::Unfold(nn::UnfoldOptions({2, 1}).dilation(2).padding(1).stride(3))(x)));
  add("Unfold/size", {1, 2, 2, 3}, CALL(nn::Unfold(2)(x)));
  add("Fold", {1, 2, 2},
      CALL(nn::Fold(nn::FoldOptions({3, 4}, {2, 1}).dilation(2).padding(1).stride(3))(x)));
  add("Fold/sizes", {1, 4, 4}, CALL(nn::Fold(3, 2)(x)));

  add("pixel_unshuffle", {1, 2, 2, 4}, CALL(torch::pixel_unshuffle(x, 2))).only("u8, f64");
  add("pixel_unshuffle/misfit", {1, 2, 3}, CALL(torch::pixel_unshuffle(x, 2)));
  add("PixelUnshuffle", {1, 6, 3}, CALL(nn::PixelUnshuffle(3)(x)));
  add("channel_shuffle", {2, 6, 1, 2}, CALL(torch::channel_shuffle(x, 2))).only("u8, f64");
  add("channel_shuffle/misfit", {1, 3, 2}, CALL(torch::channel_shuffle(x, 2)));
  add("local_response_norm/wide", {1, 2, 2},
      CALL(F::local_response_norm(x, F::LocalResponseNormFuncOptions(8).alpha(0.7))));
  add("local_response_norm", {2, 5, 2},
      CALL(F::local_response_norm(x, F::LocalResponseNormFuncOptions(4).alpha(0.7).beta(0.6).k(2))))
      .only(kFloats);
  add("LocalResponseNorm", {1, 4, 2, 2}, CALL(nn::LocalResponseNorm(3)(x)));

  add("reflection_pad1d", {2, 3}, CALL(torch::reflection_pad1d(x, {2, 1})));
  add("reflection_pad2d", {kN, 1, 2, 3}, CALL(torch::reflection_pad2d(x, {2, -1, 1, 0})));
  add("reflection_pad3d", {1, 2, 2, 2}, CALL(torch::reflection_pad3d(x, {1, 0, 0, 1, 1, 1})));
  add("replication_pad1d", {1, 2, 2}, CALL(torch::replication_pad1d(x, {3, 1})));
  add("replication_pad2d", {1, 2, 2}, CALL(torch::replication_pad2d(x, {2, 0, 1, 1})));
  add("replication_pad2d/too_few_widths", {1, 2, 2}, CALL(torch::replication_pad2d(x, {2, 0})));
  add("replication_pad3d", {1, 1, 2, 1, 2}, CALL(torch::replication_pad3d(x, {1, 0, 0, 1, 2, 0})));
  add("ConstantPad1d", {2, 3}, CALL(nn::ConstantPad1d(1, 2.5)(x)));
  add("ConstantPad2d", {1, 2, 3},
      CALL(nn::ConstantPad2d(nn::ConstantPad2dOptions({1, -1, 2, 0}, -3))(x)));
  add("ConstantPad3d", {1, 1, 1, 2}, CALL(nn::ConstantPad3d(1, 7)(x)));
  add("ZeroPad3d", {1, 1, 2, 2}, CALL(nn::ZeroPad3d(nn::ZeroPad3dOptions({1, 0, 0, 1, 2, 0}))(x)));
  add("ReflectionPad3d", {1, 2, 2, 2}, CALL(nn::ReflectionPad3d(1)(x)));
  add("ReplicationPad3d", {1, 2, 1, 1}, CALL(nn::ReplicationPad3d(1)(x)));
}

}  // namespace

void add_warping_rows(Rows& rows) {
  add_grid_rows(rows);
  add_filter_rows(rows);
  add_patch_rows(rows);
}

}  // namespace table
