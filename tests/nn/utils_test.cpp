#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <vector>

#include "tests/nn/no_host_access.h"
#include "tests/support/expect.h"

namespace spoolgrad::nn::utils {
namespace {

Tensor with_grad(const Tensor& gradient) {
  Tensor parameter = zeros(gradient.sizes(), gradient.options().requires_grad(true));
  parameter.mutable_grad() = gradient;
  return parameter;
}

TEST(ClipGradNorm, ScalesAllGradientsByOneFactor) {
  const Tensor a = with_grad(tensor({3.0F, -4.0F}));
  const Tensor b = with_grad(tensor({12.0}, kFloat64));
  const std::vector<Tensor> all = {a, ones({1}, requires_grad()), with_grad(ones({0})), b, a};
  EXPECT_EQ(clip_grad_norm_(all, 100), 13);
  EXPECT_EQ(clip_grad_norm_(all, INFINITY, 1), 19);
  EXPECT_EQ(clip_grad_norm_(all, 100, INFINITY), 12);
  EXPECT_SAME_BITS(a.grad(), tensor({3.0F, -4.0F}));

  EXPECT_EQ(clip_grad_norm_({a, b, a}, 6.5), 13);
  EXPECT_CLOSE(a.grad(), tensor({1.5F, -2.0F}));
  EXPECT_DOUBLE_EQ(b.grad().item<double>(), 12 * 6.5 / (13 + 1e-6));
  EXPECT_EQ(clip_grad_norm_(ones({1}), 1), 0);
}

TEST(ClipGradNorm, TakesHalfAndComplexGradients) {
  const Tensor half = with_grad(full({4}, 60000, kFloat16));
  EXPECT_EQ(clip_grad_norm_(half, 20000), 120000);
  EXPECT_SAME_BITS(half.grad(), full({4}, 10000, kFloat16));
  EXPECT_EQ(clip_grad_norm_(with_grad(complex(tensor({3.0F}), tensor({4.0F}))), 1), 5);
}

TEST(ClipGradNorm, HasAFormThatTheHostDoesNotRead) {
  const Tensor a = with_grad(tensor({3.0F, -4.0F}));
  Tensor norm;
  {
    const test::NoHostAccess observer;
    norm = clip_grad_norm_async_(a, 1);
  }
  EXPECT_SAME_BITS(norm, tensor(5.0F));
  EXPECT_CLOSE(a.grad(), tensor({0.6F, -0.8F}));
}

TEST(ClipGradNorm, ChangesNothingWhenItThrows) {
  const Tensor good = with_grad(tensor({8.0F}));
  EXPECT_ERROR(clip_grad_norm_({good, with_grad(tensor({INFINITY}))}, 1, 2, true), "is inf");
  EXPECT_ERROR(clip_grad_norm_({good, with_grad(ones({1}).expand({2}))}, 1), "clip_grad_norm_");
  EXPECT_ERROR(clip_grad_norm_({good, Tensor()}, 1), "undefined");
  EXPECT_ERROR(clip_grad_norm_(good, -1), "max_norm", "-1");
  EXPECT_ERROR(clip_grad_norm_async_(good, 1, NAN), "clip_grad_norm_async_", "norm_type");
  EXPECT_ERROR(clip_grad_value_({good, with_grad(ones({1}, kComplexFloat))}, 1), "complex64");
  EXPECT_ERROR(clip_grad_value_(good, -1), "clip_value", "-1");
  EXPECT_SAME_BITS(good.grad(), tensor({8.0F}));
}

TEST(ClipGradValue, ClampsBothWays) {
  const Tensor a = with_grad(tensor({3.0F, -4.0F, 0.5F}));
  clip_grad_value_({a, ones({1})}, 2);
  EXPECT_SAME_BITS(a.grad(), tensor({2.0F, -2.0F, 0.5F}));
}

TEST(ParameterVector, GoesBothWays) {
  const Tensor matrix = tensor({{1.0F, 3.0F}, {2.0F, 4.0F}}).t().detach().requires_grad_();
  const Tensor wide = tensor(5.0, kFloat64).requires_grad_();
  const Tensor flat = parameters_to_vector({matrix, ones({0, 2}), wide});
  EXPECT_SAME_BITS(flat, arange(1, 6, kFloat64));
  flat.square().sum().backward();
  EXPECT_CLOSE(matrix.grad(), 2 * matrix.detach());

  const Tensor values = arange(5.0);
  vector_to_parameters(values, {matrix, wide});
  values.add_(10);
  EXPECT_SAME_BITS(matrix, arange(10.0, 14.0).view({2, 2}));
  EXPECT_SAME_BITS(wide, tensor(4.0, kFloat64));
  EXPECT_TRUE(matrix.is_leaf() && matrix.requires_grad());

  EXPECT_ERROR(vector_to_parameters(ones({6}), {wide, matrix}), "[5]", "[6]");
  EXPECT_ERROR(vector_to_parameters(ones({5}), {wide, matrix * 2}), "not a leaf");
  EXPECT_ERROR(parameters_to_vector({}), "no parameters");
  EXPECT_SAME_BITS(wide, tensor(4.0, kFloat64));
}

}  // namespace
}  // namespace spoolgrad::nn::utils
