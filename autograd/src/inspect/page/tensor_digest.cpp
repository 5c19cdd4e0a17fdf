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

/// A heat map of a tensor, seen as a matrix whose columns are its last dimension longer than 1.
/// Each letter stands for the element of a block that is farthest from zero: "a" to "z" if it is
/// positive, "A" to "Z" if negative, "0", "?" for NaN and "!" for an infinity.
class HeatGrid {
 public:
  HeatGrid(const Tensor& tensor, int64_t side) {
    for (const int64_t size : tensor.sizes()) columns_ = size > 1 ? size : columns_;
    rows_ = tensor.numel() / columns_;
    height_ = std::min(rows_, side);
    width_ = std::min(columns_, side);
    cells_.resize(height_ * width_);
  }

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

  int64_t rows_ = 0;
  int64_t columns_ = 1;
  int64_t height_ = 0;
  int64_t width_ = 0;
  std::vector<double> cells_;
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
  HeatGrid grid(tensor, side);
  int64_t nans = 0, infinities = 0;
  for_each_number(flat, [&](int64_t index, double x) {
    grid.add(index, x);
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
  json["heat"] = grid.letters(std::max(-finite.min, finite.max));
  if (finite.count == 0) return json;
  json["min"] = number_text(finite.min);
  json["max"] = number_text(finite.max);
  json["mean"] = number_text(finite.mean());
  json["std"] = number_text(std::sqrt(finite.spread() / std::max<int64_t>(finite.count - 1, 1)));
  return json;
}

}  // namespace spoolgrad::detail
