#include "ops/src/cpu/convolution/winograd_transforms.h"

#include <iterator>

#include "ops/src/cpu/gemm/pack.h"

namespace spoolgrad::cpu::winograd {
namespace {

// Each matrix has a row for each point. With I, W and F for the three,
//
//   features = Fᵀ (I image · W weight)      and      ∇weight = Wᵀ (I image · F ∇features).

struct ThreeTaps {
  static constexpr int64_t kStride = 1;
  static constexpr float kImage[4][4] = {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}};
  static constexpr float kWeight[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  static constexpr float kFeatures[4][2] = {{1, 0}, {1, 1}, {1, -1}, {0, -1}};
};

// With a stride of 2, the even taps meet only even pixels, and the odd taps odd ones. Two taps give
// two outputs from three products: y0 = (d0 - d1) g0 + m and y1 = (d2 - d1) g1 + m, where
// m = d1 (g0 + g1).

struct ThreeTapsStrided {
  static constexpr int64_t kStride = 2;
  static constexpr float kImage[5][5] = {
      {1, 0, -1, 0, 0}, {0, 0, 1, 0, 0}, {0, 0, -1, 0, 1}, {0, 1, 0, 0, 0}, {0, 0, 0, 1, 0}};
  static constexpr float kWeight[5][3] = {{1, 0, 0}, {1, 0, 1}, {0, 0, 1}, {0, 1, 0}, {0, 1, 0}};
  static constexpr float kFeatures[5][2] = {{1, 0}, {1, 1}, {0, 1}, {1, 0}, {0, 1}};
};

struct FourTapsStrided {
  static constexpr int64_t kStride = 2;
  static constexpr float kImage[6][6] = {{1, 0, -1, 0, 0, 0}, {0, 0, 1, 0, 0, 0},
                                         {0, 0, -1, 0, 1, 0}, {0, 1, 0, -1, 0, 0},
                                         {0, 0, 0, 1, 0, 0},  {0, 0, 0, -1, 0, 1}};
  static constexpr float kWeight[6][4] = {{1, 0, 0, 0}, {1, 0, 1, 0}, {0, 0, 1, 0},
                                          {0, 1, 0, 0}, {0, 1, 0, 1}, {0, 0, 0, 1}};
  static constexpr float kFeatures[6][2] = {{1, 0}, {1, 1}, {0, 1}, {1, 0}, {1, 1}, {0, 1}};
};

// Transposed, and with an odd padding, the even taps give the odd outputs, and the odd taps the
// even ones. So a tile has four outputs along a side.

struct ThreeTapsTransposed {
  static constexpr int64_t kStride = 2;
  static constexpr float kImage[5][3] = {{1, -1, 0}, {0, 1, 0}, {0, -1, 1}, {1, 0, 0}, {0, 1, 0}};
  static constexpr float kWeight[5][3] = {{0, 0, 1}, {1, 0, 1}, {1, 0, 0}, {0, 1, 0}, {0, 1, 0}};
  static constexpr float kFeatures[5][4] = {
      {0, 1, 0, 0}, {0, 1, 0, 1}, {0, 0, 0, 1}, {1, 0, 0, 0}, {0, 0, 1, 0}};
};

struct FourTapsTransposed {
  static constexpr int64_t kStride = 2;
  static constexpr float kImage[6][4] = {{0, 1, -1, 0}, {0, 0, 1, 0}, {0, 0, -1, 1},
                                         {1, -1, 0, 0}, {0, 1, 0, 0}, {0, -1, 1, 0}};
  static constexpr float kWeight[6][4] = {{0, 0, 1, 0}, {1, 0, 1, 0}, {1, 0, 0, 0},
                                          {0, 0, 0, 1}, {0, 1, 0, 1}, {0, 1, 0, 0}};
  static constexpr float kFeatures[6][4] = {{0, 1, 0, 0}, {0, 1, 0, 1}, {0, 0, 0, 1},
                                            {1, 0, 0, 0}, {1, 0, 1, 0}, {0, 0, 1, 0}};
};

/// One of those matrices, or its transpose.
template <const auto& kMatrix, bool kTransposed = false>
struct Factors {
  static constexpr int kRows = kTransposed ? std::size(kMatrix[0]) : std::size(kMatrix);
  static constexpr int kColumns = kTransposed ? std::size(kMatrix) : std::size(kMatrix[0]);

  /// The compiler unrolls this, and leaves only the additions.
  [[gnu::always_inline]] static Vec<float> row_times(int row, const Vec<float> (&x)[kColumns]) {
    Vec<float> sum = -0.0F;  // adding to it changes nothing, not even a -0
#pragma GCC unroll 8
    for (int i = 0; i < kColumns; ++i) {
      const float factor = kTransposed ? kMatrix[i][row] : kMatrix[row][i];
      if (factor == 1) {
        sum += x[i];
      } else if (factor == -1) {
        sum -= x[i];
      } else if (factor != 0) {
        sum = fma(x[i], factor, sum);
      }
    }
    return sum;
  }
};

/// to = M from Mᵀ, or to += that.
template <class M, bool kAdds = false>
void transform(const Squares& from, const Squares& to, int64_t count, int64_t channels) {
  using V = Vec<float>;
  // Copies, because the compiler must assume that each store changes the arguments.
  const Squares in = from;
  const Squares out = to;
  // One loop, since there may be only a vector or two of channels.
  for (int64_t square = 0, channel = 0; square < count;) {
    V columns[M::kRows][M::kColumns];
    const float* source = in.corner(square) + channel;
#pragma GCC unroll 8
    for (int i = 0; i < M::kColumns; ++i, source += in.row_stride) {
      V row[M::kColumns];
#pragma GCC unroll 8
      for (int j = 0; j < M::kColumns; ++j)
        row[j] = in_register(V::load(source + j * in.column_stride));
#pragma GCC unroll 8
      for (int j = 0; j < M::kRows; ++j) columns[j][i] = M::row_times(j, row);
    }
    float* target = out.corner(square) + channel;
#pragma GCC unroll 8
    for (int j = 0; j < M::kRows; ++j, target += out.column_stride) {
#pragma GCC unroll 8
      for (int i = 0; i < M::kRows; ++i) {
        float* const element = target + i * out.row_stride;
        const V result = M::row_times(i, columns[j]);
        (kAdds ? result + V::load(element) : result).store(element);
      }
    }
    channel += V::kLanes;
    if (channel == channels) {
      channel = 0;
      ++square;
    }
  }
}

template <class Matrices, bool kTransposed = false>
constexpr Algorithm algorithm_of() {
  Algorithm algorithm{.taps = std::size(Matrices::kWeight[0]),
                      .stride = Matrices::kStride,
                      .transposed = kTransposed,
                      .tile_side = std::size(Matrices::kFeatures[0]),
                      .span = std::size(Matrices::kImage[0]),
                      .side = std::size(Matrices::kWeight),
                      .from_image = transform<Factors<Matrices::kImage>>,
                      .from_weight = transform<Factors<Matrices::kWeight>>,
                      .to_features = transform<Factors<Matrices::kFeatures, true>>,
                      .add_to_features = transform<Factors<Matrices::kFeatures, true>, true>};
  if constexpr (!kTransposed) {
    algorithm.from_features = transform<Factors<Matrices::kFeatures>>;
    algorithm.to_weight = transform<Factors<Matrices::kWeight, true>>;
  }
  return algorithm;
}

constexpr Algorithm kAlgorithms[] = {
    algorithm_of<ThreeTaps>(), algorithm_of<ThreeTapsStrided>(), algorithm_of<FourTapsStrided>(),
    algorithm_of<ThreeTapsTransposed, true>(), algorithm_of<FourTapsTransposed, true>()};

/// In units of one vector multiply-add. The factors are measured, and only have to rank the two.
bool pays(const Algorithm& algorithm, const kernels::Convolution& shape) {
  const double inputs = divide_up(shape.inputs, kLanes<float>);
  // A register tile of one vector's width waits for each multiply-add, as long as for two.
  const double outputs = std::max<int64_t>(divide_up(shape.outputs, kLanes<float>), 2);
  const double products = outputs * shape.inputs;
  const double tiles = static_cast<double>(shape.batch) * algorithm.tiles_along(shape.rows) *
                       algorithm.tiles_along(shape.columns);
  const double by_tiles =
      algorithm.points() * (tiles * (products + 3 * (inputs + outputs)) + 8 * products);

  // With few outputs, the direct kernel lays its lanes along the pixels.
  const double terms = std::min(outputs, 1.5 * shape.outputs / kLanes<float>) * shape.depth() *
                       shape.batch * shape.feature_pixels();
  // Transposed, it meets a quarter of the taps, but goes through the image four times.
  return by_tiles < (algorithm.transposed ? 0.36 * terms : terms);
}

}  // namespace

const Algorithm* Algorithm::choose(const kernels::Convolution& shape, bool transposed) {
  // Who asks for float64 wants its accuracy.
  if (shape.dtype != kFloat32) return nullptr;
  for (const Algorithm& algorithm : kAlgorithms) {
    const auto fits = [&](const kernels::Slide& slide) {
      return slide.taps == algorithm.taps && slide.stride == algorithm.stride &&
             slide.dilation == 1 && (!transposed || slide.padding % 2 == 1);
    };
    if (algorithm.transposed != transposed || !fits(shape.rows) || !fits(shape.columns)) continue;
    return pays(algorithm, shape) ? &algorithm : nullptr;
  }
  return nullptr;
}

}  // namespace spoolgrad::cpu::winograd
