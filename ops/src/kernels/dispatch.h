#pragma once

#include <complex>
#include <cstdint>

#include "core/src/dtypes.h"
#include "ops/src/lane/complex.h"

// Kernels hold a complex element as a kernels::Complex, never a std::complex. With this header it
// can be a candidate of detail::dispatch.

namespace spoolgrad::detail {

template <class T>
inline constexpr ScalarType kDtypeOf<kernels::Complex<T>> = dtype_of<std::complex<T>>();

/// dispatch over the six compute dtypes.
template <class Body>
decltype(auto) dispatch_compute(const char* operation, ScalarType dtype, Body&& body) {
  return dispatch<float, double, int32_t, int64_t, kernels::Complex<float>,
                  kernels::Complex<double>>(operation, dtype, body);
}

}  // namespace spoolgrad::detail
