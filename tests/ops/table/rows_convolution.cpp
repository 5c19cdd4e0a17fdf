#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

constexpr const char* kNoIntegers = "convolution is for floating and complex dtypes";

void add_plain_rows(Rows& rows) {
  // Adds a row on an input, a weight and a bias of these shapes.
  const auto add = [&](const char* name, Sizes input, Sizes weight, Sizes bias, Call call) {
    return rows.add(name, {sample(input), sample(weight), sample(bias).optional()}, call)
        .only(kFloats);
  };
  add("conv1d", {kN, 2, 7}, {3, 2, 3}, {3}, CALL(torch::conv1d(x, y, z)));
  add("conv1d/options", {2, 4, 9}, {2, 2, 3}, {2}, CALL(torch::conv1d(x, y, z, 2, 3, 2, 2)));
  add("conv1d/unbatched", {2, 5}, {3, 2, 2}, {3}, CALL(torch::conv1d(x, y, z)));
  add("conv1d/same", {1, 2, 5}, {2, 2, 4}, {2}, CALL(torch::conv1d(x, y, z, 1, "same", 3)));

  add("conv2d", {kN, 2, 4, 3}, {3, 2, 3, 2}, {3}, CALL(torch::conv2d(x, y, z)));
  add("conv2d/dtypes", {1, 2, 3, 3}, {2, 2, 2, 2}, {2}, CALL(torch::conv2d(x, y, z)))
      .only("bool, i64, c64, c128")
      .differs("i64", kNoIntegers);
  add("conv2d/options", {1, 4, 5, 4}, {2, 2, 3, 2}, {2},
      CALL(torch::conv2d(x, y, z, {2, 1}, {1, 2}, {1, 2}, 2)));
  add("conv2d/depthwise", {2, 2, 3, 3}, {2, 1, 3, 3}, {2},
      CALL(torch::conv2d(x, y, z, 1, 1, 1, 2)));
  add("conv2d/pointwise", {2, 3, 2, 3}, {9, 3, 1, 1}, {9}, CALL(torch::conv2d(x, y, z)));
  add("conv2d/skips_pixels", {1, 1, 6, 5}, {2, 1, 2, 1}, {2}, CALL(torch::conv2d(x, y, z, 3)));
  add("conv2d/only_padding", {1, 1, 2, 2}, {1, 1, 2, 2}, {1}, CALL(torch::conv2d(x, y, z, 2, 3)));
  add("conv2d/unbatched", {2, 3, 3}, {2, 2, 2, 2}, {2}, CALL(torch::conv2d(x, y, z)));
  add("conv2d/same", {1, 1, 4, 4}, {2, 1, 2, 3}, {2}, CALL(torch::conv2d(x, y, z, 1, "same")));
  add("conv2d/valid", {1, 1, 4, 4}, {2, 1, 2, 3}, {2}, CALL(torch::conv2d(x, y, z, 2, "valid")));
  add("conv2d/wrong_channels", {1, 3, 3, 3}, {2, 2, 2, 2}, {2}, CALL(torch::conv2d(x, y, z)));
  add("conv2d/wrong_bias", {1, 2, 3, 3}, {2, 2, 2, 2}, {3}, CALL(torch::conv2d(x, y, z)));
  add("conv2d/too_small", {1, 2, 3, 1}, {2, 2, 2, 2}, {2}, CALL(torch::conv2d(x, y, z)));
  rows.add("conv2d/no_bias", {sample({1, 2, 3, 3}), sample({2, 2, 2, 2})},
           CALL(torch::conv2d(x, y)))
      .only(kFloats);

  add("conv_transpose1d", {kN, 2, 4}, {2, 3, 3}, {3},
      CALL(torch::conv_transpose1d(x, y, z, 2, 1, 1)));
  add("conv_transpose2d", {kN, 2, 2, 3}, {2, 3, 2, 2}, {3}, CALL(torch::conv_transpose2d(x, y, z)));
  add("conv_transpose2d/options", {1, 4, 3, 2}, {4, 1, 3, 2}, {2},
      CALL(torch::conv_transpose2d(x, y, z, {2, 3}, {1, 0}, {1, 2}, 2, {2, 1})));
  add("conv_transpose2d/padded_by_dilation", {1, 1, 2, 2}, {1, 2, 2, 2}, {2},
      CALL(torch::conv_transpose2d(x, y, z, 1, 0, 1, 1, 2)));
  add("conv_transpose2d/unbatched", {2, 2, 2}, {2, 1, 4, 4}, {1},
      CALL(torch::conv_transpose2d(x, y, z, 2, 1)));
  add("conv_transpose2d/bad_output_padding", {1, 1, 2, 2}, {1, 1, 2, 2}, {1},
      CALL(torch::conv_transpose2d(x, y, z, 2, 0, 2)));

  add("conv1d/functional", {1, 2, 6}, {2, 1, 2}, {2},
      CALL(F::conv1d(x, y, F::Conv1dFuncOptions().bias(z).stride(2).padding(1).groups(2))));
  add("conv2d/functional", {1, 1, 4, 4}, {2, 1, 2, 2}, {2},
      CALL(F::conv2d(x, y, F::Conv2dFuncOptions().bias(z).padding({1, 0}).dilation(2))));
  add("conv_transpose1d/functional", {1, 2, 3}, {2, 1, 2}, {2},
      CALL(F::conv_transpose1d(x, y,
                               F::ConvTranspose1dFuncOptions().bias(z).groups(2).dilation(3))));
  add("conv_transpose2d/functional", {1, 1, 2, 2}, {1, 2, 3, 3}, {2},
      CALL(F::conv_transpose2d(
          x, y, F::ConvTranspose2dFuncOptions().bias(z).stride(3).padding(1).output_padding(2))));
}

void add_convolution_module_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes input, Call call) {
    rows.add(name, {sample(input), nudges()}, call).only(kFloats);
  };
  using Options = nn::Conv2dOptions;
  add("Conv1d", {2, 2, 6}, CALL(MODULE(nn::Conv1d(nn::Conv1dOptions(2, 3, 3).padding(1)))(x)));
  add("Conv1d/circular", {2, 6},
      CALL(MODULE(nn::Conv1d(nn::Conv1dOptions(2, 1, 3).padding(2).padding_mode(torch::kCircular)))(
          x)));
  add("Conv2d", {kN, 2, 3, 4}, CALL(MODULE(nn::Conv2d(2, 3, 2))(x)));
  add("Conv2d/options", {1, 4, 5, 4},
      CALL(MODULE(nn::Conv2d(Options(4, 6, {3, 2})
                                 .stride({2, 1})
                                 .padding({1, 0})
                                 .dilation({1, 2})
                                 .groups(2)
                                 .bias(false)))(x)));
  add("Conv2d/same", {1, 1, 4, 4},
      CALL(MODULE(nn::Conv2d(Options(1, 2, {2, 3}).padding(torch::kSame)))(x)));
  add("Conv2d/reflect", {1, 1, 4, 3},
      CALL(MODULE(nn::Conv2d(Options(1, 2, 3).padding({2, 1}).padding_mode(torch::kReflect)))(x)));
  add("Conv2d/same_replicate", {1, 1, 4, 4},
      CALL(MODULE(
          nn::Conv2d(Options(1, 2, 4).padding(torch::kSame).padding_mode(torch::kReplicate)))(x)));
  add("ConvTranspose1d", {1, 2, 3}, CALL(MODULE(nn::ConvTranspose1d(2, 3, 2))(x)));
  add("ConvTranspose2d", {1, 4, 2, 2},
      CALL(MODULE(nn::ConvTranspose2d(
          nn::ConvTranspose2dOptions(4, 2, 3).stride(2).padding(1).output_padding({1, 0}).groups(
              2)))(x)));
  add("ConvTranspose2d/output_size", {1, 1, 2, 2},
      CALL(MODULE(nn::ConvTranspose2d(nn::ConvTranspose2dOptions(1, 1, 2).stride(3)))
               ->forward(x, torch::IntArrayRef({7, 6}))));
}

}  // namespace

void add_convolution_rows(Rows& rows) {
  add_plain_rows(rows);
  add_convolution_module_rows(rows);
}

}  // namespace table
