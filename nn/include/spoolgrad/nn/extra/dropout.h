#pragma once

#include <spoolgrad/nn/modules/dropout.h>

// The rarer kinds of dropout.

namespace spoolgrad::nn {

/// The probability of dropping, and whether to overwrite the input.
using Dropout3dOptions = DropoutOptions;
using AlphaDropoutOptions = DropoutOptions;
using FeatureAlphaDropoutOptions = DropoutOptions;

namespace functional {

/// The options of dropout.
using Dropout3dFuncOptions = DropoutFuncOptions;

/// The same, but as in libtorch `training` is off unless it is set.
struct AlphaDropoutFuncOptions {
  SPOOLGRAD_ARG(double, p) = 0.5;
  SPOOLGRAD_ARG(bool, training) = false;
  SPOOLGRAD_ARG(bool, inplace) = false;
};
/// The same for feature_alpha_dropout.
using FeatureAlphaDropoutFuncOptions = AlphaDropoutFuncOptions;

/// The functions of the modules below.
Tensor dropout3d(Tensor input, const Dropout3dFuncOptions& options = {});
Tensor alpha_dropout(Tensor input, const AlphaDropoutFuncOptions& options = {});
Tensor feature_alpha_dropout(Tensor input, const FeatureAlphaDropoutFuncOptions& options = {});

}  // namespace functional

/// Dropout of whole channels of [channels, depth, height, width], alone or in a batch.
struct Dropout3dImpl : detail::DropoutModule<Dropout3dImpl, functional::dropout3d> {
  using DropoutModule::DropoutModule;
};
using Dropout3d = ModuleHolder<Dropout3dImpl>;

/// Dropout to go with SELU: it keeps a mean of 0 and a variance of 1.
struct AlphaDropoutImpl : detail::DropoutModule<AlphaDropoutImpl, functional::alpha_dropout,
                                                functional::AlphaDropoutFuncOptions> {
  using DropoutModule::DropoutModule;
};
using AlphaDropout = ModuleHolder<AlphaDropoutImpl>;

/// AlphaDropout of whole channels of [batch, channels, ...].
struct FeatureAlphaDropoutImpl
    : detail::DropoutModule<FeatureAlphaDropoutImpl, functional::feature_alpha_dropout,
                            functional::FeatureAlphaDropoutFuncOptions> {
  using DropoutModule::DropoutModule;
};
using FeatureAlphaDropout = ModuleHolder<FeatureAlphaDropoutImpl>;

}  // namespace spoolgrad::nn
