// tests/ops/attention_test.cpp takes float32 and float64 past one tile.

#include <vector>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using CudaAttention = test::NeedsGpus<1>;

/// The gradients of the query, key and value, and then the result. `x[3]` is the gradient of that.
std::vector<Tensor> attend(std::vector<Tensor> x, const Tensor& visible, bool causal,
                           TensorOptions options) {
  for (Tensor& each : x) each = each.to(options).detach().requires_grad_();
  const Tensor result =
      scaled_dot_product_attention(x[0], x[1], x[2], visible.to(options.device()), 0, causal);
  std::vector<Tensor> all = autograd::grad({result}, {x[0], x[1], x[2]}, {x[3]});
  all.push_back(result);
  return all;
}

TEST_F(CudaAttention, SixteenBitsAgreeWithTheCpuOverSeveralTiles) {
  for (const ScalarType type : {kBFloat16, kFloat16}) {
    for (const int64_t queries : {65, 200}) {
      const bool causal = queries == 200;
      SCOPED_TRACE(str(type, ", ", queries, " queries"));
      const std::vector<Tensor> x = {randn({2, queries, 16}, type), randn({2, 131, 16}, type),
                                     randn({2, 131, 8}, type), randn({2, queries, 8}, type)};
      const Tensor visible = rand({queries, 131}) > 0.2;
      const auto found = attend(x, visible, causal, dtype(type).device(kCUDA));
      const auto expected = attend(x, visible, causal, dtype(kFloat64).device(kCPU));
      for (size_t i = 0; i < found.size(); ++i) {
        EXPECT_EQ(found[i].dtype(), type);
        const Tensor error = (found[i].to(kCPU, kFloat64) - expected[i]).norm();
        EXPECT_LT((error / expected[i].norm()).item<double>(), type == kFloat16 ? 2e-3 : 1.6e-2)
            << "tensor " << i;
      }
    }
  }
}

}  // namespace
}  // namespace spoolgrad
