#include <spoolgrad/core/print.h>
#include <spoolgrad/ops/creation.h>

#include <iomanip>
#include <limits>
#include <locale>
#include <sstream>

#include "tests/support/expect.h"
#include "tests/support/system.h"

// The expected text is Python's, without the "torch." before a dtype.

namespace spoolgrad {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

class Print : public ::testing::Test {
 protected:
  void TearDown() override { set_print_options({}); }
};

TEST_F(Print, ChoosesANotationForFloats) {
  EXPECT_EQ(str(tensor({0.5, 1.0 / 3, -0.25})), "tensor([ 0.5000,  0.3333, -0.2500])");
  EXPECT_EQ(str(tensor({1.0, -20.0, -0.0})), "tensor([  1., -20.,  -0.])");
  EXPECT_EQ(str(tensor({1.0, 1000.0})), "tensor([   1., 1000.])");
  EXPECT_EQ(str(tensor({1.0, 1001.0})), "tensor([1.0000e+00, 1.0010e+03])");
  EXPECT_EQ(str(tensor({2e8, -3e8})), "tensor([ 2.0000e+08, -3.0000e+08])");
  EXPECT_EQ(str(tensor({1e-5, 0.0})), "tensor([1.0000e-05, 0.0000e+00])");
  EXPECT_EQ(str(tensor(3.5)), "tensor(3.5000)");
}

TEST_F(Print, LeavesNanAndInfinityOutOfTheWidth) {
  EXPECT_EQ(str(tensor({kNan, kInf, -kInf, 0.0})), "tensor([nan, inf, -inf, 0.])");
  EXPECT_EQ(str(tensor({-kNan, 0.5, -kInf})), "tensor([   nan, 0.5000,   -inf])");
  EXPECT_EQ(str(tensor({100.0, kInf})), "tensor([100.,  inf])");
}

TEST_F(Print, NamesADtypeThatTheValuesDoNotShow) {
  EXPECT_EQ(str(tensor({true, false})), "tensor([ True, False])");
  EXPECT_EQ(str(tensor({-1, 100})), "tensor([ -1, 100])");
  EXPECT_EQ(str(tensor({65, 7}, kUInt8)), "tensor([65,  7], dtype=uint8)");
  EXPECT_EQ(str(tensor({0.1}, kFloat16)), "tensor([0.1000], dtype=float16)");
  EXPECT_EQ(str(tensor(1e300, kFloat64)), "tensor(1.0000e+300, dtype=float64)");
}

TEST_F(Print, FormatsThePartsOfComplexNumbersApart) {
  EXPECT_EQ(str(complex(tensor({1.0, -20.0}), tensor({0.5, -0.0}))),
            "tensor([  1.+0.5000j, -20.-0.0000j])");
  EXPECT_EQ(str(complex(tensor(kInf, kFloat64), tensor(kNan, kFloat64))),
            "tensor(inf+nanj, dtype=complex128)");
}

TEST_F(Print, GivesTheShapeOfAnEmptyTensor) {
  EXPECT_EQ(str(empty({0})), "tensor([])");
  EXPECT_EQ(str(empty({2, 0}, kInt64)), "tensor([], size=(2, 0), dtype=int64)");
}

TEST_F(Print, NestsDimensions) {
  EXPECT_EQ(str(arange(12).view({2, 3, 2}).transpose(1, 2)),
            "tensor([[[ 0,  2,  4],\n"
            "         [ 1,  3,  5]],\n"
            "\n"
            "        [[ 6,  8, 10],\n"
            "         [ 7,  9, 11]]])");
}

TEST_F(Print, WrapsRowsAndNotes) {
  EXPECT_EQ(str(arange(0.0625, 1.1, 0.0625, kFloat64)),
            "tensor([0.0625, 0.1250, 0.1875, 0.2500, 0.3125, 0.3750, 0.4375, 0.5000, 0.5625,\n"
            "        0.6250, 0.6875, 0.7500, 0.8125, 0.8750, 0.9375, 1.0000, 1.0625],\n"
            "       dtype=float64)");
  EXPECT_EQ(str(arange(40).view({2, 20})),
            "tensor([[ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,\n"
            "         18, 19],\n"
            "        [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37,\n"
            "         38, 39]])");
}

TEST_F(Print, SummarisesALargeTensor) {
  EXPECT_EQ(str(arange(1001)), "tensor([   0,    1,    2,  ...,  998,  999, 1000])");
  EXPECT_EQ(str(arange(1400).view({7, 200})),
            "tensor([[   0,    1,    2,  ...,  197,  198,  199],\n"
            "        [ 200,  201,  202,  ...,  397,  398,  399],\n"
            "        [ 400,  401,  402,  ...,  597,  598,  599],\n"
            "        ...,\n"
            "        [ 800,  801,  802,  ...,  997,  998,  999],\n"
            "        [1000, 1001, 1002,  ..., 1197, 1198, 1199],\n"
            "        [1200, 1201, 1202,  ..., 1397, 1398, 1399]])");
}

TEST_F(Print, HonoursEachOption) {
  set_print_options({.precision = 2});
  EXPECT_EQ(str(tensor({0.126, 10.0})), "tensor([ 0.13, 10.00])");
  set_print_options({.sci_mode = true});
  EXPECT_EQ(str(tensor({2.0})), "tensor([2.0000e+00])");
  set_print_options({.sci_mode = false});
  EXPECT_EQ(str(tensor({1e-5, 12.5})), "tensor([ 0.0000, 12.5000])");
  set_print_options({.threshold = 4, .edge_items = 2});
  EXPECT_EQ(str(tensor({1.0, 2.0, 1e-9, 4.0, 5.0})), "tensor([1., 2.,  ..., 4., 5.])");
  set_print_options({.threshold = 4, .edge_items = 0});
  EXPECT_EQ(str(arange(5)), "tensor([...], size=(5,))");
  set_print_options({.line_width = 16});
  EXPECT_EQ(str(arange(5)),
            "tensor([0, 1, 2,\n"
            "        3, 4])");
}

TEST_F(Print, NamesTheLastOperationAndAnUndefinedTensor) {
  const Tensor x = tensor({1.0, 2.0}, requires_grad());
  EXPECT_EQ(str(x), "tensor([1., 2.], requires_grad=True)");
  EXPECT_EQ(str(x.mul(x)), "tensor([1., 4.], grad_fn=<MulBackward>)");
  EXPECT_EQ(str(Tensor()), "tensor(undefined)");
}

TEST_F(Print, ReadsOnlyTheElementsThatItShows) {
  SKIP_WITH_32_BITS();
  set_print_options({.edge_items = 1});
  EXPECT_EQ(str(tensor(7).expand({100'000'000, 100'000'000})),
            "tensor([[7,  ..., 7],\n        ...,\n        [7,  ..., 7]])");
}

TEST_F(Print, NeitherHeedsNorChangesTheStreamsFormat) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  std::ostringstream out;
  out << std::hex << std::showpos << std::fixed << std::setprecision(1) << std::setw(40);
  out << tensor(1234.5) << tensor(1234) << empty({0, 1234}) << 0.5;
  std::locale::global(before);
  EXPECT_EQ(out.str(), "tensor(1234.5000)tensor(1234)tensor([], size=(0, 1234))+0,5");
}

TEST_F(Print, RefusesSenselessOptions) {
  EXPECT_ERROR(set_print_options({.precision = -1}), "set_print_options", "precision", "-1");
  EXPECT_ERROR(set_print_options({.precision = 2, .edge_items = -1}), "edge_items (-1)");
  EXPECT_EQ(get_print_options().precision, 4);
}

}  // namespace
}  // namespace spoolgrad
