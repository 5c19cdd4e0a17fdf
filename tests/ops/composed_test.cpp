// What the table cannot ask libtorch about the operations that are composed of others.
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <array>
#include <limits>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

TEST(ResizeInPlace, SharesMemoryUntilItOutgrowsIt) {
  const Tensor all = arange(6), tail = all.slice(0, 2, 3);
  EXPECT_SAME_BITS(tail.resize_({2, 2}), tensor({{2, 3}, {4, 5}}));
  EXPECT_TRUE(tail.is_alias_of(all));
  EXPECT_SAME_BITS(tail.resize_({9}).narrow(0, 0, 4), tensor({2, 3, 4, 5}));
  tail.zero_();
  EXPECT_SAME_BITS(all, arange(6));
  EXPECT_EQ(empty({0}).resize_as_(all).sizes(), all.sizes());
  EXPECT_ERROR(all.resize_({-1}), "resize_", "-1");
  EXPECT_ERROR(ones({2}).requires_grad_().resize_({3}), "resize_", "requires grad");
}

TEST(ComposedOperations, RefuseWhatHasNoAnswer) {
  EXPECT_ERROR(hardtanh(ones({2}), 1, -1), "hardtanh", "in order");
  EXPECT_ERROR(mish(ones({2}, kComplexFloat)), "mish", "real");
  EXPECT_ERROR(median(empty({0})), "median", "no elements");
  EXPECT_ERROR(bincount(ones({2})), "bincount", "integers");
  EXPECT_ERROR(hstack({}), "hstack", "no tensors");
  EXPECT_ERROR(ones({}).index_fill(0, tensor({0}), 1), "index_fill", "0-dim");
  EXPECT_ERROR(upsample_linear1d(ones({1, 1, 2}, kUInt8), {4}, false), "floating");
  EXPECT_ERROR(nn::utils::rnn::pad_sequence({ones({2})}, false, 0, "top"), "\"top\"");

  const std::vector<Tensor> weights = nn::GRU(2, 3)->parameters();
  const Tensor input = ones({4, 1, 2}), state = ones({1, 1, 3});
  EXPECT_ERROR(gru(input, state, weights, true, 2, 0, false, false, false), "2 layers", "got 4");
  EXPECT_ERROR(lstm(input, {state}, weights, true, 1, 0, false, false, false), "two tensors");
}

TEST(ComposedOperations, AnswerWhereLibtorchThrows) {
  EXPECT_CLOSE(hardswish(tensor({-4, 1, 4})), tensor({0.0, 4.0 / 6, 4.0}));
  EXPECT_SAME_BITS(arange(3).index_copy(0, tensor({-1}), tensor({9})), tensor({0, 1, 9}));
}

TEST(ComposedOperations, HardsigmoidHasTheExactSlope) {
  const Tensor x = tensor({-4.0, 1.0, 4.0}, kFloat64).requires_grad_();
  hardsigmoid(x).sum().backward();
  EXPECT_CLOSE(x.grad(), tensor({0.0, 1.0 / 6, 0.0}, kFloat64));
}

TEST(ComposedOperations, TakeInfinitiesAsLibtorchDoes) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  const Tensor masked = tensor({{{1.0, 2.0, -kInf, -kInf}}});
  EXPECT_CLOSE(upsample_linear1d(masked, {8}, false).flatten(),
               tensor({1.0, 1.25, 1.75, -kInf, -kInf, -kInf, -kInf, -kInf}));

  const Tensor slope = tensor({0.25}, requires_grad());
  prelu(tensor({kInf, -2.0}), slope).sum().backward();
  EXPECT_CLOSE(slope.grad(), tensor({-2.0}));

  for (const double tie : {-kInf, -1.0, 0.0, kInf}) {
    const Tensor x = tensor({tie, 3.0, tie}, requires_grad());
    const Tensor middle = median(x);
    middle.backward();
    EXPECT_EQ(middle.item<double>(), tie);
    EXPECT_CLOSE(x.grad(), tensor({0.5, 0.0, 0.5}));
  }
}

TEST(ComposedOperations, IndexCopyTakesOneNumberForOnePosition) {
  EXPECT_SAME_BITS(arange(3).index_copy(0, tensor(1), tensor(9)), tensor({0, 9, 2}));
  EXPECT_ERROR(arange(3).index_copy(0, tensor({0, 1}), tensor(9)), "index_copy", "[2]");
}

TEST(Cdist, OfManyRowsEqualsTheNormsOfTheirDifferences) {
  manual_seed(0);
  // Far from the origin, and with rows in common, where a product in float32 would fail.
  const Tensor x = (randn({2, 40, 300}) + 100).requires_grad_();
  const Tensor y = cat({x[0].detach(), randn({60, 300}) + 100}).requires_grad_();
  for (const double p : {1.0, 2.0}) {
    const Tensor actual = cdist(x, y, p), expected = (x.unsqueeze(-2) - y).norm(p, -1);
    EXPECT_TRUE(allclose(actual, expected, 1e-5, 1e-3)) << p;
    const auto gradients = autograd::grad({actual.sum()}, {x, y});
    const auto expected_gradients = autograd::grad({expected.sum()}, {x, y});
    EXPECT_TRUE(allclose(gradients[0], expected_gradients[0], 1e-4, 1e-4)) << p;
    EXPECT_TRUE(allclose(gradients[1], expected_gradients[1], 1e-4, 1e-4)) << p;
  }
  const double infinite = std::numeric_limits<double>::infinity();
  EXPECT_SAME_BITS(cdist(empty({2, 0}), empty({3, 0}), infinite), zeros({2, 3}));
  EXPECT_SAME_BITS(cdist(empty({30, 0}), empty({3, 0})), zeros({30, 3}));
}

TEST(Cdist, AgreesWithDifferencesAtEveryEdgeOfItsBlocks) {
  manual_seed(0);
  using Shape = std::array<int64_t, 3>;
  for (const auto& [rows, others, width] :
       {Shape{1, 1, 1}, {1, 40, 3}, {1, 40, 33}, {261, 35, 3}, {19, 300, 9}, {6, 17, 270}}) {
    for (const ScalarType dtype : {kFloat32, kFloat64}) {
      for (const double p : {1.0, 2.0}) {
        SCOPED_TRACE(str(rows, " ", others, " ", width, " ", dtype, " ", p));
        const Tensor a = randn({2, 1, rows, width}, dtype).requires_grad_();
        const Tensor b = randn({2, width, others}, dtype).mT().requires_grad_();
        const Tensor actual = cdist(a, b, p), upstream = randn_like(actual);
        const Tensor expected = (a.to(kFloat64).unsqueeze(-2) - b.unsqueeze(-3)).norm(p, -1);
        const double tolerance = dtype == kFloat32 ? 5e-7 : 2e-15;
        EXPECT_TRUE(allclose(actual.to(kFloat64), expected, tolerance, 0));
        const auto wanted = autograd::grad({expected}, {a, b}, {upstream.to(kFloat64)});
        for (const bool create_graph : {false, true}) {
          const auto got = autograd::grad({actual}, {a, b}, {upstream}, true, create_graph);
          for (const int i : {0, 1}) EXPECT_TRUE(allclose(got[i], wanted[i], 0, 200 * tolerance));
        }
      }
    }
  }
}

TEST(Cdist, NearPointsFarFromTheOriginKeepTheirDigits) {
  const Tensor a = full({30, 64}, 1e7), b = a + eye(30, 64);
  EXPECT_SAME_BITS(cdist(a, b), ones({30, 30}));
}

TEST(Cdist, AGradientThatFitsIsNotLostToItsQuotientWithTheDistance) {
  for (const auto& [size, grad] : {std::pair{0x1p-140F, 0x1p20F}, {0x1p100F, 0x1p-60F}}) {
    const Tensor a = (tensor({{3.0F, 4.0F}}) * size).requires_grad_();
    cdist(a, zeros({2, 2})).backward(full({1, 2}, grad));
    EXPECT_CLOSE(a.grad() / grad, tensor({{1.2F, 1.6F}}));
  }
}

TEST(Cdist, ASixteenBitGradientIsRoundedOnceHoweverManyRowsMeetIt) {
  // Each half of these rows alone would overflow float16.
  const Tensor rows = cat({ones({131072, 8}, kFloat16), -ones({131075, 8}, kFloat16)});
  for (const double p : {1.0, 3.0}) {
    const Tensor point = zeros({1, 8}, kFloat16).requires_grad_();
    cdist(rows, point, p).backward(full({rows.size(0), 1}, 4, kFloat16));
    EXPECT_TRUE(allclose(point.grad(), full({1, 8}, p == 1 ? 12 : 3, kFloat16), 0, 0.2)) << p;
  }
}

TEST(Cdist, ARecordedGradientKeepsItsSmallTermsBesideNearPoints) {
  const Tensor a = tensor({{0.0, 1.0}, {1e-20, 1.0}, {0.0, 5.0}}).requires_grad_();
  EXPECT_CLOSE(autograd::grad({cdist(a, a).sum()}, {a}, {}, true, true)[0].select(1, 1),
               tensor({-2.0, -2.0, 4.0}));
}

TEST(Cdist, HasTheSameBitsOnAnyNumberOfThreads) {
  const Tensor a = randn({270, 130}, requires_grad()), b = randn({140, 130}, requires_grad());
  const auto on = [&](int count) {
    const test::Threads threads(count);
    const Tensor y = cdist(a, b);
    const auto gradients = autograd::grad({y}, {a, b}, {y});
    return cat({y.flatten(), gradients[0].flatten(), gradients[1].flatten()});
  };
  EXPECT_SAME_BITS(on(1), on(3));
}

TEST(Cdist, OfManyRowsKeepsNoDifferencesForBackward) {
  const Tensor x = ones({50, 200}, requires_grad());
  const int64_t all_differences = x.size(0) * x.numel() * x.element_size();
  EXPECT_LT(autograd::tape_of(cdist(x, x)).saved_bytes(), all_differences / 4);
}

}  // namespace
}  // namespace spoolgrad
