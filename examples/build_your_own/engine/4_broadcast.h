#pragma once

// Assignment 4: broadcasting, and its gradient.

#include "2_backward.h"
#include "3_array.h"

namespace mini {

using Tensor = Var<Array>;

/// The shape of a + b. Throws std::invalid_argument if the shapes do not fit.
inline Shape broadcast_shape(Shape a, Shape b) {
  // BEGIN SOLUTION
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t dim = 0; dim < a.size(); ++dim) {
    if (a[dim] == 1) a[dim] = b[dim];
    if (b[dim] != 1 && b[dim] != a[dim]) throw std::invalid_argument("the shapes do not broadcast");
  }
  return a;
  // END SOLUTION
}

/// A view that repeats `a` to fill a shape to which it broadcasts.
inline Array expand(const Array& a, const Shape& shape) {
  // BEGIN SOLUTION
  std::vector<int> strides(shape.size(), 0);
  for (int dim = 0; dim < a.rank(); ++dim) {
    if (a.shape[dim] != 1) strides[shape.size() - a.rank() + dim] = a.strides[dim];
  }
  return {a.storage, shape, strides, a.offset};
  // END SOLUTION
}

/// f(x) for each element.
template <class Function>
Array map(const Array& a, Function f) {
  std::vector<float> result = values(a);
  for (float& x : result) x = f(x);
  return array(a.shape, std::move(result));
}

/// f(x, y) for each pair of elements, after broadcasting.
template <class Function>
Array zip(const Array& a, const Array& b, Function f) {
  // BEGIN SOLUTION
  const Shape shape = broadcast_shape(a.shape, b.shape);
  std::vector<float> x = values(expand(a, shape)), y = values(expand(b, shape));
  for (size_t i = 0; i < x.size(); ++i) x[i] = f(x[i], y[i]);
  return array(shape, std::move(x));
  // END SOLUTION
}

// With these, an Array can be the T of assignments 1 and 2.
inline Array operator+(const Array& a, const Array& b) { return zip(a, b, std::plus()); }
inline Array operator-(const Array& a, const Array& b) { return zip(a, b, std::minus()); }
inline Array operator*(const Array& a, const Array& b) { return zip(a, b, std::multiplies()); }
inline Array operator/(const Array& a, const Array& b) { return zip(a, b, std::divides()); }
inline Array operator-(const Array& a) { return map(a, std::negate()); }
inline Array exp(const Array& a) {
  return map(a, [](float x) { return std::exp(x); });
}
inline Array log(const Array& a) {
  return map(a, [](float x) { return std::log(x); });
}
inline Array is_positive(const Array& a) {
  return map(a, [](float x) { return x > 0 ? 1.0F : 0.0F; });
}
inline Array ones_like(const Array& a) { return expand(scalar(1), a.shape); }

/// The reverse of expand: each element of the result is the sum of those that it would fill.
inline Array sum_to(const Array& a, const Shape& shape) {
  // BEGIN SOLUTION
  Array sums = zeros(shape);
  const std::vector<int> from = positions(a), to = positions(expand(sums, a.shape));
  for (size_t i = 0; i < from.size(); ++i) sums.data()[to[i]] += a.data()[from[i]];
  return sums;
  // END SOLUTION
}

/// Your backward calls this, so no derivative needs to know of broadcasting.
inline Array fitted(const Array& gradient, const Array& value) {
  return gradient.shape == value.shape ? gradient : sum_to(gradient, value.shape);
}

/// The sum of all the elements, with the shape {}, as one entry "sum".
inline Tensor sum(const Tensor& a) {
  // BEGIN SOLUTION
  return record("sum", sum_to(a->value, {}), {a}, [shape = a->value.shape](const Array& grad) {
    return std::vector{expand(grad, shape)};
  });
  // END SOLUTION
}

}  // namespace mini
