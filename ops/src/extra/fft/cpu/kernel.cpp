#include "ops/src/extra/fft/kernel.h"

#include <bit>
#include <complex>

#include "core/src/parallel.h"
#include "ops/src/extra/fft/cpu/plan.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Fourier;

/// Copies one line to the plan, transforms it, and copies it out. A plan has one sign for each
/// form; conjugating the complex numbers on both sides gives the other.
template <class T>
void transform_line(const Fourier& kernel, FftPlan& plan, int64_t line, Pointers data) {
  const int64_t n = kernel.n, step = kernel.inner;
  const int64_t read = kernel.input_length(), written = kernel.output_length();
  const auto start = [&](int64_t length) { return line / step * length * step + line % step; };
  const double sign = kernel.inverse == (kernel.form == Fourier::kHalfToReal) ? 1 : -1;
  const auto weight = [&](int64_t k) { return k == 0 || 2 * k == n ? 1 : kernel.pair_weight; };

  if (kernel.form == Fourier::kComplex || kernel.form == Fourier::kHalfToReal) {
    const auto* x = data.get<const std::complex<T>>(1) + start(read);
    FftPlan::Complex* input = plan.input();
    for (int64_t j = 0; j < read; ++j) {
      input[j] = weight(j) * FftPlan::Complex(x[j * step].real(), sign * x[j * step].imag());
    }
  } else {
    const T* x = data.get<const T>(1) + start(read);
    auto* input = reinterpret_cast<double*>(plan.input());
    for (int64_t j = 0; j < read; ++j) input[j] = x[j * step];
  }

  if (kernel.form == Fourier::kHalfToReal) {
    plan.inverse_to_real();
    const auto* output = reinterpret_cast<const double*>(plan.output());
    T* y = data.get<T>(0) + start(written);
    for (int64_t k = 0; k < written; ++k) y[k * step] = static_cast<T>(kernel.scale * output[k]);
    return;
  }

  FftPlan::Complex* output = plan.output();
  if (kernel.form == Fourier::kComplex) {
    plan.forward();
  } else {
    plan.forward_from_real();
    for (int64_t k = n / 2 + 1; k < written; ++k) output[k] = std::conj(output[n - k]);
  }
  auto* y = data.get<std::complex<T>>(0) + start(written);
  for (int64_t k = 0; k < written; ++k) {
    const FftPlan::Complex value = kernel.scale * weight(k) * output[k];
    // Adding 0 turns -0 into 0, so that a real result has the angle of a real number.
    y[k * step] = {static_cast<T>(value.real()), static_cast<T>(sign * value.imag() + 0.0)};
  }
}

}  // namespace

template <>
void run(const Fourier& kernel, Pointers data) {
  const auto transform = kernel.dtype == kFloat32 ? transform_line<float> : transform_line<double>;
  const int64_t log_n = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(kernel.n)));
  detail::parallel_for(kernel.outer * kernel.inner, 16 * kernel.n * log_n,
                       [&](int64_t begin, int64_t end) {
                         FftPlan plan(kernel.n);
                         for (int64_t line = begin; line < end; ++line)
                           transform(kernel, plan, line, data);
                       });
}

}  // namespace spoolgrad::cpu
