#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <limits>

#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

TEST(Dtypes, PromoteAsInPyTorch) {
  EXPECT_EQ(promoteTypes(kBool, kUInt8), kUInt8);
  EXPECT_EQ(promoteTypes(kInt8, kUInt8), kInt16);
  EXPECT_EQ(promoteTypes(kInt64, kFloat16), kFloat16);
  EXPECT_EQ(promoteTypes(kBFloat16, kFloat16), kFloat32);
  EXPECT_EQ(promoteTypes(kComplexFloat, kFloat64), kComplexDouble);
  EXPECT_TRUE(canCast(kFloat64, kFloat16));
  EXPECT_FALSE(canCast(kFloat32, kInt64));
  EXPECT_FALSE(canCast(kInt32, kBool));
  EXPECT_FALSE(canCast(kComplexFloat, kFloat64));
}

TEST(HalfPrecision, EveryValueSurvivesTheTripThroughFloat) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    Half half;
    BFloat16 brain;
    half.x = brain.x = bits;
    ASSERT_EQ(std::isnan(float(half)), (bits & 0x7FFF) > 0x7C00);
    ASSERT_TRUE(std::isnan(float(half)) || Half(float(half)).x == bits) << bits;
    ASSERT_TRUE(std::isnan(float(brain)) || BFloat16(float(brain)).x == bits) << bits;
  }
}

TEST(HalfPrecision, RoundsToNearestEven) {
  EXPECT_EQ(float(Half(2049.0F)), 2048);
  EXPECT_EQ(float(Half(2051.0F)), 2052);
  EXPECT_EQ(float(Half(65519.0F)), 65504);
  EXPECT_TRUE(std::isinf(float(Half(65520.0F))));
  EXPECT_EQ(float(Half(0x1p-25F)), 0);
  EXPECT_EQ(float(Half(0x3p-25F)), 0x1p-23F);
  EXPECT_EQ(float(BFloat16(257.0F)), 256);
  EXPECT_EQ(float(BFloat16(259.0F)), 260);
}

TEST(HalfPrecision, TensorsConvertAsTheirElementsDo) {
  // From below the denormals to beyond the largest number, and no whole number of registers.
  const Tensor numbers = linspace(-19, 12, 1001, kFloat64).exp();
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    for (const int64_t step : {1, 3}) {
      const Tensor source = numbers.to(dtype).slice(0, 0, 1001, step);
      std::vector<float> expected = source.to_vector<float>();
      for (float& value : expected) value = Half(value);
      EXPECT_EQ(source.to(kFloat16).to(dtype).to_vector<float>(), expected);
    }
  }
}

TEST(Scalar, ConvertsOrSaysWhyNot) {
  EXPECT_EQ(Scalar(INT64_MAX).toLong(), INT64_MAX);
  EXPECT_EQ(Scalar(-2.9).toInt(), -2);
  EXPECT_EQ(Scalar(UINT64_MAX).toDouble(), 0x1p64);
  EXPECT_EQ(str(Scalar(true), Scalar(3), Scalar(0.5)), "true30.5");
  EXPECT_ERROR(Scalar(300).toByte(), "300", "uint8");
  EXPECT_ERROR(Scalar(0x1p63).toLong(), "int64");
  EXPECT_ERROR(Scalar(std::numeric_limits<double>::quiet_NaN()).toInt(), "nan");
  EXPECT_ERROR(Scalar(1e300).toFloat(), "float32");
  EXPECT_ERROR(Scalar(std::complex(1.0, 2.0)).toDouble(), "(1,2)");
}

TEST(Device, ReadsAndPrintsNames) {
  EXPECT_EQ(Device("cuda:1"), Device(kCUDA, 1));
  EXPECT_EQ(Device("cpu:0"), Device(kCPU));
  EXPECT_EQ(Device(kCUDA, 1).str(), "cuda:1");
  for (const char* bad : {"gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:999", ""}) {
    EXPECT_ERROR(Device{bad}, "Device");
  }
  if (!cuda::is_available()) {
    EXPECT_ERROR(zeros({1}).to(kCUDA), "to: cannot use the device cuda");
  }
}

TEST(ArrayRef, SlicesComparesAndChecks) {
  const std::vector<int64_t> values{2, 3, 4};
  const IntArrayRef list = values;
  EXPECT_EQ(str(list.slice(1)), "[3, 4]");
  EXPECT_EQ(list.slice(0, 2).vec(), (std::vector<int64_t>{2, 3}));
  EXPECT_TRUE(list == values);
  EXPECT_ERROR(list[3], "index 3");
  EXPECT_ERROR(list.slice(2, 2), "slice");
}

TEST(SmallVector, KeepsItsElementsAsItOutgrowsItself) {
  detail::SmallVector<std::string, 2> words{"b", "d"};
  words.insert_at(0, "a");
  words.insert_at(2, std::string(40, 'c'));
  auto copy = words;
  copy.erase_at(1);
  words = std::move(copy);
  EXPECT_EQ(str(ArrayRef<std::string>(words)), "[a, " + std::string(40, 'c') + ", d]");
}

}  // namespace
}  // namespace spoolgrad::test
