#include <spoolgrad/nn/data/sources.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>

#include <cmath>
#include <numbers>

namespace spoolgrad::data {
namespace {

/// Points spread evenly over the upper half of the unit circle.
Tensor half_circle(int64_t count) {
  const Tensor angles = linspace(0, std::numbers::pi, count);
  return stack({angles.cos(), angles.sin()}, 1);
}

}  // namespace

Example<> make_moons(int64_t count, double noise, const std::optional<Generator>& generator) {
  SPOOLGRAD_REQUIRE(count >= 0, "make_moons", "the count cannot be negative, but it is ", count);
  SPOOLGRAD_REQUIRE(std::isfinite(noise) && noise >= 0, "make_moons",
                    "the noise must be finite and not negative, but it is ", noise);
  const int64_t upper = count / 2;
  const int64_t lower = count - upper;
  const Tensor moons = cat({half_circle(upper), tensor({1.0F, 0.5F}) - half_circle(lower)});
  const Tensor points = moons + noise * randn({count, 2}, generator);
  const Tensor labels = cat({zeros({upper}, kInt64), ones({lower}, kInt64)});

  const Tensor order = randperm(count, generator);
  return {points.index_select(0, order), labels.index_select(0, order)};
}

}  // namespace spoolgrad::data
