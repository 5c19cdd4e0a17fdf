#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>

// Discrete Fourier transforms of any length up to 2^27, in n log n. Each fft::f is also fft_f.
// For tensors on a GPU the transforms run on the CPU.
//
// `n`, or `s` for several dimensions, is the length of the signal: the input is cut or padded with
// zeros to fit. -1 in `s` keeps the default. `norm` says which direction is divided by the length:
// "backward" (the default) or "forward"; "ortho" divides both by its square root.

// f along one dimension, f2 along two, and fn along any: by default all, or the last s.size().
#define SPOOLGRAD_TRANSFORMS(f, default_dims)                                                   \
  Tensor f(const Tensor& self, std::optional<int64_t> n = std::nullopt, int64_t dim = -1,       \
           std::optional<std::string_view> norm = std::nullopt);                                \
  Tensor f##2(const Tensor& self, OptionalIntArrayRef s = std::nullopt,                         \
              IntArrayRef dim = {-2, -1}, std::optional<std::string_view> norm = std::nullopt); \
  Tensor f##n(const Tensor& self, OptionalIntArrayRef s = std::nullopt,                         \
              OptionalIntArrayRef dim = default_dims,                                           \
              std::optional<std::string_view> norm = std::nullopt);
#define SPOOLGRAD_LAST_TWO \
  { -2, -1 }

namespace spoolgrad {

/// libtorch's type for `n`, which its tracer can leave symbolic. Here it is always a number.
using SymInt = int64_t;

namespace fft {

/// fft, fft2 and fftn: y[k] = Σ x[j] exp(-2πi jk / n). And their inverses.
SPOOLGRAD_TRANSFORMS(fft, std::nullopt)
SPOOLGRAD_TRANSFORMS(ifft, std::nullopt)

/// The same for a real signal, whose spectrum is Hermitian: y[-k] = conj(y[k]). So of the last of
/// `dim` only n / 2 + 1 frequencies are kept. The inverse takes n to be even unless it is given.
SPOOLGRAD_TRANSFORMS(rfft, std::nullopt)
SPOOLGRAD_TRANSFORMS(irfft, std::nullopt)

/// The same for half of a Hermitian signal, whose spectrum is real. As in libtorch, fft::hfftn and
/// fft::ihfftn take the last two dimensions by default.
SPOOLGRAD_TRANSFORMS(hfft, SPOOLGRAD_LAST_TWO)
SPOOLGRAD_TRANSFORMS(ihfft, SPOOLGRAD_LAST_TWO)

/// The frequency of each element of fft's result, or of rfft's, for `n` samples `d` apart.
Tensor fftfreq(int64_t n, double d, TensorOptions options = {});
Tensor fftfreq(int64_t n, TensorOptions options = {});
Tensor rfftfreq(int64_t n, double d, TensorOptions options = {});
Tensor rfftfreq(int64_t n, TensorOptions options = {});

/// Rolls frequency 0 to the middle of each of `dim` (by default all), and back.
Tensor fftshift(const Tensor& self, OptionalIntArrayRef dim = std::nullopt);
Tensor ifftshift(const Tensor& self, OptionalIntArrayRef dim = std::nullopt);

}  // namespace fft

/// The same functions outside the namespace.
SPOOLGRAD_TRANSFORMS(fft_fft, std::nullopt)
SPOOLGRAD_TRANSFORMS(fft_ifft, std::nullopt)
SPOOLGRAD_TRANSFORMS(fft_rfft, std::nullopt)
SPOOLGRAD_TRANSFORMS(fft_irfft, std::nullopt)
SPOOLGRAD_TRANSFORMS(fft_hfft, std::nullopt)
SPOOLGRAD_TRANSFORMS(fft_ihfft, std::nullopt)
Tensor fft_fftfreq(int64_t n, double d = 1, TensorOptions options = {});
Tensor fft_rfftfreq(int64_t n, double d = 1, TensorOptions options = {});
Tensor fft_fftshift(const Tensor& self, OptionalIntArrayRef dim = std::nullopt);
Tensor fft_ifftshift(const Tensor& self, OptionalIntArrayRef dim = std::nullopt);

}  // namespace spoolgrad

#undef SPOOLGRAD_TRANSFORMS
#undef SPOOLGRAD_LAST_TWO
