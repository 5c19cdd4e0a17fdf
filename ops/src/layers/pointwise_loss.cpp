#include <spoolgrad/ops/pointwise_loss.h>

#include "autograd/src/engine/mistakes.h"
#include "core/src/log.h"
#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/kernels/probability_check.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace {

using detail::Input;

/// The mean of the squares. It is right even if a single square would overflow.
struct MeanSquare {
  static constexpr detail::Op op{"sum_of_squares", "x", "y = Σ x² / n", "∇x = ∇y · 2x / n",
                                 "x has n elements."};
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x, const char* loss) const {
    const ScalarType dtype = x.dtype();
    const auto count = static_cast<double>(x.numel());
    return detail::reduce(
        loss, x, {loss, x, {}, false},
        {detail::Fold::kSumOfSquares, dtype, dtype, dtype, detail::Term::kElement, count});
  }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    return x * (grad * (2 / static_cast<double>(x.numel())));
  }
};

/// What the losses share: the checks before their formula, and the reduction after it.
class PointwiseLoss {
 public:
  PointwiseLoss(const char* name, const Tensor& input, const Tensor& target, int64_t reduction)
      : name_(name),
        input_(input),
        target_(target),
        reduction_(reduction),
        dtype_(autocast_result(kWiden, {input, target})
                   .value_or(detail::promoted_dtype(name, {input, target}))) {
    SPOOLGRAD_REQUIRE(reduction >= Reduction::None && reduction <= Reduction::Sum, name,
                      "reduction ", reduction, " is not Reduction::None, Mean or Sum");
  }

  /// A weight of the elements, or an undefined tensor.
  Tensor checked_weight(const char* role, const std::optional<Tensor>& weight) const {
    if (!weight || !weight->defined()) return {};
    detail::common_device(name_, {input_, *weight});
    SPOOLGRAD_REQUIRE(detail::broadcasts_to(weight->sizes(), input_.sizes()), name_, "the ", role,
                      " ", weight->sizes(), " must broadcast to the input ", input_.sizes());
    SPOOLGRAD_REQUIRE(!weight->is_complex(), name_, "the ", role, " must be real, not ",
                      weight->dtype());
    return *weight;
  }

  /// The dtype of the losses until they are reduced.
  ScalarType compute_dtype() const {
    SPOOLGRAD_REQUIRE(isFloatingType(dtype_), name_, "needs floating numbers, but the input is ",
                      input_.dtype(), " and the target ", target_.dtype(),
                      "; convert them with to()");
    return detail::compute_dtype(dtype_);
  }

  /// The loss of each element.
  template <class Formula, class... Settings>
  Tensor each(const Settings&... settings) const {
    return detail::apply<Formula>({input_, target_, Input(settings)...}, {}, compute_dtype());
  }

  Tensor mean_squared_error() const {
    const ScalarType dtype = compute_dtype();
    if (input_.dim() > 0 && target_.dim() > 0) detail::common_device(name_, {input_, target_});
    warn_if_broadcast(detail::broadcast_sizes(name_, input_.sizes(), target_.sizes()));
    const Tensor errors = detail::apply<formulas::Sub>({input_, target_}, {}, dtype);
    return run(MeanSquare{}, errors, name_).to(dtype_);
  }

  Tensor reduced(Tensor losses, const Tensor& weight = {}) const {
    warn_if_broadcast(losses.sizes());
    if (weight.defined())
      losses = detail::apply<formulas::Weighted>({losses, weight.to(losses.dtype())});
    if (reduction_ == Reduction::Mean) losses = losses.mean();
    if (reduction_ == Reduction::Sum) losses = losses.sum();
    return losses.to(toRealValueType(dtype_));
  }

 private:
  void warn_if_broadcast(IntArrayRef sizes) const {
    if (input_.is_same_size(target_)) return;
    detail::warn(str(name_, ": the input ", input_.sizes(), " and the target ", target_.sizes(),
                     " differ in shape, and are broadcast to ", sizes,
                     "; give them one shape, with squeeze() or expand_as()"));
  }

  const char* name_;
  const Tensor& input_;
  const Tensor& target_;
  int64_t reduction_;
  ScalarType dtype_;
};

/// The target in the input's shape, if they differ in dimensions of size 1 alone.
Tensor shaped_like(const char* name, const Tensor& input, const Tensor& target) {
  detail::common_device(name, {input, target});
  if (target.is_same_size(input)) return target;
  SPOOLGRAD_REQUIRE(target.squeeze().is_same_size(input.squeeze()), name, "the input ",
                    input.sizes(), " and the target ", target.sizes(), " must have the same shape");
  return target.reshape(input.sizes());
}

void check_probabilities(const Tensor& input, const Tensor& target, ScalarType dtype) {
  if (input.numel() == 0) return;
  const NoGradGuard no_grad;
  detail::launch(
      "check_probabilities", input.device(), kernels::CheckProbabilities{input.numel(), dtype},
      {detail::reads(input.to(dtype).contiguous()), detail::reads(target.to(dtype).contiguous())});
}

}  // namespace

Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  const PointwiseLoss loss("mse_loss", self, target, reduction);
  if (reduction == Reduction::Mean) return loss.mean_squared_error();
  return loss.reduced(loss.each<formulas::MseLoss>());
}

Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  const PointwiseLoss loss("l1_loss", self, target, reduction);
  if (self.is_complex() || target.is_complex()) return loss.reduced((self - target).abs());
  return loss.reduced(loss.each<formulas::L1Loss>());
}

Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  const PointwiseLoss loss("smooth_l1_loss", self, target, reduction);
  SPOOLGRAD_REQUIRE(beta >= 0, "smooth_l1_loss", "beta must be 0 or more, not ", beta);
  return loss.reduced(beta == 0 ? loss.each<formulas::L1Loss>()
                                : loss.each<formulas::SmoothL1Loss>(Scalar(beta)));
}

Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction, double delta) {
  const PointwiseLoss loss("huber_loss", self, target, reduction);
  SPOOLGRAD_REQUIRE(delta > 0, "huber_loss", "delta must be positive, not ", delta);
  return loss.reduced(loss.each<formulas::HuberLoss>(Scalar(delta)));
}

Tensor binary_cross_entropy(const Tensor& self, const Tensor& target,
                            const std::optional<Tensor>& weight, int64_t reduction) {
  using Formula = formulas::BinaryCrossEntropy;
  const Tensor matched = shaped_like(Formula::op.name, self, target);
  SPOOLGRAD_REQUIRE(self.is_cpu() || !autocast_dtype(kCUDA), Formula::op.name,
                    "under autocast on a GPU its gradient can overflow 16 bits; drop the sigmoid ",
                    "and use binary_cross_entropy_with_logits, or `AutocastGuard off(nullopt);`");
  const PointwiseLoss loss(Formula::op.name, self, matched, reduction);
  const Tensor weights = loss.checked_weight("weight", weight);
  check_probabilities(self, matched, loss.compute_dtype());
  return loss.reduced(loss.each<Formula>(), weights);
}

Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                        const std::optional<Tensor>& weight,
                                        const std::optional<Tensor>& pos_weight,
                                        int64_t reduction) {
  using Formula = formulas::BinaryCrossEntropyWithLogits;
  const PointwiseLoss loss(Formula::op.name, self, target, reduction);
  const Tensor weights = loss.checked_weight("weight", weight);
  const Tensor of_yes = loss.checked_weight("pos_weight", pos_weight);
  const detail::Entry* origin = detail::origin_of(detail::history_of(self));
  if (origin != nullptr && origin->op == &detail::kElementwise<formulas::Sigmoid>) {
    detail::warn_of_mistake(
        Formula::op.name,
        "the input came from sigmoid, but this loss applies sigmoid itself; pass the scores from "
        "before the sigmoid");
  }
  return loss.reduced(of_yes.defined() ? loss.each<Formula>(of_yes) : loss.each<Formula>(Scalar(1)),
                      weights);
}

Tensor kl_div(const Tensor& self, const Tensor& target, int64_t reduction, bool log_target) {
  const PointwiseLoss loss("kl_div", self, target, reduction);
  return loss.reduced(log_target ? loss.each<formulas::KlDivOfLogs>()
                                 : loss.each<formulas::KlDiv>());
}

SPOOLGRAD_UNCAST_OUT(mse_loss, (const Tensor& target, int64_t reduction), (target, reduction))
SPOOLGRAD_UNCAST_OUT(smooth_l1_loss, (const Tensor& target, int64_t reduction, double beta),
                     (target, reduction, beta))
SPOOLGRAD_UNCAST_OUT(huber_loss, (const Tensor& target, int64_t reduction, double delta),
                     (target, reduction, delta))
SPOOLGRAD_UNCAST_OUT(binary_cross_entropy,
                     (const Tensor& target, const optional<Tensor>& weight, int64_t reduction),
                     (target, weight, reduction))
SPOOLGRAD_UNCAST_OUT(binary_cross_entropy_with_logits,
                     (const Tensor& target, const optional<Tensor>& weight,
                      const optional<Tensor>& pos_weight, int64_t reduction),
                     (target, weight, pos_weight, reduction))

}  // namespace spoolgrad
