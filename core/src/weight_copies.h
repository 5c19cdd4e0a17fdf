#pragma once

#include <spoolgrad/core/tensor.h>

// The 16-bit copies that autocast has made of weights on the calling thread, so that a loop
// converts each once. A copy has no history, and serves only until either tensor is written.

namespace spoolgrad::detail {

/// Whether a copy of `tensor` may be kept, and one that was kept be used.
bool may_keep_copy_of(const Tensor& tensor);

/// The copy in `dtype`, or an undefined tensor.
Tensor kept_copy_of(const Tensor& weight, ScalarType dtype);

void keep_copy_of(const Tensor& weight, const Tensor& copy);

}  // namespace spoolgrad::detail
