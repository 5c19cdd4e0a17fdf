#pragma once

#include <spoolgrad/core/module_path.h>

namespace spoolgrad::detail {

extern constinit thread_local ScopeFrame* innermost_frame;

/// Null outside any scope.
inline Ref<Scope> current_scope() { return innermost_frame ? innermost_frame->scope() : nullptr; }

}  // namespace spoolgrad::detail
