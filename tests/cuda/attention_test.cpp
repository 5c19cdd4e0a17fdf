// Attention in 16 bits in the fused kernel, and long attention through cuBLAS.
#include <optional>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using autograd::variable_list;
using CudaAttention = test::NeedsGpus<>;

struct Problem {
  int64_t batch, heads, queries, keys;
  bool causal = false;
  Tensor mask = {};
  double dropout = 0;
};

/// The heads lie as a projection leaves them.
Tensor draw_heads(const Problem& p, int64_t length, int64_t width, ScalarType dtype) {
  return randn({p.batch, length, p.heads, width}).to(dtype).transpose(1, 2);
}

variable_list result_and_gradients(const Problem& p, const variable_list& given,
                                   TensorOptions options, bool create_graph = false) {
  variable_list inputs;
  for (int i = 0; i < 3; ++i) inputs.push_back(given[i].to(options).detach().requires_grad_());
  std::optional<Tensor> mask;
  if (p.mask.defined()) mask = p.mask.to(options.device());
  manual_seed(3);
  const Tensor y =
      scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], mask, p.dropout, p.causal);
  variable_list all = autograd::grad({y}, inputs, {given[3].to(options)}, {}, create_graph);
  EXPECT_TRUE(y.is_cpu() || y.transpose(1, 2).is_contiguous()) << "not in the order of the queries";
  all.push_back(y);
  return all;
}

void expect_close_to_float32(const Problem& p, ScalarType dtype) {
  manual_seed(0);
  const variable_list given = {draw_heads(p, p.queries, 24, dtype),
                               draw_heads(p, p.keys, 24, dtype), draw_heads(p, p.keys, 10, dtype),
                               draw_heads(p, p.queries, 10, dtype)};
  const variable_list found = result_and_gradients(p, given, TensorOptions(kCUDA).dtype(dtype));
  // Dropout draws other numbers on the CPU. The composed derivative shares no kernel with this one.
  const variable_list expected = result_and_gradients(
      p, given, TensorOptions(p.dropout > 0 ? kCUDA : kCPU).dtype(kFloat32), p.dropout > 0);
  const double rounding = dtype == kFloat32 ? 0x1p-19 : dtype == kFloat16 ? 0x1p-11 : 0x1p-8;
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(found[i].dtype(), dtype);
    const Tensor exact = expected[i].detach().cpu();
    const Tensor error = found[i].detach().cpu().to(kFloat32) - exact;
    EXPECT_LT(error.abs().max().item<double>(), 2 * rounding * exact.abs().max().item<double>())
        << dtype << ", " << p.queries << " by " << p.keys << ", result " << i;
    EXPECT_LT(error.norm().item<double>(), rounding * exact.norm().item<double>());
  }
}

/// Each query sees some keys, but for the second, which sees none.
Tensor random_mask(int64_t queries, int64_t keys) {
  Tensor mask = rand({queries, keys}) > 0.3;
  mask[1] = false;
  return mask;
}

TEST_F(CudaAttention, Short) {
  expect_close_to_float32({2, 2, 70, 3}, kBFloat16);
  expect_close_to_float32({1, 2, 5, 131, false, random_mask(5, 131)}, kFloat16);
  expect_close_to_float32({2, 1, 200, 131, true, random_mask(200, 131)}, kFloat16);
  expect_close_to_float32({1, 1, 70, 70, true, {}, 0.25}, kBFloat16);
}

TEST_F(CudaAttention, LongAndCausal) {
  expect_close_to_float32({2, 3, 301, 589, true}, kBFloat16);
  expect_close_to_float32({1, 7, 530, 290, true}, kFloat16);
}

TEST_F(CudaAttention, LongWithMasksAndDropout) {
  expect_close_to_float32({2, 2, 515, 515, false, random_mask(515, 515)}, kFloat16);
  expect_close_to_float32({2, 2, 515, 515, false, randn({2, 1, 1, 515}), 0.25}, kBFloat16);
}

TEST_F(CudaAttention, LongInAModule) {
  nn::MultiheadAttention attention(32, 4);
  const Tensor x = randn({260, 2, 32});
  const auto gradient = [&](Device device) {
    attention->to(device);
    const AutocastGuard autocast(kCUDA, kFloat16);
    const Tensor input = x.to(device).detach().requires_grad_();
    const Tensor y = std::get<0>(attention(input, input, input, Tensor(), /*need_weights=*/false));
    return autograd::grad({(y * input.detach()).sum()}, {input})[0].cpu();
  };
  const Tensor expected = gradient(kCPU);
  EXPECT_LT(((gradient(kCUDA) - expected).norm() / expected.norm()).item<double>(), 2e-3);
}

TEST_F(CudaAttention, LongInFloat32) { expect_close_to_float32({1, 2, 300, 7000, true}, kFloat32); }

#ifdef CUDA_EMULATOR
TEST_F(CudaAttention, NothingIsWidenedAndLongProductsGoToBlas) {
  const Tensor x = ones({1, 16, 256, 16}, kBFloat16).cuda();
  const Tensor few = x.narrow(2, 0, 9).contiguous().requires_grad_();
  Tensor y;
  EXPECT_EQ(test::launches_of([&] { y = scaled_dot_product_attention(few, x, x); }), 1);
  EXPECT_EQ(test::launches_of([&] { autograd::grad({y}, {few}, {y}); }), 1);
  EXPECT_EQ(test::counted(&cuda_emulator::Counts::blas_calls,
                          [&] { scaled_dot_product_attention(x, x, x); }),
            2);
}
#else
// The emulator would take minutes.
TEST_F(CudaAttention, MoreScoresThanAreStoredAtOnce) {
  expect_close_to_float32({1, 3, 2500, 2700}, kBFloat16);
  expect_close_to_float32({1, 1, 4100, 4200}, kBFloat16);
  expect_close_to_float32({1, 2, 4100, 4200, false, random_mask(4100, 4200), 0.25}, kFloat32);
}
#endif

}  // namespace
}  // namespace spoolgrad
