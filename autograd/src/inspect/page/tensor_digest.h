#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// What the page is told of a tensor. Its size has a bound, however large the tensor is. Numbers
/// are text, which can say "nan" and "inf"; statistics of complex numbers are of their magnitudes.
struct TensorDigest {
  static constexpr int64_t kMaxShownWhole = 64;

  /// A heat map gets at most `side` rows and `side` columns.
  TensorDigest(const Tensor& tensor, int64_t side);

  /// The elements of a small tensor. Only a complex one has the second part.
  std::vector<std::string> real;
  std::vector<std::string> imaginary;

  /// A large tensor as a matrix, whose columns are its last dimension that is longer than 1. Each
  /// letter stands for the element of a block that is farthest from zero: "a" to "z" for positive
  /// ones up to the farthest of all, "A" to "Z" for negative ones, "0", "?" for NaN and "!" for an
  /// infinity.
  std::vector<std::string> heat;

  /// The norm; and for a large tensor the min, max, mean and std of its finite elements, if any.
  std::vector<std::pair<const char*, std::string>> statistics;
  int64_t nans = 0;
  int64_t infinities = 0;
};

}  // namespace spoolgrad::detail
