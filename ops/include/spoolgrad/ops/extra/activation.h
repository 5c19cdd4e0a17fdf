#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

// The rarer activations.

namespace spoolgrad {

/// x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere: an elu with no kink.
Tensor celu(const Tensor& self, const Scalar& alpha = 1);
Tensor& celu_(Tensor& self, const Scalar& alpha = 1);

/// `value` where x is at most `threshold`, and x elsewhere.
Tensor threshold(const Tensor& self, const Scalar& threshold, const Scalar& value);
Tensor& threshold_(Tensor& self, const Scalar& threshold, const Scalar& value);

/// 0 where |x| is at most `lambd`, and x elsewhere.
Tensor hardshrink(const Tensor& self, const Scalar& lambd = 0.5);

/// x moved toward 0 by `lambd`, but not past it.
Tensor softshrink(const Tensor& self, const Scalar& lambd = 0.5);

/// A leaky_relu whose slopes are drawn uniformly between the bounds in `training`, one for each
/// element. Otherwise the slope is the bounds' mean.
Tensor rrelu(const Tensor& self, const Scalar& lower = 1.0 / 8, const Scalar& upper = 1.0 / 3,
             bool training = false, const std::optional<Generator>& generator = std::nullopt);
Tensor& rrelu_(Tensor& self, const Scalar& lower = 1.0 / 8, const Scalar& upper = 1.0 / 3,
               bool training = false, const std::optional<Generator>& generator = std::nullopt);

/// In-place forms of activations in ops/activation.h.
Tensor& hardtanh_(Tensor& self, const Scalar& min_val = -1, const Scalar& max_val = 1);
Tensor& relu6_(Tensor& self);
Tensor& hardsigmoid_(Tensor& self);
Tensor& hardswish_(Tensor& self);
Tensor& selu_(Tensor& self);
Tensor& mish_(Tensor& self);

}  // namespace spoolgrad
