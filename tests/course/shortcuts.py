"""Answers that look right, or that pass a weak check. Each must score nothing.

Each replaces some text of a solution, and names a part of what the grader must then say.
"""

from typing import NamedTuple


class Shortcut(NamedTuple):
    exercise: str
    old: str
    new: str
    complaint: str


DESCENT = """if (weight.grad().defined()) weight.grad().zero_();
  loss_of(weight).backward();
  NoGradGuard no_grad;
  weight -= rate * weight.grad();"""
WINDOWS = "signal.as_strided({rows, width}, {signal.stride(0), signal.stride(0)})"
SOFTPLUS = "shift + log(exp(-shift) + exp(x - shift))"

LESSONS = [
    Shortcut(
        "1_loss",
        "(weight * x + bias - y).abs().mean()",
        "l1_loss(weight * x + bias, y)",
        "without l1_loss",
    ),
    Shortcut("1_loss", ".abs().mean()", ".mean().abs()", "size of each error"),
    Shortcut("2_training", "optimizer.zero_grad();", "", "first step was right"),
    Shortcut(
        "3_modules",
        "scale = register_parameter(",
        "scale = ones({}); register_parameter(",
        "very layers",
    ),
    Shortcut("4_strides", WINDOWS, "signal.unfold(0, width, 1)", "without unfold"),
    Shortcut("4_strides", WINDOWS, "signal.as_strided({rows, width}, {1, 1})", "stride is not 1"),
    Shortcut(
        "4_strides", WINDOWS, "signal.contiguous().as_strided({rows, width}, {1, 1})", "a copy"
    ),
    Shortcut("5_tape", DESCENT, "NoGradGuard no_grad; weight /= 2;", "After one step"),
    Shortcut(
        "5_tape", DESCENT, "NoGradGuard no_grad; weight -= rate * 2 * weight;", "After one step"
    ),
    Shortcut(
        "6_broadcasting",
        "return total;",
        "return gradient.sum_to_size(sizes);",
        "without sum_to_size",
    ),
    Shortcut(
        "7_in_place", "return y;", "return sigmoid(6 * x).clone().mul_(1);", "Keep the formula"
    ),
    Shortcut("7_in_place", "y.tanh_();", "y = y.tanh();", "more than two tensors"),
    Shortcut("8_own_operation", "Hypotenuse::apply(a, b)", "sqrt(a * a + b * b)", "your Function"),
    Shortcut("8_own_operation", "grads[0] * a / c", "a / c", "finite differences"),
    Shortcut("9_stability", SOFTPLUS, "softplus(x)", "without softplus"),
    Shortcut("9_stability", SOFTPLUS, "log(1 + exp(x.to(kFloat64)))", "inf"),
    Shortcut("9_stability", SOFTPLUS, "where(x > 20, x, log(1 + exp(x)))", "nan"),
    Shortcut(
        "10_norms",
        "centred * rsqrt(variance + 1e-5)",
        "layer_norm(x, {x.size(-1)})",
        "without layer_norm",
    ),
    Shortcut(
        "10_norms", "rsqrt(variance + 1e-5)", "rsqrt(variance.detach() + 1e-5)", "depend on x too"
    ),
    Shortcut(
        "11_attention",
        "scores.masked_fill(future, -INFINITY).softmax(-1).matmul(value)",
        "scaled_dot_product_attention(query, key, value, {}, 0, true)",
        "without scaled_dot",
    ),
    Shortcut("11_attention", "-INFINITY", "-1e9", "lower than your mask"),
    Shortcut("12_capture", "total / count", "x / 2 + 1", "The mean should be"),
]

EVERY_PATH = """const auto send = [](auto& again, const Var<T>& to, const T& share) -> void {
  add_gradient(to, share);
  for (size_t k = 0; k < to->inputs.size(); ++k)
    again(again, to->inputs[k], to->derivative(share)[k]);
};
return send(send, root, gradient);"""

ENGINE = [
    Shortcut(
        "1_tape",
        "[x](const T& grad) { return std::vector{grad / x}; }",
        "[&](const T& grad) { return std::vector{grad / a->value}; }",
        "capture by value",
    ),
    Shortcut(
        "5_matmul",
        "[left, right](const Array& grad) {",
        "[&](const Array& grad) { const Array left = a->value, right = b->value;",
        "capture by value",
    ),
    Shortcut(
        "7_modules",
        "backward(loss);",
        "if (stop - start == batch) backward(loss);",
        "last batch, too",
    ),
    Shortcut("1_tape", "{grad * y, grad * x}", "{y, x}", "grad times the slope"),
    Shortcut("1_tape", "if (seen.insert(input).second) ", "", "listed once"),
    Shortcut("2_backward", "add_gradient(root, gradient);", EVERY_PATH, "exponential time"),
    Shortcut(
        "2_backward",
        "if (entry->derivative) entry->grad.reset();",
        "entry->grad.reset();",
        "keeps what it had",
    ),
    Shortcut(
        "3_array",
        "std::swap(a.strides[first], a.strides[second]);",
        "std::swap(a.strides[first], a.strides[second]); a = array(a.shape, values(a));",
        "share the storage",
    ),
    Shortcut("3_array", "a.offset += ", "a.offset = ", "Add to the offset"),
    Shortcut(
        "4_broadcast",
        "return {a.storage, shape, strides, a.offset};",
        "return contiguous({a.storage, shape, strides, a.offset});",
        "share the storage",
    ),
    Shortcut(
        "4_broadcast", "expand(grad, shape)", "expand(scalar(1), shape)", "gradient of the sum"
    ),
    Shortcut("5_matmul", "product(grad, transpose(right))", "product(grad, right)", "transposed"),
    Shortcut(
        "5_matmul",
        "left = contiguous(a), right = contiguous(b)",
        "left = a, right = b",
        "use their strides",
    ),
    Shortcut("6_loss", "scores - largest", "scores", "overflows"),
    Shortcut(
        "6_loss",
        "shifted - log(sum_to(exp(shifted), {rows, 1}))",
        "log(exp(shifted) / sum_to(exp(shifted), {rows, 1}))",
        "cannot undo",
    ),
    Shortcut("7_modules", "parameter->grad.reset();", "", "should be empty"),
    Shortcut(
        "7_modules",
        "start < samples.shape[0]",
        "start + batch <= samples.shape[0]",
        "last batch counts",
    ),
    Shortcut(
        "8_tiles",
        "std::vector<std::vector<float>> lefts;",
        "return product(a, b); std::vector<std::vector<float>> lefts;",
        "times as fast",
    ),
    Shortcut(
        "9_fusion",
        "formula(Dual(at, 1)).slope",
        "(formula(at + 1e-3F) - formula(at - 1e-3F)) / 2e-3F",
        "The gradient",
    ),
    Shortcut(
        "9_fusion",
        "return std::vector{leaving};",
        "return std::vector{leaving * scalar(1)};",
        "Each should make one",
    ),
    Shortcut(
        "10_recompute",
        "const Array input = x->value;",
        "return layer(x); const Array input = x->value;",
        "one entry",
    ),
    Shortcut(
        "10_recompute",
        "layer(leaf(input))->value, {x}, [layer, input]",
        "input, {x}, [layer, input]",
        "The result",
    ),
    Shortcut(
        "10_recompute",
        "{x}, [layer, input]",
        "{x}, [layer, input, kept = layer(x)]",
        "should run twice",
    ),
    Shortcut(
        "10_recompute",
        'return record("checkpoint", layer(leaf(input))->value, {x}, [layer, input]',
        'auto y = layer(leaf(input)); return record("checkpoint", y->value, {x}, [layer, input, y]',
        "whole tape alive",
    ),
]
