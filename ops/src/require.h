#pragma once

#include <spoolgrad/core/tensor.h>

#include <string_view>

#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/require.h"

namespace spoolgrad::detail {

/// A check on values for an operation that is composed of others: throws "operation: demand" unless
/// all of `condition` is true. It is a kernel, so the host reads nothing and a step can be
/// replayed.
inline void require(const char* operation, const Tensor& condition, std::string_view demand) {
  kernels::Require kernel = {condition.numel(), {}};
  size_t length = 0;
  for (const std::string_view piece : {{operation}, {": "}, demand}) {
    length += piece.copy(kernel.unmet.message + length, sizeof(kernel.unmet.message) - 1 - length);
  }
  launch(operation, condition.device(), kernel, {reads(condition.contiguous())});
}

}  // namespace spoolgrad::detail
