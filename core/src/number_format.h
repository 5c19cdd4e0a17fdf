#pragma once

#include <spoolgrad/core/print.h>
#include <spoolgrad/core/scalar.h>

#include <cstdint>
#include <string>
#include <vector>

namespace spoolgrad::detail {

/// One notation and one width for a set of numbers, so that they line up in columns. The numbers
/// are all bool, all integer or all floating.
class NumberFormat {
 public:
  NumberFormat(const std::vector<Scalar>& numbers, const PrintOptions& options);

  int64_t width() const { return width_; }
  std::string plain(const Scalar& number) const;
  /// The same, padded on the left to width().
  std::string padded(const Scalar& number) const;

 private:
  enum Notation : uint8_t { kWhole, kFixed, kScientific };

  static Notation choose_notation(const std::vector<Scalar>& numbers, const PrintOptions& options);

  Notation notation_;
  int precision_;
  int64_t width_ = 1;
};

}  // namespace spoolgrad::detail
