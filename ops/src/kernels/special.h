#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cmath>
#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/lane/error_function.h"
#include "ops/src/lane/gamma.h"
#include "ops/src/lane/rejection.h"
#include "ops/src/lane/special.h"

namespace spoolgrad::kernels {

/// A rare function of one or two numbers, computed one element at a time in double precision.
/// These are not among the formulas, because every formula is compiled into the first build and
/// into the kernel that runs a GPU's fused steps, and these are long.
/// Operands: the result and one or two arguments, each `count` contiguous float32 or float64.
struct Special {
  static constexpr auto kKind = detail::KernelKind::kPure;

  enum Function : uint8_t {
    kAsinh,
    kAcosh,
    kSinc,
    kBesselI,
    kErfc,
    kErfcx,
    kErfinv,
    kNdtr,
    kNdtri,
    kLogNdtr,
    kLgamma,
    kPolygamma,
    // Of two arguments.
    kCopysign,
    kLdexp,
    kGammaDrawSlope
  };

  /// Computes one element. `second` may be null.
  template <class T>
  SPOOLGRAD_HOST_DEVICE void compute(int64_t i, T* result, const T* first, const T* second) const {
    // A conversion need not keep the sign of a NaN.
    result[i] = function == kCopysign ? std::copysign(first[i], second[i])
                                      : static_cast<T>(of(first[i], second ? second[i] : 0));
  }

  SPOOLGRAD_HOST_DEVICE double of(double x, double other) const {
    // clang-format off
    switch (function) {
      case kAsinh: return std::asinh(x);
      case kAcosh: return std::acosh(x);
      case kSinc: return sinc_derivative(order, x);
      case kBesselI: return bessel_i(order, x);
      case kErfc: return std::erfc(x);
      case kErfcx: return erfcx(order, x);
      case kErfinv: return inverse_of_erf(x);
      case kNdtr: return normal_cdf(Lane<double>(x)).value();
      case kNdtri: return normal_quantile(x);
      case kLogNdtr: return log_of_normal_cdf(x);
      case kLgamma: return log_gamma(x);
      case kPolygamma: return polygamma(order, x);
      case kCopysign: return std::copysign(x, other);
      case kLdexp: return times_power_of_two(x, other);
      case kGammaDrawSlope: return gamma_draw_slope(x, other);
    }
    // clang-format on
    return kNan<double>;
  }

  Function function;
  ScalarType dtype;
  /// Which derivative, or which member of a family.
  int64_t order;
  int64_t count;
};

/// A draw for each parameter. Operands: the result, the generator's stream, and the parameters.
/// Both tensors are `count` contiguous float64.
struct DrawByRejection {
  enum Distribution : uint8_t { kPoisson, kLogGamma };

  template <class Source>
  SPOOLGRAD_HOST_DEVICE double draw(double parameter, Source& source) const {
    return distribution == kPoisson ? draw_poisson(parameter, source)
                                    : draw_log_gamma(parameter, source);
  }

  Distribution distribution;
  int64_t count;
};

}  // namespace spoolgrad::kernels
