#include "../engine/8_tiles.h"

#include "../given/timing.h"
#include "products.h"

namespace mini::checks {
namespace {

// The quickest order of the three plain loops, which the compiler vectorises by itself.
Array plain_product(const Array& a, const Array& b) {
  const int n = a.shape[0];
  Array c = zeros({n, n});
  for (int ik = 0; ik < n * n; ++ik) {
    const float factor = a.data()[ik], *from = b.data() + ik % n * n;
    float* to = c.data() + ik / n * n;
    for (int j = 0; j < n; ++j) to[j] += factor * from[j];
  }
  return c;
}

void check_tiles() {
  part("pack");
  const int depth = whole(5, 9), columns = whole(5, 7), first = whole(3, 4), width = 5;
  const Array matrix = strided({depth, columns});
  const std::vector<float> panel = pack(matrix, first, width);
  require(std::ssize(panel) == depth * width, "A panel should have `width` numbers for each row.");
  require_array(
      "The panel", array({depth, width}, panel), {depth, width},
      [&](const Shape& at) {
        return first + at[1] < columns ? element(matrix, {at[0], first + at[1]}) : 0;
      },
      "Use both strides, and fill with zeros past the edge.");

  part("multiply_panels");
  const Array left = contiguous(strided({depth, kTileRows})),
              right = contiguous(strided({depth, kTileColumns}));
  const Tile tile = multiply_panels(left.data(), right.data(), depth);
  std::vector<float> sums;
  for (const auto& row : tile) sums.insert(sums.end(), row.begin(), row.end());
  require_same("The tile", array({kTileRows, kTileColumns}, sums), product(transpose(left), right),
               "Do the sums start at 0?");

  part("tiled_product");
  require_product(tiled_product, 2 * kTileRows, depth, 2 * kTileColumns,
                  "The left panels are columns of transpose(a).");
  for (int round = 0; round < 8; ++round) {
    require_product(
        tiled_product, whole(1, 14), whole(1, 20), whole(1, 50),
        "A tile at the edge reaches past the result. Copy only the part that is inside.");
  }

  if (!is_timed) return;
  part("speed");
  const int n = whole(600, 660);
  const Array a = contiguous(strided({n, n})), b = contiguous(strided({n, n}));
  Array plain, tiled;
  const double before = milliseconds_of([&] { plain = plain_product(a, b); });
  const double after = milliseconds_of([&] { tiled = tiled_product(a, b); });
  const Array last_rows = slice(plain, 0, n - 5, n);
  require_array(
      "A large product", slice(tiled, 0, n - 5, n), last_rows.shape,
      [&](const Shape& at) { return element(last_rows, at); }, "", 0.01);
  require(after * 1.3 < before, "It takes ", after, " ms, and plain loops take ", before,
          ". It should be 1.3 times as fast.\n",
          "Keep the sums in local Lanes until the loop over k has ended, call at() nowhere, and "
          "pack each panel only "
          "once.");
}

const Check kTiles(8, check_tiles);

}  // namespace
}  // namespace mini::checks
