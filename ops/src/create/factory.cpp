#include "ops/src/create/factory.h"

namespace spoolgrad::detail {

SmallVector<TensorRef, 3> Factory::inputs_of(Destination destination, TensorRefs parameters) {
  SmallVector<TensorRef, 3> inputs;
  if (destination.kind == Destination::kInPlace) inputs.push_back(*destination.tensor);
  inputs.append(parameters);
  return inputs;
}

Factory::Factory(const char* operation, Destination destination, TensorRefs inputs,
                 IntArrayRef sizes, TensorOptions options, IntArrayRef strides)
    : operation_(operation),
      destination_(destination),
      requires_grad_(options.requires_grad()),
      write_(operation, destination, inputs, sizes, options.dtype(), options.device(),
             Write::kAnyStrides, strides) {
  check_requires_grad(operation, options);
}

Factory Factory::fresh(const char* operation, IntArrayRef sizes, TensorOptions options,
                       IntArrayRef strides) {
  return {operation, {}, {}, sizes, options, strides};
}

Factory Factory::like(const char* operation, const Tensor& model, TensorOptions options) {
  options = options_like(operation, model, options);
  if (model.is_contiguous()) return fresh(operation, model.sizes(), options);
  const Dims strides = dense_strides_like(model.sizes(), model.strides());
  return fresh(operation, model.sizes(), options, strides);
}

Factory Factory::out(const char* operation, const Tensor& out, IntArrayRef sizes,
                     TensorRefs parameters) {
  return {operation, Destination::out(out), parameters, sizes, options_like(operation, out)};
}

Factory Factory::out_like(const char* operation, const Tensor& out, const Tensor& model) {
  return Factory::out(operation, out, model.impl(operation).sizes);
}

Factory Factory::in_place(const char* operation, const Tensor& self, TensorRefs parameters) {
  const TensorOptions options = options_like(operation, self);
  const Destination destination = Destination::in_place(self);
  return {operation, destination, inputs_of(destination, parameters), self.sizes(), options};
}

Tensor Factory::read(const Tensor& parameter) const {
  return make_alias(write_.unaliased(parameter));
}

TensorOptions options_like(const char* operation, const Tensor& model, TensorOptions options) {
  const TensorImpl& impl = model.impl(operation);
  return TensorOptions(impl.dtype).device(impl.device).merge_in(options);
}

void check_requires_grad(const char* operation, TensorOptions options) {
  SPOOLGRAD_REQUIRE(!options.requires_grad() || is_differentiable(options.dtype()), operation,
                    "a tensor of ", options.dtype(),
                    " cannot require grad; give it a floating or complex dtype");
}

Tensor parts_of(const Tensor& complex) {
  const TensorImpl& impl = complex.impl();
  Dims sizes = impl.sizes;
  Dims strides;
  for (const int64_t stride : impl.strides) strides.push_back(2 * stride);
  sizes.push_back(2);
  strides.push_back(1);
  return make_alias(impl.storage, toRealValueType(impl.dtype), impl.device, sizes, strides,
                    2 * impl.offset);
}

}  // namespace spoolgrad::detail
