#include <spoolgrad/spoolgrad.h>

#include "core/src/layout.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

TEST(Tensor, HandlesShareAndTemporariesCopy) {
  const Tensor x = zeros({2, 2});
  Tensor row = x[0];
  row = ones({2});
  x[1] = row * 2;
  x[0][1] = 7;
  EXPECT_EQ(x.to_vector<int>(), (std::vector{0, 7, 2, 2}));
  EXPECT_EQ(x._version(), 2);
  EXPECT_EQ(x.detach()._version(), 2);
}

TEST(Tensor, ElementAccessIsChecked) {
  const Tensor x = arange(6.0).view({2, 3}).t();
  auto elements = x.accessor<float, 2>();
  elements[2][0] = -1;
  EXPECT_EQ(x.to_vector<double>(), (std::vector<double>{0, 3, 1, 4, -1, 5}));
  EXPECT_ERROR(elements[3], "index 3", "size 3");
  EXPECT_ERROR((x.accessor<float, 1>()), "1 dimensions", "[3, 2]");
  EXPECT_ERROR(x.data_ptr<double>(), "data_ptr", "float64", "float32");
  EXPECT_ERROR(x.item(), "item", "6 elements");
  EXPECT_ERROR(x.size(2), "dimension 2", "[-2, 1]");
  EXPECT_ERROR(Tensor().sizes(), "sizes", "undefined");
}

TEST(Tensor, ImpossibleSizesAreErrors) {
  EXPECT_ERROR(zeros({-1, 2}), "zeros", "[-1, 2]", "negative");
  EXPECT_ERROR(empty({1LL << 40, 1LL << 40}), "empty", "overflows");
  if (sizeof(size_t) == 4) {
    // Cut to 32 bits, these counts of elements or of bytes would be small ones.
    EXPECT_ERROR(empty({(1LL << 32) + 1}), "empty", "limit of 250000000");
    EXPECT_ERROR(ones({1}).expand({1 << 16, 1 << 16}), "expand", "limit");
    EXPECT_ERROR(empty({250'000'000}, kComplexDouble), "empty", "out of memory");
  } else {
    EXPECT_ERROR(empty({1LL << 50}), "empty", "out of memory", "[1125899906842624]");
    EXPECT_ERROR(ones({1}).expand({1LL << 50}).exp(), "exp", "out of memory");
  }
  EXPECT_ERROR(ones({1, 1}).expand({1LL << 40, 1LL << 40}), "expand", "overflows");
}

TEST(Layout, KnowsWhichPositionsMeet) {
  EXPECT_FALSE(detail::overlaps_itself({2, 3}, {1, 2}));
  EXPECT_FALSE(detail::overlaps_itself({1, 3}, {0, 1}));
  EXPECT_FALSE(detail::overlaps_itself({3, 2}, {2, 3}));
  EXPECT_TRUE(detail::overlaps_itself({4, 3}, {2, 3}));
  EXPECT_TRUE(detail::overlaps_itself({2, 3}, {0, 1}));

  float memory[4] = {};
  EXPECT_TRUE(detail::may_share_memory(from_blob(memory, {3}), from_blob(memory + 2, {2})));
  EXPECT_FALSE(detail::may_share_memory(from_blob(memory, {2}), from_blob(memory + 2, {2})));
}

}  // namespace
}  // namespace spoolgrad::test
