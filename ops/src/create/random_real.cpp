#include <spoolgrad/ops/random.h>

#include <cmath>
#include <numbers>

#include "ops/src/create/draw.h"
#include "ops/src/kernels/random.h"

// The uniform and normal distributions.

namespace spoolgrad {
namespace detail {
namespace {

/// The real numbers that make up the factory's target.
Tensor real_numbers(const Factory& factory) {
  SPOOLGRAD_REQUIRE(is_differentiable(factory.dtype()), factory.operation(), factory.dtype(),
                    " cannot hold fractions; use a floating dtype, or randint");
  return factory.target().is_complex() ? parts_of(factory.target()) : factory.target();
}

Tensor draw_uniform(Factory&& factory, double from, double to, const OptionalGenerator& generator) {
  const Tensor out = real_numbers(factory);
  SPOOLGRAD_REQUIRE(from <= to, factory.operation(), "from (", from, ") must not exceed to (", to,
                    ")");
  for (const double value : {from, to, to - from}) {
    SPOOLGRAD_REQUIRE(std::isfinite(value) && Scalar(value).fits(out.dtype()), factory.operation(),
                      "the interval from ", from, " to ", to, " is too wide for ", out.dtype());
  }
  const kernels::Uniform uniform{plan_over(out), out.dtype(), from, to};
  return draw(factory, uniform, out, generator);
}

void launch_normal(const Factory& factory, double mean, double std,
                   const OptionalGenerator& generator) {
  const Tensor out = real_numbers(factory);
  SPOOLGRAD_REQUIRE(std >= 0, factory.operation(), "the standard deviation is ", std,
                    " but must be 0 or more");
  if (factory.target().is_complex()) std /= std::numbers::sqrt2;  // the parts share the variance
  const kernels::Normal normal{plan_over(out), out.dtype(), out.is_contiguous(), mean, std};
  draw(factory.operation(), normal, out, generator);
}

Tensor draw_normal(Factory&& factory, double mean, double std, const OptionalGenerator& generator) {
  return factory.generate(kRandom, [&] { launch_normal(factory, mean, std, generator); });
}

/// Where the result of normal goes, given the parameters that are tensors: one or two.
Factory normal_factory(const Tensor* out, TensorRefs parameters) {
  common_device("normal", parameters);
  const Tensor& first = parameters.front();
  const Tensor& last = parameters.back();
  const Dims sizes = broadcast_sizes("normal", first.sizes(), last.sizes());
  if (out == nullptr) return Factory::fresh("normal", sizes, first.options());
  return Factory::out("normal", *out, sizes, parameters);
}

Tensor read_means(const Factory& factory, const Tensor& mean) {
  SPOOLGRAD_REQUIRE(canCast(mean.dtype(), factory.dtype()), "normal", "a mean of ", mean.dtype(),
                    " cannot give a result of ", factory.dtype());
  return factory.read(mean);
}

Tensor read_deviations(const Factory& factory, const Tensor& std) {
  SPOOLGRAD_REQUIRE(!std.is_complex(), "normal", "the standard deviation is ", std.dtype(),
                    " but must be real");
  Tensor deviations = factory.read(std);
  const Tensor values = deviations.to(std.dtype() == kFloat32 ? kFloat32 : kFloat64).contiguous();
  const kernels::CheckParameters check{kernels::CheckParameters::kDeviations, values.dtype(),
                                       values.numel()};
  launch("normal", values.device(), check, {reads(values)});
  return deviations;
}

/// The forms of normal in which the mean, the standard deviation or both are tensors.
Tensor draw_normal(const Tensor* out, Input mean, Input std, const OptionalGenerator& generator) {
  SmallVector<TensorRef, 2> parameters;
  if (mean.tensor) parameters.push_back(*mean.tensor);
  if (std.tensor) parameters.push_back(*std.tensor);
  Factory factory = normal_factory(out, parameters);
  const auto launch_kernels = [&] {
    const Tensor means = mean.tensor ? read_means(factory, *mean.tensor) : Tensor();
    const Tensor deviations = std.tensor ? read_deviations(factory, *std.tensor) : Tensor();
    launch_normal(factory, 0, std.tensor ? 1 : std.scalar->toDouble(), generator);
    if (std.tensor) factory.target().mul_(deviations);
    mean.tensor ? factory.target().add_(means) : factory.target().add_(*mean.scalar);
  };
  return factory.generate(kRandom, launch_kernels, parameters);
}

}  // namespace
}  // namespace detail

using detail::draw_normal;
using detail::draw_uniform;
using detail::Factory;
using detail::OptionalGenerator;

Tensor& Tensor::uniform_(double from, double to, const OptionalGenerator& generator) const {
  draw_uniform(Factory::in_place("uniform_", *this), from, to, generator);
  return self();
}
Tensor& Tensor::normal_(double mean, double std, const OptionalGenerator& generator) const {
  draw_normal(Factory::in_place("normal_", *this), mean, std, generator);
  return self();
}

SPOOLGRAD_FACTORY(rand, (const OptionalGenerator& generator),
                  draw_uniform(std::move(factory), 0, 1, generator))
SPOOLGRAD_FACTORY(randn, (const OptionalGenerator& generator),
                  draw_normal(std::move(factory), 0, 1, generator))

Tensor rand(IntArrayRef size, TensorOptions options) { return rand(size, nullopt, options); }
Tensor randn(IntArrayRef size, TensorOptions options) { return randn(size, nullopt, options); }
Tensor rand_like(const Tensor& self, TensorOptions options) {
  return rand_like(self, nullopt, options);
}
Tensor randn_like(const Tensor& self, TensorOptions options) {
  return randn_like(self, nullopt, options);
}

Tensor normal(double mean, double std, IntArrayRef size, const OptionalGenerator& generator,
              TensorOptions options) {
  return draw_normal(Factory::fresh("normal", size, options), mean, std, generator);
}
Tensor normal(const Tensor& mean, double std, const OptionalGenerator& generator) {
  return draw_normal(nullptr, mean, Scalar(std), generator);
}
Tensor normal(double mean, const Tensor& std, const OptionalGenerator& generator) {
  return draw_normal(nullptr, Scalar(mean), std, generator);
}
Tensor normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  return draw_normal(nullptr, mean, std, generator);
}

Tensor& normal_out(Tensor& out, double mean, double std, IntArrayRef size,
                   const OptionalGenerator& generator) {
  return out = draw_normal(Factory::out("normal", out, size), mean, std, generator);
}
Tensor& normal_out(Tensor& out, const Tensor& mean, double std,
                   const OptionalGenerator& generator) {
  return out = draw_normal(&out, mean, Scalar(std), generator);
}
Tensor& normal_out(Tensor& out, double mean, const Tensor& std,
                   const OptionalGenerator& generator) {
  return out = draw_normal(&out, Scalar(mean), std, generator);
}
Tensor& normal_out(Tensor& out, const Tensor& mean, const Tensor& std,
                   const OptionalGenerator& generator) {
  return out = draw_normal(&out, mean, std, generator);
}

}  // namespace spoolgrad
