#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/stft.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/resize.h>
#include <spoolgrad/ops/views.h>

#include "core/src/log.h"
#include "ops/src/extra/fft/transform.h"
#include "ops/src/forms.h"

namespace spoolgrad {
namespace {

using Length = std::optional<int64_t>;
using Switch = std::optional<bool>;
using Window = std::optional<Tensor>;

/// How a signal is cut into frames, with the defaults filled in.
struct Framing {
  Framing(const char* name, const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
          const Window& given)
      : hop(hop_length.value_or(n_fft / 4)), width(win_length.value_or(n_fft)) {
    SPOOLGRAD_REQUIRE(n_fft > 0 && n_fft <= kernels::Fourier::kLongest, name, "n_fft is ", n_fft,
                      " but must be from 1 to ", kernels::Fourier::kLongest);
    SPOOLGRAD_REQUIRE(hop > 0, name, "hop_length is ", hop, " but must be positive");
    SPOOLGRAD_REQUIRE(width > 0 && width <= n_fft, name, "win_length is ", width,
                      " but must be from 1 to n_fft, ", n_fft);
    if (given && given->defined()) {
      detail::common_device(name, {self, *given});
      SPOOLGRAD_REQUIRE(given->dim() == 1 && given->size(0) == width, name, "the window is ",
                        given->sizes(), " but must be [win_length], which is [", width, "]");
      window = *given;
    } else {
      window = self.new_ones({width}, toRealValueType(self.dtype()));
    }
    before = (n_fft - width) / 2;
    after = n_fft - width - before;
    if (width < n_fft) window = constant_pad_nd(window, {before, after});
  }

  int64_t hop, width;
  /// The window has n_fft elements, with this many zeros at its ends.
  int64_t before, after;
  Tensor window;
};

/// Where in a signal of `length` the elements of its frames lie, frame after frame.
Tensor frame_positions(int64_t length, int64_t n, int64_t hop, Device where) {
  return arange(length, device(where)).unfold(0, n, hop).flatten();
}

/// A signal as [..., frames, n]. A view has a far slower derivative if its frames overlap.
Tensor frames_of(const Tensor& signal, int64_t n, int64_t hop) {
  if (!signal.requires_grad()) return signal.unfold(-1, n, hop);
  return signal.index_select(-1, frame_positions(signal.size(-1), n, hop, signal.device()))
      .unflatten(-1, {-1, n});
}

/// [..., frames, n] as one signal, in which frames start `hop` apart and add up where they overlap.
Tensor overlap_add(const Tensor& frames, int64_t hop) {
  const int64_t n = frames.size(-1), length = n + hop * (frames.size(-2) - 1);
  const Tensor positions = frame_positions(length, n, hop, frames.device());
  detail::Dims sizes = frames.sizes().slice(0, frames.dim() - 2);
  sizes.push_back(length);
  return frames.new_zeros(sizes).index_add(-1, positions, frames.flatten(-2));
}

}  // namespace

Tensor stft(const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
            const Window& window, bool center, std::string_view pad_mode, bool normalized,
            Switch onesided, Switch return_complex, Switch align_to_window) {
  SPOOLGRAD_REQUIRE(detail::is_differentiable(self.impl("stft").dtype), "stft", "the signal is ",
                    self.dtype(), " but must be floating or complex; convert with to(kFloat32)");
  SPOOLGRAD_REQUIRE(self.dim() == 1 || self.dim() == 2, "stft", "the signal is ", self.sizes(),
                    " but must be [samples] or [batch, samples]");
  const Framing framing("stft", self, n_fft, hop_length, win_length, window);
  const bool is_complex = self.is_complex() || framing.window.is_complex();
  SPOOLGRAD_REQUIRE(is_complex || return_complex.has_value(), "stft",
                    "a real signal needs return_complex; pass true");
  SPOOLGRAD_REQUIRE(
      !is_complex || !onesided.value_or(false), "stft",
      "the spectrum of a complex signal or window has no symmetry; leave out onesided");
  SPOOLGRAD_REQUIRE(!center || !align_to_window.has_value(), "stft",
                    "align_to_window goes only with center = false");

  const bool aligns = align_to_window.value_or(false);
  const int64_t before = center ? n_fft / 2 : aligns ? framing.before : 0;
  const int64_t after = center ? n_fft / 2 : aligns ? framing.after : 0;
  SPOOLGRAD_REQUIRE(n_fft - before - after <= self.size(-1), "stft", "the signal ", self.sizes(),
                    " is shorter than one frame of n_fft = ", n_fft, "; pad it");
  Tensor signal = self.to(detail::compute_dtype(self.dtype()));
  if (center || aligns) {
    try {
      signal = pad(signal.unsqueeze(0), {before, after}, pad_mode).squeeze(0);
    } catch (const Error& error) {
      detail::fail_in("stft", "cannot pad the signal ", self.sizes(), " for n_fft = ", n_fft, ": ",
                      error.problem());
    }
  }

  const auto form =
      onesided.value_or(!is_complex) ? kernels::Fourier::kRealToHalf : kernels::Fourier::kComplex;
  const int64_t hop = std::min(framing.hop, signal.size(-1));
  const Tensor frames = frames_of(signal, n_fft, hop) * framing.window;
  const Tensor spectra =
      detail::FourierCall{"stft", form, false}(frames, {}, -1, normalized ? "ortho" : "backward")
          .mT();
  return return_complex.value_or(true) ? spectra : view_as_real(spectra);
}

Tensor stft(const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
            const Window& window, bool normalized, Switch onesided, Switch return_complex,
            Switch align_to_window) {
  return stft(self, n_fft, hop_length, win_length, window, false, "constant", normalized, onesided,
              return_complex, align_to_window);
}

Tensor istft(const Tensor& self, int64_t n_fft, Length hop_length, Length win_length,
             const Window& window, bool center, bool normalized, Switch onesided, Length length,
             bool return_complex) {
  SPOOLGRAD_REQUIRE(isComplexType(self.impl("istft").dtype), "istft", "the spectra are ",
                    self.dtype(), " but must be complex; view_as_complex joins pairs of parts");
  SPOOLGRAD_REQUIRE((self.dim() == 2 || self.dim() == 3) && self.size(-1) > 0, "istft",
                    "the spectra are ", self.sizes(), " but must be [frequencies, frames] or ",
                    "[batch, frequencies, frames], with at least one frame");
  const Framing framing("istft", self, n_fft, hop_length, win_length, window);
  SPOOLGRAD_REQUIRE(framing.hop <= framing.width, "istft", "hop_length is ", framing.hop,
                    ", which leaves gaps between windows of ", framing.width);
  const bool is_half = onesided.value_or(self.size(-2) != n_fft);
  const int64_t frequencies = is_half ? n_fft / 2 + 1 : n_fft;
  SPOOLGRAD_REQUIRE(self.size(-2) == frequencies, "istft", "the spectra ", self.sizes(), " have ",
                    self.size(-2), " frequencies, but ", is_half ? "one side" : "both sides",
                    " of n_fft = ", n_fft, " would be ", frequencies);
  SPOOLGRAD_REQUIRE(!return_complex || !is_half, "istft",
                    "one-sided spectra give a real signal; leave out return_complex");
  SPOOLGRAD_REQUIRE(return_complex || !framing.window.is_complex(), "istft",
                    "a complex window gives a complex signal; pass return_complex = true");
  SPOOLGRAD_REQUIRE(length.value_or(1) > 0 && length.value_or(1) <= detail::kMaxLength, "istft",
                    "length is ", *length, " but must be positive, and the size of a tensor");

  const auto form = return_complex ? kernels::Fourier::kComplex : kernels::Fourier::kHalfToReal;
  const Tensor frames = detail::FourierCall{"istft", form, true}(self.mT(), n_fft, -1,
                                                                 normalized ? "ortho" : "backward");
  // Each sample has met the window twice: once in stft, and once here.
  const Tensor taper = framing.window.to(promoteTypes(framing.window.dtype(), kFloat32));
  const Tensor sum = overlap_add(frames * taper, framing.hop);
  const Tensor weights = overlap_add(taper.square().expand({self.size(-1), n_fft}), framing.hop);

  const int64_t start = center ? n_fft / 2 : 0;
  const int64_t wanted = length.value_or(sum.size(-1) - 2 * start);
  const int64_t covered = std::min(wanted, sum.size(-1) - start);
  const Tensor divisor = weights.narrow(-1, start, covered);
  detail::require("istft", (divisor.detach().abs() < 1e-11).logical_not(),
                  "the windows are all zero at some sample; use center, a shorter hop_length, or a "
                  "window with no zero");
  Tensor signal = sum.narrow(-1, start, covered) / divisor;
  if (covered == wanted) return signal;
  detail::warn(str("istft: the frames cover ", covered, " of the ", wanted,
                   " samples that length asks for; the rest are zeros"));
  return constant_pad_nd(signal, {0, wanted - covered});
}

SPOOLGRAD_METHOD(stft,
                 (int64_t n_fft, Length hop_length, Length win_length, const Window& window,
                  bool center, std::string_view pad_mode, bool normalized, Switch onesided,
                  Switch return_complex, Switch align_to_window),
                 (n_fft, hop_length, win_length, window, center, pad_mode, normalized, onesided,
                  return_complex, align_to_window))
SPOOLGRAD_METHOD(stft,
                 (int64_t n_fft, Length hop_length, Length win_length, const Window& window,
                  bool normalized, Switch onesided, Switch return_complex, Switch align_to_window),
                 (n_fft, hop_length, win_length, window, normalized, onesided, return_complex,
                  align_to_window))
SPOOLGRAD_METHOD(istft,
                 (int64_t n_fft, Length hop_length, Length win_length, const Window& window,
                  bool center, bool normalized, Switch onesided, Length length,
                  bool return_complex),
                 (n_fft, hop_length, win_length, window, center, normalized, onesided, length,
                  return_complex))

}  // namespace spoolgrad
