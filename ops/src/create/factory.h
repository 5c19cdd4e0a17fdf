#pragma once

#include "ops/src/operation.h"

namespace spoolgrad::detail {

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
  static Factory fresh(const char* operation, IntArrayRef sizes, TensorOptions options,
                       IntArrayRef strides = {});
  /// A new tensor that is like `model` in all that the options leave open.
  static Factory like(const char* operation, const Tensor& model, TensorOptions options = {});
  /// The caller's tensor, in its own dtype. `parameters` are those of a distribution.
  static Factory out(const char* operation, const Tensor& out, IntArrayRef sizes,
                     TensorRefs parameters = {});
  static Factory out_like(const char* operation, const Tensor& out, const Tensor& model);
  static Factory in_place(const char* operation, const Tensor& self, TensorRefs parameters = {});

  const char* operation() const { return operation_; }
  /// What to fill. It may have any strides.
  const Tensor& target() const { return write_.target(); }
  ScalarType dtype() const { return target().dtype(); }
  Device device() const { return target().device(); }
  /// Sets `elements`, which are some or all of the target, to `value`.
  void fill(const Tensor& elements, const Scalar& value) const;
  /// The elements of `parameter`, with no history and safe from the write.
  Tensor read(const Tensor& parameter) const;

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
  static SmallVector<TensorRef, 3> inputs_of(Destination destination, TensorRefs parameters);

  Factory(const char* operation, Destination destination, TensorRefs inputs, IntArrayRef sizes,
          TensorOptions options, IntArrayRef strides = {});

  const char* operation_;
  Destination destination_;
  bool requires_grad_;
  Write write_;
};

/// The options, with `dtype` where they give none.
inline TensorOptions with_default(ScalarType dtype, TensorOptions options) {
  return TensorOptions(dtype).merge_in(options);
}

/// The dtype and device of `model`, where the options give none.
TensorOptions options_like(const char* operation, const Tensor& model, TensorOptions options = {});

/// Throws if the options ask for the gradient of a dtype that has none.
void check_requires_grad(const char* operation, TensorOptions options);

/// The real numbers of a complex tensor, as view_as_real shows them but with no history.
Tensor parts_of(const Tensor& complex);

}  // namespace spoolgrad::detail
