#include "ops/src/kernels/require.h"

#include <cstring>

#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {

template <>
void run(const kernels::Require& kernel, Pointers data) {
  const auto* first = data.get<const char>(0);
  const void* found = kernel.count > 0 ? std::memchr(first, 0, kernel.count) : nullptr;
  if (found == nullptr) return;
  kernels::Require::Unmet unmet = kernel.unmet;
  unmet.position = static_cast<const char*>(found) - first;
  unmet.fail();
}

}  // namespace spoolgrad::cpu
