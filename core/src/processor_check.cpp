// A library built for a newer processor would die of an illegal instruction, with no word of why.
// Here it says why, before main() and before any constructor of a static object.

#include <cstdio>
#include <cstdlib>

#if defined(__x86_64__)

// The check itself must use nothing that the processor may lack.
#define SPOOLGRAD_ON_ANY_PROCESSOR gnu::target("no-sse3,no-bmi,no-bmi2")

namespace {

[[SPOOLGRAD_ON_ANY_PROCESSOR, maybe_unused]] void require_feature(const char* name, bool is_there) {
  if (is_there) return;
  // A fortified fprintf is an inline function for the newer processor.
  std::fputs("spoolgrad: this build needs a processor with ", stderr);
  std::fputs(name, stderr);
  std::fputs(
      ", which this one lacks. Build the library from source on this machine, or with "
      "-DSPOOLGRAD_ARCH=portable.\n",
      stderr);
  std::fflush(stderr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

/// The name is a plain one because the linker is asked for it; see cmake/compiler_settings.cmake.
extern "C" [[SPOOLGRAD_ON_ANY_PROCESSOR, gnu::constructor(101)]] void spoolgrad_check_processor() {
  __builtin_cpu_init();
#if defined(__AVX512F__)
  require_feature("AVX-512", __builtin_cpu_supports("avx512f"));
#endif
#if defined(__AVX512BW__)
  require_feature("AVX-512 BW", __builtin_cpu_supports("avx512bw"));
#endif
#if defined(__AVX512VBMI__)
  require_feature("AVX-512 VBMI", __builtin_cpu_supports("avx512vbmi"));
#endif
#if defined(__AVX2__)
  require_feature("AVX2", __builtin_cpu_supports("avx2"));
#endif
#if defined(__FMA__)
  require_feature("FMA", __builtin_cpu_supports("fma"));
#endif
#if defined(__BMI2__)
  require_feature("BMI2", __builtin_cpu_supports("bmi2"));
#endif
#if defined(__AVX__)
  require_feature("AVX", __builtin_cpu_supports("avx"));
#endif
#if defined(__SSE4_2__)
  require_feature("SSE4.2", __builtin_cpu_supports("sse4.2"));
#endif
}

#else

extern "C" void spoolgrad_check_processor() {}

#endif
