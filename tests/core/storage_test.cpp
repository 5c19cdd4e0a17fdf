#include <gtest/gtest.h>
#include <torch/torch.h>

#include "tests/support/expect.h"

namespace {

using torch::MemoryFormat;

TEST(MemoryFormats, AreRefusedWhereTheyMeanNothing) {
  const torch::Tensor x = torch::ones({2, 3, 4});
  EXPECT_FALSE(x.is_contiguous(MemoryFormat::ChannelsLast));
  EXPECT_ERROR(x.contiguous(MemoryFormat::ChannelsLast), "contiguous", "4 dimensions", "[2, 3, 4]");
  EXPECT_ERROR(x.mT().contiguous(MemoryFormat::Preserve), "contiguous", "Preserve");
  EXPECT_ERROR(x.to(MemoryFormat::ChannelsLast3d), "to", "5 dimensions");
  EXPECT_ERROR(torch::empty({2}, MemoryFormat::Preserve), "empty", "Preserve");
  EXPECT_ERROR(torch::from_blob(x.data_ptr(), {1, 2, 3, 4}, MemoryFormat::ChannelsLast), "strides");
}

TEST(MemoryFormats, ToContiguousAlwaysGivesRowMajorOrder) {
  EXPECT_TRUE(torch::ones({2, 3}).t().to(MemoryFormat::Contiguous).is_contiguous());
}

TEST(TensorStorage, SetShowsOtherElementsToEveryHandle) {
  const torch::Tensor source = torch::arange(6.0);
  EXPECT_EQ(source[4].storage().nbytes(), 24);
  EXPECT_EQ(source[4].storage().data(), source.data_ptr());
  const torch::Tensor x = torch::empty({1}), handle = x;
  x.set_(source.storage(), 2, {2, 2});
  source[5] = 9;
  EXPECT_CLOSE(handle, torch::tensor({{2.0, 3.0}, {4.0, 9.0}}));
  EXPECT_TRUE(x.storage().is_alias_of(source.storage()));

  EXPECT_ERROR(x.set_(source.storage(), 3, {2, 2}), "set_", "6 elements");
  EXPECT_ERROR(x.set_(torch::arange(2)), "set_", "int64");
  EXPECT_ERROR(x.set_(torch::ones({1}, torch::requires_grad())), "set_", "NoGradGuard");
  EXPECT_EQ(handle.numel(), 4);
  EXPECT_EQ(x.set_(source.storage()).numel(), 6);
  EXPECT_EQ(x.set_().numel(), 0);
}

TEST(TensorStorage, TypeHasLibtorchsName) {
  const torch::Tensor x = torch::ones({2, 3}, torch::kInt64);
  EXPECT_EQ(torch::str(x.type()), "CPULongType");
  EXPECT_EQ(torch::zeros({1}, x.type()).type(), x.type());
  testing::internal::CaptureStderr();
  x.print();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "[CPULongType [2, 3]]\n");
}

}  // namespace
