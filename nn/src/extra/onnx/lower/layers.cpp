#include <cmath>

#include "nn/src/extra/onnx/operation.h"
#include "ops/src/layers/recurrent.h"

// Matrix products, the norms, attention and recurrent layers.

namespace spoolgrad::detail::onnx {
namespace {

Value lower_product(const Operation& op) {
  const Value a = op.wide(0), b = op.wide(1);
  const Value alpha = op.number("alpha", a.dtype), beta = op.number("beta", a.dtype);
  // A beta of 0 leaves out the addend, even if that holds NaN.
  const bool adds = op.has(2) && !(beta.number && beta.number->equal(0));
  const int64_t rank_a = op.inputs[0]->rank(), rank_b = op.inputs[1]->rank();
  const int64_t transposes_a = op.integer("transpose_a"), transposes_b = op.integer("transpose_b");

  if (rank_a == 2 && rank_b == 2 && a.dtype == kFloat32 && alpha.number && beta.number) {
    return node("Gemm", adds ? Values{a, b, op.wide(2)} : Values{a, b},
                {{"alpha", alpha.number->toFloat()},
                 {"beta", beta.number->toFloat()},
                 {"transA", transposes_a},
                 {"transB", transposes_b}});
  }
  const auto factor = [](const Value& x, int64_t rank, bool transposes) {
    return transposes && rank > 1 ? transpose(x, rank, rank - 2, rank - 1) : x;
  };
  const Value product =
      node("MatMul", {factor(a, rank_a, transposes_a), factor(b, rank_b, transposes_b)}) * alpha;
  return adds ? product + op.wide(2) * beta : product;
}

Value standardised(const Operation& op, const Value& x, IntArrayRef axes, bool centers = true) {
  const Value deviations = centers ? x - reduce("ReduceMean", x, axes) : x;
  return deviations /
         sqrt(reduce("ReduceMean", deviations * deviations, axes) + op.number("eps", x.dtype));
}

/// Applies the weight and the bias, each of which has `trailing` dimensions of `z` after it.
Value scaled_and_shifted(const Operation& op, Value z, int64_t trailing) {
  const auto spread = [&](size_t input) {
    return unsqueeze(op.input(input, z.dtype), axes_from(1, trailing + 1));
  };
  if (op.has(1)) z = z * spread(1);
  return op.has(2) ? z + spread(2) : z;
}

/// The first of the last dimensions, which a layer norm is over.
int64_t first_normalised(const Operation& op) {
  if (op.has(1)) return op.rank() - op.inputs[1]->rank();
  int64_t axis = op.rank() - 1;
  for (Size count = op.shape[axis]; axis > 0 && !same(count, op.size("channels"));)
    count *= op.shape[--axis];
  return axis;
}

Value lower_layer_norm(const Operation& op) {
  const int64_t axis = first_normalised(op);
  const Value x = op.wide();
  if (!op.has(1) || x.dtype != kFloat32)
    return scaled_and_shifted(op, standardised(op, x, axes_from(axis, op.rank())), 0);
  Values inputs{x, op.wide(1)};
  if (op.has(2)) inputs.push_back(op.wide(2));
  return node("LayerNormalization", inputs,
              {{"axis", axis}, {"epsilon", static_cast<float>(op.real("eps"))}});
}

Value lower_rms_norm(const Operation& op) {
  return scaled_and_shifted(
      op, standardised(op, op.wide(), axes_from(first_normalised(op), op.rank()), false), 0);
}

Value lower_group_norm(const Operation& op) {
  const Value x = op.wide();
  const Value groups =
      node("Reshape", {x, op.list(Shape{op.constant(0), op.size("groups"), op.constant(-1)})});
  const Value z = node("Reshape", {standardised(op, groups, 2), shape_of(x)});
  return scaled_and_shifted(op, z, op.rank() - 2);
}

/// With the statistics of the batch itself.
Value lower_batch_norm(const Operation& op) {
  std::vector<int64_t> axes = axes_from(1, op.rank());
  axes[0] = 0;
  return scaled_and_shifted(op, standardised(op, op.wide(), axes), op.rank() - 2);
}

Value lower_running_norm(const Operation& op) {
  const Value x = op.wide();
  const auto or_all = [&](size_t input, int64_t number) {
    if (op.has(input)) return op.input(input, x.dtype);
    return node("Expand", {op.graph().scalar(number, x.dtype), op.list(Shape{op.shape[1]})});
  };
  return node("BatchNormalization",
              {x, or_all(1, 1), or_all(2, 0), op.input(3, x.dtype), op.input(4, x.dtype)},
              {{"epsilon", static_cast<float>(op.real("eps"))}});
}

/// The inputs are the query, the key and the value, or the three stacked; a mask; and padding.
Value lower_attention(const Operation& op) {
  if (op.real("dropout") > 0)
    op.refuse("has dropout, which draws random numbers; give it a probability of 0");
  const auto head = [&](int64_t which) {
    return op.has(1) ? op.wide(which) : gather(op.wide(), 0, op.scalar(which));
  };
  const Value query = head(0);
  Value scores =
      node("MatMul", {query * op.number("scale", query.dtype), transpose(head(1), 4, 2, 3)});
  for (const size_t input : {3, 4}) {
    if (!op.has(input)) continue;
    const Value& mask = op.inputs[input]->value;
    if (mask.dtype != kBool) {
      scores = scores + mask.to(scores.dtype);
    } else {
      scores = where(op.integer("true_hides") != 0 ? mask : ~mask, -INFINITY, scores);
    }
  }
  if (op.integer("causal") != 0) {
    const Size& keys = op.has(1) ? op.shape_of(1)[2] : op.shape[2];
    scores = where(op.range(keys) > op.range(op.shape[2], 1), -INFINITY, scores);
  }
  Value weights = node("Softmax", {scores});
  // A query that sees no key gives zeros.
  if (op.has(3) || op.has(4))
    weights = where(reduce("ReduceMax", scores, -1) == -INFINITY, 0, weights);
  return node("MatMul", {weights, head(2)});
}

/// `gates` lists ours in ONNX's order.
Value lower_recurrent(const Operation& op, const char* type, IntArrayRef gates,
                      std::vector<NodeAttribute> attributes) {
  using R = Recurrence;
  if (op.has(R::kProjection)) op.refuse("has a proj_size, which ONNX lacks");
  const int64_t width = op.fixed(op.shape.back(), "hidden size");
  const Value x = op.wide();
  const auto reordered = [&](R::Argument argument) {
    if (!op.has(argument))
      return node("Expand",
                  {op.graph().scalar(0, x.dtype), op.ints({1, std::ssize(gates) * width})});
    Values pieces;
    for (const int64_t gate : gates) {
      pieces.push_back(node("Slice", {op.wide(argument), op.ints(gate * width),
                                      op.ints((gate + 1) * width), op.ints(0)}));
    }
    return unsqueeze(node("Concat", pieces, {{"axis", int64_t{0}}}), 0);
  };
  const auto state = [&](R::Argument argument) {
    return op.has(argument) ? unsqueeze(op.wide(argument), 0) : Value();
  };
  const Value biases =
      node("Concat", {reordered(R::kInputBias), reordered(R::kHiddenBias)}, {{"axis", int64_t{1}}});
  Values inputs{x,       reordered(R::kInputWeight), reordered(R::kHiddenWeight), biases,
                Value(), state(R::kHidden)};
  const bool has_cell = gates.size() == 4;
  if (has_cell) inputs.push_back(state(R::kCell));

  attributes.push_back({"hidden_size", width});
  attributes.push_back(
      {"direction", std::string(op.integer("reversed") != 0 ? "reverse" : "forward")});
  const Values results =
      op.graph().add(type, inputs, attributes, std::vector(has_cell ? 3 : 2, x.dtype));
  // Each has a dimension for the directions.
  const int64_t result = op.integer("result");
  return node("Squeeze", {results[result], op.ints(result == R::kOutput ? 1 : 0)});
}

Value lower_lstm(const Operation& op) { return lower_recurrent(op, "LSTM", {0, 3, 1, 2}, {}); }
Value lower_gru(const Operation& op) {
  return lower_recurrent(op, "GRU", {1, 0, 2}, {{"linear_before_reset", int64_t{1}}});
}
template <bool kRelu>
Value lower_rnn(const Operation& op) {
  return lower_recurrent(op, "RNN", 0,
                         {{"activations", std::vector<std::string>{kRelu ? "Relu" : "Tanh"}}});
}

}  // namespace

Lowerings layer_lowerings() {
  Lowerings all{{"layer_norm", lower_layer_norm},
                {"rms_norm", lower_rms_norm},
                {"group_norm", lower_group_norm},
                {"instance_norm", lower_group_norm},
                {"batch_norm", lower_batch_norm},
                {"running_norm", lower_running_norm},
                {"attention", lower_attention},
                {"stacked_attention", lower_attention},
                {"lstm", lower_lstm},
                {"gru", lower_gru},
                {"rnn_tanh", lower_rnn<false>},
                {"rnn_relu", lower_rnn<true>}};
  for (const char* kind : {"linear", "matmul", "addmm", "dot", "mv", "vm", "matmul_nn", "matmul_nt",
                           "matmul_tn", "matmul_tt"}) {
    all.emplace(kind, lower_product);
  }
  return all;
}

}  // namespace spoolgrad::detail::onnx
