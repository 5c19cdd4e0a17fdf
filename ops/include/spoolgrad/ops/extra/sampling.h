#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

// A random number for each element of a floating tensor of parameters, in its dtype. The expected
// time does not depend on the parameters.

namespace spoolgrad {

/// Counts from the Poisson distributions with these rates, which must be finite and not negative.
Tensor poisson(const Tensor& self, const std::optional<Generator>& generator = std::nullopt);

/// Draws from the gamma distributions with these positive shapes and a rate of 1. First
/// derivatives reach the shapes. A draw is never below the dtype's smallest normal number.
Tensor _standard_gamma(const Tensor& self,
                       const std::optional<Generator>& generator = std::nullopt);

}  // namespace spoolgrad
