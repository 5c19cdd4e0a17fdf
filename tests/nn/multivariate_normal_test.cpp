#include <spoolgrad/spoolgrad.h>

#include <numbers>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using distributions::MultivariateNormal;

Tensor some_covariances() {
  return tensor({{{2.0, 0.6}, {0.6, 1.0}}, {{1.0, -0.3}, {-0.3, 0.5}}}, kFloat64);
}

TEST(MultivariateNormal, ItsThreeFormsGiveTheTextbookDensity) {
  const Tensor covariance = some_covariances(), loc = tensor({1.0, -2.0}, kFloat64);
  const Tensor value = linspace(-2, 2, 24, kFloat64).view({3, 4, 1, 2});
  const Tensor offset = (value - loc).unsqueeze(-1);
  const Tensor distance = (offset * inverse(covariance).matmul(offset)).sum({-2, -1});
  const Tensor volume = logdet(2 * std::numbers::pi * covariance);
  for (const auto& normal :
       {MultivariateNormal(loc, covariance),
        MultivariateNormal::from_precision(loc, inverse(covariance)),
        MultivariateNormal::from_scale_tril(loc, linalg_cholesky(covariance))}) {
    EXPECT_EQ(normal.batch_shape(), IntArrayRef({2}));
    EXPECT_CLOSE(normal.log_prob(value), -0.5 * (distance + volume));
    EXPECT_CLOSE(normal.entropy(), 0.5 * volume + 1);
    EXPECT_CLOSE(normal.covariance_matrix(), covariance);
    EXPECT_CLOSE(normal.precision_matrix(), inverse(covariance));
    EXPECT_CLOSE(normal.scale_tril(), linalg_cholesky(covariance));
    EXPECT_CLOSE(normal.variance(), linalg_diagonal(covariance));
    EXPECT_CLOSE(normal.stddev().square(), normal.variance());
  }
}

TEST(MultivariateNormal, SamplesAgreeWithItsMomentsAndDivergence) {
  manual_seed(0);
  const Tensor loc = tensor({1.0, -2.0}, kFloat64).requires_grad_();
  const MultivariateNormal p(loc, some_covariances()), q(loc / 2, some_covariances()[0] * 2);
  const Tensor x = p.sample({20000}), offsets = (x - loc).movedim(0, -1);
  EXPECT_FALSE(x.requires_grad());
  EXPECT_TRUE((offsets.matmul(offsets.mT()) / 20000).allclose(some_covariances(), 0, 0.06));
  EXPECT_TRUE((p.log_prob(x) - q.log_prob(x)).mean(0).allclose(kl_divergence(p, q), 0, 0.03));
  EXPECT_EQ(p.sample().sizes(), IntArrayRef({2, 2}));
  EXPECT_EQ(q.log_prob(q.sample({0, 3})).sizes(), IntArrayRef({0, 3}));
  p.rsample({3, 5}).sum().backward();
  EXPECT_CLOSE(loc.grad(), full({2}, 30, kFloat64));
}

TEST(MultivariateNormal, GradientsReachItsParameters) {
  const auto density = [](const std::vector<Tensor>& x) {
    const auto normal = MultivariateNormal::from_precision(x[0], x[1] + x[1].mT());
    return std::vector{normal.log_prob(linspace(0, 1, 6, kFloat64).view({3, 1, 2}))};
  };
  EXPECT_NO_THROW(autograd::gradcheck(
      density, {ones({2}, kFloat64).requires_grad_(), some_covariances().requires_grad_()}));
}

TEST(MultivariateNormal, RefusesBadParameters) {
  const Tensor loc = zeros({2}), upper = ones({2, 2}).triu();
  EXPECT_ERROR(MultivariateNormal(loc, stack({eye(2), -eye(2)})), "MultivariateNormal",
               "positive definite", "element 1");
  EXPECT_ERROR(MultivariateNormal(loc, upper), "symmetric", "from_scale_tril");
  EXPECT_ERROR(MultivariateNormal::from_scale_tril(loc, upper), "lower triangular");
  EXPECT_ERROR(MultivariateNormal(loc, eye(3)), "[2]", "[3, 3]");
  EXPECT_ERROR(MultivariateNormal(loc, eye(2)).log_prob(zeros({1})), "log_prob", "[1]");
}

}  // namespace
}  // namespace spoolgrad
