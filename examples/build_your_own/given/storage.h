#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace mini {

/// A row of numbers. It counts itself, so that you can measure what your engine allocates.
struct Storage {
  explicit Storage(std::vector<float> values) : numbers(std::move(values)) {
    ++made;
    bytes_alive += numbers.size() * sizeof(float);
    peak_bytes = std::max(peak_bytes, bytes_alive);
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { bytes_alive -= numbers.size() * sizeof(float); }

  std::vector<float> numbers;

  static inline size_t made = 0;
  static inline size_t bytes_alive = 0;
  static inline size_t peak_bytes = 0;
};

/// The most bytes that `work` holds at once, beyond those that were there before it.
template <class Work>
size_t peak_bytes_of(const Work& work) {
  const size_t before = Storage::peak_bytes = Storage::bytes_alive;
  work();
  return Storage::peak_bytes - before;
}

}  // namespace mini
