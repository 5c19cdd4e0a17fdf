#pragma once

#include <spoolgrad/nn/modules/loss.h>

#include <cstdint>
#include <functional>
#include <optional>

// The rarer losses, as functions and as modules. ops/extra/loss.h has their formulas.

namespace spoolgrad::nn {

/// The reduction alone.
using SoftMarginLossOptions = MSELossOptions;
/// A weight for each class, and how to combine the samples.
using MultiLabelSoftMarginLossOptions = BCELossOptions;

/// The class that stands for no label, and whether an infinite loss counts as 0.
struct CTCLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(int64_t, blank) = 0;
  SPOOLGRAD_ARG(bool, zero_infinity) = false;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// `margin` is the cosine that unlike vectors may have at no cost.
struct CosineEmbeddingLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(double, margin) = 0;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// `margin` is the distance from which an unlike pair costs nothing.
struct HingeEmbeddingLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(double, margin) = 1;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// `margin` is the lead from which a pair costs nothing.
struct MarginRankingLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(double, margin) = 0;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// The power, 1 or 2; the lead that the label's score should have; and a weight for each class.
struct MultiMarginLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(int64_t, p) = 1;
  SPOOLGRAD_ARG(double, margin) = 1;
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// Whether the input is the rate's logarithm; whether to add `log(target!)`; and what is added to a
/// rate before its logarithm is taken.
struct PoissonNLLLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(bool, log_input) = true;
  SPOOLGRAD_ARG(bool, full) = false;
  SPOOLGRAD_ARG(double, eps) = 1e-8;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// How much farther the negative should be than the positive; the `p` and `eps` of
/// pairwise_distance; and whether the negative must also be that far from the positive.
struct TripletMarginLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(double, margin) = 1;
  SPOOLGRAD_ARG(double, p) = 2;
  SPOOLGRAD_ARG(double, eps) = 1e-6;
  SPOOLGRAD_ARG(bool, swap) = false;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// The same with any distance; by default pairwise_distance.
struct TripletMarginWithDistanceLossOptions {
  using reduction_t = ReductionType;
  using distance_function_t = std::function<Tensor(const Tensor&, const Tensor&)>;

  SPOOLGRAD_ARG(std::optional<distance_function_t>, distance_function);
  SPOOLGRAD_ARG(double, margin) = 1;
  SPOOLGRAD_ARG(bool, swap) = false;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

namespace functional {

/// A function has the options of its module.
using CTCLossFuncOptions = CTCLossOptions;
using CosineEmbeddingLossFuncOptions = CosineEmbeddingLossOptions;
using HingeEmbeddingLossFuncOptions = HingeEmbeddingLossOptions;
using MarginRankingLossFuncOptions = MarginRankingLossOptions;
using MultilabelSoftMarginLossFuncOptions = MultiLabelSoftMarginLossOptions;
using MultiMarginLossFuncOptions = MultiMarginLossOptions;
using PoissonNLLLossFuncOptions = PoissonNLLLossOptions;
using SoftMarginLossFuncOptions = SoftMarginLossOptions;
using TripletMarginLossFuncOptions = TripletMarginLossOptions;
using TripletMarginWithDistanceLossFuncOptions = TripletMarginWithDistanceLossOptions;

/// The functions of the modules below.
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CTCLossFuncOptions& options = {});
Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             const CosineEmbeddingLossFuncOptions& options = {});
Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                            const HingeEmbeddingLossFuncOptions& options = {});
Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           const MarginRankingLossFuncOptions& options = {});
Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                   const MultilabelSoftMarginLossFuncOptions& options = {});
Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                         const MultiMarginLossFuncOptions& options = {});
Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNLLLossFuncOptions& options = {});
Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                        const SoftMarginLossFuncOptions& options = {});
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossFuncOptions& options = {});
Tensor triplet_margin_with_distance_loss(
    const Tensor& anchor, const Tensor& positive, const Tensor& negative,
    const TripletMarginWithDistanceLossFuncOptions& options = {});

}  // namespace functional

/// Connectionist temporal classification: learns sequences of labels that have no times.
struct CTCLossImpl : detail::StatelessModule<CTCLossImpl, CTCLossOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                 const Tensor& target_lengths);
  void extra_repr(OptionPrinter& /*out*/) const {}
};
using CTCLoss = ModuleHolder<CTCLossImpl>;

/// Turns two vectors toward each other where the target is 1, and apart where it is -1.
struct CosineEmbeddingLossImpl
    : detail::StatelessModule<CosineEmbeddingLossImpl, CosineEmbeddingLossOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& input1, const Tensor& input2, const Tensor& target);
  void extra_repr(OptionPrinter& out) const;
};
using CosineEmbeddingLoss = ModuleHolder<CosineEmbeddingLossImpl>;

/// Shrinks a distance where the target is 1, and grows it up to the margin where it is -1.
struct HingeEmbeddingLossImpl
    : detail::StatelessModule<HingeEmbeddingLossImpl, HingeEmbeddingLossOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& input, const Tensor& target);
  void extra_repr(OptionPrinter& out) const;
};
using HingeEmbeddingLoss = ModuleHolder<HingeEmbeddingLossImpl>;

/// Ranks the first input above the second where the target is 1, and below it where it is -1.
struct MarginRankingLossImpl
    : detail::StatelessModule<MarginRankingLossImpl, MarginRankingLossOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& input1, const Tensor& input2, const Tensor& target);
  void extra_repr(OptionPrinter& /*out*/) const {}
};
using MarginRankingLoss = ModuleHolder<MarginRankingLossImpl>;

/// Binary cross-entropy of logits, averaged over the classes in the last dimension.
struct MultiLabelSoftMarginLossImpl
    : detail::LossModule<MultiLabelSoftMarginLossImpl, MultiLabelSoftMarginLossOptions,
                         functional::multilabel_soft_margin_loss> {
  using LossModule::LossModule;
};
using MultiLabelSoftMarginLoss = ModuleHolder<MultiLabelSoftMarginLossImpl>;

/// The hinge loss of scores [batch, classes] against labels.
struct MultiMarginLossImpl : detail::LossModule<MultiMarginLossImpl, MultiMarginLossOptions,
                                                functional::multi_margin_loss> {
  using LossModule::LossModule;
  void pretty_print(std::ostream& out) const override;
};
using MultiMarginLoss = ModuleHolder<MultiMarginLossImpl>;

/// The negative log-likelihood of counts under Poisson distributions.
struct PoissonNLLLossImpl
    : detail::LossModule<PoissonNLLLossImpl, PoissonNLLLossOptions, functional::poisson_nll_loss> {
  using LossModule::LossModule;
};
using PoissonNLLLoss = ModuleHolder<PoissonNLLLossImpl>;

/// The logistic loss, for targets of 1 or -1.
struct SoftMarginLossImpl
    : detail::LossModule<SoftMarginLossImpl, SoftMarginLossOptions, functional::soft_margin_loss> {
  using LossModule::LossModule;
};
using SoftMarginLoss = ModuleHolder<SoftMarginLossImpl>;

/// Keeps an anchor nearer to a positive example than to a negative one.
struct TripletMarginLossImpl
    : detail::StatelessModule<TripletMarginLossImpl, TripletMarginLossOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& anchor, const Tensor& positive, const Tensor& negative);
  void extra_repr(OptionPrinter& out) const;
};
using TripletMarginLoss = ModuleHolder<TripletMarginLossImpl>;

/// The same with a distance of the program's own.
struct TripletMarginWithDistanceLossImpl
    : detail::StatelessModule<TripletMarginWithDistanceLossImpl,
                              TripletMarginWithDistanceLossOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& anchor, const Tensor& positive, const Tensor& negative);
  void extra_repr(OptionPrinter& out) const;
};
using TripletMarginWithDistanceLoss = ModuleHolder<TripletMarginWithDistanceLossImpl>;

}  // namespace spoolgrad::nn
