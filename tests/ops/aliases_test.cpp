// Rarer forms that the table's rows cannot spell, and the small members of Scalar and its kin.
#include <spoolgrad/spoolgrad.h>

#include <unordered_set>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

TEST(Aliases, AListOfOptionalTensorsIndexes) {
  Tensor x = arange(6).view({2, 3});
  const std::vector<std::optional<Tensor>> columns = {nullopt, tensor({2, 2})};
  EXPECT_CLOSE(index(x, columns), tensor({{2, 2}, {5, 5}}));
  EXPECT_CLOSE(index_put(x, columns, tensor(9)), tensor({{0, 1, 9}, {3, 4, 9}}));
  index_put_(x, columns, tensor(1), /*accumulate=*/true);
  EXPECT_CLOSE(x, tensor({{0, 1, 4}, {3, 4, 7}}));
}

TEST(Aliases, OneDimensionStillChoosesAnOverloadOfCountNonzero) {
  const Tensor x = tensor({{0, 1}, {2, 3}});
  EXPECT_CLOSE(count_nonzero(x, 0), tensor({1, 2}));
  EXPECT_CLOSE(x.count_nonzero(std::vector<int64_t>{0, 1}), tensor(3));
}

TEST(Aliases, ShiftsReachTheSignBit) {
  const Tensor x = tensor({INT64_MIN, int64_t{-1}, int64_t{1}, INT64_MAX});
  EXPECT_TRUE(
      equal(x.bitwise_left_shift(63), tensor({int64_t{0}, INT64_MIN, INT64_MIN, INT64_MIN})));
  EXPECT_TRUE(equal(x.bitwise_right_shift(63), tensor({-1, -1, 0, 0})));
  EXPECT_TRUE(equal(x.bitwise_right_shift(62), tensor({-2, -1, 0, 1})));
}

TEST(Aliases, AFactorMayBeTheDestination) {
  const Tensor matrix = randn({3, 3}, kFloat64).requires_grad_(), v = randn({3}, kFloat64);
  const Tensor written = v.clone();
  written.addmv_(matrix, written).sum().backward();
  EXPECT_CLOSE(written, v + matrix.mv(v));
  EXPECT_CLOSE(matrix.grad(), v.expand({3, 3}));
}

TEST(Aliases, BadArgumentsAreNamed) {
  const Tensor x = ones({2, 3});
  EXPECT_ERROR(range(0, 3, 0), "range: steps of 0");
  EXPECT_ERROR(range(0, 3, 0.5, kInt64), "whole");
  EXPECT_ERROR(addmv(x, x, x[0]), "addmv", "[2, 3]", "[2]");
  EXPECT_ERROR(x[Scalar(0.5)], "operator[]", "0.5");
  EXPECT_ERROR(x.index_fill(0, tensor({0}), x[0]), "index_fill", "0-dim");
  EXPECT_ERROR(x.to(kBool).cumprod_(0), "cumprod_", "bool");
}

TEST(PackedAccessor, ReadsAndWritesAtAnyStrides) {
  const Tensor x = arange(6.0).view({2, 3}).t();
  const auto packed = x.packed_accessor32<float, 2, RestrictPtrTraits>();
  static_assert(std::is_trivially_copyable_v<decltype(packed)>);
  packed[0][1] = packed[2][0] + x.packed_accessor64<float, 2>()[2][1];
  EXPECT_EQ(x[0][1].item<float>(), 7);

  if (sizeof(size_t) == 8) {
    const Tensor wide = ones({1}).expand({int64_t{1} << 31});
    EXPECT_ERROR((wide.packed_accessor32<float, 1>()), "use packed_accessor64");
  }
  EXPECT_ERROR((x.packed_accessor64<float, 3>()), "3 dimensions");
  EXPECT_ERROR((x.packed_accessor64<double, 2>()), "float64");
}

TEST(SmallMembers, NumbersConvertToUnsignedTypesThatHoldThem) {
  EXPECT_EQ(tensor(INT64_MAX).item<uint64_t>(), uint64_t{INT64_MAX});
  EXPECT_EQ(tensor(2.75).item<unsigned>(), 2U);
  EXPECT_EQ(Scalar(UINT64_MAX).toUInt64(), UINT64_MAX);
  EXPECT_ERROR(tensor(-1).item<uint64_t>(), "-1", "uint64");
  EXPECT_ERROR(tensor(65536).item<uint16_t>(), "65536", "uint16");
  EXPECT_EQ(Scalar(std::complex(1.0, 2.0)).conj().toComplexDouble(), std::complex(1.0, -2.0));
  EXPECT_EQ(static_cast<float>(Scalar(0.5).toHalf()), 0.5F);
}

TEST(SmallMembers, ListsDeduceTheirTypeAndDevicesHash) {
  const std::vector<int64_t> sizes = {2, 3};
  EXPECT_EQ(zeros(ArrayRef(sizes)).numel(), 6);
  EXPECT_EQ(zeros(ArrayRef(sizes.data(), 1)).numel(), 2);
  Device second = kCUDA;
  second.set_index(1);
  EXPECT_EQ((std::unordered_set<Device>{kCPU, "cuda:1", second, "cuda:0"}.size()), 3);
}

}  // namespace
}  // namespace spoolgrad
