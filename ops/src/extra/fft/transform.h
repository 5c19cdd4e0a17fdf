#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>

#include "ops/src/extra/fft/kernel.h"

namespace spoolgrad::detail {

/// One of the public transforms.
struct FourierCall {
  const char* name;
  /// Of the last dimension to transform; the others are complex. kComplex takes real input too.
  kernels::Fourier::Form form;
  bool inverse;

  /// Along `dims`, with the given `lengths` if there are any.
  Tensor operator()(const Tensor& self, IntArrayRef lengths, IntArrayRef dims,
                    std::optional<std::string_view> norm) const;
};

}  // namespace spoolgrad::detail
