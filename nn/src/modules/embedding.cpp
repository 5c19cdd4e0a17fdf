#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/core/detail/autocast_state.h>
#include <spoolgrad/nn/modules/embedding.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/embedding.h>
#include <spoolgrad/ops/tensor_index.h>
#include <spoolgrad/ops/ternary.h>

#include <ostream>
#include <utility>

#include "nn/src/modules/fixed_options.h"

namespace spoolgrad::nn {
namespace {

/// The padding row counted from the front, or -1 if there is none.
int64_t padding_row(const char* operation, std::optional<int64_t> index, int64_t rows) {
  if (!index) return -1;
  SPOOLGRAD_REQUIRE(*index >= -rows && *index < rows, operation, "padding_idx is ", *index,
                    " but the table has ", rows, " rows");
  return *index < 0 ? *index + rows : *index;
}

void limit_norms(const Tensor& weight, const Tensor& indices,
                 const functional::EmbeddingFuncOptions& options) {
  const double limit = options.max_norm().value_or(0);
  SPOOLGRAD_REQUIRE(limit >= 0, "embedding", "max_norm is ", limit, " but cannot be negative");
  const NoGradGuard no_grad;
  const detail::AutocastScope off;
  // This checks every argument before the weight changes.
  const Tensor rows = spoolgrad::embedding(weight, indices, -1, false, options.sparse());
  const Tensor norms = rows.norm(options.norm_type(), -1, true);
  const Tensor factors = where(norms.gt(limit), norms.add(1e-7).reciprocal().mul(limit), 1);
  // index_put_ would read a 0-dim index on the host, so the indices are flattened.
  weight.detach().index_put_({indices.reshape({indices.numel()})},
                             rows.mul(factors).reshape({indices.numel(), weight.size(1)}));
}

/// `to`, with the options of functional::embedding copied from `from`.
template <class Options>
Options with_lookup_options(Options to, const auto& from) {
  to.padding_idx(from.padding_idx()).max_norm(from.max_norm()).norm_type(from.norm_type());
  return to.scale_grad_by_freq(from.scale_grad_by_freq()).sparse(from.sparse());
}

auto fixed_options(const EmbeddingOptions& options) {
  return std::to_array<FixedOption>({{"num_embeddings", options.num_embeddings()},
                                     {"embedding_dim", options.embedding_dim()},
                                     {"_weight", options._weight().unsafeGetTensorImpl()}});
}

}  // namespace

Tensor functional::embedding(const Tensor& input, const Tensor& weight,
                             const EmbeddingFuncOptions& options) {
  const IntArrayRef sizes = weight.impl("embedding").sizes;
  const int64_t padding =
      sizes.size() == 2 ? padding_row("embedding", options.padding_idx(), sizes[0]) : -1;
  if (options.max_norm()) limit_norms(weight, input, options);
  return spoolgrad::embedding(weight, input, padding, options.scale_grad_by_freq(),
                              options.sparse());
}

EmbeddingImpl::EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim)
    : EmbeddingImpl(EmbeddingOptions(num_embeddings, embedding_dim)) {}

EmbeddingImpl::EmbeddingImpl(EmbeddingOptions chosen) : options(std::move(chosen)) {
  EmbeddingImpl::reset();
}

Tensor EmbeddingImpl::forward(const Tensor& indices) {
  return run_forward(indices, [&] {
    check_fixed(*this, built_options_, fixed_options(options), [&] {
      return has_sizes(weight, {options.num_embeddings(), options.embedding_dim()}) &&
             (!options._weight().defined() || options._weight().is_same(weight));
    });
    return functional::embedding(indices, weight,
                                 with_lookup_options(functional::EmbeddingFuncOptions(), options));
  });
}

void EmbeddingImpl::reset() {
  const int64_t sizes[] = {options.num_embeddings(), options.embedding_dim()};
  SPOOLGRAD_REQUIRE(sizes[0] >= 0 && sizes[1] >= 0, "Embedding",
                    "num_embeddings and embedding_dim cannot be negative, but they are ", sizes[0],
                    " and ", sizes[1]);
  SPOOLGRAD_REQUIRE(!options.sparse(), "Embedding",
                    "there are no sparse tensors; leave sparse false");
  if (options.padding_idx()) {
    options.padding_idx(padding_row("Embedding", options.padding_idx(), sizes[0]));
  }

  built_options_ = values_of(fixed_options(options));
  const Tensor& given = options._weight();
  if (!given.defined()) {
    weight = register_parameter("weight", empty(sizes));
    reset_parameters();
    return;
  }
  SPOOLGRAD_REQUIRE(given.sizes() == sizes, "Embedding", "_weight is ", given.sizes(),
                    " but num_embeddings and embedding_dim say ", IntArrayRef(sizes));
  // A clone comes here with the original's weight, which it must not share.
  weight = register_parameter("weight", weight.defined() ? given.detach().clone() : given);
}

void EmbeddingImpl::reset_parameters() {
  const NoGradGuard no_grad;
  weight.normal_();
  if (const std::optional<int64_t> row = options.padding_idx()) weight.select(0, *row).zero_();
}

void EmbeddingImpl::pretty_print(std::ostream& out) const {
  out << str("Embedding(num_embeddings=", options.num_embeddings(),
             ", embedding_dim=", options.embedding_dim());
  if (const auto row = options.padding_idx()) out << str(", padding_idx=", *row);
  if (const auto limit = options.max_norm()) out << str(", max_norm=", *limit);
  if (options.norm_type() != 2) out << str(", norm_type=", options.norm_type());
  if (options.scale_grad_by_freq()) out << ", scale_grad_by_freq=true";
  out << ')';
}

Embedding Embedding::from_pretrained(const Tensor& embeddings,
                                     const EmbeddingFromPretrainedOptions& options) {
  const IntArrayRef sizes = embeddings.impl("from_pretrained").sizes;
  SPOOLGRAD_REQUIRE(sizes.size() == 2, "from_pretrained", "the embeddings are ", sizes,
                    " but must be [num_embeddings, embedding_dim]");
  // The result of a recorded operation cannot be a parameter, but its elements can.
  const Tensor table = embeddings.is_leaf() ? embeddings : embeddings.detach();
  Embedding module(
      with_lookup_options(EmbeddingOptions(sizes[0], sizes[1]), options)._weight(table));
  module->weight.requires_grad_(!options.freeze());
  return module;
}

}  // namespace spoolgrad::nn
