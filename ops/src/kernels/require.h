#pragma once

#include <spoolgrad/core/error.h>

#include <cstdint>

namespace spoolgrad::kernels {

/// Throws unless every element is true. Operands: contiguous bools.
struct Require {
  struct Unmet {
    [[noreturn]] void fail() const {
      detail::fail(static_cast<const char*>(message), " (see element ", position, ")");
    }

    char message[88];
    int64_t position;
  };

  int64_t count;
  Unmet unmet;
};

}  // namespace spoolgrad::kernels
