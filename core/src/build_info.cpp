#include <spoolgrad/core/error.h>
#include <spoolgrad/core/process.h>

#include "core/src/cuda_backend.h"
#include "core/src/instruction_set.h"

namespace spoolgrad {
namespace {

#ifdef __OPTIMIZE__
constexpr const char* kOptimised = "";
#else
constexpr const char* kOptimised = ", unoptimised";
#endif

}  // namespace

std::string build_info() {
  return str("spoolgrad " SPOOLGRAD_VERSION ", ", detail::instruction_set_name(),
             " (" SPOOLGRAD_ARCH "), ", cuda::describe_build(), kOptimised);
}

}  // namespace spoolgrad
