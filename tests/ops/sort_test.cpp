#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/random.h>
#include <spoolgrad/ops/sort.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/special_values.h"

namespace spoolgrad {
namespace {

TEST(Sort, NanIsTheLargestAndZerosTie) {
  const Tensor x = tensor({kNan, 0.0F, kInf, -0.0F, -kNan, -kInf, 1e-45F, -1.0F});
  EXPECT_SAME_BITS(x.argsort(), tensor({5, 7, 1, 3, 6, 2, 0, 4}));
  EXPECT_SAME_BITS(x.argsort(0, true), tensor({0, 4, 2, 6, 1, 3, 7, 5}));
  EXPECT_SAME_BITS(std::get<0>(x.sort()), x.index_select(0, x.argsort()));
  EXPECT_SAME_BITS(std::get<1>(x.topk(3)), tensor({0, 4, 2}));
}

TEST(Sort, TellsLargeIntegersApart) {
  using Limits = std::numeric_limits<int64_t>;
  const Tensor x = tensor({Limits::max() - 1, Limits::min(), Limits::max(), Limits::min() + 1});
  EXPECT_SAME_BITS(x.argsort(0, true), tensor({2, 0, 3, 1}));
}

TEST(Sort, LongLinesOfEveryDtype) {
  manual_seed(2);
  for (const ScalarType dtype : {kFloat32, kFloat64, kInt32, kInt64, kBFloat16, kInt8}) {
    const Tensor x = randn({300}, kFloat64).pow(9).mul(1e4).to(dtype);
    auto expected = x.to_vector<double>();
    std::sort(expected.begin(), expected.end());
    EXPECT_EQ(std::get<0>(x.sort()).to_vector<double>(), expected) << dtype;
  }
}

TEST(Sort, IsStableAndTopkIsItsBeginning) {
  manual_seed(1);
  const Tensor x = randint(-20, 20, {3, 500, 4}, kFloat32);
  const test::Threads threads(3);
  for (const bool descending : {false, true}) {
    const auto [values, indices] = x.sort(1, descending);
    const auto line = x[2].select(1, 3).to_vector<float>();
    std::vector<int64_t> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return descending ? line[a] > line[b] : line[a] < line[b];
    });
    EXPECT_EQ(indices[2].select(1, 3).to_vector<int64_t>(), order);
    EXPECT_SAME_BITS(values, x.gather(1, indices));
    for (const int64_t k : {0, 1, 7, 499, 500}) {
      const auto [best, positions] = x.topk(k, 1, descending);
      EXPECT_SAME_BITS(best, values.narrow(1, 0, k));
      EXPECT_SAME_BITS(positions, indices.narrow(1, 0, k));
    }
  }
}

TEST(Sort, OutMayBeTheInput) {
  Tensor x = tensor({3.0, 1.0, 2.0});
  Tensor indices = empty({0}, kInt64);
  sort_out(x, indices, x);
  EXPECT_CLOSE(x, tensor({1.0, 2.0, 3.0}));
  EXPECT_SAME_BITS(indices, tensor({1, 2, 0}));
}

TEST(Sort, BadArguments) {
  const Tensor x = ones({2, 3});
  EXPECT_ERROR(x.topk(4), "topk", "4", "[2, 3]");
  EXPECT_ERROR(x.topk(-1), "topk", "-1");
  EXPECT_ERROR(x.argsort(2, true), "argsort", "2");
  EXPECT_ERROR(x.to(kComplexFloat).sort(), "sort", "no order");
}

}  // namespace
}  // namespace spoolgrad
