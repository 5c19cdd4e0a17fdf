#pragma once

#include <spoolgrad/core/array_ref.h>
#include <spoolgrad/core/error.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <vector>

namespace spoolgrad {

/// D values, given one by one or as one that stands for all: a kernel size of `3` or `{3, 2}`.
template <size_t D, class T = int64_t>
class ExpandingArray {
 public:
  /// Takes one value for all, or exactly D values.
  ExpandingArray(T each) { values_.fill(each); }
  ExpandingArray(const std::array<T, D>& values) : values_(values) {}
  ExpandingArray(std::initializer_list<T> values) : ExpandingArray(ArrayRef<T>(values)) {}
  ExpandingArray(const std::vector<T>& values) : ExpandingArray(ArrayRef<T>(values)) {}
  ExpandingArray(ArrayRef<T> values) {
    SPOOLGRAD_CHECK(values.size() == D, "expected ", D, " values, but got ", values);
    std::copy(values.begin(), values.end(), values_.begin());
  }

  /// The D values.
  std::array<T, D>& operator*() { return values_; }
  const std::array<T, D>& operator*() const { return values_; }
  std::array<T, D>* operator->() { return &values_; }
  const std::array<T, D>* operator->() const { return &values_; }
  operator ArrayRef<T>() const { return values_; }
  size_t size() const { return D; }

  /// Prints `[3, 2]`, or a single value alone.
  friend std::ostream& operator<<(std::ostream& out, const ExpandingArray& array) {
    return D == 1 ? out << array.values_[0] : out << ArrayRef<T>(array.values_);
  }

 private:
  std::array<T, D> values_;
};

}  // namespace spoolgrad
