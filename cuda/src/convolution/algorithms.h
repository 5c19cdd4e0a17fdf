#pragma once

#include <spoolgrad/core/half.h>

#include <cstdint>

#include "ops/src/kernels/convolution.h"

// The ways to compute a convolution on a GPU. Each writes the whole of the computed part and reads
// none of its old elements, so running one after another does no harm.

namespace spoolgrad::cuda {

/// The operands of kernels::Convolution, for a floating type.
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

/// Whether the convolution is a plain matrix product for each image, with nothing to unfold.
bool is_pointwise(const kernels::Convolution& shape);
template <class T>
void convolve_pointwise(const kernels::Convolution& shape, const ConvolutionData<T>& data);

/// Writes the weight from `slices` sums of its `count` elements each, in float32 at least.
template <class T>
void add_slices(int64_t slices, int64_t count, T* weight, const void* sums);

}  // namespace spoolgrad::cuda

/// Calls `X(T)` for each type that the algorithms are compiled for.
#define SPOOLGRAD_CONVOLUTION_TYPES(X) X(float) X(double) X(Half) X(BFloat16)
