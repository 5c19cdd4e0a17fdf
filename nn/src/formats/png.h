#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <string>

namespace spoolgrad::detail {

inline constexpr int64_t kLongestPngSide = INT32_MAX;

/// Writes uint8 pixels [height, width, 1 or 3], which are on the CPU, as a PNG file.
void write_png(const char* operation, const std::string& path, const Tensor& pixels);

}  // namespace spoolgrad::detail
