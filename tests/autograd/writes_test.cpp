#include "tests/autograd/leaf.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using List = std::vector<Tensor>;

void check_both_orders(const autograd::ListFunction& function, const List& inputs) {
  EXPECT_TRUE(autograd::gradcheck(function, inputs));
  EXPECT_TRUE(autograd::gradgradcheck(function, inputs));
}

TEST(Writes, RefusedOnesChangeNothing) {
  const Tensor x = leaf({1, 2});
  Tensor out = doubles({7, 7});
  EXPECT_ERROR(x.add_(1), "add", "a leaf");
  EXPECT_ERROR(x.view({2, 1})[0].zero_(), "zero_", "a view of a leaf");
  EXPECT_ERROR(x.unsqueeze_(0), "a leaf");
  EXPECT_ERROR(exp_out(out, x), "exp", "out=");
  EXPECT_ERROR(out[0].expand({2}).add_(1), "share memory");
  EXPECT_CLOSE(x, doubles({1, 2}));
  EXPECT_CLOSE(out, doubles({7, 7}));
  EXPECT_EQ(x._version() + out._version(), 0);
}

TEST(Writes, TheErrorNamesWhoSavedAndWhoOverwrote) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x.exp();
  y[0].sigmoid_();
  EXPECT_ERROR(y.sum().backward(), "exp saved", "sigmoid has since overwritten");

  const Tensor h = x * 2;
  const Tensor z = h.sin().sum();
  h.data().fill_(1);
  EXPECT_ERROR(z.backward(), "sin saved", "fill_ has since overwritten");
}

TEST(Writes, AViewMadeUnderNoGradIsAConstant) {
  const Tensor y = leaf({1, 2}) * 1;
  const Tensor view = [&] {
    const NoGradGuard no_grad;
    return y[0];
  }();
  EXPECT_ERROR(view.mul_(2), "NoGradGuard");
  EXPECT_ERROR(view.view({1}).mul_(2), "NoGradGuard");
  y.mul_(3);
  EXPECT_FALSE(view.requires_grad());
}

TEST(Writes, AViewThatBecameALeafIsProtectedAsOne) {
  const Tensor x = zeros({4}).view({2, 2}).requires_grad_();
  EXPECT_ERROR(x[0].add_(1), "a view of a leaf");
}

TEST(Writes, APlainBufferAndItsOlderViewsBecomeTracked) {
  const Tensor x = leaf({2, 3});
  const Tensor buffer = zeros({2, 2}, kFloat64);
  const Tensor column = buffer.select(1, 0);
  buffer[1] = x * x;
  ASSERT_TRUE(column.requires_grad());
  EXPECT_FALSE(column.is_leaf());
  column.sum().backward();
  EXPECT_CLOSE(x.grad(), doubles({4, 0}));
}

TEST(Writes, RetainGradFollowsTheNewestValue) {
  const Tensor h = leaf({1}) * 1;
  h.retain_grad();
  (h.mul_(3) * 5).backward();
  EXPECT_CLOSE(h.grad(), doubles({5}));
}

TEST(Writes, AResultWithNoDerivativeEndsTheGradient) {
  const Tensor x = leaf({1, 2});
  ((x * 2).gt_(3) + (x * 2).zero_() + (x * 2).floor_()).sum().backward();
  EXPECT_CLOSE(x.grad(), doubles({0, 0}));
}

TEST(Writes, BetweenOverlappingViewsOfOneBase) {
  check_both_orders(
      [](const List& in) {
        Tensor y = in[0] * 1;
        y.mul_(y.t());
        y[0].add_(y.select(1, 1));
        y.slice(0, 1).copy_(y.slice(0, 0, 2));
        y[2].mul_(y[1]);
        return y;
      },
      {random_leaf({3, 3})});
}

TEST(Writes, ThroughRealAndImaginaryParts) {
  check_both_orders(
      [](const List& in) {
        Tensor z = in[0] * 1;
        const Tensor older = imag(z);
        real(z).slice(0, 1).mul_(in[1]);
        const Tensor pairs = zeros({3, 2}, kFloat64);
        view_as_complex(pairs).copy_(z * z);
        return List{z, older, pairs};
      },
      {random_leaf({3}, kComplexDouble), random_leaf({2})});
}

TEST(Writes, ToABaseWithGapsAndAnOffset) {
  check_both_orders(
      [](const List& in) {
        Tensor base = zeros({4, 6}, kFloat64).slice(1, 1, 6, 2).t().detach();
        const Tensor windows = base.unfold(1, 2, 1);
        base.diagonal().copy_(in[0].sin());
        return List{base, windows};
      },
      {random_leaf({3})});
}

TEST(Writes, AfterTheShapeChangesInPlace) {
  check_both_orders(
      [](const List& in) {
        Tensor y = in[0] * 1;
        const Tensor row = y[0];
        y.t_().unsqueeze_(0);
        row.unsqueeze_(1).sin_();
        return y;
      },
      {random_leaf({2, 3})});
}

TEST(Writes, AViewOutlivesItsBasesStorage) {
  const Tensor x = leaf({5});
  const Tensor base = doubles({1, 2});
  const Tensor view = base.slice(0, 1);
  base.set_data(doubles({0}));
  view.mul_(x).backward();
  EXPECT_CLOSE(x.grad(), doubles({2}));
  EXPECT_FALSE(base.requires_grad());
}

TEST(AsStrided, ReachesPastItsSourceAndOverlaps) {
  check_both_orders(
      [](const List& in) {
        const Tensor y = in[0] * in[0];
        return List{y.slice(0, 2, 4).as_strided({2, 3}, {1, 2}, 0),
                    y.expand({2, 6}).as_strided({3, 2}, {1, 1}, 1)};
      },
      {random_leaf({6})});
}

TEST(Views, FollowTheirBaseWhenItGainsOrLosesItsHistory) {
  const Tensor base = doubles({1, 2});
  const Tensor early = base[0];
  base.requires_grad_();
  const Tensor y = base * 3;
  const Tensor part = y[1];
  y.detach_();
  (early + part).backward();
  EXPECT_CLOSE(base.grad(), doubles({1, 3}));
  y.zero_();
  EXPECT_FALSE(part.requires_grad());
  EXPECT_TRUE(part.is_leaf());
}

TEST(AsStrided, AViewLeftOutsideItsBaseIsAnError) {
  const Tensor y = random_leaf({4}) * 1;
  const Tensor view = y.slice(0, 2);
  y.as_strided_({2}, {1}, 0).mul_(2);
  EXPECT_ERROR(view.sum(), "outside its base");
}

}  // namespace
}  // namespace spoolgrad::test
