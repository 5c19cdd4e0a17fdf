#include "common/decision_boundary.h"

#include <spoolgrad/spoolgrad.h>

#include <array>
#include <cmath>
#include <iomanip>
#include <vector>

namespace examples {
namespace {

using namespace spoolgrad;

/// In pixels. The classifier is asked at the corners of square cells.
constexpr int64_t kWidth = 720, kHeight = 480, kCell = 6;
constexpr int64_t kAcross = kWidth / kCell + 1, kDown = kHeight / kCell + 1;
constexpr const char* kInk[] = {"#1f6fb2", "#d9631e"};
constexpr const char* kWash[] = {"#d8e8f6", "#fbe3d0"};

struct Corner {
  double x, y;
  /// The score of class 1 less that of class 0.
  double lead;
};

std::string spot(double x, double y) {
  return str(std::fixed, std::setprecision(1), x, " ", y, " ");
}

/// Marching squares: SVG paths for where class 1 leads, and for the edge of that region.
class Contour {
 public:
  void add_cell(const std::array<Corner, 4>& corners) {
    std::vector<std::string> outline, crossings;
    for (size_t i = 0; i < corners.size(); ++i) {
      const Corner& from = corners[i];
      const Corner& to = corners[(i + 1) % corners.size()];
      if (from.lead > 0) outline.push_back(spot(from.x, from.y));
      if ((from.lead > 0) == (to.lead > 0)) continue;
      const double part = from.lead / (from.lead - to.lead);
      outline.push_back(spot(std::lerp(from.x, to.x, part), std::lerp(from.y, to.y, part)));
      crossings.push_back(outline.back());
    }
    region += "M";
    for (const std::string& point : outline) region += point;
    for (size_t i = 0; i < crossings.size(); i += 2) {
      edge.append("M").append(crossings[i]).append(crossings[i + 1]);
    }
  }

  std::string region, edge;
};

Contour trace_contour(const std::vector<double>& leads) {
  const auto corner = [&](int64_t row, int64_t column) {
    return Corner{static_cast<double>(column * kCell), static_cast<double>(row * kCell),
                  leads[row * kAcross + column]};
  };
  Contour contour;
  for (int64_t row = 0; row + 1 < kDown; ++row) {
    const auto leaders = [&](int64_t column) {
      return (corner(row, column).lead > 0 ? 1 : 0) + (corner(row + 1, column).lead > 0 ? 1 : 0);
    };
    for (int64_t left = 0, right = 1; right < kAcross; left = right++) {
      if (leaders(left) + leaders(right) == 0) continue;
      // Cells that lie wholly inside become one.
      while (leaders(left) + leaders(right) == 4 && right + 1 < kAcross &&
             leaders(right + 1) == 2) {
        ++right;
      }
      contour.add_cell(
          {corner(row, left), corner(row, right), corner(row + 1, right), corner(row + 1, left)});
    }
  }
  return contour;
}

}  // namespace

std::string draw_decision_boundary(const data::Example<>& points,
                                   const std::function<Tensor(const Tensor&)>& classify) {
  const NoGradGuard no_grad;
  // One scale for both axes, with a margin. In a picture, y points down.
  const Tensor size = tensor({kWidth, kHeight}, kFloat32);
  const Tensor low = points.data.amin(0), high = points.data.amax(0);
  const Tensor middle = (low + high) / 2;
  const Tensor zoom = 0.9 * (size / (high - low)).min() * tensor({1, -1});

  const auto grid = meshgrid({arange(kDown) * kCell, arange(kAcross) * kCell}, "ij");
  const Tensor pixels = stack({grid[1], grid[0]}, 2).view({-1, 2});
  const Tensor scores = classify((pixels - size / 2) / zoom + middle).cpu();
  const Tensor leads = (scores.select(1, 1) - scores.select(1, 0)).nan_to_num();
  const Contour contour = trace_contour(leads.to(kFloat64).to_vector<double>());

  std::string svg = str("<svg xmlns='http://www.w3.org/2000/svg' width='", kWidth, "' height='",
                        kHeight, "' viewBox='0 0 ", kWidth, " ", kHeight, "'>\n");
  svg += "<title>The decision boundary, and points with their true classes</title>\n";
  svg += str("<rect width='100%' height='100%' fill='", kWash[0], "'/>\n");
  svg += str("<path fill='", kWash[1], "' d='", contour.region, "'/>\n");
  const auto places = ((points.data - middle) * zoom + size / 2).round().to_vector<float>();
  const auto labels = points.target.to_vector<int64_t>();
  for (size_t i = 0; i < labels.size(); ++i) {
    svg += str("<circle cx='", places[2 * i], "' cy='", places[2 * i + 1], "' r='2.5' fill='",
               kInk[labels[i] == 0 ? 0 : 1], "'/>\n");
  }
  return svg + str("<path fill='none' stroke='#222' stroke-width='2' stroke-linecap='round' d='",
                   contour.edge, "'/>\n</svg>\n");
}

}  // namespace examples
