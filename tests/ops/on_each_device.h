#pragma once

#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::test {

/// The fixture of a test that runs on the CPU, and on a GPU if there is one.
class OnEachDevice : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !cuda::is_available()) GTEST_SKIP() << "needs a GPU";
  }

  static TensorOptions in(ScalarType dtype) {
    return TensorOptions(dtype).device(GetParam() ? kCUDA : kCPU);
  }
  static Tensor numbers(const std::vector<double>& values, ScalarType dtype) {
    return tensor(values, kFloat64).to(in(dtype));
  }

  /// The gradient of the sum of `function(x)`.
  template <class Function>
  static Tensor slope(const Tensor& x, const Function& function, bool create_graph = false) {
    const Tensor input = x.detach().requires_grad_();
    const Tensor result = function(input);
    return autograd::grad({result}, {input}, {ones_like(result)}, false, create_graph)[0].detach();
  }
};

}  // namespace spoolgrad::test

#define TEST_ON_EACH_DEVICE(Suite)                         \
  class Suite : public ::spoolgrad::test::OnEachDevice {}; \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Bool(),   \
                           [](const auto& on_gpu) { return on_gpu.param ? "cuda" : "cpu"; })

/// An expression in `x`, as a function.
#define FUNCTION_OF_X(...) \
  [&](const ::spoolgrad::Tensor& x) -> ::spoolgrad::Tensor { return __VA_ARGS__; }
