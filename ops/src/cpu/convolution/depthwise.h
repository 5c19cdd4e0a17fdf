#pragma once

#include <cstdint>

#include "ops/src/kernels/convolution.h"

// A depthwise convolution filters each channel by itself. It has so little arithmetic that copying
// counts, so it takes one plane at a time, from and to memory once, with the lanes along its rows.

namespace spoolgrad::cpu::depthwise {

/// Small planes go to the general kernel, whose lanes can run along the channels.
template <class T>
bool suits(const kernels::Convolution& shape);

/// Computes the features from the image, or the image from the features.
template <class T>
void filter(const kernels::Convolution& shape, const T* source, const T* weight, const T* bias,
            T* result);

template <class T>
int64_t count_slices(const kernels::Convolution& shape);

template <class T>
void weight_gradient(const kernels::Convolution& shape, const T* image, const T* features,
                     T* weight, T* scratch);

}  // namespace spoolgrad::cpu::depthwise
