#pragma once

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace spoolgrad::detail {

/// Arranges for calls before each fork of the process, and after it on either side.
inline void around_fork([[maybe_unused]] void (*before)(), [[maybe_unused]] void (*in_parent)(),
                        [[maybe_unused]] void (*in_child)()) {
#if !defined(_WIN32) && !defined(__EMSCRIPTEN__)
  pthread_atfork(before, in_parent, in_child);
#endif
}

}  // namespace spoolgrad::detail
