#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

void add_conv3d_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Sizes weight, Sizes bias, Call call) {
    return rows.add(name, {sample(input), sample(weight), sample(bias).optional()}, call)
        .only("f64");
  };
  add("conv3d", {kN, 1, 3, 2, 2}, {2, 1, 2, 1, 2}, {2}, CALL(torch::conv3d(x, y, z))).only(kFloats);
  add("conv3d/options", {1, 4, 4, 3, 2}, {2, 2, 2, 2, 1}, {2},
      CALL(torch::conv3d(x, y, z, {2, 1, 2}, {1, 0, 1}, {2, 2, 1}, 2)))
      .only("f64, c128");
  add("conv3d/tap_by_tap", {2, 2, 7, 2, 1}, {2, 1, 9, 2, 1}, {2},
      CALL(torch::conv3d(x, y, z, {2, 1, 1}, {7, 0, 0}, 1, 2)));
  add("conv3d/same", {2, 3, 2, 3}, {1, 2, 2, 2, 3}, {1},
      CALL(torch::conv3d(x, y, z, 1, "same", {3, 1, 1})));
  add("conv3d/too_shallow", {1, 1, 1, 2, 2}, {1, 1, 2, 2, 2}, {1}, CALL(torch::conv3d(x, y, z)));
  add("conv3d/functional", {1, 1, 5, 2, 2}, {2, 1, 2, 2, 2}, {2},
      CALL(F::conv3d(x, y, F::Conv3dFuncOptions().bias(z).stride(2).padding(torch::kValid))));

  add("conv_transpose3d", {kN, 1, 2, 1, 2}, {1, 2, 2, 2, 1}, {2},
      CALL(torch::conv_transpose3d(x, y, z)))
      .only(kFloats);
  add("conv_transpose3d/options", {1, 4, 2, 2, 1}, {4, 1, 3, 1, 2}, {2},
      CALL(torch::conv_transpose3d(x, y, z, {3, 2, 1}, {2, 0, 0}, {2, 1, 0}, 2, {2, 1, 2})))
      .only("f64, c128");
  add("conv_transpose3d/taps_cut_off", {2, 1, 2, 2}, {2, 1, 5, 1, 2}, {1},
      CALL(torch::conv_transpose3d(x, y, z, 1, {2, 0, 1})));
  add("conv_transpose3d/functional", {1, 1, 2, 2, 2}, {1, 1, 2, 2, 2}, {1},
      CALL(
          F::conv_transpose3d(x, y, F::ConvTranspose3dFuncOptions().bias(z).stride(2).padding(1))));
  add("convolution", {1, 2, 3, 3}, {2, 1, 2, 2}, {2},
      CALL(torch::convolution(x, y, z, 2, 1, 1, false, 0, 2)));
  add("convolution/transposed", {1, 1, 2, 1, 2}, {1, 2, 2, 1, 1}, {2},
      CALL(torch::convolution(x, y, z, 2, 0, 1, true, {1, 0, 0}, 1)));

  const auto add_module = [&](const char* name, Sizes input, Call call) {
    rows.add(name, {sample(input), nudges()}, call).only("f64");
  };
  add_module("Conv3d", {1, 2, 3, 2, 2}, CALL(MODULE(nn::Conv3d(2, 3, 2))(x)));
  add_module(
      "Conv3d/circular", {1, 3, 2, 3},
      CALL(MODULE(nn::Conv3d(
          nn::Conv3dOptions(1, 1, {3, 1, 2}).padding({2, 0, 1}).padding_mode(torch::kCircular)))(
          x)));
  add_module(
      "Conv3d/same", {1, 1, 3, 2, 2},
      CALL(MODULE(nn::Conv3d(nn::Conv3dOptions(1, 2, 2).padding(torch::kSame).bias(false)))(x)));
  rows.add("Conv3d/same_replicate", {sample({1, 1, 3, 2, 3}), nudges()},
           CALL(MODULE(nn::Conv3d(nn::Conv3dOptions(1, 1, {3, 1, 1})
                                      .padding(torch::kSame)
                                      .padding_mode(torch::kReplicate)))(x)))
      .only("f64")
      .differs("f64, f64 grad", "libtorch pads the axes in reverse, and so changes the size");
  add_module("ConvTranspose3d", {1, 2, 2, 1, 2}, CALL(MODULE(nn::ConvTranspose3d(2, 1, 2))(x)));
  add_module("ConvTranspose3d/output_size", {1, 1, 2, 1, 2},
             CALL(MODULE(nn::ConvTranspose3d(nn::ConvTranspose3dOptions(1, 1, 2).stride(2)))
                      ->forward(x, torch::IntArrayRef({5, 2, 4}))));
}

// The values have no ties, as they are distinct along a dimension that is then unflattened.
#define IMAGE x.unflatten(-1, {5, 6})
#define VOLUME x.unflatten(-1, {5, 3, 2})

void add_rare_max_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes flat, Call call) {
    return rows.add(name, {distinct(flat)}, call).only("f64");
  };
  add("max_pool3d", {kN, 1, 30}, CALL(torch::max_pool3d(VOLUME, 2))).only("i64, f32, f64");
  add("max_pool3d_with_indices", {2, 30},
      CALL(torch::max_pool3d_with_indices(VOLUME, 2, {2, 1, 2}, {1, 0, 1}, {2, 1, 1}, true)));
  const Input ties =
      values({1, 2, 2, 6}, {0, 1, kNan, 5,    -kInf, -kInf, 1, 1, 2, kNan, -kInf, -kInf,
                            1, 0, 3,    kNan, -kInf, -kInf, 0, 1, 7, 9,    -kInf, -kInf});
  rows.add("max_pool3d_with_indices/ties_and_nan", {ties},
           CALL(torch::max_pool3d_with_indices(x, 2)))
      .only("f64")
      .not_smooth();
  add("MaxPool3d", {1, 30},
      CALL(nn::MaxPool3d(nn::MaxPool3dOptions({2, 2, 1}).ceil_mode(true))(VOLUME)));
  add("MaxPool3d/indices", {1, 30}, CALL(nn::MaxPool3d(2)->forward_with_indices(VOLUME)));

  add("adaptive_max_pool1d", {kN, 2, 7}, CALL(torch::adaptive_max_pool1d(x, 5)));
  add("adaptive_max_pool2d", {kN, 1, 30}, CALL(torch::adaptive_max_pool2d(IMAGE, {3, 4})))
      .only(kFloats);
  add("adaptive_max_pool2d/even", {2, 30}, CALL(torch::adaptive_max_pool2d(IMAGE, {1, 2})));
  add("adaptive_max_pool3d", {1, 1, 30}, CALL(torch::adaptive_max_pool3d(VOLUME, {2, 2, 3})));
  rows.add("adaptive_max_pool3d/ties_and_nan", {ties},
           CALL(torch::adaptive_max_pool3d(x, {1, 1, 5})))
      .only("f64")
      .not_smooth();
  add("adaptive_max_pool1d/functional", {2, 5},
      CALL(F::adaptive_max_pool1d(x, F::AdaptiveMaxPool1dFuncOptions(3))));
  add("adaptive_max_pool2d/functional", {1, 30},
      CALL(F::adaptive_max_pool2d(IMAGE, F::AdaptiveMaxPool2dFuncOptions(2))));
  add("adaptive_max_pool3d/functional", {1, 30},
      CALL(F::adaptive_max_pool3d(VOLUME, F::AdaptiveMaxPool3dFuncOptions(1))));
  add("AdaptiveMaxPool1d", {2, 3}, CALL(nn::AdaptiveMaxPool1d(4)(x)));
  add("AdaptiveMaxPool2d", {1, 30},
      CALL(nn::AdaptiveMaxPool2d(nn::AdaptiveMaxPool2dOptions({std::nullopt, 4}))(IMAGE)));
  add("AdaptiveMaxPool3d", {1, 30}, CALL(nn::AdaptiveMaxPool3d(2)->forward_with_indices(VOLUME)));
}

void add_unpool_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes sizes, Call call) {
    rows.add(name, {sample(sizes), indices(sizes, {1, 2, 7, 4})}, call).only("f64");
  };
  add("max_unpool2d", {1, 1, 2, 2}, CALL(torch::max_unpool2d(x, y, {2, 5})));
  add("max_unpool2d/outside", {1, 2, 2}, CALL(torch::max_unpool2d(x, y, {2, 3})));
  add("max_unpool3d", {2, 1, 2, 1},
      CALL(torch::max_unpool3d(x, y, {2, 2, 2}, {1, 1, 1}, {0, 0, 0})));
  add("max_unpool1d", {1, 1, 4},
      CALL(F::max_unpool1d(x, y, F::MaxUnpool1dFuncOptions(4).stride(2).padding(1))));
  add("max_unpool2d/functional", {1, 1, 2, 2},
      CALL(F::max_unpool2d(x, y, F::MaxUnpool2dFuncOptions(2).output_size(Shape{1, 1, 5, 3}))));
  add("max_unpool3d/functional", {1, 1, 1, 2, 2},
      CALL(F::max_unpool3d(x, y, F::MaxUnpool3dFuncOptions({2, 1, 1}))));
  add("MaxUnpool1d", {1, 4}, CALL(nn::MaxUnpool1d(2)(x, y)));
  add("MaxUnpool1d/too_long", {1, 1, 4}, CALL(nn::MaxUnpool1d(2)(x, y, Shape{1, 1, 11})));
  add("MaxUnpool2d", {1, 2, 1, 2}, CALL(nn::MaxUnpool2d(2)(x, y, Shape{1, 2, 3, 5})));
  add("MaxUnpool3d", {1, 2, 2, 1, 1}, CALL(nn::MaxUnpool3d(2)(x, y)));
}

void add_rare_average_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Call call) {
    return rows.add(name, {sample(input)}, call).only("f64");
  };
  add("avg_pool3d", {kN, 1, 3, 2, 4}, CALL(torch::avg_pool3d(x, 2))).only(kFloats);
  add("avg_pool3d/padded", {1, 4, 3, 4}, CALL(torch::avg_pool3d(x, 3, 2, 1, true)));
  add("avg_pool3d/padding_left_out", {1, 4, 2, 3},
      CALL(torch::avg_pool3d(x, {3, 2, 1}, {2, 1, 2}, {1, 1, 0}, true, false)));
  add("AvgPool3d", {1, 1, 3, 2, 2},
      CALL(nn::AvgPool3d(nn::AvgPool3dOptions(2).stride(1).divisor_override(3))(x)));
  add("adaptive_avg_pool3d", {kN, 1, 5, 2, 3}, CALL(torch::adaptive_avg_pool3d(x, {3, 3, 2})));
  add("adaptive_avg_pool3d/depth_first", {2, 5, 2, 1},
      CALL(torch::adaptive_avg_pool3d(x, {2, 3, 2})));
  add("adaptive_avg_pool3d/global", {2, 2, 2, 3}, CALL(torch::adaptive_avg_pool3d(x, {1, 1, 1})));
  add("AdaptiveAvgPool3d", {1, 3, 2, 3},
      CALL(nn::AdaptiveAvgPool3d(nn::AdaptiveAvgPool3dOptions({2, std::nullopt, 1}))(x)));

  add("lp_pool1d", {kN, 2, 5}, CALL(F::lp_pool1d(x, F::LPPool1dFuncOptions(2, 2).ceil_mode(true))))
      .only(kFloats);
  rows.add("lp_pool1d/zeros", {values({1, 4}, {0, 0, 0, 3})},
           CALL(F::lp_pool1d(x, F::LPPool1dFuncOptions(2, 2))))
      .only("f64")
      .not_smooth();
  add("lp_pool2d", {1, 3, 4}, CALL(F::lp_pool2d(x, F::LPPool2dFuncOptions(1, {2, 3}).stride(1))));
  add("lp_pool3d", {1, 3, 2, 2},
      CALL(F::lp_pool3d(x.abs(), F::LPPool3dFuncOptions(1.5, 2).stride(1))));
  add("LPPool1d", {2, 6}, CALL(nn::LPPool1d(4, 3)(x)));
  add("LPPool2d", {1, 1, 2, 4}, CALL(nn::LPPool2d(-2, 2)(x)));
  add("LPPool3d", {1, 1, 4, 2, 2}, CALL(nn::LPPool3d(2, 2)(x)));
}

#undef IMAGE
#undef VOLUME

}  // namespace

void add_volumes_rows(Rows& rows) {
  add_conv3d_rows(rows);
  add_rare_max_rows(rows);
  add_unpool_rows(rows);
  add_rare_average_rows(rows);
}

}  // namespace table
