#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <string>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

Tensor drawn(const Tensor& image, const SaveImageOptions& options = {},
             const std::string& name = "image.png") {
  const test::TempFolder folder;
  save_image(image, folder / name, options);
  return load_image(folder / name, ImageMode::kUnchanged);
}

TEST(SaveImage, KeepsBytes) {
  for (const int64_t channels : {1, 2, 3, 4}) {
    const Tensor image = randint(256, {channels, 5, 7}, kUInt8);
    EXPECT_SAME_BITS(drawn(image), image);
    EXPECT_SAME_BITS(drawn(image.unsqueeze(0)), image);
    EXPECT_SAME_BITS(drawn(image[0].t()), image[0].t().unsqueeze(0));
  }
  const Tensor large = randint(256, {1, 1100, 1000}, kUInt8);
  EXPECT_TRUE(drawn(large).equal(large));
}

TEST(SaveImage, FollowsTheExtension) {
  const test::TempFolder folder;
  const auto start_of = [&](const std::string& name) {
    save_image(ones({2, 2}), folder / name);
    return folder.read(name).substr(0, 3);
  };
  for (const char* name : {"a.jpg", "b.JPG", "c.png.Jpeg"}) {
    EXPECT_EQ(start_of(name), "\xff\xd8\xff") << name;
  }
  for (const char* name : {"d.png", "e.jpg.PNG", "f"}) EXPECT_EQ(start_of(name), "\x89PN") << name;

  folder.write("old.bmp", "old");
  EXPECT_ERROR(start_of("old.bmp"), "save_image", "old.bmp", ".png, .jpg or .jpeg");
  EXPECT_EQ(folder.read("old.bmp"), "old");
  EXPECT_EQ(folder.names().size(), 7);
}

TEST(SaveImage, KeepsMoreOfAJpegAtAHigherQuality) {
  manual_seed(0);
  const Tensor image = randint(256, {3, 20, 30}, kUInt8);
  const auto error_at = [&](const SaveImageOptions& options) {
    return (drawn(image, options, "a.jpg").to(kFloat32) - image).abs().mean().item<float>();
  };
  EXPECT_LT(error_at(SaveImageOptions().quality(100)), 1);
  EXPECT_EQ(error_at({}), error_at(SaveImageOptions().quality(95)));
  EXPECT_GT(error_at(SaveImageOptions().quality(1)), 5 * error_at({}));
  EXPECT_ERROR(error_at(SaveImageOptions().quality(0)), "quality must lie in [1, 100]");
  EXPECT_ERROR(error_at(SaveImageOptions().quality(101)), "101");
  EXPECT_ERROR(drawn(image, SaveImageOptions().quality(90)), "PNG is lossless");
}

TEST(SaveImage, KeepsAlphaApartFromColour) {
  const Tensor faint_black = tensor({0, 0, 0, 55}, kUInt8).view({4, 1, 1});
  EXPECT_SAME_BITS(drawn(faint_black, {}, "a.jpg"), full({3, 1, 1}, 200, kUInt8));
  EXPECT_SAME_BITS(drawn(faint_black.slice(0, 2), {}, "a.jpg"), full({3, 1, 1}, 200, kUInt8));

  const Tensor pair = tensor({10, 7, 20, 9}, kUInt8).view({2, 2, 1, 1});
  EXPECT_SAME_BITS(drawn(pair, SaveImageOptions().padding(1).normalize(true)).select(1, 1),
                   tensor({{0, 0, 0, 255, 0}, {255, 7, 255, 9, 255}}, kUInt8));
}

TEST(SaveImage, RoundsAndClampsFloats) {
  const Tensor values =
      tensor({{-INFINITY, -1.0F, 0.25F, 0.5F, 1.0F, 2.0F, INFINITY}}, requires_grad());
  const Tensor expected = tensor({0, 0, 64, 128, 255, 255, 255}, kUInt8).view({1, 1, 7});
  for (const ScalarType dtype : {kFloat16, kFloat32, kFloat64}) {
    EXPECT_SAME_BITS(drawn(values.to(dtype)), expected);
  }
  EXPECT_SAME_BITS(drawn(values > 0.75), (expected == 255) * expected);

  const auto stretched = SaveImageOptions().normalize(true);
  EXPECT_SAME_BITS(drawn(values, stretched).flatten(),
                   tensor({0, 0, 106, 128, 170, 255, 255}, kUInt8));
  EXPECT_SAME_BITS(drawn(ones({2, 2}), stretched), zeros({1, 2, 2}, kUInt8));
}

TEST(SaveImage, WarnsOfNan) {
  const test::Warnings warnings;
  EXPECT_SAME_BITS(drawn(tensor({{NAN, 1.0F}})).flatten(), tensor({0, 255}, kUInt8));
  EXPECT_THAT(warnings.messages, ::testing::ElementsAre(::testing::HasSubstr("NaN")));
}

TEST(SaveImage, LaysABatchOutAsAGrid) {
  const Tensor batch = arange(1, 7, kUInt8).view({3, 1, 1, 2});
  const auto options = SaveImageOptions().nrow(2).padding(1).pad_value(9 / 255.0);
  EXPECT_SAME_BITS(drawn(batch, options)[0], tensor({{9, 9, 9, 9, 9, 9, 9},
                                                     {9, 1, 2, 9, 3, 4, 9},
                                                     {9, 9, 9, 9, 9, 9, 9},
                                                     {9, 5, 6, 9, 9, 9, 9},
                                                     {9, 9, 9, 9, 9, 9, 9}},
                                                    kUInt8));
  EXPECT_EQ(str(drawn(zeros({9, 3, 4, 4})).sizes()), "[3, 14, 50]");
}

TEST(SaveImage, RefusesWhatIsNoImage) {
  const Tensor batch = ones({2, 1, 2, 2});
  EXPECT_ERROR(drawn(Tensor()), "save_image", "undefined");
  EXPECT_ERROR(drawn(ones({8, 8, 3})), "save_image", "[8, 8, 3]", "permute");
  EXPECT_ERROR(drawn(ones({0, 1, 2, 2})), "is empty");
  EXPECT_ERROR(drawn(batch.to(kInt64)), "int64");
  EXPECT_ERROR(drawn(batch, SaveImageOptions().nrow(0)), "nrow must be positive");
  EXPECT_ERROR(drawn(batch, SaveImageOptions().padding(INT64_MAX)), "more than PNG allows");
  EXPECT_ERROR(drawn(ones({1, 65536}), {}, "a.jpg"), "more than JPEG allows");
  EXPECT_ERROR(drawn(batch, SaveImageOptions().pad_value(255)), "pad_value", "255");
}

}  // namespace
}  // namespace spoolgrad
