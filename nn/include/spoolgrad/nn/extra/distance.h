#pragma once

#include <spoolgrad/nn/functional/normalization.h>
#include <spoolgrad/nn/modules/stateless.h>
#include <spoolgrad/ops/extra/layers.h>

namespace spoolgrad::nn {

/// The dimension of the vectors, and a lower bound on their norms.
using CosineSimilarityOptions = functional::CosineSimilarityFuncOptions;

/// Which norm, a number added to each difference, and whether the last dimension stays, of size 1.
struct PairwiseDistanceOptions {
  SPOOLGRAD_ARG(double, p) = 2;
  SPOOLGRAD_ARG(double, eps) = 1e-6;
  SPOOLGRAD_ARG(bool, keepdim) = false;
};

namespace functional {

/// The function has the options of its module.
using PairwiseDistanceFuncOptions = PairwiseDistanceOptions;

/// The p-norm of `x1 - x2 + eps` along the last dimension.
Tensor pairwise_distance(const Tensor& x1, const Tensor& x2,
                         const PairwiseDistanceFuncOptions& options = {});

/// The distance between each two rows of a matrix.
using spoolgrad::pdist;

}  // namespace functional

/// The cosine of the angle between vectors.
struct CosineSimilarityImpl
    : detail::StatelessModule<CosineSimilarityImpl, CosineSimilarityOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& input1, const Tensor& input2);
  void extra_repr(OptionPrinter& out) const;
};
using CosineSimilarity = ModuleHolder<CosineSimilarityImpl>;

/// The distance between vectors along the last dimension.
struct PairwiseDistanceImpl
    : detail::StatelessModule<PairwiseDistanceImpl, PairwiseDistanceOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward(const Tensor& input1, const Tensor& input2);
  void extra_repr(OptionPrinter& out) const;
};
using PairwiseDistance = ModuleHolder<PairwiseDistanceImpl>;

}  // namespace spoolgrad::nn
