#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

namespace spoolgrad::detail {

/// Works out the dtype of a result by PyTorch's rules: tensors with dimensions decide, unless a
/// 0-dim tensor or, after those, a scalar is of a higher kind (bool, integer, floating, complex).
class Promotion {
 public:
  void add(const TensorImpl& tensor);
  void add(const Scalar& scalar);
  ScalarType result() const;

 private:
  std::optional<ScalarType> tensors_, zero_dim_, scalars_;
};

/// The dtype that a scalar gets when it stands alone: bool, int64, or a default dtype.
ScalarType default_dtype_of(const Scalar& scalar);

}  // namespace spoolgrad::detail
