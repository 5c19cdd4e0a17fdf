#include <spoolgrad/autograd/backward.h>
#include <spoolgrad/ops/compare.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/indexing.h>
#include <spoolgrad/ops/loss.h>
#include <spoolgrad/ops/random.h>

#include <cmath>

#include "tests/support/expect.h"
#include "tests/support/special_values.h"

namespace spoolgrad {
namespace {

TEST(CrossEntropy, HugeAndMaskedLogits) {
  EXPECT_CLOSE(cross_entropy_loss(full({1, 4}, 1e9), tensor({2})), tensor(std::log(4.0)));
  const Tensor x = tensor({{0.0F, -kInf, 0.0F}}).requires_grad_();
  const Tensor loss = cross_entropy_loss(x, tensor({0}));
  loss.backward();
  EXPECT_CLOSE(loss, tensor(std::log(2.0)));
  EXPECT_CLOSE(x.grad(), tensor({{-0.5, 0.0, 0.5}}));
}

TEST(CrossEntropy, LabelsAgreeWithTheirOneHotProbabilities) {
  manual_seed(1);
  const Tensor x = randn({5, 3, 2, 7}, kFloat64).requires_grad_();
  const Tensor labels = randint(3, {7, 2, 5}, kInt64).permute({2, 1, 0});
  const Tensor probabilities = one_hot(labels, 3).permute({0, 3, 1, 2}).to(kFloat64);
  const Tensor weight = tensor({0.5, 2.0, 1.0}, kFloat64);
  for (const double smoothing : {0.0, 0.2}) {
    for (const int64_t reduction : {Reduction::None, Reduction::Sum}) {
      const Tensor a = cross_entropy_loss(x, labels, weight, reduction, -100, smoothing);
      const Tensor b = cross_entropy_loss(x, probabilities, weight, reduction, -100, smoothing);
      const Tensor upstream = randn_like(a);
      assert_close(a, b);
      assert_close(autograd::grad({a}, {x}, {upstream})[0],
                   autograd::grad({b}, {x}, {upstream})[0]);
    }
  }
}

TEST(CrossEntropy, TheFusedDerivativeMatchesTheComposedOneToSecondOrder) {
  manual_seed(3);
  const Tensor x = randn({7, 5, 3}, kFloat64).requires_grad_();
  const Tensor labels = randint(5, {3, 7}, kInt64).t();
  const Tensor direction = randn_like(x);
  const auto derivative = [&](const Tensor& y, bool create_graph) {
    return autograd::grad({y.square().sum()}, {x}, {}, true, create_graph)[0];
  };
  for (const int64_t reduction : {Reduction::Mean, Reduction::Sum}) {
    const Tensor fused = cross_entropy_loss(x, labels, {}, reduction, 2);
    const Tensor composed = nll_loss_nd(x.log_softmax(1), labels, {}, reduction, 2);
    assert_close(derivative(fused, false), derivative(composed, false));
    assert_close(derivative(derivative(fused, true).mul(direction), false),
                 derivative(derivative(composed, true).mul(direction), false));
  }
}

TEST(CrossEntropy, IgnoredSamplesCountForNothing) {
  manual_seed(2);
  const Tensor x = randn({4, 3}).requires_grad_();
  for (const Tensor& weight : {Tensor(), tensor({0.5, 2.0, 1.0})}) {
    for (const double smoothing : {0.0, 0.2}) {
      const Tensor all =
          cross_entropy_loss(x, tensor({1, 0, 7, 7}), weight, Reduction::Mean, 7, smoothing);
      const Tensor some = cross_entropy_loss(x.narrow(0, 0, 2), tensor({1, 0}), weight,
                                             Reduction::Mean, 7, smoothing);
      EXPECT_CLOSE(all, some);
      EXPECT_CLOSE(autograd::grad({all}, {x})[0], autograd::grad({some}, {x})[0]);

      const Tensor none =
          cross_entropy_loss(x, full({4}, 7, kInt64), weight, Reduction::Mean, 7, smoothing);
      EXPECT_TRUE(none.isnan().item<bool>());
      EXPECT_CLOSE(autograd::grad({none}, {x})[0], zeros({4, 3}));
    }
  }
}

TEST(CrossEntropy, UnbatchedAndEmpty) {
  const Tensor expected = tensor(std::log(3.0));
  EXPECT_CLOSE(cross_entropy_loss(ones({3}), tensor(1), {}, Reduction::None), expected);
  EXPECT_CLOSE(cross_entropy_loss(ones({3}), tensor({1}, kUInt8), {}, Reduction::None, -100, 0.1),
               expected);
  EXPECT_CLOSE(cross_entropy_loss(ones({3}), full({3}, 1.0 / 3)), expected);
  EXPECT_CLOSE(cross_entropy_loss(ones({0, 3}), ones({0}, kInt64)), tensor(NAN));
  EXPECT_CLOSE(cross_entropy_loss(ones({0, 3}), ones({0}, kInt64), {}, Reduction::Sum), zeros({}));
}

TEST(CrossEntropy, NamesALabelOutOfRange) {
  const Tensor x = ones({3, 10});
  EXPECT_ERROR(cross_entropy_loss(x, tensor({0, 9, 10})), "cross_entropy", "label 10", "position 2",
               "10 classes");
  EXPECT_ERROR(nll_loss(x, tensor({0, -1, 12})), "nll_loss", "label -1", "position 1");
  Tensor out = tensor(5.0);
  EXPECT_ERROR(nll_loss_out(out, x, tensor({0, 1, 12})), "label 12");
  EXPECT_EQ(out.item<float>(), 5);
}

TEST(CrossEntropy, BadArguments) {
  const Tensor x = ones({2, 3});
  const Tensor labels = tensor({0, 1});
  EXPECT_ERROR(cross_entropy_loss(x, tensor({0, 1, 2})), "cross_entropy", "[2, 3]", "[2]", "[3]");
  EXPECT_ERROR(cross_entropy_loss(x, labels.to(kFloat32)), "labels", "float32");
  EXPECT_ERROR(cross_entropy_loss(x, ones({2, 3}, kInt64)), "probabilities", "int64");
  EXPECT_ERROR(cross_entropy_loss(x.to(kInt64), labels), "input", "int64");
  EXPECT_ERROR(cross_entropy_loss(ones({}), tensor(0)), "0-dim");
  EXPECT_ERROR(cross_entropy_loss(x, Tensor()), "cross_entropy", "undefined");
  EXPECT_ERROR(cross_entropy_loss(x, labels, ones({2})), "weight", "3 classes");
  EXPECT_ERROR(cross_entropy_loss(x, labels, ones({3}, kFloat64)), "weight", "float64");
  EXPECT_ERROR(cross_entropy_loss(x, labels, ones({3}).requires_grad_()), "weight", "detach");
  EXPECT_ERROR(cross_entropy_loss(x, labels, {}, 3), "reduction 3");
  EXPECT_ERROR(cross_entropy_loss(x, x, {}, Reduction::Mean, 1), "ignore_index");
  EXPECT_ERROR(cross_entropy_loss(x, labels, {}, Reduction::Mean, -100, 1.5), "1.5");
  EXPECT_ERROR(nll_loss(ones({2, 3, 4}), zeros({2, 4}, kInt64)), "nll_loss_nd");
}

TEST(CrossEntropy, BackwardRefusesLabelsThatHaveChanged) {
  const Tensor labels = tensor({0, 1});
  const Tensor loss = cross_entropy_loss(ones({2, 3}).requires_grad_(), labels);
  labels.fill_(2);
  EXPECT_ERROR(loss.backward(), "cross_entropy", "fill_");
}

}  // namespace
}  // namespace spoolgrad
