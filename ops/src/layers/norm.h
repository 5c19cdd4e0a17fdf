#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

#include "autograd/src/engine/run.h"
#include "ops/src/kernels/norm.h"

// What the norms share, and what their modules need beyond the public functions.

namespace spoolgrad::detail {

/// The arguments that every norm has. The weight and the bias may be undefined.
struct NormCall {
  /// Throws unless the input is floating and eps is a number that is not negative.
  void check_input() const;
  /// Throws unless `tensor` is undefined, or has these sizes and goes with the input.
  void check_companion(const char* role, const Tensor& tensor, IntArrayRef sizes) const;

  const char* name;
  Tensor input;
  Tensor weight;
  Tensor bias;
  double eps;
};

extern const Op kBatchNorm, kInstanceNorm;

/// Runs the fused kernel on checked arguments. It saves the statistics, unless the input is empty.
WithSaved<1> normalise(const Op& op, const NormCall& call, const kernels::NormShape& shape);

/// Checks the input [batch, channels, ...], weight and bias, and makes each channel a group.
kernels::NormShape check_channels(const NormCall& call);

/// The averages that a batch or instance norm keeps. The tensors may be undefined.
struct RunningStatistics {
  Tensor mean;
  Tensor variance;
  /// With none, all batches count alike, and `batches` must be given.
  std::optional<double> momentum;
  /// num_batches_tracked: a 0-dim count of the batches that have updated the statistics.
  Tensor batches;
};

/// Batch norm if `across_samples`, else instance norm. With `measures` (training) it uses the
/// input's statistics and updates the running ones; otherwise it uses the running ones.
Tensor normalise_channels(const NormCall& call, bool across_samples, bool measures,
                          const RunningStatistics& running);

}  // namespace spoolgrad::detail
