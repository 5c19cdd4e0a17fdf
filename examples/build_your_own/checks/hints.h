#pragma once

#include "../../grader/check.h"

namespace mini::checks {

inline const char* const kCaptureHint =
    "The derivative changed when the caller's variables did. It runs later, so its lambda must "
    "capture by value: [x], and not [&] or [&x].";

}  // namespace mini::checks
