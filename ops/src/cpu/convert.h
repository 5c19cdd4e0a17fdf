#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

namespace spoolgrad::cpu {

/// Copies `count` strided elements, and converts them from one dtype to another.
using ConvertRun = void (*)(void* to, int64_t to_stride, const void* from, int64_t from_stride,
                            int64_t count);

ConvertRun converter(ScalarType to, ScalarType from);

}  // namespace spoolgrad::cpu
