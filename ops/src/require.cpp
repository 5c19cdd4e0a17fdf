#include "ops/src/kernels/require.h"

#include <spoolgrad/ops/detail/require.h>

#include "ops/src/kernels/backends.h"

namespace spoolgrad::detail {

void require(const char* operation, const Tensor& condition, std::string_view demand) {
  kernels::Require kernel = {condition.numel(), {}};
  size_t length = 0;
  for (const std::string_view piece : {{operation}, {"\0", 1}, demand}) {
    length += piece.copy(kernel.unmet.message + length, sizeof(kernel.unmet.message) - 1 - length);
  }
  launch(operation, condition.device(), kernel, {reads(condition.contiguous())});
}

}  // namespace spoolgrad::detail
