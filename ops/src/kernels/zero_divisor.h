#pragma once

#include <spoolgrad/core/error.h>

#include "ops/src/kernels/operation_name.h"

namespace spoolgrad::kernels {

/// What CheckDivisor finds.
struct ZeroDivisor {
  [[noreturn]] void fail() const { detail::fail_in(operation.text, "integer division by zero"); }

  OperationName operation;
};

}  // namespace spoolgrad::kernels
