#pragma once

#include <spoolgrad/spoolgrad.h>

#include <vector>

#include "tests/support/expect.h"

// The fused norms against their definition in float64, on any device.

namespace spoolgrad::test {

struct NormCase {
  enum Kind : uint8_t { kLayer, kRms, kGroup, kInstance, kBatch };

  bool is_over_last() const { return kind == kLayer || kind == kRms; }
  int64_t parameters() const { return is_over_last() ? sizes.back() : sizes[1]; }

  Tensor fused(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
    if (kind == kLayer) return layer_norm(x, parameters(), weight, bias);
    if (kind == kRms) return rms_norm(x, parameters(), weight, 1e-5) + bias;
    if (kind == kGroup) return group_norm(x, 2, weight, bias);
    const auto norm = kind == kBatch ? batch_norm : instance_norm;
    return norm(x, weight, bias, {}, {}, true, 0.1, 1e-5, false);
  }

  /// Every input has three dimensions.
  Tensor defined(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
    const Tensor sets = kind == kGroup ? x.view({sizes[0], 2, -1}) : x;
    const auto mean = [this](const Tensor& t) {
      return kind == kBatch ? t.mean({0, 2}, true) : t.mean(2, true);
    };
    const Tensor distance = kind == kRms ? sets : sets - mean(sets);
    const Tensor z = (distance / (mean(distance * distance) + 1e-5).sqrt()).view(sizes);
    return is_over_last() ? z * weight + bias : z * weight.unsqueeze(1) + bias.unsqueeze(1);
  }

  /// Checks the result and the gradients, for inputs around `offset`.
  void check(Device device, ScalarType dtype, double offset = 0) const {
    SCOPED_TRACE(str("kind ", int{kind}, " of ", IntArrayRef(sizes), " ", dtype, " at ", offset));
    std::vector<Tensor> ours;
    std::vector<Tensor> exact;
    for (const Tensor& input : {randn(sizes, dtype) + offset, randn({parameters()}, dtype),
                                randn({parameters()}, dtype)}) {
      ours.push_back(input.to(device).detach().requires_grad_());
      exact.push_back(input.to(kFloat64).detach().requires_grad_());
    }
    const Tensor upstream = randn(sizes, dtype);
    // The product's gradient is a tensor that nothing else holds, which the kernel may overwrite.
    std::vector<Tensor> found{fused(ours[0], ours[1], ours[2]) * upstream.to(device)};
    std::vector<Tensor> wanted{defined(exact[0], exact[1], exact[2]) * upstream};
    for (const Tensor& grad : autograd::grad({found[0].sum()}, ours)) found.push_back(grad);
    for (const Tensor& grad : autograd::grad({wanted[0].sum()}, exact)) wanted.push_back(grad);
    for (size_t i = 0; i < found.size(); ++i) {
      const Tensor error = (found[i].cpu() - wanted[i]).abs().max() / (wanted[i].abs().max() + 1);
      EXPECT_LT(error.item<double>(), dtype == kFloat32 ? 1e-5 : 1e-10) << "tensor " << i;
    }
  }

  Kind kind;
  std::vector<int64_t> sizes;
};

inline constexpr NormCase::Kind kNormKinds[] = {NormCase::kLayer, NormCase::kRms, NormCase::kGroup,
                                                NormCase::kInstance, NormCase::kBatch};

}  // namespace spoolgrad::test
