#pragma once

#include <spoolgrad/core/tensor.h>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <optional>
#include <utility>

// What stands between Python's square brackets: `x[1, 2:, None, ..., mask]` is
// `x.index({1, Slice(2), None, Ellipsis, mask})`.

namespace spoolgrad::indexing {

/// The type of None.
struct NoneIndexType {
  constexpr operator std::optional<int64_t>() const { return std::nullopt; }
};
/// As an index, a new dimension of size 1. In a Slice, a part that is left out.
inline constexpr NoneIndexType None;

/// The type of Ellipsis.
struct EllipsisIndexType {};
/// All the dimensions that the other indices leave over. The string "..." means the same.
inline constexpr EllipsisIndexType Ellipsis;

/// Python's `start:stop:step`. The step must be positive.
class Slice {
 public:
  /// The stop of a slice that runs to the end.
  static constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

  /// A part that is left out is the start, the end, or 1.
  Slice(std::optional<int64_t> start = std::nullopt, std::optional<int64_t> stop = std::nullopt,
        std::optional<int64_t> step = std::nullopt)
      : start_(start.value_or(0)), stop_(stop.value_or(kEnd)), step_(step.value_or(1)) {}

  /// The three parts.
  int64_t start() const { return start_; }
  int64_t stop() const { return stop_; }
  int64_t step() const { return step_; }

 private:
  int64_t start_;
  int64_t stop_;
  int64_t step_;
};

/// One index: None, Ellipsis, an integer, a bool, a Slice, a mask or a tensor of integers.
class TensorIndex {
 public:
  TensorIndex(NoneIndexType /*none*/) : kind_(kNone) {}
  TensorIndex(EllipsisIndexType /*ellipsis*/) : kind_(kEllipsis) {}
  TensorIndex(const char* ellipsis);
  template <std::integral T>
  TensorIndex(T value)
      : kind_(std::same_as<T, bool> ? kBoolean : kInteger), integer_(static_cast<int64_t>(value)) {}
  TensorIndex(Slice slice) : kind_(kSlice), slice_(slice) {}
  TensorIndex(Tensor tensor) : kind_(kTensor), tensor_(std::move(tensor)) {}
  /// In libtorch this means None to some overloads and Slice() to others. Write the one you mean.
  TensorIndex(std::nullopt_t) = delete;

  /// Which kind of index this is.
  bool is_none() const { return kind_ == kNone; }
  bool is_ellipsis() const { return kind_ == kEllipsis; }
  bool is_integer() const { return kind_ == kInteger; }
  bool is_boolean() const { return kind_ == kBoolean; }
  bool is_slice() const { return kind_ == kSlice; }
  bool is_tensor() const { return kind_ == kTensor; }

  /// The value, for an index of that kind.
  int64_t integer() const { return integer_; }
  bool boolean() const { return integer_ != 0; }
  const Slice& slice() const { return slice_; }
  const Tensor& tensor() const { return tensor_; }

 private:
  enum Kind : uint8_t { kNone, kEllipsis, kInteger, kBoolean, kSlice, kTensor };

  Kind kind_;
  int64_t integer_ = 0;
  Slice slice_;
  Tensor tensor_;
};

/// Prints as Python writes it; a tensor shows its dtype and shape.
std::ostream& operator<<(std::ostream& out, const Slice& slice);
std::ostream& operator<<(std::ostream& out, const TensorIndex& index);

}  // namespace spoolgrad::indexing
