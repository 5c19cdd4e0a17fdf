#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/fft.h>
#include <spoolgrad/ops/extra/stft.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>

#include <numbers>

#include "ops/src/checks.h"

// What goes with the transforms: windows, and the frequencies of a spectrum and their order.

namespace spoolgrad {
namespace {

/// `formula` of 0, 1, ..., count - 1. It is computed in float64, and rounded once.
template <class Formula>
Tensor tabulate(const char* name, int64_t count, TensorOptions options, const Formula& formula) {
  SPOOLGRAD_REQUIRE(count >= 0, name, "the length is ", count, " but must be 0 or more");
  detail::check_floating(name, options.dtype(), "ask for kFloat32 or kFloat64");
  const Tensor values = formula(arange(count, device(options.device()).dtype(kFloat64)));
  Tensor result = empty({count}, options.requires_grad(false)).copy_(values);
  if (options.requires_grad()) result.requires_grad_();
  return result;
}

/// `shape` of t from 0 to 1. A window of one element is 1.
template <class Shape>
Tensor window_of(const char* name, int64_t length, bool periodic, TensorOptions options,
                 const Shape& shape) {
  return tabulate(name, length, options, [&](const Tensor& i) {
    return length == 1 ? i + 1 : shape(i / (periodic ? length : length - 1));
  });
}

Tensor cos_of_turns(const Tensor& t) { return (t * (2 * std::numbers::pi)).cos(); }

Tensor raised_cosine(const char* name, int64_t length, bool periodic, double alpha, double beta,
                     TensorOptions options) {
  return window_of(name, length, periodic, options,
                   [&](const Tensor& t) { return alpha - beta * cos_of_turns(t); });
}

Tensor rolled_by_half(const char* name, const Tensor& self, IntArrayRef dims, int64_t direction) {
  const auto rank = std::ssize(self.impl(name).sizes);
  if (rank == 0 && dims.empty()) return self.clone();
  detail::Dims axes, shifts;
  for (const int64_t dim : dims) axes.push_back(detail::wrap_dim(name, dim, rank));
  for (int64_t dim = 0; dims.empty() && dim < rank; ++dim) axes.push_back(dim);
  for (const int64_t dim : axes) shifts.push_back(direction * (self.size(dim) / 2));
  return roll(self, shifts, axes);
}

}  // namespace

Tensor hann_window(int64_t window_length, bool periodic, TensorOptions options) {
  return raised_cosine("hann_window", window_length, periodic, 0.5, 0.5, options);
}

Tensor hamming_window(int64_t window_length, bool periodic, double alpha, double beta,
                      TensorOptions options) {
  return raised_cosine("hamming_window", window_length, periodic, alpha, beta, options);
}
Tensor hamming_window(int64_t window_length, bool periodic, double alpha, TensorOptions options) {
  return hamming_window(window_length, periodic, alpha, 0.46, options);
}
Tensor hamming_window(int64_t window_length, bool periodic, TensorOptions options) {
  return hamming_window(window_length, periodic, 0.54, options);
}

Tensor blackman_window(int64_t window_length, bool periodic, TensorOptions options) {
  return window_of("blackman_window", window_length, periodic, options, [](const Tensor& t) {
    // Factored, so that the ends are 0 and not a little below, where a square root would be NaN.
    const Tensor c = cos_of_turns(t);
    return (1 - c) * (0.34 - 0.16 * c);
  });
}

Tensor bartlett_window(int64_t window_length, bool periodic, TensorOptions options) {
  return window_of("bartlett_window", window_length, periodic, options,
                   [](const Tensor& t) { return (2 * t).minimum(2 - 2 * t); });
}

Tensor hann_window(int64_t window_length, TensorOptions options) {
  return hann_window(window_length, true, options);
}
Tensor hamming_window(int64_t window_length, TensorOptions options) {
  return hamming_window(window_length, true, options);
}
Tensor blackman_window(int64_t window_length, TensorOptions options) {
  return blackman_window(window_length, true, options);
}
Tensor bartlett_window(int64_t window_length, TensorOptions options) {
  return bartlett_window(window_length, true, options);
}

Tensor fft_fftfreq(int64_t n, double d, TensorOptions options) {
  return tabulate("fftfreq", n, options,
                  [&](const Tensor& k) { return k.where(2 * k < n, k - n) / (n * d); });
}
Tensor fft_rfftfreq(int64_t n, double d, TensorOptions options) {
  return tabulate("rfftfreq", n < 0 ? n : n / 2 + 1, options,
                  [&](const Tensor& k) { return k / (n * d); });
}
Tensor fft_fftshift(const Tensor& self, OptionalIntArrayRef dim) {
  return rolled_by_half("fftshift", self, dim, 1);
}
Tensor fft_ifftshift(const Tensor& self, OptionalIntArrayRef dim) {
  return rolled_by_half("ifftshift", self, dim, -1);
}

namespace fft {

Tensor fftfreq(int64_t n, double d, TensorOptions options) { return fft_fftfreq(n, d, options); }
Tensor fftfreq(int64_t n, TensorOptions options) { return fft_fftfreq(n, 1, options); }
Tensor rfftfreq(int64_t n, double d, TensorOptions options) { return fft_rfftfreq(n, d, options); }
Tensor rfftfreq(int64_t n, TensorOptions options) { return fft_rfftfreq(n, 1, options); }
Tensor fftshift(const Tensor& self, OptionalIntArrayRef dim) { return fft_fftshift(self, dim); }
Tensor ifftshift(const Tensor& self, OptionalIntArrayRef dim) { return fft_ifftshift(self, dim); }

}  // namespace fft
}  // namespace spoolgrad
