#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/loss.h>

#include <cstdint>
#include <optional>

// Losses that compare each element with one of the target. Shapes that differ are broadcast, with a
// warning: [N, 1] against [N] compares every pair, which is rarely meant.

namespace spoolgrad {

/// The squared error.
Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean);
Tensor& mse_loss_out(Tensor& out, const Tensor& self, const Tensor& target,
                     int64_t reduction = Reduction::Mean);

/// The absolute error.
Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean);

/// The absolute error, rounded into a parabola where it is below `beta`.
Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean,
                      double beta = 1.0);
Tensor& smooth_l1_loss_out(Tensor& out, const Tensor& self, const Tensor& target,
                           int64_t reduction = Reduction::Mean, double beta = 1.0);

/// Half the squared error, continued as a straight line where the error is above `delta`.
Tensor huber_loss(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean,
                  double delta = 1.0);
Tensor& huber_loss_out(Tensor& out, const Tensor& self, const Tensor& target,
                       int64_t reduction = Reduction::Mean, double delta = 1.0);

/// The cross entropy of two probabilities of "yes", with logarithms of at least -100. The shapes
/// may differ in dimensions of size 1 alone. `weight` broadcasts to the input.
Tensor binary_cross_entropy(const Tensor& self, const Tensor& target,
                            const std::optional<Tensor>& weight = {},
                            int64_t reduction = Reduction::Mean);
Tensor& binary_cross_entropy_out(Tensor& out, const Tensor& self, const Tensor& target,
                                 const std::optional<Tensor>& weight = {},
                                 int64_t reduction = Reduction::Mean);

/// The same of `sigmoid(self)`, exact for logits of any size. `pos_weight` scales the "yes" term.
Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                        const std::optional<Tensor>& weight = {},
                                        const std::optional<Tensor>& pos_weight = {},
                                        int64_t reduction = Reduction::Mean);
Tensor& binary_cross_entropy_with_logits_out(Tensor& out, const Tensor& self, const Tensor& target,
                                             const std::optional<Tensor>& weight = {},
                                             const std::optional<Tensor>& pos_weight = {},
                                             int64_t reduction = Reduction::Mean);

/// `target * (log(target) - self)`, for log-probabilities. With `log_target` the target holds those
/// too.
Tensor kl_div(const Tensor& self, const Tensor& target, int64_t reduction = Reduction::Mean,
              bool log_target = false);

}  // namespace spoolgrad
