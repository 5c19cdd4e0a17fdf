#include "ops/src/cpu/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/src/per_thread.h"
#include "ops/src/cpu/gemm/pack.h"
#include "ops/src/cpu/gemm/tile.h"

// Feeds the register tiles from the caches. A block of b is copied ("packed") into panels as wide
// as a tile, in the order in which they are read, and stays in the second-level cache. A strip of
// a, as high as a tile, stays in the first-level cache while it meets each panel in turn.

namespace spoolgrad::cpu {
namespace {

using detail::per_thread;

// Measured on cores with 32 KB and 1 MB of cache. Half or twice these costs a few percent.
constexpr int64_t kFirstCacheBytes = 32 * 1024;
constexpr int64_t kBlockBytes = 512 * 1024;
constexpr int64_t kSumsBytes = 128 * 1024;
constexpr int64_t kMaxDepth = 256;
constexpr int64_t kStreamedDepth = 16;
constexpr int64_t kDotDepth = 4096;
constexpr int64_t kBandBytes = 192;  // whole strips of any type, and whole cache lines

template <class T>
constexpr int64_t kSize = sizeof(T);
template <class T>
constexpr int64_t kBlockColumns = kBlockBytes / kMaxDepth / kSize<T>;
template <class T>
constexpr int64_t kBandRows = kBandBytes / kSize<T>;

/// Up to this many rows of a, packing b costs more than it saves. A tile that is several cache
/// lines wide loses little by reading rows that lie far apart.
template <class T>
constexpr int64_t kMaxRowsInPlace = packet::kBytes* kTileVectors<T> >= 256 ? 128 : 2 * kTileRows<T>;

/// Where a thread packs its operands, and keeps sums that cannot go straight to the result. The
/// pages that small products never touch cost nothing.
struct Workspace {
  alignas(64) std::byte panels[kBlockBytes];
  alignas(64) std::byte band[kMaxDepth * kBandBytes];
  alignas(64) std::byte sums[kSumsBytes];
};

template <class T>
bool is_one(T value) {
  return all(kernels::Lane<T>(value) == 1);
}

/// Packs a band of whole strips of a, each as [column, row]. To take one strip at a time from
/// contiguous columns would fetch each cache line several times.
template <class T>
void pack_band(Matrix<const T> a, int64_t strips, int64_t depth, T* band) {
  constexpr int64_t kRows = kTileRows<T>;
  for (int64_t p = 0; p < depth; ++p) {
    for (int64_t strip = 0; strip < strips; ++strip) {
      std::memcpy(band + (strip * depth + p) * kRows, a.at(0, p) + strip * kRows,
                  kRows * sizeof(T));
    }
  }
}

/// Packs the columns of b from `first` on, `at_once` rows at a time, into `panel(column)`.
template <class T, class Panel>
void pack_panels(const Product<T>& p, int64_t first, int64_t at_once, const Panel& panel) {
  for (int64_t top = 0; top < p.k; top += at_once) {
    const int64_t ahead = top + 2 * at_once;
    for (int64_t j = first; j < p.n; j += kTileColumns<T>) {
      const int64_t columns = std::min<int64_t>(kTileColumns<T>, p.n - j);
      for (int64_t i = ahead; i < std::min(ahead + at_once, p.k); ++i) {
        prefetch(p.b.at(i, j), columns);
      }
      pack(p.b.from(top, j), std::min(at_once, p.k - top), columns, panel(j).from(top, 0));
    }
  }
}

/// The whole strip of a that starts at `row`, from the band. The first strip of a band packs it,
/// and each prefetches a share of the next band.
template <class T>
Matrix<const T> packed_strip(const Product<T>& p, int64_t row) {
  constexpr int64_t kRows = kTileRows<T>;
  constexpr int64_t kBand = kBandRows<T>;
  static_assert(kBand % kRows == 0);
  T* const band = reinterpret_cast<T*>(per_thread<Workspace>().band);
  const int64_t in_band = row % kBand;
  if (in_band == 0) pack_band(p.a.from(row, 0), std::min(kBand, p.m - row) / kRows, p.k, band);
  if (const int64_t next = row - in_band + kBand; next < p.m) {
    for (int64_t q = in_band * p.k / kBand; q < (in_band + kRows) * p.k / kBand; ++q) {
      prefetch(p.a.at(next, q), std::min(kBand, p.m - next));
    }
  }
  return {band + in_band * p.k, 1, kRows};
}

/// A plain product whose b fits the workspace.
template <class T>
void multiply_block(const Product<T>& p) {
  constexpr int64_t kRows = kTileRows<T>;
  constexpr int64_t kColumns = kTileColumns<T>;

  // Tiles can read b where it lies if its rows are contiguous, and should if it is small or is
  // read only a few times. A ragged last panel is always packed, since they read whole vectors.
  const bool b_is_small = p.k * p.b.row_stride * kSize<T> <= kFirstCacheBytes;
  const bool read_in_place = p.b.column_stride == 1 && (b_is_small || p.m <= kMaxRowsInPlace<T>);
  const int64_t whole_columns = p.n % kLanes<T> == 0 ? p.n : p.n - p.n % kColumns;
  const int64_t first_packed = read_in_place ? whole_columns : 0;

  T* const panels =
      first_packed < p.n ? reinterpret_cast<T*>(per_thread<Workspace>().panels) : nullptr;
  const auto panel = [&](int64_t column) {
    const int64_t width = std::min(kColumns, round_up(p.n - column, kLanes<T>));
    return Matrix<T>{panels + column * round_up(p.k, kLanes<T>), width, 1};
  };
  // Memory delivers long runs far faster than short ones, so contiguous rows go a few at a time.
  const int64_t at_once =
      p.b.column_stride == 1 && !b_is_small ? 1024 / (kColumns * kSize<T>) : p.k;
  if (first_packed < p.n) pack_panels(p, first_packed, at_once, panel);

  // The elements of a strip that lie far apart would evict each other from the cache.
  const bool pack_strips = p.a.row_stride == 1 && p.n > kColumns &&
                           p.k * p.a.column_stride * kSize<T> > kFirstCacheBytes;
  Tile<T> tile{0, p.k, p.out, p.a, p.b, p.addend};
  for (int64_t i = 0; i < p.m; i += kRows) {
    const int64_t rows = std::min(kRows, p.m - i);
    tile.a = pack_strips && rows == kRows ? packed_strip(p, i) : p.a.from(i, 0);
    for (int64_t j = 0; j < p.n; j += kColumns) {
      tile.columns = std::min(kColumns, p.n - j);
      tile.out.data = p.out.at(i, 0) + j;
      tile.b = j < first_packed ? p.b.from(0, j) : panel(j).read_only();
      tile.addend.data = p.addend.at(i, j);
      multiply_tile<T>(rows, tile);
    }
  }
}

/// Each result as a dot product, for so few rows that packing b would cost more than the sums. The
/// columns of b are contiguous.
template <std::floating_point T>
void multiply_by_dots(const Product<T>& p) {
  static constexpr std::array kVersions = {multiply_dots<T, 1>, multiply_dots<T, 2>,
                                           multiply_dots<T, 3>};
  static_assert(kDotDepth * packet::kBytes <= kBlockBytes);
  for (int64_t first = 0; first < p.m; first += kLanes<T>) {
    const int64_t rows = std::min(kLanes<T>, p.m - first);
    Matrix<const T> a = p.a.from(first, 0);
    if (a.column_stride != 1) {
      const Matrix<T> packed{reinterpret_cast<T*>(per_thread<Workspace>().panels),
                             round_up(p.k, kLanes<T>), 1};
      pack(a, rows, p.k, packed);
      a = packed.read_only();
    }
    Tile<T> tile{0, p.k, p.out, a, p.b, p.addend};
    for (int64_t j = 0; j < p.n; j += kLanes<T>) {
      tile.columns = std::min(kLanes<T>, p.n - j);
      tile.b.data = p.b.at(0, j);
      for (int64_t i = 0; i < rows; i += kVersions.size()) {
        tile.out.data = p.out.at(first + i, 0) + j;
        tile.a.data = a.at(i, 0);
        tile.addend.data = p.addend.at(first + i, j);
        kVersions[std::min<int64_t>(kVersions.size(), rows - i) - 1](tile);
      }
    }
  }
}

/// A plain product whose k is at most the method's depth.
template <class T>
void multiply_layer(const Product<T>& p, const ProductMethod& method) {
  if constexpr (std::floating_point<T>) {
    if (method.by_dots) return multiply_by_dots(p);
  }
  if (p.n <= kBlockColumns<T>) return multiply_block(p);
  for (int64_t j = 0; j < p.n; j += kBlockColumns<T>) {
    multiply_block(p.block(0, j, p.m, std::min(kBlockColumns<T>, p.n - j)));
  }
}

/// Cuts k into layers. Summing each apart also keeps the rounding error of a long sum small.
template <class T>
void multiply_in_layers(const Product<T>& whole, const ProductMethod& method) {
  if (whole.k <= method.depth) return multiply_layer(whole, method);
  Product<T> layer = whole;
  for (int64_t first = 0; first < whole.k; first += method.depth) {
    layer.k = std::min<int64_t>(method.depth, whole.k - first);
    layer.a = whole.a.from(0, first);
    layer.b = whole.b.from(first, 0);
    multiply_layer(layer, method);
    layer.addend = whole.out.read_only();
  }
}

/// Completes a product whose sums are known.
template <class T>
void write_sums(const Product<T> p, const Matrix<const T> sums) {
  const bool adds = p.addend.data != nullptr;
  const bool scales = !is_one(p.alpha);
  const bool scales_addend = !is_one(p.beta);
  const auto finish = [&]<class V>(V sum, const auto& addend) {
    if (scales) sum = V(p.alpha) * sum;
    return adds ? sum + (scales_addend ? V(p.beta) * addend() : addend()) : sum;
  };
  if constexpr (std::floating_point<T>) {
    // `count` results from (i, j) on, along which the addend has a stride of 0 or 1.
    const auto put = [&](Vec<T> lanes, int64_t i, int64_t j, int64_t count, int64_t stride) {
      const auto addend = [&] {
        return stride == 0 ? Vec<T>(*p.addend.at(i, j)) : load_lanes(p.addend.at(i, j), count);
      };
      store_lanes(finish(lanes, addend), p.out.at(i, j), count);
    };
    if (p.out.column_stride == 1 && p.addend.column_stride <= 1) {
      for (int64_t i = 0; i < p.m; ++i) {
        for (int64_t j = 0; j < p.n; j += kLanes<T>) {
          put(load_lanes(sums.at(i, 0) + j, p.n - j), i, j, p.n - j, p.addend.column_stride);
        }
      }
      return;
    }
    if (p.out.row_stride == 1 && p.addend.row_stride <= 1) {
      return for_each_column(sums, p.m, p.n, [&](int64_t j, int64_t i, Vec<T> lanes) {
        put(lanes, i, j, p.m - i, p.addend.row_stride);
      });
    }
  }
  using Lane = kernels::Lane<T>;
  for (int64_t i = 0; i < p.m; ++i) {
    for (int64_t j = 0; j < p.n; ++j) {
      const auto addend = [&] { return Lane(*p.addend.at(i, j)); };
      *p.out.at(i, j) = finish(Lane(*sums.at(i, j)), addend).value();
    }
  }
}

/// For a result that tiles cannot write. It sums a block at a time in the workspace.
template <class T>
void multiply_through_sums(const Product<T>& p, const ProductMethod& method) {
  constexpr int64_t kCapacity = kSumsBytes / kSize<T>;
  const int64_t widest =
      kCapacity / std::clamp<int64_t>(p.m, 1, 256) / kTileColumns<T> * kTileColumns<T>;
  const int64_t width = std::min(round_up(p.n, kLanes<T>), widest);
  const int64_t height = kCapacity / std::max<int64_t>(width, 1);
  const Matrix<T> sums{reinterpret_cast<T*>(per_thread<Workspace>().sums), width, 1};
  for (int64_t i = 0; i < p.m; i += height) {
    for (int64_t j = 0; j < p.n; j += width) {
      const Product<T> block = p.block(i, j, std::min(height, p.m - i), std::min(width, p.n - j));
      multiply_in_layers<T>({block.m, block.n, p.k, sums, block.a, block.b}, method);
      write_sums(block, sums.read_only());
    }
  }
}

/// Whether tiles can write the result themselves.
template <class T>
bool is_plain(const Product<T>& p) {
  const bool plain_addend =
      p.addend.data == nullptr || (is_contiguous(p.n, p.addend.column_stride) && is_one(p.beta));
  return plain_addend && is_contiguous(p.n, p.out.column_stride) && is_one(p.alpha);
}

// Rough costs, in units of one vector multiply-add. They only have to rank the methods.
constexpr double kTransposeCost = 8;  // for each vector
constexpr double kElementCost = 3;    // of handling one element alone
constexpr double kFoldCost = 3;       // of summing the lanes of a vector, among many
constexpr double kDotStepCost = 1.3;  // as it waits for its loads
constexpr double kNegligibleCost = 150;

template <class T>
inline double cost_of_packing(Matrix<const T> from, int64_t rows, int64_t columns) {
  if (is_contiguous(columns, from.column_stride)) return 0;
  if (from.row_stride != 1) return kElementCost * rows * columns;
  return kTransposeCost * round_up(rows, kLanes<T>) * divide_up(columns, kLanes<T>);
}

struct Candidate {
  double cost;
  ProductMethod method;
};

/// The better of tiles and dots, for the product as it stands.
template <class T>
[[gnu::always_inline]] inline Candidate best_candidate(const Product<T>& p, bool transposed) {
  const bool plain = is_plain(p);
  const double writing = plain ? 0 : kNegligibleCost + cost_of_packing(p.out.read_only(), p.m, p.n);
  const double vectors = static_cast<double>(p.m) * divide_up(p.n, kLanes<T>);
  const double tiles = vectors * p.k + cost_of_packing(p.b, p.k, p.n) + writing;

  if (std::floating_point<T> && p.b.row_stride == 1) {
    const double each = kDotStepCost * divide_up(p.k, kLanes<T>) + kFoldCost;
    const double dots = each * p.m * round_up(p.n, 4) + cost_of_packing(p.a, p.m, p.k) + writing;
    if (dots < tiles) return {dots, {transposed, plain, true, kDotDepth}};
  }

  // One strip reads a large b once, from memory, and the processor prefetches only so many rows.
  if (p.m <= kTileRows<T> && p.n > 2 * kTileColumns<T> && p.b.column_stride == 1 &&
      static_cast<double>(p.k) * p.n * sizeof(T) > kBlockBytes) {
    return {tiles, {transposed, plain, false, kStreamedDepth}};
  }
  const int64_t layers = divide_up(p.k, kMaxDepth);
  const int64_t depth = layers > 1 ? round_up(divide_up(p.k, layers), kLanes<T>) : kMaxDepth;
  return {tiles, {transposed, plain, false, static_cast<int>(depth)}};
}

}  // namespace

template <class T>
ProductMethod choose_method(const Product<T>& product) {
  const Candidate upright = best_candidate(product, false);
  const double lower_bound = static_cast<double>(product.m) * product.n * product.k / kLanes<T>;
  if (upright.cost < lower_bound + kNegligibleCost) return upright.method;
  const Candidate transposed = best_candidate(product.transposed(), true);
  if (transposed.cost < upright.cost) return transposed.method;
  return upright.method;
}

template <class T>
void multiply(const Product<T>& product, const ProductMethod& method) {
  const auto compute = method.plain ? multiply_in_layers<T> : multiply_through_sums<T>;
  method.transposed ? compute(product.transposed(), method) : compute(product, method);
}

#define SPOOLGRAD_INSTANTIATE(T)                           \
  template ProductMethod choose_method(const Product<T>&); \
  template void multiply(const Product<T>&, const ProductMethod&)
SPOOLGRAD_INSTANTIATE(float);
SPOOLGRAD_INSTANTIATE(double);
SPOOLGRAD_INSTANTIATE(int32_t);
SPOOLGRAD_INSTANTIATE(int64_t);
SPOOLGRAD_INSTANTIATE(kernels::Complex<float>);
SPOOLGRAD_INSTANTIATE(kernels::Complex<double>);
#undef SPOOLGRAD_INSTANTIATE

}  // namespace spoolgrad::cpu
