#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/creation.h>

#include <Eigen/Core>
#include <type_traits>

// Tensors as Eigen matrices and back, with no copy. This header uses the program's own Eigen, so
// <spoolgrad/spoolgrad.h> leaves it out. Like a write through data_ptr(), a write through Eigen is
// not seen by the tape.

namespace spoolgrad {

namespace detail {

template <class T>
using EigenRows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Whether an object may hold its elements itself. A read-only Ref does if it had to copy them.
template <class Dense>
inline constexpr bool kOwnsElements = std::is_base_of_v<Eigen::PlainObjectBase<Dense>, Dense>;
template <class Plain, int kOptions, class Stride>
inline constexpr bool kOwnsElements<Eigen::Ref<const Plain, kOptions, Stride>> = true;

/// Elements that lie in memory, unlike those of `a + b`, and will outlive the expression.
template <class Argument, class Dense = std::remove_cvref_t<Argument>>
concept Borrowable = (Dense::Flags & Eigen::DirectAccessBit) != 0 &&
                     (std::is_lvalue_reference_v<Argument> || !kOwnsElements<Dense>);

}  // namespace detail

/// A matrix over strided elements of type T; read-only if T is const.
template <class T>
using EigenMap = Eigen::Map<
    std::conditional_t<std::is_const_v<T>, const detail::EigenRows<std::remove_const_t<T>>,
                       detail::EigenRows<T>>,
    Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// A 2-d tensor as a matrix, or a 1-d tensor as a column. T must match the dtype, and the tensor's
/// storage must outlive the map.
template <class T>
EigenMap<T> as_eigen(const Tensor& tensor) {
  SPOOLGRAD_REQUIRE(tensor.defined(), "as_eigen", "the tensor is undefined");
  SPOOLGRAD_REQUIRE(tensor.dim() == 1 || tensor.dim() == 2, "as_eigen", "the tensor ",
                    tensor.sizes(),
                    " is neither a vector nor a matrix; select or reshape it first");
  SPOOLGRAD_REQUIRE(tensor.dtype() == detail::dtype_of<T>() && tensor.is_cpu(), "as_eigen",
                    "asked for ", detail::dtype_of<T>(), " on the CPU, but the tensor is ",
                    tensor.dtype(), " on ", tensor.device(), "; convert it with to() first");
  const bool is_matrix = tensor.dim() == 2;
  const auto index = [](int64_t count) { return static_cast<Eigen::Index>(count); };
  return {tensor.data_ptr<T>(),
          index(tensor.size(0)),
          is_matrix ? index(tensor.size(1)) : 1,
          {index(tensor.stride(0)), is_matrix ? index(tensor.stride(1)) : 1}};
}

/// A tensor over the elements of an Eigen matrix, array, map or block: 1-d if its type is a vector,
/// and otherwise 2-d. The elements must outlive the tensor; clone() it to keep them. A tensor
/// cannot be read-only, so take care not to write to one that shows a const matrix.
template <detail::Borrowable Dense>
Tensor from_eigen(Dense&& dense) {
  using Plain = std::remove_cvref_t<Dense>;
  using T = typename Plain::Scalar;
  T* data = const_cast<T*>(dense.data());
  if constexpr (Plain::IsVectorAtCompileTime) {
    return from_blob(data, {dense.size()}, IntArrayRef{dense.innerStride()}, dtype<T>());
  } else {
    return from_blob(data, {dense.rows(), dense.cols()}, {dense.rowStride(), dense.colStride()},
                     dtype<T>());
  }
}

}  // namespace spoolgrad
