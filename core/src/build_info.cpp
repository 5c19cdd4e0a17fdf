#include <spoolgrad/core/error.h>
#include <spoolgrad/core/process.h>

#include "core/src/cuda_backend.h"

namespace spoolgrad {
namespace {

#if defined(__AVX512F__)
constexpr const char* kVectors = "AVX-512";
#elif defined(__AVX2__)
constexpr const char* kVectors = "AVX2";
#elif defined(__AVX__)
constexpr const char* kVectors = "AVX";
#elif defined(__SSE2__)
constexpr const char* kVectors = "SSE2";
#elif defined(__ARM_NEON)
constexpr const char* kVectors = "NEON";
#else
constexpr const char* kVectors = "no SIMD";
#endif

#ifdef __OPTIMIZE__
constexpr const char* kOptimised = "";
#else
constexpr const char* kOptimised = ", unoptimised";
#endif

}  // namespace

std::string build_info() {
  return str("spoolgrad " SPOOLGRAD_VERSION ", ", kVectors, " (" SPOOLGRAD_ARCH "), ",
             cuda::describe_build(), kOptimised);
}

}  // namespace spoolgrad
