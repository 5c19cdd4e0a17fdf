#include <spoolgrad/ops/random.h>

#include <cstdint>
#include <limits>

#include "ops/src/create/draw.h"
#include "ops/src/kernels/random.h"

// Random whole numbers: from a range, as a permutation, as coin tosses, and by weight.

namespace spoolgrad {
namespace detail {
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
  const kernels::RandomIntegers integers{plan_over(out), out.dtype(), long_draws,
                                         range == 0 ? 0 : interval.lowest, range};
  return draw(factory, integers, out, generator);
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
  check_requires_grad("randperm", options);
  Write write("randperm", destination, {}, {n}, options.dtype(), options.device());
  if (options.pinned_memory()) pin_new_tensor("randperm", write.target());
  check_holds("randperm", options.dtype(), {0, n - 1});
  return run(Generate{kRandom, "randperm"}, TensorRefs(), &write, [&] {
    const Tensor& out = write.target();
    const bool direct = out.dtype() == kInt64;
    const Tensor order = direct ? out : make_tensor("randperm", {n}, kInt64, out.device());
    draw("randperm", kernels::Permutation{n}, order, generator);
    if (!direct) copy_elements(out, order);
  });
}

/// The result of bernoulli. Its layout decides which element gets which draw, so it is PyTorch's.
Factory row_major_like(const Tensor& model) {
  const TensorOptions options = options_like("bernoulli", model);
  return Factory::fresh("bernoulli", model.sizes(), options);
}

Tensor draw_bernoulli(Factory factory, double p, const OptionalGenerator& generator) {
  const Tensor& out = factory.target();
  check_holds(factory.operation(), out.dtype(), {0, 1});
  SPOOLGRAD_REQUIRE(p >= 0 && p <= 1, factory.operation(), "the probability is ", p,
                    " but must lie in [0, 1]");
  const kernels::Bernoulli bernoulli{plan_over(out), out.dtype(), p};
  return draw(factory, bernoulli, out, generator);
}

Tensor draw_bernoulli(Factory factory, const Tensor& p, const OptionalGenerator& generator) {
  const char* operation = factory.operation();
  const Tensor& out = factory.target();
  const Device device = common_device(operation, {out, p});
  check_holds(operation, out.dtype(), {0, 1});
  SPOOLGRAD_REQUIRE(p.is_floating_point(), operation, "the probabilities are ", p.dtype(),
                    "; convert them to a floating dtype");
  SPOOLGRAD_REQUIRE(broadcasts_to(p.sizes(), out.sizes()), operation, "the probabilities ",
                    p.sizes(), " do not broadcast to ", out.sizes());

  const auto launch_kernels = [&] {
    const Tensor chances = factory.read(p).to(compute_dtype(p.dtype())).contiguous();
    const kernels::CheckParameters check{kernels::CheckParameters::kProbabilities, chances.dtype(),
                                         chances.numel()};
    launch(operation, device, check, {reads(chances)});
    const kernels::LoopPlan plan(
        out.sizes(), {{out.sizes(), out.strides()}, {chances.sizes(), chances.strides()}});
    const kernels::BernoulliEach bernoulli{plan, out.dtype(), chances.dtype()};
    draw(operation, bernoulli, out, generator, reads(chances));
  };
  return factory.generate(kRandom, launch_kernels, {p});
}

/// Draws an exponentially distributed number for each category. The sample is the categories with
/// the largest weight / number. This overwrites both tensors.
Tensor sample_without_replacement(const Tensor& weights, const Tensor& uniform, int64_t samples) {
  const Tensor exponential = uniform.neg_().log1p_().neg_();
  const Tensor keys = weights.div_(weights.amax(-1, true)).div_(exponential);
  return samples == 1 ? keys.argmax(-1, true) : std::get<1>(keys.topk(samples));
}

struct Multinomial {
  static constexpr Op op{"multinomial", "x", "y = categories, drawn with the weights x"};
  int64_t samples;
  bool replacement;
  SPOOLGRAD_ATTRIBUTES(samples, replacement)

  Tensor forward(const Tensor& x, const OptionalGenerator& generator, Write* write) const {
    const int64_t rows = x.dim() == 2 ? x.size(0) : 1;
    const Tensor weights = make_tensor(op.name, x.sizes(), kFloat64, x.device());
    copy_elements(weights, x);
    const kernels::CheckWeights check{rows, x.size(-1), replacement ? 1 : samples};
    launch(op.name, x.device(), check, {reads(weights)});
    if (replacement && samples > 1) {
      const kernels::WeightedChoices choices{rows, x.size(-1), samples};
      draw(op.name, choices, write->target(), generator, updates(weights));
    } else {
      const Tensor uniform = rand_like(x, generator, kFloat64);
      copy_elements(write->target(), sample_without_replacement(weights, uniform, samples));
    }
    return write->finish();
  }
};

Tensor draw_multinomial(const char* name, Destination destination, const Tensor& self,
                        int64_t samples, bool replacement, const OptionalGenerator& generator) {
  const Device device = common_device(name, {self});
  SPOOLGRAD_REQUIRE(self.is_floating_point() && (self.dim() == 1 || self.dim() == 2), name,
                    "expected a floating vector or matrix of weights, but got ", self.sizes(),
                    " of ", self.dtype());
  SPOOLGRAD_REQUIRE(samples > 0, name, "num_samples is ", samples, " but must be positive");
  const int64_t categories = self.size(-1);
  SPOOLGRAD_REQUIRE(categories > 0, name, "the weights ", self.sizes(), " have no category");
  SPOOLGRAD_REQUIRE(replacement || samples <= categories, name, "cannot draw ", samples, " of ",
                    categories, " categories without replacement");
  Dims sizes = self.sizes();
  sizes.back() = samples;
  Write write(name, destination, {}, sizes, kInt64, device);
  return run(Multinomial{samples, replacement}, self, generator, &write);
}

}  // namespace
}  // namespace detail

using detail::draw_bernoulli;
using detail::draw_between;
using detail::Factory;
using detail::OptionalGenerator;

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
  const detail::Interval interval{0, detail::whole_numbers_of("random_", dtype()).highest};
  detail::draw_integers(factory, interval, /*long_draws=*/element_size() == 8, generator);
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
  return out = draw_between(Factory::out("randint", out, size), low, high, generator);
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
  return out = draw_between(Factory::out_like("randint_like", out, self), low, high, generator);
}

Tensor randperm(int64_t n, TensorOptions options) { return randperm(n, nullopt, options); }
Tensor randperm(int64_t n, const OptionalGenerator& generator, TensorOptions options) {
  options = detail::with_default(kInt64, options);
  return detail::draw_permutation({}, n, options, generator)
      .requires_grad_(options.requires_grad());
}
Tensor& randperm_out(Tensor& out, int64_t n, const OptionalGenerator& generator) {
  return out = detail::draw_permutation(Destination::out(out), n,
                                        detail::options_like("randperm", out), generator);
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
  return draw_bernoulli(detail::row_major_like(self), p, generator);
}
Tensor bernoulli(const Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  return draw_bernoulli(detail::row_major_like(self), p, generator);
}
SPOOLGRAD_METHOD(bernoulli, (const OptionalGenerator& generator), (generator))
SPOOLGRAD_METHOD(bernoulli, (double p, const OptionalGenerator& generator), (p, generator))

Tensor& bernoulli_out(Tensor& out, const Tensor& self, const OptionalGenerator& generator) {
  return bernoulli_out(out, self, self, generator);
}
Tensor& bernoulli_out(Tensor& out, const Tensor& self, double p,
                      const OptionalGenerator& generator) {
  return out = draw_bernoulli(Factory::out_like("bernoulli", out, self), p, generator);
}
Tensor& bernoulli_out(Tensor& out, const Tensor& self, const Tensor& p,
                      const OptionalGenerator& generator) {
  detail::common_device("bernoulli", {self, p});
  return out = draw_bernoulli(Factory::out("bernoulli", out, self.sizes(), {p}), p, generator);
}

SPOOLGRAD_NO_IN_PLACE(multinomial,
                      (int64_t num_samples, bool replacement, const OptionalGenerator& generator),
                      detail::draw_multinomial(called, to, self, num_samples, replacement,
                                               generator))

}  // namespace spoolgrad
