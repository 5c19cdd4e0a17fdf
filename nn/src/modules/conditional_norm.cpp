#include <spoolgrad/nn/functional/normalization.h>
#include <spoolgrad/nn/modules/conditional_norm.h>

#include <ostream>
#include <tuple>

#include "core/src/layout.h"
#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"

namespace spoolgrad::nn {
namespace {

constexpr const char* kName = "ConditionalInstanceNorm2d";

/// The condition as a batch of images that goes with the batch `images`.
Tensor as_images(const Tensor& condition, int64_t channels, const Tensor& images, bool unbatched) {
  Tensor batch = unbatched ? condition.unsqueeze(0) : condition;
  if (batch.dim() == 2) batch = batch.unsqueeze(2).unsqueeze(3);
  const bool fits = batch.dim() == 4 && batch.size(1) == channels &&
                    detail::broadcasts_to(
                        batch.sizes(), {images.size(0), channels, images.size(2), images.size(3)});
  const auto expected = [&](const std::string& spatial) {
    return str("[", unbatched ? "" : str(images.size(0), ", "), channels, spatial, "]");
  };
  SPOOLGRAD_REQUIRE(fits, kName, "expected a condition of ", expected(""), " or ",
                    expected(str(", ", images.size(2), ", ", images.size(3))), " but got ",
                    condition.sizes());
  return batch;
}

auto fixed_options(const ConditionalInstanceNorm2dOptions& options) {
  return std::array{SPOOLGRAD_FIXED(num_features), SPOOLGRAD_FIXED(condition_features)};
}

}  // namespace

ConditionalInstanceNorm2dImpl::ConditionalInstanceNorm2dImpl(int64_t num_features,
                                                             int64_t condition_features)
    : ConditionalInstanceNorm2dImpl(
          ConditionalInstanceNorm2dOptions(num_features, condition_features)) {}

ConditionalInstanceNorm2dImpl::ConditionalInstanceNorm2dImpl(
    const ConditionalInstanceNorm2dOptions& chosen)
    : options(chosen) {
  ConditionalInstanceNorm2dImpl::reset();
}

Tensor ConditionalInstanceNorm2dImpl::forward(const Tensor& input, const Tensor& condition) {
  return run_forward(std::tie(input, condition), [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    SPOOLGRAD_REQUIRE(input.defined() && condition.defined(), kName, "the ",
                      input.defined() ? "condition" : "input", " is an undefined tensor");
    const bool unbatched = input.dim() == 3;
    const Tensor images = unbatched ? input.unsqueeze(0) : input;
    SPOOLGRAD_REQUIRE(images.dim() == 4 && images.size(1) == options.num_features(), kName,
                      "expected an input of [batch, ", options.num_features(),
                      ", height, width] but got ", input.sizes());
    const Tensor steering = as_images(condition, options.condition_features(), images, unbatched);
    const Tensor plain =
        functional::instance_norm(images, functional::InstanceNormFuncOptions().eps(options.eps()));
    const Tensor factor = scale(steering);
    const Tensor result = shift(steering).addcmul(plain, factor);
    return unbatched ? result.squeeze(0) : result;
  });
}

void ConditionalInstanceNorm2dImpl::reset() {
  const int64_t channels = options.num_features();
  const int64_t conditions = options.condition_features();
  SPOOLGRAD_REQUIRE(channels > 0 && conditions > 0, kName,
                    "num_features and condition_features must be positive, but they are ", channels,
                    " and ", conditions);
  scale = register_module("scale", Conv2d(conditions, channels, 1));
  shift = register_module("shift", Conv2d(conditions, channels, 1));
  built_options_ = values_of(fixed_options(options));
  reset_affine(scale->bias, shift->bias);
}

void ConditionalInstanceNorm2dImpl::reset_parameters() {
  scale->reset_parameters();
  shift->reset_parameters();
  reset_affine(scale->bias, shift->bias);
}

void ConditionalInstanceNorm2dImpl::pretty_print(std::ostream& out) const {
  out << str(kName, "(", options.num_features(), ", ", options.condition_features(),
             ", eps=", options.eps(), ")");
}

}  // namespace spoolgrad::nn
