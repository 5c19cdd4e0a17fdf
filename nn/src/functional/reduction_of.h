#pragma once

#include <spoolgrad/core/reduction.h>
#include <spoolgrad/nn/options.h>

namespace spoolgrad::nn::functional {

/// The reduction of a loss's options, for its plain function. kBatchMean of a 0-dim input is the
/// sum.
template <class Options>
Reduction::Reduction reduction_of(const Options& options) {
  if (options.reduction() == kMean) return Reduction::Mean;
  return options.reduction() == kNone ? Reduction::None : Reduction::Sum;
}

}  // namespace spoolgrad::nn::functional
