#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad::detail {

/// Whether the tape says that these numbers came out of softmax.
bool is_result_of_softmax(const Tensor& tensor);

}  // namespace spoolgrad::detail
