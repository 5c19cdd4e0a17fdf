#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <utility>

namespace spoolgrad::detail {

// The library's caching allocator.
void* allocate_spill(size_t bytes);
void free_spill(void* block, size_t bytes) noexcept;

/// A vector whose first N elements sit inside it, so that a short one needs no allocation.
template <class T, size_t N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() noexcept : data_(inline_data()) {}
  explicit SmallVector(size_t count) : SmallVector() { resize(count); }
  SmallVector(size_t count, const T& value) : SmallVector() { resize(count, value); }
  SmallVector(std::initializer_list<T> values) : SmallVector() { append(values); }
  template <class Range>
  requires requires(const Range& range) { T(*range.begin()); }
  SmallVector(const Range& values) : SmallVector() { append(values); }
  SmallVector(const SmallVector& other) : SmallVector() { append(other); }
  SmallVector(SmallVector&& other) noexcept : SmallVector() { take(other); }
  ~SmallVector() { reset(); }

  SmallVector& operator=(SmallVector other) noexcept {
    reset();
    take(other);
    return *this;
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  /// The arguments must not refer to this vector's own elements.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    reserve(size_ + size_t{1});
    T* added = new (data_ + size_) T(std::forward<Args>(args)...);
    ++size_;
    return *added;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { data_[--size_].~T(); }

  template <class Range>
  void append(const Range& values) {
    const size_t size = size_ + values.size();
    reserve(size);
    T* next = end();
    for (const auto& value : values) new (next++) T(value);
    size_ = static_cast<uint32_t>(size);
  }
  void insert_at(size_t index, T value) {
    push_back(std::move(value));
    for (size_t i = size_ - 1; i > index; --i) std::swap(data_[i], data_[i - 1]);
  }
  void erase_at(size_t index) {
    for (size_t i = index; i + 1 < size_; ++i) data_[i] = std::move(data_[i + 1]);
    pop_back();
  }
  /// New elements are copies of `value`, if one is given.
  template <class... Value>
  void resize(size_t count, const Value&... value) {
    while (size_ > count) pop_back();
    reserve(count);
    for (T *next = end(), *last = data_ + count; next != last; ++next) new (next) T(value...);
    size_ = static_cast<uint32_t>(count);
  }
  void reserve(size_t count) {
    if (count > capacity_) grow(count);
  }
  void clear() {
    for (T& value : *this) value.~T();
    size_ = 0;
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(inline_bytes_); }

  [[gnu::noinline]] void grow(size_t least) {
    const uint32_t size = size_;
    const size_t capacity = std::max(least, capacity_ * size_t{2});
    if (capacity > UINT32_MAX) throw std::bad_array_new_length();
    T* larger = static_cast<T*>(allocate_spill(capacity * sizeof(T)));
    for (uint32_t i = 0; i < size; ++i) new (larger + i) T(std::move(data_[i]));
    reset();
    data_ = larger;
    size_ = size;
    capacity_ = static_cast<uint32_t>(capacity);
  }

  void reset() noexcept {
    clear();
    if (data_ == inline_data()) return;
    free_spill(std::exchange(data_, inline_data()), capacity_ * sizeof(T));
    capacity_ = N;
  }

  void take(SmallVector& other) noexcept {
    if (other.data_ == other.inline_data()) {
      for (T& value : other) new (data_ + size_++) T(std::move(value));
      other.clear();
      return;
    }
    data_ = std::exchange(other.data_, other.inline_data());
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, N);
  }

  T* data_;
  uint32_t size_ = 0;
  uint32_t capacity_ = N;
  alignas(T) std::byte inline_bytes_[N * sizeof(T)];
};

/// Sizes or strides, owned. Converts to IntArrayRef, which prints and compares.
using Dims = SmallVector<int64_t, 5>;

}  // namespace spoolgrad::detail
