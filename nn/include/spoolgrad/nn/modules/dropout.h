#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

namespace spoolgrad::nn {

/// The chance of a zero, and whether to overwrite the input.
struct DropoutOptions {
  DropoutOptions(double probability = 0.5) : p_(probability) {}

  SPOOLGRAD_ARG(double, p);
  SPOOLGRAD_ARG(bool, inplace) = false;
};
/// The same under the name of each layer.
using Dropout2dOptions = DropoutOptions;

/// In training, zeroes each element with probability `p` and divides the rest by 1 - p.
class DropoutImpl : public Cloneable<DropoutImpl> {
 public:
  explicit DropoutImpl(const DropoutOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  DropoutOptions options;
};
SPOOLGRAD_MODULE(Dropout);

/// Dropout of whole channels of [channels, height, width], alone or in a batch.
class Dropout2dImpl : public Cloneable<Dropout2dImpl> {
 public:
  explicit Dropout2dImpl(const Dropout2dOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  Dropout2dOptions options;
};
SPOOLGRAD_MODULE(Dropout2d);

}  // namespace spoolgrad::nn
