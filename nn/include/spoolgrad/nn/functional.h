#pragma once

// The layers and losses as plain functions. A function shares its options with its module.

#include <spoolgrad/nn/functional/activation.h>
#include <spoolgrad/nn/functional/attention.h>
#include <spoolgrad/nn/functional/convolution.h>
#include <spoolgrad/nn/functional/dropout.h>
#include <spoolgrad/nn/functional/embedding.h>
#include <spoolgrad/nn/functional/loss.h>
#include <spoolgrad/nn/functional/normalization.h>
#include <spoolgrad/nn/functional/pooling.h>
#include <spoolgrad/nn/functional/recurrent.h>
#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/ops/indexing.h>
#include <spoolgrad/ops/matrix.h>

namespace spoolgrad::nn::functional {

/// `input @ weight.T + bias`, for a weight of shape [out_features, in_features].
using spoolgrad::linear;

/// Adds a last dimension that is 1 at each label and 0 elsewhere.
using spoolgrad::one_hot;

}  // namespace spoolgrad::nn::functional
