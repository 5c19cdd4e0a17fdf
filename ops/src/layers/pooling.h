#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "ops/src/layers/spatial.h"

// The steps of pooling, which the rarer poolings are composed of too.

namespace spoolgrad::detail {

/// The windows of a pooling, as the user describes them.
struct Windows {
  IntArrayRef kernel_size, stride, padding, dilation;
  bool ceil_mode;

  /// Checks them, and lays them out along one axis.
  kernels::Slide along(int axis, const Spatial& in) const;

  /// report_function() for a pooling of `self`, with the further attributes of an average.
  void report(const char* function, const Spatial& in, const Tensor& self, TensorList results,
              bool counts_padding = false, int64_t divisor = 0) const;
};

/// The max of each window of each plane of `self`, and its position as int32 if that is wanted.
/// `sizes` are those of the results.
std::tuple<Tensor, Tensor> max_of_windows(const char* operation, const Tensor& self,
                                          const kernels::Slide& rows, const kernels::Slide& columns,
                                          IntArrayRef sizes, bool wants_positions);

/// avg_pool1d, avg_pool2d or avg_pool3d.
Tensor avg_pool(const char* operation, int64_t dims, const Tensor& self, const Windows& windows,
                bool counts_padding, std::optional<int64_t> divisor);

}  // namespace spoolgrad::detail
