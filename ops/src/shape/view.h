#pragma once

#include <spoolgrad/core/tensor.h>

#include <utility>

#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/view_history.h"
#include "core/src/layout.h"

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

/// Records `view`, a new alias of `source`, with `rule` as its derivative.
template <class Rule>
Tensor finish_view(const char* operation, const Tensor& source, Tensor view, Rule rule) {
  record(operation, {source}, view, std::move(rule));
  mark_as_view(view, source);
  return view;
}

}  // namespace spoolgrad::detail
