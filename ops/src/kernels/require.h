#pragma once

#include <spoolgrad/core/error.h>

#include <cstdint>
#include <cstring>

namespace spoolgrad::kernels {

/// Throws unless every element is true. Operands: contiguous bools.
struct Require {
  struct Unmet {
    [[noreturn]] void fail() const {
      const char* operation = message;
      detail::fail_in(operation, operation + std::strlen(operation) + 1, " (see element ", position,
                      ")");
    }

    /// The operation and the demand, each ended by a zero.
    char message[88];
    int64_t position;
  };

  int64_t count;
  Unmet unmet;
};

}  // namespace spoolgrad::kernels
