#pragma once

#include <spoolgrad/nn/module.h>

#include "autograd/src/inspect/notes.h"

namespace spoolgrad::nn {

/// A module that was copied has tensors that are still named after the original.
inline void claim_tensors(const detail::ModuleNode& owner, const StateDict& parameters,
                          const StateDict& buffers) {
  for (const auto& tensor : parameters) detail::name_after_module(*tensor, owner, tensor.key());
  for (const auto& tensor : buffers) detail::name_after_module(*tensor, owner, tensor.key());
}

}  // namespace spoolgrad::nn
