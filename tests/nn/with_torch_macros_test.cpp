#include <gmock/gmock.h>
#include <torch/torch.h>

#include "tests/support/expect.h"

namespace {

TEST(TorchMacros, AFailedComparisonShowsBothValues) {
  int calls = 0;
  TORCH_CHECK_EQ(++calls, 1);
  EXPECT_ERROR(TORCH_CHECK_EQ(++calls, 5), "expected ++calls == 5, but they are 2 and 5");
  EXPECT_EQ(calls, 2);

  TORCH_CHECK_LE(calls, 2);
  TORCH_CHECK_GE(calls, 2);
  EXPECT_ERROR(TORCH_CHECK_NE(calls, 2), "calls != 2");
  EXPECT_ERROR(TORCH_CHECK_LT(calls, 2), "calls < 2");
  EXPECT_ERROR(TORCH_CHECK_GT(calls, 2), "calls > 2");
}

TEST(TorchMacros, AWarningGoesWhereTheLibrarysDo) {
  spoolgrad::test::Warnings warnings;
  TORCH_WARN("epoch ", 3, " was skipped");
  EXPECT_THAT(warnings.messages, testing::ElementsAre("epoch 3 was skipped"));
}

}  // namespace
