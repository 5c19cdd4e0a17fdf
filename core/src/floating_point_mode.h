#pragma once

#include <cfenv>
#include <cstring>

namespace spoolgrad::detail {

/// A thread's rounding mode and the like.
struct FloatingPointMode {
#if defined(__x86_64__)
  // <cfenv> would also wake the x87 unit, which slows vector code on AMD's cores by a tenth.
  void read() { state = __builtin_ia32_stmxcsr(); }
  void apply() const { __builtin_ia32_ldmxcsr(state); }
  /// The lowest six bits only tell what has happened.
  bool operator==(const FloatingPointMode& other) const { return state >> 6 == other.state >> 6; }
  unsigned state;
#else
  void read() { std::fegetenv(&state); }
  void apply() const { std::fesetenv(&state); }
  bool operator==(const FloatingPointMode& other) const {
    return std::memcmp(&state, &other.state, sizeof(state)) == 0;
  }
  std::fenv_t state;
#endif
};

}  // namespace spoolgrad::detail
