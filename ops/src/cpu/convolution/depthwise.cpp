#include "ops/src/cpu/convolution/depthwise.h"

#include <algorithm>
#include <optional>
#include <span>

#include "core/src/parallel.h"
#include "core/src/per_thread.h"
#include "ops/src/cpu/convolution/blocks.h"

namespace spoolgrad::cpu::depthwise {
namespace {

using kernels::Convolution;
using kernels::Slide;

/// A register tile is one vector in each of this many rows.
constexpr int kRows = 8;
constexpr int kMaxStride = 2;
constexpr int64_t kBandSize = Patches::kMaxVolume;

/// How one axis of the result draws on the padded source. A stride of 2 makes the forward pass
/// `step` through the source. For the image it gives two `phases`: the even and the odd results,
/// each with its own taps.
struct Axis {
  Axis(const Slide& window, bool is_transposed)
      : slide(window),
        transposed(is_transposed),
        source(transposed ? slide.output : slide.input),
        result(transposed ? slide.input : slide.output),
        step(transposed ? 1 : slide.stride),
        phases(transposed ? slide.stride : 1),
        before(transposed ? (slide.reach() - 1) / phases : slide.padding) {}

  /// Where in the padded source a tap lies for the first result of a phase, if it serves that one.
  std::optional<int64_t> shift(int64_t phase, int64_t tap) const {
    if (!transposed) return before + slide.source(0, tap);
    const int64_t distance = phase - slide.source(0, tap);
    if (distance % phases != 0) return std::nullopt;
    return before + distance / phases;
  }

  /// How many results the first phase has.
  int64_t positions() const { return divide_up(result, phases); }
  /// How much of the padded source `count` results of each phase draw on.
  int64_t length_for(int64_t count) const {
    const int64_t reach =
        transposed ? before + (slide.padding + phases - 1) / phases + 1 : slide.reach();
    return (count - 1) * step + reach;
  }

  Slide slide;
  bool transposed;
  int64_t source, result, step, phases;
  int64_t before;  // the padding
};

template <int kHeight>
using Height = std::integral_constant<int, kHeight>;

/// Taps that lie one above the other, a result's row apart. A tile's rows then share their loads,
/// which are unaligned and cost more than the multiply-adds.
struct Stack {
  static constexpr int kMaxHeight = 3;

  /// Calls `body(height)` with a constant.
  template <class Body>
  [[gnu::always_inline]] void with_height(const Body& body) const {
    if (height == 3) return body(Height<3>());
    if (height == 2) return body(Height<2>());
    body(Height<1>());
  }

  int32_t offset;  // of the top one in the padded source
  uint8_t height;
  uint8_t taps[kMaxHeight];
};
static_assert(Patches::kMaxTaps <= 256);

/// Calls `body(row, level, pixels)` for each row of a tile and each tap of a stack.
template <int kHeight, class T, class Body>
[[gnu::always_inline]] inline void for_each_term(const T* top, int64_t row_step, const Body& body) {
#pragma GCC unroll 16
  for (int i = 0; i < kRows + kHeight - 1; ++i, top += row_step) {
    const Vec<T> pixels = in_register(Vec<T>::load(top));
#pragma GCC unroll 4
    for (int level = 0; level < kHeight; ++level) {
      if (i - level >= 0 && i - level < kRows) body(i - level, level, pixels);
    }
  }
}

/// A padded copy of a band of one plane, which is usually all of it. With a step of 2, a row holds
/// its even columns and then its odd ones.
template <class T>
class PaddedPlane {
 public:
  explicit PaddedPlane(const Convolution& shape)
      : rows(shape.rows, shape.computed == Convolution::kImage),
        columns(shape.columns, shape.computed == Convolution::kImage),
        run_(round_up(divide_up(std::max(columns.before + columns.source,
                                         columns.length_for(columns.positions())),
                                columns.step),
                      kLanes<T>)),
        pitch_(run_ * columns.step),
        band_(std::min(round_up(rows.positions(), kRows),
                       (kBandSize / pitch_ - rows.length_for(1)) / rows.step / kRows * kRows)) {}

  /// The rows of results in a band, for each phase: whole tiles, and none if they do not fit.
  int64_t band() const { return band_; }
  int64_t bands() const { return divide_up(rows.positions(), band_); }

  /// Clears the padding at the sides, which load() never writes, and sorts the taps by phase.
  void prepare() {
    data_ = detail::per_thread<BlockBuffers<T>>().staged;
    std::fill_n(data_, rows.length_for(band_) * pitch_, T(0));
    Stack* next = stacks_;
    for (int64_t phase = 0; phase < rows.phases * columns.phases; ++phase) {
      Stack* const first = next;
      for (int64_t i = 0; i < rows.slide.taps * columns.slide.taps; ++i) {
        // From the top down, which for the image is from the last tap on.
        const int64_t tap = rows.transposed ? rows.slide.taps * columns.slide.taps - 1 - i : i;
        const auto y = rows.shift(phase / columns.phases, tap / columns.slide.taps);
        const auto x = columns.shift(phase % columns.phases, tap % columns.slide.taps);
        if (!y || !x) continue;
        const auto offset = static_cast<int32_t>(*y * pitch_ + place_of(*x));
        Stack* const stack = std::find_if(first, next, [&](const Stack& s) {
          return s.height < Stack::kMaxHeight && s.offset + s.height * row_step() == offset;
        });
        if (stack == next) *next++ = {offset, 0, {}};
        stack->taps[stack->height++] = static_cast<uint8_t>(tap);
      }
      phases_[phase] = {first, next};
    }
  }

  /// Copies the band whose first result is in row `top` of each phase.
  [[gnu::noinline]] void load(const T* plane, int64_t top) {
    using V = Vec<T>;
    const int64_t width = columns.source;
    const int64_t pitch = pitch_;
    top_ = top;
    const int64_t length = rows.length_for(band_);
    const int64_t first = top * rows.step - rows.before;
    const kernels::Interval inside = kernels::steps_inside(first, 1, length, rows.source);
    if (bands() > 1) {
      std::fill(data_, data_ + inside.begin * pitch, T(0));
      std::fill(data_ + inside.end * pitch, data_ + length * pitch, T(0));
    }
    if (inside.begin >= inside.end) return;
    const T* const end = plane + (first + inside.end) * width;
    plane += (first + inside.begin) * width;
    T* row = data_ + inside.begin * pitch;
    if (columns.step == 1) {
      for (row += columns.before; plane < end; plane += width, row += pitch) {
        for (int64_t x = 0; x < width - kLanes<T>; x += kLanes<T>)
          V::load(plane + x).store(row + x);
        V::load(plane + width - kLanes<T>).store(row + width - kLanes<T>);
      }
      return;
    }
    const auto split = [](const T* from, T* even, T* odd) {
      const V low = V::load(from);
      const V high = V::load(from + kLanes<T>);
      every_other<0>(low, high).store(even);
      every_other<1>(low, high).store(odd);
    };
    const int64_t last = width - 2 * kLanes<T>;
    const int64_t places[] = {place_of(columns.before), place_of(columns.before + 1),
                              place_of(columns.before + last), place_of(columns.before + last + 1)};
    for (; plane < end; plane += width, row += pitch) {
      for (int64_t x = 0; 2 * x < last; x += kLanes<T>)
        split(plane + 2 * x, row + places[0] + x, row + places[1] + x);
      split(plane + last, row + places[2], row + places[3]);
    }
  }

  std::span<const Stack> stacks(int64_t row_phase, int64_t column_phase) const {
    return phases_[row_phase * columns.phases + column_phase];
  }
  /// What a tap's offset counts from, for this result of a phase.
  const T* at(int64_t row, int64_t column) const {
    return data_ + (row - top_) * row_step() + column;
  }
  int64_t row_step() const { return rows.step * pitch_; }

  const Axis rows, columns;

 private:
  int64_t place_of(int64_t column) const {
    return columns.step == 1 ? column : column % 2 * run_ + column / 2;
  }

  int64_t run_, pitch_, band_;
  int64_t top_ = 0;
  T* data_ = nullptr;
  Stack stacks_[Patches::kMaxTaps];
  std::span<const Stack> phases_[kMaxStride * kMaxStride];
};

template <class T>
[[gnu::always_inline]] inline void sum_taps(const PaddedPlane<T>& plane, const T* weight, T bias,
                                            int64_t row_phase, int64_t column_phase,
                                            const T* corner, Vec<T> (&sums)[kRows]) {
  const int64_t row_step = plane.row_step();
#pragma GCC unroll 8
  for (Vec<T>& sum : sums) sum = 0;
  for (const Stack& stack : plane.stacks(row_phase, column_phase)) {
    stack.with_height([&]<int kHeight>(Height<kHeight>) {
      Vec<T> factors[kHeight];
      for (int level = 0; level < kHeight; ++level) factors[level] = weight[stack.taps[level]];
      for_each_term<kHeight>(corner + stack.offset, row_step,
                             [&](int row, int level, Vec<T> pixels) {
                               sums[row] = fma(pixels, factors[level], sums[row]);
                             });
    });
  }
#pragma GCC unroll 8
  for (Vec<T>& sum : sums) sum += bias;
}

template <class T>
[[gnu::flatten, gnu::noinline]] void filter_plane(const PaddedPlane<T>& plane, const T* weight,
                                                  T bias, int64_t top, T* result) {
  const int64_t width = plane.columns.result;
  const int64_t pitch = plane.rows.phases * width;
  for (int64_t phase = 0; phase < plane.rows.phases; ++phase) {
    const int64_t rows = divide_up(plane.rows.result - phase, plane.rows.phases);
    for (int64_t y = top; y < std::min(rows, top + plane.band()); y += kRows) {
      for_overlapping(width, plane.columns.phases * kLanes<T>, [&](int64_t x) {
        T* const to = result + phase * width + y * pitch + x;
        Vec<T> first[kRows];
        if (plane.columns.phases == 1) {
          sum_taps(plane, weight, bias, phase, 0, plane.at(y, x), first);
#pragma GCC unroll 8
          for (int i = 0; i < kRows; ++i) {
            if (y + i < rows) first[i].store(to + i * pitch);
          }
          return;
        }
        Vec<T> second[kRows];
        sum_taps(plane, weight, bias, phase, x % 2, plane.at(y, x / 2), first);
        sum_taps(plane, weight, bias, phase, (x + 1) % 2, plane.at(y, (x + 1) / 2), second);
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) {
          if (y + i >= rows) break;
          interleave<0>(first[i], second[i]).store(to + i * pitch);
          interleave<1>(first[i], second[i]).store(to + i * pitch + kLanes<T>);
        }
      });
    }
  }
}

/// Adds the plane times the features to each tap's total, lane by lane.
template <class T>
[[gnu::flatten, gnu::noinline]] void add_products(const PaddedPlane<T>& plane, const T* features,
                                                  int64_t top, Vec<T>* totals) {
  using V = Vec<T>;
  static constexpr T kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const int64_t width = plane.columns.result;
  const int64_t row_step = plane.row_step();
  for (int64_t next = top; next < std::min(plane.rows.result, top + plane.band()); next += kRows) {
    const int64_t y = std::min(next, plane.rows.result - kRows);
    const int64_t first_new = next - y;
    for_overlapping(width, kLanes<T>, [&](int64_t x) {
      const auto is_new = V::load(kLaneNumbers) >= round_up(x, kLanes<T>) - x;
      V factors[kRows];
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) factors[i] = V::load(features + (y + i) * width + x);
      for (const Stack& stack : plane.stacks(0, 0)) {
        stack.with_height([&]<int kHeight>(Height<kHeight>) {
          V sums[kHeight];
#pragma GCC unroll 4
          for (V& sum : sums) sum = 0;
          const auto add = [&](int row, int level, V pixels) {
            sums[level] = fma(pixels, factors[row], sums[level]);
          };
          const auto add_new = [&](int row, int level, V pixels) {
            if (row >= first_new) add(row, level, pixels);
          };
          const T* const corner = plane.at(y, x) + stack.offset;
          first_new == 0 ? for_each_term<kHeight>(corner, row_step, add)
                         : for_each_term<kHeight>(corner, row_step, add_new);
#pragma GCC unroll 4
          for (int level = 0; level < kHeight; ++level)
            totals[stack.taps[level]] += where(is_new, sums[level], 0);
        });
      }
    });
  }
}

int64_t cost_of_planes(const Convolution& shape, int64_t planes) {
  return planes * (shape.image_pixels() + shape.feature_pixels() * shape.depth() / 4);
}

}  // namespace

template <class T>
bool suits(const Convolution& shape) {
  if (shape.inputs != 1 || shape.outputs != 1 || shape.depth() > Patches::kMaxTaps ||
      std::max(shape.rows.stride, shape.columns.stride) > kMaxStride) {
    return false;
  }
  // On small planes, lanes along the groups waste less than overlapping tiles.
  if (shape.computed == Convolution::kWeight && shape.groups >= kLanes<T> &&
      shape.image_pixels() < 32 * kLanes<T>) {
    return false;
  }
  const PaddedPlane<T> plane(shape);
  return plane.columns.source >= plane.columns.step * kLanes<T> &&
         plane.columns.result >= plane.columns.phases * kLanes<T> &&
         plane.rows.result >= plane.rows.phases * kRows && plane.band() > 0;
}

template <class T>
void filter(const Convolution& shape, const T* source, const T* weight, const T* bias, T* result) {
  const int64_t bands = PaddedPlane<T>(shape).bands();
  const auto filter_bands = [&](int64_t begin, int64_t end) {
    PaddedPlane<T> plane(shape);
    plane.prepare();
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t i = piece / bands;
      const int64_t top = piece % bands * plane.band();
      const int64_t channel = i % shape.groups;
      plane.load(source + i * plane.rows.source * plane.columns.source, top);
      filter_plane(plane, weight + channel * shape.depth(), bias != nullptr ? bias[channel] : 0,
                   top, result + i * plane.rows.result * plane.columns.result);
    }
  };
  detail::parallel_for(shape.batch * shape.groups * bands, cost_of_planes(shape, 1) / bands,
                       filter_bands);
}

template <class T>
int64_t count_slices(const Convolution& shape) {
  return std::min(shape.batch * PaddedPlane<T>(shape).bands(),
                  divide_up(kWantedPieces, shape.groups));
}

template <class T>
void weight_gradient(const Convolution& shape, const T* image, const T* features, T* weight,
                     T* scratch) {
  const int64_t bands = shape.batch * PaddedPlane<T>(shape).bands();
  const int64_t slices = count_slices<T>(shape);
  T* const weights = slices > 1 ? scratch : weight;
  const auto sum_slices = [&](int64_t begin, int64_t end) {
    PaddedPlane<T> plane(shape);
    plane.prepare();
    Vec<T> totals[Patches::kMaxTaps];
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t slice = piece / shape.groups;
      std::fill_n(totals, shape.depth(), 0);
      for (int64_t j = bands * slice / slices; j < bands * (slice + 1) / slices; ++j) {
        const int64_t i = j / plane.bands() * shape.groups + piece % shape.groups;
        const int64_t top = j % plane.bands() * plane.band();
        // The last tile may reach back into the band before.
        plane.load(image + i * shape.image_pixels(), std::min(top, shape.rows.output - kRows));
        add_products(plane, features + i * shape.feature_pixels(), top, totals);
      }
      std::transform(totals, totals + shape.depth(), weights + piece * shape.depth(),
                     horizontal_sum<T>);
    }
  };
  detail::parallel_for(slices * shape.groups, cost_of_planes(shape, shape.batch) / slices,
                       sum_slices);
  add_slices(shape, slices, scratch, weight);
}

#define SPOOLGRAD_INSTANTIATE(T)                                              \
  template bool suits<T>(const Convolution&);                                 \
  template int64_t count_slices<T>(const Convolution&);                       \
  template void filter(const Convolution&, const T*, const T*, const T*, T*); \
  template void weight_gradient(const Convolution&, const T*, const T*, T*, T*)
SPOOLGRAD_INSTANTIATE(float);
SPOOLGRAD_INSTANTIATE(double);
#undef SPOOLGRAD_INSTANTIATE

}  // namespace spoolgrad::cpu::depthwise
