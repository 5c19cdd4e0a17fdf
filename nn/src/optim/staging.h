#pragma once

#include <spoolgrad/core/tensor.h>

#include <algorithm>
#include <vector>

#include "core/src/layout.h"

namespace spoolgrad::detail {

/// Memory for contiguous copies of tensors, which use it one after another. All of it is reserved
/// before the first copy, so a step that runs out of memory has updated nothing yet.
class Staging {
 public:
  void reserve(const char* operation, const Tensor& tensor, ScalarType dtype) {
    Tensor& buffer = buffer_for(tensor.device(), dtype);
    if (buffer.defined() && buffer.numel() >= tensor.numel()) return;
    buffer.reset();
    buffer = make_tensor(operation, {tensor.numel()}, dtype, tensor.device());
  }

  /// Valid until the next copy.
  Tensor copy(const Tensor& tensor, ScalarType dtype) {
    const IntArrayRef sizes = tensor.sizes();
    return make_alias(buffer_for(tensor.device(), dtype), sizes, contiguous_strides(sizes), 0)
        .copy_(tensor);
  }

 private:
  Tensor& buffer_for(Device device, ScalarType dtype) {
    const auto found = std::ranges::find_if(buffers_, [&](const Tensor& buffer) {
      return buffer.device() == device && buffer.dtype() == dtype;
    });
    return found != buffers_.end() ? *found : buffers_.emplace_back();
  }

  std::vector<Tensor> buffers_;
};

}  // namespace spoolgrad::detail
