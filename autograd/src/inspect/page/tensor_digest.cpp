#include "autograd/src/inspect/page/tensor_digest.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

namespace spoolgrad::detail {
namespace {

std::string number_text(long double x) { return fmt::format("{:.7g}", static_cast<double>(x)); }

/// Sums over the finite numbers. Each is shifted by the first, so that a large mean causes no
/// cancellation in the variance.
struct FiniteSums {
  void add(double x) {
    if (count++ == 0) first = x;
    min = std::min(min, x);
    max = std::max(max, x);
    distances += x - first;
    squared_distances += (x - first) * (x - first);
  }
  long double mean() const { return first + distances / count; }
  long double spread() const {
    return std::max(squared_distances - distances * distances / count, 0.0L);
  }
  long double norm() const { return count > 0 ? std::sqrt(spread() + count * mean() * mean()) : 0; }

  int64_t count = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -min;
  long double first = 0;
  long double distances = 0;
  long double squared_distances = 0;
};

/// A heat map of a matrix.
/// Each letter stands for the element of a block that is farthest from zero: "a" to "z" if it is
/// positive, "A" to "Z" if negative, "0", "?" for NaN and "!" for an infinity.
class HeatGrid {
 public:
  HeatGrid(int64_t rows, int64_t columns, int64_t side)
      : rows_(rows),
        columns_(columns),
        height_(std::min(rows, side)),
        width_(std::min(columns, side)),
        cells_(height_ * width_) {}

  void add(int64_t index, double x) {
    const int64_t row = index / columns_ * height_ / rows_;
    double& cell = cells_[row * width_ + index % columns_ * width_ / columns_];
    if (std::isnan(x) || std::abs(x) > std::abs(cell)) cell = x;
  }

  std::vector<std::string> letters(double farthest) const {
    std::vector<std::string> lines(height_);
    for (size_t i = 0; i < cells_.size(); ++i) lines[i / width_] += letter(cells_[i], farthest);
    return lines;
  }

 private:
  static char letter(double x, double farthest) {
    if (!std::isfinite(x)) return std::isnan(x) ? '?' : '!';
    if (x == 0) return '0';
    const int level = std::clamp(static_cast<int>(std::ceil(std::abs(x) / farthest * 26)), 1, 26);
    return static_cast<char>((x > 0 ? 'a' : 'A') + level - 1);
  }

  int64_t rows_;
  int64_t columns_;
  int64_t height_;
  int64_t width_;
  std::vector<double> cells_;
};

/// With three dimensions, a long and narrow matrix is more likely a sequence of features.
bool holds_images(const Tensor& tensor) {
  if (tensor.dim() < 3 || tensor.numel() == 0) return false;
  const auto [shorter, longer] = std::minmax({tensor.size(-2), tensor.size(-1)});
  return shorter >= 3 && (tensor.dim() > 3 || longer <= 2 * shorter);
}

/// The heat maps of a tensor, which cover its first elements in order.
struct HeatMaps {
  /// Images get a tile for each channel, of as many whole samples as make a few rows of tiles.
  /// Anything else is one matrix, whose columns are its last dimension longer than 1.
  HeatMaps(const Tensor& tensor, int64_t side) {
    constexpr int64_t kUsualTiles = 16, kMaxTiles = 64;
    int64_t columns = 1, count = 1;
    for (const int64_t size : tensor.sizes()) columns = size > 1 ? size : columns;
    elements_in_each = tensor.numel();
    are_tiles = holds_images(tensor);
    if (are_tiles) {
      const int64_t channels = tensor.size(-3);
      elements_in_each = tensor.size(-2) * columns;
      count = std::min({std::max<int64_t>(kUsualTiles / channels, 1) * channels, kMaxTiles,
                        tensor.numel() / elements_in_each});
      side = std::clamp<int64_t>(std::llround(2.4 * side / std::sqrt(count)), 1, side);
    }
    grids.assign(count, HeatGrid(elements_in_each / columns, columns, side));
  }

  void add(int64_t index, double x) {
    const int64_t grid = index / elements_in_each;
    if (grid < std::ssize(grids)) grids[grid].add(index % elements_in_each, x);
  }

  bool are_tiles;
  int64_t elements_in_each;
  std::vector<HeatGrid> grids;
};

/// Calls `visit(index, x)` for each element. They come in pieces, to spare memory.
template <class Visit>
void for_each_number(const Tensor& flat, const Visit& visit) {
  constexpr int64_t kPiece = 1 << 20;
  for (int64_t index = 0; index < flat.numel();) {
    Tensor piece = flat.narrow(0, index, std::min(kPiece, flat.numel() - index));
    if (piece.is_complex()) piece = piece.to(kComplexDouble).abs();
    for (const double x : piece.to_vector<double>()) visit(index++, x);
  }
}

}  // namespace

nlohmann::json digest_of(const Tensor& tensor, int64_t side) {
  constexpr int64_t kMaxShownWhole = 64;
  const Tensor flat = tensor.detach().reshape({tensor.numel()});
  FiniteSums finite;
  HeatMaps maps(tensor, side);
  int64_t nans = 0, infinities = 0;
  for_each_number(flat, [&](int64_t index, double x) {
    maps.add(index, x);
    nans += std::isnan(x) ? 1 : 0;
    infinities += std::isinf(x) ? 1 : 0;
    if (std::isfinite(x)) finite.add(x);
  });
  nlohmann::json json;
  json["norm"] = nans > 0 ? "nan" : infinities > 0 ? "inf" : number_text(finite.norm());
  if (nans > 0) json["nans"] = nans;
  if (infinities > 0) json["infinities"] = infinities;

  if (flat.numel() <= kMaxShownWhole) {
    json["real"] = nlohmann::json::array();
    for (const std::complex<double>& z : flat.to_vector<std::complex<double>>()) {
      json["real"].push_back(number_text(z.real()));
      if (flat.is_complex()) json["imaginary"].push_back(number_text(z.imag()));
    }
    return json;
  }
  const double farthest = std::max(-finite.min, finite.max);
  if (maps.are_tiles) {
    for (const HeatGrid& tile : maps.grids) json["tiles"].push_back(tile.letters(farthest));
  } else {
    json["heat"] = maps.grids[0].letters(farthest);
  }
  if (finite.count == 0) return json;
  json["min"] = number_text(finite.min);
  json["max"] = number_text(finite.max);
  json["mean"] = number_text(finite.mean());
  json["std"] = number_text(std::sqrt(finite.spread() / std::max<int64_t>(finite.count - 1, 1)));
  return json;
}

}  // namespace spoolgrad::detail
