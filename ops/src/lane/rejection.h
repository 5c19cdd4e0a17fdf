#pragma once

#include <cmath>

#include "ops/src/lane/constants.h"
#include "ops/src/lane/gamma.h"
#include "ops/src/lane/host_device.h"

// Draws that take an unknown count of random numbers, though a few on average for any parameter.
// A Source has uniform(), in [0, 1), and normal(). They are called in the order that gives
// PyTorch's draws on the CPU.

namespace spoolgrad::kernels {

SPOOLGRAD_HOST_DEVICE inline double poisson_log_probability(double k, double rate) {
  if (k < 1000) return k * std::log(rate) - rate - log_gamma(k + 1);
  // Those three terms grow and cancel. With Stirling's series they cancel on paper.
  const double excess = (rate - k) / k;
  return k * (std::log1p(excess) - excess) - std::log(2 * kPi<double> * k) / 2 - 1 / (12 * k);
}

template <class Source>
SPOOLGRAD_HOST_DEVICE double draw_poisson(double rate, Source& source) {
  if (rate == 0 || !std::isfinite(rate)) return std::fabs(rate);
  if (rate < 10) {  // count the arrivals in one unit of time
    const double limit = std::exp(-rate);
    double count = 0, product = source.uniform();
    while (product > limit) {
      count += 1;
      product *= source.uniform();
    }
    return count;
  }
  // Transformed rejection with a squeeze, PTRS (Hörmann, 1993), in the letters of that paper.
  const double b = 0.931 + 2.53 * std::sqrt(rate), a = 0.02483 * b - 0.059;
  const double area = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2);
  while (true) {
    const double u = source.uniform() - 0.5, v = source.uniform();
    const double margin = 0.5 - std::fabs(u);
    const double k = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= squeeze) return k;
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    const double height = v * area / (a / (margin * margin) + b);
    if (std::log(height) <= poisson_log_probability(k, rate)) return k;
  }
}

/// The logarithm of a draw from the gamma distribution (Marsaglia and Tsang, 2000). For a small
/// shape the draw itself underflows: at 0.001, half are below 1e-300.
template <class Source>
SPOOLGRAD_HOST_DEVICE double draw_log_gamma(double shape, Source& source) {
  if (!(shape > 0) || std::isinf(shape)) return std::log(shape);
  double shift = 0;
  if (shape < 1) {
    shift = std::log1p(-source.uniform()) / shape;
    shape += 1;
  }
  // PyTorch's third is a float. That moves the shape by 1e-8, which no sample could show.
  const double d = shape - 1.0F / 3, c = 1 / (3 * std::sqrt(d));
  while (true) {
    const double x = source.normal();
    if (c * x <= -1) continue;
    const double log_cube = 3 * std::log1p(c * x), u = 1 - source.uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) ||
        std::log(u) < x * x / 2 + d * (log_cube - std::expm1(log_cube))) {
      return shift + std::log(d) + log_cube;
    }
  }
}

}  // namespace spoolgrad::kernels
