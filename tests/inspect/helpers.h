#pragma once

#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <string>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

inline Tensor tracked(const std::vector<float>& values) { return tensor(values, requires_grad()); }

/// 3 features in, 4 hidden, 2 out.
inline nn::Sequential small_network() {
  return nn::Sequential(nn::Linear(3, 4), nn::Tanh(), nn::Linear(4, 2));
}

/// x / 2, with a derivative that may be made wrong.
struct Halve : autograd::Function<Halve> {
  static Tensor forward(autograd::AutogradContext* ctx, const Tensor& x, double gradient_factor) {
    ctx->saved_data["factor"] = gradient_factor;
    ctx->saved_data["input"] = x.detach();
    return x / 2;
  }
  static autograd::tensor_list backward(autograd::AutogradContext* ctx,
                                        const autograd::tensor_list& grads) {
    return {grads[0] * ctx->saved_data["factor"].toDouble(), Tensor()};
  }
};

}  // namespace spoolgrad::test
