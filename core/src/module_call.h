#pragma once

#include <spoolgrad/core/module_path.h>

#include <optional>
#include <string>

#include "core/src/allocator.h"

// How the tape remembers which module ran an operation. Building a path would cost more than a
// small layer does, so an entry only points to its call, and the path is worked out if somebody
// asks.

namespace spoolgrad::detail {

/// Stands for a module, and may outlive it.
struct ModuleTag : Counted {
  /// Where the module is registered, or was at its end.
  std::string path() const;
  /// Whether it lives, as a part of another module.
  bool is_registered() const;

  const ModuleNode* node = nullptr;
  std::optional<std::string> last_path;
};

/// One call of a module.
struct ModuleCall : Counted, Pooled {
  Ref<ModuleTag> module;
  Ref<ModuleCall> outer;
  /// The position of the outer call's frame at the time.
  size_t position = 0;
};

/// The call that a frame is for.
const Ref<ModuleCall>& call_of(const ModuleFrame& frame);

/// What current_module_path() was during a call. A null call has no path.
std::string path_of(const ModuleCall* call);

}  // namespace spoolgrad::detail
