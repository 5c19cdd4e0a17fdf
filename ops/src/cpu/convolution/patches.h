#pragma once

#include <array>
#include <cstdint>

#include "ops/src/kernels/convolution.h"

// A convolution is a matrix product, with an image that is "unfolded" to a row for each tap of the
// weight and a column for each pixel of the result. That matrix repeats each element many times, so
// we never make it. For one block of it at a time we copy ("stage") the patch of the image that the
// block draws on, with its padding. Then
//
//   unfolded(tap, pixel) = staged[offset of the tap + offset of the pixel]
//
// whatever the stride and the dilation, and no inner loop asks where the image ends.

namespace spoolgrad::cpu {

/// Consecutive positions of a row-major 3-d array that form a box: taps as [channel, row, column],
/// or pixels as [image, row, column].
struct Box {
  std::array<int64_t, 3> first;
  std::array<int64_t, 3> sizes;
  int64_t position;  // of the first, counted through the whole array

  int64_t volume() const { return sizes[0] * sizes[1] * sizes[2]; }
};

/// Calls `body(index, i, j, k)` for each position, counted from the corner of the box.
template <class Body>
void for_each_position(const Box& box, const Body& body) {
  int64_t index = 0;
  for (int64_t i = 0; i < box.sizes[0]; ++i) {
    for (int64_t j = 0; j < box.sizes[1]; ++j) {
      for (int64_t k = 0; k < box.sizes[2]; ++k) body(index++, i, j, k);
    }
  }
}

/// Cuts an array into boxes of about equal size, with at most `limit` positions each.
class Boxes {
 public:
  Boxes(std::array<int64_t, 3> whole, int64_t limit);

  int64_t count() const { return counts_[0] * counts_[1] * counts_[2]; }
  Box operator[](int64_t index) const;
  /// The first box. Any other has the shape of its leading positions.
  Box largest() const { return {{}, largest_, 0}; }

 private:
  std::array<int64_t, 3> whole_, largest_, counts_;
};

/// What the SIMD lanes run along. Channels suit any size of image and any stride, but a group with
/// few of them would leave the lanes empty. Groups serve a depthwise convolution of small planes,
/// which has many groups of one output each: there, each element of a patch is a vector.
enum class Lanes : uint8_t { kChannels, kGroups, kPixels };

/// How one axis of a patch is staged: as `runs` runs of `length` elements that lie `step` apart in
/// the image. Run r starts at tap r, and also serves every `runs`-th tap after it, at a shift.
/// A single run of step 1 is a plain copy, and a run for each tap is unfolded in full.
struct StagedAxis {
  /// The layout for `taps` taps of `pixels` pixels. It is never larger than the unfolded one. With
  /// lanes along pixels, these are neighbours and fill at least half of a run.
  static StagedAxis choose(const kernels::Slide& slide, int64_t taps, int64_t pixels, Lanes lanes);

  int64_t step, runs, length;
  int64_t pixel_pitch;
  int64_t shift;  // from a tap to the next one in its run
};

/// Cuts the unfolded image of one group into blocks, and stages their patches.
class Patches {
 public:
  /// Limits on a block. Unless the lanes run along them, its pixels are at most kMaxTaps as well.
  static constexpr int64_t kMaxTaps = 256;
  static constexpr int64_t kMaxVolume = 65536;
  /// Enough for any patch, and for whole tiles that run past its end.
  static constexpr int64_t kCapacity = kMaxVolume + 32 * kMaxTaps + 256;

  static Boxes cut_taps(const kernels::Convolution& shape);
  /// `channels` is how many outputs share a patch; with lanes along groups, the lanes of a vector.
  static Boxes cut_pixels(const kernels::Convolution& shape, Lanes lanes, int64_t channels);

  Patches(const kernels::Convolution& shape, Lanes lanes, int64_t channels);

  /// Copies the patch of one block; with lanes along groups, for a vector of them from `group` on.
  template <class T>
  void stage(const T* image, int64_t group, const Box& tap_box, const Box& pixel_box,
             T* staged) const;

  /// From the pixels of one staged row, or image, to those of the next.
  int64_t row_pitch() const { return rows_.pixel_pitch * columns_.length; }
  int64_t image_pitch() const { return rows_.length * columns_.length; }

  Boxes taps, pixels;
  int32_t tap_offsets[kMaxTaps];
  int32_t pixel_offsets[kMaxTaps];  // unless the lanes run along pixels

 private:
  // A patch is staged as [row run, column run, channel, image, row, column].
  const kernels::Convolution& shape_;
  Lanes lanes_;
  int64_t element_size_;
  StagedAxis rows_, columns_;
  int64_t channel_pitch_, run_pitch_;
};

}  // namespace spoolgrad::cpu
