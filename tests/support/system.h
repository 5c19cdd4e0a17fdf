#pragma once

#include <gtest/gtest.h>

#include "core/src/processors.h"

// What not every system can do.

#if !defined(_WIN32) && !defined(__EMSCRIPTEN__)
/// It has fork(), signals, pipes, permissions and limits on a process.
#define SPOOLGRAD_TEST_POSIX
#endif

#define SKIP_WITHOUT_THREADS() \
  if (!::spoolgrad::detail::kHasThreads) GTEST_SKIP() << "this build has no threads"

#if defined(SPOOLGRAD_TEST_POSIX)
#define SKIP_WITHOUT_LINKS() static_cast<void>(0)
#else
#define SKIP_WITHOUT_LINKS() GTEST_SKIP() << "this system has no plain symbolic links"
#endif

#if defined(__MINGW32__) || defined(__EMSCRIPTEN__)
#define SKIP_WITHOUT_EXACT_LIBM() GTEST_SKIP() << "this C library's mathematics is no judge"
#else
#define SKIP_WITHOUT_EXACT_LIBM() static_cast<void>(0)
#endif

#define SKIP_WITH_32_BITS() \
  if (sizeof(size_t) == 4) GTEST_SKIP() << "with 32 bits, no tensor is so large"
