#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>

namespace spoolgrad::nn {

/// How the rows of a bag are combined.
using EmbeddingBagMode = OneOf<enumtype::kSum, enumtype::kMean, enumtype::kMax>;

namespace functional {

/// Where each bag starts in a vector of indices, and with `include_last_offset` where the last one
/// ends; a factor for each index, for kSum alone; and the options of functional::embedding.
/// `padding_idx` is left out of its bag.
struct EmbeddingBagFuncOptions {
  SPOOLGRAD_ARG(Tensor, offsets);
  SPOOLGRAD_ARG(std::optional<double>, max_norm);
  SPOOLGRAD_ARG(double, norm_type) = 2;
  SPOOLGRAD_ARG(bool, scale_grad_by_freq) = false;
  SPOOLGRAD_ARG(EmbeddingBagMode, mode) = kMean;
  SPOOLGRAD_ARG(bool, sparse) = false;
  SPOOLGRAD_ARG(Tensor, per_sample_weights);
  SPOOLGRAD_ARG(bool, include_last_offset) = false;
  SPOOLGRAD_ARG(std::optional<int64_t>, padding_idx);
};

/// Combines the rows of `weight` that each bag names, into [bags, embedding_dim]. The input is a
/// vector with offsets, or a matrix with a bag in each row. An empty bag gives zeros.
Tensor embedding_bag(const Tensor& input, const Tensor& weight,
                     const EmbeddingBagFuncOptions& options = {});

}  // namespace functional

/// The size of the table, the options of functional::embedding_bag, and a table to use as it is.
struct EmbeddingBagOptions {
  EmbeddingBagOptions(int64_t rows, int64_t width) : num_embeddings_(rows), embedding_dim_(width) {}

  SPOOLGRAD_ARG(int64_t, num_embeddings);
  SPOOLGRAD_ARG(int64_t, embedding_dim);
  SPOOLGRAD_ARG(std::optional<double>, max_norm);
  SPOOLGRAD_ARG(double, norm_type) = 2;
  SPOOLGRAD_ARG(bool, scale_grad_by_freq) = false;
  SPOOLGRAD_ARG(EmbeddingBagMode, mode) = kMean;
  SPOOLGRAD_ARG(bool, sparse) = false;
  SPOOLGRAD_ARG(Tensor, _weight);
  SPOOLGRAD_ARG(bool, include_last_offset) = false;
  SPOOLGRAD_ARG(std::optional<int64_t>, padding_idx);
};

/// The options of functional::embedding_bag, and whether the table stays as it is in training.
struct EmbeddingBagFromPretrainedOptions {
  SPOOLGRAD_ARG(bool, freeze) = true;
  SPOOLGRAD_ARG(std::optional<double>, max_norm);
  SPOOLGRAD_ARG(double, norm_type) = 2;
  SPOOLGRAD_ARG(bool, scale_grad_by_freq) = false;
  SPOOLGRAD_ARG(EmbeddingBagMode, mode) = kMean;
  SPOOLGRAD_ARG(bool, sparse) = false;
  SPOOLGRAD_ARG(bool, include_last_offset) = false;
  SPOOLGRAD_ARG(std::optional<int64_t>, padding_idx);
};

/// An Embedding that gives one vector for each bag of tokens; see functional::embedding_bag.
class EmbeddingBagImpl : public Cloneable<EmbeddingBagImpl> {
 public:
  EmbeddingBagImpl(int64_t num_embeddings, int64_t embedding_dim);
  explicit EmbeddingBagImpl(EmbeddingBagOptions chosen);

  Tensor forward(const Tensor& input, const Tensor& offsets = {},
                 const Tensor& per_sample_weights = {});

  /// Draws the table anew from the standard normal distribution. The padding row is zeros.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  EmbeddingBagOptions options;
  /// [num_embeddings, embedding_dim].
  Tensor weight;
};

/// The holder of an EmbeddingBagImpl.
class EmbeddingBag : public ModuleHolder<EmbeddingBagImpl> {
 public:
  using ModuleHolder<EmbeddingBagImpl>::ModuleHolder;
  using Impl = EmbeddingBagImpl;

  /// A module whose table is `embeddings` itself, not a copy.
  static EmbeddingBag from_pretrained(const Tensor& embeddings,
                                      const EmbeddingBagFromPretrainedOptions& options = {});
};

}  // namespace spoolgrad::nn
