#pragma once

#include <limits>

namespace spoolgrad {

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

}  // namespace spoolgrad
