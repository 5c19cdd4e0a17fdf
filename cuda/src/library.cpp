#include "cuda/src/library.h"

#include <dlfcn.h>
#include <spoolgrad/core/error.h>

namespace spoolgrad::cuda {

void* find_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* const function = handle != nullptr ? dlsym(handle, name) : nullptr;
  SPOOLGRAD_REQUIRE(function != nullptr, "cuda", "cannot load ", name, ": ", dlerror(),
                    "; install the library, or add its folder to LD_LIBRARY_PATH");
  return function;
}

}  // namespace spoolgrad::cuda
