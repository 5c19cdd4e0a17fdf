#pragma once

#include <spoolgrad/ops/creation.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "nn/src/modules/fixed_options.h"

// What Embedding and EmbeddingBag share.

namespace spoolgrad::nn {

/// The padding row counted from the front, or -1 if there is none.
int64_t padding_row(const char* operation, std::optional<int64_t> index, int64_t rows);

/// Shrinks the rows of `weight` that `indices` name, in place, to a norm of at most `limit`.
void limit_norms(const char* operation, const Tensor& weight, const Tensor& indices, double limit,
                 double norm_type);

/// Draws a table from the standard normal distribution. The padding row is zeros.
void draw_table(const Tensor& weight, std::optional<int64_t> padding_idx);

/// `to`, with the options of functional::embedding copied from `from`.
template <class Options>
Options with_lookup_options(Options to, const auto& from) {
  to.padding_idx(from.padding_idx()).max_norm(from.max_norm()).norm_type(from.norm_type());
  return to.scale_grad_by_freq(from.scale_grad_by_freq()).sparse(from.sparse());
}

/// The options of a module whose table is `embeddings`.
template <class Options>
Options options_for_table(const Tensor& embeddings) {
  const IntArrayRef sizes = embeddings.impl("from_pretrained").sizes;
  SPOOLGRAD_REQUIRE(sizes.size() == 2, "from_pretrained", "the embeddings are ", sizes,
                    " but must be [num_embeddings, embedding_dim]");
  // The result of a recorded operation cannot be a parameter, but its elements can.
  return Options(sizes[0], sizes[1])
      ._weight(embeddings.is_leaf() ? embeddings : embeddings.detach());
}

auto fixed_table_options(const auto& options) {
  return std::to_array<FixedOption>({{"num_embeddings", options.num_embeddings()},
                                     {"embedding_dim", options.embedding_dim()},
                                     {"_weight", options._weight().unsafeGetTensorImpl()}});
}

/// Makes and registers a module's weight, and returns the values that check_table compares.
std::vector<double> build_table(const char* name, auto& module) {
  auto& options = module.options;
  Tensor& weight = module.weight;
  const int64_t sizes[] = {options.num_embeddings(), options.embedding_dim()};
  SPOOLGRAD_REQUIRE(sizes[0] >= 0 && sizes[1] >= 0, name,
                    "num_embeddings and embedding_dim cannot be negative, but they are ", sizes[0],
                    " and ", sizes[1]);
  SPOOLGRAD_REQUIRE(!options.sparse(), name, "there are no sparse tensors; leave sparse false");
  if (options.padding_idx())
    options.padding_idx(padding_row(name, options.padding_idx(), sizes[0]));

  if (const Tensor& given = options._weight(); given.defined()) {
    SPOOLGRAD_REQUIRE(given.sizes() == sizes, name, "_weight is ", given.sizes(),
                      " but num_embeddings and embedding_dim say ", IntArrayRef(sizes));
    // A clone comes here with the original's weight, which it must not share.
    weight = module.register_parameter("weight", weight.defined() ? given.detach().clone() : given);
  } else {
    weight = module.register_parameter("weight", empty(sizes));
    module.reset_parameters();
  }
  return values_of(fixed_table_options(options));
}

/// Throws if an option that the table was built from has changed.
void check_table(const auto& module, const std::vector<double>& built) {
  const auto& options = module.options;
  check_fixed(module, built, fixed_table_options(options), [&] {
    return has_sizes(module.weight, {options.num_embeddings(), options.embedding_dim()}) &&
           (!options._weight().defined() || options._weight().is_same(module.weight));
  });
}

}  // namespace spoolgrad::nn
