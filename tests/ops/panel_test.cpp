#include <spoolgrad/spoolgrad.h>

#include <array>
#include <vector>

#include "tests/support/expect.h"

// Copies and elementwise operations on shapes that the CPU takes several runs at a time.

namespace spoolgrad::test {
namespace {

using BatchSizes = std::array<int64_t, 3>;

constexpr BatchSizes kPanelledSizes[] = {{1, 700, 2}, {2, 16, 3},   {3, 101, 7}, {2, 90, 15},
                                         {2, 3, 500}, {2, 35, 150}, {1, 64, 32}, {2, 130, 21}};

/// Reads a 3-d float64, float32 or int16 tensor by its strides, with no kernel.
std::vector<double> read_by_strides(const Tensor& x) {
  std::vector<double> values;
  const IntArrayRef sizes = x.sizes();
  const IntArrayRef strides = x.strides();
  const void* data = x.data_ptr();
  for (int64_t i = 0; i < x.numel(); ++i) {
    const int64_t at = i / (sizes[1] * sizes[2]) * strides[0] +
                       i / sizes[2] % sizes[1] * strides[1] + i % sizes[2] * strides[2];
    values.push_back(x.dtype() == kFloat64   ? static_cast<const double*>(data)[at]
                     : x.dtype() == kFloat32 ? static_cast<const float*>(data)[at]
                                             : static_cast<const int16_t*>(data)[at]);
  }
  return values;
}

/// Small whole numbers of the given sizes, in several layouts. The last three are broadcast.
std::vector<Tensor> panel_layouts(const BatchSizes& sizes, ScalarType dtype) {
  const auto [batch, rows, columns] = sizes;
  const auto draw = [dtype](IntArrayRef shape) { return randint(1000, shape, dtype); };
  return {draw(sizes),
          draw({batch, columns, rows}).transpose(1, 2),
          draw({columns, rows, batch}).transpose(0, 2),
          draw({batch, rows, columns + 1}).slice(2, 1),
          draw({batch, rows, 2 * columns}).slice(2, 0, 2 * columns, 2),
          draw({batch, 1, columns}).expand(sizes),
          draw({rows, 1}).expand(sizes),
          draw({batch, 1, 1}).expand(sizes)};
}
constexpr size_t kWritableLayouts = 5;

TEST(Panels, CopiesReachEveryElement) {
  const Threads threads(3);
  for (const BatchSizes& sizes : kPanelledSizes) {
    for (const ScalarType dtype : {kFloat32, kFloat64, kInt16}) {
      const std::vector<Tensor> sources = panel_layouts(sizes, dtype);
      for (const ScalarType to : {dtype, kFloat32}) {
        const std::vector<Tensor> destinations = panel_layouts(sizes, to);
        for (size_t d = 0; d < kWritableLayouts; ++d) {
          for (const Tensor& source : sources) {
            ASSERT_EQ(read_by_strides(destinations[d].copy_(source)), read_by_strides(source))
                << source.sizes() << source.strides() << destinations[d].strides();
          }
        }
      }
    }
  }
}

TEST(Panels, ElementwiseOperationsPairTheRightElements) {
  for (const BatchSizes& sizes : kPanelledSizes) {
    for (const ScalarType dtype : {kFloat32, kFloat64}) {
      const Threads threads(dtype == kFloat32 ? 1 : 3);
      const std::vector<Tensor> outs = panel_layouts(sizes, kFloat32);
      size_t turn = 0;
      for (const Tensor& a : panel_layouts(sizes, kFloat32)) {
        for (const Tensor& b : panel_layouts(sizes, dtype)) {
          std::vector<double> expected = read_by_strides(a);
          const std::vector<double> taken = read_by_strides(b);
          for (size_t i = 0; i < taken.size(); ++i) expected[i] -= taken[i];
          Tensor out = outs[turn++ % kWritableLayouts];
          SCOPED_TRACE(str(a.sizes(), a.strides(), b.strides(), out.strides()));
          ASSERT_EQ(read_by_strides(sub_out(out, a, b)), expected);
          ASSERT_EQ(read_by_strides(out.copy_(a).sub_(b)), expected);
        }
      }
    }
  }
}

// As when heads are split off: the loop next to the short rows is too short to make a panel.
TEST(Panels, ShortRowsMayFollowAnOuterLoop) {
  for (const ScalarType dtype : {kFloat32, kFloat64, kInt16}) {
    for (int64_t columns = 1; columns <= 17; ++columns) {
      const Tensor x = randint(1000, {3, 37, columns}, dtype).transpose(0, 1);
      const Tensor copy = x.contiguous();
      ASSERT_EQ(read_by_strides(copy), read_by_strides(x)) << columns;
      ASSERT_EQ(read_by_strides(copy + x), read_by_strides(copy * 2)) << columns;
    }
  }
}

TEST(Panels, FlipReversesShortAndLongRows) {
  for (const BatchSizes& sizes : kPanelledSizes) {
    for (const Tensor& x : panel_layouts(sizes, kFloat32)) {
      const std::vector<double> values = read_by_strides(x);
      ASSERT_EQ(read_by_strides(x.flip({0, 1, 2})), std::vector(values.rbegin(), values.rend()));
      ASSERT_EQ(read_by_strides(x.flip({2}).flip({0, 1})), read_by_strides(x.flip({0, 1, 2})));
    }
  }
}

}  // namespace
}  // namespace spoolgrad::test
