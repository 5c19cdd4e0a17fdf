#pragma once

#include <spoolgrad/core/error.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ostream>
#include <type_traits>
#include <vector>

namespace spoolgrad {

/// The standard ones, which libtorch also has in its namespace.
using std::nullopt;
using std::optional;

namespace detail {
template <class Container, class T>
concept ContainerOf = std::same_as<typename Container::value_type, T>;
}

/// A borrowed, read-only run of elements: a braced list, a vector, an array or a single value.
/// Take it as a parameter; to keep the elements, call vec().
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using size_type = size_t;
  using iterator = const T*;
  using const_iterator = const T*;

  /// Borrows nothing, one value, a range, a braced list, an array or a container.
  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& only) : data_(&only), size_(1) {}
  template <std::convertible_to<const T*> Pointer>
  constexpr ArrayRef(Pointer data, size_t size) : data_(data), size_(size) {}
  template <std::convertible_to<const T*> Pointer>
  constexpr ArrayRef(Pointer begin, Pointer end) : data_(begin), size_(end - begin) {}
  constexpr ArrayRef(const std::initializer_list<T>& list)
      : data_(std::data(list)), size_(list.size()) {}
  template <size_t N>
  constexpr ArrayRef(const T (&array)[N]) : data_(array), size_(N) {}
  template <class Container>
  requires std::same_as<typename Container::value_type, T> && requires(const Container& c) {
    c.data();
  }
  constexpr ArrayRef(const Container& container)
      : data_(container.data()), size_(container.size()) {}

  /// The elements, as a standard container gives them.
  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T* cbegin() const { return begin(); }
  constexpr const T* cend() const { return end(); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }

  /// One element. Throws if there is none.
  const T& operator[](size_t index) const {
    SPOOLGRAD_CHECK(index < size_, "index ", static_cast<int64_t>(index),
                    " is out of range for a list of ", size_);
    return data_[index];
  }
  const T& at(size_t index) const { return (*this)[index]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size_ - 1]; }

  /// The `count` elements from `start`, or all from there.
  ArrayRef slice(size_t start, size_t count) const {
    SPOOLGRAD_REQUIRE(start <= size_ && count <= size_ - start, "slice", "a list of ", size_,
                      " does not have ", count, " elements from position ", start);
    return ArrayRef(data_ + start, count);
  }
  ArrayRef slice(size_t start) const { return slice(start, start <= size_ ? size_ - start : 0); }

  /// A copy of the elements.
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }

  /// Whether both have the same elements in the same order.
  bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }
  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }

  /// Prints `[2, 3]`.
  friend std::ostream& operator<<(std::ostream& out, ArrayRef list) {
    out << '[';
    for (size_t i = 0; i < list.size_; ++i) out << (i > 0 ? ", " : "") << list.data_[i];
    return out << ']';
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

/// `ArrayRef(vector)` and `ArrayRef(pointer, size)` deduce the type of the elements.
template <class Container>
requires requires(const Container& c) {
  c.data();
  typename Container::value_type;
}
ArrayRef(const Container&)->ArrayRef<typename Container::value_type>;
template <class T, class End>
ArrayRef(const T*, End) -> ArrayRef<T>;

/// Sizes, strides or dimensions.
using IntArrayRef = ArrayRef<int64_t>;

/// Dimensions that may be left out: `nullopt` and an empty list mean the same.
class OptionalIntArrayRef : public IntArrayRef {
 public:
  using IntArrayRef::IntArrayRef;
  constexpr OptionalIntArrayRef(IntArrayRef dims) : IntArrayRef(dims) {}
  constexpr OptionalIntArrayRef(std::nullopt_t /*none*/) {}
  template <detail::ContainerOf<int64_t> Container>
  constexpr OptionalIntArrayRef(const std::optional<Container>& dims)
      : IntArrayRef(dims ? IntArrayRef(*dims) : IntArrayRef()) {}
};

}  // namespace spoolgrad
