#pragma once

#include <spoolgrad/autograd/grad_mode.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "autograd/src/engine/entry.h"

namespace spoolgrad::detail {

/// The annotation that the guards attach to a tape entry.
struct Notes final : Annotation {
  /// The entry's notes, created on first use.
  static Notes& of(Entry& entry);
  /// The entry's notes, or empty ones.
  static const Notes& of(const Entry& entry);

  struct KeptInput {
    Tensor value;
    std::optional<Scalar> number;
    /// Only compared, to notice that the operation wrote over it.
    const Storage* storage = nullptr;
  };

  /// Under a KeepValuesGuard, copies by position: of constants and leaves, and of outputs.
  std::map<size_t, KeptInput> inputs;
  std::map<size_t, Tensor> outputs;
  /// Under a DetectAnomalyGuard, where the operation was called, and the last module before it.
  std::vector<uintptr_t> stack;
  Ref<Scope> earlier_call;
};

/// An observer that the user has started. A replay could not start it again.
struct Inspector : Observer {
  Inspector() {
    notify(&Observer::on_side_effect,
           "it starts a profiler or a guard that inspects it; do that outside");
  }
};

/// Until the end of the scope, what the thread computes is neither recorded nor observed.
struct OwnWork {
  NoGradGuard no_grad;
  Unobserved unobserved;
};

/// The name of an entry's output; empty if it has none.
std::string output_name(const Entry& entry, size_t output);

/// The elements of a saved tensor, or none if they have been overwritten or dropped.
Tensor intact_value(const SavedTensor& saved);

}  // namespace spoolgrad::detail
