// What the generic tests over the operation table share. Each of them runs once for each family:
//
//   ops_tests --gtest_filter='*/unary'         one family
//   SPOOLGRAD_ROWS=add,sum/last ops_tests      some operations or rows, naming each case as it runs
//   SPOOLGRAD_DEVICES=cuda ops_tests           one device, cpu or cuda, in place of all there are
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <string>

#include "tests/ops/table/case.h"
#include "tests/ops/table/compare.h"
#include "tests/ops/table/families.h"
#include "tests/ops/table/inputs.h"
#include "tests/support/expect.h"

namespace table {

// A case that succeeds: its inputs, and what its function returns for them.
struct Sample : Case {
  Tensors inputs;
  Tensors results;
  bool single;  // single precision is involved
};

// The parameter is the name of a family. A test that finds no case to check is skipped.
class Table : public testing::TestWithParam<std::string> {
 protected:
  // Checks every row of the family on every device.
  static void for_each_row(const std::function<void(const Row&, torch::Device)>& check);
  // Checks the cases that `wanted` picks. One whose function throws is left out if it is known to
  // be an error, and fails otherwise.
  static void for_each_sample(const std::function<bool(const Case&)>& wanted,
                              const std::function<void(const Sample&)>& check);
  // The same on the CPU alone, for what is decided before any kernel runs.
  static void for_each_cpu_sample(const std::function<bool(const Case&)>& wanted,
                                  const std::function<void(const Sample&)>& check);

 private:
  void SetUp() override;
  void TearDown() override;

  // Some cases warn by design, such as the variance of one element.
  spoolgrad::test::Warnings warnings_;
};

// The reference's text for a case's label, such as "f32" or "f32 grad", if it has one.
std::optional<std::string> reference_text(const Row& row, const std::string& label);

// Runs the part of a case that has this label, and says whether it succeeded. An Error is passed
// on, unless libtorch has no answer either, or the row says that it differs there.
bool succeeds(const Row& row, const std::string& label, const std::function<void()>& part);

// The gradients of a sample: none if it has none, or if they are known to be refused.
Tensors gradients_if_any(const Sample& s);

// Runs a check so that its failures, an exception included, name the case.
void check_case(const Case& c, const std::function<void()>& check);

// Whether the last run took random numbers from a GPU's generator. Those are not the CPU's.
bool has_drawn_on_gpu(torch::Device device);

// Succeeds if there is no mismatch.
testing::AssertionResult none(const Mismatch& mismatch);

// The message of the Error that `action` throws, if it throws one.
std::optional<std::string> error_from(const std::function<void()>& action);

// A contiguous copy of each tensor.
Tensors copies_of(const Tensors& tensors);

}  // namespace table
