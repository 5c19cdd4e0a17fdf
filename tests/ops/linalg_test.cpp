// What the table cannot show of linear algebra: large and degenerate matrices, and errors.
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <functional>
#include <limits>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using MatrixLoss = std::function<Tensor(const Tensor&)>;
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

Tensor gradient_at(const Tensor& a, const MatrixLoss& loss) {
  const Tensor leaf = a.detach().clone().requires_grad_();
  const Tensor y = loss(leaf);
  return autograd::grad({y.is_complex() ? real(y) : y}, {leaf})[0];
}

double largest_difference(const Tensor& a, const Tensor& b) {
  return (a - b).abs().max().item<double>();
}

Tensor random_rotation(int64_t n, ScalarType dtype) {
  return std::get<0>(linalg_qr(randn({n, n}, dtype)));
}

Tensor with_spectrum(const Tensor& values, const Tensor& basis) {
  return (basis * values).matmul(basis.mH());
}

Tensor through_eigh(const Tensor& a, const MatrixLoss& function) {
  const auto [w, v] = linalg_eigh((a + a.mH()) / 2);
  return with_spectrum(function(w), v);
}

// Central differences along a random direction, in double precision.
void expect_true_slope(const Tensor& a, const MatrixLoss& loss) {
  const Tensor wide = a.to(a.is_complex() ? kComplexDouble : kFloat64), along = randn_like(wide);
  const Tensor expected = (loss(wide + 1e-5 * along) - loss(wide - 1e-5 * along)) / 2e-5;
  const Tensor gap = (gradient_at(a, loss).conj() * along).sum() - expected;
  EXPECT_LT((gap.is_complex() ? real(gap) : gap).abs().item<double>(),
            (a.dtype() == wide.dtype() ? 1e-6 : 1e-3) * (1 + expected.abs().item<double>()));
}

class Linalg : public testing::Test {
  void SetUp() override { manual_seed(0); }
};

TEST_F(Linalg, LargeFactorsMultiplyBack) {
  for (const ScalarType dtype : {kFloat64, kComplexDouble}) {
    const Tensor tall = randn({70, 52}, dtype);
    for (const Tensor& a : {tall, tall.mT()}) {
      const auto [p, l, u] = linalg_lu(a);
      EXPECT_LT(largest_difference(p.matmul(l).matmul(u), a), 1e-12);
      const auto [q, r] = linalg_qr(a, "complete");
      EXPECT_LT(largest_difference(q.matmul(r), a), 1e-12);
      const auto [left, s, right] = linalg_svd(a);
      EXPECT_LT(largest_difference((left.slice(1, 0, 52) * s).matmul(right.slice(0, 0, 52)), a),
                1e-12);
      EXPECT_LT(largest_difference(left.matmul(left.mH()), eye(a.size(0))), 1e-12);
    }
    const Tensor gram = tall.mH().matmul(tall), b = randn({52, 140}, dtype);
    EXPECT_LT(largest_difference(gram.matmul(cholesky_solve(b, linalg_cholesky(gram))), b), 1e-11);
    EXPECT_LT(largest_difference(through_eigh(gram, [](const Tensor& w) { return w; }), gram),
              1e-10);
  }
}

TEST_F(Linalg, SvdOfDegenerateAndExtremeMatrices) {
  const Tensor steps = arange(40, kFloat64), q = random_rotation(40, kFloat64);
  const Tensor pattern = (steps.unsqueeze(1) * steps) % 3;
  for (const Tensor& a : {ones_like(q), q, pattern, ones_like(q).tril(-1), zeros_like(q),
                          with_spectrum(steps % 2, q), with_spectrum(exp(-20 * steps), q)}) {
    for (const double scale : {1.0, 1e300, 1e-300}) {
      const auto [u, s, vh] = linalg_svd(a * scale);
      EXPECT_LT(largest_difference((u * (s / scale)).matmul(vh), a), 1e-12);
      EXPECT_LT(largest_difference(u.mT().matmul(u), eye(40)), 1e-12);
      EXPECT_LT(largest_difference(linalg_svdvals(a), s / scale), 1e-12);
    }
  }
  const Tensor tall = (randn({6, 4}, kComplexDouble) * tensor({1, 0, 1, 0})).triu();
  for (const Tensor& a : {tall, tall.mT(), zeros_like(tall)}) {
    const auto [u, s, vh] = linalg_svd(a);
    EXPECT_LT(largest_difference((u.slice(1, 0, 4) * s).matmul(vh.slice(0, 0, 4)), a), 1e-12);
    EXPECT_LT(largest_difference(u.mH().matmul(u), eye(a.size(0))), 1e-12);
    EXPECT_LT(largest_difference(vh.mH().matmul(vh), eye(a.size(1))), 1e-12);
  }
}

TEST_F(Linalg, DeterminantsOfSingularMatricesHaveDerivatives) {
  const Tensor singular = stack({tensor({{1, 2, 3}, {2, 4, 6}, {1, 0, 1}}), ones({3, 3}, kInt64),
                                 tensor({{0, 1, 0}, {0, 0, 1}, {0, 0, 0}}), eye(3, kInt64)});
  const MatrixLoss total = [](const Tensor& a) { return det(a).sum(); };
  EXPECT_LT(largest_difference(gradient_at(singular.to(kFloat64), total)[0],
                               tensor({{4, 4, -4}, {-2, -2, 2}, {0, 0, 0}})),
            1e-13);
  const Tensor a = singular.to(kFloat64).requires_grad_();
  const auto each = [](const std::vector<Tensor>& x) { return std::vector{det(x[0])}; };
  EXPECT_NO_THROW(autograd::gradcheck(each, {a}));
  EXPECT_NO_THROW(autograd::gradgradcheck(each, {a}));

  Tensor y = total(a);
  for (int order = 0; order < 2; ++order) y = autograd::grad({y.sum()}, {a}, {}, true, true)[0];
  EXPECT_ERROR(y.sum().backward(), "det", "third derivative");

  const auto [sign, magnitude] = linalg_slogdet(ones({20, 20}));
  EXPECT_SAME_BITS(sign, zeros({}));
  EXPECT_SAME_BITS(magnitude, zeros({}).log());
  EXPECT_TRUE(linalg_cond(ones({2, 2}), 1).isinf().item<bool>());
  EXPECT_EQ(std::get<1>(linalg_inv_ex(ones({3, 3}))).item<int>(), 2);
}

TEST_F(Linalg, RepeatedEigenvaluesGiveTrueGradients) {
  for (const ScalarType dtype : {kFloat32, kFloat64, kComplexDouble}) {
    const Tensor values = tensor({1, 1, 2, 2, 2, 5}, toRealValueType(dtype));
    for (const Tensor& basis : {eye(6, dtype), random_rotation(6, dtype)}) {
      for (const Tensor& weights : {randn({6, 6}, dtype), ones({6, 6}, dtype)}) {
        const Tensor a = with_spectrum(values, basis);
        expect_true_slope(a, [&](const Tensor& x) {
          return (weights * through_eigh(x, [](const Tensor& w) { return w.sqrt(); })).sum();
        });
        expect_true_slope(a, [&](const Tensor& x) {
          const auto [w, v] = linalg_eigh((x + x.mH()) / 2);
          const Tensor span = v.slice(1, 2, 5);
          return (weights * span.matmul(span.mH())).sum() * w[5] + w.square().sum();
        });
        expect_true_slope(a,
                          [](const Tensor& x) { return linalg_eigvalsh(x + x.mH()).log().sum(); });
      }
    }
  }
}

// Their gradients are equal, as if the loss were a trace, but only because the basis is special.
TEST_F(Linalg, CloseValuesOfADiagonalMatrixAreNotTakenForATie) {
  const Tensor gradient = gradient_at(tensor({1.0, 1.000005}).diag(), [](const Tensor& a) {
    return through_eigh(a, [](const Tensor& w) { return w.sqrt(); }).sum();
  });
  EXPECT_LT(largest_difference(gradient, full({2, 2}, 0.5)), 0.05);
}

TEST_F(Linalg, RepeatedSingularValuesGiveTrueGradients) {
  for (const ScalarType dtype : {kFloat32, kFloat64, kComplexDouble}) {
    const Tensor weights = randn({5, 3}, dtype);
    for (const Tensor& a : {eye(5, 3, dtype), random_rotation(5, dtype).slice(1, 0, 3)}) {
      expect_true_slope(a, [](const Tensor& x) { return linalg_matrix_norm(x, "nuc"); });
      for (const double power : {0, 2}) {
        expect_true_slope(a, [&](const Tensor& x) {
          const auto [u, s, vh] = linalg_svd(x, false);
          return (weights * (u * s.pow(power)).matmul(vh)).sum();
        });
      }
    }
    // The best approximation of rank 1, and the null space, of a matrix that has that rank.
    const Tensor outer = randn({5, 1}, dtype).matmul(randn({1, 3}, dtype));
    for (const Tensor& a : {ones_like(weights), outer}) {
      expect_true_slope(a, [&](const Tensor& x) {
        const auto [u, s, vh] = linalg_svd(x, false);
        return (weights * u.slice(1, 0, 1).matmul(vh.slice(0, 0, 1))).sum() * s[0];
      });
      expect_true_slope(a, [&](const Tensor& x) {
        const Tensor null = std::get<0>(linalg_svd(x)).slice(1, 1);
        return null.mH().matmul(weights.to(x.dtype())).abs().square().sum();
      });
    }
  }
}

TEST_F(Linalg, TheBasisOfARepeatedValueIsTheSameWithoutGradients) {
  const MatrixLoss vectors = [](const Tensor& x) { return std::get<1>(linalg_eigh(x + x.mT())); };
  const Tensor a = eye(3, kFloat64), leaf = a.clone().requires_grad_();
  EXPECT_SAME_BITS(vectors(leaf).detach(), vectors(a));
  EXPECT_SAME_BITS(std::get<0>(linalg_svd(leaf)).detach(), std::get<0>(linalg_svd(a)));
  const Tensor weights = randn({3, 3}, kFloat64);
  const MatrixLoss root = [](const Tensor& x) {
    const auto [w, v] = linalg_eigh(x + x.mT());
    return v * w.pow(0.25);
  };
  const auto loss = [&](const Tensor& r) { return (weights * r.matmul(r.mT())).sum(); };
  loss(autograd::checkpoint(root, leaf)).backward();
  EXPECT_CLOSE(leaf.grad(), (weights + weights.mT()) / std::sqrt(8));
}

TEST_F(Linalg, AGaussianLikelihoodHasItsGradientAtRepeatedValues) {
  const Tensor y = randn({6}, kFloat64);
  const MatrixLoss likelihood = [&](const Tensor& x) {
    const auto [w, v] = linalg_eigh(x + x.mT());
    return (y.to(x.dtype()).matmul(v).square() / w + w.log()).sum();
  };
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    expect_true_slope(eye(6, dtype), likelihood);
    expect_true_slope(with_spectrum(tensor({1, 1, 1, 1, 2, 3}), random_rotation(6, dtype)),
                      likelihood);
  }
}

// Two functions of the matrix leave the limit unknown, but the gradient of x does not need it.
TEST_F(Linalg, ACovarianceOfLowRankHasAGradientAndWarnsOnce) {
  const test::Warnings warnings;
  const Tensor weights = randn({6, 6}, kFloat64);
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    expect_true_slope(randn({6, 3}, dtype), [&](const Tensor& x) {
      const auto [w, v] = linalg_eigh(x.matmul(x.mT()));
      return (weights * with_spectrum((w + 1).sqrt(), v) +
              weights.square() * with_spectrum((-w).exp(), v))
          .sum();
    });
  }
  ASSERT_EQ(warnings.messages.size(), 1);
  EXPECT_NE(warnings.messages[0].find("linalg_eigh: some values differ"), std::string::npos);
}

TEST_F(Linalg, AMatrixOfLowRankIsTheProductOfItsFactorsToFirstOrder) {
  const Tensor weights = randn({6, 5}, kFloat64);
  for (int trial = 0; trial < 4; ++trial) {
    const Tensor a = randn({6, 2}, kFloat64).matmul(randn({2, 5}, kFloat64));
    expect_true_slope(a, [&](const Tensor& x) {
      const auto [u, s, vh] = linalg_svd(x, false);
      return (weights * (u * s).matmul(vh)).sum();
    });
  }
}

TEST_F(Linalg, AGradientThatIsNotKnownIsNeverFinite) {
  const Tensor identity = eye(3, kFloat64), weights = randn({3, 3}, kFloat64);
  const auto is_unknown = [&](const MatrixLoss& loss) {
    return gradient_at(identity, loss).isnan().any().item<bool>();
  };
  EXPECT_TRUE(is_unknown([](const Tensor& a) { return std::get<1>(linalg_eigh(a))[0][0]; }));
  // The logarithms are 0, so no gradient reaches the vectors.
  EXPECT_TRUE(is_unknown([](const Tensor& a) {
    return through_eigh(a, [](const Tensor& w) { return w.log(); })[0][1];
  }));
  EXPECT_TRUE(is_unknown([&](const Tensor& a) {
    const auto [w, v] = linalg_eigh(a);
    return (weights * with_spectrum(w.sqrt(), v) + weights.square() * with_spectrum(w.exp(), v))
        .sum();
  }));
  // Nor to those of a singular value of 0. This element lies outside the span of the plain basis.
  EXPECT_TRUE(is_unknown([](const Tensor& a) {
    const auto [u, s, vh] = linalg_svd(a.slice(1, 0, 2) * tensor({1, 0}), false);
    return (u * s).matmul(vh)[2][1];
  }));
  // A second derivative through a limit.
  EXPECT_TRUE(is_unknown([&](const Tensor& a) {
    const Tensor y = (weights * through_eigh(a, [](const Tensor& w) { return w.sqrt(); })).sum();
    return (weights * autograd::grad({y}, {a}, {}, true, true)[0]).sum();
  }));

  EXPECT_ERROR(gradient_at(randn({3, 3}, kComplexDouble),
                           [](const Tensor& a) { return std::get<1>(linalg_eigh(a)).sum(); }),
               "linalg_eigh", "phase");
  EXPECT_ERROR(
      gradient_at(randn({5, 2}), [](const Tensor& a) { return std::get<0>(linalg_svd(a)).sum(); }),
      "linalg_svd", "reduced form");
}

TEST_F(Linalg, ATruncatedPseudoinverseHasItsOwnGradient) {
  for (const ScalarType dtype : {kFloat64, kComplexDouble}) {
    const Tensor left = random_rotation(4, dtype).slice(1, 0, 3), weights = randn({3, 4}, dtype);
    const Tensor a = (left * tensor({3, 2, 1})).matmul(random_rotation(3, dtype));
    expect_true_slope(a, [&](const Tensor& x) { return (weights * linalg_pinv(x, 0.5)).sum(); });
    expect_true_slope(a.mT(), [&](const Tensor& x) {
      return std::get<0>(linalg_lstsq(x, weights, 0.5)).square().sum();
    });
  }
}

TEST_F(Linalg, LeastSquaresLeavesASmallResidualWhenIllConditioned) {
  const Tensor a = linspace(0, 1, 50, kFloat64).unsqueeze(1).pow(arange(16)), b = a.sum(1);
  EXPECT_LT(largest_difference(a.mv(std::get<0>(linalg_lstsq(a, b))), b), 1e-12);
}

TEST_F(Linalg, ExponentialsOfLargeMatrices) {
  const Tensor turn = tensor({{0, -1}, {1, 0}}, kFloat64), identity = eye(2, kFloat64);
  EXPECT_LT(largest_difference(matrix_exp(1000 * turn),
                               std::cos(1000) * identity + std::sin(1000) * turn),
            1e-12);
  EXPECT_NEAR(matrix_exp(-600 * identity)[0][0].item<double>() / std::exp(-600), 1, 1e-12);
  EXPECT_NEAR(matrix_exp(tensor({{1.0, 1e10}, {0.0, -1.0}}, kFloat64))[0][0].item<double>(),
              std::exp(1), 1e-11);
  EXPECT_SAME_BITS(matrix_exp(-1e300 * identity), zeros_like(identity));
  const MatrixLoss corner = [](const Tensor& a) { return matrix_exp(a)[0][1]; };
  expect_true_slope(30 * turn, corner);
  EXPECT_CLOSE(gradient_at(turn, [&](const Tensor& a) { return 1e200 * corner(a); }) / 1e200,
               gradient_at(turn, corner));
  EXPECT_CLOSE(matrix_exp(turn.to(kFloat16)), matrix_exp(turn).to(kFloat16));
}

TEST_F(Linalg, AMatrixThatIsNotFiniteSpoilsOnlyItself) {
  for (const double bad : {kNotANumber, std::numeric_limits<double>::infinity()}) {
    const Tensor a = eye(20).repeat({2, 1, 1});
    a[1][7][3].fill_(bad);
    for (const Tensor& y : {linalg_eigvalsh(a), std::get<0>(linalg_qr(a)), matrix_exp(a), det(a),
                            gradient_at(a, [](const Tensor& x) { return det(x).sum(); })}) {
      EXPECT_TRUE(y[0].isfinite().all().item<bool>());
      EXPECT_TRUE(y[1].isnan().any().item<bool>());
    }
    EXPECT_ERROR(linalg_cholesky(a), "linalg_cholesky", "matrix 1", "NaN");
    EXPECT_SAME_BITS(std::get<1>(linalg_cholesky_ex(a)), tensor({0, 8}, kInt32));
    EXPECT_ERROR(linalg_pinv(a), "linalg_pinv", "matrix 1", "NaN");
  }
}

TEST_F(Linalg, OnlyOneTriangleIsRead) {
  const Tensor x = randn({4, 4}), a = x.matmul(x.mT()) + eye(4);
  const Tensor lower = a.masked_fill(ones({4, 4}, kBool).triu(1), kNotANumber);
  EXPECT_SAME_BITS(linalg_cholesky(lower), linalg_cholesky(a));
  EXPECT_SAME_BITS(linalg_eigvalsh(lower.mT(), "U"), linalg_eigvalsh(a));
  EXPECT_SAME_BITS(cholesky_solve(x, lower), cholesky_solve(x, a.tril()));
}

TEST_F(Linalg, AutocastKeepsFullPrecision) {
  const Tensor a = randn({4, 3}).to(kBFloat16), expected = linalg_pinv(a.to(kFloat32));
  const AutocastGuard autocast(kCPU, kBFloat16);
  EXPECT_SAME_BITS(linalg_pinv(a), expected);
}

TEST_F(Linalg, ErrorsSayWhatToDo) {
  const Tensor batch = stack({eye(3), eye(3), tensor({1.0, -1.0, 1.0}).diag()});
  EXPECT_ERROR(linalg_cholesky(batch), "linalg_cholesky", "matrix 2", "not positive definite",
               "order 2", "multiple of the identity");
  EXPECT_ERROR(linalg_inv(ones({2, 2})), "linalg_inv", "singular", "linalg_pinv");
  EXPECT_ERROR(det(ones({2, 3})), "det", "[2, 3]", "square");
  EXPECT_ERROR(linalg_svd(ones({2, 3}, kInt64)), "linalg_svd", "int64", "kFloat32");
  EXPECT_ERROR(linalg_svd(eye(2), true, "gesvd"), "driver");
  EXPECT_ERROR(linalg_qr(eye(2), "full"), "\"full\"", "\"complete\"");
  EXPECT_ERROR(cholesky_solve(ones({3}), eye(3)), "cholesky_solve", "unsqueeze(-1)");
  EXPECT_ERROR(lu_unpack(eye(2), tensor({1, 3}, kInt32)), "lu_unpack", "3", "from 1 to 2");
  EXPECT_ERROR(linalg_matrix_norm(eye(2), 3), "linalg_matrix_norm", "order is 3");
  EXPECT_ERROR(linalg_multi_dot({eye(2), eye(3)}), "[2, 2]", "[3, 3]");
  EXPECT_ERROR(linalg_eigh(Tensor()), "linalg_eigh");
}

}  // namespace
}  // namespace spoolgrad
