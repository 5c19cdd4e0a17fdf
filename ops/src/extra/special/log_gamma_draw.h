#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

namespace spoolgrad::detail {

/// The logarithms of draws from gamma distributions, in float64. Unlike the draws, they do not
/// underflow. First derivatives reach the shapes, which must be positive and finite.
Tensor log_gamma_draw(const char* operation, const Tensor& shapes,
                      const std::optional<Generator>& generator);

/// The smallest positive number of a floating dtype that has all its digits.
double smallest_normal(ScalarType dtype);

}  // namespace spoolgrad::detail
