#pragma once

#include <spoolgrad/core/device.h>
#include <spoolgrad/nn/options.h>

#include <optional>
#include <string>

namespace spoolgrad {

/// How load() and load_state_dict() put weights into a module.
struct LoadOptions {
  /// Whether a key that is missing, unexpected or misshapen is an error, or is skipped.
  SPOOLGRAD_ARG(bool, strict) = true;
  /// Taken off the keys that start with it, such as "module."; there must be one. A key that lacks
  /// it is loaded if the module still needs it; if not, it belongs to another part of the file.
  SPOOLGRAD_ARG(std::string, strip_prefix);
  /// Then put before the keys, where that gives one of the module's.
  SPOOLGRAD_ARG(std::string, add_prefix);
  /// Where to move the module as it is loaded.
  SPOOLGRAD_ARG(std::optional<Device>, device);
};

namespace nn {
using spoolgrad::LoadOptions;
}

}  // namespace spoolgrad
