#pragma once

#include <spoolgrad/autograd/node.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

namespace spoolgrad::autograd {

/// Adds the gradient of `tensors`, weighted by `grad_tensors`, to the .grad() of every leaf behind
/// them, or of `inputs` alone. The tape is freed unless `retain_graph`, which defaults to
/// `create_graph`; with that, the pass is itself recorded and can be differentiated.
void backward(const variable_list& tensors, const variable_list& grad_tensors = {},
              std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
              const variable_list& inputs = {});

/// Returns the gradients of `outputs` with respect to `inputs`, and changes no .grad(). An input
/// that the outputs do not depend on is an error, or with `allow_unused` an undefined tensor.
variable_list grad(const variable_list& outputs, const variable_list& inputs,
                   const variable_list& grad_outputs = {},
                   std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
                   bool allow_unused = false);

}  // namespace spoolgrad::autograd
