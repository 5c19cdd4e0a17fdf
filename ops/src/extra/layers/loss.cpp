#include <spoolgrad/ops/activation.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/extra/loss.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/loss.h>

#include <numbers>

#include "core/src/layout.h"
#include "core/src/log.h"
#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/extra/layers/composed_loss.h"
#include "ops/src/index/take_put.h"

namespace spoolgrad {
namespace detail {

ComposedLoss::ComposedLoss(const char* name, Inputs operands, int64_t reduction)
    : name_(name),
      first_(*operands[0].tensor),
      reduction_(reduction),
      dtype_(promoted_dtype(name, operands)) {
  SPOOLGRAD_REQUIRE(reduction >= Reduction::None && reduction <= Reduction::Sum, name, "reduction ",
                    reduction, " is not Reduction::None, Mean or Sum");
  SPOOLGRAD_REQUIRE(!isComplexType(dtype_), name, "needs real numbers, not ", dtype_);
  if (!isFloatingType(dtype_)) dtype_ = get_default_dtype();
  dtype_ = autocast_result(kWiden, operands).value_or(dtype_);
}

Tensor ComposedLoss::operand(const Tensor& tensor) const {
  common_device(name_, {first_, tensor});
  SPOOLGRAD_REQUIRE(!tensor.is_complex(), name_, "needs real numbers, not ", tensor.dtype());
  return tensor.to(compute_dtype(dtype_));
}

Tensor ComposedLoss::target_for(const Tensor& input, const Tensor& target) const {
  Tensor converted = operand(target);
  if (input.is_same_size(target)) return converted;
  const Dims sizes = broadcast_sizes(name_, input.sizes(), target.sizes());
  warn(str(name_, ": the input ", input.sizes(), " and the target ", target.sizes(),
           " differ in shape, and are broadcast to ", IntArrayRef(sizes),
           "; give them one shape, with squeeze() or expand_as()"));
  return converted;
}

Tensor ComposedLoss::reduced(const Tensor& losses) const {
  if (reduction_ == Reduction::None) return losses.to(dtype_);
  return (reduction_ == Reduction::Mean ? losses.mean() : losses.sum()).to(dtype_);
}

void check_same_rank(const char* name, const Tensor& a, const Tensor& b, const Tensor& c) {
  const size_t rank = a.impl(name).sizes.size();
  SPOOLGRAD_REQUIRE(b.impl(name).sizes.size() == rank && c.impl(name).sizes.size() == rank, name,
                    a.sizes(), ", ", b.sizes(), " and ", c.sizes(),
                    " must have the same number of dimensions");
}

}  // namespace detail

namespace {

using detail::ComposedLoss;

void check_broadcast_of_three(const char* name, const Tensor& a, const Tensor& b, const Tensor& c) {
  detail::broadcast_sizes(name, detail::broadcast_sizes(name, a.sizes(), b.sizes()), c.sizes());
}

}  // namespace

Tensor nll_loss2d(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                  int64_t reduction, int64_t ignore_index) {
  SPOOLGRAD_REQUIRE(self.impl("nll_loss2d").sizes.size() == 4, "nll_loss2d", "the input is ",
                    self.sizes(), " but must be [batch, classes, height, width]; use nll_loss_nd");
  return nll_loss_nd(self, target, weight, reduction, ignore_index);
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, bool log_input, bool full,
                        double eps, int64_t reduction) {
  const ComposedLoss loss("poisson_nll_loss", {input, target}, reduction);
  const Tensor x = loss.operand(input), counts = loss.target_for(input, target);
  // A count of 0 is certain at a rate of 0, so there 0 * log(0) must be 0.
  Tensor losses;
  if (log_input) {
    losses = x.exp().sub(detail::apply<formulas::Weighted>({x, counts}));
  } else {
    const Tensor rates = x.add(eps);
    losses = x.sub(counts.mul(rates.where(rates.ne(0).logical_or(counts.ne(0)), 1).log()));
  }
  if (!full) return loss.reduced(losses);

  const Tensor is_small = counts.le(1);  // 0! and 1! are 1
  const Tensor n = counts.masked_fill(is_small, 1);
  const Tensor stirling = n.mul(n.log()).sub(n).add(n.mul(2 * std::numbers::pi).log(), 0.5);
  return loss.reduced(losses.add(stirling.masked_fill(is_small, 0)));
}

Tensor soft_margin_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  const ComposedLoss loss("soft_margin_loss", {self}, reduction);
  const Tensor x = loss.operand(self);
  return loss.reduced(log_sigmoid(x.mul(loss.target_for(self, target))).neg());
}

Tensor hinge_embedding_loss(const Tensor& self, const Tensor& target, double margin,
                            int64_t reduction) {
  const ComposedLoss loss("hinge_embedding_loss", {self}, reduction);
  const Tensor x = loss.operand(self), signs = loss.target_for(self, target);
  // As in PyTorch, any other target gets both terms.
  const Tensor shortfall = x.neg().add(margin).clamp_min(0);
  return loss.reduced(x.where(signs.ne(-1), 0).add(shortfall.where(signs.ne(1), 0)));
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin, int64_t reduction) {
  const char* name = "cosine_embedding_loss";
  const ComposedLoss loss(name, {input1, input2}, reduction);
  const Tensor signs = loss.operand(target);
  SPOOLGRAD_REQUIRE(
      target.dim() <= 1 && input1.dim() == target.dim() + 1 && input2.dim() == input1.dim(), name,
      "the inputs are ", input1.sizes(), " and ", input2.sizes(), " and the target ",
      target.sizes(), ", but they must be [batch, width] and [batch], or [width] and []");
  const detail::Dims sizes = detail::broadcast_sizes(name, input1.sizes(), input2.sizes());
  detail::broadcast_sizes(name, IntArrayRef(sizes).slice(0, target.dim()), target.sizes());

  const auto direction = [&](const Tensor& input) {
    const Tensor x = loss.operand(input).expand(sizes);
    // sqrt(sum(x^2) + 1e-12), through a norm, which does not overflow.
    return x.div(constant_pad_nd(x, {0, 1}, 1e-6).norm(2, -1, true));
  };
  const Tensor first = direction(input1);
  const Tensor cosines = first.mul(direction(input2)).sum(-1);
  const Tensor excess = cosines.sub(margin).clamp_min(0).where(signs.eq(-1), 0);
  return loss.reduced(cosines.neg().add(1).where(signs.eq(1), excess));
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin, int64_t reduction) {
  const char* name = "margin_ranking_loss";
  const ComposedLoss loss(name, {input1, input2, target}, reduction);
  check_broadcast_of_three(name, input1, input2, target);
  const Tensor first = loss.operand(input1);
  const Tensor lag = loss.operand(input2).sub(first);
  return loss.reduced(lag.mul(loss.operand(target)).add(margin).clamp_min(0));
}

Tensor multi_margin_loss(const Tensor& self, const Tensor& target, const Scalar& p,
                         const Scalar& margin, const std::optional<Tensor>& weight,
                         int64_t reduction) {
  const char* name = "multi_margin_loss";
  const ComposedLoss loss(name, {self}, reduction);
  detail::common_device(name, {self, target});
  SPOOLGRAD_REQUIRE(p.equal(1) || p.equal(2), name, "p is ", p, " but must be 1 or 2");
  SPOOLGRAD_REQUIRE(!margin.isComplex(), name, "the margin must be real, not ", margin);
  const int64_t batch = self.dim() == 2 ? self.size(0) : 1;
  const int64_t classes = self.dim() > 0 ? self.size(-1) : 1;
  SPOOLGRAD_REQUIRE(self.dim() <= 2 && classes > 0 && target.dim() <= 1 && target.numel() == batch,
                    name, "the input is ", self.sizes(), " and the target ", target.sizes(),
                    ", but they must be [batch, classes] and [batch], with at least one class");
  const Tensor labels = detail::as_indices(name, target).reshape({batch, 1});
  detail::require(name, labels.ge(0).logical_and(labels.lt(classes)),
                  str("each label must lie in [0, ", classes, ")"));

  const Tensor x = loss.operand(self).reshape({batch, classes});
  const Tensor is_label = labels.eq(arange(classes, labels.options()));
  const Tensor hinges =
      x.sub(x.gather(1, labels)).add(margin).masked_fill(is_label, 0).clamp_min(0);
  Tensor losses = (p.equal(2) ? hinges.square() : hinges).mean(1);
  if (weight && weight->defined()) {
    SPOOLGRAD_REQUIRE(weight->dim() <= 1 && weight->numel() == classes, name, "the weight is ",
                      weight->sizes(), " but there are ", classes, " classes");
    const Tensor weights = loss.operand(*weight).flatten().index_select(0, labels.flatten());
    losses = detail::apply<formulas::Weighted>({losses, weights});
  }
  return loss.reduced(losses.reshape(target.sizes()));
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin, double p, double eps, bool swap, int64_t reduction) {
  const char* name = "triplet_margin_loss";
  const ComposedLoss loss(name, {anchor, positive, negative}, reduction);
  detail::check_same_rank(name, anchor, positive, negative);
  check_broadcast_of_three(name, anchor, positive, negative);
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    const Tensor from = loss.operand(a);
    return pairwise_distance(from, loss.operand(b), p, eps);
  };
  return loss.reduced(detail::triplet_losses(anchor, positive, negative, distance, margin, swap));
}

}  // namespace spoolgrad
