#pragma once

#include <spoolgrad/core/half.h>

#include <cstdint>

namespace spoolgrad::cpu {

/// Converts `count` strided elements from float to Half, or the other way. A loop should call
/// this, because the conversion of a single Half is not inline.
template <class To, class From>
void convert_halves(To* to, int64_t to_stride, const From* from, int64_t from_stride,
                    int64_t count);

}  // namespace spoolgrad::cpu
