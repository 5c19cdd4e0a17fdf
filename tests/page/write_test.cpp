// What write_html and write_dot do to the program that calls them, and to the disk.
#include <spoolgrad/spoolgrad.h>

#include <gmock/gmock.h>

#include <locale>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using test::TempFolder;

std::string both_files(const Tensor& root) {
  const TempFolder folder;
  const autograd::Tape tape = autograd::tape_of(root);
  tape.write_html(folder / "a.html");
  tape.write_dot(folder / "a.dot");
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"a.dot", "a.html"}));
  return folder.read("a.html") + folder.read("a.dot");
}

TEST(TapeFiles, WritingChangesNoGradientAndFreesNothing) {
  const Tensor x = tensor({1.0, 2.0}, requires_grad());
  const Tensor w = tensor({3.0, 4.0}, requires_grad());
  w.sum().backward();
  const Tensor product = x * w;
  product.retain_grad();
  int hook_calls = 0;
  product.register_hook([&](const Tensor&) { ++hook_calls; });
  const Tensor loss = product.sum();

  const std::string first = both_files(loss);
  EXPECT_EQ(both_files(loss), first);
  EXPECT_FALSE(x.grad().defined());
  EXPECT_FALSE(product.grad().defined());
  EXPECT_CLOSE(w.grad(), ones({2}));
  EXPECT_EQ(hook_calls, 0);

  loss.backward();
  EXPECT_CLOSE(x.grad(), tensor({3.0, 4.0}));
  EXPECT_CLOSE(w.grad(), tensor({2.0, 3.0}));
}

TEST(TapeFiles, DoNotDependOnTheLocaleOrTheGradMode) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };
  const autograd::KeepValuesGuard keep_values;
  const Tensor loss = (randn({1200, 10}, requires_grad()) * 1234.5).sum();
  const std::string plain = both_files(loss);

  const std::locale before = std::locale::global({std::locale(), new Commas});
  const NoGradGuard no_grad;
  const std::string other = both_files(loss);
  std::locale::global(before);
  EXPECT_TRUE(other == plain);
}

TEST(TapeFiles, WritingDoesNotTripTheAnomalyGuard) {
  const Tensor loss = zeros({100}, requires_grad()).sqrt().sum();
  const autograd::DetectAnomalyGuard guard;
  EXPECT_NE(both_files(loss).find("\"infinities\":100"), std::string::npos);
}

TEST(TapeFiles, SizeDoesNotGrowWithTheTensors) {
  const autograd::KeepValuesGuard keep_values;
  const auto bytes = [](int64_t side, int length) {
    Tensor x = randn({side, side}, requires_grad());
    for (int i = 0; i < length; ++i) x = x.tanh();
    return both_files(x).size();
  };
  EXPECT_LT(bytes(600, 3), bytes(60, 3) + 500);
  // At their finest, these heat maps would take 5 MB.
  EXPECT_LT(bytes(48, 1000), 2'500'000U);
}

TEST(TapeFiles, SayWhyTheyCannotBeWritten) {
  const TempFolder folder;
  const autograd::Tape tape = autograd::tape_of(ones({2}, requires_grad()).sum());
  EXPECT_ERROR(tape.write_html(folder / "missing/a.html"), "write_html", "missing/a.html");
  EXPECT_ERROR(tape.write_dot(folder / "missing/a.dot"), "write_dot", "missing/a.dot");
  EXPECT_TRUE(folder.names().empty());
}

TEST(TapeFiles, ShowTheFormulaOfWhatRanAndNotOfItsName) {
  const Tensor x = tensor({1.0, 2.0}, requires_grad());
  EXPECT_THAT(both_files(x.div(2)), ::testing::HasSubstr("∇a = ∇y / b"));
  EXPECT_THAT(both_files(x.div(2, "floor")), ::testing::Not(::testing::HasSubstr("∇a = ∇y / b")));
}

}  // namespace
}  // namespace spoolgrad
