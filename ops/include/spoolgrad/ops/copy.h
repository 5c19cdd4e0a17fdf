#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad {

/// A copy of the elements, through which gradients flow.
Tensor clone(const Tensor& self, std::optional<MemoryFormat> format = std::nullopt);

/// Sets every element to `value`, which is a number or a 0-dim tensor.
Tensor& fill_(Tensor& self, const Scalar& value);
Tensor& fill_(Tensor& self, const Tensor& value);
/// Sets every element to 0.
Tensor& zero_(Tensor& self);

}  // namespace spoolgrad
