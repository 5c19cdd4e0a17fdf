#pragma once

// NVIDIA's driver and cuBLAS are loaded when they are first needed. So a program starts where there
// is no driver, and one that multiplies no large matrices on a GPU never pays for cuBLAS's memory.

namespace spoolgrad::cuda {

/// A function of the shared library with this file name. Throws if either is missing.
void* find_function(const char* library, const char* name);

}  // namespace spoolgrad::cuda

/// A pointer to `function`, with the type that its header declares.
#ifdef CUDA_EMULATOR
#define SPOOLGRAD_FIND(library, function) (static_cast<void>(library), &::function)
#else
#define SPOOLGRAD_FIND(library, function) \
  reinterpret_cast<decltype(&::function)>(::spoolgrad::cuda::find_function(library, #function))
#endif
