// An array too simple to be wrong, and random tensors paired with one, for the property tests.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/ops/table/compare.h"

namespace naive {

using table::ScalarType;
using table::Shape;
using table::Tensor;
using Index = std::vector<int64_t>;
// Holds an element of any dtype, as long as integers are small.
using Value = std::complex<double>;

// Elements in row-major order.
struct Array {
  Shape shape;
  ScalarType dtype;
  std::vector<Value> values;

  // Where an element is in `values`. The index may be one of a shape that this one broadcasts to.
  size_t position(const Index& index) const;
  Value operator[](const Index& index) const { return values[position(index)]; }
};

// Calls `visit` with every index of the shape, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit);
// What a value becomes in a dtype.
Value cast(Value value, ScalarType dtype);
// The array whose elements are `element(index)`, cast to the dtype.
Array tabulate(const Shape& shape, ScalarType dtype,
               const std::function<Value(const Index&)>& element);
// The shape that both broadcast to.
Shape broadcast(const Shape& a, const Shape& b);

// Compares dtype, shape and values: exactly, or up to rounding.
table::Mismatch compare(const Tensor& actual, const Array& expected, bool exact = true);

// A tensor, all of its storage, and what its elements are.
struct Operand {
  Tensor tensor;
  Tensor storage;
  Array array;
  Array places;  // where each element lies in the storage
};

// Seeded choices that are the same on every platform. Elements are small multiples of a quarter, so
// that sums and products are exact in any order.
class Chooser {
 public:
  explicit Chooser(uint64_t seed) : seed_(seed) {}

  // From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high);
  bool one_in(int64_t count) { return between(1, count) == 1; }
  // The numbers below `count` in a random order.
  std::vector<int64_t> permutation(int64_t count);
  // A dtype of these kinds or one between them.
  ScalarType dtype(table::Kind lowest = table::Kind::kBool,
                   table::Kind highest = table::Kind::kComplex);
  // Mostly short dimensions, at most one longer than a SIMD loop's stride, and rarely an empty one.
  Shape shape(int64_t lowest_rank, int64_t highest_rank);
  // A shape that broadcasts to `shape`.
  Shape broadcastable_to(const Shape& shape);

  // Random elements in a random layout: permuted, stepped, offset, and expanded if `may_overlap`.
  Operand operand(const Shape& shape, ScalarType dtype, bool may_overlap = true);
  // Likewise, of int64 values from `low` to `high`.
  Operand indices(const Shape& shape, int64_t low, int64_t high);

  // The operands chosen so far, for a failure's message.
  const std::string& story() const { return story_; }

 private:
  Operand lay_out(const Shape& shape, ScalarType dtype, bool may_overlap,
                  const std::function<Value()>& draw);

  uint64_t seed_;
  uint64_t drawn_ = 0;
  std::string story_;
};

}  // namespace naive
