#pragma once

#include <spoolgrad/core/tensor.h>

#include <cmath>
#include <functional>

namespace spoolgrad::detail {

/// The loss at a distance along a direction, with its gradient and its slope along that direction.
struct LinePoint {
  /// An element of the gradient that is not finite shows in the slope.
  bool is_finite() const { return std::isfinite(loss) && std::isfinite(slope); }

  double distance;
  double loss;
  double slope;
  Tensor gradient;
};

/// Looks for a point where the loss has fallen enough and the slope has flattened: the strong Wolfe
/// conditions, by algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization. Failing
/// that, it returns the best that it has seen, which may be `start`; never one that is not finite.
/// Distances that differ by less than `resolution` count as the same.
LinePoint strong_wolfe_search(const std::function<LinePoint(double)>& evaluate,
                              const LinePoint& start, double first_distance, double resolution);

}  // namespace spoolgrad::detail
