#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/slide.h"

namespace spoolgrad::kernels {

/// Which inputs each output draws on, along one axis of an image. The default changes nothing.
struct Sources {
  enum Kind : uint8_t {
    // An output is the mean of several inputs:
    kWindow,        // those under the slide's window
    kPaddedWindow,  // the same, with the padding counted as zeros
    kAdaptive,      // its share of the axis, rounded outwards
    // An output is a copy of one input:
    kNearest,
    kReplicate,  // after the slide's padding, the input; beyond its ends, the nearer end
    kReflect,    // beyond its ends, its mirror image
    kCircular    // beyond its ends, the input again
  };

  Kind kind = kReplicate;
  Slide slide = {};
  /// For kNearest: output j copies input j * scale, rounded down.
  double scale = 1;

  SPOOLGRAD_HOST_DEVICE bool copies() const { return kind >= kNearest; }

  /// The input that an output copies.
  SPOOLGRAD_HOST_DEVICE int64_t original(int64_t output) const {
    const int64_t last = slide.input - 1;
    int64_t i = output - slide.padding;
    if (kind == kNearest) {
      // PyTorch rounds in float32, which cannot count the positions of a very long axis.
      i = (slide.input | slide.output) < (1 << 24)
              ? static_cast<int64_t>(static_cast<float>(output) * static_cast<float>(scale))
              : static_cast<int64_t>(static_cast<double>(output) * scale);
    }
    if (i < 0) return kind == kReflect ? -i : kind == kCircular ? i + slide.input : 0;
    if (i <= last) return i;
    return kind == kReflect ? 2 * last - i : kind == kCircular ? i - slide.input : last;
  }

  /// The inputs of an output. Unless it is reflected or circular, both ends rise with the output.
  SPOOLGRAD_HOST_DEVICE Interval inputs(int64_t output) const {
    if (copies()) return {original(output), original(output) + 1};
    if (kind == kAdaptive) {
      return {output * slide.input / slide.output,
              ((output + 1) * slide.input + slide.output - 1) / slide.output};
    }
    return window(output, 0);
  }

  /// What their sum is divided by.
  SPOOLGRAD_HOST_DEVICE int64_t count(int64_t output) const {
    const Interval counted = kind == kPaddedWindow ? window(output, slide.padding) : inputs(output);
    return counted.end - counted.begin;
  }

 private:
  SPOOLGRAD_HOST_DEVICE Interval window(int64_t output, int64_t margin) const {
    const int64_t begin = slide.source(output, 0);
    const int64_t end = begin + slide.taps;
    return {begin > -margin ? begin : -margin,
            end < slide.input + margin ? end : slide.input + margin};
  }
};

/// Average pooling, nearest-neighbour resizing and padding: a linear map of each plane, in which an
/// output is the mean of a rectangle of inputs. Its adjoint, which hands each output back to those
/// inputs, is its derivative, and the reverse.
/// Operands: result, source. Both are [planes, rows, columns].
struct Resample {
  static constexpr auto kKind = detail::KernelKind::kPure;

  Sources rows, columns;
  int64_t divisor = 0;  // if not 0, it replaces the count of a mean
  bool adjoint = false;
  ScalarType dtype = kFloat32;  // or float64; for copies also int32 or int64
  int64_t planes = 0;

  SPOOLGRAD_HOST_DEVICE bool copies() const { return rows.copies() && columns.copies(); }
  SPOOLGRAD_HOST_DEVICE int64_t divisor_of(int64_t count) const {
    return divisor != 0 ? divisor : count;
  }
};

}  // namespace spoolgrad::kernels
