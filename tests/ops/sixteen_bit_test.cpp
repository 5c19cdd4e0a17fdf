// float16 and bfloat16 add in float32 and round once, and compare a number as they would hold it.
#include <functional>

#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

TEST_ON_EACH_DEVICE(SixteenBits);

// A running total of ones stalls at 256 in bfloat16, and at 2,048 in float16.
constexpr int64_t kManyTerms = 4096;

TEST_P(SixteenBits, ScattersDoNotStall) {
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor index = ones({kManyTerms}, in(kInt64));
    const Tensor values = ones({kManyTerms}, in(dtype));
    const Tensor start = numbers({3, 512, 5}, dtype);
    const Tensor expected = numbers({3, 512 + kManyTerms, 5}, dtype).cpu();
    EXPECT_SAME_BITS(start.scatter_add(0, index, values).cpu(), expected);
    EXPECT_SAME_BITS(start.index_add(0, index, values).cpu(), expected);
    EXPECT_SAME_BITS(start.clone().index_put_({index}, values, true).cpu(), expected);
    EXPECT_SAME_BITS(values.cumsum(0)[-1].cpu(), tensor(kManyTerms, dtype));

    const Tensor kept = start.clone();
    EXPECT_ERROR(kept.index_add_(0, index + 2, values).cpu(), "index_add_", "3", "out of range");
    EXPECT_SAME_BITS(kept.cpu(), start.cpu());
  }
}

TEST_P(SixteenBits, GradientsOfAnElementThatIsUsedOftenDoNotStall) {
  namespace F = nn::functional;
  const Tensor index = zeros({kManyTerms}, in(kInt64));
  const auto image = [](const Tensor& x) { return x.view({1, 1, 1, 1}); };
  const std::function<Tensor(const Tensor&)> uses[] = {
      FUNCTION_OF_X(x.index({index})),
      FUNCTION_OF_X(x.index_select(0, index)),
      FUNCTION_OF_X(x.gather(0, index)),
      FUNCTION_OF_X(embedding(x.view({1, 1}), index)),
      FUNCTION_OF_X(embedding(x.view({1, 1}), index, -1, true) * kManyTerms),
      FUNCTION_OF_X(x.repeat({kManyTerms})),
      FUNCTION_OF_X(x.repeat_interleave(full({1}, kManyTerms, in(kInt64)))),
      FUNCTION_OF_X(x.expand({kManyTerms})),
      FUNCTION_OF_X(x + index),
      FUNCTION_OF_X(x * (index + 1)),
      FUNCTION_OF_X(F::pad(image(x), F::PadFuncOptions({63, 0, 63, 0}).mode(kReplicate))),
      FUNCTION_OF_X(upsample_nearest2d(image(x), {64, 64})),
      FUNCTION_OF_X(upsample_bilinear2d(image(x), {64, 64}, false)),
      FUNCTION_OF_X(adaptive_avg_pool2d(image(x), {64, 64})),
  };
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    for (const auto& use : uses) {
      EXPECT_SAME_BITS(slope(ones({1}, in(dtype)), use).cpu(), full({1}, kManyTerms, dtype))
          << dtype << ", use " << &use - uses;
    }
  }
}

TEST_P(SixteenBits, GradientsOfOverlappingWindowsDoNotStall) {
  const Tensor peak = (arange(599, in(kInt64)) == 299).to(kBFloat16);
  const std::function<Tensor(const Tensor&)> windows[] = {
      FUNCTION_OF_X(x.unfold(0, 300, 1)),
      FUNCTION_OF_X(x.as_strided({300, 300}, {1, 1})),
      FUNCTION_OF_X(max_pool1d(x.view({1, 1, -1}), 300, 1)),
  };
  for (const auto& window : windows) {
    EXPECT_EQ(slope(peak, window)[299].item<double>(), 300) << "window " << &window - windows;
  }
}

TEST_P(SixteenBits, ANumberIsComparedAsTheTensorWouldHoldIt) {
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor tenth = full({1}, 0.1, in(dtype));
    for (const Tensor& truth :
         {tenth == 0.1, tenth <= 0.1, tenth >= 0.1, ~(tenth != 0.1), ~(tenth < 0.1), ~(0.1 < tenth),
          tenth == tensor(0.1), (tenth * 9).clamp_max(0.1) <= 0.1, tenth % 0.1 == 0}) {
      EXPECT_TRUE(truth.item<bool>()) << dtype;
    }
    // An element on a bound gets no gradient, or half if the bound is a tensor.
    EXPECT_EQ(slope(tenth, FUNCTION_OF_X(x.clamp_min(0.1) + x.clamp_max(0.1))).item<double>(), 0);
    EXPECT_EQ(slope(tenth, FUNCTION_OF_X(x.clamp(0.1, 1) + x.clamp(0, 0.1))).item<double>(), 0);
    EXPECT_EQ(slope(tenth, FUNCTION_OF_X(x.maximum(tensor(0.1)))).item<double>(), 0.5);
  }
}

}  // namespace
}  // namespace spoolgrad
