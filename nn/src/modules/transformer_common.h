#pragma once

#include <spoolgrad/nn/modules/transformer.h>
#include <spoolgrad/ops/activation.h>

#include "nn/src/modules/fixed_options.h"

// What the transformer's encoder shares with its decoder.

namespace spoolgrad::detail {

inline Tensor activate(const char* name, const nn::activation_t& activation, const Tensor& x) {
  if (std::holds_alternative<enumtype::kReLU>(activation)) return x.relu();
  if (std::holds_alternative<enumtype::kGELU>(activation)) return gelu(x);
  const auto& function = std::get<std::function<Tensor(const Tensor&)>>(activation);
  SPOOLGRAD_REQUIRE(function, name, "the activation is an empty function");
  return function(x);
}

/// The options that a layer passes on to its children.
auto fixed_block_options(const auto& options) {
  return std::array{SPOOLGRAD_FIXED(d_model),         SPOOLGRAD_FIXED(nhead),
                    SPOOLGRAD_FIXED(dim_feedforward), SPOOLGRAD_FIXED(dropout),
                    SPOOLGRAD_FIXED(layer_norm_eps),  SPOOLGRAD_FIXED(batch_first)};
}

inline const void* address_of(const nn::AnyModule& module) {
  return module.is_empty() ? nullptr : module.ptr().get();
}

/// Gives an encoder or a decoder its copies of `layer`, and its norm.
void register_stack(const char* name, auto& stack, const nn::Module& layer) {
  const int64_t count = stack.options.num_layers();
  SPOOLGRAD_REQUIRE(count >= 0, name, "num_layers is ", count, " but cannot be negative");
  stack.layers = stack.register_module("layers", nn::ModuleList());
  for (int64_t i = 0; i < count; ++i) stack.layers->push_back(layer.clone());
  stack.norm = stack.options.norm().clone();
  if (!stack.norm.is_empty()) stack.register_module("norm", stack.norm.ptr());
}

/// In place, so that the norm keeps its device and stays known to an optimizer.
void reset_norm(const auto& stack) {
  if (stack.norm.is_empty()) return;
  stack.norm.ptr()->load_state_dict(stack.options.norm().ptr()->state_dict());
}

}  // namespace spoolgrad::detail
