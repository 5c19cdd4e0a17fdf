// The operation table against libtorch's recorded answers.
#include <set>

#include "tests/ops/table/reference.h"
#include "tests/ops/table_fixture.h"
#include "tests/support/expect.h"

namespace table {
namespace {

// Compares what `ask` answers or throws with a line of the reference.
Mismatch compare_with_line(const std::function<Answer()>& ask, const std::string& line) {
  Answer answer;
  const auto error = error_from([&] { answer = ask(); });
  if (line == kUnsupported) return {};
  if (error) return line == kError ? "" : "threw \"" + *error + "\"\n  libtorch: " + line;
  const Mismatch mismatch = line == kError ? "did not throw" : compare(answer, line);
  if (mismatch.empty()) return {};
  return mismatch + "\n      ours: " + to_text(answer) + "\n  libtorch: " + line;
}

// Judges the cases of one row, and keeps track of its deliberate differences.
class RowJudge {
 public:
  explicit RowJudge(const Row& row) : row_(row) {}

  void judge(const Case& c) {
    const Tensors inputs = inputs_of(c);
    const std::optional<std::string> line = reference_text(row_, c.label());
    if (!line) FAIL() << "the reference lacks this case: run scripts/write-reference";
    judge_line(c, c.label(), *line, [&] { return values_answer(c, inputs); });
    if (records_gradients(c) && line != kError && line != kUnsupported) {
      // The reference leaves out the line of a case that has no gradients.
      const std::string label = c.label() + " grad";
      judge_line(c, label, reference_text(row_, label).value_or(kNoTensors),
                 [&] { return gradients_answer(c, inputs); });
    }
    EXPECT_TRUE(none(compare_bits(inputs, inputs_of(c)))) << "an input was changed";
    for (const Tensor& input : inputs) {
      EXPECT_EQ(input._version(), 0) << "an input's version was raised";
    }
  }

  void expect_every_difference_seen() const {
    for (const Difference& difference : row_.differences) {
      EXPECT_TRUE(seen_.contains(&difference)) << row_.name << " no longer differs in \""
                                               << difference.cases << "\": " << difference.reason;
    }
  }

 private:
  void judge_line(const Case& c, const std::string& label, const std::string& line,
                  const std::function<Answer()>& ask) {
    const Mismatch mismatch = compare_with_line(ask, line);
    if (mismatch.empty() || has_drawn_on_gpu(c.device)) return;
    for (const Difference& difference : row_.differences) {
      if (!matches(difference.cases, label)) continue;
      seen_.insert(&difference);
      return;
    }
    ADD_FAILURE() << label << ": " << mismatch;
  }

  const Row& row_;
  std::set<const Difference*> seen_;
};

TEST_P(Table, ValuesAndGradientsMatchLibtorch) {
  for_each_row([&](const Row& row, torch::Device device) {
    RowJudge judge(row);
    for (const Case& c : cases_of(row, device)) check_case(c, [&] { judge.judge(c); });
    if (device.is_cpu()) judge.expect_every_difference_seen();
  });
}

// A row's `differs` says only that we do not answer as libtorch does. These say what we answer.
TEST(TableDifferences, NumbersAreNotForcedIntoTheTensorsDtype) {
  const Tensor integers = torch::tensor({1, 4});
  EXPECT_SAME_BITS(1.5 - integers, torch::tensor({0.5, -2.5}));
  EXPECT_SAME_BITS(2 / integers, torch::tensor({2.0, 0.5}));
  EXPECT_TRUE(torch::tensor({200}, torch::kUInt8).lt(300).item<bool>());
}

TEST(TableDifferences, ReductionsOfFloatsRefuseAnIntegerOut) {
  const Tensor x = torch::tensor({0.5, 1.5});
  Tensor out = torch::empty({0}, torch::kInt64);
  EXPECT_ERROR(torch::sum_out(out, x, 0), "int64");
  EXPECT_ERROR(torch::prod_out(out, x, 0), "int64");
  EXPECT_ERROR(torch::cumsum_out(out, x, 0), "int64");
}

// The tests above are worth as much as their comparisons, so those are tested too.

Answer answer_of(const Numbers& numbers, bool edges = false) {
  Answer answer;
  answer.tensors = {from_numbers(numbers, {std::ssize(numbers)}, torch::kFloat64)};
  answer.edges = edges;
  answer.signed_zeros = true;
  return answer;
}

TEST(TableComparison, OnlyKnownErrorsAreLeftOut) {
  const auto refuse = [] { throw spoolgrad::Error("refused"); };
  Row row;
  row.name = "view/wrong_count";
  EXPECT_FALSE(succeeds(row, "f64", refuse));
  row.name = "view";
  EXPECT_ERROR(succeeds(row, "f64", refuse), "refused");
  EXPECT_ERROR(succeeds(row, "f64 grad", refuse), "refused");
  EXPECT_ERROR(succeeds(row, "no such case", refuse), "refused");
}

TEST(TableComparison, NanEqualsOnlyNan) {
  const Tolerance wide{1, 1e300, false};
  EXPECT_FALSE(agree(kNan, 1, wide));
  EXPECT_FALSE(agree(1, kNan, wide));
  EXPECT_FALSE(agree(1, kInf, wide));
  EXPECT_FALSE(agree(-kInf, kInf, wide));
  EXPECT_TRUE(agree(kNan, kNan, kSameBits));
  EXPECT_FALSE(none(compare({1, kNan}, {1, 2}, torch::kComplexDouble, wide)));
  EXPECT_FALSE(none(compare_values(answer_of({1, kNan}).tensors, answer_of({1, 2}).tensors, true)));
}

TEST(TableComparison, ALineNoticesAChangeAnywhere) {
  const Numbers numbers = {1, 2, 3, 4, 5, 6, 7, 0, kInf, 9};
  const std::string line = to_text(answer_of(numbers));
  EXPECT_TRUE(none(compare(answer_of(numbers), line)));
  for (size_t i = 0; i < numbers.size(); ++i) {
    for (const double wrong : {kNan, -kInf, std::isfinite(numbers[i]) ? numbers[i] + 1e-6 : 0}) {
      Numbers changed = numbers;
      changed[i] = wrong;
      EXPECT_FALSE(none(compare(answer_of(changed), line))) << wrong << " at " << i;
    }
  }
  EXPECT_FALSE(none(compare(answer_of({1, 2, 3, 4, 6, 5, 7, 0, kInf, 9}), line)));
}

TEST(TableComparison, EdgesNoticeSignsOfZeroAndLostDenormals) {
  const std::string line = to_text(answer_of({-0.0, 1e-310}, true));
  EXPECT_TRUE(none(compare(answer_of({-0.0, 1e-310}, true), line)));
  EXPECT_FALSE(none(compare(answer_of({0.0, 1e-310}, true), line)));
  EXPECT_FALSE(none(compare(answer_of({-0.0, 0.0}, true), line)));
}

}  // namespace
}  // namespace table
