#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/loss.h>
#include <spoolgrad/ops/operators.h>

#include "core/src/log.h"
#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/kernels/loss.h"
#include "ops/src/layers/softmax.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::NllLoss;

int64_t class_dim(const Tensor& input) { return input.dim() == 1 ? 0 : 1; }

/// One per sample: the input's sizes without the classes.
Dims sample_sizes(const Tensor& input) {
  Dims sizes = input.sizes();
  sizes.erase_at(class_dim(input));
  return sizes;
}

/// Checks all but the target's shape and dtype, and returns the kernel's arguments.
NllLoss describe_loss(NllLoss::Caller caller, const Tensor& input, const Tensor& target,
                      const Tensor& weight, int64_t reduction, int64_t ignore_index) {
  const char* name = NllLoss::name_of(caller);
  common_device(name, {input, target, weight.defined() ? weight : input});
  SPOOLGRAD_REQUIRE(input.dim() > 0, name,
                    "the input must be [classes] or [batch, classes, ...], not 0-dim");
  SPOOLGRAD_REQUIRE(input.is_floating_point(), name, "the input must be floating, not ",
                    input.dtype());
  SPOOLGRAD_REQUIRE(reduction >= Reduction::None && reduction <= Reduction::Sum, name, "reduction ",
                    reduction, " is not Reduction::None, Mean or Sum");
  const kernels::Axis axis(input.sizes(), class_dim(input));
  if (weight.defined()) {
    SPOOLGRAD_REQUIRE(weight.sizes() == axis.length, name, "the weight ", weight.sizes(),
                      " must have one number for each of the ", axis.length, " classes");
    SPOOLGRAD_REQUIRE(weight.dtype() == input.dtype(), name, "the weight is ", weight.dtype(),
                      " but the input is ", input.dtype(), "; convert one with to()");
  }
  return {axis, ignore_index, static_cast<Reduction::Reduction>(reduction), caller,
          compute_dtype(input.dtype())};
}

void check_labels(const char* name, const Tensor& input, const Tensor& labels,
                  const Tensor& weight) {
  const Dims expected = sample_sizes(input);
  const bool is_single = input.dim() == 1 && labels.sizes() == 1;
  SPOOLGRAD_REQUIRE(labels.sizes() == expected || is_single, name, "the input ", input.sizes(),
                    " needs labels of shape ", IntArrayRef(expected), ", not ", labels.sizes());
  SPOOLGRAD_REQUIRE(labels.dtype() == kInt64 || labels.dtype() == kUInt8, name,
                    "labels must be int64 or uint8, not ", labels.dtype(),
                    "; convert them with to(kInt64)");
  SPOOLGRAD_REQUIRE(!weight.defined() || !is_recorded({weight}), name,
                    "with labels, the weight cannot require grad; detach() it");
}

constexpr Op kNllLoss{
    "nll_loss", "x", "y = −Σ x[label] / n", "∇x = −∇y / n at each label, else 0",
    "n counts the labels of a mean, and is otherwise 1. Class weights scale the terms."};
constexpr Op kNllLossBackward{
    "nll_loss_backward", "x", "y = −x / n at each label, else 0", "∇x = nll_loss(∇y)",
    "This is the derivative of nll_loss, recorded for a second derivative."};

/// The loss is linear in the log-probabilities, so its derivative is its transpose, whose
/// derivative is the loss again.
template <bool kTransposed>
struct LabelLoss {
  static constexpr const Op& op = kTransposed ? kNllLossBackward : kNllLoss;
  static constexpr Saves saves = kSecond | kThird;
  static constexpr size_t tape_inputs = 1;
  NllLoss kernel;
  SPOOLGRAD_ATTRIBUTES(kernel.reduction, kernel.ignore_index)

  Tensor forward(const Tensor& x, const Tensor& labels, const Tensor& weight,
                 IntArrayRef sizes) const {
    using Kernel = std::conditional_t<kTransposed, kernels::NllLossBackward, NllLoss>;
    Tensor y = make_tensor(op.name, sizes, kernel.dtype, x.device());
    launch(op.name, x.device(), Kernel{kernel},
           {writes(y), reads(row_major(x)), reads(row_major(labels)), reads(row_major(weight))});
    return y;
  }
  Tensor backward(Step& step) const {
    return run(LabelLoss<!kTransposed>{kernel}, step.grad(), step.saved(0), step.saved(1),
               step.input().sizes);
  }
};

/// The loss, in the kernel's dtype.
Tensor label_loss(const NllLoss& kernel, const Tensor& log_probs, const Tensor& labels,
                  const Tensor& weight) {
  const Dims sizes = kernel.reduction == Reduction::None ? sample_sizes(log_probs) : Dims();
  return run(LabelLoss<false>{kernel}, log_probs, labels.to(kInt64),
             weight.defined() ? weight.to(kernel.dtype) : weight, sizes);
}

/// label_loss() for a sum or mean with no weights, the usual case. Its entry leads straight to the
/// logits, so backward needs one kernel and skips the entry of the log-softmax.
struct CrossEntropy {
  static constexpr Op op{"cross_entropy", "x", "y = −Σ log p[label] / n,  p = softmax x",
                         "∇x = ∇y · (p − one_hot(label)) / n",
                         "n counts the labels of a mean, and is 1 for a sum."};
  static constexpr Saves saves = kSecond | kThird;
  static constexpr size_t tape_inputs = 1;
  NllLoss kernel;
  SPOOLGRAD_ATTRIBUTES(kernel.reduction, kernel.ignore_index)

  Tensor forward(const Tensor& x, const Tensor& log_probs, const Tensor& labels) const {
    Tensor loss = make_tensor(op.name, {}, kernel.dtype, x.device());
    launch("nll_loss", x.device(), kernel,
           {writes(loss), reads(log_probs), reads(row_major(labels)), Operand()});
    return loss;
  }
  Tensor backward(const Tensor& grad, const Tensor& log_probs, const Tensor& labels) const {
    const Tensor of_logs = run(LabelLoss<true>{kernel}, grad, labels, Tensor(), log_probs.sizes());
    return of_logs - log_probs.exp() * of_logs.sum(class_dim(log_probs), true);
  }
  Tensor fused_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& labels) const {
    const char* name = "cross_entropy_backward";
    Tensor result = make_tensor(name, log_probs.sizes(), kernel.dtype, grad.device());
    launch(name, grad.device(), kernels::CrossEntropyBackward{kernel},
           {writes(result), reads(grad), reads(row_major(labels)), reads(log_probs)});
    return result;
  }
};

/// `terms * weights`, in which 0 * -inf is 0: a class that has no weight may be masked.
Tensor weighted(const Tensor& terms, Input weights) {
  return apply<formulas::Weighted>({terms, weights});
}

/// The terms of each sample, times the weights of their classes if there are any.
Tensor with_class_weights(const Tensor& terms, const Tensor& weight) {
  if (!weight.defined()) return terms;
  Dims sizes(terms.dim(), 1);
  sizes[class_dim(terms)] = weight.numel();
  return weighted(terms, weight.reshape(sizes));
}

/// What label_loss() would be if every label were spread evenly over the classes.
Tensor uniform_loss(const NllLoss& kernel, const Tensor& log_probs, const Tensor& target,
                    const Tensor& weight) {
  const Tensor labels = target.to(kInt64).reshape(sample_sizes(log_probs));
  const Tensor ignored = labels == kernel.ignore_index;
  Tensor losses =
      -with_class_weights(log_probs, weight).mean(class_dim(log_probs)).masked_fill(ignored, 0);
  if (kernel.reduction == Reduction::None) return losses;
  if (kernel.reduction == Reduction::Sum) return losses.sum();
  // The quotient of two means, since the sum of the losses may overflow.
  if (!weight.defined()) return losses.mean() / (~ignored).mean(kernel.dtype);
  // Map ignored labels to an extra class of weight 0.
  const Tensor classes = labels.masked_fill(ignored, kernel.axis.length).flatten();
  return losses.mean() /
         constant_pad_nd(weight, {0, 1}).index_select(0, classes).mean(kernel.dtype);
}

Tensor probability_loss(const NllLoss& kernel, const Tensor& logits, const Tensor& target,
                        const Tensor& weight, double smoothing) {
  SPOOLGRAD_REQUIRE(target.is_floating_point(), "cross_entropy", "a target with the input's shape ",
                    logits.sizes(), " holds probabilities, so it must be floating, not ",
                    target.dtype(), "; labels have the shape ", IntArrayRef(sample_sizes(logits)));
  SPOOLGRAD_REQUIRE(kernel.ignore_index < 0, "cross_entropy", "ignore_index ", kernel.ignore_index,
                    " needs labels as the target, not probabilities");
  const Tensor smoothed = smoothing == 0 ? target
                                         : target * (1 - smoothing) +
                                               smoothing / static_cast<double>(kernel.axis.length);
  const Tensor log_probs = logits.to(kernel.dtype).log_softmax(class_dim(logits));
  Tensor losses = -with_class_weights(weighted(log_probs, smoothed), weight).sum(class_dim(logits));
  if (kernel.reduction == Reduction::Sum) losses = losses.sum();
  // With no classes there are no samples either.
  if (kernel.reduction == Reduction::Mean)
    losses = logits.numel() > 0 ? losses.mean() : losses.sum() / 0;
  return losses.to(promoteTypes(logits.dtype(), target.dtype()));
}

}  // namespace
}  // namespace detail

using kernels::NllLoss;

Tensor nll_loss_nd(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                   int64_t reduction, int64_t ignore_index) {
  if (const Autocast cast{kWiden}) {
    return nll_loss_nd(cast(self), target, cast(weight), reduction, ignore_index);
  }
  const Tensor weights = weight.value_or(Tensor());
  const NllLoss kernel =
      detail::describe_loss(NllLoss::kNllLoss, self, target, weights, reduction, ignore_index);
  detail::check_labels("nll_loss", self, target, weights);
  return detail::label_loss(kernel, self.to(kernel.dtype), target, weights).to(self.dtype());
}

Tensor nll_loss(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                int64_t reduction, int64_t ignore_index) {
  SPOOLGRAD_REQUIRE(self.impl("nll_loss").sizes.size() <= 2, "nll_loss", "the input ", self.sizes(),
                    " has more than two dimensions; use nll_loss_nd");
  return nll_loss_nd(self, target, weight, reduction, ignore_index);
}
SPOOLGRAD_UNCAST_OUT(nll_loss,
                     (const Tensor& target, const optional<Tensor>& weight, int64_t reduction,
                      int64_t ignore_index),
                     (target, weight, reduction, ignore_index))

Tensor cross_entropy_loss(const Tensor& self, const Tensor& target,
                          const std::optional<Tensor>& weight, int64_t reduction,
                          int64_t ignore_index, double label_smoothing) {
  if (const Autocast cast{kWiden}) {
    return cross_entropy_loss(cast(self), cast(target), cast(weight), reduction, ignore_index,
                              label_smoothing);
  }
  const Tensor weights = weight.value_or(Tensor());
  const NllLoss kernel =
      detail::describe_loss(NllLoss::kCrossEntropy, self, target, weights, reduction, ignore_index);
  SPOOLGRAD_REQUIRE(label_smoothing >= 0 && label_smoothing <= 1, "cross_entropy",
                    "label_smoothing must be from 0 to 1, not ", label_smoothing);
  if (detail::is_result_of_softmax(self)) {
    detail::warn_of_mistake(
        "cross_entropy",
        "the input came from softmax, but this loss applies softmax itself, so the model learns "
        "slowly and the loss stays high; pass the scores from before the softmax");
  }
  if (target.is_same_size(self))
    return detail::probability_loss(kernel, self, target, weights, label_smoothing);

  detail::check_labels("cross_entropy", self, target, weights);
  const Tensor log_probs = self.log_softmax(detail::class_dim(self), kernel.dtype);
  const bool is_usual = !weights.defined() && reduction != Reduction::None;
  Tensor loss = is_usual ? run(detail::CrossEntropy{kernel}, self, log_probs, target.to(kInt64))
                         : detail::label_loss(kernel, log_probs, target, weights);
  if (label_smoothing > 0) {
    loss = detail::weighted(loss, Scalar(1 - label_smoothing)) +
           detail::uniform_loss(kernel, log_probs, target, weights) * label_smoothing;
  }
  return loss.to(self.dtype());
}

}  // namespace spoolgrad
