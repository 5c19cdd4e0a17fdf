#pragma once

#include <cstdint>

namespace spoolgrad::detail {

/// What a portable build for x86-64 has kernels for; see cmake/instruction_sets.cmake.
enum class InstructionSet : uint8_t { kSse2, kAvx2, kAvx512 };

/// Chosen before main(), and then never changed: the same inputs give the same bits throughout.
extern InstructionSet instruction_set;

/// What the kernels of this process use, in any build: "AVX2", "NEON" and so on.
const char* instruction_set_name();

}  // namespace spoolgrad::detail
