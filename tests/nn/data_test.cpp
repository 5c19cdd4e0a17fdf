#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>
#include <zlib.h>

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using data::BatchesOptions;
using ::testing::ElementsAre;
using Bytes = std::vector<uint8_t>;

/// The targets of one pass, in the order that they came.
Tensor one_pass(const data::Batches& batches) {
  std::vector<Tensor> targets;
  for (auto [x, y] : batches) targets.push_back(y);
  EXPECT_EQ(static_cast<int64_t>(targets.size()), batches.size());
  return cat(targets);
}

TEST(Batches, CoverEachRowOnceInAFreshOrder) {
  const Tensor rows = arange(50);
  const auto batches = data::batches(stack({rows, -rows}, 1), rows, 8);
  EXPECT_EQ(batches.size(), 7);
  for (const auto& [x, y] : batches) EXPECT_SAME_BITS(x, stack({y, -y}, 1));

  const Tensor first = one_pass(batches);
  EXPECT_SAME_BITS(std::get<0>(first.sort()), rows);
  EXPECT_FALSE(first.equal(one_pass(batches)));
}

TEST(Batches, HonourTheirOptions) {
  const Tensor rows = arange(10);
  const auto in_order = BatchesOptions().shuffle(false);
  EXPECT_SAME_BITS(one_pass(data::batches(rows, rows, 4, in_order)), rows);
  EXPECT_SAME_BITS(one_pass(data::batches(rows, rows, INT64_MAX, in_order)), rows);
  EXPECT_SAME_BITS(one_pass(data::batches(rows, rows, 4, BatchesOptions(in_order).drop_last(true))),
                   arange(8));

  const Tensor default_state = default_generator().get_state();
  const auto seeded = BatchesOptions().generator(make_generator(0));
  EXPECT_THAT(one_pass(data::batches(rows, rows, 4, seeded)).to_vector<int64_t>(),
              ElementsAre(4, 1, 7, 5, 3, 9, 0, 8, 6, 2));
  EXPECT_SAME_BITS(default_generator().get_state(), default_state);
}

TEST(Batches, AreCopies) {
  const Tensor rows = arange(4);
  for (auto [x, y] : data::batches(rows, rows, 2, BatchesOptions().shuffle(false))) x.zero_();
  EXPECT_SAME_BITS(rows, arange(4));
}

TEST(Batches, MayBeNone) {
  const auto empty_data = data::batches(ones({0, 2}), ones({0}), 4);
  EXPECT_TRUE(empty_data.begin() == empty_data.end());
  const auto too_few = data::batches(ones({3}), ones({3}), 4, BatchesOptions().drop_last(true));
  EXPECT_TRUE(too_few.begin() == too_few.end());
}

TEST(Batches, RefuseBadInput) {
  EXPECT_ERROR(data::batches(ones({3, 2}), ones({4}), 2), "batches", "[3, 2]", "[4]");
  EXPECT_ERROR(data::batches(ones({}), ones({}), 2), "batches", "rows");
  EXPECT_ERROR(data::batches(ones({3}), Tensor(), 2), "batches", "defined");
  EXPECT_ERROR(data::batches(ones({3}), ones({3}), 0), "batch size", "0");
}

TEST(MakeMoons, PutsPointsOnTwoHalfCircles) {
  const auto [points, labels] = data::make_moons(101, 0, make_generator(1));
  EXPECT_EQ(labels.sum().item<int64_t>(), 51);
  const Tensor from_centre = points - labels.unsqueeze(1) * tensor({1.0F, 0.5F});
  EXPECT_CLOSE(from_centre.square().sum(1), ones({101}));
  EXPECT_GT((from_centre.select(1, 1) * (1 - 2 * labels)).min().item<float>(), -1e-6);

  const Tensor noise = data::make_moons(101, 0.25, make_generator(1)).data - points;
  EXPECT_NEAR(noise.std().item<double>(), 0.25, 0.04);
  EXPECT_EQ(str(data::make_moons(0).data.sizes()), "[0, 2]");
  EXPECT_ERROR(data::make_moons(-1), "make_moons", "-1");
  EXPECT_ERROR(data::make_moons(5, -0.5), "make_moons", "-0.5");
}

Bytes operator+(Bytes a, const Bytes& b) {
  for (const uint8_t byte : b) a.push_back(byte);
  return a;
}

Bytes idx_header(uint8_t type, const std::vector<uint32_t>& sizes) {
  Bytes header = {0, 0, type, static_cast<uint8_t>(sizes.size())};
  for (const uint32_t size : sizes) {
    for (const int shift : {24, 16, 8, 0}) header.push_back(static_cast<uint8_t>(size >> shift));
  }
  return header;
}

Bytes gzip(Bytes content) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  Bytes packed(deflateBound(&stream, content.size()));
  stream.next_in = content.data();
  stream.avail_in = content.size();
  stream.next_out = packed.data();
  stream.avail_out = packed.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

class ReadIdx : public ::testing::Test {
 protected:
  Tensor read(const Bytes& content) const {
    folder_.write("a.idx", {content.begin(), content.end()});
    return data::read_idx(path_);
  }

  const test::TempFolder folder_;
  const std::string path_ = folder_ / "a.idx";
  const Bytes good_ = idx_header(0x08, {2, 3}) + Bytes{0, 1, 2, 3, 4, 5};
};

TEST_F(ReadIdx, ReadsEveryType) {
  EXPECT_SAME_BITS(read(good_), arange(6, kUInt8).view({2, 3}));
  EXPECT_SAME_BITS(read(idx_header(0x09, {}) + Bytes{0xfe}), full({}, -2, kInt8));
  EXPECT_SAME_BITS(read(idx_header(0x0B, {2}) + Bytes{1, 2, 0xff, 0xfe}),
                   tensor({258, -2}, kInt16));
  EXPECT_SAME_BITS(read(idx_header(0x0C, {1}) + Bytes{1, 2, 3, 4}), tensor({0x01020304}, kInt32));
  EXPECT_SAME_BITS(read(idx_header(0x0D, {1}) + Bytes{0x3f, 0xc0, 0, 0}), tensor({1.5F}));
  EXPECT_SAME_BITS(read(idx_header(0x0E, {1}) + Bytes{0xc0, 0x04, 0, 0, 0, 0, 0, 0}),
                   tensor({-2.5}, kFloat64));
  EXPECT_EQ(str(read(idx_header(0x08, {0, 1000})).sizes()), "[0, 1000]");
}

TEST_F(ReadIdx, UnpacksGzip) {
  const Tensor noise = randint(256, {200'000}, kUInt8);
  const Bytes header = idx_header(0x08, {200'000});
  const Bytes elements = noise.to_vector<uint8_t>();
  EXPECT_SAME_BITS(read(gzip(header + elements)), noise);
  EXPECT_SAME_BITS(read(gzip(header) + gzip({}) + gzip(elements)), noise);
  // Zeros pack as tightly as anything can.
  EXPECT_EQ(read(gzip(idx_header(0x08, {1 << 21}) + Bytes(1 << 21))).numel(), 1 << 21);
}

TEST_F(ReadIdx, NoticesEveryTruncation) {
  const Bytes packed = gzip(good_);
  for (auto end = good_.begin(); end != good_.end(); ++end) {
    EXPECT_ERROR(read(Bytes(good_.begin(), end)), "read_idx", path_, "truncated");
    EXPECT_ERROR(read(gzip(Bytes(good_.begin(), end))), path_, "truncated");
  }
  for (auto end = packed.begin(); end != packed.end(); ++end) {
    EXPECT_ERROR(read(Bytes(packed.begin(), end)), path_, "truncated");
  }
}

TEST_F(ReadIdx, NoticesCorruption) {
  EXPECT_ERROR(read({'t', 'e', 'x', 't'}), path_, "not an IDX file");
  EXPECT_ERROR(read(idx_header(0x0A, {})), path_, "10 is not one of the format's type codes");
  EXPECT_ERROR(read(good_ + Bytes{0}), path_, "trailing bytes");
  EXPECT_ERROR(read(gzip(good_ + Bytes{0})), path_, "trailing bytes");
  EXPECT_ERROR(read(gzip(good_) + Bytes{'x'}), path_, "trailing bytes");

  Bytes wrong_checksum = gzip(good_);
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  EXPECT_ERROR(read(wrong_checksum), path_, "is corrupt");
}

TEST_F(ReadIdx, ChecksClaimedSizesBeforeAllocating) {
  EXPECT_ERROR(read(idx_header(0x08, {60000, 28, 28})), path_, "too small", "[60000, 28, 28]");
  EXPECT_ERROR(read(gzip(idx_header(0x08, {UINT32_MAX}))), path_, "too small");
  EXPECT_ERROR(read(idx_header(0x0E, {1U << 31, 1U << 31, 4})), path_, "too small");
}

TEST_F(ReadIdx, NeedsAFile) {
  EXPECT_ERROR(data::read_idx(path_), path_, "cannot be opened");
  EXPECT_ERROR(data::read_idx(test::test_dir()), test::test_dir(), "is a directory");
}

void write(const test::TempFolder& folder, const std::string& name, const Bytes& content) {
  folder.write(name, std::string(content.begin(), content.end()));
}

TEST(Mnist, TakesBothSpellingsGzippedOrNot) {
  using data::datasets::MNIST;
  const test::TempFolder folder;
  write(folder, "train-images-idx3-ubyte.gz",
        gzip(idx_header(8, {2, 1, 2}) + Bytes{0, 51, 255, 0}));
  write(folder, "train-labels.idx1-ubyte", idx_header(8, {2}) + Bytes{7, 3});
  write(folder, "t10k-images.idx3-ubyte.gz", gzip(idx_header(8, {1, 1, 2}) + Bytes{1, 2}));
  write(folder, "t10k-labels-idx1-ubyte", idx_header(8, {1}) + Bytes{9});

  MNIST train(folder.path());
  EXPECT_TRUE(train.is_train());
  EXPECT_EQ(train.size(), 2U);
  EXPECT_CLOSE(train.images(), tensor({0.0F, 0.2F, 1.0F, 0.0F}).view({2, 1, 1, 2}));
  EXPECT_SAME_BITS(train.get(1).data, train.images()[1]);
  EXPECT_SAME_BITS(train.get(1).target, tensor(3));
  EXPECT_ERROR(train.get(-1), "MNIST", "-1 is out of range for 2");
  EXPECT_SAME_BITS(MNIST(folder.path(), MNIST::Mode::kTest).targets(), tensor({9}));
}

TEST(Mnist, SaysWhichFileIsWrong) {
  const test::TempFolder folder;
  const auto load = [&] { return data::datasets::MNIST(folder.path()); };
  EXPECT_ERROR(load(), "cannot find train-images-idx3-ubyte", folder.path());
  write(folder, "train-images-idx3-ubyte", idx_header(8, {1}) + Bytes{0});
  EXPECT_ERROR(load(), "cannot find train-labels");
  write(folder, "train-labels-idx1-ubyte", idx_header(8, {2}) + Bytes{0, 1});
  EXPECT_ERROR(load(), "train-images-idx3-ubyte' holds uint8 [1]");
  write(folder, "train-images-idx3-ubyte", idx_header(8, {1, 1, 1}) + Bytes{0});
  EXPECT_ERROR(load(), "train-labels-idx1-ubyte' holds uint8 [2]", "the 1 images");
}

}  // namespace
}  // namespace spoolgrad
