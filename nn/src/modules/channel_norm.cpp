#include <spoolgrad/nn/modules/channel_norm.h>

#include <ostream>
#include <type_traits>

#include "core/src/dtypes.h"
#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"
#include "ops/src/layers/norm.h"

namespace spoolgrad::nn {
namespace {

template <class Options>
constexpr bool kIsBatchNorm = std::is_same_v<Options, BatchNormOptions>;

/// Tells the six modules apart.
struct Kind {
  std::string name() const { return str(batch ? "BatchNorm" : "InstanceNorm", spatial_dims, "d"); }

  /// Checks an input, and returns whether it is a sample with no dimension for the batch.
  bool check_input(const Tensor& input, int64_t channels) const {
    SPOOLGRAD_REQUIRE(input.defined(), name(), "the input is an undefined tensor");
    const int64_t full = spatial_dims + 2;
    const bool may_be_shorter = !batch || spatial_dims == 1;
    SPOOLGRAD_REQUIRE(input.dim() == full || (may_be_shorter && input.dim() == full - 1), name(),
                      "expected an input of ", may_be_shorter ? str(full - 1, " or ") : "", full,
                      " dimensions but got ", input.sizes());
    const bool unbatched = !batch && input.dim() < full;
    const int64_t found = input.size(unbatched ? 0 : 1);
    SPOOLGRAD_REQUIRE(found == channels, name(), "the input ", input.sizes(), " has ", found,
                      " channels but num_features is ", channels);
    return unbatched;
  }

  bool batch;
  int spatial_dims;
};

template <class Options>
auto fixed_norm_options(const Options& options) {
  return std::array{SPOOLGRAD_FIXED(affine), SPOOLGRAD_FIXED(track_running_stats)};
}

}  // namespace

template <int kSpatialDims, class Derived, class Options>
NormImplBase<kSpatialDims, Derived, Options>::NormImplBase(const Options& chosen)
    : options(chosen) {
  NormImplBase::reset();
}

template <int kSpatialDims, class Derived, class Options>
Tensor NormImplBase<kSpatialDims, Derived, Options>::forward(const Tensor& input) {
  constexpr Kind kKind{kIsBatchNorm<Options>, kSpatialDims};
  return this->run_forward(input, [&] {
    // Running statistics that exist can be switched off and on.
    check_fixed(*this, this->built_options_, fixed_norm_options(options), [&] {
      return weight.defined() == options.affine() &&
             (running_mean.defined() || !options.track_running_stats());
    });
    const bool unbatched = kKind.check_input(input, options.num_features());
    detail::RunningStatistics running;
    if (options.track_running_stats()) {
      running = {running_mean, running_var, options.momentum(),
                 kKind.batch ? num_batches_tracked : Tensor()};
    }
    const Tensor result = detail::normalise_channels(
        {kKind.batch ? "batch_norm" : "instance_norm", unbatched ? input.unsqueeze(0) : input,
         weight, bias, options.eps()},
        kKind.batch, this->is_training() || !options.track_running_stats(), running);
    return unbatched ? result.squeeze(0) : result;
  });
}

template <int kSpatialDims, class Derived, class Options>
void NormImplBase<kSpatialDims, Derived, Options>::reset() {
  constexpr Kind kKind{kIsBatchNorm<Options>, kSpatialDims};
  const int64_t channels = options.num_features();
  SPOOLGRAD_REQUIRE(channels >= 0, kKind.name(), "num_features is ", channels,
                    " but cannot be negative");
  weight = register_if(options.affine(), *this, "weight", channels);
  bias = register_if(options.affine(), *this, "bias", channels);
  const auto buffer = [this](const char* name, IntArrayRef sizes, ScalarType dtype) {
    return this->register_buffer(name,
                                 options.track_running_stats() ? empty(sizes, dtype) : Tensor());
  };
  running_mean = buffer("running_mean", channels, buffer_dtype(get_default_dtype()));
  running_var = buffer("running_var", channels, buffer_dtype(get_default_dtype()));
  num_batches_tracked = buffer("num_batches_tracked", {}, kInt64);
  this->built_options_ = values_of(fixed_norm_options(options));
  reset_parameters();
}

// In 16 bits, the small updates of a running average would be rounded away.
template <int kSpatialDims, class Derived, class Options>
ScalarType NormImplBase<kSpatialDims, Derived, Options>::buffer_dtype(ScalarType dtype) const {
  return detail::compute_dtype(dtype);
}

template <int kSpatialDims, class Derived, class Options>
void NormImplBase<kSpatialDims, Derived, Options>::reset_running_stats() {
  if (!running_mean.defined()) return;
  running_mean.zero_();
  running_var.fill_(1);
  num_batches_tracked.zero_();
}

template <int kSpatialDims, class Derived, class Options>
void NormImplBase<kSpatialDims, Derived, Options>::reset_parameters() {
  reset_running_stats();
  reset_affine(weight, bias);
}

template <int kSpatialDims, class Derived, class Options>
void NormImplBase<kSpatialDims, Derived, Options>::pretty_print(std::ostream& out) const {
  const std::optional<double> momentum = options.momentum();
  out << str(Kind{kIsBatchNorm<Options>, kSpatialDims}.name(), "(", options.num_features(),
             ", eps=", options.eps(), ", momentum=", momentum ? str(*momentum) : "None",
             ", affine=", std::boolalpha, options.affine(),
             ", track_running_stats=", options.track_running_stats(), ")");
}

template class NormImplBase<1, BatchNorm1dImpl, BatchNormOptions>;
template class NormImplBase<2, BatchNorm2dImpl, BatchNormOptions>;
template class NormImplBase<3, BatchNorm3dImpl, BatchNormOptions>;
template class NormImplBase<1, InstanceNorm1dImpl, InstanceNormOptions>;
template class NormImplBase<2, InstanceNorm2dImpl, InstanceNormOptions>;
template class NormImplBase<3, InstanceNorm3dImpl, InstanceNormOptions>;

}  // namespace spoolgrad::nn
