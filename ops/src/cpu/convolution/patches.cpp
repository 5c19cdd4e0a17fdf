#include "ops/src/cpu/convolution/patches.h"

#include <algorithm>
#include <numeric>

#include "ops/src/cpu/convolution/blocks.h"
#include "ops/src/cpu/every_other.h"
#include "ops/src/cpu/gemm/pack.h"

namespace spoolgrad::cpu {
namespace {

using kernels::Convolution;
using kernels::Interval;
using kernels::Slide;

/// Rows of an image that go into a run of a patch.
struct RowCopy {
  int64_t rows, columns;
  int64_t source_pitch, source_step;
  int64_t staged_pitch;
};

/// Each row may be followed by up to a vector of zeros, so stage in the order of the addresses.
template <class T>
[[gnu::always_inline]] inline void copy_rows(RowCopy copy, const T* from, T* to) {
  const auto each_row = [&](const auto& copy_row) {
    for (int64_t i = 0; i < copy.rows; ++i, from += copy.source_pitch, to += copy.staged_pitch) {
      copy_row();
    }
  };
  const int64_t whole = (copy.columns - 1) / kLanes<T> * kLanes<T>;
  const int64_t rest = copy.columns - whole;
  if (copy.source_step == 1) {
    each_row([&] {
      for (int64_t j = 0; j < whole; j += kLanes<T>) Vec<T>::load(from + j).store(to + j);
      Vec<T>::load_partial(from + whole, rest).store(to + whole);
    });
  } else if (copy.source_step == 2) {
    each_row([&] {
      const T* pairs = from;
      for (int64_t j = 0; j < whole; j += kLanes<T>, pairs += 2 * kLanes<T>) {
        every_other<0>(Vec<T>::load(pairs), Vec<T>::load(pairs + kLanes<T>)).store(to + j);
      }
      const int64_t beyond = 2 * rest - 1 - kLanes<T>;
      const Vec<T> high = beyond > 0 ? Vec<T>::load_partial(pairs + kLanes<T>, beyond) : Vec<T>(0);
      every_other<0>(load_lanes(pairs, 2 * rest - 1), high).store(to + whole);
    });
  } else {
    each_row([&] {
      for (int64_t j = 0; j < copy.columns; ++j) to[j] = from[j * copy.source_step];
    });
  }
}

/// The same for a vector of groups, which lie `group_stride` apart.
template <class T>
void interleave_rows(RowCopy copy, const T* from, int64_t groups, int64_t group_stride, T* to) {
  for (int64_t i = 0; i < copy.rows; ++i) {
    pack<T>({from + i * copy.source_pitch, copy.source_step, group_stride}, copy.columns, groups,
            {to + i * copy.staged_pitch * kLanes<T>, kLanes<T>, 1});
  }
}

}  // namespace

Boxes::Boxes(std::array<int64_t, 3> whole, int64_t limit) : whole_(whole) {
  for (int d = 2; d >= 0; --d) {
    counts_[d] = divide_up(whole[d], limit);
    largest_[d] = divide_up(whole[d], counts_[d]);
    limit = std::max<int64_t>(limit / whole[d], 1);
  }
}

Box Boxes::operator[](int64_t index) const {
  Box box{};
  for (int d = 2; d >= 0; --d) {
    if (counts_[d] > 1) {
      box.first[d] = index % counts_[d] * largest_[d];
      index /= counts_[d];
    }
    box.sizes[d] = std::min(largest_[d], whole_[d] - box.first[d]);
  }
  box.position = (box.first[0] * whole_[1] + box.first[1]) * whole_[2] + box.first[2];
  return box;
}

StagedAxis StagedAxis::choose(const Slide& slide, int64_t taps, int64_t pixels, Lanes lanes) {
  const auto layout = [&](int64_t spacing, int64_t count) {
    StagedAxis axis{spacing, count, 0, slide.stride / spacing, count * slide.dilation / spacing};
    axis.length = (pixels - 1) * axis.pixel_pitch + (taps - 1) / count * axis.shift + 1;
    return axis;
  };
  const StagedAxis plain = layout(1, 1);
  if (lanes != Lanes::kPixels && plain.length <= taps * pixels) return plain;

  // Taps that are a whole number of strides apart can share a run.
  const int64_t period = slide.stride / std::gcd(slide.stride, slide.dilation);
  const StagedAxis shared = layout(slide.stride, std::min(taps, period));
  const bool pays = shared.runs * shared.length <= taps * pixels && shared.length <= 2 * pixels;
  return pays ? shared : layout(slide.stride, taps);
}

Boxes Patches::cut_taps(const Convolution& shape) {
  return {{shape.inputs, shape.rows.taps, shape.columns.taps}, kMaxTaps};
}

Boxes Patches::cut_pixels(const Convolution& shape, Lanes lanes, int64_t channels) {
  const int64_t taps = cut_taps(shape).largest().volume();
  int64_t limit = kMaxTaps;
  if (lanes == Lanes::kGroups) limit = std::min(limit, kMaxVolume / (taps * channels));
  // The sums of a channel also span the gaps between the rows: up to 4 times as many.
  if (lanes == Lanes::kPixels) limit = kMaxVolume / std::max({taps, 4 * channels, int64_t{32}});
  return {{shape.batch, shape.rows.output, shape.columns.output}, limit};
}

Patches::Patches(const Convolution& shape, Lanes lanes, int64_t channels)
    : taps(cut_taps(shape)),
      pixels(cut_pixels(shape, lanes, channels)),
      shape_(shape),
      lanes_(lanes),
      element_size_(lanes == Lanes::kGroups ? channels : 1) {
  const Box tap_box = taps.largest();
  const Box pixel_box = pixels.largest();
  rows_ = StagedAxis::choose(shape.rows, tap_box.sizes[1], pixel_box.sizes[1], lanes);
  columns_ = StagedAxis::choose(shape.columns, tap_box.sizes[2], pixel_box.sizes[2], lanes);
  channel_pitch_ = pixel_box.sizes[0] * image_pitch();
  if (lanes != Lanes::kGroups) channel_pitch_ = odd_pitch(channel_pitch_);
  run_pitch_ = tap_box.sizes[0] * channel_pitch_;

  for_each_position(tap_box, [&](int64_t tap, int64_t channel, int64_t row, int64_t column) {
    const int64_t run = row % rows_.runs * columns_.runs + column % columns_.runs;
    const int64_t shift =
        row / rows_.runs * rows_.shift * columns_.length + column / columns_.runs * columns_.shift;
    const int64_t offset = run * run_pitch_ + channel * channel_pitch_ + shift;
    tap_offsets[tap] = static_cast<int32_t>(offset * element_size_);
  });
  if (lanes == Lanes::kPixels) return;
  for_each_position(pixel_box, [&](int64_t pixel, int64_t image, int64_t row, int64_t column) {
    const int64_t offset =
        image * image_pitch() + row * row_pitch() + column * columns_.pixel_pitch;
    pixel_offsets[pixel] = static_cast<int32_t>(offset * element_size_);
  });
}

template <class T>
void Patches::stage(const T* image, int64_t group, const Box& tap_box, const Box& pixel_box,
                    T* staged) const {
  const int64_t width = shape_.columns.input;
  const int64_t plane = shape_.image_pixels();
  const int64_t channels = shape_.groups * shape_.inputs;
  image += (pixel_box.first[0] * channels + group * shape_.inputs + tap_box.first[0]) * plane;

  for (int64_t i = 0; i < rows_.runs; ++i) {
    const int64_t top = shape_.rows.source(pixel_box.first[1], tap_box.first[1] + i);
    const Interval ys = kernels::steps_inside(top, rows_.step, rows_.length, shape_.rows.input);
    for (int64_t j = 0; j < columns_.runs; ++j, staged += run_pitch_ * element_size_) {
      const int64_t left = shape_.columns.source(pixel_box.first[2], tap_box.first[2] + j);
      const Interval xs = kernels::steps_inside(left, columns_.step, columns_.length, width);
      RowCopy copy{ys.end - ys.begin, xs.end - xs.begin, rows_.step * width, columns_.step,
                   columns_.length};
      if (copy.rows < rows_.length || copy.columns < columns_.length) {
        std::fill_n(staged, tap_box.sizes[0] * channel_pitch_ * element_size_, T(0));
      }
      if (copy.rows <= 0 || copy.columns <= 0) continue;

      const T* from =
          image + (top + ys.begin * rows_.step) * width + left + xs.begin * columns_.step;
      const int64_t corner = ys.begin * columns_.length + xs.begin;
      for (int64_t c = 0; c < tap_box.sizes[0]; ++c) {
        for (int64_t n = 0; n < pixel_box.sizes[0]; ++n) {
          const T* source = from + (n * channels + c) * plane;
          T* to = staged + (corner + c * channel_pitch_ + n * image_pitch()) * element_size_;
          if (lanes_ == Lanes::kGroups) {
            interleave_rows(copy, source, std::min(kLanes<T>, shape_.groups - group),
                            shape_.inputs * plane, to);
          } else {
            copy_rows(copy, source, to);
          }
        }
      }
    }
  }
}

template void Patches::stage(const float*, int64_t, const Box&, const Box&, float*) const;
template void Patches::stage(const double*, int64_t, const Box&, const Box&, double*) const;

}  // namespace spoolgrad::cpu
