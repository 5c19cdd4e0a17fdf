#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>
#include <zlib.h>

#include <cmath>
#include <string>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

uint32_t number_at(const std::string& bytes, size_t start) {
  uint32_t number = 0;
  for (size_t i = start; i < start + 4; ++i)
    number = number << 8 | static_cast<uint8_t>(bytes.at(i));
  return number;
}

/// The pixels [C, H, W] of a PNG file whose rows are not filtered.
Tensor decode(const std::string& file) {
  EXPECT_EQ(file.substr(0, 16), std::string("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 16));
  EXPECT_TRUE(file.ends_with("IEND\xae\x42\x60\x82"));
  std::string packed;
  for (size_t start = 8; start < file.size(); start += 12 + number_at(file, start)) {
    const std::string chunk = file.substr(start + 4, 4 + number_at(file, start));
    EXPECT_EQ(number_at(file, start + 4 + chunk.size()),
              crc32(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()));
    if (chunk.starts_with("IDAT")) packed += chunk.substr(4);
  }

  const int64_t width = number_at(file, 16);
  const int64_t height = number_at(file, 20);
  const int64_t channels = file.at(25) == 2 ? 3 : 1;
  const Tensor rows = empty({height, 1 + width * channels}, kUInt8);
  uLongf size = rows.nbytes();
  EXPECT_EQ(uncompress(rows.data_ptr<uint8_t>(), &size,
                       reinterpret_cast<const Bytef*>(packed.data()), packed.size()),
            Z_OK);
  EXPECT_EQ(size, rows.nbytes());
  EXPECT_FALSE(rows.select(1, 0).any().item<bool>());
  return rows.slice(1, 1).reshape({height, width, channels}).permute({2, 0, 1});
}

Tensor drawn(const Tensor& image, const SaveImageOptions& options = {}) {
  const test::TempFolder folder;
  save_image(image, folder / "image.png", options);
  return decode(folder.read("image.png"));
}

TEST(SaveImage, KeepsBytes) {
  const Tensor colour = randint(256, {3, 5, 7}, kUInt8);
  EXPECT_SAME_BITS(drawn(colour), colour);
  EXPECT_SAME_BITS(drawn(colour.unsqueeze(0)), colour);
  EXPECT_SAME_BITS(drawn(colour[1].t()), colour[1].t().unsqueeze(0));
  const Tensor two_chunks = randint(256, {1, 1100, 1000}, kUInt8);
  EXPECT_TRUE(drawn(two_chunks).equal(two_chunks));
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
  EXPECT_ERROR(drawn(batch, SaveImageOptions().pad_value(255)), "pad_value", "255");
}

}  // namespace
}  // namespace spoolgrad
