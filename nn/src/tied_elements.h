#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>

#include "core/src/layout.h"

// Weights that are tied by set_data are separate tensors over the same elements.

namespace spoolgrad::detail {

/// Equal for such tensors, also if one is the transpose of the other.
using ElementsKey = std::tuple<uintptr_t, int64_t, int64_t, ScalarType>;

inline ElementsKey elements_key(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  return {reinterpret_cast<uintptr_t>(impl.storage.get()), impl.offset, tensor.numel(), impl.dtype};
}

/// Makes copies that are tied as their sources are. It keeps both alive.
class TiedCopies {
 public:
  /// A new tensor with no history.
  Tensor copy(const Tensor& source, Device device, ScalarType dtype) {
    if (!is_dense(source)) return source.detach().to(device, dtype, false, /*copy=*/true);
    auto& [flat, copied] = copies_[elements_key(source)];
    if (!copied.defined() || copied.device() != device || copied.dtype() != dtype) {
      flat = make_alias(source, {source.numel()}, {1}, source.storage_offset());
      copied = flat.to(device, dtype, false, /*copy=*/true);
    }
    return make_alias(copied, source.sizes(), source.strides(), 0);
  }

 private:
  std::map<ElementsKey, std::pair<Tensor, Tensor>> copies_;
};

}  // namespace spoolgrad::detail
