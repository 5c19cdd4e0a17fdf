#pragma once

#include <limits>
#include <numbers>

// These are variables because a CUDA kernel may not call the functions of std::numeric_limits.
namespace spoolgrad::kernels {

template <class T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <class T>
inline constexpr T kNan = std::numeric_limits<T>::quiet_NaN();

template <class T>
inline constexpr T kLargest = std::numeric_limits<T>::max();

template <class T>
inline constexpr T kSmallestNormal = std::numeric_limits<T>::min();

template <class T>
inline constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

template <class T>
inline constexpr T kPi = std::numbers::pi_v<T>;

template <class T>
inline constexpr T kLn2 = std::numbers::ln2_v<T>;

template <class T>
inline constexpr T kLog2E = std::numbers::log2e_v<T>;

template <class T>
inline constexpr T kLog10E = std::numbers::log10e_v<T>;

}  // namespace spoolgrad::kernels
