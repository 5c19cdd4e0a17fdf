#pragma once

#include <spoolgrad/nn/module.h>

#include <string>
#include <vector>

namespace spoolgrad::detail {

/// One of the module's keys, and the tensor to load into it.
struct KeyCopy {
  std::string key;
  Tensor target, source;
};

struct KeyMatch {
  std::vector<KeyCopy> copies;
  nn::IncompatibleKeys skipped;
  /// A line for each of the first misshapen keys.
  std::string misfits;
};

/// A module's `own` state under the keys from which these options load it.
nn::StateDict with_saved_keys(const nn::StateDict& own, const LoadOptions& options);

/// Pairs the keys of a module's `own` state with those of `state`. Throws, with the remedy, if they
/// do not fit as well as the options ask.
KeyMatch match_keys(const std::string& module_name, const nn::StateDict& own,
                    const nn::StateDict& state, const LoadOptions& options);

}  // namespace spoolgrad::detail
