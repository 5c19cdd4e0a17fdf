#pragma once

#include <spoolgrad/spoolgrad.h>

#include <string>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::test {

/// A test that runs on the CPU, and on a GPU if there is one.
class OnEachDevice : public ::testing::TestWithParam<Device> {
 protected:
  static Device device() { return GetParam(); }
  static Tensor wave(IntArrayRef sizes, double phase = 0) {
    const Tensor shape = empty(sizes);
    return (arange(shape.numel()) * 0.7 + phase).sin().view(sizes).to(device());
  }
  static Tensor leaf(IntArrayRef sizes) { return wave(sizes, 2).requires_grad_(); }
};

inline std::vector<Device> devices() {
  if (cuda::is_available()) return {kCPU, kCUDA};
  return {kCPU};
}

}  // namespace spoolgrad::test

#define ON_EACH_DEVICE(Suite)                                                            \
  class Suite : public ::spoolgrad::test::OnEachDevice {};                               \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(::spoolgrad::test::devices()), \
                           [](const auto& chosen) { return chosen.param.str(); })
