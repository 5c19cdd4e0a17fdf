#pragma once

#include <string_view>

namespace spoolgrad::kernels {

/// The operation that a failed check is to blame. A kernel's arguments hold no pointer.
struct OperationName {
  OperationName(const char* name) { std::string_view(name).copy(text, sizeof(text) - 1); }

  char text[24] = {};
};

}  // namespace spoolgrad::kernels
