#include "ops/src/extra/linalg/cpu/bidiagonal.h"

#include <utility>

namespace spoolgrad::cpu::one_matrix {
namespace {

/// The rotation that turns (x, y) into (length, 0).
struct Givens {
  Givens(double x, double y)
      : length(std::hypot(x, y)), c(length > 0 ? x / length : 1), s(length > 0 ? y / length : 0) {}

  void turn(double& x, double& y) const {
    const double old_x = std::exchange(x, c * x + s * y);
    y = c * y - s * old_x;
  }
  void turn_columns(Dense<double>& vectors, int64_t x, int64_t y) const {
    if (vectors.rows() > 0) vectors.applyOnTheRight(x, y, Eigen::JacobiRotation<double>(c, -s));
  }

  double length, c, s;
};

}  // namespace

BidiagonalSvd::BidiagonalSvd(Eigen::VectorXd diagonal, Eigen::VectorXd above, bool wants_vectors)
    : d_(std::move(diagonal)),
      e_(std::move(above)),
      u_(Dense<double>::Identity(wants_vectors ? d_.size() : 0, d_.size())),
      v_(u_) {}

bool BidiagonalSvd::solve() {
  double largest = 0;
  for (const double x : d_) largest = std::max(largest, std::abs(x));
  for (const double x : e_) largest = std::max(largest, std::abs(x));
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  const double negligible = largest * kEpsilon / 2;
  // A weaker link between two equal values would vanish from the shift, and so never shrink.
  const auto is_linked = [&](int64_t k) {
    return std::abs(e_[k]) > negligible + 4 * kEpsilon * (std::abs(d_[k]) + std::abs(d_[k + 1]));
  };

  // A value takes about two steps.
  int64_t steps_left = 100 * d_.size();
  for (int64_t last = d_.size() - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && is_linked(first - 1)) --first;
    if (first > 0) e_[first - 1] = 0;
    if (first == last) {
      --last;
    } else if (!split_at_zero(first, last, negligible)) {
      if (steps_left-- == 0) return false;
      qr_step(first, last);
    }
  }
  sort();
  return true;
}

void BidiagonalSvd::qr_step(int64_t first, int64_t last) {
  // Wilkinson's shift: the eigenvalue of the last 2 by 2 block of Bᵀ B that is nearer its corner.
  const double before = last - 1 > first ? e_[last - 2] : 0;
  const double upper = d_[last - 1] * d_[last - 1] + before * before;
  const double corner = d_[last] * d_[last] + e_[last - 1] * e_[last - 1];
  const double beside = d_[last - 1] * e_[last - 1], half = (upper - corner) / 2;
  const double shift =
      corner - beside * beside / (half + std::copysign(std::hypot(half, beside), half));

  // The first rotation makes a bulge beside the two diagonals, and the others chase it to the end.
  double lead = d_[first] * d_[first] - shift, bulge = d_[first] * e_[first];
  for (int64_t k = first; k < last; ++k) {
    const Givens right(lead, bulge);
    if (k > first) e_[k - 1] = right.length;
    bulge = 0;
    right.turn(d_[k], e_[k]);
    right.turn(bulge, d_[k + 1]);
    right.turn_columns(v_, k, k + 1);

    const Givens left(d_[k], bulge);
    d_[k] = left.length;
    bulge = 0;
    left.turn(e_[k], d_[k + 1]);
    if (k + 1 < last) left.turn(bulge, e_[k + 1]);
    left.turn_columns(u_, k, k + 1);
    lead = e_[k];
  }
}

// A QR step cannot pass a 0 on the diagonal, but rotations can then clear its row or its column.
// A value that is only nearly 0 is kept, so that a derivative can divide by it.
bool BidiagonalSvd::split_at_zero(int64_t first, int64_t last, double negligible) {
  int64_t zero = first;
  while (zero <= last && std::abs(d_[zero]) > negligible) ++zero;
  if (zero > last) return false;
  const bool clears_row = zero < last;
  double bulge = std::exchange(e_[clears_row ? zero : zero - 1], 0);
  const int64_t step = clears_row ? 1 : -1, end = clears_row ? last : first;
  for (int64_t k = zero + step;; k += step) {
    const Givens rotation(d_[k], bulge);
    d_[k] = rotation.length;
    rotation.turn_columns(clears_row ? u_ : v_, k, zero);
    if (k == end) return true;
    bulge = 0;
    rotation.turn(e_[clears_row ? k : k - 1], bulge);
  }
}

void BidiagonalSvd::sort() {
  for (int64_t i = 0; i < d_.size(); ++i) {
    if (d_[i] < 0) v_.col(i) *= -1;
    d_[i] = std::abs(d_[i]);
  }
  for (int64_t i = 0; i < d_.size(); ++i) {
    const int64_t largest = std::max_element(d_.data() + i, d_.data() + d_.size()) - d_.data();
    if (largest == i) continue;
    std::swap(d_[i], d_[largest]);
    u_.col(i).swap(u_.col(largest));
    v_.col(i).swap(v_.col(largest));
  }
}

}  // namespace spoolgrad::cpu::one_matrix
