#include "ops/src/layers/fused_attention.h"

#include <spoolgrad/core/process.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <cmath>

#include "ops/src/kernels/attention.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {
namespace {

using kernels::AttentionMask;

/// A query, a key and a value; or their gradients.
struct Heads {
  /// With no key, `first` is the three stacked.
  static Heads from(const Tensor& first, const Tensor& key, const Tensor& value) {
    if (key.defined()) return {first, key, value};
    return {first.select(0, 0), first.select(0, 1), first.select(0, 2)};
  }

  Tensor query, key, value;
};

/// One seed from the device's generator, which determines the call's whole dropout mask.
Tensor draw_seed(const Tensor& query, const Attending& how) {
  return how.dropout > 0 ? query.new_empty({1}, kInt64).random_() : Tensor();
}

// Attention composed of public operations, which can be differentiated again.

Tensor with_mask(const Tensor& scores, const Tensor& mask, bool true_hides) {
  if (!mask.defined()) return scores;
  if (mask.dtype() != kBool) return scores.add(mask.to(scores.dtype()));
  const Tensor hidden = true_hides ? mask : mask.logical_not();
  return scores.add(scores.new_zeros(mask.sizes()).masked_fill_(hidden, -INFINITY));
}

Tensor dropout_factors(const Tensor& weights, const Tensor& seed, double p) {
  const char* name = "attention_dropout";
  Tensor factors = make_tensor(name, weights.sizes(), weights.dtype(), weights.device());
  const int64_t keys = weights.size(-1);
  if (factors.numel() > 0) {
    const kernels::AttentionDropoutFactors kernel{factors.dtype(), factors.numel() / keys, keys,
                                                  kernels::AttentionDropout(p)};
    launch(name, factors.device(), kernel, {writes(factors), reads(seed)});
  }
  return factors;
}

/// Applies the dropout that the kernels apply with this seed, if there is one.
Tensor dropped(const Tensor& weights, const Tensor& seed, double p) {
  return seed.defined() ? weights.mul(dropout_factors(weights, seed, p)) : weights;
}

/// The gradients of the heads, and that of the scores, which is also that of a mask.
std::pair<Heads, Tensor> composed_backward(const Tensor& grad, const Heads& x, const Attending& how,
                                           const Tensor& seed) {
  const Tensor weights = attention_weights(x.query, x.key, how);
  const Tensor kept = dropped(weights, seed, how.dropout);
  const Tensor shares = kept.mul(grad.matmul(x.value.mT()));
  const Tensor grad_scores = shares.sub(weights.mul(shares.sum(-1, true)));
  return {{grad_scores.matmul(x.key).mul(how.scale),
           grad_scores.mT().matmul(x.query).mul(how.scale), kept.mT().matmul(grad)},
          grad_scores};
}

// The fused passes.

/// Whether a GPU gains more from cuBLAS's products than it loses by storing scores.
bool suits_blas(const Tensor& query, const Tensor& key) {
  if (!query.is_cuda() || query.numel() == 0) return false;
  const int64_t all_queries = query.numel() / query.size(-1) / (key.defined() ? 1 : 3);
  const int64_t keys = (key.defined() ? key : query).size(-2);
  const int64_t enough = int64_t{1} << (query.dtype() == kFloat32 ? 22 : 20);
  return query.dtype() != kFloat64 && std::min(query.size(-2), keys) >= 128 &&
         all_queries >= enough / keys;
}

bool has_contiguous_rows(const Tensor& x) { return x.size(-1) <= 1 || x.stride(-1) == 1; }
Tensor with_contiguous_rows(const Tensor& x) { return has_contiguous_rows(x) ? x : x.contiguous(); }

/// A new tensor whose dimensions lie in memory as those of `model` do, and whose rows are dense.
Tensor laid_out_like(const char* operation, IntArrayRef sizes, const Tensor& model) {
  if (model.is_contiguous()) return make_tensor(operation, sizes, model.dtype(), model.device());
  Tensor x = make_tensor(operation, sizes, dense_strides_like(sizes, model.strides()),
                         model.dtype(), model.device());
  if (has_contiguous_rows(x)) return x;
  return make_tensor(operation, sizes, model.dtype(), model.device());
}

/// The stride of a dimension that is counted from the end, or 0 if it is broadcast.
int64_t step_along(const Tensor& x, int64_t dim) {
  return -dim <= x.dim() && x.size(dim) > 1 ? x.stride(dim) : 0;
}

kernels::HeadStrides strides_of(const Tensor& x) {
  return {step_along(x, -4), step_along(x, -3), step_along(x, -2)};
}

AttentionMask describe_mask(const Tensor& mask, bool true_hides) {
  if (!mask.defined()) return {};
  const auto of_bools = true_hides ? AttentionMask::kHides : AttentionMask::kShows;
  return {mask.dtype() == kBool ? of_bools : AttentionMask::kAdds, strides_of(mask),
          step_along(mask, -1)};
}

kernels::Attention describe(const Tensor& result, const Heads& x, const Attending& how) {
  const IntArrayRef sizes = result.sizes();
  const int64_t tiles = sizes[0] * sizes[1] * ((sizes[2] - 1) / kernels::Attention::kTile + 1);
  return {.dtype = result.dtype(),
          .batch = sizes[0],
          .heads = sizes[1],
          .queries = sizes[2],
          .keys = x.key.size(2),
          .key_width = x.key.size(3),
          .value_width = sizes[3],
          .result = strides_of(result),
          .query = strides_of(x.query),
          .key = strides_of(x.key),
          .value = strides_of(x.value),
          .masks = {describe_mask(how.mask, how.true_hides),
                    describe_mask(how.padding, how.true_hides)},
          .causal = how.causal,
          .scale = how.scale,
          .dropout = kernels::AttentionDropout(how.dropout),
          .workers = std::min<int64_t>(tiles, get_num_threads()),
          .uses_blas = suits_blas(x.query, x.key)};
}

Tensor scratch_for(const char* operation, const kernels::Attention& kernel, Device device) {
  if (!device.is_cpu()) return {};
  return make_tensor(operation, {kernel.workers, kernel.scratch_rows(), kernel.kTile}, kernel.dtype,
                     device);
}

/// What the forward pass leaves for the backward pass.
struct SavedForward {
  Tensor result, statistics, seed;
};

void launch_attention_backward(const Heads& grads, const Tensor& grad, const Heads& x,
                               const Attending& how, const SavedForward& saved) {
  const char* name = "attention_backward";
  const kernels::AttentionBackward kernel{describe(saved.result, x, how), strides_of(grad),
                                          strides_of(grads.query), strides_of(grads.key),
                                          strides_of(grads.value)};
  launch(name, grad.device(), kernel,
         {reads(saved.result), reads(saved.statistics), reads(x.query), reads(x.key),
          reads(x.value), reads(how.mask), reads(how.padding), reads(saved.seed),
          writes(scratch_for(name, kernel.forward, grad.device())), reads(grad),
          writes(grads.query), writes(grads.key), writes(grads.value)});
}

/// The inputs of an entry, and then what else it saves.
enum Slot : uint8_t { kQuery, kKey, kValue, kMask, kPadding, kSeed, kStatistics, kAttended };

constexpr Op kFusedAttention{"attention", "Q K V mask padding",
                             "S = s · Q Kᵀ + mask,  P = softmax S\ny = P V",
                             "∇P = ∇y Vᵀ,  ∇S = P · (∇P − Σ ∇P · P)\n"
                             "so ∇Q = s · ∇S K,  ∇K = s · ∇Sᵀ Q\nand ∇V = Pᵀ ∇y\n∇mask = ∇S",
                             "s is the scale. A key that is hidden, by a bool mask, padding or "
                             "causality, has a score of −∞. Dropout is not shown."};
constexpr Op kStackedAttention{
    "stacked_attention", "QKV K V mask padding", kFusedAttention.forward, kFusedAttention.backward,
    "s is the scale. The first input holds Q, K and V, stacked, and so does its gradient."};

struct FusedAttention {
  static constexpr Saves saves = kEveryInput | kResult;
  const Op& op;
  const char* name;
  bool true_hides, causal;
  double scale, dropout;
  SPOOLGRAD_ATTRIBUTES(true_hides, causal, scale, dropout)

  WithSaved<2> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                       const Tensor& mask, const Tensor& padding) const {
    const NoGradGuard no_grad;
    const Attending how{mask, padding, true_hides, causal, scale, dropout};
    const Tensor seed = draw_seed(query, how);
    const Heads x = Heads::from(query, key, value);
    const IntArrayRef sizes = x.query.sizes();
    const Tensor y = laid_out_like(name, {sizes[0], sizes[1], sizes[2], x.value.size(3)}, x.query);
    const Tensor statistics =
        make_tensor(name, {sizes[0], sizes[1], 2, sizes[2]}, compute_dtype(y.dtype()), y.device());
    const kernels::Attention kernel = describe(y, x, how);
    launch(
        name, y.device(), kernel,
        {writes(y), writes(statistics), reads(x.query), reads(x.key), reads(x.value), reads(mask),
         reads(padding), reads(seed), writes(scratch_for(name, kernel, y.device()))});
    return {y, {seed, statistics}};
  }

  void backward(Step& step) const {
    const Attending how{
        step.saved(kMask), step.saved(kPadding), true_hides, causal, scale, dropout};
    const Heads inputs{step.saved(kQuery), step.saved(kKey), step.saved(kValue)};
    const Heads x = Heads::from(inputs.query, inputs.key, inputs.value);
    const Tensor seed = step.saved(kSeed);

    Heads grads;
    // The gradient of a mask needs all the scores, which the fused kernel never stores.
    if (GradMode::is_enabled() || step.needs(kMask) || step.needs(kPadding)) {
      Tensor grad_scores;
      std::tie(grads, grad_scores) = composed_backward(
          widened(step.grad()), {widened(x.query), widened(x.key), widened(x.value)}, how, seed);
      if (!inputs.key.defined()) grads = {stack({grads.query, grads.key, grads.value}), {}, {}};
      if (step.needs(kMask)) step.give(kMask, grad_scores);
      if (step.needs(kPadding)) step.give(kPadding, grad_scores);
    } else {
      const auto like = [](const Tensor& input) {
        return input.defined() ? laid_out_like("attention_backward", input.sizes(), input) : input;
      };
      grads = {like(inputs.query), like(inputs.key), like(inputs.value)};
      const Tensor grad =
          suits_blas(x.query, x.key) ? step.grad().contiguous() : with_contiguous_rows(step.grad());
      launch_attention_backward(Heads::from(grads.query, grads.key, grads.value), grad, x, how,
                                {step.saved(kAttended), step.saved(kStatistics), seed});
    }
    if (step.needs(kQuery)) step.give(kQuery, std::move(grads.query));
    if (step.needs(kKey)) step.give(kKey, std::move(grads.key));
    if (step.needs(kValue)) step.give(kValue, std::move(grads.value));
  }
};

/// Whether plain products beat the fused kernel, as when decoding token by token. The CPU kernel
/// vectorises over the queries, so its SIMD lanes would be mostly empty, and with few queries the
/// matrix of scores is small.
bool has_few_queries(const Heads& inputs, const Attending& how) {
  return inputs.query.is_cpu() && !how.causal && inputs.key.defined() &&
         inputs.query.size(2) <= 10 && inputs.key.size(2) >= 2 * inputs.query.size(2);
}

/// The fused kernel needs tensors with elements.
bool has_no_elements(const Heads& inputs) {
  return inputs.query.numel() == 0 || (inputs.key.defined() && inputs.value.numel() == 0);
}

/// `inputs` are the arguments of Heads::from, with contiguous rows and of a dtype that kernels
/// have.
Tensor attend_prepared(const char* operation, const Heads& inputs, const Attending& how) {
  const auto& [query, key, value] = inputs;
  if (has_no_elements(inputs) || has_few_queries(inputs, how)) {
    const Heads x = Heads::from(query, key, value);
    Tensor y = dropped(attention_weights(x.query, x.key, how), draw_seed(query, how), how.dropout)
                   .matmul(x.value);
    report_function(key.defined() ? kFusedAttention.name : kStackedAttention.name,
                    {query, key, value, how.mask, how.padding}, y,
                    "true_hides, causal, scale, dropout", how.true_hides, how.causal, how.scale,
                    how.dropout);
    return y;
  }
  const Op& op = key.defined() ? kFusedAttention : kStackedAttention;
  return run(FusedAttention{op, operation, how.true_hides, how.causal, how.scale, how.dropout},
             query, key, value, how.mask, how.padding)
      .result;
}

}  // namespace

Tensor attend(const char* operation, const Tensor& query, const Tensor& key, const Tensor& value,
              const Attending& how) {
  const ScalarType wide = compute_dtype(query.dtype());
  // A GPU's kernels widen as they read.
  const ScalarType dtype =
      query.is_cuda() && !has_no_elements({query, key, value}) ? query.dtype() : wide;
  const auto prepared = [&](const Tensor& x) {
    if (!x.defined()) return x;
    return suits_blas(query, key) ? x.contiguous() : with_contiguous_rows(x.to(dtype));
  };
  Attending converted = how;
  for (Tensor* mask : {&converted.mask, &converted.padding}) {
    if (mask->defined() && mask->dtype() != kBool) *mask = mask->to(wide);
  }
  const Tensor result =
      attend_prepared(operation, {prepared(query), prepared(key), prepared(value)}, converted);
  if (query.is_contiguous() || !suits_blas(query, key)) return result.to(query.dtype());
  // Programs count on the order of the queries, to join the heads with view().
  const Tensor queries = Heads::from(query.detach(), key, value).query;
  return laid_out_like(operation, result.sizes(), queries).copy_(result);
}

Tensor attend_stacked(const char* operation, const Tensor& stacked, const Attending& how) {
  return attend(operation, stacked, {}, {}, how);
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const Attending& how) {
  const ScalarType wide = compute_dtype(query.dtype());
  Tensor scores = query.to(wide).mul(how.scale).matmul(key.to(wide).mT());
  scores = with_mask(with_mask(scores, how.mask, how.true_hides), how.padding, how.true_hides);
  if (how.causal) {
    scores = scores.masked_fill(future_keys(query.size(2), key.size(2), query.device()), -INFINITY);
  }
  if (!how.mask.defined() && !how.padding.defined()) return scores.softmax(-1).to(query.dtype());

  // A row of nothing but -inf would give NaN, forward and backward.
  const Tensor sees_nothing = scores.eq(-INFINITY).all(-1, true);
  return scores.masked_fill(sees_nothing, 0)
      .softmax(-1)
      .masked_fill(sees_nothing, 0)
      .to(query.dtype());
}

Tensor future_keys(int64_t queries, int64_t keys, Device device) {
  return ones({queries, keys}, TensorOptions(kBool).device(device)).triu(1);
}

void check_mask(const char* operation, const char* name, const Tensor& mask, const Tensor& query) {
  common_device(operation, {query, mask});
  const ScalarType dtype = mask.dtype();
  SPOOLGRAD_REQUIRE(dtype == kBool || dtype == kFloat32 || dtype == query.dtype(), operation, name,
                    " is ", dtype, " but must be bool, or ", query.dtype(),
                    " like the query; convert it with to()");
}

void check_attention_dropout(const char* operation, double p) {
  SPOOLGRAD_REQUIRE(p >= 0 && p <= 1, operation, "the dropout probability is ", p,
                    " but must lie in [0, 1]");
}

}  // namespace spoolgrad::detail
