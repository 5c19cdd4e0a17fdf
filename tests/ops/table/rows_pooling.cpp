#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

void add_max_rows(Rows& rows) {
  // The values have no ties, as they are distinct along a dimension that is then unflattened.
  const auto add = [&](const char* name, Sizes flat, Call call) {
    return rows.add(name, {distinct(flat)}, call).only(kFloats);
  };
#define IMAGE x.unflatten(-1, {5, 6})
  add("max_pool1d", {kN, 2, 7}, CALL(torch::max_pool1d(x, 2)));
  add("max_pool1d/options", {2, 11}, CALL(torch::max_pool1d(x, 3, 2, 1, 2, true)));
  add("max_pool1d_with_indices", {1, 2, 9}, CALL(torch::max_pool1d_with_indices(x, 3, 1, 1)));
  add("max_pool2d", {kN, 1, 30}, CALL(torch::max_pool2d(IMAGE, 2))).only("u8, i32, i64, f32, f64");
  add("max_pool2d/overlapping", {2, 30}, CALL(torch::max_pool2d(IMAGE, 3, 2, 1)));
  add("max_pool2d/ceil_mode", {2, 30}, CALL(torch::max_pool2d(IMAGE, {2, 3}, {2, 4}, 1, 1, true)));
  add("max_pool2d/too_much_padding", {1, 30}, CALL(torch::max_pool2d(IMAGE, 3, 1, 2)));
  add("max_pool2d/too_small", {1, 30}, CALL(torch::max_pool2d(IMAGE, 6)));
  add("max_pool2d_with_indices", {kN, 1, 30},
      CALL(torch::max_pool2d_with_indices(IMAGE, {2, 3}, 1, {0, 1}, 2)))
      .out(CALL(torch::max_pool2d_with_indices_out(out, out_indices, IMAGE, {2, 3}, 1, {0, 1}, 2)));
  rows.add("max_pool2d_with_indices/ties_and_nan",
           {values({1, 2, 8},
                   {1, 1, kNan, 5, -kInf, -kInf, 2, kInf, 1, 1, kNan, 7, -kInf, -kInf, kInf, 3})},
           CALL(torch::max_pool2d_with_indices(x, 2)))
      .only(kFloats)
      .not_smooth();

  add("MaxPool1d", {2, 7}, CALL(nn::MaxPool1d(nn::MaxPool1dOptions(3).stride(2).padding(1))(x)));
  add("MaxPool1d/indices", {2, 7}, CALL(nn::MaxPool1d(2)->forward_with_indices(x)));
  add("MaxPool2d", {1, 2, 30},
      CALL(nn::MaxPool2d(nn::MaxPool2dOptions(2).dilation({2, 1}).ceil_mode(true))(IMAGE)));
  add("MaxPool2d/indices", {1, 2, 30}, CALL(nn::MaxPool2d(2)->forward_with_indices(IMAGE)));
#undef IMAGE
}

void add_average_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Call call) {
    return rows.add(name, {sample(input)}, call).only(kFloats);
  };
  add("avg_pool1d", {kN, 2, 7}, CALL(torch::avg_pool1d(x, 2)))
      .out(CALL(torch::avg_pool1d_out(out, x, 2)));
  add("avg_pool1d/options", {2, 8}, CALL(torch::avg_pool1d(x, 3, 2, 1, true, false)));
  add("avg_pool2d", {kN, 1, 5, 4}, CALL(torch::avg_pool2d(x, 2)))
      .out(CALL(torch::avg_pool2d_out(out, x, 2)));
  add("avg_pool2d/dtypes", {1, 2, 2}, CALL(torch::avg_pool2d(x, 2)))
      .only("u8, i64, c64")
      .differs("i64", "a mean of integers would be cut off");
  add("avg_pool2d/padded", {1, 4, 6}, CALL(torch::avg_pool2d(x, 3, 2, 1, true)));
  add("avg_pool2d/padding_left_out", {1, 4, 6},
      CALL(torch::avg_pool2d(x, 3, {1, 2}, 1, true, false)));
  add("avg_pool2d/skips_pixels", {1, 5, 6}, CALL(torch::avg_pool2d(x, 2, 3)));
  add("avg_pool2d/divisor", {1, 4, 4}, CALL(torch::avg_pool2d(x, 2, 1, 1, false, true, 7)));
  add("avg_pool2d/zero_divisor", {1, 4, 4}, CALL(torch::avg_pool2d(x, 2, 1, 0, false, true, 0)));
  add("adaptive_avg_pool1d", {2, 2, 7}, CALL(torch::adaptive_avg_pool1d(x, 3)))
      .out(CALL(torch::adaptive_avg_pool1d_out(out, x, 3)));
  add("adaptive_avg_pool1d/global", {2, 7}, CALL(torch::adaptive_avg_pool1d(x, 1)));
  add("adaptive_avg_pool2d", {kN, 1, 7, 5}, CALL(torch::adaptive_avg_pool2d(x, {3, 2})))
      .out(CALL(torch::adaptive_avg_pool2d_out(out, x, {3, 2})));
  add("adaptive_avg_pool2d/enlarges", {2, 2, 3}, CALL(torch::adaptive_avg_pool2d(x, {5, 4})));
  add("adaptive_avg_pool2d/global", {2, 2, 3, 4}, CALL(torch::adaptive_avg_pool2d(x, {1, 1})));

  add("AvgPool1d", {2, 7},
      CALL(nn::AvgPool1d(nn::AvgPool1dOptions(3).padding(1).count_include_pad(false))(x)));
  add("AvgPool2d", {1, 1, 5, 5},
      CALL(nn::AvgPool2d(
          nn::AvgPool2dOptions({2, 3}).stride(2).ceil_mode(true).divisor_override(2))(x)));
  add("AdaptiveAvgPool1d", {2, 7}, CALL(nn::AdaptiveAvgPool1d(4)(x)));
  add("AdaptiveAvgPool2d", {1, 2, 5, 3}, CALL(nn::AdaptiveAvgPool2d(2)(x)));
  add("AdaptiveAvgPool2d/keeps_one", {1, 5, 3},
      CALL(nn::AdaptiveAvgPool2d(nn::AdaptiveAvgPool2dOptions({std::nullopt, 2}))(x)));
}

}  // namespace

void add_pooling_rows(Rows& rows) {
  add_max_rows(rows);
  add_average_rows(rows);
}

}  // namespace table
