#include <algorithm>

#include "core/src/per_thread.h"
#include "ops/src/cpu/convolution/blocks.h"
#include "ops/src/cpu/convolution/unfolded.h"
#include "ops/src/cpu/loop.h"

// The gradient of a convolution's weight: the unfolded image times the features.

namespace spoolgrad::cpu {
namespace {

using kernels::Convolution;

Lanes choose_lanes(const Convolution& shape) {
  return shape.outputs == 1 && shape.groups > 1 ? Lanes::kGroups : Lanes::kChannels;
}

/// One convolution, cut into pieces of work. Each gives a block of the weight of one slice.
template <class T>
class WeightGradient {
 public:
  WeightGradient(const Convolution& shape, int64_t slices, const T* image, const T* features,
                 T* weights)
      : by_groups_(choose_lanes(shape) == Lanes::kGroups),
        shape_(as_shared_out(shape, choose_lanes(shape))),
        patches_(shape, choose_lanes(shape), kLanes<T>),
        slices_(slices),
        block_(by_groups_ ? kLanes<T>
                          : channels_per_block<T>(shape.outputs,
                                                  slices * shape.groups * patches_.taps.count())),
        blocks_(divide_up(shape_.outputs, block_)),
        image_(image),
        features_(feature_planes(shape, features)),
        weights_{weights, shape.depth(), 1} {}

  int64_t pieces() const { return slices_ * shape_.groups * patches_.taps.count() * blocks_; }

  /// Each panel of outputs has sums of [tap, output].
  void compute(int64_t index) const {
    const int64_t first = index % blocks_ * block_;
    const int64_t count = std::min(block_, shape_.outputs - first);
    const Box taps = patches_.taps[index / blocks_ % patches_.taps.count()];
    index /= blocks_ * patches_.taps.count();
    const int64_t group = index % shape_.groups;
    const int64_t slice = index / shape_.groups;

    auto& buffers = detail::per_thread<BlockBuffers<T>>();
    const int64_t begin = patches_.pixels.count() * slice / slices_;
    const int64_t end = patches_.pixels.count() * (slice + 1) / slices_;
    for (int64_t i = begin; i < end; ++i) {
      const Box pixels = patches_.pixels[i];
      patches_.stage(image_, by_groups_ ? first : group, taps, pixels, buffers.staged);
      const Unfolded<T> unfolded{buffers.staged, taps.volume(), pixels.volume(),
                                 patches_.tap_offsets, patches_.pixel_offsets};
      for (int64_t j = 0; j < count; j += kTileColumns<T>) {
        const int64_t outputs = std::min<int64_t>(kTileColumns<T>, count - j);
        const Matrix<T> panel{buffers.panel, round_up(outputs, kLanes<T>), 1};
        const Matrix<T> sums{buffers.sums + j * taps.volume(), panel.row_stride, 1};
        pack_features(pixels, group * shape_.outputs + first + j, outputs, panel);
        (by_groups_ ? multiply_lanes<T> : multiply_panel<T>)(unfolded, panel.read_only(), sums,
                                                             i > begin);
        if (i + 1 < end) continue;
        place<T>(sums.transposed().read_only(), outputs, taps.volume(), nullptr,
                 weights_.from(index * shape_.outputs + first + j, taps.position));
      }
    }
  }

 private:
  /// Into a panel of [pixel, channel].
  void pack_features(const Box& pixels, int64_t first, int64_t channels, Matrix<T> panel) const {
    for_each_pixel_run(pixels, features_, first, pixels.sizes[1] * pixels.sizes[2], pixels.sizes[2],
                       [&](int64_t offset, Matrix<const T> from, int64_t count) {
                         pack(from.transposed(), count, channels, panel.from(offset, 0));
                       });
  }

  bool by_groups_;
  Convolution shape_;
  Patches patches_;
  int64_t slices_, block_, blocks_;
  const T* image_;
  Planes<const T> features_;
  Matrix<T> weights_;  // a row for each slice and channel
};

}  // namespace

template <class T>
int64_t count_slices(const Convolution& shape) {
  const Lanes lanes = choose_lanes(shape);
  const int64_t blocks = lanes == Lanes::kGroups
                             ? divide_up(shape.groups, kLanes<T>)
                             : shape.groups * divide_up(shape.outputs, kMaxChannels);
  return std::min(Patches::cut_pixels(shape, lanes, kLanes<T>).count(),
                  divide_up(kWantedPieces, blocks * Patches::cut_taps(shape).count()));
}

template <class T>
void weight_gradient(const Convolution& shape, const T* image, const T* features, T* weight,
                     T* scratch) {
  const int64_t slices = count_slices<T>(shape);
  const WeightGradient<T> gradient(shape, slices, image, features, slices > 1 ? scratch : weight);
  const int64_t pieces = gradient.pieces();
  parallel_for_each(pieces, cost_of_piece(shape, pieces), [&](int64_t i) { gradient.compute(i); });
  add_slices(shape, slices, scratch, weight);
}

template int64_t count_slices<float>(const Convolution&);
template int64_t count_slices<double>(const Convolution&);
template void weight_gradient(const Convolution&, const float*, const float*, float*, float*);
template void weight_gradient(const Convolution&, const double*, const double*, double*, double*);

}  // namespace spoolgrad::cpu
