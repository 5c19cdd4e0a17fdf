#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/ops/extra/storage.h>

#include <iostream>

#include "ops/src/operation.h"

namespace spoolgrad {

UntypedStorage Tensor::storage() const {
  const auto bytes = static_cast<int64_t>(impl("storage").storage->bytes());
  return UntypedStorage(detail::make_alias(impl_->storage, kUInt8, device(), {bytes}, {1}, 0));
}

Tensor& Tensor::set_(const Tensor& source) const {
  SPOOLGRAD_REQUIRE(impl("set_").dtype == source.impl("set_").dtype && device() == source.device(),
                    "set_", "the tensor is ", dtype(), " on ", device(), " but the source is ",
                    source.dtype(), " on ", source.device(), "; set_data() changes those too");
  SPOOLGRAD_REQUIRE(!GradMode::is_enabled() || !(requires_grad() || source.requires_grad()), "set_",
                    "it has no derivative, and a tensor requires grad; call it under NoGradGuard");
  set_data(source);
  return self();
}

Tensor& Tensor::set_(const UntypedStorage& source, int64_t storage_offset, IntArrayRef size,
                     IntArrayRef stride) const {
  const Tensor& bytes = source.bytes_;
  const int64_t count = bytes.numel() / static_cast<int64_t>(elementSize(impl("set_").dtype));
  const Dims strides = stride.empty()
                           ? detail::strides_in_format("set_", size, MemoryFormat::Contiguous)
                           : Dims(stride);
  const int64_t span = detail::span_of("set_", size, strides);
  SPOOLGRAD_REQUIRE(storage_offset >= 0 && span <= count - storage_offset, "set_", "a storage of ",
                    count, " elements does not have ", span, " from position ", storage_offset);
  const Tensor all = bytes.narrow(0, 0, count * element_size()).view(dtype());
  return set_(all.as_strided(size, strides, storage_offset));
}

Tensor& Tensor::set_(const UntypedStorage& source) const {
  return set_(source, 0, static_cast<int64_t>(source.nbytes() / elementSize(impl("set_").dtype)));
}

Tensor& Tensor::set_() const { return set_(new_empty({0})); }

std::string TensorType::toString() const {
  constexpr const char* kNames[] = {"Bool",  "Byte",   "Char",         "Short",
                                    "Int",   "Long",   "Half",         "BFloat16",
                                    "Float", "Double", "ComplexFloat", "ComplexDouble"};
  return str(is_cuda() ? "CUDA" : "CPU", kNames[static_cast<int>(dtype_)], "Type");
}

TensorType Tensor::type() const { return {impl("type").device.type(), dtype()}; }
std::string Tensor::toString() const { return defined() ? type().toString() : "UndefinedType"; }

void Tensor::print() const {
  std::cerr << (defined() ? str('[', toString(), ' ', sizes(), "]\n") : "[UndefinedTensor]\n");
}

}  // namespace spoolgrad
