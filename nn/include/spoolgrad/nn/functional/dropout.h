#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

namespace spoolgrad::nn::functional {

/// The probability of zeroing an element. Without `training`, the input is returned as it is.
struct DropoutFuncOptions {
  SPOOLGRAD_ARG(double, p) = 0.5;
  SPOOLGRAD_ARG(bool, training) = true;
  SPOOLGRAD_ARG(bool, inplace) = false;
};
/// The same for dropout2d.
using Dropout2dFuncOptions = DropoutFuncOptions;

/// Zeroes each element with probability `p`, and divides the rest by 1 - p.
Tensor dropout(Tensor input, const DropoutFuncOptions& options = {});

/// The same for whole channels of [channels, height, width], alone or in a batch.
Tensor dropout2d(Tensor input, const Dropout2dFuncOptions& options = {});

}  // namespace spoolgrad::nn::functional
