#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {

void add_resize_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Call call) {
    return rows.add(name, {sample(input)}, call).only(kFloats);
  };
  using Factors = std::vector<double>;
  using Resize = F::InterpolateFuncOptions;

  add("upsample_nearest1d", {kN, 2, 3}, CALL(torch::upsample_nearest1d(x, {7})))
      .out(CALL(torch::upsample_nearest1d_out(out, x, {7})));
  add("upsample_nearest1d/scale", {1, 1, 5},
      CALL(torch::upsample_nearest1d(x, {8}, std::optional(1.7))));
  add("upsample_nearest2d", {kN, 1, 2, 3}, CALL(torch::upsample_nearest2d(x, {4, 6})))
      .only("u8, f32, f64")
      .out(CALL(torch::upsample_nearest2d_out(out, x, {4, 6})));
  add("upsample_nearest2d/uneven", {1, 2, 7, 3}, CALL(torch::upsample_nearest2d(x, {3, 8})));
  add("upsample_nearest2d/unbatched", {2, 2, 2}, CALL(torch::upsample_nearest2d(x, {4, 4})));
  add("interpolate/size", {1, 2, 4}, CALL(F::interpolate(x, Resize().size(Shape{6}))));
  add("interpolate/factors", {1, 1, 5, 5},
      CALL(F::interpolate(x, Resize().scale_factor(Factors{2.15, 1.7}))));
  add("interpolate/recomputed", {1, 1, 5},
      CALL(F::interpolate(x, Resize().scale_factor(Factors{1.7}).recompute_scale_factor(true))));
  add("interpolate/area", {1, 1, 5, 4},
      CALL(F::interpolate(x, Resize().size(Shape{2, 3}).mode(torch::kArea))));
  add("interpolate/no_size", {1, 1, 5}, CALL(F::interpolate(x)));
  add("interpolate/align_corners", {1, 1, 5},
      CALL(F::interpolate(x, Resize().size(Shape{2}).align_corners(true))));
  add("Upsample", {1, 2, 2, 3},
      CALL(nn::Upsample(nn::UpsampleOptions().scale_factor(Factors{2, 3}))(x)));
  add("Upsample/size", {1, 2, 3},
      CALL(nn::Upsample(nn::UpsampleOptions().size(Shape{5}).mode(torch::kNearest))(x)));

  add("upsample_linear1d", {kN, 2, 3}, CALL(torch::upsample_linear1d(x, {7}, false)));
  add("upsample_linear1d/corners", {1, 1, 5}, CALL(torch::upsample_linear1d(x, {3}, true)));
  add("upsample_bilinear2d", {kN, 1, 2, 3}, CALL(torch::upsample_bilinear2d(x, {5, 2}, false)));
  add("upsample_bilinear2d/corners", {1, 2, 3, 2},
      CALL(torch::upsample_bilinear2d(x, {1, 5}, true)));
  add("interpolate/bilinear", {1, 1, 3, 4},
      CALL(F::interpolate(
          x,
          Resize().scale_factor(Factors{2.15, 1.1}).mode(torch::kBilinear).align_corners(false))));
  add("interpolate/wrong_mode", {1, 1, 3},
      CALL(F::interpolate(x, Resize().size(Shape{2}).mode(torch::kBilinear).align_corners(false))));
  add("Upsample/linear", {1, 2, 3},
      CALL(nn::Upsample(
          nn::UpsampleOptions().size(Shape{5}).mode(torch::kLinear).align_corners(true))(x)));
  add("pixel_shuffle", {2, 8, 2, 3}, CALL(torch::pixel_shuffle(x, 2)));
  add("pixel_shuffle/misfit", {6, 2, 2}, CALL(torch::pixel_shuffle(x, 2)));
  add("PixelShuffle", {9, 1, 2}, CALL(nn::PixelShuffle(nn::PixelShuffleOptions(3))(x)));

  add("ZeroPad1d", {2, 3}, CALL(nn::ZeroPad1d(1)(x)));
  add("ZeroPad2d", {1, 2, 3}, CALL(nn::ZeroPad2d(nn::ZeroPad2dOptions({1, 0, 2, 1}))(x)));
  add("ReflectionPad1d", {2, 3}, CALL(nn::ReflectionPad1d(nn::ReflectionPad1dOptions({2, 1}))(x)));
  add("ReflectionPad2d", {1, 2, 3}, CALL(nn::ReflectionPad2d(1)(x)));
  add("ReplicationPad1d", {2, 3}, CALL(nn::ReplicationPad1d(2)(x)));
  add("ReplicationPad2d", {1, 2, 3}, CALL(nn::ReplicationPad2d(1)(x)));
  add("pad_sequence", {4, 2}, CALL(nn::utils::rnn::pad_sequence({x.slice(0, 3), x}, false, -1)));
  add("pad_sequence/left", {3},
      CALL(nn::utils::rnn::pad_sequence({x, x.slice(0, 1)}, true, 0, "left")));
  add("pad", {kN, 4}, CALL(torch::pad(x, {1, 2, 0, 1}, "constant", 3)));
  add("pad/reflect", {kN, 1, 3, 4}, CALL(torch::pad(x, {3, 1, 2, 2}, "reflect")))
      .only("u8, i64, f32, f64, c64");
  add("pad/replicate", {2, 3, 2}, CALL(torch::pad(x, {3, 1, 0, 2}, "replicate")));
  add("pad/circular", {2, 3, 2}, CALL(torch::pad(x, {2, 1, 1, 3}, "circular")));
  add("pad/volume", {1, 3, 2, 3}, CALL(torch::pad(x, {1, 2, 1, 0, 2, 1}, "reflect")));
  add("pad/reflect_cuts", {2, 5}, CALL(torch::pad(x, {-2, 4}, "reflect")));
  add("pad/replicate_cuts", {2, 5}, CALL(torch::pad(x, {3, -2}, "replicate")));
  add("pad/circular_cuts", {2, 5}, CALL(torch::pad(x, {-2, 2}, "circular")));
  add("pad/reflects_too_far", {2, 3}, CALL(torch::pad(x, {3, 0}, "reflect")));
  add("pad/wraps_too_far", {2, 3}, CALL(torch::pad(x, {0, 4}, "circular")));
  add("pad/unused_value", {2, 3}, CALL(torch::pad(x, {1, 1}, "reflect", 2)));
  add("pad/functional", {2, 3}, CALL(F::pad(x, F::PadFuncOptions({1, 2}).value(-1))));
  add("pad/functional_mode", {2, 3},
      CALL(F::pad(x, F::PadFuncOptions({1, 2}).mode(torch::kCircular))));
}

}  // namespace table
