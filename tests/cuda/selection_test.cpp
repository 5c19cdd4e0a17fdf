// Sorting and indexing, on sizes that need several blocks and several launches.
#include <limits>
#include <vector>

#include "tests/cuda/against_cpu.h"

namespace spoolgrad::test {
namespace {

using GpuSelection = NeedsGpus<>;
using Shape = std::vector<int64_t>;

// Numbers with many ties, both zeros and NaN.
Tensor awkward(const Shape& shape) {
  const Tensor numbers = randn(shape).mul(30).round();
  return numbers.masked_fill(numbers == 7, std::numeric_limits<double>::quiet_NaN());
}

TEST_F(GpuSelection, SortIsStable) {
  for (const Shape& shape : {Shape{300, 1, 1}, Shape{130, 9, 2}, Shape{3, 1024, 1},
                             Shape{1, 1025, 2}, Shape{2, 5200, 1}}) {
    const Tensor numbers = awkward(shape);
    EXPECT_TRUE(gives_same_bits(numbers, OF_X(x.argsort(int64_t{1}, true))));
    EXPECT_TRUE(gives_same_bits(numbers.to(kFloat64), OF_X(std::get<0>(x.sort(1)))));
  }
  EXPECT_TRUE(gives_same_bits(empty({3000}, kInt64).random_(INT64_MIN, nullopt, nullopt),
                              OF_X(x.argsort())));
}

TEST_F(GpuSelection, TopkKeepsTheRightFewOfEachRun) {
  const Tensor numbers = awkward({2, 4100});
  for (const int64_t k : {1, 5, 1024, 1500, 4099}) {
    EXPECT_TRUE(gives_same_bits(numbers, OF_X(std::get<1>(x.topk(k))))) << k;
  }
}

// A float sum has the CPU's bits only if its terms were added in the CPU's order.
TEST_F(GpuSelection, RepeatedIndicesAreAddedInOrder) {
  const Tensor words = rand({1500}).pow(4).mul(40).to(kInt64);
  for (const ScalarType dtype : {kFloat32, kFloat16, kComplexDouble, kInt8, kBool}) {
    const Tensor rows = randn({1500, 6}).mul(3).to(dtype);
    EXPECT_TRUE(
        gives_same_bits(rows, OF_X(x.slice(0, 0, 41).index_add(0, words.to(x.device()), x))));
  }
  EXPECT_TRUE(gives_same_bits(randn({3, 1500, 2}),
                              OF_X(x.slice(1, 0, 41).index_add(1, words.to(x.device()), x))));
}

TEST_F(GpuSelection, ScatterSortsEachListOfIndices) {
  const Tensor index = randint(5, {3, 40, 4});
  const Tensor values = randn({3, 40, 4});
  for (const Tensor& lists : {index, index[0].expand({3, 40, 4})}) {
    EXPECT_TRUE(gives_same_bits(values, OF_X(x.scatter_add(1, lists.to(x.device()), x))));
    EXPECT_TRUE(gives_same_bits(values, OF_X(x.scatter(1, lists.to(x.device()), x))));
  }
}

TEST_F(GpuSelection, TheLastOfSeveralIndexTensorsValuesStays) {
  const Tensor rows = randint(-4, 4, {30, 1});
  const Tensor columns = randint(-3, 3, {1, 20});
  const auto assign = [&](const Tensor& values) {
    Tensor target = zeros({4, 3, 2}, values.options());
    return target.index_put_({rows.to(values.device()), columns.to(values.device())},
                             values.transpose(0, 1));
  };
  EXPECT_TRUE(gives_same_bits(randn({20, 30, 2}), assign));
}

TEST_F(GpuSelection, RowsAreTakenWhateverTheirAlignment) {
  const Tensor index = randint(9, {20});
  for (const ScalarType dtype : {kUInt8, kFloat32, kFloat64}) {
    for (const int64_t width : {48, 34, 33}) {
      for (const int64_t start : {0, 1, 2}) {
        EXPECT_TRUE(
            gives_same_bits(randint(200, {2, 9, width}, dtype),
                            OF_X(x.narrow(2, start, 16).index_select(1, index.to(x.device())))));
      }
    }
  }
}

TEST_F(GpuSelection, TheFirstBadIndexIsReportedAndNothingIsWritten) {
  const Tensor index = randint(10, {3000});
  index[700] = 10;
  index[2900] = -7;
  EXPECT_TRUE(gives_same_error(index, OF_X(x.slice(0, 0, 10).index_select(0, x))));

  const Tensor target = ones({10}, kCUDA);
  target.index_add_(0, index.cuda(), ones({3000}, kCUDA));
  EXPECT_ERROR(cuda::synchronize(), "index_add_", "index 10");
  EXPECT_SAME_BITS(target.cpu(), ones({10}));
}

}  // namespace
}  // namespace spoolgrad::test
