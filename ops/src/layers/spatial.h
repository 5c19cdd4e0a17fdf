#pragma once

#include <array>
#include <cstdint>

#include "ops/src/kernels/resample.h"
#include "ops/src/operation.h"

// What convolution, pooling and resizing share. Their kernels know images alone: a signal is an
// image with one row, a volume is a stack of images, and a tensor with no batch dimension is a
// batch of one.

namespace spoolgrad::detail {

/// A value for the rows, one for the columns, and one for the depth of a volume.
using PerAxis = std::array<int64_t, 3>;
inline constexpr int kDepthAxis = 2;

/// The input of an operation over `dims` spatial dimensions, which are 1, 2 or 3.
struct Spatial {
  /// Checks that the input is [N, C, ...] or [C, ...], and that each channel has an element.
  Spatial(const char* operation_name, const Tensor& input, int64_t spatial_dims);

  /// An argument with a value for each dimension or one for all, none of them below `least`.
  /// That is also the value for an axis that the input lacks.
  PerAxis per_axis(const char* name, IntArrayRef values, int64_t least) const;
  /// The spatial sizes that a resizing is asked for. That needs a batch, and a size for each.
  PerAxis resized_extent(IntArrayRef output_size) const;
  /// Throws unless `scale` is a factor that a size can be multiplied by.
  void check_scale(double scale) const;
  /// The sizes of a result that is laid out like the input.
  Dims result_sizes(int64_t result_channels, int64_t rows, int64_t columns,
                    int64_t depth = 1) const;
  /// Runs kernels::Resample along each axis of the input, from `sources_of(axis)`.
  template <class SourcesOf>
  Tensor resampled(const Tensor& input, const SourcesOf& sources_of, int64_t divisor = 0) const {
    const kernels::Resample planes{sources_of(0), sources_of(1), divisor};
    return resampled(input, planes, dims == 3 ? sources_of(kDepthAxis) : kernels::Sources());
  }
  Tensor resampled(const Tensor& input, const kernels::Resample& planes,
                   const kernels::Sources& depth) const;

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

/// Pads with copies of the input's own elements. `widths` are those of pad().
Tensor pad_with_copies(const char* operation, kernels::Sources::Kind kind, const Tensor& self,
                       IntArrayRef widths);

/// Throws if there is no room for a result of these sizes, with the dtype and device of `like`.
/// Otherwise the steps towards an absurd result could fill the memory before one of them fails.
void check_room(const char* operation, IntArrayRef sizes, const Tensor& like);

/// Shows the window of a convolution or a pooling to observers.
void list_window(Attributes& attributes, const kernels::Slide& rows, const kernels::Slide& columns);

}  // namespace spoolgrad::detail
