#pragma once

#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// The options, with `dtype` where they give none.
inline TensorOptions with_default(ScalarType dtype, TensorOptions options) {
  return TensorOptions(dtype).merge_in(options);
}

/// The dtype and device of `model`, where the options give none.
inline TensorOptions options_like(const char* operation, const Tensor& model,
                                  TensorOptions options = {}) {
  const TensorImpl& impl = model.impl(operation);
  return TensorOptions(impl.dtype).device(impl.device).merge_in(options);
}

/// Throws if the options ask for the gradient of a dtype that has none.
inline void check_requires_grad(const char* operation, TensorOptions options) {
  SPOOLGRAD_REQUIRE(!options.requires_grad() || is_differentiable(options.dtype()), operation,
                    "a tensor of ", options.dtype(),
                    " cannot require grad; give it a floating or complex dtype");
}

inline void check_pinnable(const char* operation, Device device) {
  SPOOLGRAD_REQUIRE(device.is_cpu(), operation, "only the CPU's memory can be pinned, not that of ",
                    device);
}

/// Gives a new tensor, which has no values yet, pinned memory if there is a GPU.
void pin_new_tensor(const char* operation, const Tensor& tensor);

/// The real numbers of a complex tensor, as view_as_real shows them but with no history.
inline Tensor parts_of(const Tensor& complex) {
  const TensorImpl& impl = complex.impl();
  Dims sizes = impl.sizes;
  Dims strides;
  for (const int64_t stride : impl.strides) strides.push_back(2 * stride);
  sizes.push_back(2);
  strides.push_back(1);
  return make_alias(impl.storage, toRealValueType(impl.dtype), impl.device, sizes, strides,
                    2 * impl.offset);
}

inline constexpr Op kConstant{"constant", "", "y = {}(…)"};
inline constexpr Op kRandom{"random", "", "y = random numbers", "Every input gets 0."};

/// An operation whose result is not computed from its inputs. Those are the tensor that it
/// overwrites and the parameters of a distribution, if any.
struct Generate {
  const Op& op;
  const char* name;

  template <class Launch>
  Tensor forward(TensorRefs /*inputs*/, Write* write, const Launch& launch_kernels) const {
    launch_kernels();
    return write->finish();
  }
  void backward(Step& step) const { give_zeros(step); }
};

/// The write path for an operation that makes values from nothing, such as zeros or rand. One
/// function fills target(); its forms differ only in how they construct the Factory.
class Factory {
 public:
  /// A new tensor. `strides` may be left out for row-major order.
  static Factory fresh(const char* name, IntArrayRef sizes, TensorOptions options,
                       IntArrayRef strides = {}) {
    const std::optional<MemoryFormat> format = options.memory_format_opt();
    if (!format) return {name, {}, {}, sizes, options, strides};
    SPOOLGRAD_REQUIRE(strides.empty(), name, "give either strides or a memory format");
    return {name, {}, {}, sizes, options, strides_in_format(name, sizes, *format)};
  }
  /// A new tensor that is like `model` in all that the options leave open.
  static Factory like(const char* name, const Tensor& model, TensorOptions options = {}) {
    options = options_like(name, model, options);
    if (options.memory_format_opt() == MemoryFormat::Preserve) options = options.memory_format({});
    if (model.is_contiguous() || options.has_memory_format()) {
      return fresh(name, model.sizes(), options);
    }
    return fresh(name, model.sizes(), options, dense_strides_like(model.sizes(), model.strides()));
  }
  /// The caller's tensor, in its own dtype. `parameters` are those of a distribution.
  static Factory out(const char* name, const Tensor& out, IntArrayRef sizes,
                     TensorRefs parameters = {}) {
    return {name, Destination::out(out), parameters, sizes, options_like(name, out)};
  }
  static Factory out_like(const char* name, const Tensor& out, const Tensor& model) {
    return Factory::out(name, out, model.impl(name).sizes);
  }
  static Factory in_place(const char* name, const Tensor& self, TensorRefs parameters = {}) {
    const TensorOptions options = options_like(name, self);
    const Destination destination = Destination::in_place(self);
    return {name, destination, inputs_of(destination, parameters), self.sizes(), options};
  }

  const char* operation() const { return operation_; }
  /// What to fill. It may have any strides.
  const Tensor& target() const { return write_.target(); }
  ScalarType dtype() const { return target().dtype(); }
  Device device() const { return target().device(); }
  /// Sets `elements`, which are some or all of the target, to `value`.
  void fill(const Tensor& elements, const Scalar& value) const;
  /// The elements of `parameter`, with no history and safe from the write.
  Tensor read(const Tensor& parameter) const { return make_alias(write_.unaliased(parameter)); }

  /// Runs the operation, in which `launch_kernels()` fills the target. Returns the new tensor, or
  /// the caller's own.
  template <class Launch>
  Tensor generate(const Op& op, const Launch& launch_kernels, TensorRefs parameters = {}) {
    const auto inputs = inputs_of(destination_, parameters);
    Tensor result = run(Generate{op, operation_}, TensorRefs(inputs), &write_, launch_kernels);
    if (requires_grad_) result.requires_grad_();
    return result;
  }

 private:
  /// The parameters, after the destination if that is written in place.
  static SmallVector<TensorRef, 3> inputs_of(Destination destination, TensorRefs parameters) {
    SmallVector<TensorRef, 3> inputs;
    if (destination.kind == Destination::kInPlace) inputs.push_back(*destination.tensor);
    inputs.append(parameters);
    return inputs;
  }

  Factory(const char* operation, Destination destination, TensorRefs inputs, IntArrayRef sizes,
          TensorOptions options, IntArrayRef strides = {})
      : operation_(operation),
        destination_(destination),
        requires_grad_(options.requires_grad()),
        write_(operation, destination, inputs, sizes, options.dtype(), options.device(),
               Write::kAnyStrides, strides) {
    check_requires_grad(operation, options);
    if (options.pinned_memory()) pin_new_tensor(operation, target());
  }

  const char* operation_;
  Destination destination_;
  bool requires_grad_;
  Write write_;
};

}  // namespace spoolgrad::detail

/// Defines name(size), name_out(out, size), name_like(x) and name_like_out(out, x), each with the
/// further `parameters`. `fill` is an expression that gives the result from `factory` and those.
#define SPOOLGRAD_FACTORY(name, parameters, fill)                                                 \
  Tensor name(IntArrayRef size SPOOLGRAD_AFTER_SELF parameters, TensorOptions options) {          \
    auto factory = detail::Factory::fresh(#name, size, options);                                  \
    return fill;                                                                                  \
  }                                                                                               \
  Tensor& name##_out(Tensor& out, IntArrayRef size SPOOLGRAD_AFTER_SELF parameters) {             \
    auto factory = detail::Factory::out(#name, out, size);                                        \
    return out = fill;                                                                            \
  }                                                                                               \
  Tensor name##_like(const Tensor& self SPOOLGRAD_AFTER_SELF parameters, TensorOptions options) { \
    auto factory = detail::Factory::like(#name "_like", self, options);                           \
    return fill;                                                                                  \
  }                                                                                               \
  Tensor& name##_like_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) {      \
    auto factory = detail::Factory::out_like(#name "_like", out, self);                           \
    return out = fill;                                                                            \
  }
