#include "ops/src/cpu/product.h"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "ops/src/cpu/product_pack.h"
#include "ops/src/cpu/product_tile.h"

// Feeds the register tiles from the caches. A block of b is copied ("packed") into panels as wide
// as a tile, in the order in which they are read, and stays in the second-level cache. A strip of
// a, as high as a tile, stays in the first-level cache while it meets each panel in turn.

namespace spoolgrad::cpu {
namespace {

// Measured on a core with 32 KB and 1 MB of cache. Half or twice these costs a few percent.
constexpr int64_t kFirstCacheBytes = 32 * 1024;
constexpr int64_t kBlockBytes = 512 * 1024;
constexpr int64_t kMaxDepth = 256;
constexpr int64_t kStreamedDepth = 16;
constexpr int64_t kDotDepth = 4096;
constexpr int64_t kStripRowBytes = 128;

template <class T>
constexpr int64_t kBlockColumns = kBlockBytes / kMaxDepth / sizeof(T);

/// Where a thread packs its operands.
struct Workspace {
  alignas(64) std::byte panels[kBlockBytes];
  alignas(64) std::byte strip[kMaxDepth * kStripRowBytes];
};

template <class T>
bool is_one(T value) {
  return all(kernels::Lane<T>(value) == 1);
}

/// Whether tiles can write the result themselves.
template <class T>
bool is_plain(const Product<T>& p) {
  const bool plain_addend =
      p.addend.data == nullptr || (is_contiguous(p.n, p.addend.column_stride) && is_one(p.beta));
  return plain_addend && is_contiguous(p.n, p.out.column_stride) && is_one(p.alpha);
}

/// Completes a product whose sums are known, one element at a time.
template <class T>
void write_sums(const Product<T>& p, const Matrix<T>& sums) {
  using Lane = kernels::Lane<T>;
  const auto scale = [](T factor, Lane x) { return is_one(factor) ? x : Lane(factor) * x; };
  for (int64_t i = 0; i < p.m; ++i) {
    for (int64_t j = 0; j < p.n; ++j) {
      Lane result = scale(p.alpha, *sums.at(i, j));
      if (p.addend.data != nullptr) result += scale(p.beta, *p.addend.at(i, j));
      *p.out.at(i, j) = result.value();
    }
  }
}

/// A product whose b fits the workspace.
template <class T>
void multiply_block(const Product<T>& p) {
  constexpr int64_t kRows = kTileRows<T>;
  constexpr int64_t kColumns = kTileColumns<T>;
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));

  // Tiles can read b where it lies if its rows are contiguous, and should if it is small or is
  // read only a few times. A ragged last panel is always packed, since they read whole vectors.
  const bool b_is_small = p.k * p.b.row_stride * kSize <= kFirstCacheBytes;
  const bool read_in_place = p.b.column_stride == 1 && (b_is_small || p.m <= 2 * kRows);
  const int64_t whole_columns = p.n % kLanes<T> == 0 ? p.n : p.n - p.n % kColumns;
  const int64_t first_packed = read_in_place ? whole_columns : 0;

  T* const panels =
      first_packed < p.n ? reinterpret_cast<T*>(workspace<Workspace>().panels) : nullptr;
  const auto panel = [&](int64_t column) {
    const int64_t width = std::min(kColumns, round_up(p.n - column, kLanes<T>));
    return Matrix<T>{panels + column * round_up(p.k, kLanes<T>), width, 1};
  };
  for (int64_t j = first_packed; j < p.n; j += kColumns) {
    pack(p.b.from(0, j), p.k, std::min(kColumns, p.n - j), panel(j));
  }

  // The elements of a strip that lie far apart would evict each other from the cache.
  const bool pack_strips = p.n > kColumns && p.k * p.a.column_stride * kSize > kFirstCacheBytes;
  const bool plain = is_plain(p);
  for (int64_t i = 0; i < p.m; i += kRows) {
    const int64_t rows = std::min(kRows, p.m - i);
    Matrix<const T> strip = p.a.from(i, 0);
    if (pack_strips) {
      constexpr int64_t kWidth = round_up(kRows, kLanes<T>);
      static_assert(kWidth * kSize <= kStripRowBytes);
      const Matrix<T> packed{reinterpret_cast<T*>(workspace<Workspace>().strip), kWidth, 1};
      pack(strip.transposed(), p.k, rows, packed);
      strip = packed.transposed().read_only();
    }
    for (int64_t j = 0; j < p.n; j += kColumns) {
      const int64_t columns = std::min(kColumns, p.n - j);
      const Matrix<const T> b = j < first_packed ? p.b.from(0, j) : panel(j).read_only();
      if (plain) {
        multiply_tile<T>(rows, {columns, p.k, p.out.from(i, j), strip, b, p.addend.from(i, j)});
      } else {
        alignas(packet::kBytes) T buffer[kRows * kColumns];
        const Matrix<T> sums{buffer, kColumns, 1};
        multiply_tile<T>(rows, {columns, p.k, sums, strip, b, {}});
        write_sums(p.block(i, j, rows, columns), sums);
      }
    }
  }
}

/// Each result as a dot product, for so few columns that they would leave a tile's lanes empty.
/// The rows of a are contiguous.
template <std::floating_point T>
void multiply_by_dots(const Product<T>& p) {
  constexpr int64_t kRows = 4;
  static_assert(kDotDepth * packet::kBytes <= kBlockBytes);
  T buffer[kRows * kLanes<T>];
  const Matrix<T> sums{buffer, 1, kRows};

  for (int64_t first = 0; first < p.n; first += kLanes<T>) {
    const int64_t columns = std::min(kLanes<T>, p.n - first);
    Matrix<const T> b = p.b.from(0, first);
    if (b.row_stride != 1) {
      const Matrix<T> packed{reinterpret_cast<T*>(workspace<Workspace>().panels),
                             round_up(p.k, kLanes<T>), 1};
      pack(b.transposed(), columns, p.k, packed);
      b = packed.transposed().read_only();
    }
    for (int64_t i = 0; i < p.m;) {
      const int64_t rows = p.m - i >= kRows ? kRows : 1;
      const auto dots = rows == kRows ? multiply_rows<kRows, T> : multiply_rows<1, T>;
      for (int64_t j = 0; j < columns; ++j) dots(p.a.from(i, 0), b.at(0, j), p.k, sums.at(0, j));
      write_sums(p.block(i, first, rows, columns), sums);
      i += rows;
    }
  }
}

/// A product whose k is at most the method's depth.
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
    layer.beta = 1;
  }
}

// Rough costs, in units of one vector multiply-add. They only have to rank the methods.
constexpr double kTransposeCost = 8;  // for each vector
constexpr double kElementCost = 3;    // of handling one element alone
constexpr double kFoldCost = 8;       // of summing the lanes of a vector
constexpr double kDotStepCost = 1.5;  // as it waits for its loads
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
  const double results = static_cast<double>(p.m) * p.n;
  const int64_t layers = divide_up(p.k, kMaxDepth);
  double tiles = static_cast<double>(p.m) * divide_up(p.n, kLanes<T>) * p.k;
  tiles += cost_of_packing(p.b, p.k, p.n);
  if (!is_contiguous(p.n, p.out.column_stride)) tiles += kElementCost * results * layers;

  if (std::floating_point<T> && p.a.column_stride == 1 && p.n <= p.m) {
    const double each = kDotStepCost * divide_up(p.k, kLanes<T>) + kFoldCost + kElementCost;
    const double dots = each * results + cost_of_packing(p.b.transposed(), p.n, p.k);
    if (dots < tiles) return {dots, {transposed, true, kDotDepth}};
  }

  // One strip reads a large b once, from memory, and the processor prefetches only so many rows.
  if (p.m <= kTileRows<T> && p.n > 2 * kTileColumns<T> && p.b.column_stride == 1 &&
      static_cast<double>(p.k) * p.n * sizeof(T) > kBlockBytes) {
    return {tiles, {transposed, false, kStreamedDepth}};
  }
  const int64_t depth = layers > 1 ? round_up(divide_up(p.k, layers), kLanes<T>) : kMaxDepth;
  return {tiles, {transposed, false, static_cast<int>(depth)}};
}

}  // namespace

template <class T>
ProductMethod choose_method(const Product<T>& product) {
  const Candidate upright = best_candidate(product, false);
  const double least = static_cast<double>(product.m) * product.n * product.k / kLanes<T>;
  if (upright.cost < least + kNegligibleCost) return upright.method;
  const Candidate transposed = best_candidate(product.transposed(), true);
  if (transposed.cost < upright.cost) return transposed.method;
  return upright.method;
}

template <class T>
void multiply(const Product<T>& product, const ProductMethod& method) {
  if (method.transposed) {
    multiply_in_layers(product.transposed(), method);
  } else {
    multiply_in_layers(product, method);
  }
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
