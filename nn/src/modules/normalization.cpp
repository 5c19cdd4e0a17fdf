#include <spoolgrad/nn/modules/normalization.h>
#include <spoolgrad/ops/norm.h>

#include <algorithm>
#include <ostream>

#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"

namespace spoolgrad::nn {
namespace {

void check_shape(const char* module, IntArrayRef sizes) {
  SPOOLGRAD_REQUIRE(!sizes.empty() && *std::min_element(sizes.begin(), sizes.end()) >= 0, module,
                    "normalized_shape is ", sizes, " but needs one or more sizes, none negative");
}

auto fixed_options(const LayerNormOptions& options) {
  return std::array{SPOOLGRAD_FIXED(elementwise_affine), SPOOLGRAD_FIXED(bias)};
}

auto fixed_options(const RMSNormOptions& options) {
  return std::array{SPOOLGRAD_FIXED(elementwise_affine)};
}

auto fixed_options(const GroupNormOptions& options) { return std::array{SPOOLGRAD_FIXED(affine)}; }

}  // namespace

LayerNormImpl::LayerNormImpl(std::vector<int64_t> normalized_shape)
    : LayerNormImpl(LayerNormOptions(std::move(normalized_shape))) {}

LayerNormImpl::LayerNormImpl(LayerNormOptions chosen) : options(std::move(chosen)) {
  LayerNormImpl::reset();
}

Tensor LayerNormImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    return layer_norm(input, options.normalized_shape(), weight, bias, options.eps());
  });
}

void LayerNormImpl::reset() {
  check_shape("LayerNorm", options.normalized_shape());
  const bool affine = options.elementwise_affine();
  weight = register_if(affine, *this, "weight", options.normalized_shape());
  bias = register_if(affine && options.bias(), *this, "bias", options.normalized_shape());
  built_options_ = values_of(fixed_options(options));
  reset_parameters();
}

void LayerNormImpl::reset_parameters() { reset_affine(weight, bias); }

void LayerNormImpl::pretty_print(std::ostream& out) const {
  out << str("LayerNorm(", IntArrayRef(options.normalized_shape()), ", eps=", options.eps(),
             ", elementwise_affine=", std::boolalpha, options.elementwise_affine(),
             options.bias() ? ")" : ", bias=false)");
}

RMSNormImpl::RMSNormImpl(std::vector<int64_t> normalized_shape)
    : RMSNormImpl(RMSNormOptions(std::move(normalized_shape))) {}

RMSNormImpl::RMSNormImpl(RMSNormOptions chosen) : options(std::move(chosen)) {
  RMSNormImpl::reset();
}

Tensor RMSNormImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    return rms_norm(input, options.normalized_shape(), weight, options.eps());
  });
}

void RMSNormImpl::reset() {
  check_shape("RMSNorm", options.normalized_shape());
  weight = register_if(options.elementwise_affine(), *this, "weight", options.normalized_shape());
  built_options_ = values_of(fixed_options(options));
  reset_parameters();
}

void RMSNormImpl::reset_parameters() { reset_affine(weight, Tensor()); }

void RMSNormImpl::pretty_print(std::ostream& out) const {
  const std::optional<double> eps = options.eps();
  out << str("RMSNorm(", IntArrayRef(options.normalized_shape()),
             ", eps=", eps ? str(*eps) : "None", ", elementwise_affine=", std::boolalpha,
             options.elementwise_affine(), ")");
}

GroupNormImpl::GroupNormImpl(int64_t num_groups, int64_t num_channels)
    : GroupNormImpl(GroupNormOptions(num_groups, num_channels)) {}

GroupNormImpl::GroupNormImpl(const GroupNormOptions& chosen) : options(chosen) {
  GroupNormImpl::reset();
}

Tensor GroupNormImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    const IntArrayRef sizes = input.impl("GroupNorm").sizes;
    SPOOLGRAD_REQUIRE(sizes.size() >= 2 && sizes[1] == options.num_channels(), "GroupNorm",
                      "expected [batch, ", options.num_channels(), ", ...] but got ", sizes);
    return group_norm(input, options.num_groups(), weight, bias, options.eps());
  });
}

void GroupNormImpl::reset() {
  const int64_t groups = options.num_groups();
  const int64_t channels = options.num_channels();
  SPOOLGRAD_REQUIRE(groups > 0 && channels >= 0 && channels % groups == 0, "GroupNorm", channels,
                    " channels do not divide into ", groups, " groups");
  weight = register_if(options.affine(), *this, "weight", channels);
  bias = register_if(options.affine(), *this, "bias", channels);
  built_options_ = values_of(fixed_options(options));
  reset_parameters();
}

void GroupNormImpl::reset_parameters() { reset_affine(weight, bias); }

void GroupNormImpl::pretty_print(std::ostream& out) const {
  out << str("GroupNorm(", options.num_groups(), ", ", options.num_channels(),
             ", eps=", options.eps(), ", affine=", std::boolalpha, options.affine(), ")");
}

}  // namespace spoolgrad::nn
