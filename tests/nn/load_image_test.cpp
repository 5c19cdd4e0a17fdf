#include <spoolgrad/spoolgrad.h>
#include <zlib.h>

#include <fstream>
#include <future>
#include <iterator>
#include <string>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

// tools/write_images.py writes the files in images/, and the pixels that Pillow reads from them.

namespace spoolgrad {
namespace {

using namespace std::string_literals;

std::string image_path(const std::string& name) { return test::test_dir() + "/nn/images/" + name; }

std::string image_bytes(const std::string& name) {
  std::ifstream file(image_path(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Tensor image_from(const std::string& bytes, ImageMode mode = ImageMode::kUnchanged) {
  return load_image(bytes.data(), bytes.size(), mode);
}

std::string four_bytes(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string png_chunk(const std::string& typed) {
  return four_bytes(typed.size() - 4) + typed +
         four_bytes(crc32(0, reinterpret_cast<const Bytef*>(typed.data()), typed.size()));
}

/// A PNG of 8 bits, with `chunks` before its rows.
std::string png_of(uint32_t width, uint32_t height, char colour, const std::string& rows,
                   const std::string& chunks = "") {
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  const std::string header = four_bytes(width) + four_bytes(height) + '\x08' + colour + "\0\0\0"s;
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR" + header) + chunks +
         png_chunk("IDAT" + packed.substr(0, size)) + png_chunk("IEND");
}

/// A file with `bytes` written over it, `offset` bytes after the first `mark`.
std::string patched(const std::string& name, const std::string& mark, size_t offset,
                    const std::string& bytes) {
  std::string file = image_bytes(name);
  return file.replace(file.find(mark) + offset, bytes.size(), bytes);
}

TEST(LoadImage, ReadsWhatPillowReads) {
  const auto expected = load_tensors(image_path("pixels.safetensors"));
  ASSERT_EQ(expected.size(), 28);
  for (const auto& item : expected) {
    SCOPED_TRACE(item.key());
    const Tensor image = load_image(image_path(item.key()), ImageMode::kUnchanged);
    ASSERT_EQ(str(image.sizes()), str(item->sizes()));
    EXPECT_TRUE(image.is_contiguous());
    // JPEG leaves the rounding to the decoder.
    const int tolerance = item.key().ends_with(".jpg") ? 3 : 0;
    EXPECT_LE((image.to(kInt32) - *item).abs().max().item<int>(), tolerance);
    EXPECT_SAME_BITS(image_from(image_bytes(item.key())), image);
  }
}

TEST(LoadImage, ConvertsChannelsAndLaysAlphaOverWhite) {
  const auto pixels = [](const std::string& file, ImageMode mode) {
    return image_from(file, mode).squeeze(1).t();
  };
  const std::string rgba = png_of(3, 1, 6, "\0\xff\0\0\xff\0\0\0\0\0\x64\xff\x33"s);
  EXPECT_SAME_BITS(pixels(rgba, ImageMode::kRgb),
                   tensor({{255, 0, 0}, {255, 255, 255}, {204, 224, 255}}, kUInt8));
  EXPECT_SAME_BITS(pixels(rgba, ImageMode::kGray), tensor({76, 255, 222}, kUInt8).view({3, 1}));
  EXPECT_SAME_BITS(pixels(rgba, ImageMode::kRgba),
                   tensor({{255, 0, 0, 255}, {0, 0, 0, 0}, {0, 100, 255, 51}}, kUInt8));
  const std::string grey = png_of(1, 1, 0, "\0\x07"s);
  EXPECT_SAME_BITS(pixels(grey, ImageMode::kRgba), tensor({{7, 7, 7, 255}}, kUInt8));
  EXPECT_SAME_BITS(load_image(grey.data(), grey.size()), full({3, 1, 1}, 7, kUInt8));
}

TEST(LoadImage, PassesOverHarmlessFlaws) {
  const std::string jpeg = image_bytes("restarts.jpg");
  for (const char* marker : {"\xff\xdb", "\xff\xda", "\xff\xd3", "\xff\xd9"}) {
    for (const std::string& stray : {"abc"s, std::string(100, '\0'), "\xff\xff"s}) {
      EXPECT_SAME_BITS(image_from(std::string(jpeg).insert(jpeg.find(marker), stray)),
                       image_from(jpeg));
    }
  }
  EXPECT_SAME_BITS(image_from(patched("restarts.jpg", "\xff\xda", 11, "\0\0\0"s)),
                   image_from(jpeg));
  EXPECT_SAME_BITS(image_from(patched("cmyk.jpg", "Adobe", 0, "Other")),
                   image_from(image_bytes("cmyk.jpg")));
  EXPECT_SAME_BITS(image_from(patched("cmyk.jpg", "Adobe", 11, "\x01")),
                   image_from(patched("cmyk.jpg", "Adobe", 11, "\x02")));
  EXPECT_SAME_BITS(image_from(patched("orientation_6.jpg", "II*", 4, "\xff\xff\xff\xff")),
                   image_from(image_bytes("orientation_1.jpg")));
  EXPECT_SAME_BITS(image_from(png_of(1, 1, 0, "\0\x07 and more"s) + "after the end"),
                   full({1, 1, 1}, 7, kUInt8));
}

TEST(LoadImage, RefusesEveryTruncation) {
  for (const char* name : {"palette_alpha.png", "baseline.jpg", "progressive_restarts.jpg"}) {
    const std::string file = image_bytes(name);
    for (size_t size = 1; size < file.size(); ++size) {
      EXPECT_ERROR(image_from(file.substr(0, size)), "load_image", "is truncated") << name << size;
    }
  }
}

TEST(LoadImage, MakesUpNoPixelsOfAJpeg) {
  for (const char* name : {"baseline.jpg", "restarts.jpg", "progressive.jpg"}) {
    const std::string file = image_bytes(name);
    for (size_t size = file.rfind("\xff\xda") + 2; size < file.size() - 2; ++size) {
      EXPECT_ERROR(image_from(file.substr(0, size) + "\xff\xd9"), "load_image") << name << size;
    }
  }
  const std::string file = image_bytes("restarts.jpg");
  const size_t gap = file.find("\xff\xd2");
  EXPECT_ERROR(image_from(file.substr(0, gap) + file.substr(file.find("\xff\xd3"))), "is missing");
  EXPECT_ERROR(image_from(file.substr(0, file.find("\xff\xda")) + "\xff\xd9"), "is truncated");
  // The header claims more rows than there are, or fewer.
  EXPECT_ERROR(image_from(patched("baseline.jpg", "\xff\xc0", 5, "\x1f\0\x1f\0"s)), "is truncated");
  EXPECT_ERROR(image_from(patched("baseline.jpg", "\xff\xc0", 5, "\0\x08"s)), "is corrupt");
}

TEST(LoadImage, NamesWhatIsWrongWithAJpeg) {
  const auto with = [](const char* marker, size_t offset, const std::string& bytes) {
    return image_from(patched("baseline.jpg", marker, offset, bytes));
  };
  EXPECT_ERROR(with("\xff\xc4", 20, "\xff"), "Huffman table has too many codes");
  EXPECT_ERROR(with("\xff\xc4", 4, "\x02"), "without Huffman tables");
  EXPECT_ERROR(with("\xff\xdb", 4, "\x03"), "invalid quantization table");
  EXPECT_ERROR(with("\xff\xc0", 1, "\xc9"), "arithmetic", "convert it");
  EXPECT_ERROR(with("\xff\xc0", 4, "\x0c"), "8 bits");
  EXPECT_ERROR(with("\xff\xda", 20, "\xff\0\xff\0\xff\0\xff\0"s), "cannot be decoded");

  // Repeated scans would cost much time for few bytes.
  std::string file = image_bytes("progressive.jpg");
  const size_t last = file.rfind("\xff\xda");
  EXPECT_ERROR(image_from(file.insert(last, file.substr(last, file.size() - 2 - last))),
               "order of scans");
}

TEST(LoadImage, NoticesAnyChangedByteOfAPng) {
  const std::string file = image_bytes("palette_alpha.png");
  for (size_t i = 0; i < file.size(); ++i) {
    std::string changed = file;
    changed[i] ^= 0x20;
    EXPECT_ERROR(image_from(changed), "the file in memory") << i;
  }
}

TEST(LoadImage, NamesWhatIsWrongWithAPng) {
  EXPECT_ERROR(image_from(png_of(8192, 8192, 6, "\0"s)), "pixels end early");
  EXPECT_ERROR(image_from(png_of(1, 1, 0, std::string(1 << 20, '\0'))), "more pixels than");
  EXPECT_ERROR(image_from(png_of(1, 1, 3, "\0\x01"s, png_chunk("PLTErgb"))), "not in its palette");
  EXPECT_ERROR(image_from(png_of(1, 1, 3, "\0\0"s)), "palette is missing");
  EXPECT_ERROR(image_from(png_of(1, 1, 5, "\0\0"s)), "no colour type 5");
  EXPECT_ERROR(image_from(png_of(1, 1, 0, "\x09\0"s)), "cannot be decoded", "filter");
  EXPECT_ERROR(image_from(png_of(0, 1, 0, "")), "width or height is 0");
}

TEST(LoadImage, LimitsThePixels) {
  EXPECT_ERROR(image_from(png_of(8192, 8193, 0, "")), "8192 by 8193", "limit is 67108864");
  EXPECT_ERROR(image_from(png_of(UINT32_MAX, UINT32_MAX, 0, "")), "limit is");
  EXPECT_ERROR(image_from(patched("baseline.jpg", "\xff\xc0", 5, "\xff\xff\xff\xff")), "limit is");
}

TEST(LoadImage, SaysWhatOtherFilesAre) {
  const test::TempFolder folder;
  const std::pair<std::string, const char*> files[] = {{"RIFF1234WEBPVP8 ", "WebP"},
                                                       {"\0\0\0\x18"s + "ftypheic", "HEIC"},
                                                       {"\0\0\0\x1c"s + "ftypavif", "AVIF"},
                                                       {"GIF89a", "GIF"},
                                                       {"BM6", "BMP"},
                                                       {"MM\0*"s, "TIFF"},
                                                       {"\xef\xbb\xbf\n<!DOCTYPE html>", "HTML"},
                                                       {"version https://git-lfs", "git lfs pull"},
                                                       {"\x89PNG\n\x1a\n", "copied as text"},
                                                       {"\x1f\x8b\x08", "gzip"},
                                                       {"", "is empty"},
                                                       {"Not found", "Not found"}};
  for (const auto& file : files) {
    folder.write("photo.jpg", file.first);
    EXPECT_ERROR(load_image(folder / "photo.jpg"), "load_image", "photo.jpg", file.second);
  }
  EXPECT_ERROR(load_image(folder / "none.jpg"), "none.jpg", "cannot be opened");
  folder.write("photo.jpg", image_bytes("mode_rgb.png"));
  EXPECT_SAME_BITS(load_image(folder / "photo.jpg"), load_image(image_path("mode_rgb.png")));
}

TEST(LoadImage, RunsOnManyThreads) {
  SKIP_WITHOUT_THREADS();
  std::vector<std::future<void>> threads;
  for (const char* name : {"phone.jpg", "progressive.jpg", "palette.png", "turned.png"}) {
    threads.push_back(std::async(std::launch::async, [path = image_path(name)] {
      const Tensor first = load_image(path);
      for (int i = 0; i < 50; ++i) {
        EXPECT_TRUE(load_image(path).equal(first));
        EXPECT_ERROR(image_from(png_of(1, 1, 0, "\x09\0"s)), "filter");
      }
    }));
  }
  for (auto& thread : threads) thread.get();
}

}  // namespace
}  // namespace spoolgrad
