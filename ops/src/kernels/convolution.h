#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/loop_plan.h"
#include "ops/src/kernels/slide.h"

namespace spoolgrad::kernels {

/// Forward, input gradient and weight gradient are one kernel, on three row-major tensors:
///
///   image     [batch, groups, inputs,  rows.input,  columns.input]
///   weight    [groups, outputs, inputs, rows.taps,  columns.taps]
///   features  [batch, groups, outputs, rows.output, columns.output]
///
///   features[n, g, o, y, x] = sum over i, u, v of
///       weight[g, o, i, u, v] * image[n, g, i, rows.source(y, u), columns.source(x, v)]
///
/// Summing the same pairs of factors the other two ways gives the gradients of the image and of the
/// weight. So the kernel computes any one of the three from the other two. None is empty.
///
/// Operands: image, weight, features; a bias for each channel of a computed image or features,
/// which may be absent; and on the CPU, scratch.
struct Convolution {
  static constexpr auto kKind = detail::KernelKind::kConvolution;
  enum Part : uint8_t { kImage, kWeight, kFeatures };

  Part computed;
  ScalarType dtype;  // float32 or float64, or on a GPU any floating one
  int64_t batch, groups;
  int64_t inputs, outputs;  // the channels of one group
  Slide rows, columns;

  int64_t result_size() const { return batch * groups * outputs * feature_pixels(); }
  bool is_large() const { return computed == kFeatures && result_size() >= kFewestForEpilogue; }

  /// How many terms one feature sums.
  SPOOLGRAD_HOST_DEVICE int64_t depth() const { return inputs * rows.taps * columns.taps; }
  /// The elements of one channel.
  SPOOLGRAD_HOST_DEVICE int64_t image_pixels() const { return rows.input * columns.input; }
  SPOOLGRAD_HOST_DEVICE int64_t feature_pixels() const { return rows.output * columns.output; }
};

}  // namespace spoolgrad::kernels

namespace spoolgrad::cpu {

/// How many elements of scratch the CPU's kernel needs.
int64_t scratch_size(const kernels::Convolution& convolution);

}  // namespace spoolgrad::cpu
