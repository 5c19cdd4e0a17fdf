#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace spoolgrad::nn {

/// Either the new spatial sizes or the factors that give them. `align_corners` belongs to modes
/// that do not exist, and throws.
struct UpsampleOptions {
  using mode_t = OneOf<enumtype::kNearest>;

  SPOOLGRAD_ARG(std::optional<std::vector<int64_t>>, size);
  SPOOLGRAD_ARG(std::optional<std::vector<double>>, scale_factor);
  SPOOLGRAD_ARG(mode_t, mode) = kNearest;
  SPOOLGRAD_ARG(std::optional<bool>, align_corners);
};

/// Resizes [N, C, L] or [N, C, H, W] by repeating elements.
class UpsampleImpl : public Cloneable<UpsampleImpl> {
 public:
  explicit UpsampleImpl(UpsampleOptions chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  UpsampleOptions options;
};
SPOOLGRAD_MODULE(Upsample);

}  // namespace spoolgrad::nn
