#include "tests/autograd/leaf.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using autograd::tensor_list;

// x^2, with a derivative that is right but cannot be differentiated again.
struct FlatSquare : autograd::Function<FlatSquare> {
  static Tensor forward(autograd::AutogradContext* ctx, const Tensor& x) {
    ctx->save_for_backward({x});
    return x * x;
  }
  static tensor_list backward(autograd::AutogradContext* ctx, const tensor_list& grads) {
    return {grads[0] * 2 * ctx->get_saved_variables()[0].detach()};
  }
};

TEST(Gradcheck, SaysWhereAndByHowMuch) {
  const auto cut = [](const tensor_list& in) { return in[0] + in[1][1] * in[1][1].detach(); };
  const tensor_list inputs{leaf({1}), leaf({2, 3})};
  EXPECT_ERROR(autograd::gradcheck(cut, inputs), "output 0, element [0], by input 1, element [1]",
               "is 3 from backward but 6 from");
  EXPECT_FALSE(autograd::gradcheck(cut, inputs, {.raise_exception = false}));
  EXPECT_FALSE(inputs[0].grad().defined());
  EXPECT_EQ(inputs[1]._version(), 0);
}

TEST(Gradcheck, CatchesACutGraphANanAndAMissingConjugate) {
  EXPECT_ERROR(
      autograd::gradcheck([](const tensor_list& in) { return in[0].detach(); }, {leaf({1})}),
      "is 0 from backward but 1");
  EXPECT_ERROR(autograd::gradcheck([](const tensor_list& in) { return in[0].log(); }, {leaf({-1})}),
               "nan");
  const auto square = [](const tensor_list& in) { return FlatSquare::apply(in[0]); };
  EXPECT_ERROR(autograd::gradcheck(square, {random_leaf({1}, kComplexDouble)}), "imaginary part");
}

TEST(Gradcheck, RefusesWhatItCannotJudge) {
  const auto same = [](const tensor_list& in) { return in[0]; };
  EXPECT_ERROR(autograd::gradcheck(same, {random_leaf({1}, kFloat32)}), "float32", "float64");
  EXPECT_ERROR(autograd::gradcheck(same, {doubles({1})}), "no input requires grad");
}

TEST(Gradgradcheck, CatchesWhatGradcheckCannot) {
  const auto square = [](const tensor_list& in) { return FlatSquare::apply(in[0]); };
  EXPECT_TRUE(autograd::gradcheck(square, {leaf({3})}));
  EXPECT_ERROR(autograd::gradgradcheck(square, {leaf({3})}), "the gradient of input 0",
               "is 0 from backward");
}

TEST(Functional, JacobianHessianAndJvp) {
  const Tensor x = doubles({2, 3});
  const auto f = [](const Tensor& v) { return stack({v[0] * v[1], v[1].pow(3), v[0].detach()}); };
  EXPECT_CLOSE(autograd::jacobian(f, x), doubles({3, 2, 0, 27, 0, 0}).view({3, 2}));
  EXPECT_CLOSE(autograd::hessian([&](const Tensor& v) { return f(v).sum(); }, x),
               doubles({0, 1, 1, 18}).view({2, 2}));
  const auto [value, slope] = autograd::jvp(f, x, doubles({1, 10}));
  EXPECT_CLOSE(value, doubles({6, 27, 2}));
  EXPECT_CLOSE(slope, doubles({23, 270, 0}));
  EXPECT_CLOSE(autograd::hessian([](const Tensor& v) { return v.sum(); }, x),
               zeros({2, 2}, kFloat64));
  EXPECT_ERROR(autograd::hessian(f, x), "one number", "[3]");
  EXPECT_ERROR(autograd::jvp(f, x, doubles({1})), "tangent [1]");
}

TEST(Functional, ResultsCanBeDifferentiated) {
  const auto f = [](const Tensor& v) { return v.sin() * v.flip(0); };
  const auto all = [&](const tensor_list& in) {
    return tensor_list{autograd::jacobian(f, in[0], true),
                       autograd::hessian([&](const Tensor& v) { return f(v).sum(); }, in[0], true),
                       std::get<1>(autograd::jvp(f, in[0], in[1], true))};
  };
  EXPECT_TRUE(autograd::gradcheck(all, {random_leaf({2}), random_leaf({2})}));
}

}  // namespace
}  // namespace spoolgrad::test
