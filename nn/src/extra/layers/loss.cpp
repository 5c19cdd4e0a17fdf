#include <spoolgrad/nn/extra/loss.h>
#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/extra/loss.h>
#include <spoolgrad/ops/pointwise_loss.h>

#include "core/src/layout.h"
#include "nn/src/functional/reduction_of.h"
#include "ops/src/extra/layers/composed_loss.h"

namespace spoolgrad::nn {
namespace functional {

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CTCLossFuncOptions& options) {
  return spoolgrad::ctc_loss(log_probs, targets, input_lengths, target_lengths, options.blank(),
                             reduction_of(options), options.zero_infinity());
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             const CosineEmbeddingLossFuncOptions& options) {
  return spoolgrad::cosine_embedding_loss(input1, input2, target, options.margin(),
                                          reduction_of(options));
}

Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                            const HingeEmbeddingLossFuncOptions& options) {
  return spoolgrad::hinge_embedding_loss(input, target, options.margin(), reduction_of(options));
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           const MarginRankingLossFuncOptions& options) {
  detail::check_same_rank("margin_ranking_loss", input1, input2, target);
  return spoolgrad::margin_ranking_loss(input1, input2, target, options.margin(),
                                        reduction_of(options));
}

Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                   const MultilabelSoftMarginLossFuncOptions& options) {
  const char* name = "multilabel_soft_margin_loss";
  const detail::ComposedLoss loss(name, {input, target}, reduction_of(options));
  SPOOLGRAD_REQUIRE(input.dim() > 0, name, "the input is [] but must be [..., classes]");
  const Tensor x = loss.operand(input), labels = loss.target_for(input, target);
  const detail::Dims sizes = detail::broadcast_sizes(name, x.sizes(), labels.sizes());
  const Tensor weight = options.weight().defined() ? loss.operand(options.weight()) : Tensor();
  SPOOLGRAD_REQUIRE(!weight.defined() || detail::broadcasts_to(weight.sizes(), sizes), name,
                    "the weight ", weight.sizes(), " must broadcast to the input ", input.sizes());
  const Tensor logits = x.expand(sizes);
  const Tensor each = spoolgrad::binary_cross_entropy_with_logits(logits, labels.expand(sizes),
                                                                  weight, {}, Reduction::None);
  return loss.reduced(each.mean(-1));
}

Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                         const MultiMarginLossFuncOptions& options) {
  return spoolgrad::multi_margin_loss(input, target, options.p(), options.margin(),
                                      options.weight(), reduction_of(options));
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNLLLossFuncOptions& options) {
  return spoolgrad::poisson_nll_loss(input, target, options.log_input(), options.full(),
                                     options.eps(), reduction_of(options));
}

Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                        const SoftMarginLossFuncOptions& options) {
  return spoolgrad::soft_margin_loss(input, target, reduction_of(options));
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossFuncOptions& options) {
  return spoolgrad::triplet_margin_loss(anchor, positive, negative, options.margin(), options.p(),
                                        options.eps(), options.swap(), reduction_of(options));
}

Tensor triplet_margin_with_distance_loss(const Tensor& anchor, const Tensor& positive,
                                         const Tensor& negative,
                                         const TripletMarginWithDistanceLossFuncOptions& options) {
  const char* name = "triplet_margin_with_distance_loss";
  const auto& chosen = options.distance_function();
  SPOOLGRAD_REQUIRE(!chosen || *chosen, name, "distance_function is empty; set it, or use nullopt");
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    Tensor found = chosen ? (*chosen)(a, b) : spoolgrad::pairwise_distance(a, b);
    SPOOLGRAD_REQUIRE(found.defined(), name, "distance_function returned an undefined tensor");
    return found;
  };
  const Tensor losses = detail::triplet_losses(anchor, positive, negative, distance,
                                               options.margin(), options.swap());
  return detail::ComposedLoss(name, {losses}, reduction_of(options)).reduced(losses);
}

}  // namespace functional

Tensor CTCLossImpl::forward(const Tensor& log_probs, const Tensor& targets,
                            const Tensor& input_lengths, const Tensor& target_lengths) {
  return run_forward(std::tie(log_probs, targets, input_lengths, target_lengths), [&] {
    return functional::ctc_loss(log_probs, targets, input_lengths, target_lengths, options);
  });
}

Tensor CosineEmbeddingLossImpl::forward(const Tensor& input1, const Tensor& input2,
                                        const Tensor& target) {
  return run_forward(std::tie(input1, input2, target), [&] {
    return functional::cosine_embedding_loss(input1, input2, target, options);
  });
}
void CosineEmbeddingLossImpl::extra_repr(OptionPrinter& out) const {
  out.add("margin", options.margin());
}

Tensor HingeEmbeddingLossImpl::forward(const Tensor& input, const Tensor& target) {
  return run_forward(std::tie(input, target),
                     [&] { return functional::hinge_embedding_loss(input, target, options); });
}
void HingeEmbeddingLossImpl::extra_repr(OptionPrinter& out) const {
  out.add("margin", options.margin());
}

Tensor MarginRankingLossImpl::forward(const Tensor& input1, const Tensor& input2,
                                      const Tensor& target) {
  return run_forward(std::tie(input1, input2, target), [&] {
    return functional::margin_ranking_loss(input1, input2, target, options);
  });
}

void MultiMarginLossImpl::pretty_print(std::ostream& out) const {
  detail::OptionPrinter printer(typeid(MultiMarginLossImpl));
  printer.add("p", options.p()).add("margin", options.margin());
  printer.add("reduction", options.reduction()).print(out);
}

Tensor TripletMarginLossImpl::forward(const Tensor& anchor, const Tensor& positive,
                                      const Tensor& negative) {
  return run_forward(std::tie(anchor, positive, negative), [&] {
    return functional::triplet_margin_loss(anchor, positive, negative, options);
  });
}
void TripletMarginLossImpl::extra_repr(OptionPrinter& out) const {
  out.add("margin", options.margin()).add("p", options.p());
  out.add("eps", options.eps()).add("swap", options.swap());
}

Tensor TripletMarginWithDistanceLossImpl::forward(const Tensor& anchor, const Tensor& positive,
                                                  const Tensor& negative) {
  return run_forward(std::tie(anchor, positive, negative), [&] {
    return functional::triplet_margin_with_distance_loss(anchor, positive, negative, options);
  });
}
void TripletMarginWithDistanceLossImpl::extra_repr(OptionPrinter& out) const {
  out.add("margin", options.margin()).add("swap", options.swap());
}

}  // namespace spoolgrad::nn
