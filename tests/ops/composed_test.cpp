// What the table cannot ask libtorch about the operations that are composed of others.
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

TEST(ResizeInPlace, SharesMemoryUntilItOutgrowsIt) {
  const Tensor all = arange(6), tail = all.slice(0, 2, 3);
  EXPECT_SAME_BITS(tail.resize_({2, 2}), tensor({{2, 3}, {4, 5}}));
  EXPECT_TRUE(tail.is_alias_of(all));
  EXPECT_SAME_BITS(tail.resize_({9}).narrow(0, 0, 4), tensor({2, 3, 4, 5}));
  tail.zero_();
  EXPECT_SAME_BITS(all, arange(6));
  EXPECT_EQ(empty({0}).resize_as_(all).sizes(), all.sizes());
  EXPECT_ERROR(all.resize_({-1}), "resize_", "-1");
  EXPECT_ERROR(ones({2}).requires_grad_().resize_({3}), "resize_", "requires grad");
}

TEST(ComposedOperations, RefuseWhatHasNoAnswer) {
  EXPECT_ERROR(hardtanh(ones({2}), 1, -1), "hardtanh", "in order");
  EXPECT_ERROR(mish(ones({2}, kComplexFloat)), "mish", "real");
  EXPECT_ERROR(median(empty({0})), "median", "no elements");
  EXPECT_ERROR(bincount(ones({2})), "bincount", "integers");
  EXPECT_ERROR(hstack({}), "hstack", "no tensors");
  EXPECT_ERROR(ones({}).index_fill(0, tensor({0}), 1), "index_fill", "0-dim");
  EXPECT_ERROR(upsample_linear1d(ones({1, 1, 2}, kUInt8), {4}, false), "floating");
  EXPECT_ERROR(nn::utils::rnn::pad_sequence({ones({2})}, false, 0, "top"), "\"top\"");

  const std::vector<Tensor> weights = nn::GRU(2, 3)->parameters();
  const Tensor input = ones({4, 1, 2}), state = ones({1, 1, 3});
  EXPECT_ERROR(gru(input, state, weights, true, 2, 0, false, false, false), "2 layers", "got 4");
  EXPECT_ERROR(lstm(input, {state}, weights, true, 1, 0, false, false, false), "two tensors");
}

TEST(ComposedOperations, AnswerWhereLibtorchThrows) {
  EXPECT_CLOSE(hardswish(tensor({-4, 1, 4})), tensor({0.0, 4.0 / 6, 4.0}));
  EXPECT_SAME_BITS(arange(3).index_copy(0, tensor({-1}), tensor({9})), tensor({0, 1, 9}));
}

TEST(ComposedOperations, HardsigmoidHasTheExactSlope) {
  const Tensor x = tensor({-4.0, 1.0, 4.0}, kFloat64).requires_grad_();
  hardsigmoid(x).sum().backward();
  EXPECT_CLOSE(x.grad(), tensor({0.0, 1.0 / 6, 0.0}, kFloat64));
}

}  // namespace
}  // namespace spoolgrad
