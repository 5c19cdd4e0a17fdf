#pragma once

#include <spoolgrad/core/tensor.h>

#include <string_view>

namespace spoolgrad::detail {

/// A check on values for an operation that is composed of others: throws "operation: demand" unless
/// all of `condition` is true. It is a kernel, so the host reads nothing and a step can be
/// replayed.
void require(const char* operation, const Tensor& condition, std::string_view demand);

}  // namespace spoolgrad::detail
