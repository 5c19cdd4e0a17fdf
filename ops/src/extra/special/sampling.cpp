#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/sampling.h>

#include <cmath>
#include <numbers>

#include "ops/src/create/draw.h"
#include "ops/src/extra/special/log_gamma_draw.h"
#include "ops/src/extra/special/rare_function.h"
#include "ops/src/kernels/random.h"

// All of these draw in float64, as PyTorch does on the CPU, so a seed gives the same numbers.

namespace spoolgrad {
namespace detail {
namespace {

using kernels::DrawByRejection;

Tensor draw_for_each(const char* operation, DrawByRejection::Distribution distribution,
                     const Tensor& parameters, const OptionalGenerator& generator) {
  const Tensor wide = make_alias(parameters).to(kFloat64).contiguous();
  Tensor result = make_tensor(operation, wide.sizes(), kFloat64, wide.device());
  draw(operation, DrawByRejection{distribution, wide.numel()}, result, generator, reads(wide));
  return result;
}

/// An operation of its own, so that a second derivative is refused and not taken for 0.
struct GammaDrawSlope {
  static constexpr Op op{"gamma_draw_slope", "a z", "y = how fast the draw z moves with a", "none"};
  const char* name;

  Tensor forward(const Tensor& shapes, const Tensor& draws) const {
    return compute_special(name, kernels::Special::kGammaDrawSlope, 0, shapes, draws);
  }
  void backward(Step& /*step*/) const {
    fail_in(name, "a draw has no second derivative by its parameters; detach() the first");
  }
};

struct LogGammaDraw {
  static constexpr Op op{"log_gamma_draw", "a", "y = log of a draw from Gamma(a, 1)",
                         "∇a = −∇y · (∂ cdf / ∂a) / density", "The draw keeps its quantile."};
  static constexpr Saves saves = kInput | kResult;
  const char* name;

  Tensor forward(const Tensor& shapes, const OptionalGenerator& generator) const {
    return draw_for_each(name, DrawByRejection::kLogGamma, shapes, generator);
  }
  Tensor backward(const Tensor& grad, const Tensor& shapes, const Tensor& draws) const {
    return grad * run(GammaDrawSlope{name}, shapes, draws);
  }
};

/// Overwrites `self` with `make(buffer)`. That gets float64 to fill, laid out as `self` is, since
/// the stream fills memory in order.
template <class Make>
Tensor& fill_from(const char* operation, Tensor& self, const Make& make) {
  Factory factory = Factory::in_place(operation, self);
  factory.generate(kRandom, [&] {
    const Dims strides = dense_strides_like(self.sizes(), self.strides());
    const Tensor buffer = make_tensor(operation, self.sizes(), strides, kFloat64, self.device());
    copy_elements(factory.target(), make(buffer));
  });
  return self;
}

/// The same with `quantile(u)`, for uniform numbers u in [0, 1).
template <class Quantile>
Tensor& fill_from_uniform(const char* operation, Tensor& self, const OptionalGenerator& generator,
                          const Quantile& quantile) {
  return fill_from(operation, self, [&](const Tensor& u) {
    draw(operation, kernels::Uniform{plan_over(u), kFloat64, 0, 1}, u, generator);
    return quantile(u);
  });
}

void check_positive_parameter(const char* operation, const Tensor& self, const char* name,
                              double value) {
  check_floating(operation, self.impl(operation).dtype);
  SPOOLGRAD_REQUIRE(value > 0, operation, name, " is ", value, " but must be positive");
}

}  // namespace

Tensor log_gamma_draw(const char* operation, const Tensor& shapes,
                      const OptionalGenerator& generator) {
  return run(LogGammaDraw{operation}, shapes.to(kFloat64), generator);
}

double smallest_normal(ScalarType dtype) {
  if (dtype == kFloat16) return 0x1p-14;
  return dtype == kFloat64 ? kernels::kSmallestNormal<double> : kernels::kSmallestNormal<float>;
}

}  // namespace detail

using detail::OptionalGenerator;

Tensor poisson(const Tensor& self, const OptionalGenerator& generator) {
  detail::check_floating("poisson", self.impl("poisson").dtype);
  auto factory = detail::Factory::fresh("poisson", self.sizes(), self.options());
  const auto launch_kernels = [&] {
    const Tensor rates = factory.read(self);
    detail::require("poisson", (rates >= 0) & rates.isfinite(),
                    "each rate must be finite, and 0 or more");
    const auto kind = kernels::DrawByRejection::kPoisson;
    detail::copy_elements(factory.target(),
                          detail::draw_for_each("poisson", kind, rates, generator));
  };
  return factory.generate(detail::kRandom, launch_kernels, {self});
}

Tensor _standard_gamma(const Tensor& self, const OptionalGenerator& generator) {
  constexpr const char* kName = "_standard_gamma";
  detail::check_floating(kName, self.impl(kName).dtype);
  detail::require(kName, (self > 0) & self.isfinite(), "each shape must be positive and finite");
  const Tensor logs = detail::log_gamma_draw(kName, self, generator);
  const Tensor draws = logs.detach().exp().clamp_min(detail::smallest_normal(self.dtype()));
  // The factor is 1. Through it, the logarithm of even a clamped draw gets the true gradient.
  return (logs.requires_grad() ? draws * (logs - logs.detach()).exp() : draws).to(self.dtype());
}

Tensor& Tensor::exponential_(double lambd, const OptionalGenerator& generator) const {
  detail::check_positive_parameter("exponential_", *this, "lambd", lambd);
  return detail::fill_from_uniform("exponential_", self(), generator,
                                   [=](const Tensor& u) { return u.neg_().log1p_().div_(-lambd); });
}

Tensor& Tensor::cauchy_(double median, double sigma, const OptionalGenerator& generator) const {
  detail::check_positive_parameter("cauchy_", *this, "sigma", sigma);
  return detail::fill_from_uniform("cauchy_", self(), generator, [=](const Tensor& u) {
    return u.sub_(0.5).mul_(std::numbers::pi).tan_().mul_(sigma).add_(median);
  });
}

Tensor& Tensor::log_normal_(double mean, double std, const OptionalGenerator& generator) const {
  detail::check_positive_parameter("log_normal_", *this, "std", std);
  return detail::fill_from("log_normal_", self(), [&](const Tensor& logs) {
    // PyTorch draws these one by one, as it does for a tensor that is not contiguous.
    const kernels::Normal normal{detail::plan_over(logs), kFloat64, false, mean, std};
    detail::draw("log_normal_", normal, logs, generator);
    return logs.exp_();
  });
}

Tensor& Tensor::geometric_(double p, const OptionalGenerator& generator) const {
  const ScalarType own = impl("geometric_").dtype;
  SPOOLGRAD_REQUIRE(own != kBool && !isComplexType(own), "geometric_", own,
                    " cannot hold counts; use an integer or a floating dtype");
  SPOOLGRAD_REQUIRE(p > 0 && p < 1, "geometric_", "p is ", p, " but must lie in (0, 1)");
  return detail::fill_from_uniform("geometric_", self(), generator, [=](const Tensor& u) {
    Tensor counts = u.clamp_min_(0x1p-54).log_().div_(std::log1p(-p)).ceil_();
    if (isFloatingType(own)) return counts;
    const auto bits = static_cast<int>(8 * elementSize(own)) - (own == kUInt8 ? 0 : 1);
    detail::require("geometric_", counts < std::ldexp(1.0, bits),
                    "a count is too large for the dtype; use a wider one");
    return counts;
  });
}

}  // namespace spoolgrad
