// Fourier transforms, and their frequencies and windows.
#include "tests/ops/table/families.h"

namespace table {
namespace {

using std::nullopt;
constexpr const char* kDoubles = "f64, c128";

// fft::f(x, ...), and fft_f(x, ...) as a second form.
#define BOTH_NAMES(f, ...) \
  Forms { AS_FUNCTION(fft::f, __VA_ARGS__), AS_FUNCTION(fft_##f, __VA_ARGS__) }

void add_transform_rows(Rows& rows) {
  const auto add = [&](const char* name, const Input& input, Forms forms,
                       const char* dtypes = kDoubles) {
    return rows.add(name, {input}, forms).only(dtypes).on_host();
  };
  const Input even = sample({2, 4}), odd = sample({2, 5}), cube = sample({2, 3, 4});
  const char* const many = "bool, i64, f32, f64, c64, c128";
  add("fft", odd, BOTH_NAMES(fft), many);
  add("fft/padded", even, BOTH_NAMES(fft, 6, -1, "ortho"));
  add("fft/cut_middle", cube, BOTH_NAMES(fft, 2, 1, "forward"));
  add("fft/one_point", sample({3, 1}), BOTH_NAMES(fft));
  add("fft/prime", sample({3}), BOTH_NAMES(fft, 37));
  add("fft/bad_norm", even, BOTH_NAMES(fft, nullopt, -1, "unit"), "f64");
  add("fft/no_points", even, BOTH_NAMES(fft, 0), "f64");
  add("fft/0-dim", sample({}), BOTH_NAMES(fft), "f64");
  add("ifft", even, BOTH_NAMES(ifft));
  add("ifft/first", odd, BOTH_NAMES(ifft, 3, 0, "forward"));
  add("rfft", even, BOTH_NAMES(rfft), many);
  add("rfft/odd", odd, BOTH_NAMES(rfft, nullopt, -1, "ortho"), "f64");
  add("rfft/twice_odd", cube, BOTH_NAMES(rfft, 6, 1), "f64");
  add("rfft/prime", sample({3}), BOTH_NAMES(rfft, 41), "f64");
  add("irfft", odd, BOTH_NAMES(irfft), many);
  add("irfft/odd", even, BOTH_NAMES(irfft, 5, -1, "ortho"));
  add("irfft/twice_odd", even, BOTH_NAMES(irfft, 6, 0), "c128");
  add("irfft/prime", sample({3}), BOTH_NAMES(irfft, 37), "c128");
  add("irfft/one_point", even, BOTH_NAMES(irfft, 1), "c128");
  add("irfft/no_points", sample({2, 1}), BOTH_NAMES(irfft), "c128");
  add("hfft", odd, BOTH_NAMES(hfft));
  add("hfft/odd", even, BOTH_NAMES(hfft, 7, -1, "forward"), "c128");
  add("ihfft", odd, BOTH_NAMES(ihfft));

  add("fft2", cube, BOTH_NAMES(fft2));
  add("fft2/resized", cube, BOTH_NAMES(fft2, {3, 2}, {0, -1}, "ortho"), "f64");
  add("fft2/same_dim_twice", cube, BOTH_NAMES(fft2, nullopt, {1, -2}), "f64");
  add("ifft2", odd, BOTH_NAMES(ifft2));
  add("rfft2", cube, BOTH_NAMES(rfft2), "f32, f64");
  add("irfft2", even, BOTH_NAMES(irfft2));
  add("hfft2", even, BOTH_NAMES(hfft2), "c128");
  add("ihfft2", odd, BOTH_NAMES(ihfft2), "f64");
  add("fftn", cube, BOTH_NAMES(fftn), "f64");
  add("fftn/lengths", cube, BOTH_NAMES(fftn, {-1, 2}), "c128");
  add("fftn/0-dim", sample({}), BOTH_NAMES(fftn), "f64");
  add("fftn/too_many_lengths", even, BOTH_NAMES(fftn, {2, 2, 2}), "f64");
  add("ifftn", cube, BOTH_NAMES(ifftn, nullopt, {2, 0}), "c128");
  add("rfftn", cube, BOTH_NAMES(rfftn, {3, 3}, {2, 0}, "forward"), "f64");
  add("irfftn", sample({2, 2, 3}), BOTH_NAMES(irfftn, {-1, 3, 5}), "c128");
  add("hfftn", sample({2, 2, 3}), {AS_FUNCTION(fft::hfftn)}, "c128");
  add("fft_hfftn", sample({2, 2, 3}), {AS_FUNCTION(fft_hfftn)}, "c128");
  add("ihfftn", cube, {AS_FUNCTION(fft::ihfftn)}, "f64");
  add("fft_ihfftn", cube, {AS_FUNCTION(fft_ihfftn)}, "f64");
}

void add_frequency_rows(Rows& rows) {
  const Input grid = sample({kN, kK});
  const auto shift = [&](const char* name, Call call) {
    rows.add(name, {grid}, call).only("i64, f64").skip("0-dim, large");
  };
  shift("fftshift", AS_FUNCTION(fft::fftshift));
  shift("ifftshift", AS_FUNCTION(fft::ifftshift));
  shift("fft_fftshift", AS_FUNCTION(fft_fftshift, -1));
  shift("fft_ifftshift", AS_FUNCTION(fft_ifftshift, {0}));

  const auto make = [&](const char* name, Call call) {
    rows.add(name, {}, call).only("i64, f32, f64");
  };
  make("fftfreq", CALL(torch::fft::fftfreq(5, options)));
  make("fft_fftfreq", CALL(torch::fft_fftfreq(6, 0.25, options)));
  make("rfftfreq", CALL(torch::fft::rfftfreq(6, 0.1, options)));
  make("fft_rfftfreq", CALL(torch::fft_rfftfreq(5, 1, options)));
  make("hann_window", CALL(torch::hann_window(6, options)));
  make("hann_window/symmetric", CALL(torch::hann_window(5, false, options)));
  make("hann_window/one", CALL(torch::hann_window(1, options)));
  make("hann_window/empty", CALL(torch::hann_window(0, options)));
  make("hann_window/negative", CALL(torch::hann_window(-1, options)));
  make("hamming_window", CALL(torch::hamming_window(5, options)));
  make("hamming_window/alpha", CALL(torch::hamming_window(4, false, 0.6, options)));
  make("hamming_window/beta", CALL(torch::hamming_window(4, true, 0.7, 0.2, options)));
  make("blackman_window", CALL(torch::blackman_window(7, options)));
  make("blackman_window/symmetric", CALL(torch::blackman_window(4, false, options)));
  make("bartlett_window", CALL(torch::bartlett_window(5, options)));
  make("bartlett_window/symmetric", CALL(torch::bartlett_window(6, false, options)));
}

void add_stft_rows(Rows& rows) {
  const auto add = [&](const char* name, const Input& input, const Input& window, Forms forms,
                       const char* dtypes = "f64") {
    rows.add(name, {input, window.optional()}, forms).only(dtypes).on_host();
  };
  const Input signal = sample({9}), window = positive({4}), narrow = positive({3});
  add("stft", sample({2, 6}), window,
      WITH_METHOD(stft, 4, 3, nullopt, y, true, "reflect", false, nullopt, true), "f32, f64, c128");
  add("stft/short_window", signal, narrow,
      WITH_METHOD(stft, 6, 4, 3, y, true, "constant", true, false, false));
  add("stft/uncentred", signal, window, WITH_METHOD(stft, 4, 2, 4, y, true, true, true),
      "f64, c128");
  add("stft/aligned", signal, window,
      WITH_METHOD(stft, 6, 3, 4, y, false, "replicate", false, true, true, true));
  add("stft/defaults", sample({5}), window, WITH_METHOD(stft, 4, nullopt, nullopt, y), "f64, c128");
  add("stft/too_short", narrow, window, WITH_METHOD(stft, 4, 1, 4, y, false, true, true));
  rows.add("stft/no_window", {signal}, WITH_METHOD(stft, 5, 3, 2, {}, false, true, true))
      .only("f64")
      .on_host();

  const Input taper = window.as(torch::kFloat64);
  add("istft", sample({2, 3, 3}), taper, WITH_METHOD(istft, 4, 2, nullopt, y), "f64, c128");
  add("istft/length", sample({3, 4}), narrow.as(torch::kFloat64),
      WITH_METHOD(istft, 5, 2, 3, y, true, true, true, 5), "c128");
  add("istft/two_sided", sample({4, 2}), taper, WITH_METHOD(istft, 4, 3, 4, y, false), "c128");
  add("istft/complex", sample({4, 3}), window,
      WITH_METHOD(istft, 4, 2, 4, y, true, false, false, nullopt, true), "c128");
  add("istft/uncovered", sample({3, 2}), values({4}, {0, 1, 1, 1}).as(torch::kFloat64),
      WITH_METHOD(istft, 4, 2, 4, y, false), "c128");
  rows.add("istft/no_window", {sample({3, 4})}, WITH_METHOD(istft, 4)).only("c64").on_host();
}

}  // namespace

void add_fft_rows(Rows& rows) {
  add_transform_rows(rows);
  add_frequency_rows(rows);
  add_stft_rows(rows);
}

}  // namespace table
