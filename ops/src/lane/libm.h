#pragma once

#include <cmath>

// The C library's functions that MinGW-w64 gets wrong: the sine of a large angle, and an fma that
// rounds twice. There they come from Windows itself, so that results agree with other systems'.

namespace spoolgrad::kernels::libm {

#if defined(__MINGW32__)
float sin(float x);
float cos(float x);
float tan(float x);
double sin(double x);
double cos(double x);
double tan(double x);
double lgamma(double x);
#else
using std::sin, std::cos, std::tan;
#endif

#if defined(__MINGW32__) && !defined(__FMA__)
float fma(float a, float b, float c);
double fma(double a, double b, double c);
#else
using std::fma;
#endif

}  // namespace spoolgrad::kernels::libm
