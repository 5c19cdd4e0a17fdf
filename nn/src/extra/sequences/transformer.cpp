#include <spoolgrad/nn/extra/transformer.h>
#include <spoolgrad/nn/init.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/transformer_common.h"

namespace spoolgrad::nn {
namespace {

/// Tells activations apart, but two functions only by their types.
const void* identity_of(const activation_t& activation) {
  if (const auto* function = std::get_if<std::function<Tensor(const Tensor&)>>(&activation)) {
    return &function->target_type();
  }
  return std::holds_alternative<enumtype::kReLU>(activation) ? &typeid(kReLU) : &typeid(kGELU);
}

/// The layers have copies of all the options, so none can change later.
auto fixed_options(const TransformerOptions& options) {
  return std::to_array<FixedOption>(
      {SPOOLGRAD_FIXED(d_model),
       SPOOLGRAD_FIXED(nhead),
       SPOOLGRAD_FIXED(num_encoder_layers),
       SPOOLGRAD_FIXED(num_decoder_layers),
       SPOOLGRAD_FIXED(dim_feedforward),
       SPOOLGRAD_FIXED(dropout),
       SPOOLGRAD_FIXED(layer_norm_eps),
       SPOOLGRAD_FIXED(batch_first),
       SPOOLGRAD_FIXED(norm_first),
       {"activation", identity_of(options.activation())},
       {"custom_encoder", detail::address_of(options.custom_encoder())},
       {"custom_decoder", detail::address_of(options.custom_decoder())}});
}

/// The encoder or the decoder that the options describe.
template <class Half, class HalfOptions, class LayerOptions>
AnyModule usual_half(const TransformerOptions& options, int64_t num_layers) {
  const auto layer = LayerOptions(options.d_model(), options.nhead())
                         .dim_feedforward(options.dim_feedforward())
                         .dropout(options.dropout())
                         .activation(options.activation())
                         .layer_norm_eps(options.layer_norm_eps())
                         .batch_first(options.batch_first())
                         .norm_first(options.norm_first());
  return AnyModule(
      Half(HalfOptions(layer, num_layers).norm(AnyModule(detail::make_norm(options)))));
}

void check_source_and_target(const TransformerOptions& options, const Tensor& src,
                             const Tensor& tgt) {
  constexpr const char* kName = "Transformer";
  const char* shape = options.batch_first() ? "[batch, length, width]" : "[length, batch, width]";
  const size_t rank = src.impl(kName).sizes.size();
  SPOOLGRAD_REQUIRE((rank == 2 || rank == 3) && tgt.impl(kName).sizes.size() == rank, kName, "src ",
                    src.sizes(), " and tgt ", tgt.sizes(), " must both be ", shape,
                    ", or both [length, width]");
  const int64_t batch_dim = options.batch_first() ? 0 : 1;
  SPOOLGRAD_REQUIRE(rank == 2 || src.size(batch_dim) == tgt.size(batch_dim), kName, "src ",
                    src.sizes(), " and tgt ", tgt.sizes(), " are read as ", shape,
                    ", and need one batch size");
  SPOOLGRAD_REQUIRE(src.size(-1) == options.d_model() && tgt.size(-1) == options.d_model(), kName,
                    "src ", src.sizes(), " and tgt ", tgt.sizes(),
                    " must both have d_model = ", options.d_model(), " features");
}

}  // namespace

TransformerOptions::TransformerOptions() = default;

TransformerOptions::TransformerOptions(int64_t width, int64_t heads)
    : d_model_(width), nhead_(heads) {}

TransformerOptions::TransformerOptions(int64_t width, int64_t heads, int64_t encoder_layers,
                                       int64_t decoder_layers)
    : d_model_(width),
      nhead_(heads),
      num_encoder_layers_(encoder_layers),
      num_decoder_layers_(decoder_layers) {}

TransformerImpl::TransformerImpl(TransformerOptions chosen) : options(std::move(chosen)) {
  TransformerImpl::reset();
}

Tensor TransformerImpl::forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask,
                                const Tensor& tgt_mask, const Tensor& memory_mask,
                                const Tensor& src_key_padding_mask,
                                const Tensor& tgt_key_padding_mask,
                                const Tensor& memory_key_padding_mask, bool src_is_causal,
                                bool tgt_is_causal, bool memory_is_causal) {
  // A custom half need not take the flags, so they are passed only if one is set.
  const auto encode = [&](auto... flags) {
    return encoder.forward(src, src_mask, src_key_padding_mask, flags...);
  };
  const auto decode = [&](const Tensor& memory, auto... flags) {
    return decoder.forward(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask,
                           memory_key_padding_mask, flags...);
  };
  return run_forward(std::tie(src, tgt, src_mask, tgt_mask, memory_mask, src_key_padding_mask,
                              tgt_key_padding_mask, memory_key_padding_mask),
                     [&] {
                       check_fixed(*this, built_options_, fixed_options(options));
                       check_source_and_target(options, src, tgt);
                       const Tensor memory = src_is_causal ? encode(true) : encode();
                       if (!tgt_is_causal && !memory_is_causal) return decode(memory);
                       return decode(memory, tgt_is_causal, memory_is_causal);
                     });
}

Tensor TransformerImpl::generate_square_subsequent_mask(int64_t sz, TensorOptions mask_options) {
  SPOOLGRAD_REQUIRE(sz >= 0, "generate_square_subsequent_mask", "the size is ", sz,
                    " but cannot be negative");
  return causal_mask(sz, mask_options);
}

void TransformerImpl::reset() {
  encoder = options.custom_encoder().clone();
  if (encoder.is_empty()) {
    encoder =
        usual_half<TransformerEncoder, TransformerEncoderOptions, TransformerEncoderLayerOptions>(
            options, options.num_encoder_layers());
  }
  register_module("encoder", encoder.ptr());
  decoder = options.custom_decoder().clone();
  if (decoder.is_empty()) {
    decoder =
        usual_half<TransformerDecoder, TransformerDecoderOptions, TransformerDecoderLayerOptions>(
            options, options.num_decoder_layers());
  }
  register_module("decoder", decoder.ptr());
  built_options_ = values_of(fixed_options(options));
  reset_parameters();
}

void TransformerImpl::reset_parameters() {
  for (const Tensor& parameter : parameters()) {
    if (parameter.dim() > 1) init::xavier_uniform_(parameter);
  }
}

void TransformerImpl::pretty_print(std::ostream& out) const { out << "Transformer"; }

}  // namespace spoolgrad::nn
