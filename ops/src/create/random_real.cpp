#include <spoolgrad/ops/random.h>

#include <cmath>
#include <numbers>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/create/draw.h"
#include "ops/src/create/factory.h"
#include "ops/src/kernels/random.h"

// The uniform and normal distributions.

namespace spoolgrad {

using detail::Factory;
using detail::OptionalGenerator;
using detail::TensorRefs;

namespace {

/// The real numbers that make up the factory's target.
Tensor real_numbers(const Factory& factory) {
  SPOOLGRAD_REQUIRE(detail::is_differentiable(factory.dtype()), factory.operation(),
                    factory.dtype(), " cannot hold fractions; use a floating dtype, or randint");
  return factory.target().is_complex() ? detail::parts_of(factory.target()) : factory.target();
}

Tensor draw_uniform(Factory factory, double from, double to, const OptionalGenerator& generator) {
  const Tensor out = real_numbers(factory);
  SPOOLGRAD_REQUIRE(from <= to, factory.operation(), "from (", from, ") must not exceed to (", to,
                    ")");
  for (const double value : {from, to, to - from}) {
    SPOOLGRAD_REQUIRE(std::isfinite(value) && Scalar(value).fits(out.dtype()), factory.operation(),
                      "the interval from ", from, " to ", to, " is too wide for ", out.dtype());
  }
  const kernels::Uniform uniform{detail::plan_over(out), out.dtype(), from, to};
  detail::draw(factory.operation(), uniform, out, generator);
  return factory.finish();
}

void launch_normal(const Factory& factory, double mean, double std,
                   const OptionalGenerator& generator) {
  const Tensor out = real_numbers(factory);
  SPOOLGRAD_REQUIRE(std >= 0, factory.operation(), "the standard deviation is ", std,
                    " but must be 0 or more");
  if (factory.target().is_complex()) std /= std::numbers::sqrt2;  // the parts share the variance
  const kernels::Normal normal{detail::plan_over(out), out.dtype(), out.is_contiguous(), mean, std};
  detail::draw(factory.operation(), normal, out, generator);
}

Tensor draw_normal(Factory factory, double mean, double std, const OptionalGenerator& generator) {
  launch_normal(factory, mean, std, generator);
  return factory.finish();
}

/// Where the result of normal goes, given the parameters that are tensors: one or two.
Factory normal_factory(const Tensor* out, TensorRefs parameters) {
  detail::common_device("normal", parameters);
  const Tensor& first = parameters.front();
  const Tensor& last = parameters.back();
  const detail::Dims sizes = detail::broadcast_sizes("normal", first.sizes(), last.sizes());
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
  detail::launch("normal", values.device(), check, {detail::reads(values)});
  return deviations;
}

Tensor draw_normal(const Tensor* out, const Tensor& mean, double std,
                   const OptionalGenerator& generator) {
  Factory factory = normal_factory(out, {mean});
  const Tensor means = read_means(factory, mean);
  launch_normal(factory, 0, std, generator);
  factory.target().add_(means);
  return factory.finish({mean});
}

Tensor draw_normal(const Tensor* out, double mean, const Tensor& std,
                   const OptionalGenerator& generator) {
  Factory factory = normal_factory(out, {std});
  const Tensor deviations = read_deviations(factory, std);
  launch_normal(factory, 0, 1, generator);
  factory.target().mul_(deviations).add_(mean);
  return factory.finish({std});
}

Tensor draw_normal(const Tensor* out, const Tensor& mean, const Tensor& std,
                   const OptionalGenerator& generator) {
  Factory factory = normal_factory(out, {mean, std});
  const Tensor means = read_means(factory, mean);
  const Tensor deviations = read_deviations(factory, std);
  launch_normal(factory, 0, 1, generator);
  factory.target().mul_(deviations).add_(means);
  return factory.finish({mean, std});
}

}  // namespace

Tensor& Tensor::uniform_(double from, double to, const OptionalGenerator& generator) const {
  draw_uniform(Factory::in_place("uniform_", *this), from, to, generator);
  return self();
}

Tensor rand(IntArrayRef size, TensorOptions options) { return rand(size, nullopt, options); }
Tensor rand(IntArrayRef size, const OptionalGenerator& generator, TensorOptions options) {
  return draw_uniform(Factory::fresh("rand", size, options), 0, 1, generator);
}
Tensor& rand_out(Tensor& out, IntArrayRef size, const OptionalGenerator& generator) {
  draw_uniform(Factory::out("rand", out, size), 0, 1, generator);
  return out;
}

Tensor rand_like(const Tensor& self, TensorOptions options) {
  return rand_like(self, nullopt, options);
}
Tensor rand_like(const Tensor& self, const OptionalGenerator& generator, TensorOptions options) {
  return draw_uniform(Factory::like("rand_like", self, options), 0, 1, generator);
}
Tensor& rand_like_out(Tensor& out, const Tensor& self, const OptionalGenerator& generator) {
  draw_uniform(Factory::out_like("rand_like", out, self), 0, 1, generator);
  return out;
}

Tensor& Tensor::normal_(double mean, double std, const OptionalGenerator& generator) const {
  draw_normal(Factory::in_place("normal_", *this), mean, std, generator);
  return self();
}

Tensor randn(IntArrayRef size, TensorOptions options) { return randn(size, nullopt, options); }
Tensor randn(IntArrayRef size, const OptionalGenerator& generator, TensorOptions options) {
  return draw_normal(Factory::fresh("randn", size, options), 0, 1, generator);
}
Tensor& randn_out(Tensor& out, IntArrayRef size, const OptionalGenerator& generator) {
  draw_normal(Factory::out("randn", out, size), 0, 1, generator);
  return out;
}

Tensor randn_like(const Tensor& self, TensorOptions options) {
  return randn_like(self, nullopt, options);
}
Tensor randn_like(const Tensor& self, const OptionalGenerator& generator, TensorOptions options) {
  return draw_normal(Factory::like("randn_like", self, options), 0, 1, generator);
}
Tensor& randn_like_out(Tensor& out, const Tensor& self, const OptionalGenerator& generator) {
  draw_normal(Factory::out_like("randn_like", out, self), 0, 1, generator);
  return out;
}

Tensor normal(double mean, double std, IntArrayRef size, const OptionalGenerator& generator,
              TensorOptions options) {
  return draw_normal(Factory::fresh("normal", size, options), mean, std, generator);
}
Tensor normal(const Tensor& mean, double std, const OptionalGenerator& generator) {
  return draw_normal(nullptr, mean, std, generator);
}
Tensor normal(double mean, const Tensor& std, const OptionalGenerator& generator) {
  return draw_normal(nullptr, mean, std, generator);
}
Tensor normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  return draw_normal(nullptr, mean, std, generator);
}

Tensor& normal_out(Tensor& out, double mean, double std, IntArrayRef size,
                   const OptionalGenerator& generator) {
  draw_normal(Factory::out("normal", out, size), mean, std, generator);
  return out;
}
Tensor& normal_out(Tensor& out, const Tensor& mean, double std,
                   const OptionalGenerator& generator) {
  draw_normal(&out, mean, std, generator);
  return out;
}
Tensor& normal_out(Tensor& out, double mean, const Tensor& std,
                   const OptionalGenerator& generator) {
  draw_normal(&out, mean, std, generator);
  return out;
}
Tensor& normal_out(Tensor& out, const Tensor& mean, const Tensor& std,
                   const OptionalGenerator& generator) {
  draw_normal(&out, mean, std, generator);
  return out;
}

}  // namespace spoolgrad
