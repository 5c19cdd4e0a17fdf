#pragma once

#include <spoolgrad/core/tensor.h>

// All that the engine borrows from ops/, which is otherwise built on top of it. Gradients are
// tensors, and what the engine does with them must be recorded for a second derivative. So it calls
// these methods, and tests/layers allows it no other:
//
//   to add gradients up         Tensor::add Tensor::add_ Tensor::sum_to_size Tensor::to
//   to make and copy them       Tensor::fill_ Tensor::zero_ Tensor::clone Tensor::contiguous
//                               Tensor::copy_
//   for a 16-bit .grad()        Tensor::eq Tensor::where
//   for views that overlap      Tensor::select Tensor::expand Tensor::sum Tensor::div Tensor::gt
//                               Tensor::clamp_min Tensor::masked_fill

namespace spoolgrad::detail {

/// Copies, broadcasts and converts elements, with no check, version or history.
void copy_elements(const Tensor& to, const Tensor& from);
/// The same, but adds. The two have one shape, and do not overlap.
void add_elements(const Tensor& to, const Tensor& from);
/// Copies a number. Throws, before it writes, if the dtype cannot hold that.
void fill_elements(const char* operation, const Tensor& to, const Scalar& value);

}  // namespace spoolgrad::detail
