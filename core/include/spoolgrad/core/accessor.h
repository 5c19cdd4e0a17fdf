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

/// The kind of pointer in a packed accessor: plain, or one that promises not to alias.
template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

#ifdef __CUDACC__
#define SPOOLGRAD_ANY_DEVICE __host__ __device__
#else
#define SPOOLGRAD_ANY_DEVICE
#endif

/// An accessor with its own copy of the layout, so that it can be the argument of a CUDA kernel.
/// It checks no bounds.
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits,
          class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  /// Tensor::packed_accessor32 and packed_accessor64 make one.
  template <class Size>
  SPOOLGRAD_ANY_DEVICE GenericPackedTensorAccessor(T* data, const Size* sizes, const Size* strides)
      : data_(data) {
    for (size_t dim = 0; dim < N; ++dim) {
      sizes_[dim] = static_cast<Index>(sizes[dim]);
      strides_[dim] = static_cast<Index>(strides[dim]);
    }
  }

  /// The layout of the dimensions that remain, and their first element.
  SPOOLGRAD_ANY_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  SPOOLGRAD_ANY_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  SPOOLGRAD_ANY_DEVICE T* data() const { return data_; }

  /// An element, or an accessor with one dimension less.
  SPOOLGRAD_ANY_DEVICE decltype(auto) operator[](Index index) const {
    if constexpr (N == 1) {
      return data_[index * strides_[0]];
    } else {
      using Rest = GenericPackedTensorAccessor<T, N - 1, PtrTraits, Index>;
      return Rest(data_ + index * strides_[0], sizes_ + 1, strides_ + 1);
    }
  }

 private:
  typename PtrTraits<T>::PtrType data_;
  Index sizes_[N];
  Index strides_[N];
};

#undef SPOOLGRAD_ANY_DEVICE

/// The same with indices of 32 bits, which a GPU is quicker with, and of 64.
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, PtrTraits, int32_t>;
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, PtrTraits, int64_t>;

}  // namespace spoolgrad
