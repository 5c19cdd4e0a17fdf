#include <spoolgrad/ops/random.h>

#include <cstdint>
#include <limits>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/create/draw.h"
#include "ops/src/create/factory.h"
#include "ops/src/kernels/random.h"

// Random whole numbers: from a range, as a permutation, as coin tosses, and by weight.

namespace spoolgrad {

using detail::Destination;
using detail::Factory;
using detail::OptionalGenerator;

namespace {

/// Whole numbers from `lowest` to `highest`, both included.
struct Interval {
  uint64_t count() const { return static_cast<uint64_t>(highest) - lowest + 1; }

  int64_t lowest;
  int64_t highest;
};

/// The run of whole numbers that a dtype holds without a gap.
Interval whole_numbers_of(const char* operation, ScalarType dtype) {
  SPOOLGRAD_REQUIRE(!isComplexType(dtype), operation, dtype,
                    " is not supported; draw real numbers and convert them with to()");
  if (isFloatingType(dtype)) {
    const int digits = dtype == kFloat64 ? 53 : dtype == kFloat32 ? 24 : dtype == kFloat16 ? 11 : 8;
    return {-(int64_t{1} << digits), int64_t{1} << digits};
  }
  if (dtype == kBool) return {0, 1};
  if (dtype == kUInt8) return {0, 255};
  const int64_t highest = std::numeric_limits<int64_t>::max() >> (64 - 8 * elementSize(dtype));
  return {-highest - 1, highest};
}

void check_holds(const char* operation, ScalarType dtype, Interval wanted) {
  const Interval held = whole_numbers_of(operation, dtype);
  SPOOLGRAD_REQUIRE(held.lowest <= wanted.lowest && wanted.lowest <= held.highest &&
                        wanted.highest <= held.highest,
                    operation, "asked for numbers from ", wanted.lowest, " to ", wanted.highest,
                    ", but ", dtype, " holds only those from ", held.lowest, " to ", held.highest,
                    "; use a wider dtype");
}

Tensor draw_integers(Factory& factory, Interval interval, bool long_draws,
                     const OptionalGenerator& generator) {
  const Tensor& out = factory.target();
  check_holds(factory.operation(), out.dtype(), interval);
  const uint64_t range = interval.count();
  const kernels::RandomIntegers integers{detail::plan_over(out), out.dtype(), long_draws,
                                         range == 0 ? 0 : interval.lowest, range};
  detail::draw(factory.operation(), integers, out, generator);
  return factory.finish();
}

/// From `low` up to but not including `high`; with no `high`, as far as the dtype goes.
Tensor draw_between(Factory factory, int64_t low, std::optional<int64_t> high,
                    const OptionalGenerator& generator) {
  const char* operation = factory.operation();
  SPOOLGRAD_REQUIRE(!high || low < *high, operation, "low (", low, ") must be less than high (",
                    *high, "), which is not included");
  const Interval interval{low,
                          high ? *high - 1 : whole_numbers_of(operation, factory.dtype()).highest};
  // The remainders of 32 bits are uneven over a wide range. A count of 0 has wrapped from 2^64.
  const bool long_draws = interval.count() == 0 || interval.count() >= uint64_t{1} << 28;
  return draw_integers(factory, interval, long_draws, generator);
}

Tensor draw_permutation(Destination destination, int64_t n, TensorOptions options,
                        const OptionalGenerator& generator) {
  detail::check_requires_grad("randperm", options);
  detail::Write write("randperm", destination, {}, {n}, options.dtype(), options.device());
  check_holds("randperm", options.dtype(), {0, n - 1});
  const Tensor& out = write.target();
  const bool direct = out.dtype() == kInt64;
  const Tensor order = direct ? out : detail::make_tensor("randperm", {n}, kInt64, out.device());
  detail::draw("randperm", kernels::Permutation{n}, order, generator);
  if (!direct) detail::copy_elements(out, order);
  return write.finish();
}

/// The result of bernoulli. Its layout decides which element gets which draw, so it is PyTorch's.
Factory row_major_like(const Tensor& model) {
  const TensorOptions options = detail::options_like("bernoulli", model);
  return Factory::fresh("bernoulli", model.sizes(), options);
}

Tensor draw_bernoulli(Factory factory, double p, const OptionalGenerator& generator) {
  const Tensor& out = factory.target();
  check_holds(factory.operation(), out.dtype(), {0, 1});
  SPOOLGRAD_REQUIRE(p >= 0 && p <= 1, factory.operation(), "the probability is ", p,
                    " but must lie in [0, 1]");
  const kernels::Bernoulli bernoulli{detail::plan_over(out), out.dtype(), p};
  detail::draw(factory.operation(), bernoulli, out, generator);
  return factory.finish();
}

Tensor draw_bernoulli(Factory factory, const Tensor& p, const OptionalGenerator& generator) {
  const char* operation = factory.operation();
  const Tensor& out = factory.target();
  const Device device = detail::common_device(operation, {out, p});
  check_holds(operation, out.dtype(), {0, 1});
  SPOOLGRAD_REQUIRE(p.is_floating_point(), operation, "the probabilities are ", p.dtype(),
                    "; convert them to a floating dtype");
  SPOOLGRAD_REQUIRE(detail::broadcasts_to(p.sizes(), out.sizes()), operation, "the probabilities ",
                    p.sizes(), " do not broadcast to ", out.sizes());

  const Tensor chances = factory.read(p).to(detail::compute_dtype(p.dtype())).contiguous();
  const kernels::CheckParameters check{kernels::CheckParameters::kProbabilities, chances.dtype(),
                                       chances.numel()};
  detail::launch(operation, device, check, {detail::reads(chances)});
  const kernels::LoopPlan plan(
      out.sizes(), {{out.sizes(), out.strides()}, {chances.sizes(), chances.strides()}});
  const kernels::BernoulliEach bernoulli{plan, out.dtype(), chances.dtype()};
  detail::draw(operation, bernoulli, out, generator, detail::reads(chances));
  return factory.finish({p});
}

/// Without replacement, the categories run a race. Each takes an exponentially distributed time,
/// divided by its weight, and those that finish first are the sample.
Tensor race(const Tensor& weights, const Tensor& fractions, int64_t samples) {
  const Tensor times = fractions.neg_().log1p_().neg_();
  const Tensor speeds = weights.div_(weights.amax(-1, true)).div_(times);
  return samples == 1 ? speeds.argmax(-1, true) : std::get<1>(speeds.topk(samples));
}

Tensor draw_multinomial(Destination destination, const Tensor& self, int64_t samples,
                        bool replacement, const OptionalGenerator& generator) {
  const Device device = detail::common_device("multinomial", {self});
  SPOOLGRAD_REQUIRE(self.is_floating_point() && (self.dim() == 1 || self.dim() == 2), "multinomial",
                    "expected a floating vector or matrix of weights, but got ", self.sizes(),
                    " of ", self.dtype());
  SPOOLGRAD_REQUIRE(samples > 0, "multinomial", "num_samples is ", samples,
                    " but must be positive");
  const int64_t rows = self.dim() == 2 ? self.size(0) : 1;
  const int64_t categories = self.size(-1);
  SPOOLGRAD_REQUIRE(categories > 0, "multinomial", "the weights ", self.sizes(),
                    " have no category");
  SPOOLGRAD_REQUIRE(replacement || samples <= categories, "multinomial", "cannot draw ", samples,
                    " of ", categories, " categories without replacement");
  detail::Dims sizes = self.sizes();
  sizes.back() = samples;
  detail::Write write("multinomial", destination, {}, sizes, kInt64, device);

  const Tensor weights = detail::make_tensor("multinomial", self.sizes(), kFloat64, device);
  detail::copy_elements(weights, self);
  const kernels::CheckWeights check{rows, categories, replacement ? 1 : samples};
  detail::launch("multinomial", device, check, {detail::reads(weights)});
  if (replacement && samples > 1) {
    const kernels::WeightedChoices choices{rows, categories, samples};
    detail::draw("multinomial", choices, write.target(), generator, detail::updates(weights));
  } else {
    const Tensor fractions = rand_like(self, generator, kFloat64);
    detail::copy_elements(write.target(), race(weights, fractions, samples));
  }
  return write.finish();
}

}  // namespace

Tensor& Tensor::random_(int64_t from, std::optional<int64_t> to,
                        const OptionalGenerator& generator) const {
  draw_between(Factory::in_place("random_", *this), from, to, generator);
  return self();
}
Tensor& Tensor::random_(int64_t to, const OptionalGenerator& generator) const {
  return random_(0, to, generator);
}
Tensor& Tensor::random_(const OptionalGenerator& generator) const {
  Factory factory = Factory::in_place("random_", *this);
  const Interval interval{0, whole_numbers_of("random_", dtype()).highest};
  draw_integers(factory, interval, /*long_draws=*/element_size() == 8, generator);
  return self();
}

Tensor randint(int64_t high, IntArrayRef size, TensorOptions options) {
  return randint(0, high, size, nullopt, options);
}
Tensor randint(int64_t high, IntArrayRef size, const OptionalGenerator& generator,
               TensorOptions options) {
  return randint(0, high, size, generator, options);
}
Tensor randint(int64_t low, int64_t high, IntArrayRef size, TensorOptions options) {
  return randint(low, high, size, nullopt, options);
}
Tensor randint(int64_t low, int64_t high, IntArrayRef size, const OptionalGenerator& generator,
               TensorOptions options) {
  options = detail::with_default(kInt64, options);
  return draw_between(Factory::fresh("randint", size, options), low, high, generator);
}
Tensor& randint_out(Tensor& out, int64_t high, IntArrayRef size,
                    const OptionalGenerator& generator) {
  return randint_out(out, 0, high, size, generator);
}
Tensor& randint_out(Tensor& out, int64_t low, int64_t high, IntArrayRef size,
                    const OptionalGenerator& generator) {
  draw_between(Factory::out("randint", out, size), low, high, generator);
  return out;
}

Tensor randint_like(const Tensor& self, int64_t high, TensorOptions options) {
  return randint_like(self, 0, high, nullopt, options);
}
Tensor randint_like(const Tensor& self, int64_t high, const OptionalGenerator& generator,
                    TensorOptions options) {
  return randint_like(self, 0, high, generator, options);
}
Tensor randint_like(const Tensor& self, int64_t low, int64_t high, TensorOptions options) {
  return randint_like(self, low, high, nullopt, options);
}
Tensor randint_like(const Tensor& self, int64_t low, int64_t high,
                    const OptionalGenerator& generator, TensorOptions options) {
  return draw_between(Factory::like("randint_like", self, options), low, high, generator);
}
Tensor& randint_like_out(Tensor& out, const Tensor& self, int64_t high,
                         const OptionalGenerator& generator) {
  return randint_like_out(out, self, 0, high, generator);
}
Tensor& randint_like_out(Tensor& out, const Tensor& self, int64_t low, int64_t high,
                         const OptionalGenerator& generator) {
  draw_between(Factory::out_like("randint_like", out, self), low, high, generator);
  return out;
}

Tensor randperm(int64_t n, TensorOptions options) { return randperm(n, nullopt, options); }
Tensor randperm(int64_t n, const OptionalGenerator& generator, TensorOptions options) {
  options = detail::with_default(kInt64, options);
  return draw_permutation({}, n, options, generator).requires_grad_(options.requires_grad());
}
Tensor& randperm_out(Tensor& out, int64_t n, const OptionalGenerator& generator) {
  draw_permutation(Destination::out(out), n, detail::options_like("randperm", out), generator);
  return out;
}

Tensor& Tensor::bernoulli_(double p, const OptionalGenerator& generator) const {
  draw_bernoulli(Factory::in_place("bernoulli_", *this), p, generator);
  return self();
}
Tensor& Tensor::bernoulli_(const Tensor& p, const OptionalGenerator& generator) const {
  detail::common_device("bernoulli_", {*this, p});
  draw_bernoulli(Factory::in_place("bernoulli_", *this, {p}), p, generator);
  return self();
}

Tensor bernoulli(const Tensor& self, const OptionalGenerator& generator) {
  return bernoulli(self, self, generator);
}
Tensor bernoulli(const Tensor& self, double p, const OptionalGenerator& generator) {
  return draw_bernoulli(row_major_like(self), p, generator);
}
Tensor bernoulli(const Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  return draw_bernoulli(row_major_like(self), p, generator);
}
Tensor Tensor::bernoulli(const OptionalGenerator& generator) const {
  return spoolgrad::bernoulli(*this, generator);
}
Tensor Tensor::bernoulli(double p, const OptionalGenerator& generator) const {
  return spoolgrad::bernoulli(*this, p, generator);
}

Tensor& bernoulli_out(Tensor& out, const Tensor& self, const OptionalGenerator& generator) {
  return bernoulli_out(out, self, self, generator);
}
Tensor& bernoulli_out(Tensor& out, const Tensor& self, double p,
                      const OptionalGenerator& generator) {
  draw_bernoulli(Factory::out_like("bernoulli", out, self), p, generator);
  return out;
}
Tensor& bernoulli_out(Tensor& out, const Tensor& self, const Tensor& p,
                      const OptionalGenerator& generator) {
  detail::common_device("bernoulli", {self, p});
  draw_bernoulli(Factory::out("bernoulli", out, self.sizes(), {p}), p, generator);
  return out;
}

Tensor multinomial(const Tensor& self, int64_t num_samples, bool replacement,
                   const OptionalGenerator& generator) {
  return draw_multinomial({}, self, num_samples, replacement, generator);
}
Tensor Tensor::multinomial(int64_t num_samples, bool replacement,
                           const OptionalGenerator& generator) const {
  return spoolgrad::multinomial(*this, num_samples, replacement, generator);
}
Tensor& multinomial_out(Tensor& out, const Tensor& self, int64_t num_samples, bool replacement,
                        const OptionalGenerator& generator) {
  draw_multinomial(Destination::out(out), self, num_samples, replacement, generator);
  return out;
}

}  // namespace spoolgrad
