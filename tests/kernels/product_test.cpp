#include "ops/src/cpu/gemm/gemm.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "ops/src/cpu/gemm/lanes.h"
#include "ops/src/cpu/gemm/transpose.h"
#include "ops/src/lane/complex.h"

namespace spoolgrad::cpu {
namespace {

/// Small whole numbers, whose sums are exact in any order, in a random layout with random gaps.
template <class T>
struct RandomMatrix {
  RandomMatrix(std::mt19937& random, int64_t rows, int64_t columns) {
    const bool by_rows = random() % 2 == 0;
    const int64_t inner = random() % 5 == 0 ? 2 : 1;
    const int64_t outer = inner * (by_rows ? columns : rows) + random() % 3;
    row_stride = by_rows ? outer : inner;
    column_stride = by_rows ? inner : outer;
    elements.resize(outer * (by_rows ? rows : columns) + 1);
    const auto small = [&] { return static_cast<int>(random() % 9) - 4; };
    for (T& element : elements) {
      if constexpr (kernels::ComplexNumber<T>) {
        element = T(small(), small());
      } else {
        element = small();
      }
    }
  }

  Matrix<T> matrix() { return {elements.data(), row_stride, column_stride}; }
  Matrix<const T> input() { return matrix().read_only(); }

  std::vector<T> elements;
  int64_t row_stride, column_stride;
};

template <class T>
void multiply_naively(const Product<T>& p) {
  for (int64_t i = 0; i < p.m; ++i) {
    for (int64_t j = 0; j < p.n; ++j) {
      T sum = 0;
      for (int64_t q = 0; q < p.k; ++q) sum += *p.a.at(i, q) * *p.b.at(q, j);
      const T added = p.addend.data == nullptr ? T(0) : *p.addend.at(i, j);
      *p.out.at(i, j) = p.alpha * sum + p.beta * added;
    }
  }
}

template <class T>
void check_product(std::mt19937& random, int64_t m, int64_t n, int64_t k) {
  RandomMatrix<T> a(random, m, k);
  RandomMatrix<T> b(random, k, n);
  RandomMatrix<T> addend(random, m, n);
  RandomMatrix<T> actual(random, m, n);
  RandomMatrix<T> expected = actual;

  const auto addend_kind = random() % 5;
  const bool scaled = random() % 4 == 0;
  const auto product_into = [&](RandomMatrix<T>& out) {
    const Matrix<const T> full = addend.input();
    const Matrix<const T> addends[] = {
        {}, full, {full.data, 0, full.column_stride}, {full.data, full.row_stride, 0}, out.input()};
    return Product<T>{m,
                      n,
                      k,
                      out.matrix(),
                      a.input(),
                      b.input(),
                      addends[addend_kind],
                      T(scaled ? 3 : 1),
                      T(scaled ? -2 : 1)};
  };
  multiply(product_into(actual));
  multiply_naively(product_into(expected));
  // This also shows that the gaps between the results are untouched.
  ASSERT_TRUE(actual.elements == expected.elements) << m << " x " << n << " x " << k;
}

template <class T>
class ProductKernel : public ::testing::Test {};
using Types =
    ::testing::Types<float, double, int64_t, kernels::Complex<float>, kernels::Complex<double>>;
TYPED_TEST_SUITE(ProductKernel, Types, );

TYPED_TEST(ProductKernel, MatchesTheDefinitionAtEveryTileSize) {
  std::mt19937 random(1);
  for (int64_t m = 1; m <= 17; ++m) {
    for (int64_t n = 1; n <= 70; ++n) check_product<TypeParam>(random, m, n, random() % 40);
  }
}

TYPED_TEST(ProductKernel, MatchesTheDefinitionAcrossCacheBlocks) {
  const int64_t shapes[][3] = {{13, 530, 257}, {70, 67, 300},  {1, 1, 9000},   {5, 2, 4100},
                               {2, 700, 260},  {700, 2, 260},  {19, 18, 1},    {131, 1, 77},
                               {141, 150, 90}, {300, 131, 33}, {3, 11000, 20}, {140, 35, 130}};
  std::mt19937 random(2);
  for (const auto& [m, n, k] : shapes) {
    for (int layout = 0; layout < 12; ++layout) check_product<TypeParam>(random, m, n, k);
  }
}

TEST(TransposeMatrix, WritesItsRowsAndTheirPaddingAlone) {
  constexpr int64_t kLanes = Vec<float>::kLanes, kStride = 3 * kLanes + 1;
  for (int64_t rows = 1; rows <= 2 * kLanes + 1; ++rows) {
    for (int64_t columns = 1; columns <= 2 * kLanes + 1; ++columns) {
      std::vector<float> from(rows * columns);
      std::iota(from.begin(), from.end(), 1.0F);
      for (const int64_t width : {columns, (columns + kLanes - 1) / kLanes * kLanes}) {
        std::vector<float> actual(kStride * kStride, -1);
        std::vector<float> expected = actual;
        for (int64_t i = 0; i < rows; ++i) {
          for (int64_t j = 0; j < width; ++j) {
            expected[i * kStride + j] = j < columns ? from[j * rows + i] : 0;
          }
        }
        transpose_matrix<float, float>({from.data(), 1, rows}, rows, columns,
                                       {actual.data(), kStride, 1}, width);
        ASSERT_TRUE(actual == expected) << rows << " x " << columns << " to " << width;
      }
    }
  }
}

template <class T>
class SixteenBitLanes : public ::testing::Test {};
using SixteenBitTypes = ::testing::Types<Half, BFloat16>;
TYPED_TEST_SUITE(SixteenBitLanes, SixteenBitTypes, );

bool same_number(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

TYPED_TEST(SixteenBitLanes, ConvertEveryValueAsOneElementDoes) {
  for (uint32_t bits = 0; bits < 0x10000; ++bits) {
    const auto element = std::bit_cast<TypeParam>(static_cast<uint16_t>(bits));
    ASSERT_TRUE(same_number(load_lanes(&element, 1)[0], element)) << bits;
    // Ties of both formats, and their neighbours.
    for (const uint32_t low : {0x0000, 0x0FFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001}) {
      const auto wide = std::bit_cast<float>(bits << 16 | low);
      TypeParam rounded;
      store_lanes(Vec<float>(wide), &rounded, 1);
      ASSERT_TRUE(same_number(rounded, TypeParam(wide))) << bits << ", " << low;
    }
  }
}

}  // namespace
}  // namespace spoolgrad::cpu
