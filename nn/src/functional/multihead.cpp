#include "nn/src/functional/multihead.h"

#include <spoolgrad/ops/dropout.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/matrix.h>

#include <cmath>
#include <vector>

#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/layers/fused_attention.h"

namespace spoolgrad::detail {
namespace {

using Options = nn::functional::MultiheadAttentionForwardFuncOptions;

constexpr const char* kName = "multi_head_attention";

/// The sizes of one call, and the views between its inputs' layout and [batch, heads, length,
/// width].
struct HeadLayout {
  HeadLayout(const Tensor& query, const Options& options)
      : batched(query.dim() == 3),
        length_dim(batched && options.batch_first() ? 1 : 0),
        batch(batch_of(query)),
        heads(options.num_heads()),
        width(options.embed_dim_to_check()) {}

  int64_t batch_of(const Tensor& x) const { return batched ? x.size(1 - length_dim) : 1; }
  int64_t length_of(const Tensor& x) const { return x.size(length_dim); }

  /// `parts` projections that lie side by side, as [parts, batch, heads, length, head width].
  Tensor split(const Tensor& x, int64_t parts) const {
    const Tensor pieces = x.view({x.size(0), batched ? x.size(1) : 1, parts, heads, width / heads});
    return pieces.permute({2, 1 - length_dim, 3, length_dim, 4});
  }
  Tensor join(const Tensor& x, IntArrayRef sizes) const {
    return (length_dim == 0 ? x.permute({2, 0, 1, 3}) : x.transpose(1, 2)).reshape(sizes);
  }

  bool batched;
  int64_t length_dim;
  int64_t batch, heads, width;
};

void check_shape(const char* name, const Tensor& x, IntArrayRef expected) {
  SPOOLGRAD_REQUIRE(x.defined(), kName, name, " is undefined but must be ", expected);
  SPOOLGRAD_REQUIRE(x.sizes() == expected, kName, name, " is ", x.sizes(), " but must be ",
                    expected);
}

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value,
                  const Options& options) {
  common_device(kName, {query, key, value});
  check_heads(kName, options.embed_dim_to_check(), options.num_heads());
  check_attention_dropout(kName, options.dropout_p());
  SPOOLGRAD_REQUIRE(query.is_floating_point(), kName, "the query is ", query.dtype(),
                    " but must be floating; pass tokens through an Embedding first");
  const char* shape = options.batch_first() ? "[batch, length, width]" : "[length, batch, width]";
  const int64_t rank = query.dim();
  SPOOLGRAD_REQUIRE((rank == 2 || rank == 3) && key.dim() == rank && value.dim() == rank, kName,
                    "the query ", query.sizes(), ", key ", key.sizes(), " and value ",
                    value.sizes(), " must all be ", shape, ", or all [length, width]");

  const HeadLayout layout(query, options);
  SPOOLGRAD_REQUIRE(
      layout.batch_of(key) == layout.batch && layout.batch_of(value) == layout.batch &&
          layout.length_of(key) == layout.length_of(value),
      kName, "the query ", query.sizes(), ", key ", key.sizes(), " and value ", value.sizes(),
      " are read as ", shape, "; they need one batch size, and the last two one length");
  SPOOLGRAD_REQUIRE(query.size(-1) == layout.width, kName, "the query ", query.sizes(), " has ",
                    query.size(-1), " features but embed_dim is ", layout.width);

  if (!options.use_separate_proj_weight()) {
    check_shape("in_proj_weight", options.in_proj_weight(), {3 * layout.width, layout.width});
  }
  if (options.in_proj_bias().defined()) {
    check_shape("in_proj_bias", options.in_proj_bias(), {3 * layout.width});
  }
}

/// The heads of the query, the key and the value, each by its own projection.
std::vector<Tensor> project_apart(TensorRefs inputs, const HeadLayout& layout,
                                  const Options& options) {
  static constexpr const char* kInputs[] = {"query", "key", "value"};
  std::vector<Tensor> parts =
      options.use_separate_proj_weight()
          ? std::vector{options.q_proj_weight(), options.k_proj_weight(), options.v_proj_weight()}
          : options.in_proj_weight().chunk(3);
  const Tensor& bias = options.in_proj_bias();
  const std::vector<Tensor> biases = bias.defined() ? bias.chunk(3) : std::vector<Tensor>(3);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Tensor& input = inputs[i];
    const IntArrayRef weights = parts[i].impl(kName).sizes;
    SPOOLGRAD_REQUIRE(weights == IntArrayRef({layout.width, input.size(-1)}), kName, "the ",
                      kInputs[i], ' ', input.sizes(), " does not fit its projection ", weights,
                      "; kdim and vdim set the widths of the key and the value");
    parts[i] = layout.split(linear(input, parts[i], biases[i]), 1).squeeze(0);
  }
  return parts;
}

/// The final keys or values: `given` (static_k or static_v) if defined, followed by `learned`
/// (bias_k or bias_v) and by zeros for add_zero_attn.
Tensor completed(Tensor heads, const Tensor& given, const Tensor& learned, const HeadLayout& layout,
                 const Options& options) {
  const int64_t head_width = heads.size(3);
  if (given.defined()) {
    common_device(kName, {heads, given});
    check_same_dtype(kName, heads, given);
    const int64_t length = given.dim() == 3 ? given.size(1) : heads.size(2);
    check_shape("static_k or static_v", given, {layout.batch * layout.heads, length, head_width});
    heads = given.reshape({layout.batch, layout.heads, length, head_width});
  }
  if (learned.defined()) {
    check_same_dtype(kName, heads, learned);
    check_shape("bias_k or bias_v", learned, {1, 1, layout.width});
    const Tensor one = learned.reshape({layout.heads, 1, head_width});
    heads = cat({heads, one.expand({layout.batch, -1, -1, -1})}, 2);
  }
  return options.add_zero_attn() ? constant_pad_nd(heads, {0, 0, 0, 1}) : heads;
}

/// The masks of a call, for `keys` keys before any are appended.
Attending settings_for(const Tensor& query, int64_t keys, const HeadLayout& layout,
                       const Options& options) {
  Attending how{.true_hides = true,
                .causal = options.is_causal(),
                .scale = 1 / std::sqrt(layout.width / layout.heads),
                .dropout = options.training() ? options.dropout_p() : 0};
  const int64_t queries = layout.length_of(query);
  if (const Tensor& mask = options.attn_mask(); mask.defined()) {
    check_mask(kName, "attn_mask", mask, query);
    const int64_t sizes[] = {layout.batch * layout.heads, queries, keys};
    const IntArrayRef shared = IntArrayRef(sizes).slice(1);
    SPOOLGRAD_REQUIRE(mask.sizes() == sizes || mask.sizes() == shared, kName, "attn_mask is ",
                      mask.sizes(), " but must be ", shared, " (queries, keys) or ",
                      IntArrayRef(sizes), " (batch * heads, queries, keys)");
    how.mask = mask.dim() == 2 ? mask : mask.view({layout.batch, layout.heads, queries, keys});
  }
  if (const Tensor& padding = options.key_padding_mask(); padding.defined()) {
    check_mask(kName, "key_padding_mask", padding, query);
    const int64_t sizes[] = {layout.batch, keys};
    check_shape("key_padding_mask", padding, IntArrayRef(sizes).slice(layout.batched ? 0 : 1));
    how.padding = padding.view({layout.batch, 1, 1, keys});
  }
  return how;
}

/// Lets every query see `count` more keys after the first `keys`.
void show_appended_keys(Attending& how, const Tensor& query_heads, int64_t keys, int64_t count) {
  if (std::exchange(how.causal, false)) {
    const Tensor future = future_keys(query_heads.size(2), keys, query_heads.device());
    const Tensor mask = how.mask.defined() ? how.mask : future;
    how.mask = mask.masked_fill(future, mask.dtype() == kBool ? Scalar(true) : Scalar(-INFINITY));
  }
  for (Tensor* mask : {&how.mask, &how.padding}) {
    if (mask->defined()) *mask = constant_pad_nd(*mask, {0, count});
  }
}

/// With `wide_weights`, the attention weights are float32 for a 16-bit query too.
std::tuple<Tensor, Tensor> attend_as_given(const Tensor& query, const Tensor& key,
                                           const Tensor& value, const Options& options,
                                           bool wide_weights) {
  check_inputs(query, key, value, options);
  const HeadLayout layout(query, options);
  const bool learns_key = options.bias_k().defined();
  const bool replaces = options.static_k().defined() || options.static_v().defined();
  const int64_t appended = (learns_key ? 1 : 0) + (options.add_zero_attn() ? 1 : 0);
  SPOOLGRAD_REQUIRE(
      learns_key == options.bias_v().defined() && !(learns_key && replaces), kName,
      "give both bias_k and bias_v or neither, and neither with static_k or static_v");

  std::vector<Tensor> parts;
  if (query.is_same(key) && query.is_same(value) && !options.use_separate_proj_weight()) {
    const Tensor stacked =
        layout.split(linear(query, options.in_proj_weight(), options.in_proj_bias()), 3);
    // The path of a transformer layer: one product, and one kernel that reads its result in place.
    if (!options.need_weights() && !replaces && appended == 0) {
      const Attending how = settings_for(query, layout.length_of(query), layout, options);
      return {layout.join(attend_stacked(kName, stacked, how), query.sizes()), Tensor()};
    }
    parts = stacked.unbind(0);
  } else {
    parts = project_apart({query, key, value}, layout, options);
  }

  const Tensor keys = completed(parts[1], options.static_k(), options.bias_k(), layout, options);
  const Tensor values = completed(parts[2], options.static_v(), options.bias_v(), layout, options);
  SPOOLGRAD_REQUIRE(keys.size(2) == values.size(2), kName, "there are ", keys.size(2), " keys but ",
                    values.size(2), " values; static_k and static_v must have one length");
  Attending how = settings_for(query, keys.size(2) - appended, layout, options);
  if (appended > 0) show_appended_keys(how, parts[0], keys.size(2) - appended, appended);
  if (!options.need_weights()) {
    return {layout.join(attend(kName, parts[0], keys, values, how), query.sizes()), Tensor()};
  }

  const Tensor queries = wide_weights ? parts[0].to(kFloat32) : parts[0];
  Tensor weights = dropout(attention_weights(queries, keys, how), how.dropout, true);
  Tensor result = layout.join(weights.to(values.dtype()).matmul(values), query.sizes());
  if (options.average_attn_weights()) weights = weights.mean(1);
  return {std::move(result), layout.batched ? weights : weights.squeeze(0)};
}

/// The options with their weights and 16-bit masks converted.
Options with_cast_weights(Options options, const Autocast& cast) {
  for (Tensor* tensor :
       {&options.in_proj_weight(), &options.in_proj_bias(), &options.q_proj_weight(),
        &options.k_proj_weight(), &options.v_proj_weight(), &options.bias_k(), &options.bias_v(),
        &options.static_k(), &options.static_v()}) {
    *tensor = cast(*tensor);
  }
  // A float32 mask stays as it is, since the scores are float32.
  for (Tensor* mask : {&options.attn_mask(), &options.key_padding_mask()}) {
    if (mask->defined() && mask->dtype() != kFloat32) *mask = cast(*mask);
  }
  return options;
}

}  // namespace

void check_heads(const char* operation, int64_t width, int64_t heads) {
  SPOOLGRAD_REQUIRE(width > 0 && width <= INT32_MAX && heads > 0 && width % heads == 0, operation,
                    heads, " heads cannot share a width of ", width,
                    "; the width must be a positive multiple of the number of heads, below 2^31");
}

std::tuple<Tensor, Tensor> attend_in_heads(const Tensor& query, const Tensor& key,
                                           const Tensor& value, const Options& options) {
  const Autocast cast{kLower};
  if (!cast) return attend_as_given(query, key, value, options, false);
  // Inputs that are one tensor stay one, so self-attention converts once and keeps its short path.
  const Tensor queries = cast(query);
  const Tensor keys = key.is_same(query) ? queries : cast(key);
  const Tensor values = value.is_same(key) ? keys : cast(value);
  // On a GPU, a softmax gives float32.
  const bool widens = queries.defined() && cast.dtype_for(queries, kWidenOnGpu) != queries.dtype();
  return attend_as_given(queries, keys, values, with_cast_weights(options, cast), widens);
}

}  // namespace spoolgrad::detail

namespace spoolgrad::nn::functional {

std::tuple<Tensor, Tensor> multi_head_attention_forward(
    const Tensor& query, const Tensor& key, const Tensor& value,
    const MultiheadAttentionForwardFuncOptions& options) {
  const auto [joined, weights] = detail::attend_in_heads(query, key, value, options);
  return {spoolgrad::linear(joined, options.out_proj_weight(), options.out_proj_bias()), weights};
}

}  // namespace spoolgrad::nn::functional
