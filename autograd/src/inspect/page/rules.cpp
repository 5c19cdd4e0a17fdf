#include "autograd/src/inspect/page/rules.h"

#include <algorithm>
#include <string>

namespace spoolgrad::detail {
namespace {

constexpr const char* kLossOfEach = "One loss for each element. A mean or sum is a later entry.";
constexpr const char* kView = "A view shares its input's memory: nothing is copied.";
constexpr const char* kTie = "In a tie, each gets half.";
constexpr const char* kBound = "On a bound, x gets nothing, or half if the bound is a tensor.";
constexpr const char* kFreedom = "n is the number of terms, less the correction.";
constexpr const char* kRepeatedIndex = "Where an index repeats, its gradients add up.";
constexpr const char* kRecordedDerivative =
    "This is the operation's derivative, recorded for a second derivative.";
constexpr const char* kNormalized = "z = (x − mean(x)) / σ,  σ = √(var(x) + ε)\ny = z · w + b";
constexpr const char* kNormalizedBackward =
    "∇x = (g − mean(g) − z · mean(g · z)) / σ,  g = ∇y · w\n∇w = Σ ∇y · z\n∇b = Σ ∇y";
constexpr const char* kRecurrentInputs = "x h₀ c₀ W U b d P";
constexpr const char* kThroughTime =
    "∇x = ∇sₜ W, at each time\n∇h₀ = ∇s₁ U, and what the cell passes straight on\n"
    "∇W = Σₜ ∇sₜᵀ xₜ\n∇U = Σₜ ∇sₜᵀ hₜ₋₁\n∇b = Σₜ ∇sₜ\n∇d = Σₜ ∇sₜ";
constexpr const char* kWholeSequence =
    "One entry stands for all times. Backward walks from the last to the first, and finds ∇sₜ by "
    "the chain rule through the cell.";

// A table reads better than one argument to a line.
// clang-format off
constexpr DerivativeRule kRules[] = {
    // Arithmetic
    {"add", "a b α", "y = a + α · b", "∇a = ∇y\n∇b = α · ∇y"},
    {"sub", "a b α", "y = a − α · b", "∇a = ∇y\n∇b = −α · ∇y"},
    {"mul", "a b", "y = a · b", "∇a = ∇y · b\n∇b = ∇y · a"},
    {"div", "a b", "y = a / b", "∇a = ∇y / b\n∇b = −∇y · a / b²",
     "With a rounding mode, y is a staircase and both are 0."},
    {"fmod", "a b", "y = a − b · trunc(a / b)", "∇a = ∇y\n∇b = −∇y · trunc(a / b)"},
    {"remainder", "a b", "y = a − b · floor(a / b)", "∇a = ∇y\n∇b = −∇y · floor(a / b)"},
    {"pow", "a b", "y = a ^ b", "∇a = ∇y · b · a ^ (b − 1)\n∇b = ∇y · y · log a"},
    {"pow/1", "x", "y = x ^ n", "∇x = ∇y · n · x ^ (n − 1)",
     "n is 2, 3, ½, −½ or −1. These have formulas of their own, so n is not an input."},
    {"lerp", "a b w", "y = a + w · (b − a)", "∇a = ∇y · (1 − w)\n∇b = ∇y · w\n∇w = ∇y · (b − a)"},
    {"addcmul", "a b c v", "y = a + v · b · c", "∇a = ∇y\n∇b = ∇y · v · c\n∇c = ∇y · v · b"},
    {"addcdiv", "a b c v", "y = a + v · b / c", "∇a = ∇y\n∇b = ∇y · v / c\n∇c = −∇y · v · b / c²"},
    {"neg", "x", "y = −x", "∇x = −∇y"},
    {"square", "x", "y = x²", "∇x = ∇y · 2x"},
    {"abs", "x", "y = |x|", "∇x = ∇y · sgn x"},
    {"reciprocal", "x", "y = 1 / x", "∇x = −∇y · y²"},
    {"sqrt", "x", "y = √x", "∇x = ∇y / (2y)"},
    {"rsqrt", "x", "y = 1 / √x", "∇x = −∇y · y³ / 2"},

    // Elementary functions
    {"exp", "x", "y = exp x", "∇x = ∇y · y"},
    {"expm1", "x", "y = exp(x) − 1", "∇x = ∇y · (y + 1)"},
    {"log", "x", "y = log x", "∇x = ∇y / x"},
    {"log1p", "x", "y = log(1 + x)", "∇x = ∇y / (1 + x)"},
    {"log2", "x", "y = log₂ x", "∇x = ∇y / (x · log 2)"},
    {"log10", "x", "y = log₁₀ x", "∇x = ∇y / (x · log 10)"},
    {"sin", "x", "y = sin x", "∇x = ∇y · cos x"},
    {"cos", "x", "y = cos x", "∇x = −∇y · sin x"},
    {"tan", "x", "y = tan x", "∇x = ∇y · (1 + y²)"},
    {"asin", "x", "y = asin x", "∇x = ∇y / √(1 − x²)"},
    {"acos", "x", "y = acos x", "∇x = −∇y / √(1 − x²)"},
    {"atan", "x", "y = atan x", "∇x = ∇y / (1 + x²)"},
    {"atan2", "a b", "y = atan2(a, b)", "∇a = ∇y · b / (a² + b²)\n∇b = −∇y · a / (a² + b²)"},
    {"tanh", "x", "y = tanh x", "∇x = ∇y · (1 − y²)"},
    {"atanh", "x", "y = atanh x", "∇x = ∇y / (1 − x²)"},
    {"erf", "x", "y = erf x", "∇x = ∇y · exp(−x²) · 2 / √π"},

    // Complex numbers
    {"conj", "x", "y = conj x", "∇x = conj ∇y"},
    {"real", "x", "y = the real part of x", "∇x = ∇y + 0i", kView},
    {"imag", "x", "y = the imaginary part of x", "∇x = i · ∇y", kView},
    {"complex", "a b", "y = a + b · i", "∇a = real ∇y\n∇b = imag ∇y"},
    {"view_as_real", "x", "y = (real x, imag x)", "∇x = view_as_complex(∇y)", kView},
    {"view_as_complex", "x", "y = x[…, 0] + x[…, 1] · i", "∇x = view_as_real(∇y)", kView},
    {"angle/2", "im re", "y = atan2(im, re)",
     "∇im = ∇y · re / (re² + im²)\n∇re = −∇y · im / (re² + im²)"},
    {"sgn", "x", "y = x / |x|", "∇x = (∇y − y² · conj ∇y) / (2|x|)", "For a real x this is 0."},

    // Activations
    {"relu", "x", "y = max(x, 0)", "∇x = ∇y where x > 0, else 0"},
    {"leaky_relu", "x s", "y = x where x > 0, else s · x", "∇x = ∇y where x > 0, else s · ∇y"},
    {"elu", "x α r", "y = x where x > 0, else α · (exp(r · x) − 1)",
     "∇x = ∇y where x > 0, else ∇y · α · r · exp(r · x)"},
    {"elu/2", "x s", "y = s · x", "∇x = ∇y · s", "This is the scale. x is the unscaled elu."},
    {"sigmoid", "x", "y = 1 / (1 + exp(−x))", "∇x = ∇y · y · (1 − y)"},
    {"silu", "x", "y = x · s,  s = sigmoid x", "∇x = ∇y · s · (1 + x · (1 − s))"},
    {"gelu", "x", "y = x · Φ(x)", "∇x = ∇y · (Φ(x) + x · Φ′(x))",
     "Φ is the normal distribution function, or its approximation by tanh."},
    {"softplus", "x β limit", "y = log(1 + exp(β · x)) / β", "∇x = ∇y · sigmoid(β · x)",
     "Where β · x is above the limit, y is x."},
    {"dropout feature_dropout", "x kept scale", "y = x · kept · scale", "∇x = ∇y · kept · scale",
     "Backward uses the same random choice as forward."},
    {"softmax", "x", "y = exp(x) / Σ exp(x)", "∇x = y · (∇y − Σ ∇y · y)",
     "The sums run along one dimension."},
    {"log_softmax", "x", "y = x − log Σ exp(x)", "∇x = ∇y − exp(y) · Σ ∇y",
     "The sums run along one dimension."},

    // Choices
    {"maximum", "a b", "y = max(a, b)",
     "∇a = ∇y where a > b, else 0\n∇b = ∇y where b > a, else 0", kTie},
    {"minimum", "a b", "y = min(a, b)",
     "∇a = ∇y where a < b, else 0\n∇b = ∇y where b < a, else 0", kTie},
    {"clamp_min", "x low", "y = max(x, low)",
     "∇x = ∇y where x > low, else 0\n∇low = ∇y where x < low, else 0", kBound},
    {"clamp_max", "x high", "y = min(x, high)",
     "∇x = ∇y where x < high, else 0\n∇high = ∇y where x > high, else 0", kBound},
    {"clamp", "x low high", "y = min(max(x, low), high)",
     "∇x = ∇y where low < x < high, else 0\n∇low = ∇y where x < low, else 0\n"
     "∇high = ∇y where x > high, else 0", kBound},
    {"where", "mask a b", "y = a where mask, else b",
     "∇a = ∇y where mask, else 0\n∇b = 0 where mask, else ∇y"},
    {"masked_fill", "mask v x", "y = v where mask, else x",
     "∇x = 0 where mask, else ∇y\n∇v = Σ ∇y where mask"},
    {"nan_to_num", "x nan high low", "y = x where it is finite, else nan, high or low",
     "∇x = ∇y where x is finite, else 0"},

    // Results that a small change of the input does not move
    {"sign floor ceil round trunc angle", "x", "y = {}(x)", "∇x = 0",
     "A staircase is flat between its steps."},
    {"round/3", "x up down", "y = round(x · up / down) · down / up", "∇x = 0",
     "A staircase is flat between its steps."},
    {"eq ne lt le gt ge logical_and logical_or logical_xor logical_not", "a b",
     "y = 1 where {} holds, else 0", "∇a = 0\n∇b = 0"},
    {"fill zero", "x v", "y = v everywhere", "∇x = 0\n∇v = Σ ∇y", "What x held is gone."},
    {"normal uniform bernoulli random", "", "y = random numbers", "Every input gets 0."},

    // Reductions
    {"sum sum_to_size", "x", "y = Σ x", "∇x = ∇y, for every term"},
    {"mean", "x", "y = Σ x / n", "∇x = ∇y / n, for every term", "Each mean has n terms."},
    {"sum_of_squares", "x", "y = Σ x² / n", "∇x = ∇y · 2x / n", "x has n elements."},
    {"norm", "x", "y = (Σ |x| ^ p) ^ (1 / p)", "∇x = ∇y · sgn x · (|x| / y) ^ (p − 1)",
     "For p = 2 that is ∇y · x / y. Where y is 0, ∇x is 0."},
    {"var", "x", "y = Σ (x − mean(x))² / n", "∇x = ∇y · 2(x − mean(x)) / n", kFreedom},
    {"std", "x", "y = √(Σ (x − mean(x))² / n)", "∇x = ∇y · (x − mean(x)) / (n · y)", kFreedom},
    {"logsumexp", "x", "y = log Σ exp(x)", "∇x = ∇y · exp(x − y)"},
    {"prod", "x", "y = Π x", "∇x = ∇y · the product of the other factors"},
    {"cumsum", "x", "y[i] = x[0] + … + x[i]", "∇x[i] = ∇y[i] + … + ∇y[last]"},
    {"cumprod", "x", "y[i] = x[0] · … · x[i]",
     "∇x[i] = (∇y[i] · y[i] + … + ∇y[last] · y[last]) / x[i]",
     "x[i] cancels, so it may be 0."},
    {"amax amin max min", "x", "y = {}(x)", "∇x = ∇y for the element that was chosen, else 0",
     "Tied elements share it, unless the operation returns an index."},
    {"sort topk", "x", "y = x[order]", "∇x = 0, then ∇x[order] = ∇y"},

    // Products
    {"matmul mm bmm einsum", "A B", "y = A B", "∇A = ∇y Bᵀ\n∇B = Aᵀ ∇y"},
    {"mv", "A x", "y = A x", "∇A = ∇y xᵀ\n∇x = Aᵀ ∇y"},
    {"dot", "a b", "y = Σ a · b", "∇a = ∇y · b\n∇b = ∇y · a"},
    {"addmm", "A B C", "y = beta · C + alpha · A B",
     "∇A = alpha · ∇y Bᵀ\n∇B = alpha · Aᵀ ∇y\n∇C = beta · ∇y"},
    {"linear", "x W b", "y = x Wᵀ + b", "∇x = ∇y W\n∇W = ∇yᵀ x\n∇b = Σ ∇y, over the rows"},
    {"cross", "a b", "y = a × b", "∇a = b × ∇y\n∇b = ∇y × a"},
    {"linalg_solve", "A B", "y = A⁻¹ B", "∇A = −A⁻ᵀ ∇y yᵀ\n∇B = A⁻ᵀ ∇y"},
    {"conv1d conv2d", "x W b", "y[p] = Σₖ x[p + k] · W[k] + b",
     "∇x[q] = Σₖ ∇y[q − k] · W[k]\n∇W[k] = Σₚ ∇y[p] · x[p + k]\n∇b = Σₚ ∇y[p]",
     "Shown for one channel and a stride of 1. A recorded backward pass uses this name for all "
     "three sums."},
    {"conv_transpose1d conv_transpose2d", "x W b", "y[q] = Σₖ x[q − k] · W[k] + b",
     "∇x[p] = Σₖ ∇y[p + k] · W[k]\n∇W[k] = Σₚ ∇y[p + k] · x[p]\n∇b = Σₚ ∇y[p]",
     "Shown for one channel and a stride of 1. A recorded backward pass uses this name for all "
     "three sums."},

    // Views and copies
    {"view reshape flatten unflatten squeeze unsqueeze", "x", "y = x in another shape",
     "∇x = ∇y in the shape of x"},
    {"t transpose mT", "x", "y = x with two dimensions swapped", "∇x = ∇y, swapped back", kView},
    {"permute numpy_T", "x", "y = x with its dimensions reordered", "∇x = ∇y in the order of x",
     kView},
    {"expand", "x", "y = x, repeated", "∇x = Σ ∇y, over the repeats", kView},
    {"select slice narrow diagonal", "x", "y = x[part]", "∇x = 0, then ∇x[part] = ∇y", kView},
    {"split chunk unbind", "x", "y = the pieces of x", "∇x = the gradients of the pieces, joined",
     "A piece that was not used has zeros."},
    {"as_strided unfold", "x base", "y = the memory of x, at other strides",
     "∇x = Σ ∇y, over the elements of y that lie on each\n∇base = the same, outside x", kView},
    {"write_through_view", "x v", "y = x, then y[part] = v",
     "∇x = ∇y, then ∇x[part] = 0\n∇v = ∇y[part]",
     "A view of x was changed in place, so x has a new history."},
    {"clone contiguous to", "x", "y = a copy of x", "∇x = ∇y",
     "The gradient takes the dtype and device of x."},
    {"copy", "x v", "y = v", "∇x = 0\n∇v = ∇y", "What x held is gone."},
    {"cat stack", "", "y = the inputs, joined", "Each input gets its own part of ∇y."},
    {"repeat repeat_interleave", "x", "y = x, written out in full", "∇x = ∇y in the shape of x",
     "x is an expanded view, and its entry sums over the repeats."},
    {"flip", "x", "y = x, reversed", "∇x = ∇y, reversed"},
    {"roll", "x", "y = x, rolled", "∇x = ∇y, rolled back"},
    {"tril triu", "x", "y = {}(x)", "∇x = {}(∇y)", "The other triangle is 0."},
    {"constant_pad_nd", "x", "y = x with a constant border", "∇x = ∇y without the border"},
    {"pad upsample_nearest1d upsample_nearest2d", "x", "y = copies of the elements of x",
     "∇x = Σ ∇y, over the copies of each",
     "In a recorded backward pass, the two lines may change places."},
    {"checkpoint", "", "y = the inputs, unchanged", "Each input gets the gradient of its result.",
     "The entries inside the checkpoint saved nothing. Backward runs them again at this point."},

    // Indexing
    {"index index_select gather masked_select", "x", "y = x[indices]",
     "∇x = 0, then ∇x[indices] += ∇y", kRepeatedIndex},
    {"embedding", "W", "y = W[indices]", "∇W = 0, then ∇W[indices] += ∇y", kRepeatedIndex},
    {"scatter", "x v", "y = x, then y[indices] = v",
     "∇x = ∇y, then ∇x[indices] = 0\n∇v = ∇y[indices]"},
    {"index_put", "x v", "y = x, then y[indices] = v",
     "∇x = ∇y, then ∇x[indices] = 0\n∇v = ∇y[indices]",
     "With accumulate, v is added and ∇x is ∇y."},
    {"index/2 index_select/2 gather/2 masked_select/2 embedding/2 repeat_interleave/2", "x v",
     "y = x, then y[indices] += v", "∇x = ∇y\n∇v = ∇y[indices]", kRecordedDerivative},
    {"scatter/1 index_put/1 index_add/1 scatter_add/1", "x", "y = x[indices]",
     "∇x = 0, then ∇x[indices] += ∇y", kRecordedDerivative},
    {"index_add scatter_add", "x v", "y = x, then y[indices] += v", "∇x = ∇y\n∇v = ∇y[indices]"},

    // Layers
    {"max_pool1d max_pool2d max_pool1d_with_indices max_pool2d_with_indices", "x",
     "y = the largest of each window", "∇x = Σ ∇y, over the windows that chose the element"},
    {"avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d", "x",
     "y = the mean of each window", "∇x = Σ ∇y / n, over the windows that hold the element",
     "A window has n elements. In a recorded backward pass, the two lines may change places."},
    {"layer_norm", "x w b", kNormalized, kNormalizedBackward,
     "Means run over the last dimensions."},
    {"batch_norm", "x w b", kNormalized, kNormalizedBackward,
     "Means run over a channel in the whole batch. With running statistics, ∇x is g / σ."},
    {"instance_norm", "x w b", kNormalized, kNormalizedBackward,
     "Means run over one channel of one sample. With running statistics, ∇x is g / σ."},
    {"group_norm", "x w b", kNormalized, kNormalizedBackward,
     "Means run over a group of channels in one sample."},
    {"rms_norm", "x w", "z = x / σ,  σ = √(mean(x²) + ε)\ny = z · w",
     "∇x = (g − z · mean(g · z)) / σ,  g = ∇y · w\n∇w = Σ ∇y · z"},
    {"scaled_dot_product_attention multi_head_attention", "Q K V mask padding",
     "S = s · Q Kᵀ + mask,  P = softmax S\ny = P V",
     "∇P = ∇y Vᵀ,  ∇S = P · (∇P − Σ ∇P · P)\n"
     "so ∇Q = s · ∇S K,  ∇K = s · ∇Sᵀ Q\nand ∇V = Pᵀ ∇y\n∇mask = ∇S",
     "s is the scale. In self-attention, the first input may hold Q, K and V, stacked."},
    {"RNN RNNCell", kRecurrentInputs, "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d\nhₜ = tanh sₜ, or relu sₜ",
     kThroughTime, kWholeSequence},
    {"LSTM LSTMCell", kRecurrentInputs,
     "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d, for the gates i, f, g, o\n"
     "cₜ = f · cₜ₋₁ + i · g\nhₜ = o · tanh cₜ",
     kThroughTime, kWholeSequence},
    {"GRU GRUCell", kRecurrentInputs,
     "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d, for the gates r, z, n\nhₜ = (1 − z) · n + z · hₜ₋₁",
     kThroughTime,
     "One entry stands for all times, and backward walks from the last to the first. In the gate "
     "n, the terms of U and d are scaled by r, forward and backward."},

    // Losses
    {"mse_loss", "x t", "y = (x − t)²", "∇x = ∇y · 2(x − t)\n∇t = ∇y · 2(t − x)", kLossOfEach},
    {"l1_loss", "x t", "y = |x − t|", "∇x = ∇y · sgn(x − t)\n∇t = ∇y · sgn(t − x)", kLossOfEach},
    {"smooth_l1_loss", "x t β", "y = e² / (2β) where |e| < β, else |e| − β / 2,  e = x − t",
     "∇x = ∇y · clamp(e / β, −1, 1)\n∇t = −∇y · clamp(e / β, −1, 1)", kLossOfEach},
    {"huber_loss", "x t δ", "y = e² / 2 where |e| < δ, else δ · (|e| − δ / 2),  e = x − t",
     "∇x = ∇y · clamp(e, −δ, δ)\n∇t = −∇y · clamp(e, −δ, δ)", kLossOfEach},
    {"binary_cross_entropy", "x t", "y = −t · log x − (1 − t) · log(1 − x)",
     "∇x = ∇y · (x − t) / (x · (1 − x))\n∇t = ∇y · log((1 − x) / x)", kLossOfEach},
    {"binary_cross_entropy_with_logits", "x t w",
     "y = −w · t · log p − (1 − t) · log(1 − p),  p = sigmoid x",
     "∇x = ∇y · ((1 − t) · p − w · t · (1 − p))\n∇t = ∇y · (log(1 − p) − w · log p)\n"
     "∇w = −∇y · t · log p", kLossOfEach},
    {"kl_div", "x t", "y = t · (log t − x)", "∇x = −∇y · t\n∇t = ∇y · (log t + 1 − x)",
     "With log_target, the input is log t, and its gradient is t times as large."},
    {"nll_loss", "x", "y = −Σ x[label] / n", "∇x = −∇y / n at each label, else 0",
     "n counts the labels of a mean, and is otherwise 1. Class weights scale the terms."},
    {"nll_loss_backward", "x", "y = −x / n at each label, else 0", "∇x = nll_loss(∇y)",
     "This is the derivative of nll_loss, recorded for a second derivative."},
    {"cross_entropy", "x", "y = −Σ log p[label] / n,  p = softmax x",
     "∇x = ∇y · (p − one_hot(label)) / n", "n counts the labels of a mean, and is 1 for a sum."},
};
// clang-format on

const DerivativeRule* rule_named(std::string_view name) {
  for (const DerivativeRule& rule : kRules) {
    for (std::string_view rest = rule.operations; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find(' '));
      if (word == name) return &rule;
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
  }
  return nullptr;
}

}  // namespace

const DerivativeRule* find_derivative_rule(std::string_view operation, size_t inputs) {
  if (operation.ends_with('_')) operation.remove_suffix(1);
  std::string name(operation);
  const DerivativeRule* special = rule_named(name.append("/").append(std::to_string(inputs)));
  return special != nullptr ? special : rule_named(operation);
}

}  // namespace spoolgrad::detail
