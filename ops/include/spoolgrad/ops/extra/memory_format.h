#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad {

/// The factories of these names, with a memory format after the options instead of among them.
Tensor empty(IntArrayRef size, TensorOptions options, std::optional<MemoryFormat> format);
Tensor empty_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format);
Tensor zeros_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format);
Tensor ones_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format);
Tensor rand_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format);
Tensor randn_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format);
Tensor full_like(const Tensor& self, const Scalar& fill_value, TensorOptions options,
                 std::optional<MemoryFormat> format);

}  // namespace spoolgrad
