#pragma once

#include <algorithm>

#include "autograd/src/engine/recording.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// A layout to be edited into that of a view. It starts as that of the source.
struct ViewLayout {
  ViewLayout(const char* operation, const Tensor& source)
      : sizes(source.impl(operation).sizes),
        strides(source.strides()),
        offset(source.storage_offset()) {}

  int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
  void insert(int64_t dim, int64_t size, int64_t stride) {
    sizes.insert_at(dim, size);
    strides.insert_at(dim, stride);
  }
  void erase(int64_t dim) {
    sizes.erase_at(dim);
    strides.erase_at(dim);
  }
  /// A view with no elements keeps its source's offset, which is sure to lie in the storage.
  Tensor over(const Tensor& source) const {
    const bool empty = std::find(sizes.begin(), sizes.end(), 0) != sizes.end();
    return make_alias(source, sizes, strides, empty ? source.storage_offset() : offset);
  }

  Dims sizes;
  Dims strides;
  int64_t offset;
};

/// The view that `operation` takes, of a gradient. Unless that is recorded, a plain alias will do.
template <class Operation>
Tensor view_of_gradient(const Operation& operation, const Tensor& gradient) {
  return is_recording ? run(operation, gradient) : operation.forward(gradient);
}

inline constexpr const char* kViewNote = "A view shares its input's memory: nothing is copied.";

}  // namespace spoolgrad::detail
