#pragma once

#include <spoolgrad/nn/modules/stateless.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace spoolgrad::nn {

/// The widths of a Linear, and whether it has a bias.
struct LinearOptions {
  LinearOptions(int64_t inputs, int64_t outputs) : in_features_(inputs), out_features_(outputs) {}

  SPOOLGRAD_ARG(int64_t, in_features);
  SPOOLGRAD_ARG(int64_t, out_features);
  SPOOLGRAD_ARG(bool, bias) = true;
};

/// A fully connected layer: `input @ weight.T + bias`.
class LinearImpl : public Cloneable<LinearImpl> {
 public:
  LinearImpl(int64_t in_features, int64_t out_features);
  explicit LinearImpl(const LinearOptions& chosen);

  Tensor forward(const Tensor& input);

  /// Draws the weight and the bias anew, uniformly within 1 / sqrt(in_features) of zero.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  LinearOptions options;
  /// [out_features, in_features].
  Tensor weight;
  /// [out_features], or undefined.
  Tensor bias;
};
SPOOLGRAD_MODULE(Linear);

/// The first and the last of the dimensions that Flatten merges.
struct FlattenOptions {
  SPOOLGRAD_ARG(int64_t, start_dim) = 1;
  SPOOLGRAD_ARG(int64_t, end_dim) = -1;
};

/// Merges dimensions into one; by default all but the batch's.
struct FlattenImpl : detail::StatelessModule<FlattenImpl, FlattenOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const {
    return x.flatten(options.start_dim(), options.end_dim());
  }
  void extra_repr(OptionPrinter& out) const {
    out.add("start_dim", options.start_dim()).add("end_dim", options.end_dim());
  }
};
SPOOLGRAD_MODULE(Flatten);

/// The dimension that Unflatten splits, and the sizes of its parts. One of them may be -1.
struct UnflattenOptions {
  UnflattenOptions(int64_t along, std::vector<int64_t> parts)
      : dim_(along), sizes_(std::move(parts)) {}

  SPOOLGRAD_ARG(int64_t, dim);
  SPOOLGRAD_ARG(std::vector<int64_t>, sizes);
};

/// Splits a dimension into several.
struct UnflattenImpl : detail::StatelessModule<UnflattenImpl, UnflattenOptions> {
  using StatelessModule::StatelessModule;
  UnflattenImpl(int64_t dim, std::vector<int64_t> sizes);
  Tensor forward_body(const Tensor& x) const { return x.unflatten(options.dim(), options.sizes()); }
  void extra_repr(OptionPrinter& out) const {
    out.add("dim", options.dim()).add("unflattened_size", IntArrayRef(options.sizes()));
  }
};
SPOOLGRAD_MODULE(Unflatten);

/// Returns its input: a placeholder for a layer that is left out.
struct IdentityImpl : detail::StatelessModule<IdentityImpl> {
  static Tensor forward_body(const Tensor& x) { return x; }
};
SPOOLGRAD_MODULE(Identity);

}  // namespace spoolgrad::nn
