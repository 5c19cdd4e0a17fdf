#pragma once

#include <array>
#include <cstdint>

#include "ops/src/kernels/resample.h"
#include "ops/src/operation.h"

// What convolution, pooling and resizing share. Their kernels know images alone: a signal is an
// image with one row, and a tensor with no batch dimension is a batch of one.

namespace spoolgrad::detail {

/// A value for the rows and one for the columns.
using PerAxis = std::array<int64_t, 2>;

/// The input of an operation over `dims` spatial dimensions, which are 1 or 2.
struct Spatial {
  /// Checks that the input is [N, C, ...] or [C, ...], and that each channel has an element.
  Spatial(const char* operation_name, const Tensor& input, int64_t spatial_dims);

  /// An argument with a value for each dimension or one for all, none of them below `least`.
  /// That is also the value for the rows of a signal.
  PerAxis per_axis(const char* name, IntArrayRef values, int64_t least) const;
  /// The spatial sizes that a resizing is asked for. That needs a batch, and a size for each.
  PerAxis resized_extent(IntArrayRef output_size) const;
  /// Throws unless `scale` is a factor that a size can be multiplied by.
  void check_scale(double scale) const;
  /// The sizes of a result that is laid out like the input.
  Dims result_sizes(int64_t result_channels, int64_t rows, int64_t columns) const;

  const char* operation;
  int64_t dims;
  Dims sizes;
  int64_t batch, channels;
  PerAxis extent;
};

/// Runs kernels::Resample on the last dimensions of `input`, and records it. `sizes` are those of
/// the result. The map's dtype and planes are filled in.
Tensor resample(const char* operation, const Tensor& input, const kernels::Resample& map,
                IntArrayRef sizes);

/// Shows the window of a convolution or a pooling to observers.
void list_window(Attributes& attributes, const kernels::Slide& rows, const kernels::Slide& columns);

}  // namespace spoolgrad::detail
