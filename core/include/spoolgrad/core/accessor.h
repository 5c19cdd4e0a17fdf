#pragma once

#include <spoolgrad/core/array_ref.h>
#include <spoolgrad/core/error.h>

#include <cstddef>
#include <cstdint>

namespace spoolgrad {

/// Reads and writes the elements of an N-dimensional CPU tensor as `a[i][j]`, with checked bounds.
/// It borrows the tensor, and autograd does not see its writes.
template <class T, size_t N>
class TensorAccessor {
 public:
  /// Tensor::accessor makes one.
  TensorAccessor(T* data, const int64_t* sizes, const int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  /// The layout of the dimensions that remain, and their first element.
  IntArrayRef sizes() const { return {sizes_, N}; }
  IntArrayRef strides() const { return {strides_, N}; }
  int64_t size(int64_t dim) const { return sizes()[dim]; }
  int64_t stride(int64_t dim) const { return strides()[dim]; }
  T* data() const { return data_; }

  /// An element, or an accessor with one dimension less.
  decltype(auto) operator[](int64_t index) const {
    SPOOLGRAD_REQUIRE(index >= 0 && index < sizes_[0], "accessor", "index ", index,
                      " is out of range for a dimension of size ", sizes_[0]);
    T* first = data_ + index * strides_[0];
    if constexpr (N == 1) {
      return *first;
    } else {
      return TensorAccessor<T, N - 1>(first, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  T* data_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

}  // namespace spoolgrad
