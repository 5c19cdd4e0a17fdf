#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <vector>

namespace spoolgrad::detail::mpi {

/// Tensors of one dtype that travel together, because a message costs much more than its bytes.
struct Bucket {
  /// All their elements in one new row on the CPU.
  Tensor pack(ScalarType dtype) const;
  /// Writes such a row back into the tensors.
  void unpack(const Tensor& row) const;

  std::vector<Tensor> tensors;
  int64_t numel = 0;
};

/// Buckets of up to `max_bytes`; a larger tensor has one to itself. They depend on shapes and
/// dtypes alone, so ranks that agree on those have the same ones.
std::vector<Bucket> fill_buckets(TensorList tensors, int64_t max_bytes);

}  // namespace spoolgrad::detail::mpi
