#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <utility>

#include "autograd/src/engine/write.h"

// The two primitives under every operation that has an index tensor: take() reads some positions of
// a tensor and put() writes them. Each is the other's derivative. index, index_select, gather and
// the rest differ only in the Selection that they build.

namespace spoolgrad::detail {

/// How positions are picked, apart from the index tensors. For x[:, i, :], with x of shape
/// [4, 5, 6] and i of shape [2, 3]:
///
///   sizes {4, 2, 3, 6}, walks {0, kIndexed, kIndexed, 2}, index_end 3, indexed {1}
struct Pattern {
  static constexpr int64_t kIndexed = -1;
  struct IndexedDim {
    int64_t dim;
    int64_t shown;  // what the user calls it, if None and integers have renumbered it
  };

  void add_dim(int64_t size, int64_t walked) {
    sizes.push_back(size);
    walks.push_back(walked);
  }

  /// Shows the pattern to observers, with `indexed` as "dims".
  void list(Attributes& attributes) const {
    Dims dims;
    for (const IndexedDim& each : indexed) dims.push_back(each.dim);
    attributes.add("dims, walks, index_end, counts_from_end", dims, walks, index_end,
                   counts_from_end);
  }

  /// The shape of what is picked.
  Dims sizes;
  /// For each of those dimensions, the one of the tensor that it steps along, or kIndexed.
  Dims walks;
  /// The index tensors broadcast to the sizes before this one.
  int64_t index_end = 0;
  /// For each index tensor, the dimension of the tensor that it picks from.
  SmallVector<IndexedDim, 2> indexed;
  /// Whether a negative index counts from the end, or is an error.
  bool counts_from_end = false;
};

/// Some positions of a tensor, perhaps with repeats. It does not depend on the tensor's strides, so
/// it serves for the gradient too.
struct Selection {
  void add_index(Tensor index, Pattern::IndexedDim dim) {
    indices.push_back(std::move(index));
    pattern.indexed.push_back(dim);
  }

  Pattern pattern;
  /// At least one; int64, on the tensor's device.
  SmallVector<Tensor, 2> indices;
};

/// The positions of `dim` that `index`, a vector or a single number, lists.
Selection select_along(const char* operation, const Tensor& self, int64_t dim, const Tensor& index);

/// The positions of gather and scatter: those of `index`, each with its coordinate along `dim`
/// replaced by the index's value there.
Selection select_elements(const char* operation, const Tensor& self, int64_t dim,
                          const Tensor& index);

/// The corner of `source` that has the shape of `index`. scatter ignores the rest.
Tensor corner_of(const char* operation, const Tensor& source, const Tensor& index);

/// The selected elements of `self`.
Tensor take(const char* operation, Destination destination, const Tensor& self,
            const Selection& selection);

enum class PutMode : uint8_t { kReplace, kAdd };

/// `self` with `values` at the selected positions. They must broadcast to the selection's shape.
Tensor put(const char* operation, Destination destination, const Tensor& self,
           const Selection& selection, const Tensor& values, PutMode mode);

/// Throws unless `values` has the dtype of `self`.
void check_values_dtype(const char* operation, const Tensor& values, const Tensor& self);

/// `index` as int64. Throws unless it is int32 or int64.
Tensor as_indices(const char* operation, const Tensor& index);

/// `value` as a 0-dim tensor that put() can write to `self`. Throws if it does not fit.
Tensor as_values(const char* operation, const Scalar& value, const Tensor& self);

/// The value of a 0-dim int64 tensor, for an operation whose result's shape depends on it.
int64_t read_count(const char* operation, const Tensor& counter);

/// What nonzero() returns.
Tensor find_nonzero(const char* operation, Destination destination, const Tensor& self);

}  // namespace spoolgrad::detail
