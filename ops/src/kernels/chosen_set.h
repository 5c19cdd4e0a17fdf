#pragma once

// A portable build for x86-64 compiles the folders named cpu once for each instruction set, with a
// macro that turns the name `cpu` into `cpu_avx2` and so on. For the rest of the library, each
// function of the namespace cpu then calls its namesake in the set that was chosen at the start.

#if defined(SPOOLGRAD_SEVERAL_SETS) && !defined(cpu)

#include "core/src/instruction_set.h"

#define SPOOLGRAD_CALLS_CHOSEN_SET(declaration, call)                \
  namespace spoolgrad::cpu_sse2 {                                    \
  declaration;                                                       \
  }                                                                  \
  namespace spoolgrad::cpu_avx2 {                                    \
  declaration;                                                       \
  }                                                                  \
  namespace spoolgrad::cpu_avx512 {                                  \
  declaration;                                                       \
  }                                                                  \
  namespace spoolgrad::cpu {                                         \
  declaration {                                                      \
    using enum detail::InstructionSet;                               \
    if (detail::instruction_set == kAvx512) return cpu_avx512::call; \
    if (detail::instruction_set == kAvx2) return cpu_avx2::call;     \
    return cpu_sse2::call;                                           \
  }                                                                  \
  }

#else

#define SPOOLGRAD_CALLS_CHOSEN_SET(declaration, call)

#endif
