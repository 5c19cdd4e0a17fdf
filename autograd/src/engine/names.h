#pragma once

#include <spoolgrad/core/module_path.h>

#include <memory>
#include <string>

#include "autograd/src/engine/entry.h"

// The names of tensors. An entry keeps those of its outputs and constants, since it may outlive
// them.

namespace spoolgrad::detail {

/// The name of a parameter follows its owner, wherever that is registered.
struct Name {
  std::string text;
  Ref<Scope> owner;
};
using SharedName = std::shared_ptr<const Name>;

/// With the owner's path in front. Empty for null.
std::string full_name(const SharedName& name);

SharedName name_of(const TensorImpl& tensor);
void set_name(const Tensor& tensor, Name name);

struct EntryNames : Pooled {
  struct Named {
    bool is_output;
    size_t position;
    SharedName name;
    /// Only compared, to find a constant among the saved tensors.
    const Storage* storage;
  };

  /// Passes on the name of `tensor`, if it has one.
  static void keep(Entry& entry, bool is_output, size_t position, const TensorImpl& tensor);
  /// A blank one if there is none.
  static Named find(const Entry& entry, bool is_output, size_t position);

  SmallVector<Named, 1> all;
};

}  // namespace spoolgrad::detail
