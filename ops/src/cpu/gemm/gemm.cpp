#include "ops/src/cpu/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/src/dtypes.h"
#include "core/src/per_thread.h"
#include "ops/src/cpu/gemm/complex.h"
#include "ops/src/cpu/gemm/pack.h"
#include "ops/src/cpu/gemm/tile.h"

// Feeds the register tiles from the caches. A block of b is copied ("packed") into panels as wide
// as a tile, in the order in which they are read, and stays in the second-level cache. A strip of
// a, as high as a tile, stays in the first-level cache while it meets each panel in turn.
//
// T is the type of the sums, and F that of the factors. They differ only for 16-bit floats.

namespace spoolgrad::cpu {
namespace {

using detail::per_thread;

// A block takes half of the second-level cache, which is 1 MB or more on cores with AVX-512 and
// often 512 KB on others. Half or twice any of these sizes costs a few percent.
constexpr int64_t kFirstCacheBytes = 32 * 1024;
constexpr int64_t kBlockBytes = (packet::kBytes == 64 ? 512 : 256) * 1024;
constexpr int64_t kSumsBytes = 512 * 1024;
constexpr int64_t kSumsRows = 512;
constexpr int64_t kMaxDepth = 256;
constexpr int64_t kDotDepth = 4096;
constexpr int64_t kBandRows = 48;  // whole strips, and whole vectors

/// A tile of one vector's width needs this many sums to keep the multiply-adds busy.
constexpr int kNarrowRows = 8;

/// Fewer rows at once stream faster, but each layer rounds the sums. In 16 bits that never shows.
template <class F>
constexpr int kStreamedDepth = SixteenBitFloat<F> ? 8 : 16;

template <class T>
constexpr int64_t kSize = sizeof(T);
template <class T>
constexpr int64_t kBlockColumns = kBlockBytes / kMaxDepth / kSize<T>;

/// Up to this many rows of a, packing b costs more than it saves. A tile that is several cache
/// lines wide loses little by reading rows that lie far apart.
template <class T>
constexpr int64_t kMaxRowsInPlace = packet::kBytes* kTileVectors<T> >= 256 ? 128 : 2 * kTileRows<T>;

/// Where a thread packs its operands, and keeps sums that cannot go straight to the result. The
/// pages that small products never touch cost nothing.
struct Workspace {
  alignas(64) std::byte panels[kBlockBytes];
  alignas(64) std::byte band[kMaxDepth * kBandRows * sizeof(float)];
  alignas(64) std::byte sums[kSumsBytes];
};

template <class T>
bool is_one(T value) {
  return all(kernels::Lane<T>(value) == 1);
}

/// Packs the columns of b from `first` on into `panel(column)`.
template <class T, class F, class Panel>
void pack_panels(const Product<T, F>& p, int64_t first, const Panel& panel) {
  // Memory delivers long runs far faster than short ones, so contiguous rows go a few at a time.
  const bool by_rows = p.b.column_stride == 1 && p.k * p.b.row_stride * kSize<F> > kFirstCacheBytes;
  const int64_t at_once = by_rows ? 1024 / (kTileColumns<T> * kSize<T>) : p.k;
  for (int64_t top = 0; first < p.n && top < p.k; top += at_once) {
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

/// A tile's side job: packs a run of kCount elements at each step. It also prefetches the next
/// cache line, which later tiles will pack.
template <class T, int kCount>
struct PackRuns {
  void operator()(int64_t step) const {
    const T* run = from + step * stride;
    prefetch(run + std::max<int64_t>(kCount, 64 / kSize<T>), kCount);
    std::memcpy(to + step * kCount, run, kCount * sizeof(T));
  }
  const T* from;
  int64_t stride;
  T* to;
};

/// The strip of a that starts at `row`. In 16 bits, the first strip of a band widens the band.
template <class T, class F>
Matrix<const T> strip(const Product<T, F>& p, int64_t row) {
  if constexpr (SixteenBitFloat<F>) {
    const Matrix<T> band{reinterpret_cast<T*>(per_thread<Workspace>().band),
                         round_up(p.k, kLanes<T>), 1};
    const int64_t in_band = row % kBandRows;
    if (in_band == 0) pack(p.a.from(row, 0), std::min(kBandRows, p.m - row), p.k, band);
    return band.from(in_band, 0).read_only();
  } else {
    return p.a.from(row, 0);
  }
}

/// The height of that strip. At the end, two middling strips are faster than a full and a thin one.
template <class T, class F>
int64_t strip_rows(const Product<T, F>& p, int64_t row) {
  const int64_t left = p.m - row;
  const bool halves = std::floating_point<F> && left > kTileRows<T> && left <= kTileRows<T> + 2;
  return halves ? left / 2 : std::min<int64_t>(kTileRows<T>, left);
}

/// Whether the elements of a strip lie so far apart that they would evict each other from the
/// cache.
template <class T, class F>
bool should_pack_strips(const Product<T, F>& p) {
  return p.a.row_stride == 1 && p.m >= kTileRows<T> && p.n > kTileColumns<T> &&
         p.k * p.a.column_stride * kSize<F> > kFirstCacheBytes;
}

/// Computes the first `columns` columns, with tiles that read the contiguous rows of `b`.
template <class T, class F>
void multiply_in_place(const Product<T, F>& p, const F* b, int64_t b_stride, int64_t columns) {
  const Matrix<const F> rows_of_b{b, b_stride, 1};
  Tile<T, Matrix<const T>, Matrix<const F>> tile{columns, p.k, p.out, {}, rows_of_b, p.addend};
  int64_t i = 0;
  if constexpr (std::floating_point<F>) {
    for (; columns <= kLanes<T> && i + kNarrowRows <= p.m; i += kNarrowRows) {
      tile.out.data = p.out.at(i, 0);
      tile.a = p.a.from(i, 0);
      tile.addend.data = p.addend.at(i, 0);
      multiply_tile<T, kNarrowRows, 1>(tile);
    }
  }
  for (int64_t rows = 0; i < p.m; i += rows) {
    rows = strip_rows(p, i);
    tile.a = strip(p, i);
    for (int64_t j = 0; j < columns; j += kTileColumns<T>) {
      tile.columns = std::min<int64_t>(kTileColumns<T>, columns - j);
      tile.out.data = p.out.at(i, 0) + j;
      tile.b.data = b + j;
      tile.addend.data = p.addend.at(i, j);
      multiply_tile<T>(rows, tile);
    }
  }
}

/// Computes the columns from `first` on, with b packed. Where it can, the first tile that needs a
/// panel or a strip packs it on the way.
template <class T, class F>
void multiply_packed(const Product<T, F>& p, int64_t first) {
  constexpr int kRows = kTileRows<T>;
  constexpr int64_t kColumns = kTileColumns<T>;
  auto& workspace = per_thread<Workspace>();
  const auto panel = [&](int64_t column) {
    const int64_t width = std::min(kColumns, round_up(p.n - column, kLanes<T>));
    return Matrix<T>{reinterpret_cast<T*>(workspace.panels) + column * round_up(p.k, kLanes<T>),
                     width, 1};
  };
  const bool tiles_pack = !SixteenBitFloat<F> && p.b.column_stride == 1 && p.m >= kRows;
  const int64_t packed_by_tiles = tiles_pack ? p.n - p.n % kColumns : first;
  pack_panels(p, packed_by_tiles, panel);

  const bool packs_strips = should_pack_strips(p);
  Tile<T> tile{0, p.k, p.out, {}, {}, p.addend};
  for (int64_t i = 0, rows = 0; i < p.m; i += rows) {
    rows = i == 0 && tiles_pack ? kRows : strip_rows(p, i);
    tile.a = strip(p, i);
    for (int64_t j = first; j < p.n; j += kColumns) {
      tile.columns = std::min(kColumns, p.n - j);
      tile.out.data = p.out.at(i, 0) + j;
      tile.b = panel(j).read_only();
      tile.addend.data = p.addend.at(i, j);
      if constexpr (!SixteenBitFloat<F>) {
        if (i == 0 && j < packed_by_tiles) {
          tile.b = p.b.from(0, j);
          multiply_tile<T, kRows, kTileVectors<T>>(
              tile, PackRuns<T, kColumns>{tile.b.data, tile.b.row_stride, panel(j).data});
          continue;
        }
        if (j == 0 && packs_strips && rows == kRows) {
          T* const packed = reinterpret_cast<T*>(workspace.band);
          multiply_tile<T, kRows, kTileVectors<T>>(
              tile, PackRuns<T, kRows>{tile.a.data, tile.a.column_stride, packed});
          tile.a = {packed, 1, kRows};
          continue;
        }
        // Each of the first tiles prefetches a row of the next strip.
        const int64_t ahead = i + kRows + j / kColumns;
        if (j < kRows * kColumns && ahead < p.m && p.a.column_stride == 1)
          prefetch(p.a.at(ahead, 0), p.k);
      }
      multiply_tile<T>(rows, tile);
    }
  }
}

/// Packs all of a small b as one matrix. Panels and prefetches would cost more than they save.
template <class T>
[[gnu::flatten]] void multiply_small(const Product<T>& p) {
  const Matrix<T> packed{reinterpret_cast<T*>(per_thread<Workspace>().panels),
                         round_up(p.n, kLanes<T>), 1};
  pack(p.b, p.k, p.n, packed);
  multiply_in_place(p, packed.data, packed.row_stride, p.n);
}

/// How many columns of b to read where they lie. Tiles can if the rows are contiguous, and should
/// if the operands are small or b is read only a few times. They read whole vectors, so a ragged
/// end is packed.
template <class T, class F>
int64_t columns_in_place(const Product<T, F>& p) {
  if (p.b.column_stride != 1) return 0;
  const int64_t full_panels = p.n - p.n % kTileColumns<T>;
  if (SixteenBitFloat<F>) return p.m <= 2 * kTileRows<T> ? full_panels : 0;  // each read widens
  if (should_pack_strips(p)) return 0;
  const bool is_ragged = p.n % kLanes<T> != 0;
  if (p.m <= kMaxRowsInPlace<T>) return is_ragged ? full_panels : p.n;
  // A tall a with long rows gains from the prefetches of multiply_packed.
  const bool is_small =
      p.k * p.b.row_stride * kSize<T> <= kFirstCacheBytes && std::min(p.m, p.k) < 128;
  return is_small && !is_ragged ? p.n : 0;
}

/// A plain product whose b fits the workspace.
template <class T, class F>
void multiply_block(const Product<T, F>& p) {
  const int64_t in_place = columns_in_place(p);
  if constexpr (std::floating_point<F>) {
    const bool is_small = p.k * round_up(p.n, kLanes<T>) * kSize<T> <= kFirstCacheBytes / 2 &&
                          std::min(p.m, p.k) <= 128;
    if (in_place == 0 && is_small && !should_pack_strips(p)) return multiply_small(p);
  }
  if (in_place > 0) multiply_in_place(p, p.b.data, p.b.row_stride, in_place);
  if (in_place < p.n) multiply_packed(p, in_place);
}

/// Each result as a dot product, for so few rows that packing b would cost more than the sums. The
/// columns of b are contiguous.
template <std::floating_point T, class F>
void multiply_by_dots(const Product<T, F>& p) {
  static constexpr std::array kVersions = {multiply_dots<T, 1, F>, multiply_dots<T, 2, F>,
                                           multiply_dots<T, 3, F>};
  static_assert(kDotDepth * packet::kBytes <= kBlockBytes);
  for (int64_t first = 0; first < p.m; first += kLanes<T>) {
    const int64_t rows = std::min(kLanes<T>, p.m - first);
    Matrix<const T> a;
    if constexpr (!SixteenBitFloat<F>) a = p.a.from(first, 0);
    if (a.column_stride != 1) {
      const Matrix<T> packed{reinterpret_cast<T*>(per_thread<Workspace>().panels),
                             round_up(p.k, kLanes<T>), 1};
      pack(p.a.from(first, 0), rows, p.k, packed);
      a = packed.read_only();
    }
    Tile<T, Matrix<const T>, Matrix<const F>> tile{0, p.k, p.out, a, p.b, p.addend};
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

template <class T>
void multiply_by_dots(const Product<kernels::Complex<T>>& p) {
  static_assert(4 * kDotDepth * sizeof(T) <= kBlockBytes);
  multiply_by_complex_dots(p, reinterpret_cast<T*>(per_thread<Workspace>().panels));
}

/// A plain product whose k is at most the method's depth.
template <class T, class F>
void multiply_layer(const Product<T, F>& p, const ProductMethod& method) {
  if constexpr (!std::integral<T>) {
    if (method.by_dots) return multiply_by_dots(p);
  }
  if (p.n <= kBlockColumns<T>) return multiply_block(p);
  for (int64_t j = 0; j < p.n; j += kBlockColumns<T>) {
    multiply_block(p.block(0, j, p.m, std::min(kBlockColumns<T>, p.n - j)));
  }
}

/// Cuts k into layers. Summing each apart also keeps the rounding error of a long sum small.
template <class T, class F>
void multiply_in_layers(const Product<T, F>& whole, const ProductMethod& method) {
  if (whole.k <= method.depth) return multiply_layer(whole, method);
  Product<T, F> layer = whole;
  for (int64_t first = 0; first < whole.k; first += method.depth) {
    layer.k = std::min<int64_t>(method.depth, whole.k - first);
    layer.a = whole.a.from(0, first);
    layer.b = whole.b.from(first, 0);
    multiply_layer(layer, method);
    layer.addend = whole.out.read_only();
  }
}

/// For a result that tiles cannot write. It sums a block at a time in the workspace.
template <class T, class F>
void multiply_through_sums(const Product<T, F>& p, const ProductMethod& method) {
  using W = Wide<T>;
  // Few rows take wider blocks, but leave room in the cache for the b that streams past them.
  const int64_t widest = kSumsBytes / kSize<W> / std::clamp<int64_t>(4 * p.m, 1, kSumsRows);
  const int64_t width = std::min(round_up(p.n, kLanes<W>), widest - widest % kTileColumns<W>);
  const Matrix<W> sums{reinterpret_cast<W*>(per_thread<Workspace>().sums), width, 1};
  for (int64_t i = 0; i < p.m; i += kSumsRows) {
    for (int64_t j = 0; j < p.n; j += width) {
      const auto [m, n, k, out, a, b, addend, alpha, beta] =
          p.block(i, j, std::min(kSumsRows, p.m - i), std::min(width, p.n - j));
      multiply_in_layers<W, F>({m, n, k, sums, a, b}, method);
      write_sums<T>({m, n, k, out, {}, {}, addend, alpha, beta}, sums.read_only());
    }
  }
}

/// Whether tiles can write the result themselves.
template <class T, class F>
bool is_plain(const Product<T, F>& p) {
  if (SixteenBitFloat<T>) return false;
  const bool plain_addend =
      p.addend.data == nullptr || (is_contiguous(p.n, p.addend.column_stride) && is_one(p.beta));
  return plain_addend && is_contiguous(p.n, p.out.column_stride) && is_one(p.alpha);
}

// Rough costs, in units of one vector multiply-add. They only have to rank the methods.
constexpr double kTransposeCost = 6;  // for each vector
constexpr double kWideningCost = 4;   // for each vector of a
constexpr double kElementCost = 3;    // of handling one element alone
constexpr double kFoldCost = 3;       // of summing the lanes of a vector, among many
constexpr double kDotStepCost = 1.3;  // as it waits for its loads
constexpr double kNarrowStepCost =
    1.4;  // in a tile of one vector's width, as it waits for the last
constexpr double kNegligibleCost = 150;

template <class T>
inline double cost_of_packing(Matrix<const T> from, int64_t rows, int64_t columns) {
  if (is_contiguous(columns, from.column_stride)) return 0;
  if (from.row_stride != 1) return kElementCost * rows * columns;
  return kTransposeCost * round_up(rows, kLanes<Wide<T>>) * divide_up(columns, kLanes<Wide<T>>);
}

struct Candidate {
  double cost;
  ProductMethod method;
};

/// The better of tiles and dots, for the product as it stands.
template <class Result, class F>
[[gnu::always_inline]] inline Candidate best_candidate(const Product<Result, F>& p,
                                                       bool transposed) {
  using T = Wide<F>;
  const bool plain = is_plain(p);
  const double writing = plain ? 0 : kNegligibleCost + cost_of_packing(p.out.read_only(), p.m, p.n);
  const double vectors = static_cast<double>(p.m) * divide_up(p.n, kLanes<T>);
  double tiles = (p.n <= kLanes<T> ? kNarrowStepCost : 1) * vectors * p.k +
                 cost_of_packing(p.b, p.k, p.n) + writing;
  if (SixteenBitFloat<F>) {
    tiles += kWideningCost * p.m * divide_up(p.k, kLanes<T>) + cost_of_packing(p.a, p.m, p.k);
  }

  if (!std::integral<T> && p.b.row_stride == 1) {
    const double each = kDotStepCost * divide_up(p.k, kLanes<T>) + kFoldCost;
    const double dots = each * p.m * round_up(p.n, 4) + cost_of_packing(p.a, p.m, p.k) + writing;
    if (dots < tiles) return {dots, {transposed, plain, true, kDotDepth}};
  }

  // One strip reads a large b once, from memory, and the processor prefetches only so many rows.
  if (p.m <= kTileRows<T> && p.n > 2 * kTileColumns<T> && p.b.column_stride == 1 &&
      static_cast<double>(p.k) * p.n * sizeof(F) > kBlockBytes) {
    return {tiles, {transposed, plain, false, kStreamedDepth<F>}};
  }
  const int64_t layers = divide_up(p.k, kMaxDepth);
  const int64_t depth = layers > 1 ? round_up(divide_up(p.k, layers), kLanes<T>) : kMaxDepth;
  return {tiles, {transposed, plain, false, static_cast<int>(depth)}};
}

}  // namespace

template <class T>
[[gnu::noinline]] void write_sums(const Product<T>& product, const Matrix<const Wide<T>> sums) {
  using W = Wide<T>;
  const Product<T> p = product;  // a copy, which no store can change
  const bool adds = p.addend.data != nullptr;
  const bool scales = !is_one(p.alpha);
  const bool scales_addend = !is_one(p.beta);
  const auto finish = [&]<class V>(V sum, const auto& addend) {
    if (scales) sum = V(p.alpha) * sum;
    return adds ? sum + (scales_addend ? V(p.beta) * addend() : addend()) : sum;
  };
  if constexpr (std::floating_point<W>) {
    // `count` results from (i, j) on, along which the addend has a stride of 0 or 1.
    const auto put = [&](Vec<W> lanes, int64_t i, int64_t j, int64_t count, int64_t stride) {
      const auto addend = [&] {
        return stride == 0 ? Vec<W>(detail::convert<W>(*p.addend.at(i, j)))
                           : load_lanes(p.addend.at(i, j), count);
      };
      store_lanes(finish(lanes, addend), p.out.at(i, j), count);
    };
    if (p.out.column_stride == 1 && p.addend.column_stride <= 1) {
      // Sums that only need rounding get a loop with no choices in it.
      const int64_t rounded = SixteenBitFloat<T> && !adds && !scales ? p.n - p.n % kLanes<W> : 0;
      for (int64_t i = 0; i < p.m; ++i) {
        for (int64_t j = 0; j < rounded; j += kLanes<W>) {
          store_lanes(load_vector(sums.at(i, 0) + j), p.out.at(i, 0) + j, kLanes<W>);
        }
        for (int64_t j = rounded; j < p.n; j += kLanes<W>) {
          put(load_lanes(sums.at(i, 0) + j, p.n - j), i, j, p.n - j, p.addend.column_stride);
        }
      }
      return;
    }
    if (p.out.row_stride == 1 && p.addend.row_stride <= 1) {
      if constexpr (!SixteenBitFloat<T>) {
        if (!adds && !scales)
          return transpose_matrix(sums.transposed(), p.n, p.m, p.out.transposed(), p.m);
      }
      constexpr int64_t kSide = kLanes<W>;
      W square[kSide * kSide];
      for (int64_t i = 0; i < p.m; i += kSide) {
        for (int64_t j = 0; j < p.n; ++j) {
          if (j % kSide == 0)
            transpose_block<W>(sums.from(i, j).transposed(), p.n - j, p.m - i, {square, kSide, 1});
          put(Vec<W>::load(square + j % kSide * kSide), i, j, p.m - i, p.addend.row_stride);
        }
      }
      return;
    }
  }
  using Lane = kernels::Lane<W>;
  for (int64_t i = 0; i < p.m; ++i) {
#pragma GCC unroll 1
    for (int64_t j = 0; j < p.n; ++j) {
      const auto addend = [&] { return Lane(detail::convert<W>(*p.addend.at(i, j))); };
      *p.out.at(i, j) = detail::convert<T>(finish(Lane(*sums.at(i, j)), addend).value());
    }
  }
}

template <class T, class Factor>
ProductMethod choose_method(const Product<T, Factor>& product) {
  const Candidate upright = best_candidate(product, false);
  const double lower_bound =
      static_cast<double>(product.m) * product.n * product.k / kLanes<Wide<T>>;
  if (upright.cost < lower_bound + kNegligibleCost) return upright.method;
  const Candidate transposed = best_candidate(product.transposed(), true);
  if (transposed.cost < upright.cost) return transposed.method;
  return upright.method;
}

template <class T, class Factor>
void multiply(const Product<T, Factor>& product, const ProductMethod& method) {
  auto compute = multiply_through_sums<T, Factor>;
  if constexpr (!SixteenBitFloat<T>) {
    if (method.plain) compute = multiply_in_layers<T, Factor>;
  }
  method.transposed ? compute(product.transposed(), method) : compute(product, method);
}

#define SPOOLGRAD_INSTANTIATE(T)                                   \
  template ProductMethod choose_method(const Product<T>&);         \
  template void multiply(const Product<T>&, const ProductMethod&); \
  template void write_sums(const Product<T>&, Matrix<const Wide<T>>)
SPOOLGRAD_INSTANTIATE(float);
SPOOLGRAD_INSTANTIATE(double);
SPOOLGRAD_INSTANTIATE(int32_t);
SPOOLGRAD_INSTANTIATE(int64_t);
SPOOLGRAD_INSTANTIATE(kernels::Complex<float>);
SPOOLGRAD_INSTANTIATE(kernels::Complex<double>);
SPOOLGRAD_INSTANTIATE(Half);
SPOOLGRAD_INSTANTIATE(BFloat16);
#undef SPOOLGRAD_INSTANTIATE
template ProductMethod choose_method(const Product<float, Half>&);
template ProductMethod choose_method(const Product<float, BFloat16>&);
template void multiply(const Product<float, Half>&, const ProductMethod&);
template void multiply(const Product<float, BFloat16>&, const ProductMethod&);

}  // namespace spoolgrad::cpu
