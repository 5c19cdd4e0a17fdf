#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <utility>

#include "autograd/src/engine/entry.h"
#include "core/src/allocator.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

/// Small whole numbers, whose products and sums are exact in any order.
Tensor whole(IntArrayRef sizes) { return randint(-4, 5, sizes).to(kFloat32); }

/// matmul without the product kernel.
Tensor by_definition(const Tensor& a, const Tensor& b) {
  return (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2);
}

Tensor column_major(const Tensor& matrix) { return matrix.mT().contiguous().mT(); }

// As m, n, k: shared by rows, by columns, by slices of k, and as dot products.
constexpr std::array<int64_t, 3> kAwkwardShapes[] = {{131, 5, 33},  {7, 150, 270}, {65, 67, 19},
                                                     {3, 2, 13001}, {1, 1, 30011}, {97, 1, 300}};

TEST(Matmul, ThreadsShareAwkwardSizesWithoutChangingABit) {
  const std::pair<int64_t, ScalarType> kinds[] = {{1, kFloat32},  {2, kFloat32},
                                                  {9, kFloat32},  {1, kFloat16},
                                                  {2, kBFloat16}, {1, kComplexFloat}};
  for (const auto& [m, n, k] : kAwkwardShapes) {
    for (const auto& [batch, dtype] : kinds) {
      const Tensor a = randn({batch, m, k}, dtype);
      const Tensor b = randn({batch, k, n}, dtype);
      const auto products = [&] {
        return stack({a.bmm(b), a.bmm(column_major(b)), column_major(a).bmm(b), a.matmul(b[0])});
      };
      const test::Threads one(1);
      const Tensor expected = products();
      for (const int count : {2, 3, 4}) {
        const test::Threads threads(count);
        EXPECT_SAME_BITS(products(), expected) << dtype << ", " << m << " x " << n << " x " << k;
      }
    }
  }
}

TEST(Matmul, AwkwardSizesMatchTheDefinition) {
  const test::Threads threads(4);
  for (const auto& [m, n, k] : kAwkwardShapes) {
    const Tensor a = whole({m, k});
    const Tensor b = whole({k, n});
    const Tensor bias = whole({n});
    EXPECT_TRUE(addmm(bias, a, b, 2, -3).equal(2 * bias - 3 * by_definition(a, b)));
  }
}

TEST(Matmul, BatchesWithUnevenRowsAreNotMerged) {
  const Tensor b = whole({4, 3});
  for (const int64_t rows : {1, 2, 5}) {
    const Tensor a = whole({3, 5, 4}).narrow(1, 0, rows);
    const Tensor bias = whole({3, 1, 3});
    EXPECT_TRUE(linear(a, b.t(), bias).equal(by_definition(a, b) + bias));
  }
}

TEST(Matmul, LongSumsStayAccurate) {
  // One running float32 sum of these is 4% off.
  const int64_t k = 4'000'000;
  const Tensor tenths = full({1}, 0.1).expand({k}).contiguous();
  EXPECT_NEAR(dot(tenths, ones({k})).item<double>(), 0.1 * k, 1e-5 * 0.1 * k);
  const Tensor rows = mv(ones({1, 1}).expand({2, k}), tenths);
  EXPECT_NEAR(rows[1].item<double>(), 0.1 * k, 1e-5 * 0.1 * k);
}

TEST(Matmul, IntegersWrap) {
  const Tensor big = full({1, 2}, std::numeric_limits<int32_t>::max(), kInt32);
  EXPECT_EQ(mm(big, big.t()).item<int32_t>(), 2);
}

TEST(Matmul, OutMayOverlapItsInputs) {
  Tensor a = whole({70, 70});
  const Tensor square = by_definition(a, a);
  EXPECT_TRUE(mm_out(a, a, a).equal(square));

  Tensor out = whole({9, 9});
  const Tensor b = whole({9, 9});
  const Tensor expected = out.t() + by_definition(b, b);
  EXPECT_TRUE(addmm_out(out, out.t(), b, b).equal(expected));
}

TEST(Matmul, AFittingOutNeedsNoTensorMemory) {
  const Tensor a = whole({2, 40, 30});
  const Tensor weight = whole({3, 30});
  const Tensor bias = whole({3});
  const Tensor vectors = whole({2, 40, 3});
  Tensor out = column_major(empty({2, 40, 3}));
  Tensor matrix = out[1];
  Tensor number = empty({});

  const int64_t before = detail::allocator_counts().storages;
  matmul_out(out, a, weight.t());
  linear_out(out, a, weight, bias);
  cross_out(out, vectors, vectors);
  addmm_out(matrix, matrix, a[0], weight.t(), 2, 3);
  outer_out(matrix, a[0].select(1, 0), bias);
  dot_out(number, bias, bias);
  EXPECT_EQ(detail::allocator_counts().storages, before);
}

TEST(Matmul, ErrorsGiveTheShapesAndTheRemedy) {
  const Tensor a = ones({2, 3});
  EXPECT_ERROR(mm(a, a), "mm: cannot multiply [2, 3] by [2, 3]", "3 and 2");
  EXPECT_ERROR(mm(ones({2, 2, 2}), a), "mm", "[2, 2, 2]", "matmul");
  EXPECT_ERROR(bmm(ones({2, 2, 2}), ones({1, 2, 2})), "bmm", "[1, 2, 2]", "matmul");
  EXPECT_ERROR(matmul(ones({2, 4, 4}), ones({3, 4, 4})), "[2, 4, 4]", "batch sizes 2 and 3");
  EXPECT_ERROR(matmul(a, ones({})), "matmul", "use *");
  EXPECT_ERROR(matmul(a, Tensor()), "matmul", "undefined");
  EXPECT_ERROR(mv(a, ones({3}, kFloat64)), "mv", "float32 and float64");
  EXPECT_ERROR(dot(ones({3}, kBool), ones({3}, kBool)), "dot", "bool");
  EXPECT_ERROR(outer(a, a), "outer", "flatten");
  EXPECT_ERROR(trace(ones({3})), "trace", "[3]");
  EXPECT_ERROR(cross(ones({2}), ones({2})), "cross", "no dimension of size 3");
  EXPECT_ERROR(addmm(ones({3}), a, a.t()), "addmm", "[3]", "[2, 2]");
  EXPECT_ERROR(ones({2}).addmm_(a, a.t()), "addmm_", "[2, 2]");
  EXPECT_ERROR(linear(ones({32, 100}), ones({64, 784})),
               "linear: input [32, 100] has 100 features but the weight [64, 784] expects 784");
}

TEST(Addmm, AnAlphaOfZeroDoesNotReadTheFactors) {
  const Tensor nans = full({2, 2}, std::numeric_limits<double>::quiet_NaN());
  EXPECT_CLOSE(addmm(ones({2}), nans, nans, 3, 0), full({2, 2}, 3.0));
}

TEST(Addmm, IntegersRefuseAFractionalScale) {
  const Tensor a = ones({2, 2}, kInt64);
  EXPECT_ERROR(addmm(a, a, a, 1, 1.5), "addmm", "alpha is 1.5", "int64");
  EXPECT_TRUE(addmm(a, a, a, 1, 2.0).equal(5 * a));
}

TEST(Addmm, InPlaceOnItsOwnFactorsHasTheRightGradient) {
  const Tensor x = whole({3, 3}).requires_grad_();
  const Tensor weights = whole({3, 3});
  const Tensor y = x.clone();
  y.addmm_(y, y.t(), 2, 3);
  EXPECT_CLOSE(autograd::grad({y}, {x}, {weights})[0],
               autograd::grad({2 * x + 3 * by_definition(x, x.t())}, {x}, {weights})[0]);
}

TEST(Addmm, GradientsConjugateComplexScales) {
  const Tensor x = randn({2, 2}, kComplexDouble).requires_grad_();
  const Tensor weights = randn({2, 2}, kComplexDouble);
  const Scalar beta = std::complex<double>(1, 2);
  const Scalar alpha = std::complex<double>(0, -3);
  EXPECT_CLOSE(autograd::grad({addmm(x, x, x, beta, alpha)}, {x}, {weights})[0],
               autograd::grad({x * beta + by_definition(x, x) * alpha}, {x}, {weights})[0]);
}

TEST(Addmm, NarrowDtypesAreRoundedOnce) {
  // In float16, 2048 + 1 is 2048.
  const Tensor a = ones({1, 3000}, kFloat16);
  const Tensor sum = full({1, 1}, 2, kFloat16);
  EXPECT_EQ(sum.addmm_(a, a.t()).item<double>(), 3002);
}

TEST(Linear, IsOneEntryOnTheTape) {
  const Tensor weight = randn({4, 3}).requires_grad_();
  const Tensor bias = randn({4}).requires_grad_();
  const Tensor y = linear(randn({2, 5, 3}), weight, bias);
  const auto inputs = y.grad_fn()->next_edges();
  EXPECT_TRUE(inputs[1].function == detail::history_of(weight).function);
  EXPECT_TRUE(inputs[2].function == detail::history_of(bias).function);
}

TEST(LinalgSolve, PivotsAndSolvesALargeSystem) {
  const Tensor a = (eye(150, kFloat64) * 40 + randn({150, 150}, kFloat64)).flip({0});
  const Tensor x = randn({3, 150, 7}, kFloat64);
  EXPECT_TRUE(linalg_solve(a, a.matmul(x)).allclose(x, 0, 1e-12));
  EXPECT_TRUE(linalg_solve(a, x.mT().matmul(a), false).allclose(x.mT(), 0, 1e-12));
}

TEST(LinalgSolve, EverySizeSolvesAndItsFactorsServeBackward) {
  manual_seed(0);
  for (const ScalarType dtype : {kFloat64, kComplexDouble}) {
    for (const int64_t n : {1, 2, 3, 5, 16, 17, 33, 70}) {
      for (const int64_t columns : {1, 6}) {
        SCOPED_TRACE(str(dtype, " ", n, " ", columns));
        const Tensor a = randn({3, n, n}, dtype).requires_grad_();
        const Tensor b = randn({n, columns}, dtype).unsqueeze(0).requires_grad_();
        const Tensor x = linalg_solve(a, b), upstream = randn_like(x);
        EXPECT_TRUE(a.matmul(x).allclose(b, 0, 1e-10));
        const auto quick = autograd::grad({x}, {a, b}, {upstream}, true);
        const auto composed = autograd::grad({x}, {a, b}, {upstream}, true, true);
        for (const int i : {0, 1}) EXPECT_TRUE(quick[i].allclose(composed[i], 1e-8, 1e-8));
      }
    }
  }
}

TEST(LinalgSolve, OneMatrixAgainstABatchEqualsItsCopiesAgainstIt) {
  manual_seed(0);
  for (const ScalarType dtype : {kFloat64, kComplexDouble}) {
    for (const int64_t n : {8, 9, 20}) {
      SCOPED_TRACE(str(dtype, " ", n));
      const Tensor a = randn({n, n}, dtype).requires_grad_();
      const Tensor b = randn({5, 13, 2, n}, dtype).mT().requires_grad_();
      const Tensor x = linalg_solve(a, b), expected = linalg_solve(a.expand({5, 13, n, n}), b);
      EXPECT_TRUE(x.is_contiguous());
      EXPECT_TRUE(x.allclose(expected, 1e-8, 1e-8));
      const Tensor upstream = randn_like(x);
      const auto wanted = autograd::grad({expected}, {a, b}, {upstream});
      for (const bool create_graph : {false, true}) {
        const auto got = autograd::grad({x}, {a, b}, {upstream}, true, create_graph);
        for (const int i : {0, 1}) EXPECT_TRUE(got[i].allclose(wanted[i], 1e-8, 1e-8));
      }
      EXPECT_FALSE(linalg_solve(a, b[0].narrow(0, 0, 1)).is_view());
      EXPECT_EQ(linalg_solve(a, b.narrow(0, 0, 0)).sizes(), IntArrayRef({0, 13, n, 2}));
    }
  }
}

TEST(LinalgSolve, WideSystemsHaveTheSameBitsOnAnyNumberOfThreads) {
  manual_seed(0);
  const Tensor a = randn({3, 40, 40}, kFloat64);
  for (const int64_t columns : {128, 129, 300}) {
    const Tensor b = randn({3, 40, columns}, kFloat64);
    const auto on = [&](int count) {
      const test::Threads threads(count);
      return linalg_solve(a, b);
    };
    EXPECT_TRUE(a.matmul(on(1)).allclose(b, 0, 1e-9)) << columns;
    EXPECT_SAME_BITS(on(1), on(4));
  }
}

TEST(LinalgSolve, ProportionalRowsAreSingular) {
  const Tensor a = tensor({{3.0, 6.0}, {1.0, 2.0}}, kFloat64);
  EXPECT_ERROR(linalg_solve(a, ones({2}, kFloat64)), "singular", "pivot 1");
  Tensor large = randn({40, 40});
  large.select(1, 20).zero_();
  EXPECT_ERROR(linalg_solve(large, ones({40})), "singular", "pivot 20");
}

TEST(LinalgSolve, ASingularMatrixIsNamedAndOutIsLeftAlone) {
  Tensor out = full({2, 3}, 7.0);
  EXPECT_ERROR(linalg_solve_out(out, stack({eye(3), ones({3, 3})}), ones({2, 3})), "linalg_solve",
               "matrix 1", "singular");
  EXPECT_CLOSE(out, full({2, 3}, 7.0));
}

TEST(LinalgSolve, ErrorsGiveTheShapes) {
  EXPECT_ERROR(linalg_solve(ones({2, 3}), ones({2})), "linalg_solve", "[2, 3]", "square");
  EXPECT_ERROR(linalg_solve(eye(2), ones({3, 2})), "[3, 2]", "2 rows");
  EXPECT_ERROR(linalg_solve(eye(2), ones({2}), false), "unsqueeze");
  EXPECT_ERROR(linalg_solve(eye(2, kInt64), ones({2}, kInt64)), "int64");
}

}  // namespace
}  // namespace spoolgrad
