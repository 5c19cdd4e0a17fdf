#include <spoolgrad/nn/extra/embedding_bag.h>
#include <spoolgrad/ops/creation.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/embedding_table.h"
#include "ops/src/extra/layers/embedding_bag.h"

namespace spoolgrad::nn {
namespace {

/// `to`, with the options of functional::embedding_bag copied from `from`.
template <class Options>
Options with_bag_options(Options to, const auto& from) {
  to.mode(from.mode()).include_last_offset(from.include_last_offset());
  return with_lookup_options(std::move(to), from);
}

/// Turns a matrix with a bag in each row into a vector with offsets.
void flatten_bags(detail::BagLookup& lookup) {
  const Tensor matrix = lookup.indices;
  SPOOLGRAD_REQUIRE(!lookup.offsets.defined(), "embedding_bag", "the input ", matrix.sizes(),
                    " has a bag in each row, so it takes no offsets");
  lookup.offsets = arange(matrix.size(0), matrix.options().dtype(kInt64)).mul(matrix.size(1));
  lookup.include_last_offset = false;
  lookup.indices = matrix.flatten();
  Tensor& factors = lookup.per_sample_weights;
  if (!factors.defined()) return;
  SPOOLGRAD_REQUIRE(factors.is_same_size(matrix), "embedding_bag", "per_sample_weights are ",
                    factors.sizes(), " but the indices ", matrix.sizes());
  factors = factors.flatten();
}

}  // namespace

Tensor functional::embedding_bag(const Tensor& input, const Tensor& weight,
                                 const EmbeddingBagFuncOptions& options) {
  using detail::BagLookup;
  const char* name = "embedding_bag";
  const size_t rank = input.impl(name).sizes.size();
  SPOOLGRAD_REQUIRE(rank == 2 || (rank == 1 && options.offsets().defined()), name, "the input is ",
                    input.sizes(), " but must be [bags, length], or a vector with offsets");
  BagLookup::Mode mode = BagLookup::kSum;
  if (options.mode() == kMean) mode = BagLookup::kMean;
  if (options.mode() == kMax) mode = BagLookup::kMax;
  BagLookup lookup{weight,
                   input,
                   options.offsets(),
                   options.per_sample_weights(),
                   mode,
                   options.scale_grad_by_freq(),
                   options.sparse(),
                   options.include_last_offset(),
                   options.padding_idx()};
  if (rank == 2) flatten_bags(lookup);
  lookup.check();
  if (const auto limit = options.max_norm())
    limit_norms(name, weight, input, *limit, options.norm_type());
  return std::get<0>(lookup.results());
}

EmbeddingBagImpl::EmbeddingBagImpl(int64_t num_embeddings, int64_t embedding_dim)
    : EmbeddingBagImpl(EmbeddingBagOptions(num_embeddings, embedding_dim)) {}

EmbeddingBagImpl::EmbeddingBagImpl(EmbeddingBagOptions chosen) : options(std::move(chosen)) {
  EmbeddingBagImpl::reset();
}

Tensor EmbeddingBagImpl::forward(const Tensor& input, const Tensor& offsets,
                                 const Tensor& per_sample_weights) {
  return run_forward(std::tie(input, offsets, per_sample_weights), [&] {
    check_table(*this, built_options_);
    auto call = with_bag_options(functional::EmbeddingBagFuncOptions(), options);
    return functional::embedding_bag(input, weight,
                                     call.offsets(offsets).per_sample_weights(per_sample_weights));
  });
}

void EmbeddingBagImpl::reset() { built_options_ = build_table("EmbeddingBag", *this); }

void EmbeddingBagImpl::reset_parameters() { draw_table(weight, options.padding_idx()); }

void EmbeddingBagImpl::pretty_print(std::ostream& out) const {
  out << str("EmbeddingBag(num_embeddings=", options.num_embeddings(),
             ", embedding_dim=", options.embedding_dim());
  if (const auto limit = options.max_norm()) out << str(", max_norm=", *limit);
  if (options.norm_type() != 2) out << str(", norm_type=", options.norm_type());
  if (options.scale_grad_by_freq()) out << ", scale_grad_by_freq=true";
  if (options.mode() != kMean) out << ", mode=" << options.mode();
  if (options.include_last_offset()) out << ", include_last_offset=true";
  if (const auto row = options.padding_idx()) out << str(", padding_idx=", *row);
  out << ')';
}

EmbeddingBag EmbeddingBag::from_pretrained(const Tensor& embeddings,
                                           const EmbeddingBagFromPretrainedOptions& options) {
  EmbeddingBag module(
      with_bag_options(options_for_table<EmbeddingBagOptions>(embeddings), options));
  module->weight.requires_grad_(!options.freeze());
  return module;
}

}  // namespace spoolgrad::nn
