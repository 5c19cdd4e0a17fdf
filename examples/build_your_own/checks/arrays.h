#pragma once

// Random arrays, and comparisons that read them without the student's functions.

#include "../../grader/check.h"
#include "../engine/3_array.h"
#include "../given/print.h"

namespace mini::checks {

using namespace grader;

/// Every index of a shape, row after row.
inline std::vector<Shape> indices_of(const Shape& shape) {
  std::vector<Shape> all(count(shape), Shape(shape.size()));
  for (size_t i = 0; i < all.size(); ++i) {
    int rest = static_cast<int>(i);
    for (size_t dim = shape.size(); dim-- > 0; rest /= shape[dim]) all[i][dim] = rest % shape[dim];
  }
  return all;
}

inline float& element(const Array& a, const Shape& index) {
  int place = a.offset;
  for (size_t dim = 0; dim < index.size(); ++dim) place += index[dim] * a.strides.at(dim);
  return a.storage->numbers.at(place);
}

inline Shape random_shape(int rank) {
  Shape shape(rank);
  for (int& size : shape) size = whole(2, 4);
  return shape;
}

/// A view with an offset and gaps, whose first dimension is the one with the smallest stride.
inline Array strided(const Shape& shape, double low = -2, double high = 2) {
  Array a{nullptr, shape, {}, whole(1, 5)};
  int stride = 2;
  for (const int size : shape) a.strides.push_back(std::exchange(stride, stride * size + 1));
  std::vector<float> numbers(a.offset + stride);
  for (float& x : numbers) x = static_cast<float>(real(low, high));
  a.storage = std::make_shared<Storage>(numbers);
  return a;
}

/// `wanted` gives the element at an index.
template <class Wanted>
void require_array(const std::string& what, const Array& actual, const Shape& shape,
                   const Wanted& wanted, const std::string& hint = "", double tolerance = 1e-4) {
  require(actual.storage && actual.shape == shape, what, " should have the shape ", show(shape),
          ", not ", show(actual.shape), ".\n", hint);
  for (const Shape& index : indices_of(shape)) {
    require_near(text(what, ": the element ", show(index)), element(actual, index), wanted(index),
                 hint, tolerance);
  }
}

inline void require_same(const std::string& what, const Array& actual, const Array& wanted,
                         const std::string& hint = "") {
  require_array(
      what, actual, wanted.shape, [&](const Shape& at) { return element(wanted, at); }, hint);
}

template <class Work>
bool refuses(const Work& work) {
  try {
    work();
  } catch (const std::invalid_argument&) {
    return true;
  }
  return false;
}

}  // namespace mini::checks
