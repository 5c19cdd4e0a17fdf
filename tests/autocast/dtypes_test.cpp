// Which operations autocast converts. The expected dtypes are those of PyTorch 2.14, taken on CUDA
// from its fake tensors, or from its lists where those cannot run an operation.
#include <functional>
#include <string_view>
#include <vector>

#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

namespace F = nn::functional;

/// Makes the arguments of one call. They lie in (0, 1), and are exact in both 16-bit dtypes.
struct Arguments {
  /// An activation, whose dtype varies.
  Tensor x(IntArrayRef sizes) { return make(sizes, activations); }
  /// A parameter.
  Tensor w(IntArrayRef sizes) { return make(sizes, parameters); }
  Tensor constant(IntArrayRef sizes) { return w(sizes).detach(); }
  Tensor dominant() { return x({2, 2}) + eye(2).to(device, activations) * 2; }
  Tensor labels() const { return arange(2).to(device); }

  template <class Module>
  Module module(Module made) {
    made->to(device, parameters);
    for (const Tensor& parameter : made->parameters()) leaves.push_back(parameter);
    return made;
  }
  Tensor make(IntArrayRef sizes, ScalarType dtype) {
    return leaves.emplace_back((randint(8, 56, sizes) / 64.0).to(device, dtype).requires_grad_());
  }

  Device device;
  ScalarType activations, parameters;
  std::vector<Tensor> leaves = {};
};

struct CastCase {
  /// The result for float32 and for 16-bit activations on the CPU, and then on a GPU: L for the
  /// lower precision, F for float32, and - for an error.
  std::string_view results;
  const char* text;
  std::function<Tensor(Arguments&)> call;
};

#define CASE(results, ...)                                                    \
  {                                                                           \
    results, #__VA_ARGS__, [](Arguments& a) -> Tensor { return __VA_ARGS__; } \
  }

Tensor self_attention(Arguments& a, const nn::MultiheadAttentionOptions& options, bool weighs) {
  const Tensor x = a.x({3, 2, 4});
  return std::get<0>(a.module(nn::MultiheadAttention(options))(x, x, x, Tensor(), weighs));
}

const std::vector<CastCase>& cast_cases() {
  using std::get;
  static const std::vector<CastCase> cases = {
      // Products.
      CASE("LL LL", linear(a.x({2, 3}), a.w({4, 3}), a.w({4}))),
      CASE("LL LL", matmul(a.x({2, 2, 3}), a.w({3}))),
      CASE("LL LL", a.x({2, 3}).mm(a.w({3, 2}))),
      CASE("LL LL", bmm(a.x({2, 2, 3}), a.w({2, 3, 2}))),
      CASE("LL LL", addmm(a.w({2}), a.x({2, 3}), a.w({3, 2}))),
      CASE("LL LL", baddbmm(a.w({2}), a.x({2, 2, 3}), a.w({2, 3, 2}))),
      CASE("FL LL", mv(a.x({2, 3}), a.x({3}))),
      CASE("FL FL", dot(a.x({3}), a.x({3}))),
      CASE("F- FF", dot(a.x({3}), a.w({3}))),
      CASE("F- FF", cross(a.x({3}), a.w({3}))),
      CASE("FL FL", outer(a.x({3}), a.x({3}))),
      CASE("LL LL", einsum("ij,jk", {a.x({2, 3}), a.w({3, 2})})),
      CASE("FL LL", einsum("ij->i", {a.x({2, 3})})),
      CASE("FL LL", einsum("ij,ij->ij", {a.x({2, 3}), a.x({2, 3})})),
      CASE("FF FL", trace(a.x({2, 2}))),
      CASE("FF F-", inverse(a.dominant())),
      CASE("FF F-", linalg_solve(a.dominant(), a.x({2, 2}))),
      // Layers.
      CASE("LL LL", conv1d(a.x({1, 2, 4}), a.w({2, 2, 2}), a.w({2}))),
      CASE("LL LL", conv2d(a.x({1, 2, 3, 3}), a.w({2, 2, 2, 2}), a.w({2}))),
      CASE("LL LL", conv2d(a.x({1, 1, 3, 3}), a.w({1, 1, 3, 3}), {}, 1, "same")),
      CASE("LL LL", conv_transpose1d(a.x({1, 1, 3}), a.w({1, 1, 2}))),
      CASE("LL LL", conv_transpose2d(a.x({1, 1, 2, 2}), a.w({1, 1, 2, 2}))),
      CASE("LL LL", prelu(a.x({2, 3}) - 0.5, a.w({1}))),
      CASE("LL LL",
           scaled_dot_product_attention(a.x({2, 4}), a.w({3, 4}), a.w({3, 4}), a.w({2, 3}))),
      CASE("LL LL", scaled_dot_product_attention(a.x({1, 4}), a.x({3, 4}), a.x({3, 4}))),
      CASE("LL LL", self_attention(a, {4, 2}, false)),
      CASE("LL LL", self_attention(a, nn::MultiheadAttentionOptions(4, 2).add_bias_kv(true), true)),
      CASE("LL FF",
           get<1>(a.module(nn::MultiheadAttention(4, 2))(a.x({3, 4}), a.x({2, 4}), a.w({2, 4})))),
      CASE("FL FF", a.module(nn::TransformerEncoderLayer(
                        nn::TransformerEncoderLayerOptions(4, 2).dim_feedforward(8).dropout(0)))(
                        a.x({3, 1, 4}))),
      CASE("LL LL", get<0>(a.module(nn::RNN(3, 4))(a.x({3, 2, 3}), a.w({1, 2, 4})))),
      CASE("LL LL", get<0>(a.module(nn::LSTM(3, 4))(a.x({3, 2, 3})))),
      CASE("FL LL", get<0>(a.module(nn::GRU(3, 4))(a.x({3, 2, 3})))),
      CASE("LL LL", a.module(nn::RNNCell(3, 4))(a.x({2, 3}), a.w({2, 4}))),
      CASE("FF LL", a.module(nn::GRUCell(3, 4))(a.x({2, 3}), a.w({2, 4}))),
      CASE("FF LL",
           get<1>(a.module(nn::LSTMCell(3, 4))(a.x({2, 3}), std::tuple{a.x({2, 4}), a.w({2, 4})}))),
      CASE("FF FF", embedding(a.w({3, 2}), a.labels())),
      CASE("FL FL", max_pool2d(a.x({1, 2, 2}), 2)),
      CASE("FL FL", avg_pool2d(a.x({1, 2, 2}), 2)),
      CASE("FL FF", upsample_nearest1d(a.x({1, 1, 2}), {4})),
      CASE("FL FF", upsample_nearest2d(a.x({1, 1, 2, 2}), {4, 4})),
      CASE("FL FF", upsample_linear1d(a.x({1, 1, 2}), {4}, false)),
      CASE("FL FF", upsample_bilinear2d(a.x({1, 1, 2, 2}), {4, 4}, false)),
      CASE("FF FL", pad(a.x({1, 1, 3}), {1, 1}, "reflect")),
      CASE("FL FL", pad(a.x({1, 2, 2, 2}), {1, 1, 1, 1, 1, 1}, "reflect")),
      CASE("FF FL", pad(a.x({1, 2, 2, 2}), {1, 1, 1, 1, 1, 1}, "replicate")),
      CASE("FL FL", pad(a.x({1, 1, 3}), {1, 1}, "circular")),
      // Norms.
      CASE("FL FF", layer_norm(a.x({2, 3}), {3}, a.w({3}), a.w({3}))),
      CASE("FL FF", rms_norm(a.x({2, 3}), {3}, a.w({3}))),
      CASE("FL FF", group_norm(a.x({2, 4, 3}), 2, a.w({4}), a.w({4}))),
      CASE("FL FL", batch_norm(a.x({4, 2}), a.w({2}), a.w({2}), a.constant({2}), a.constant({2}),
                               true, 0.1, 1e-5, false)),
      CASE("FL FL", batch_norm(a.x({4, 2}), a.w({2}), a.w({2}), a.constant({2}), a.constant({2}),
                               false, 0.1, 1e-5, false)),
      CASE("FL FL",
           instance_norm(a.x({2, 2, 4}), a.w({2}), a.w({2}), {}, {}, true, 0.1, 1e-5, false)),
      CASE("FL FF", F::normalize(a.x({2, 3}))),
      // Losses and distances.
      CASE("FF FF", nll_loss(a.x({2, 3}), a.labels(), a.constant({3}))),
      CASE("FF FF", F::cross_entropy(a.x({2, 3}), a.labels())),
      CASE("FF FF", cross_entropy_loss(a.x({2, 3}), a.x({2, 3}), a.constant({3}))),
      CASE("FF FF", mse_loss(a.x({3}), a.x({3}))),
      CASE("FF FF", l1_loss(a.x({3}), a.x({3}))),
      CASE("FF FF", smooth_l1_loss(a.x({3}), a.x({3}))),
      CASE("FF FF", huber_loss(a.x({3}), a.x({3}))),
      CASE("FF FF", kl_div(a.x({3}), a.x({3}))),
      CASE("FF FF", F::kl_div(a.x({3}), a.x({3}), F::KLDivFuncOptions().reduction(kBatchMean))),
      CASE("FF --", binary_cross_entropy(a.x({3}), a.x({3}))),
      CASE("FF FF", binary_cross_entropy_with_logits(a.x({3}), a.x({3}))),
      CASE("FF FF", cdist(a.x({2, 3}), a.x({2, 3}))),
      CASE("FL FF", cosine_similarity(a.x({2, 3}), a.x({2, 3}))),
      CASE("FL FF", pairwise_distance(a.x({2, 3}), a.x({2, 3}))),
      // Reductions.
      CASE("FL FF", a.x({3}).sum()),
      CASE("FL FF", a.x({2, 3}).sum(1)),
      CASE("FL FF", a.x({2, 3}).sum_to_size({3})),
      CASE("FF FF", a.x({3}).prod()),
      CASE("FF FF", a.x({2, 3}).prod(1)),
      CASE("FL FF", a.x({3}).cumsum(0)),
      CASE("FL FF", a.x({3}).cumprod(0)),
      CASE("FL FF", a.x({3}).norm()),
      CASE("FL FF", a.x({2, 3}).norm(1, 1)),
      CASE("FL FF", a.x({3}).logsumexp(0)),
      CASE("FL FF", a.x({3}).softmax(0)),
      CASE("FL FF", a.x({3}).log_softmax(0)),
      CASE("FL FL", a.x({3}).mean()),
      CASE("FL FL", a.x({3}).var()),
      // Elementwise operations.
      CASE("FL FF", a.x({3}).acos()),
      CASE("FL FF", a.x({3}).asin()),
      CASE("FL FF", a.x({3}).cosh()),
      CASE("FL FF", a.x({3}).sinh()),
      CASE("FL FF", a.x({3}).tan()),
      CASE("FL FF", exp(a.x({3}))),
      CASE("FL FF", a.x({3}).expm1()),
      CASE("FL FF", a.x({3}).log()),
      CASE("FL FF", a.x({3}).log2()),
      CASE("FL FF", a.x({3}).log10()),
      CASE("FL FF", a.x({3}).log1p()),
      CASE("FL FF", a.x({3}).reciprocal()),
      CASE("FL FF", a.x({3}).rsqrt()),
      CASE("FL FF", a.x({3}).square()),
      CASE("FL FF", a.x({3}).pow(0.5)),
      CASE("FL FF", a.x({3}).pow(1.5)),
      CASE("FL FF", a.x({3}).pow(a.x({3}))),
      CASE("FL FF", pow(2, a.x({3}))),
      CASE("FL FF", softplus(a.x({3}))),
      CASE("FL FL", a.x({3}).sqrt()),
      CASE("FL FL", a.x({3}).tanh()),
      CASE("FL FL", gelu(a.x({3}))),
      CASE("FL FL", mish(a.x({3}))),
      CASE("FL FL", log_sigmoid(a.x({3}))),
      CASE("FL FL", a.x({3}) * a.w({})),
      CASE("FL FL", addcmul(a.x({3}), a.x({3}), a.x({3}))),
      CASE("FL FF", addcmul(a.x({3}), a.x({3}), a.w({}))),
      CASE("FL FF", addcdiv(a.x({3}), a.x({3}), a.w({}))),
      CASE("FL FF", atan2(a.x({3}), a.w({}))),
      // Joins and indices.
      CASE("FF FF", cat({a.x({2}), a.w({2})})),
      CASE("FF FF", stack({a.x({2}), a.w({2})})),
      CASE("FL FL", cat({a.x({2}), a.x({2})})),
      CASE("F- FF", a.x({3}).index_put({a.labels()}, a.w({2}))),
      CASE("F- FF", a.x({3}).scatter_add(0, a.labels(), a.w({2}))),
      CASE("FL FL", a.x({3}).scatter_add(0, a.labels(), a.x({2}))),
      CASE("FF F-", a.x({3}).index_copy(0, a.labels(), a.w({2}))),
      CASE("FF F-", view_as_real(view_as_complex(a.x({2})))),
  };
  return cases;
}

struct Outcome {
  Tensor result;
  std::vector<Tensor> leaves;

  std::vector<Tensor> gradients(bool create_graph) const {
    const Tensor weights = arange(result.numel()).remainder(3).add(1).view(result.sizes());
    return autograd::grad({result}, leaves, {weights.to(result)}, true, create_graph, true);
  }
};

Outcome outcome_of(const CastCase& row, Arguments arguments, std::optional<ScalarType> dtype) {
  manual_seed(1);
  const AutocastGuard autocast(dtype);
  const Tensor result = row.call(arguments);
  return {result, arguments.leaves};
}

/// Within a few roundings to bfloat16 of the largest element.
bool is_near(const Tensor& actual, const Tensor& exact) {
  const Tensor error = (actual.to(kFloat32) - exact).abs().max();
  return error.item<double>() <= 0.03 * std::max(exact.abs().max().item<double>(), 1.0);
}

TEST_ON_EACH_DEVICE(AutocastDtypes);

TEST_P(AutocastDtypes, ResultsAreThoseOfPyTorch) {
  const Device device = in(kFloat32).device();
  for (const CastCase& row : cast_cases()) {
    const Outcome exact = outcome_of(row, {device, kFloat32, kFloat32}, nullopt);
    const std::vector<Tensor> exact_gradients = exact.gradients(false);
    for (const ScalarType lower : {kBFloat16, kFloat16}) {
      for (const ScalarType given : {kFloat32, lower}) {
        SCOPED_TRACE(str(row.text, " of ", given, " under ", lower));
        const char expected = row.results[(device.is_cuda() ? 3 : 0) + (given == lower ? 1 : 0)];
        if (expected == '-') {
          EXPECT_THROW(outcome_of(row, {device, given, kFloat32}, lower), Error);
          continue;
        }
        const Outcome mixed = outcome_of(row, {device, given, kFloat32}, lower);
        EXPECT_EQ(mixed.result.dtype(), expected == 'L' ? lower : kFloat32);
        EXPECT_TRUE(is_near(mixed.result, exact.result));
        const std::vector<Tensor> gradients = mixed.gradients(false);
        for (size_t i = 0; i < gradients.size(); ++i) {
          ASSERT_EQ(gradients[i].defined(), exact_gradients[i].defined());
          if (!gradients[i].defined()) continue;
          EXPECT_EQ(gradients[i].dtype(), mixed.leaves[i].dtype());
          EXPECT_TRUE(is_near(gradients[i], exact_gradients[i])) << "argument " << i;
        }
      }
    }
  }
}

TEST_P(AutocastDtypes, NoDerivativeDependsOnTheStateDuringBackward) {
  const Device device = in(kFloat32).device();
  for (const CastCase& row : cast_cases()) {
    SCOPED_TRACE(row.text);
    const bool takes_16_bits = row.results[device.is_cuda() ? 4 : 1] != '-';
    std::vector<Outcome> outcomes = {outcome_of(row, {device, kFloat32, kFloat32}, nullopt)};
    if (takes_16_bits) outcomes.push_back(outcome_of(row, {device, kFloat16, kFloat32}, kFloat16));
    for (const Outcome& outcome : outcomes) {
      for (const bool create_graph : {false, true}) {
        const std::vector<Tensor> outside = outcome.gradients(create_graph);
        const AutocastGuard autocast(kBFloat16);
        const std::vector<Tensor> inside = outcome.gradients(create_graph);
        for (size_t i = 0; i < inside.size(); ++i) {
          if (outside[i].defined()) {
            EXPECT_SAME_BITS(inside[i], outside[i]);
          }
        }
      }
    }
  }
}

TEST_P(AutocastDtypes, Float64AndTheOtherDeviceAreLeftAlone) {
  const Device device = in(kFloat32).device();
  for (const CastCase& row : cast_cases()) {
    SCOPED_TRACE(row.text);
    const auto result = [&](ScalarType dtype) {
      manual_seed(1);
      Arguments arguments{device, dtype, dtype};
      return row.call(arguments);
    };
    const Tensor plain32 = result(kFloat32), plain64 = result(kFloat64);
    const AutocastGuard elsewhere(device.is_cpu() ? kCUDA : kCPU, kBFloat16);
    EXPECT_SAME_BITS(result(kFloat32), plain32);
    if (device.is_cuda() && row.results.ends_with("--")) continue;
    const AutocastGuard everywhere(kBFloat16);
    EXPECT_SAME_BITS(result(kFloat64), plain64);
  }
}

TEST_P(AutocastDtypes, IntegersComplexNumbersAndAGivenDtypeAreLeftAlone) {
  const Tensor half = rand({2, 2}, in(kBFloat16));
  const AutocastGuard autocast(kBFloat16);
  for (const ScalarType dtype : {kInt64, kInt32, kComplexFloat}) {
    const Tensor x = ones({2, 2}, in(dtype));
    EXPECT_SAME_BITS(x.mm(x), full({2, 2}, 2, in(dtype)));
    EXPECT_EQ(x.pow(2).dtype(), dtype);
    EXPECT_EQ(x.sum().dtype(), dtype == kInt32 ? kInt64 : dtype);
  }
  EXPECT_EQ(half.pow(half.to(kFloat64)).dtype(), kFloat64);
  EXPECT_EQ(half.pow(std::complex<double>(0, 1)).dtype(), kComplexFloat);
  for (const Tensor& result : {half.sum(kBFloat16), half.prod(kBFloat16), half.cumsum(0, kBFloat16),
                               half.softmax(0, kBFloat16), half.norm(2, kBFloat16)}) {
    EXPECT_EQ(result.dtype(), kBFloat16);
  }
}

TEST_P(AutocastDtypes, InPlaceAndOutFormsAreLeftAlone) {
  const Tensor x = rand({4, 4}, in(kFloat32)), half = x.to(kBFloat16);
  const Tensor labels = arange(4, in(kInt64));
  // Each gets an empty float32 tensor, which would keep the digits of a widened operation.
  const std::vector<std::function<Tensor(Tensor)>> writes = {
      [&](Tensor out) { return matmul_out(out, x, x); },
      [&](Tensor out) { return mv_out(out, x, x[0]); },
      [&](Tensor out) { return linear_out(out, x, x, x[0]); },
      [&](Tensor out) { return addmm_out(out, x, x, x); },
      [&](const Tensor& /*out*/) { return x.clone().addmm_(x, x); },
      [&](const Tensor& /*out*/) { return half.clone().exp_().pow_(1.5).cumsum_(0); },
      [&](Tensor out) { return softmax_out(out, half, 0); },
      [&](Tensor out) { return logsumexp_out(out, half, 0); },
      [&](Tensor out) { return norm_out(out, half, 2); },
      [&](Tensor out) { return trace_out(out, half); },
      [&](Tensor out) { return nll_loss_out(out, half, labels); },
      [&](Tensor out) { return mse_loss_out(out, half, half.t()); },
      [&](Tensor out) { return binary_cross_entropy_out(out, half, half.t()); },
      [&](const Tensor& out) { return F::normalize(half, F::NormalizeFuncOptions().out(out)); },
      [&](Tensor out) {
        out = out.to(kBFloat16);
        return upsample_nearest1d_out(out, half.unsqueeze(0), {8});
      },
  };
  for (size_t i = 0; i < writes.size(); ++i) {
    const Tensor plain = writes[i](x.new_empty({0}));
    const AutocastGuard autocast(kBFloat16);
    EXPECT_SAME_BITS(writes[i](x.new_empty({0})), plain) << "form " << i;
  }
}

TEST_P(AutocastDtypes, ComposedOperationsConvertOnlyTheirArguments) {
  const Tensor x = randn({2, 30, 8}, in(kFloat32)), half = x.to(kBFloat16);
  nn::MultiheadAttention attention(8, 2);
  attention->to(x.device());
  Tensor few_queries, attended, distances;
  {
    const AutocastGuard autocast(kBFloat16);
    few_queries = scaled_dot_product_attention(x.slice(1, 0, 2), x, x);
    attended = std::get<0>(attention(x, x, x));
    distances = cdist(x, x);
  }
  attention->to(kBFloat16);
  EXPECT_SAME_BITS(few_queries, scaled_dot_product_attention(half.slice(1, 0, 2), half, half));
  EXPECT_SAME_BITS(attended, std::get<0>(attention(half, half, half)));
  EXPECT_SAME_BITS(distances, cdist(x, x));
}

TEST_P(AutocastDtypes, RunningStatisticsStayFloat32) {
  nn::BatchNorm1d mixed(3), exact(3);
  const Tensor half = randn({8, 3}, in(kBFloat16));
  mixed->to(half.device());
  exact->to(half.device());
  const Tensor expected = exact(half.to(kFloat32));
  const AutocastGuard autocast(kBFloat16);
  EXPECT_CLOSE(mixed(half), expected.to(kBFloat16));
  EXPECT_CLOSE(mixed->running_mean, exact->running_mean);
  EXPECT_CLOSE(mixed->running_var, exact->running_var);
}

}  // namespace
}  // namespace spoolgrad
