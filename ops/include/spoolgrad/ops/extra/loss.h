#pragma once

#include <spoolgrad/core/reduction.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

// The rarer losses.

namespace spoolgrad {

/// nll_loss_nd of images: log-probabilities [batch, classes, height, width].
Tensor nll_loss2d(const Tensor& self, const Tensor& target,
                  const std::optional<Tensor>& weight = {}, int64_t reduction = Reduction::Mean,
                  int64_t ignore_index = -100);

/// The negative log-likelihood of counts: `rate - target * log(rate)`. The input is the rate, or
/// its logarithm. `full` adds Stirling's approximation of `log(target!)`.
Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, bool log_input, bool full,
                        double eps, int64_t reduction);

/// `log(1 + exp(-target * self))`, for targets of 1 or -1.
Tensor soft_margin_loss(const Tensor& self, const Tensor& target,
                        int64_t reduction = Reduction::Mean);

/// A distance where the target is 1, and `max(0, margin - distance)` where it is -1.
Tensor hinge_embedding_loss(const Tensor& self, const Tensor& target, double margin = 1.0,
                            int64_t reduction = Reduction::Mean);

/// `1 - cos` of two vectors where the target is 1, and `max(0, cos - margin)` where it is -1.
Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin = 0.0, int64_t reduction = Reduction::Mean);

/// `max(0, margin - target * (input1 - input2))`: a target of 1 ranks the first input higher.
Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin = 0.0, int64_t reduction = Reduction::Mean);

/// The hinge loss of scores [batch, classes]: `max(0, margin - x[label] + x[c])^p`, summed over the
/// other classes c and divided by the number of all. `p` is 1 or 2.
Tensor multi_margin_loss(const Tensor& self, const Tensor& target, const Scalar& p = 1,
                         const Scalar& margin = 1, const std::optional<Tensor>& weight = {},
                         int64_t reduction = Reduction::Mean);

/// `max(0, margin + d(anchor, positive) - d(anchor, negative))`, for d = pairwise_distance. With
/// `swap`, the negative is measured from whichever of the other two is nearer.
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin = 1.0, double p = 2, double eps = 1e-6, bool swap = false,
                           int64_t reduction = Reduction::Mean);

/// Connectionist temporal classification: minus the log-probability that `log_probs`
/// [time, batch, classes] spell the targets, once repeats are merged and blanks removed. The
/// targets are padded rows [batch, length], or concatenated in one vector.
///
/// The mean first divides each loss by its target's length. A target that cannot be spelled has no
/// gradient, and an infinite loss; or 0 with `zero_infinity`.
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, int64_t blank = 0,
                int64_t reduction = Reduction::Mean, bool zero_infinity = false);
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                IntArrayRef target_lengths, int64_t blank = 0, int64_t reduction = Reduction::Mean,
                bool zero_infinity = false);

}  // namespace spoolgrad
