#include "ops/src/extra/fft/cpu/plan.h"

#include <algorithm>
#include <array>
#include <exception>
#include <numbers>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "core/src/per_thread.h"

// Eigen's FFT takes time n p for each prime factor p of n. Lengths with a large one go through
// Bluestein's algorithm: since 2jk = j² + k² - (k - j)², the transform is a convolution with the
// chirp exp(πi j² / n), and a convolution can be padded to a length that suits Eigen.

namespace spoolgrad::cpu {
namespace {

/// Near this factor, the two ways take equally many multiplications.
constexpr int64_t kLargestDirectFactor = 31;

bool has_large_factor(int64_t n) {
  for (int64_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n > 1;
}

/// The first product of twos, threes and fives that is at least `least`.
int64_t next_fast_length(int64_t least) {
  int64_t best = 2 * least;
  for (int64_t fives = 1; fives < best; fives *= 5) {
    for (int64_t odd = fives; odd < best; odd *= 3) {
      int64_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

}  // namespace

struct FftPlan::Tables {
  explicit Tables(int64_t length) : n(length), input(n), output(n) {
    eigen.SetFlag(Eigen::FFT<double>::Unscaled);
    eigen.SetFlag(Eigen::FFT<double>::HalfSpectrum);
    if (!has_large_factor(n)) return;

    const int64_t m = next_fast_length(2 * n - 1);
    chirp.resize(n);
    for (auto* buffer : {&filter, &padded, &spectrum}) buffer->resize(m);
    for (int64_t j = 0; j < n; ++j) {
      // The angle is reduced in integers. In doubles, it would lose as many digits as n has.
      const double half_turns = static_cast<double>(j * j % (2 * n)) / static_cast<double>(n);
      chirp[j] = std::polar(1.0, -std::numbers::pi * half_turns);
      padded[j] = padded[(m - j) % m] = std::conj(chirp[j]) / static_cast<double>(m);
    }
    eigen.fwd(filter.data(), padded.data(), m);
  }

  /// Eigen's transform of one element writes to a buffer that it has not allocated.
  bool suits_eigen() const { return n > 1 && chirp.empty(); }

  /// output[k] = Σ element(j) exp(-2πi jk / n), where Eigen does not suit.
  template <class Element>
  void bluestein(const Element& element) {
    if (n == 1) {
      output[0] = element(0);
      return;
    }
    const int64_t m = std::ssize(filter);
    for (int64_t j = 0; j < n; ++j) padded[j] = element(j) * chirp[j];
    std::fill(padded.begin() + n, padded.end(), 0);
    eigen.fwd(spectrum.data(), padded.data(), m);
    // The inverse transform is the forward one between two conjugations, which saves a table.
    for (int64_t k = 0; k < m; ++k) padded[k] = std::conj(spectrum[k] * filter[k]);
    eigen.fwd(spectrum.data(), padded.data(), m);
    for (int64_t k = 0; k < n; ++k) output[k] = std::conj(spectrum[k]) * chirp[k];
  }

  int64_t n;
  Eigen::FFT<double> eigen;
  std::vector<Complex> input, output;
  std::vector<Complex> chirp, filter, padded, spectrum;
};

namespace {

/// A thread's latest plans, newest first. Their lengths add up to at most kCachedLength, and a
/// plan takes 50 to 200 bytes for each element.
using PlanCache = std::array<std::unique_ptr<FftPlan::Tables>, 16>;
constexpr int64_t kCachedLength = int64_t{1} << 17;

}  // namespace

FftPlan::FftPlan(int64_t n) {
  PlanCache& cache = detail::per_thread<PlanCache>();
  const auto found = std::ranges::find_if(cache, [&](auto& kept) { return kept && kept->n == n; });
  if (found == cache.end()) {
    tables_ = std::make_unique<Tables>(n);
  } else {
    tables_ = std::move(*found);
    std::move(found + 1, cache.end(), found);
  }
}

FftPlan::~FftPlan() {
  // Eigen builds its tables at first use, and leaves half of one if memory runs out.
  if (tables_->n > kCachedLength || std::uncaught_exceptions() > 0) return;
  PlanCache& cache = detail::per_thread<PlanCache>();
  std::move_backward(cache.begin(), cache.end() - 1, cache.end());
  cache.front() = std::move(tables_);
  int64_t total = 0;
  for (auto& kept : cache) {
    if (kept && (total += kept->n) > kCachedLength) kept.reset();
  }
}

FftPlan::Complex* FftPlan::input() { return tables_->input.data(); }
FftPlan::Complex* FftPlan::output() { return tables_->output.data(); }

void FftPlan::forward() {
  const Complex* x = input();
  if (tables_->suits_eigen()) return tables_->eigen.fwd(output(), x, tables_->n);
  tables_->bluestein([&](int64_t j) { return x[j]; });
}

void FftPlan::forward_from_real() {
  const int64_t n = tables_->n;
  const auto* x = reinterpret_cast<const double*>(input());
  Complex* y = output();
  if (tables_->suits_eigen()) {
    tables_->eigen.fwd(y, x, n);
  } else {
    tables_->bluestein([&](int64_t j) { return Complex(x[j]); });
  }
  // A frequency that is its own mirror image is real.
  y[0].imag(0);
  if (n % 2 == 0) y[n / 2].imag(0);
}

void FftPlan::inverse_to_real() {
  const int64_t n = tables_->n;
  Complex* x = input();
  auto* y = reinterpret_cast<double*>(output());
  x[0].imag(0);
  if (n % 2 == 0) x[n / 2].imag(0);
  if (tables_->suits_eigen()) return tables_->eigen.inv(y, x, n);
  tables_->bluestein([&](int64_t k) { return 2 * k <= n ? std::conj(x[k]) : x[n - k]; });
  for (int64_t j = 0; j < n; ++j) y[j] = y[2 * j];
}

}  // namespace spoolgrad::cpu
