#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/borrowed.h"
#include "autograd/src/engine/entry.h"

// The one path of every write: in place, out=, by index, or by an optimizer. In an operation's
// forward it looks like this, and run() then records the operation.
//
//   Write write("flip", destination, {x}, x.sizes(), dtype, x.device());   // 1. refuse
//   const Tensor source = write.unaliased(x);                              // 2. protect
//   launch(..., {writes(write.target()), reads(source)});                  // 3. launch
//   return write.finish();                                                 // 4. raise the version
//
// So one function can serve f(x), x.f_() and f_out(out, x), with three destinations.

namespace spoolgrad::detail {

/// Where a result goes. The default is a new tensor.
struct Destination {
  enum Kind : uint8_t { kNew, kInPlace, kOut };

  static Destination in_place(const Tensor& self) { return {kInPlace, &self}; }
  static Destination out(const Tensor& out) { return {kOut, &out}; }

  Kind kind = kNew;
  const Tensor* tensor = nullptr;
};

/// Step 1 alone. Refuses a destination that overlaps itself; and while recording, a leaf that
/// requires grad, a view of one, or out= with any argument that requires grad.
void check_writable(const char* operation, Destination destination, TensorRefs inputs);

/// Raises the version of a tensor that a kernel has written.
void note_write(const char* operation, const Tensor& tensor);

/// The part of that which concerns the tensor's views.
void outdate_views(TensorImpl& tensor);

/// copy_elements() for tensors with equal strides, whose positions may overlap, as after expand.
void copy_to_same_layout(const Tensor& to, const Tensor& from);

/// Makes `tensor` show the elements of `view`, a view of it, and take on its history: the write
/// of t_() and its kin, which change no element.
Tensor& become_view(const char* operation, Tensor& tensor, const Tensor& view);

class Write {
 public:
  /// What the kernel can write to. A destination that is otherwise gets the result by a copy.
  enum Ability : uint8_t { kContiguous, kAnyStrides, kAnyStridesAndDtype };

  /// Checks that `destination` can take a result of this shape, dtype and device. A new tensor
  /// gets `strides`, if given. Nothing that the user holds changes before the kernel runs.
  Write(const char* operation, Destination destination, TensorRefs inputs, IntArrayRef sizes,
        ScalarType dtype, Device device, Ability ability = kContiguous, IntArrayRef strides = {});

  /// What the kernel writes to. It has the destination's old values only if is_direct().
  const Tensor& target() const { return is_direct() ? *destination_.tensor : fresh_; }
  bool is_direct() const { return !fresh_.defined(); }

  /// Whether the kernel may destroy elements of `input`.
  bool overwrites(const Tensor& input) const;
  /// `input`, or a copy of it with no history if the kernel would overwrite it.
  Tensor unaliased(const Tensor& input) const;

  /// Completes the write and returns the destination, or the new tensor.
  Tensor finish();

 private:
  void check_resizable(IntArrayRef sizes) const;

  const char* operation_;
  Destination destination_;
  Tensor fresh_;
};

/// The out= form of an operation that is composed of others: moves a finished `result` to `out`.
Tensor& deliver(const char* operation, Tensor& out, const Tensor& result);

/// The same for an operation with two results. Neither is written unless both can be.
std::tuple<Tensor&, Tensor&> deliver(const char* operation, Tensor& first, Tensor& second,
                                     const std::tuple<Tensor, Tensor>& results);

}  // namespace spoolgrad::detail
