#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/modules/embedding.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/embedding.h>
#include <spoolgrad/ops/tensor_index.h>
#include <spoolgrad/ops/ternary.h>

#include <ostream>
#include <utility>

#include "core/src/autocast_state.h"
#include "nn/src/modules/embedding_table.h"

namespace spoolgrad::nn {

int64_t padding_row(const char* operation, std::optional<int64_t> index, int64_t rows) {
  if (!index) return -1;
  SPOOLGRAD_REQUIRE(*index >= -rows && *index < rows, operation, "padding_idx is ", *index,
                    " but the table has ", rows, " rows");
  return *index < 0 ? *index + rows : *index;
}

void limit_norms(const char* operation, const Tensor& weight, const Tensor& indices, double limit,
                 double norm_type) {
  SPOOLGRAD_REQUIRE(limit >= 0, operation, "max_norm is ", limit, " but cannot be negative");
  const NoGradGuard no_grad;
  const detail::AutocastScope off;
  // This checks the tensors before the weight changes.
  const Tensor rows = embedding(weight, indices);
  const Tensor norms = rows.norm(norm_type, -1, true);
  const Tensor factors = where(norms.gt(limit), norms.add(1e-7).reciprocal().mul(limit), 1);
  // index_put_ would read a 0-dim index on the host, so the indices are flattened.
  weight.detach().index_put_({indices.reshape({indices.numel()})},
                             rows.mul(factors).reshape({indices.numel(), weight.size(1)}));
}

void draw_table(const Tensor& weight, std::optional<int64_t> padding_idx) {
  const NoGradGuard no_grad;
  weight.normal_();
  if (padding_idx) weight.select(0, *padding_idx).zero_();
}

Tensor functional::embedding(const Tensor& input, const Tensor& weight,
                             const EmbeddingFuncOptions& options) {
  const IntArrayRef sizes = weight.impl("embedding").sizes;
  const int64_t padding =
      sizes.size() == 2 ? padding_row("embedding", options.padding_idx(), sizes[0]) : -1;
  // The lookup refuses `sparse`, and then the weight must not have changed.
  if (const auto limit = options.max_norm(); limit && !options.sparse()) {
    limit_norms("embedding", weight, input, *limit, options.norm_type());
  }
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
    check_table(*this, built_options_);
    return functional::embedding(indices, weight,
                                 with_lookup_options(functional::EmbeddingFuncOptions(), options));
  });
}

void EmbeddingImpl::reset() { built_options_ = build_table("Embedding", *this); }

void EmbeddingImpl::reset_parameters() { draw_table(weight, options.padding_idx()); }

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
  Embedding module(with_lookup_options(options_for_table<EmbeddingOptions>(embeddings), options));
  module->weight.requires_grad_(!options.freeze());
  return module;
}

}  // namespace spoolgrad::nn
