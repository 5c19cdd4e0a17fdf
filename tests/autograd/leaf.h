#pragma once

#include <spoolgrad/spoolgrad.h>

#include <vector>

namespace spoolgrad::test {

inline Tensor doubles(const std::vector<double>& values) { return tensor(values, kFloat64); }
inline Tensor leaf(const std::vector<double>& values) { return doubles(values).requires_grad_(); }
inline Tensor random_leaf(IntArrayRef sizes, ScalarType dtype = kFloat64) {
  return randn(sizes, dtype).requires_grad_();
}

}  // namespace spoolgrad::test
