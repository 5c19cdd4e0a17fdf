// What the table's small rows cannot show of the Fourier transforms.
#include <spoolgrad/spoolgrad.h>

#include <numbers>
#include <thread>

#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

double largest_gap(const Tensor& a, const Tensor& b) { return (a - b).abs().max().item<double>(); }

// exp(-2πi products / n), with the angle reduced exactly.
Tensor roots_of_unity(const Tensor& products, int64_t n) {
  const Tensor angle = (products % n).to(kFloat64) * (-2 * std::numbers::pi / n);
  return complex(angle.cos(), angle.sin());
}

TEST(Fft, EveryShortLengthAgreesWithTheDefinition) {
  for (int64_t n = 1; n <= 150; ++n) {
    const Tensor matrix = roots_of_unity(outer(arange(n), arange(n)), n);
    const Tensor z = randn({2, n}, kComplexDouble), x = real(z);
    const Tensor spectrum = x.to(kComplexDouble).mm(matrix),
                 half = spectrum.narrow(1, 0, n / 2 + 1);
    EXPECT_LT(largest_gap(fft::fft(z), z.mm(matrix)), 1e-12) << n;
    EXPECT_LT(largest_gap(fft::ifft(z), z.mm(matrix.conj()) / n), 1e-12) << n;
    EXPECT_LT(largest_gap(fft::fft(x), spectrum), 1e-12) << n;
    EXPECT_LT(largest_gap(fft::rfft(x), half), 1e-12) << n;
    EXPECT_LT(largest_gap(fft::irfft(half, n), x), 1e-12) << n;
  }
}

// A quadratic method would take minutes, and unreduced angles would lose five digits.
TEST(Fft, ALongPrimeLengthKeepsItsDigits) {
  const int64_t n = 200003, place = 123457;
  const Tensor impulse = zeros({n}, kComplexDouble);
  impulse[place] = 1;
  EXPECT_LT(largest_gap(fft::fft(impulse), roots_of_unity(arange(n) * place, n)), 1e-13);
}

TEST(Fft, TheSpectrumOfARealSignalIsExactlyHermitian) {
  const Tensor y = fft::fft(randn({74}));
  EXPECT_TRUE(equal(y, y.flip(0).roll(1).conj()));
}

TEST(Fft, ThreadsThatTransformAtOnceGetTheSameBits) {
  SKIP_WITHOUT_THREADS();
  const Tensor x = randn({8, 97}, kFloat64);
  const auto all_lengths = [&] {
    std::vector<Tensor> spectra;
    for (int64_t n = 60; n < 97; ++n) spectra.push_back(fft::rfft(x, n));
    return cat(spectra, 1);
  };
  const Tensor expected = all_lengths();
  const test::Threads threads(3);
  Tensor other;
  std::thread thread([&] { other = all_lengths(); });
  const Tensor own = all_lengths();
  thread.join();
  EXPECT_SAME_BITS(own, expected);
  EXPECT_SAME_BITS(other, expected);
}

TEST(Fft, TakesWhatLibtorchOnTheCpuRefuses) {
  EXPECT_EQ(fft::rfft(zeros({0, 4})).sizes(), IntArrayRef({0, 3}));
  const Tensor x = randn({6}).to(kBFloat16);
  EXPECT_SAME_BITS(fft::fft(x), fft::fft(x.to(kFloat32)));
}

TEST(Fft, OptionalArgumentsComeInManySpellings) {
  const Tensor x = randn({3, 4}), expected = fft::fft2(x, nullopt, {-2, -1}, "ortho");
  const std::optional<IntArrayRef> none;
  const std::optional<std::vector<int64_t>> sizes = x.sizes().vec();
  EXPECT_SAME_BITS(fft::fft2(x, {}, {0, 1}, std::string("ortho")), expected);
  EXPECT_SAME_BITS(fft::fftn(x, none, none, "ortho"), expected);
  EXPECT_SAME_BITS(fft::fftn(x, sizes, {}, "ortho"), expected);
  EXPECT_SAME_BITS(fft::fftn(x, x.sizes(), std::vector<int64_t>{0, 1}, "ortho"), expected);
}

TEST(Fft, ErrorsNameTheCall) {
  const Tensor x = ones({3, 4});
  EXPECT_ERROR(fft::fft(x, -1), "fft: n is -1");
  EXPECT_ERROR(fft::rfft(x, INT64_MAX), "rfft", "give a length from 1 to 134217728");
  EXPECT_ERROR(fft::ifft2(x, {2}), "ifft2", "[2]");
  EXPECT_ERROR(fft::ifft2(x[0]), "ifft2", "-2");
  EXPECT_ERROR(fft::fftshift(x, 2), "fftshift", "2");
  EXPECT_ERROR(stft(x[0], 8, 1, 8, {}, true, "reflect", false, true, true), "stft: cannot pad");
  EXPECT_ERROR(stft(x[0], 2), "stft: hop_length is 0");
  EXPECT_ERROR(istft(x.to(kComplexFloat), 8), "istft", "3 frequencies", "would be 5");
}

TEST(Stft, TheInverseGivesTheSignalBack) {
  for (const Device where : test::devices()) {
    const Tensor x = randn({2, 300}, kFloat64).to(where), window = hann_window(50, x.options());
    const Tensor y = stft(x, 74, 20, 50, window, true, "reflect", false, nullopt, true);
    EXPECT_LT(largest_gap(istft(y, 74, 20, 50, window, true, false, nullopt, 300), x), 1e-12);

    const test::Warnings warnings;
    const Tensor longer = istft(y, 74, 20, 74, ones({74}, x.options()), true, false, nullopt, 400);
    EXPECT_EQ(longer.slice(1, 337).count_nonzero().item<int64_t>(), 0);
    EXPECT_EQ(warnings.messages.size(), 1);
  }
}

TEST(Stft, WindowsHonourTheirOptionsAndAreNeverNegative) {
  const Tensor window = blackman_window(9, false, dtype(kFloat16).requires_grad(true));
  EXPECT_TRUE(window.is_leaf() && window.requires_grad() && window.dtype() == kFloat16);
  EXPECT_EQ(blackman_window(9, false, kFloat64).min().item<double>(), 0);
}

}  // namespace
}  // namespace spoolgrad
