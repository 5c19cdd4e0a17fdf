#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>
#include <spoolgrad/ops/extra/layers.h>

#include <cstdint>

namespace spoolgrad::nn {

namespace functional {

/// The function of the module below.
using spoolgrad::bilinear;

}  // namespace functional

/// The widths of a Bilinear, and whether it has a bias.
struct BilinearOptions {
  BilinearOptions(int64_t first, int64_t second, int64_t outputs)
      : in1_features_(first), in2_features_(second), out_features_(outputs) {}

  SPOOLGRAD_ARG(int64_t, in1_features);
  SPOOLGRAD_ARG(int64_t, in2_features);
  SPOOLGRAD_ARG(int64_t, out_features);
  SPOOLGRAD_ARG(bool, bias) = true;
};

/// A layer that is linear in each of two inputs: `y[o] = input1 @ weight[o] @ input2 + bias[o]`.
class BilinearImpl : public Cloneable<BilinearImpl> {
 public:
  BilinearImpl(int64_t in1_features, int64_t in2_features, int64_t out_features);
  explicit BilinearImpl(const BilinearOptions& chosen);

  Tensor forward(const Tensor& input1, const Tensor& input2);

  /// Draws the weight and the bias anew, uniformly within 1 / sqrt(in1_features) of zero.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  BilinearOptions options;
  /// [out_features, in1_features, in2_features].
  Tensor weight;
  /// [out_features], or undefined.
  Tensor bias;
};
using Bilinear = ModuleHolder<BilinearImpl>;

}  // namespace spoolgrad::nn
