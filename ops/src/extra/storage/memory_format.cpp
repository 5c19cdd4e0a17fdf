#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/memory_format.h>
#include <spoolgrad/ops/random.h>

namespace spoolgrad {
namespace {

TensorOptions in_format(TensorOptions options, std::optional<MemoryFormat> format) {
  return format ? options.memory_format(format) : options;
}

}  // namespace

Tensor empty(IntArrayRef size, TensorOptions options, std::optional<MemoryFormat> format) {
  return empty(size, in_format(options, format));
}

Tensor empty_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format) {
  return empty_like(self, in_format(options, format));
}

Tensor zeros_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format) {
  return zeros_like(self, in_format(options, format));
}

Tensor ones_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format) {
  return ones_like(self, in_format(options, format));
}

Tensor rand_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format) {
  return rand_like(self, in_format(options, format));
}

Tensor randn_like(const Tensor& self, TensorOptions options, std::optional<MemoryFormat> format) {
  return randn_like(self, in_format(options, format));
}

Tensor full_like(const Tensor& self, const Scalar& fill_value, TensorOptions options,
                 std::optional<MemoryFormat> format) {
  return full_like(self, fill_value, in_format(options, format));
}

}  // namespace spoolgrad
