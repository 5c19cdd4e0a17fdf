#include <spoolgrad/ops/creation.h>

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/special_values.h"

namespace spoolgrad {
namespace {

using Longs = std::vector<int64_t>;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

TEST(TensorLiteral, TakesItsShapeFromTheBraces) {
  EXPECT_EQ(tensor(1).sizes().vec(), Longs{});
  EXPECT_EQ(tensor({1}).sizes().vec(), Longs{1});
  EXPECT_EQ(tensor({{1}}).sizes().vec(), (Longs{1, 1}));
  EXPECT_EQ(tensor({}).sizes().vec(), Longs{0});
  EXPECT_EQ(tensor({{}, {}}).sizes().vec(), (Longs{2, 0}));
  const Tensor cube = tensor({{{1, 2}, {3, 4}, {5, 6}}});
  EXPECT_EQ(cube.sizes().vec(), (Longs{1, 3, 2}));
  EXPECT_EQ(cube.to_vector<int64_t>(), (Longs{1, 2, 3, 4, 5, 6}));
}

TEST(TensorLiteral, HasTheDefaultDtypesOfLibtorch) {
  EXPECT_EQ(tensor({1, 2}).dtype(), kInt64);
  EXPECT_EQ(tensor({1.0, 2.0}).dtype(), kFloat32);
  EXPECT_EQ(tensor({true}).dtype(), kBool);
  EXPECT_EQ(tensor({}).dtype(), kFloat32);
  EXPECT_EQ(tensor(uint8_t{1}).dtype(), kUInt8);
  EXPECT_EQ(tensor(Half(1)).dtype(), kFloat16);
  EXPECT_EQ(tensor(std::vector<int>{1}).dtype(), kInt64);
  EXPECT_EQ(tensor(std::vector<double>{}).dtype(), kFloat32);
  EXPECT_EQ(tensor(std::complex<float>(1, 2)).dtype(), kComplexFloat);
  EXPECT_EQ(tensor({std::complex<double>(1, 2)}).dtype(), kComplexDouble);
}

TEST(TensorLiteral, PromotesMixedNumbers) {
  EXPECT_CLOSE(tensor({1, 2.5}), tensor({1.0, 2.5}));
  EXPECT_CLOSE(tensor({true, 2}), tensor({1, 2}));
}

TEST(TensorLiteral, LosesNoDigitsOnTheWay) {
  EXPECT_EQ(tensor({kLargest - 1}).item<int64_t>(), kLargest - 1);
  EXPECT_EQ(tensor({0.1}, kFloat64).item<double>(), 0.1);
  EXPECT_EQ(tensor(std::vector<double>{0.1}, kFloat64).item<double>(), 0.1);
}

TEST(TensorLiteral, CopiesArrays) {
  std::vector<float> row{1, 2};
  const Tensor rows = tensor({row, std::array<int, 2>{3, 4}});
  row[0] = 9;
  EXPECT_CLOSE(rows, tensor({{1.0, 2.0}, {3.0, 4.0}}));
  EXPECT_CLOSE(tensor(rows.sizes()), tensor({2, 2}));
}

TEST(TensorLiteral, RefusesRaggedBracesAndOverflow) {
  EXPECT_ERROR(tensor({{1, 2}, {3}}), "tensor", "ragged", "[1]", "[2]");
  EXPECT_ERROR(tensor({1, {2, 3}}), "ragged");
  EXPECT_ERROR(tensor({{1, 2}, 3}), "ragged");
  EXPECT_ERROR(tensor({{}, {1}}), "ragged");
  EXPECT_ERROR(tensor({{{1}, {2}}, {{3}, {4, 5}}}), "ragged");
  EXPECT_ERROR(tensor({300}, kUInt8), "tensor", "300", "uint8");
}

TEST(FromBlob, SharesMemoryWithStrides) {
  double data[] = {0, 1, 2, 3, 4, 5};
  const Tensor x = from_blob(data, {3, 2}, {1, 3}, kFloat64);
  EXPECT_CLOSE(x, tensor({{0, 3}, {1, 4}, {2, 5}}, kFloat64));
  x[1].fill_(7);
  EXPECT_EQ(data[4], 7);
}

TEST(FromBlob, CallsTheDeleterOnceAfterTheLastView) {
  float data[4] = {};
  std::vector<void*> deleted;
  Tensor view = from_blob(data, {2, 2}, [&](void* block) { deleted.push_back(block); })[1];
  EXPECT_TRUE(deleted.empty());
  view.reset();
  EXPECT_EQ(deleted, std::vector<void*>{data});
}

TEST(FromBlob, RefusesBadArgumentsAndLeavesTheMemoryToTheCaller) {
  float data[4] = {};
  const auto deleter = [](void* /*block*/) { ADD_FAILURE() << "the deleter ran"; };
  EXPECT_ERROR(from_blob(nullptr, {2}, deleter), "from_blob", "null");
  EXPECT_ERROR(from_blob(data, {-2}, deleter), "from_blob", "negative");
  EXPECT_ERROR(from_blob(data, {2, 2}, {-2, 1}, deleter), "from_blob", "negative");
  EXPECT_ERROR(from_blob(data, {2, 2}, {1}, deleter), "from_blob", "[2, 2]", "[1]");
  EXPECT_ERROR(from_blob(data, {2, 2}, {kLargest, 1}, deleter), "from_blob", "overflows");
  EXPECT_ERROR(from_blob(reinterpret_cast<char*>(data) + 1, {2}, deleter), "multiple of 4");
  EXPECT_ERROR(from_blob(data, {2}, deleter, kCUDA), "from_blob", "cuda");
  EXPECT_ERROR(from_blob(data, {2}, deleter, dtype(kInt32).requires_grad(true)), "int32");
  EXPECT_EQ(from_blob(nullptr, {0, 3}).numel(), 0);
}

TEST(Factories, HonourRequiresGrad) {
  float data[2] = {};
  const TensorOptions tracked = requires_grad();
  const Tensor model = ones({2});
  for (const Tensor& x :
       {tensor({1.0}, tracked), from_blob(data, {2}, tracked), empty({2}, tracked),
        zeros({2}, tracked), full({2}, 1.5, tracked), eye(2, tracked), arange(2.0, tracked),
        linspace(0, 1, 2, tracked), ones_like(model, tracked), model.new_zeros({3}, tracked)}) {
    EXPECT_TRUE(x.requires_grad() && x.is_leaf());
    EXPECT_FALSE(zeros_like(x).requires_grad());
  }
  EXPECT_ERROR(arange(3, tracked), "arange", "int64", "cannot require grad");
  EXPECT_ERROR(tensor({1}, tracked), "tensor", "int64", "cannot require grad");
}

TEST(Factories, NameThemselvesInErrors) {
  EXPECT_ERROR(zeros({2, -1}), "zeros", "[2, -1]");
  EXPECT_ERROR(ones({kLargest, 2}), "ones", "overflows");
  EXPECT_ERROR(eye(-1), "eye", "-1");
  EXPECT_ERROR(linspace(0, 1, -1), "linspace", "-1");
  EXPECT_ERROR(full({2}, 300, kUInt8), "full", "300", "uint8");
  EXPECT_ERROR(empty_strided({2, 2}, {}), "empty_strided", "[2, 2]");
  EXPECT_ERROR(ones_like(Tensor()), "ones_like", "undefined");
  EXPECT_ERROR(Tensor().new_full({1}, 1), "new_full", "undefined");
}

TEST(Factories, LikeKeepsTheOrderInMemoryButNoGaps) {
  const Tensor base = zeros({4, 6}, kFloat64);
  EXPECT_EQ(ones_like(base.t()).strides().vec(), (Longs{1, 6}));
  EXPECT_EQ(ones_like(base.slice(1, 0, 2).t()).strides().vec(), (Longs{1, 2}));
  EXPECT_CLOSE(full_like(base[0].expand({2, 6}), 7), full({2, 6}, 7, kFloat64));
  EXPECT_EQ(ones_like(base, kBool).dtype(), kBool);
}

TEST(Factories, WriteThroughAStridedOutAndNothingElse) {
  const Tensor base = full({3, 4}, 9.0);
  Tensor column = base.select(1, 0);
  arange_out(column, 3);
  column = base.select(1, 3);
  linspace_out(column, 1, 2, 3);
  Tensor block = base.slice(0, 0, 2).slice(1, 1, 3);
  eye_out(block, 2);
  EXPECT_CLOSE(base, tensor({{0, 1, 0, 1}, {1, 0, 1, 1.5}, {2, 9, 9, 2}}));
}

TEST(Factories, LeaveOutAloneWhenTheyThrow) {
  Tensor out = empty({0}, kUInt8);
  EXPECT_ERROR(full_out(out, {2}, 300), "full", "300");
  EXPECT_ERROR(arange_out(out, 300), "arange", "299", "uint8");
  EXPECT_EQ(out.sizes().vec(), Longs{0});
  EXPECT_CLOSE(ones_out(out, {2}), tensor({1, 1}, kUInt8));
}

TEST(Arange, CountsLargeIntegersExactly) {
  EXPECT_EQ(arange(kLargest - 2, kLargest).to_vector<int64_t>(),
            (Longs{kLargest - 2, kLargest - 1}));
  EXPECT_EQ(arange(-kLargest, kLargest, kLargest).to_vector<int64_t>(), (Longs{-kLargest, 0}));
  EXPECT_EQ(arange(kLargest, -kLargest, -kLargest - 1).to_vector<int64_t>(), (Longs{kLargest, -1}));
  EXPECT_EQ(arange(-3, 0).to_vector<int64_t>(), (Longs{-3, -2, -1}));
  EXPECT_EQ(arange(2.5, kInt64).to_vector<int64_t>(), (Longs{0, 1, 2}));
  EXPECT_EQ(arange(3, 3, -1).numel(), 0);
}

TEST(Arange, DoesNotDriftAtAnyThreadCount) {
  const test::Threads threads(3);
  const std::vector<float> values = arange(0, 1000, 0.1).to_vector<float>();
  ASSERT_EQ(values.size(), 10000U);
  for (int i = 0; i < 10000; ++i) ASSERT_EQ(values[i], static_cast<float>(i * 0.1)) << i;
}

TEST(Arange, RefusesRangesThatMakeNoSense) {
  EXPECT_ERROR(arange(0, 5, 0), "arange", "must not be 0");
  EXPECT_ERROR(arange(5, 1), "arange", "from 5 to 1", "sign");
  EXPECT_ERROR(arange(0.0, 1.0, -0.5), "sign");
  EXPECT_ERROR(arange(kInf), "finite");
  EXPECT_ERROR(arange(1e300), "too many");
  EXPECT_ERROR(arange(-kLargest, kLargest), "too many");
  EXPECT_ERROR(arange(0, 5, 1.5, kInt64), "whole");
  EXPECT_ERROR(arange(2, kBool), "arange", "bool");
}

TEST(Linspace, HitsBothEndsExactly) {
  const std::vector<double> values = linspace(0.1, 0.7, 1001, kFloat64).to_vector<double>();
  EXPECT_EQ(values.front(), 0.1);
  EXPECT_EQ(values.back(), 0.7);
  EXPECT_CLOSE(linspace(3, 5, 1), tensor({3.0}));
  EXPECT_EQ(linspace(3, 5, 0).numel(), 0);
  EXPECT_CLOSE(linspace(0.9, 3.9, 3, kInt64), tensor({0, 1, 3}));
  EXPECT_ERROR(linspace(0, kLargest, 2, kInt64), "linspace", "int64");
  EXPECT_CLOSE(linspace(0, 10, 4, kInt64), tensor({0, 3, 6, 10}));
  EXPECT_CLOSE(linspace(2, std::complex<float>(0, 1), 3),
               complex(tensor({2.0, 1.0, 0.0}), tensor({0.0, 0.5, 1.0})));
}

TEST(Complex, CanSwapThePartsOfItsOwnOut) {
  Tensor z = complex(tensor({1.0, 2.0}), tensor({3.0, kInf}));
  const Tensor parts = z.view(kFloat32).view({2, 2});
  complex_out(z, parts.select(1, 1), parts.select(1, 0));
  EXPECT_CLOSE(parts, tensor({{3.0, 1.0}, {kInf, 2.0}}));
  EXPECT_ERROR(complex(ones({2}), ones({2}, kFloat64)), "complex", "float32", "float64");
  EXPECT_ERROR(complex(ones({2}), ones({3})), "complex", "[2]", "[3]");
}

TEST(Meshgrid, SwapsTheFirstTwoDimensionsForXy) {
  const std::vector<Tensor> grids = meshgrid({tensor({1, 2, 3}), tensor({4, 5})}, "xy");
  EXPECT_CLOSE(grids.at(0), tensor({{1, 2, 3}, {1, 2, 3}}));
  EXPECT_CLOSE(grids.at(1), tensor({{4, 4, 4}, {5, 5, 5}}));
  EXPECT_ERROR(meshgrid({ones({2})}, "yx"), "meshgrid", "yx");
  EXPECT_ERROR(meshgrid({ones({2}), ones({2, 2})}), "meshgrid", "[2, 2]");
  EXPECT_ERROR(meshgrid({ones({2}), arange(2)}), "meshgrid", "float32", "int64");
  EXPECT_ERROR(meshgrid({}), "meshgrid", "empty");
}

}  // namespace
}  // namespace spoolgrad
