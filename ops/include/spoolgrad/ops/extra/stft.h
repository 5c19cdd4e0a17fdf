#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>

// The short-time Fourier transform, and windows for it.

namespace spoolgrad {

/// The spectra of frames of `n_fft` samples, `hop_length` (n_fft / 4) apart: [samples] or
/// [batch, samples] gives [..., frequencies, frames]. Each frame is multiplied by `window`, which
/// has `win_length` (n_fft) elements and lies in the frame's middle.
///
/// `center` pads the signal so that frame t is centred on sample t * hop_length; without it,
/// `align_to_window` pads so that the window starts there. `normalized` divides by sqrt(n_fft).
/// `onesided`, the default for real numbers, leaves out the negative frequencies. A real signal
/// needs `return_complex`; false gives the real and imaginary parts in a last dimension.
Tensor stft(const Tensor& self, int64_t n_fft, std::optional<int64_t> hop_length = std::nullopt,
            std::optional<int64_t> win_length = std::nullopt,
            const std::optional<Tensor>& window = {}, bool center = true,
            std::string_view pad_mode = "reflect", bool normalized = false,
            std::optional<bool> onesided = std::nullopt,
            std::optional<bool> return_complex = std::nullopt,
            std::optional<bool> align_to_window = std::nullopt);
/// The same without `center`.
Tensor stft(const Tensor& self, int64_t n_fft, std::optional<int64_t> hop_length,
            std::optional<int64_t> win_length, const std::optional<Tensor>& window, bool normalized,
            std::optional<bool> onesided = std::nullopt,
            std::optional<bool> return_complex = std::nullopt,
            std::optional<bool> align_to_window = std::nullopt);

/// The signal whose stft with these arguments is nearest to `self`, cut or padded to `length`.
/// Throws if the windows leave a sample uncovered.
Tensor istft(const Tensor& self, int64_t n_fft, std::optional<int64_t> hop_length = std::nullopt,
             std::optional<int64_t> win_length = std::nullopt,
             const std::optional<Tensor>& window = {}, bool center = true, bool normalized = false,
             std::optional<bool> onesided = std::nullopt,
             std::optional<int64_t> length = std::nullopt, bool return_complex = false);

// A window is a function of t, which runs from 0 to 1. A periodic one, the default, stops one step
// short of 1, which suits stft; the other is symmetric, which suits filters.

/// (1 - cos 2πt) / 2.
Tensor hann_window(int64_t window_length, TensorOptions options = {});
Tensor hann_window(int64_t window_length, bool periodic, TensorOptions options = {});

/// alpha - beta cos 2πt; by default 0.54 and 0.46.
Tensor hamming_window(int64_t window_length, TensorOptions options = {});
Tensor hamming_window(int64_t window_length, bool periodic, TensorOptions options = {});
Tensor hamming_window(int64_t window_length, bool periodic, double alpha,
                      TensorOptions options = {});
Tensor hamming_window(int64_t window_length, bool periodic, double alpha, double beta,
                      TensorOptions options = {});

/// 0.42 - 0.5 cos 2πt + 0.08 cos 4πt.
Tensor blackman_window(int64_t window_length, TensorOptions options = {});
Tensor blackman_window(int64_t window_length, bool periodic, TensorOptions options = {});

/// The triangle 1 - |2t - 1|.
Tensor bartlett_window(int64_t window_length, TensorOptions options = {});
Tensor bartlett_window(int64_t window_length, bool periodic, TensorOptions options = {});

}  // namespace spoolgrad
