#pragma once

// Assignment 3: strided arrays.

#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "../given/storage.h"
#include "../given/todo.h"

namespace mini {

using Shape = std::vector<int>;

/// A way of looking at a storage. A copy of an Array looks at the same one.
struct Array {
  std::shared_ptr<Storage> storage;
  Shape shape;
  std::vector<int> strides;
  int offset = 0;

  int rank() const { return static_cast<int>(shape.size()); }
  /// The address of the first element.
  float* data() const { return storage->numbers.data() + offset; }

  float& at(const std::vector<int>& index) const {
    // BEGIN SOLUTION
    return data()[std::inner_product(index.begin(), index.end(), strides.begin(), 0)];
    // END SOLUTION
  }
};

/// The number of elements. The shape {} has one.
inline int count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1, std::multiplies());
}

/// The strides of elements that lie row after row, with no gaps.
inline std::vector<int> row_major_strides(const Shape& shape) {
  // BEGIN SOLUTION
  std::vector<int> strides(shape.size(), 1);
  for (size_t dim = shape.size(); dim-- > 1;) strides[dim - 1] = strides[dim] * shape[dim];
  return strides;
  // END SOLUTION
}

inline Array array(const Shape& shape, std::vector<float> numbers) {
  if (std::ssize(numbers) != count(shape))
    throw std::invalid_argument("the numbers do not fill the shape");
  return {std::make_shared<Storage>(std::move(numbers)), shape, row_major_strides(shape), 0};
}
inline Array zeros(const Shape& shape) { return array(shape, std::vector<float>(count(shape))); }
inline Array scalar(float x) { return array({}, {x}); }

/// How far each element is from data(), in the order in which you read them, row after row.
inline std::vector<int> positions(const Array& a) {
  // BEGIN SOLUTION
  std::vector<int> all{0};
  for (int dim = 0; dim < a.rank(); ++dim) {
    const std::vector<int> starts = std::exchange(all, std::vector<int>(all.size() * a.shape[dim]));
    auto next = all.begin();
    for (const int start : starts) {
      for (int i = 0; i < a.shape[dim]; ++i) *next++ = start + i * a.strides[dim];
    }
  }
  return all;
  // END SOLUTION
}

/// A copy of the elements, in that order.
inline std::vector<float> values(const Array& a) {
  const std::vector<int> from = positions(a);
  std::vector<float> all(from.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = a.data()[from[i]];
  return all;
}

/// A view with two dimensions swapped.
inline Array transpose(Array a, int first = 0, int second = 1) {
  // BEGIN SOLUTION
  std::swap(a.shape[first], a.shape[second]);
  std::swap(a.strides[first], a.strides[second]);
  return a;
  // END SOLUTION
}

/// A view of the indices from `start` up to, but not including, `stop` along `dim`.
inline Array slice(Array a, int dim, int start, int stop) {
  // BEGIN SOLUTION
  a.offset += start * a.strides[dim];
  a.shape[dim] = stop - start;
  return a;
  // END SOLUTION
}

/// `a` itself if its strides are row-major, and otherwise a copy whose strides are.
inline Array contiguous(const Array& a) {
  // BEGIN SOLUTION
  return a.strides == row_major_strides(a.shape) ? a : array(a.shape, values(a));
  // END SOLUTION
}

}  // namespace mini
