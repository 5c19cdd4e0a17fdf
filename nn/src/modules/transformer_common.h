#pragma once

#include <spoolgrad/nn/modules/transformer.h>
#include <spoolgrad/ops/activation.h>

#include <initializer_list>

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

/// A layer's attention and its norms, as its options describe them.
nn::MultiheadAttention make_attention(const auto& options) {
  return nn::MultiheadAttention(nn::MultiheadAttentionOptions(options.d_model(), options.nhead())
                                    .dropout(options.dropout())
                                    .batch_first(options.batch_first()));
}
nn::LayerNorm make_norm(const auto& options) {
  return nn::LayerNorm(nn::LayerNormOptions({options.d_model()}).eps(options.layer_norm_eps()));
}

/// Gives a layer the children that follow its attention, in PyTorch's order: the feed-forward
/// network, and a norm and a dropout for each block.
void register_blocks(auto& layer, std::initializer_list<nn::LayerNorm*> norms,
                     std::initializer_list<nn::Dropout*> dropouts) {
  const auto& options = layer.options;
  const int64_t width = options.d_model(), hidden = options.dim_feedforward();
  layer.linear1 = layer.register_module("linear1", nn::Linear(width, hidden));
  layer.dropout = layer.register_module("dropout", nn::Dropout(options.dropout()));
  layer.linear2 = layer.register_module("linear2", nn::Linear(hidden, width));
  for (int i = 0; nn::LayerNorm * norm : norms) {
    *norm = layer.register_module(str("norm", ++i), make_norm(options));
  }
  for (int i = 0; nn::Dropout * dropout : dropouts) {
    *dropout = layer.register_module(str("dropout", ++i), nn::Dropout(options.dropout()));
  }
}

/// `block`, with its dropout, its residual connection and its norm.
Tensor residual(const auto& layer, const Tensor& x, const nn::LayerNorm& norm,
                const nn::Dropout& dropout, const auto& block) {
  if (layer.options.norm_first()) return x.add(dropout(block(norm(x))));
  return norm(x.add(dropout(block(x))));
}

/// The block in which its input attends to `memory`, or if that is null, to itself.
inline auto attention_block(const nn::MultiheadAttention& attention, const Tensor* memory,
                            const Tensor& mask, const Tensor& key_padding_mask, bool is_causal) {
  return [&, memory, is_causal](const Tensor& x) {
    const Tensor& source = memory != nullptr ? *memory : x;
    return std::get<0>(attention(x, source, source, key_padding_mask, /*need_weights=*/false, mask,
                                 /*average_attn_weights=*/true, is_causal));
  };
}

auto feed_forward_block(const char* name, const auto& layer) {
  return [name, &layer](const Tensor& x) {
    return layer.linear2(
        layer.dropout(activate(name, layer.options.activation(), layer.linear1(x))));
  };
}

/// One of the layers of an encoder or a decoder, which the program may have replaced.
template <class Layer>
Layer& as_layer(const char* stack, nn::Module& module) {
  auto* layer = module.as<Layer>();
  SPOOLGRAD_REQUIRE(layer != nullptr, stack, "its layers include a ", module.name(),
                    ", but each must be a ", stack, "Layer");
  return *layer;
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

/// The norm is reset in place, so that it keeps its device and stays known to an optimizer.
template <class Layer>
void reset_stack(const char* name, const auto& stack) {
  for (const auto& layer : *stack.layers) as_layer<Layer>(name, *layer).reset_parameters();
  if (stack.norm.is_empty()) return;
  stack.norm.ptr()->load_state_dict(stack.options.norm().ptr()->state_dict());
}

}  // namespace spoolgrad::detail
