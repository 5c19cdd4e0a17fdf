#include <gtest/gtest.h>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include "ops/src/cpu/simd/vec.h"
#include "tests/kernels/simd_support.h"
#include "tests/support/system.h"

#if defined(SPOOLGRAD_TEST_POSIX)
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace spoolgrad::cpu {
namespace {

using kernels::Complex;
using kernels::Lane;
using simd_testing::identical;

template <class T>
using Formula = T (*)(T, T);

// Puts every pair of edge values in every lane, among other edge values.
template <class T>
bool agrees(Formula<Vec<T>> on_vec, Formula<Lane<T>> on_lane) {
  const std::vector<T> edges = simd_testing::edge_values<T>();
  const size_t count = edges.size();
  for (size_t first = 0; first < count * count; ++first) {
    T a[Vec<T>::kLanes];
    T b[Vec<T>::kLanes];
    for (int i = 0; i < Vec<T>::kLanes; ++i) {
      a[i] = edges[(first + i) % count];
      b[i] = edges[(first + i) / count % count];
    }
    const Vec<T> result = on_vec(Vec<T>::load(a), Vec<T>::load(b));
    for (int i = 0; i < Vec<T>::kLanes; ++i) {
      if (!identical(result[i], on_lane(a[i], b[i]).value())) return false;
    }
  }
  return true;
}

// Checks that an expression in a and b means the same on Vec<TypeParam> and Lane<TypeParam>.
#define EXPECT_AS_LANE(expression)                                                   \
  {                                                                                  \
    const auto formula = [](auto a, [[maybe_unused]] auto b) { return expression; }; \
    EXPECT_TRUE(agrees<TypeParam>(formula, formula)) << #expression;                 \
  }

// 1, 2, 3, ...; a complex one has another imaginary part.
template <class T>
T numbered(int i) {
  if constexpr (kernels::ComplexNumber<T>) {
    return T(i + 1, -2 * (i + 1));
  } else {
    return static_cast<T>(i) + 1;
  }
}

template <class T>
class AnyVec : public testing::Test {};
using AllTypes = testing::Types<int32_t, int64_t, float, double, Complex<float>, Complex<double>>;
TYPED_TEST_SUITE(AnyVec, AllTypes, );

template <class T>
class RealVec : public testing::Test {};
using RealTypes = testing::Types<int32_t, int64_t, float, double>;
TYPED_TEST_SUITE(RealVec, RealTypes, );

template <class T>
class FloatVec : public testing::Test {};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(FloatVec, FloatTypes, );

TYPED_TEST(AnyVec, LoadsAndStoresAtAnyAlignment) {
  using V = Vec<TypeParam>;
  std::vector<TypeParam> source(2 * V::kLanes);
  for (int i = 0; i < 2 * V::kLanes; ++i) source[i] = numbered<TypeParam>(i);
  for (int offset = 0; offset < V::kLanes; ++offset) {
    std::vector<TypeParam> copy(source.size(), 0);
    const V loaded = V::load(&source[offset]);
    loaded.store(&copy[offset]);
    for (int i = 0; i < V::kLanes; ++i) {
      EXPECT_TRUE(loaded[i] == source[offset + i] && copy[offset + i] == source[offset + i]);
    }
  }
}

#if defined(SPOOLGRAD_TEST_POSIX)

// Memory that ends at a page which may not be touched.
class GuardedPage {
 public:
  GuardedPage() { EXPECT_EQ(mprotect(start_ + size_, size_, PROT_NONE), 0); }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(start_, 2 * size_); }

  template <class T>
  T* last(int count) {
    return reinterpret_cast<T*>(start_ + size_) - count;
  }

 private:
  size_t size_ = sysconf(_SC_PAGESIZE);
  char* start_ = static_cast<char*>(
      mmap(nullptr, 2 * size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

TYPED_TEST(AnyVec, PartialAccessStopsAtTheLastElement) {
  using V = Vec<TypeParam>;
  const auto fill = numbered<TypeParam>(99);
  GuardedPage page;
  for (int n = 1; n <= V::kLanes; ++n) {
    auto* data = page.last<TypeParam>(n);
    for (int i = 0; i < n; ++i) data[i] = numbered<TypeParam>(i);
    const V loaded = V::load_partial(data, n, fill);
    for (int i = 0; i < V::kLanes; ++i) {
      EXPECT_TRUE(loaded[i] == (i < n ? data[i] : fill)) << "lane " << i << " of " << n;
    }
    (-V::load_partial(data, n)).store_partial(data, n);
    for (int i = 0; i < n; ++i) EXPECT_TRUE(data[i] == -numbered<TypeParam>(i));
  }
}

#endif

TYPED_TEST(AnyVec, ArithmeticIsThatOfALane) {
  EXPECT_AS_LANE(a + b)
  EXPECT_AS_LANE(a - b)
  EXPECT_AS_LANE(a * b)
  EXPECT_AS_LANE(-a)
  EXPECT_AS_LANE(fma(a, 1, b))
  EXPECT_AS_LANE(conj(a))
  EXPECT_AS_LANE(real(a) - imag(b))
  EXPECT_AS_LANE(sgn(a))
  EXPECT_AS_LANE(a / b)
  EXPECT_AS_LANE(where(a == b, 7, a))
  EXPECT_AS_LANE(where((a != 1) ^ isnan(b), a, 7))
  EXPECT_AS_LANE(where(isinf(a) | ~isfinite(b), 7, a))
  if constexpr (kernels::ComplexNumber<TypeParam>) EXPECT_AS_LANE(make_complex(a, b))
  if constexpr (std::integral<TypeParam>) EXPECT_AS_LANE((a & b) ^ (~a | 5))
  if constexpr (kernels::FloatingOrComplex<TypeParam>) {
    EXPECT_AS_LANE(sqrt(a))
    EXPECT_AS_LANE(angle(a))
  }
}

TYPED_TEST(AnyVec, SumsAndTestsAllLanes) {
  using V = Vec<TypeParam>;
  TypeParam values[V::kLanes];
  TypeParam sum = 0;
  for (int i = 0; i < V::kLanes; ++i) sum += values[i] = numbered<TypeParam>(i);
  const V x = V::load(values);
  EXPECT_TRUE(horizontal_sum(x) == sum);
  EXPECT_TRUE(all(x != 0) && !any(x == 0));
  for (const TypeParam value : values) EXPECT_TRUE(any(x == value) && !all(x != value));
}

TYPED_TEST(RealVec, OrderAndRoundingAreThoseOfALane) {
  EXPECT_AS_LANE(where((a < b) & (a >= -1), 7, a))
  EXPECT_AS_LANE(where((a <= b) | (a > 2), 7, a))
  // Adding 0 hides which of two zeros was chosen, in which processors differ.
  EXPECT_AS_LANE(maximum(a, b) + 0)
  EXPECT_AS_LANE(minimum(a, b) + 0)
  EXPECT_AS_LANE(abs(a))
  EXPECT_AS_LANE(floor(a))
  EXPECT_AS_LANE(ceil(a))
  EXPECT_AS_LANE(round(a))
  EXPECT_AS_LANE(trunc(a))
  EXPECT_AS_LANE(fmod(a, b))
  if constexpr (std::floating_point<TypeParam>) EXPECT_AS_LANE(copysign(a, b))
}

TYPED_TEST(RealVec, FindsTheExtremeInAnyLane) {
  using V = Vec<TypeParam>;
  for (int i = 0; i < V::kLanes; ++i) {
    TypeParam values[V::kLanes] = {};
    values[i] = 5;
    EXPECT_EQ(horizontal_max(V::load(values)), 5);
    EXPECT_EQ(horizontal_min(-V::load(values)), -5);
    if constexpr (std::floating_point<TypeParam>) {
      values[i] = kernels::kNan<TypeParam>;
      EXPECT_TRUE(std::isnan(horizontal_max(V::load(values))));
      EXPECT_TRUE(std::isnan(horizontal_min(V::load(values))));
    }
  }
}

TYPED_TEST(FloatVec, FmodIsExactBesideMultiplesOfTheDivisor) {
  for (const TypeParam divisor : {0.1F, -0.7F, 3.0F, 1e-40F}) {
    for (TypeParam count = 1; count < 1e18; count = std::ceil(count * 1.01F)) {
      const TypeParam multiple = count * divisor;
      for (const TypeParam a : {multiple, std::nextafter(multiple, TypeParam{0})}) {
        ASSERT_TRUE(identical(fmod(Vec<TypeParam>(a), divisor)[0], std::fmod(a, divisor))) << a;
      }
    }
  }
}

TYPED_TEST(FloatVec, BroadcastKeepsTheSignOfZero) {
  EXPECT_TRUE(std::signbit(Vec<TypeParam>(-0.0)[1]));
}

TYPED_TEST(FloatVec, ComplexAbsIsRightAtEveryMagnitude) {
  using Z = Complex<TypeParam>;
  for (const Z z : simd_testing::edge_values<Z>()) {
    const Z length = abs(Vec<Z>(z))[0];
    EXPECT_LE(simd_testing::ulp_error(length.re, hypotl(z.re, z.im)), 2) << z.re << ", " << z.im;
    EXPECT_EQ(length.im, 0);
  }
}

TYPED_TEST(FloatVec, Transposes) {
  using V = Vec<TypeParam>;
  TypeParam matrix[V::kLanes][V::kLanes];
  V rows[V::kLanes];
  for (int i = 0; i < V::kLanes; ++i) {
    for (int j = 0; j < V::kLanes; ++j) matrix[i][j] = numbered<TypeParam>(i * V::kLanes + j);
    rows[i] = V::load(matrix[i]);
  }
  transpose(rows);
  for (int i = 0; i < V::kLanes; ++i) {
    for (int j = 0; j < V::kLanes; ++j) EXPECT_EQ(rows[i][j], matrix[j][i]);
  }
}

}  // namespace
}  // namespace spoolgrad::cpu
