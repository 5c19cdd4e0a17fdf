#pragma once

#include <cstdint>

#include "ops/src/kernels/convolution.h"

// The ways to compute a convolution on a GPU. Each writes the whole of the computed part and reads
// none of its old elements, so running one after another does no harm.

namespace spoolgrad::cuda {

/// The operands of kernels::Convolution, for float or double.
template <class T>
struct ConvolutionData {
  T* image;
  T* weight;
  T* features;
  const T* bias;
};

/// A thread for each result. It has the least to set up and to copy, which suits few channels.
template <class T>
void convolve_directly(const kernels::Convolution& shape, const ConvolutionData<T>& data);

inline constexpr int64_t kUnfoldingBytes = int64_t{64} << 20;

/// Unfolds as many pixels as fit in `scratch_bytes` at a time, but at least one, for cuBLAS.
template <class T>
void convolve_by_unfolding(const kernels::Convolution& shape, const ConvolutionData<T>& data,
                           int64_t scratch_bytes = kUnfoldingBytes);

}  // namespace spoolgrad::cuda
