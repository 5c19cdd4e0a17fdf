#include "core/src/instruction_set.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <string>

#include "core/src/text.h"

#if defined(SPOOLGRAD_SEVERAL_SETS)
#include <cpuid.h>
#endif

namespace spoolgrad::detail {

#if defined(SPOOLGRAD_SEVERAL_SETS)

constinit InstructionSet instruction_set = InstructionSet::kSse2;

namespace {

constexpr const char* kSetNames[] = {"SSE2", "AVX2", "AVX-512"};

/// For the features that Clang 14 cannot be asked about by name.
bool has_features(unsigned leaf, unsigned bits) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bits) == bits;
}

/// The levels that compilers call x86-64-v4 and x86-64-v3. The system's support is checked too.
InstructionSet best_set() {
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                        has_features(1, bit_F16C | bit_MOVBE) &&
                        has_features(0x80000001, bit_LZCNT);
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (!has_avx2) return InstructionSet::kSse2;
  return has_avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
}

/// "avx512" and "AVX-512" are the same.
std::string plain_spelling(std::string name) {
  std::erase_if(name, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return lower_case(name);
}

/// Runs before the constructors of static objects. Nothing could catch an exception there.
[[gnu::constructor(101)]] void choose_set() {
  instruction_set = best_set();
  const char* asked = std::getenv("SPOOLGRAD_CPU");
  if (asked == nullptr || *asked == '\0') return;

  const auto* named = std::ranges::find(kSetNames, plain_spelling(asked), plain_spelling);
  const auto set = static_cast<InstructionSet>(named - kSetNames);
  if (set <= instruction_set) {
    instruction_set = set;
    return;
  }
  std::fprintf(stderr, "spoolgrad: SPOOLGRAD_CPU is '%s', %s. Unset it to use %s.\n", asked,
               named == std::end(kSetNames) ? "but must be sse2, avx2 or avx512"
                                            : "which this processor lacks",
               instruction_set_name());
  std::fflush(stderr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

const char* instruction_set_name() { return kSetNames[static_cast<int>(instruction_set)]; }

#else

const char* instruction_set_name() {
#if defined(__wasm_simd128__)
  return "WebAssembly SIMD";
#elif defined(__AVX512F__)
  return "AVX-512";
#elif defined(__AVX2__)
  return "AVX2";
#elif defined(__AVX__)
  return "AVX";
#elif defined(__SSE2__)
  return "SSE2";
#elif defined(__ARM_NEON)
  return "NEON";
#else
  return "no SIMD";
#endif
}

#endif

}  // namespace spoolgrad::detail
