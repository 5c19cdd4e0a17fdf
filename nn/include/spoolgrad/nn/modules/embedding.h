#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/functional/embedding.h>

#include <cstdint>
#include <optional>

namespace spoolgrad::nn {

/// The size of the table, the options of functional::embedding, and a table to use as it is.
struct EmbeddingOptions {
  EmbeddingOptions(int64_t rows, int64_t width) : num_embeddings_(rows), embedding_dim_(width) {}

  SPOOLGRAD_ARG(int64_t, num_embeddings);
  SPOOLGRAD_ARG(int64_t, embedding_dim);
  SPOOLGRAD_ARG(std::optional<int64_t>, padding_idx);
  SPOOLGRAD_ARG(std::optional<double>, max_norm);
  SPOOLGRAD_ARG(double, norm_type) = 2;
  SPOOLGRAD_ARG(bool, scale_grad_by_freq) = false;
  SPOOLGRAD_ARG(bool, sparse) = false;
  SPOOLGRAD_ARG(Tensor, _weight);
};

/// The options of functional::embedding, and whether the table stays as it is in training.
struct EmbeddingFromPretrainedOptions {
  SPOOLGRAD_ARG(bool, freeze) = true;
  SPOOLGRAD_ARG(std::optional<int64_t>, padding_idx);
  SPOOLGRAD_ARG(std::optional<double>, max_norm);
  SPOOLGRAD_ARG(double, norm_type) = 2;
  SPOOLGRAD_ARG(bool, scale_grad_by_freq) = false;
  SPOOLGRAD_ARG(bool, sparse) = false;
};

/// A table with a learned vector for each token: indices [...] give [..., embedding_dim].
class EmbeddingImpl : public Cloneable<EmbeddingImpl> {
 public:
  EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim);
  explicit EmbeddingImpl(EmbeddingOptions chosen);

  Tensor forward(const Tensor& indices);

  /// Draws the table anew from the standard normal distribution. The padding row is zeros.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  EmbeddingOptions options;
  /// [num_embeddings, embedding_dim].
  Tensor weight;
};

/// The holder of an EmbeddingImpl.
class Embedding : public ModuleHolder<EmbeddingImpl> {
 public:
  using ModuleHolder<EmbeddingImpl>::ModuleHolder;
  using Impl = EmbeddingImpl;

  /// An embedding whose table is `embeddings` itself, not a copy.
  static Embedding from_pretrained(const Tensor& embeddings,
                                   const EmbeddingFromPretrainedOptions& options = {});
};

}  // namespace spoolgrad::nn
