#include "nn/src/extra/training/line_search.h"

#include <algorithm>
#include <utility>

// The constants and safeguards are PyTorch's, so that both try the same distances.

namespace spoolgrad::detail {
namespace {

constexpr double kEnoughDecrease = 1e-4;
constexpr double kFlatEnough = 0.9;
constexpr int kMaxRetries = 25;

/// Where in [from, to] the cubic with the losses and slopes of both points is lowest; or the
/// middle, if it has no minimum.
double cubic_minimum(const LinePoint& a, const LinePoint& b, double from, double to) {
  const auto& [left, right] =
      std::minmax(a, b, [](const auto& x, const auto& y) { return x.distance < y.distance; });
  const double width = right.distance - left.distance;
  const double bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width;
  const double root = std::sqrt(bend * bend - left.slope * right.slope);
  const double share = (right.slope + root - bend) / (right.slope - left.slope + 2 * root);
  const double lowest = right.distance - width * share;
  return std::isnan(lowest) ? (from + to) / 2 : std::min(std::max(lowest, from), to);
}

class WolfeSearch {
 public:
  WolfeSearch(const std::function<LinePoint(double)>& evaluate, const LinePoint& start,
              double resolution)
      : evaluate_(evaluate), start_(start), resolution_(resolution) {}

  /// Goes further and further, until an acceptable point must lie between the last two.
  LinePoint expand(double first_distance) {
    LinePoint last = start_;
    LinePoint point = evaluate_(first_distance);
    for (; retries_ < kMaxRetries; ++retries_) {
      if (is_too_high(point) || (retries_ > 1 && point.loss >= last.loss)) return zoom(last, point);
      if (is_flat(point)) return point;
      if (point.slope >= 0) return zoom(last, point);
      const double nearest = point.distance + 0.01 * (point.distance - last.distance);
      const double further = cubic_minimum(last, point, nearest, 10 * point.distance);
      last = std::exchange(point, evaluate_(further));
    }
    return point.is_finite() && point.loss < start_.loss ? point : last;
  }

 private:
  bool is_too_high(const LinePoint& point) const {
    return !point.is_finite() ||
           point.loss > start_.loss + kEnoughDecrease * point.distance * start_.slope;
  }
  bool is_flat(const LinePoint& point) const {
    return std::abs(point.slope) <= -kFlatEnough * start_.slope;
  }

  /// Shrinks the interval between two points, of which the first is finite.
  LinePoint zoom(LinePoint low, LinePoint high) {
    const auto put_lower_first = [&] {
      if (high.is_finite() && high.loss < low.loss) std::swap(low, high);
    };
    put_lower_first();
    for (; retries_ < kMaxRetries; ++retries_) {
      LinePoint point = evaluate_(next_between(low, high));
      if (is_too_high(point) || point.loss >= low.loss) {
        high = std::move(point);
        put_lower_first();
      } else if (is_flat(point)) {
        return point;
      } else {
        if (point.slope * (high.distance - low.distance) >= 0) high = low;
        low = std::move(point);
      }
      if (std::abs(high.distance - low.distance) < resolution_) break;
    }
    return low;
  }

  /// The cubic's minimum. Near an end it would hardly shrink the interval, so that is allowed only
  /// every other time.
  double next_between(const LinePoint& low, const LinePoint& high) {
    if (!high.is_finite()) return low.distance + (high.distance - low.distance) / 4;
    const auto [from, to] = std::minmax(low.distance, high.distance);
    const double margin = 0.1 * (to - from);
    const double distance = cubic_minimum(low, high, from, to);
    const double gap = std::min(to - distance, distance - from);
    const bool is_near_end = gap < margin;
    was_near_end_ = is_near_end && gap > 0 && !was_near_end_;
    if (!is_near_end || was_near_end_) return distance;
    return to - distance < distance - from ? to - margin : from + margin;
  }

  const std::function<LinePoint(double)>& evaluate_;
  const LinePoint& start_;
  double resolution_;
  int retries_ = 0;
  bool was_near_end_ = false;
};

}  // namespace

LinePoint strong_wolfe_search(const std::function<LinePoint(double)>& evaluate,
                              const LinePoint& start, double first_distance, double resolution) {
  return WolfeSearch(evaluate, start, resolution).expand(first_distance);
}

}  // namespace spoolgrad::detail
