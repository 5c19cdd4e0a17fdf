#include "ops/src/extra/fft/transform.h"

#include <spoolgrad/ops/extra/fft.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/views.h>

#include <cmath>

#include "ops/src/linalg/solve.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Fourier;
using FourierNorm = std::optional<std::string_view>;

/// The transform along one dimension of a CPU tensor. It is linear, so its derivative is its
/// conjugate transpose, which is a transform too.
struct Fft {
  static constexpr Op op{"fft", "x", "y[k] = scale · Σ x[j] · exp(∓2πi · j · k / n)",
                         "∇x[j] = scale · Σ ∇y[k] · exp(±2πi · j · k / n)",
                         "The sign of the forward sum is + for an inverse transform."};
  const char* name;
  Fourier::Form form;
  bool inverse;
  int64_t dim, n;
  double scale;
  double pair_weight = 1;
  SPOOLGRAD_ATTRIBUTES(inverse, dim, n, scale)

  Tensor forward(const Tensor& x) const {
    const ScalarType real = toRealValueType(x.dtype());
    Fourier kernel{real, form, inverse, n, 1, 1, scale, pair_weight};
    Dims sizes = x.sizes();
    sizes[dim] = kernel.output_length();
    const ScalarType dtype =
        form == Fourier::kHalfToReal ? real : promoteTypes(real, kComplexFloat);
    Tensor y = make_tensor(name, sizes, dtype, kCPU);
    if (y.numel() == 0) return y;
    kernel.inner = checked_numel(name, y.sizes().slice(dim + 1));
    kernel.outer = checked_numel(name, y.sizes().slice(0, dim));
    const Tensor source = row_major(x);
    launch(kernel_call<&cpu::run<Fourier>>(name, kernel, {writes(y), reads(source)}));
    return y;
  }

  Tensor backward(const Tensor& grad) const {
    Fft adjoint = *this;
    adjoint.inverse = !inverse;
    switch (form) {
      case Fourier::kComplex:
        break;
      case Fourier::kRealToComplex:
        adjoint.form = Fourier::kComplex;
        return real(run(adjoint, grad));
      // A transform to real numbers counts each pair twice; one from them has it once.
      case Fourier::kRealToHalf:
        adjoint.form = Fourier::kHalfToReal;
        adjoint.pair_weight /= 2;
        break;
      case Fourier::kHalfToReal:
        adjoint.form = Fourier::kRealToHalf;
        adjoint.pair_weight *= 2;
        break;
    }
    return run(adjoint, grad);
  }
};

/// The signal's length in each of `dims`.
Dims signal_lengths(const FourierCall& call, const Tensor& x, IntArrayRef given, IntArrayRef dims) {
  SPOOLGRAD_REQUIRE(given.empty() || given.size() == dims.size(), call.name, "s is ", given,
                    " but must have a length for each of the dimensions ", dims);
  Dims lengths;
  for (size_t i = 0; i < dims.size(); ++i) {
    const bool is_half = call.form == Fourier::kHalfToReal && i + 1 == dims.size();
    int64_t n = given.empty() ? -1 : given[i];
    if (n == -1) n = is_half ? 2 * (std::min(x.size(dims[i]), kMaxLength) - 1) : x.size(dims[i]);
    SPOOLGRAD_REQUIRE(n >= 1 && n <= kernels::Fourier::kLongest, call.name,
                      "the signal in dimension ", dims[i], " of ", x.sizes(), " would have ", n,
                      " points; give a length from 1 to ", kernels::Fourier::kLongest);
    lengths.push_back(n);
  }
  return lengths;
}

Tensor cut_or_padded(const Tensor& x, int64_t dim, int64_t length) {
  if (length == x.size(dim)) return x;
  if (length < x.size(dim)) return x.narrow(dim, 0, length);
  Dims widths;
  for (int64_t i = 2 * dim + 1; i < 2 * x.dim(); ++i) widths.push_back(0);
  widths.push_back(length - x.size(dim));
  return constant_pad_nd(x, widths);
}

Tensor along_one(const FourierCall& call, const Tensor& self, std::optional<int64_t> n, int64_t dim,
                 FourierNorm norm) {
  SPOOLGRAD_REQUIRE(n != -1, call.name, "n is -1 but must be positive; nullopt keeps the length");
  return call(self, n.value_or(-1), dim, norm);
}

Tensor along_any(const FourierCall& call, const Tensor& self, IntArrayRef s, IntArrayRef dims,
                 FourierNorm norm) {
  if (!dims.empty()) return call(self, s, dims, norm);
  const size_t rank = self.impl(call.name).sizes.size();
  SPOOLGRAD_REQUIRE(s.size() <= rank, call.name, "s is ", s, ", which is more lengths than ",
                    self.sizes(), " has dimensions");
  Dims last;
  for (size_t dim = s.empty() ? 0 : rank - s.size(); dim < rank; ++dim) last.push_back(dim);
  return call(self, s, last, norm);
}

}  // namespace

Tensor FourierCall::operator()(const Tensor& self, IntArrayRef lengths, IntArrayRef dims,
                               FourierNorm norm) const {
  const std::string_view divided = norm.value_or("backward");
  SPOOLGRAD_REQUIRE(divided == "backward" || divided == "forward" || divided == "ortho", name,
                    "the norm \"", divided, "\" is none of backward, forward and ortho");
  SPOOLGRAD_REQUIRE(!self.impl(name).sizes.empty() || dims.empty(), name,
                    "a 0-dim tensor has no dimension to transform; unsqueeze it first");
  SPOOLGRAD_REQUIRE(form == Fourier::kComplex || !dims.empty(), name, "no dimension of ",
                    self.sizes(), " is transformed, but there must be one");
  SPOOLGRAD_REQUIRE(form != Fourier::kRealToHalf || !self.is_complex(), name, "the input is ",
                    self.dtype(), " but must be real; fft and ifft take complex numbers");
  const Dims axes = distinct_dims(name, self, dims);
  const Dims sizes = signal_lengths(*this, self, lengths, axes);

  ScalarType dtype = is_differentiable(self.dtype()) ? self.dtype() : get_default_dtype();
  dtype = compute_dtype(dtype);
  if (form == Fourier::kHalfToReal || axes.empty()) dtype = promoteTypes(dtype, kComplexFloat);
  if (axes.empty()) return self.to(dtype, /*non_blocking=*/false, /*copy=*/true);

  Tensor x = on_host(name, self).to(dtype);
  const auto transform = [&](size_t i, Fourier::Form how) {
    const int64_t n = sizes[i];
    const bool is_divided = divided == (inverse ? "backward" : "forward");
    const double scale = divided == "ortho" ? 1 / std::sqrt(n) : is_divided ? 1.0 / n : 1;
    x = cut_or_padded(x, axes[i], how == Fourier::kHalfToReal ? n / 2 + 1 : n);
    x = run(Fft{name, how, inverse, axes[i], n, scale}, x);
  };
  // Cutting comes first and padding last, so that no line is transformed in vain.
  const size_t last = axes.size() - 1;
  for (size_t i = 0; i <= last; ++i) {
    const int64_t read = i == last && form == Fourier::kHalfToReal ? sizes[i] / 2 + 1 : sizes[i];
    x = cut_or_padded(x, axes[i], std::min(read, x.size(axes[i])));
  }
  if (form != Fourier::kHalfToReal) {
    transform(last, form == Fourier::kComplex && !x.is_complex() ? Fourier::kRealToComplex : form);
  }
  for (size_t i = 0; i < last; ++i) transform(i, Fourier::kComplex);
  if (form == Fourier::kHalfToReal) transform(last, form);
  return x.to(self.device());
}

}  // namespace detail

#define SPOOLGRAD_TRANSFORMS(prefix, f, form, inverse)                                       \
  Tensor prefix##f(const Tensor& self, std::optional<int64_t> n, int64_t dim,                \
                   std::optional<std::string_view> norm) {                                   \
    return detail::along_one({#f, kernels::Fourier::form, inverse}, self, n, dim, norm);     \
  }                                                                                          \
  Tensor prefix##f##2(const Tensor& self, OptionalIntArrayRef s, IntArrayRef dim,            \
                      std::optional<std::string_view> norm) {                                \
    return detail::FourierCall{#f "2", kernels::Fourier::form, inverse}(self, s, dim, norm); \
  }                                                                                          \
  Tensor prefix##f##n(const Tensor& self, OptionalIntArrayRef s, OptionalIntArrayRef dim,    \
                      std::optional<std::string_view> norm) {                                \
    return detail::along_any({#f "n", kernels::Fourier::form, inverse}, self, s, dim, norm); \
  }
#define SPOOLGRAD_UNDER_BOTH_NAMES(...) \
  namespace fft {                       \
  SPOOLGRAD_TRANSFORMS(, __VA_ARGS__)   \
  }                                     \
  SPOOLGRAD_TRANSFORMS(fft_, __VA_ARGS__)

SPOOLGRAD_UNDER_BOTH_NAMES(fft, kComplex, false)
SPOOLGRAD_UNDER_BOTH_NAMES(ifft, kComplex, true)
SPOOLGRAD_UNDER_BOTH_NAMES(rfft, kRealToHalf, false)
SPOOLGRAD_UNDER_BOTH_NAMES(irfft, kHalfToReal, true)
SPOOLGRAD_UNDER_BOTH_NAMES(hfft, kHalfToReal, false)
SPOOLGRAD_UNDER_BOTH_NAMES(ihfft, kRealToHalf, true)

#undef SPOOLGRAD_TRANSFORMS
#undef SPOOLGRAD_UNDER_BOTH_NAMES

}  // namespace spoolgrad
