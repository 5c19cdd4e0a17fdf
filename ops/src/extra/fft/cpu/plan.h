#pragma once

#include <complex>
#include <cstdint>
#include <memory>

namespace spoolgrad::cpu {

/// Tables and buffers for unscaled Fourier transforms of one length. It serves one thread.
/// Short plans outlive this handle, in a small cache that each thread has.
class FftPlan {
 public:
  using Complex = std::complex<double>;

  explicit FftPlan(int64_t n);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  /// Where to put the input, and where the output is: n numbers each.
  Complex* input();
  Complex* output();

  /// output[k] = Σ input[j] exp(-2πi jk / n).
  void forward();
  /// The same for k up to n / 2, where input() holds n doubles.
  void forward_from_real();
  /// Its inverse, times n: from n / 2 + 1 frequencies, output() gets n doubles.
  void inverse_to_real();

  struct Tables;

 private:
  std::unique_ptr<Tables> tables_;
};

}  // namespace spoolgrad::cpu
