#if defined(__MINGW32__)

#include <windows.h>

#include "ops/src/lane/libm.h"

namespace spoolgrad::kernels::libm {
namespace {

/// The function of that name in Windows's own C library, if there is one, or else MinGW's.
template <class Function>
Function* from_windows(const char* name, Function* otherwise) {
  static const HMODULE library =
      LoadLibraryExW(L"ucrtbase.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const FARPROC found = library != nullptr ? GetProcAddress(library, name) : nullptr;
  if (found == nullptr) return otherwise;
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(found));
}

}  // namespace

#define SPOOLGRAD_FROM_WINDOWS(T, function, c_name)                   \
  T function(T x) {                                                   \
    static auto* const found = from_windows<T(T)>(#c_name, ::c_name); \
    return found(x);                                                  \
  }

SPOOLGRAD_FROM_WINDOWS(float, sin, sinf)
SPOOLGRAD_FROM_WINDOWS(float, cos, cosf)
SPOOLGRAD_FROM_WINDOWS(float, tan, tanf)
SPOOLGRAD_FROM_WINDOWS(double, sin, sin)
SPOOLGRAD_FROM_WINDOWS(double, cos, cos)
SPOOLGRAD_FROM_WINDOWS(double, tan, tan)
SPOOLGRAD_FROM_WINDOWS(double, lgamma, lgamma)

#if !defined(__FMA__)
float fma(float a, float b, float c) {
  static auto* const found = from_windows<float(float, float, float)>("fmaf", ::fmaf);
  return found(a, b, c);
}

double fma(double a, double b, double c) {
  static auto* const found = from_windows<double(double, double, double)>("fma", ::fma);
  return found(a, b, c);
}
#endif

}  // namespace spoolgrad::kernels::libm

#endif
