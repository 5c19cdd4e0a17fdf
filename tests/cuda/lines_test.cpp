// The kernels that work along lines, on shapes that reach each way of dividing the work.
#include <limits>
#include <vector>

#include "tests/cuda/against_cpu.h"

namespace spoolgrad::test {
namespace {

using GpuLines = NeedsGpus<>;
using Shape = std::vector<int64_t>;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The lines run along dimension 1. Rows get a thread, part of a warp, several warps, a block, and
// several blocks; columns come a few side by side, and many, each short and long.
const std::vector<Shape> kShapes = {{700, 3, 1},   {37, 50, 1},  {5, 600, 1},  {2, 2049, 1},
                                    {2, 20001, 1}, {3, 70, 3},   {1, 9000, 2}, {2, 5, 300},
                                    {2, 100, 33},  {1, 1100, 35}};

TEST_F(GpuLines, ReductionsMatchTheCpu) {
  for (const Shape& shape : kShapes) {
    const Tensor whole = randint(-9, 10, shape);
    EXPECT_TRUE(gives_same_bits(whole, OF_X(x.sum(1))));
    EXPECT_TRUE(gives_close_values(rand(shape), OF_X(x.mean(1))));
    EXPECT_TRUE(gives_same_bits(randn(shape), OF_X(x.amin(1))));
    // There are many ties, of which the first must win.
    EXPECT_TRUE(gives_same_bits(randint(2000, shape), OF_X(x.argmax(1))));
  }
  const Tensor grid = randn({600, 40}, kFloat64);
  EXPECT_TRUE(gives_close_values(grid, OF_X(x.norm())));
  EXPECT_TRUE(gives_close_values(grid, OF_X((1 + x / 100).prod(0))));
  EXPECT_TRUE(gives_close_values(grid, OF_X(complex(x, -x).slice(1, 3, 30).mean(0))));
}

TEST_F(GpuLines, ALongSumIsAccurate) {
  // One running float total would be off in the third digit. A column this long takes three passes.
  const Tensor tenths = full({1, 32}, 0.1, kCUDA).expand({270'000, 32});
  EXPECT_CLOSE(tenths.sum(0).cpu(), full({32}, 27'000.0));
}

TEST_F(GpuLines, ABlockTakesSeveralLinesWhenTheGridIsFull) {
  EXPECT_TRUE(gives_same_bits(arange(9400), OF_X(x.unfold(0, 1100, 1).sum(1))));
}

TEST_F(GpuLines, NanWinsWhereverItLies) {
  for (const int64_t position : {0, 31, 16'384, 39'999}) {
    const Tensor numbers = randn({40'000});
    numbers[position] = numbers[39'999] = kNan;
    EXPECT_TRUE(numbers.cuda().max().isnan().item<bool>());
    EXPECT_EQ(numbers.cuda().argmin().item<int64_t>(), position);
  }
}

TEST_F(GpuLines, RunningSumsMatchTheCpuInBothDirections) {
  const auto reversed = [](const Tensor& upstream) {
    const Tensor x = zeros_like(upstream).requires_grad_();
    return autograd::grad({x.cumsum(1)}, {x}, {upstream})[0];
  };
  for (const Shape& shape : kShapes) {
    EXPECT_TRUE(gives_same_bits(randint(-9, 10, shape), OF_X(x.cumsum(1))));
    EXPECT_TRUE(gives_close_values(randn(shape), reversed));
  }
}

TEST_F(GpuLines, NonzeroListsALargeMaskInOrder) {
  EXPECT_TRUE(gives_same_bits(rand({7, 100, 50}) < 0.3, OF_X(x.nonzero())));
}

TEST_F(GpuLines, SoftmaxMatchesTheCpu) {
  for (const Shape& shape : kShapes) {
    // Scaled, so that small probabilities are judged too.
    const auto length = static_cast<double>(shape[1]);
    const Tensor logits = randn(shape);
    EXPECT_TRUE(gives_close_values(logits, OF_X(x.softmax(1) * length)));
    EXPECT_TRUE(gives_close_values(logits, OF_X(x.log_softmax(1))));
  }
}

TEST_F(GpuLines, SoftmaxGradientsMatchTheCpu) {
  const auto gradient = [](const Tensor& input) {
    const Tensor x = input.detach().requires_grad_();
    return autograd::grad({x.softmax(1), x.log_softmax(1)}, {x}, {input * 50, input})[0];
  };
  for (const Shape& shape : kShapes) {
    EXPECT_TRUE(gives_close_values(randn(shape, kFloat64), gradient));
  }
}

TEST_F(GpuLines, SoftmaxOfALongRowHandlesMasksAndLatePeaks) {
  const Tensor logits = randn({5, 9000});
  logits[0].slice(0, 0, 8990).fill_(-kInf);
  logits[1].fill_(-kInf);
  logits[2][8999] = 1e30;
  logits[3][17] = kNan;
  logits[4][8500] = kInf;
  EXPECT_TRUE(gives_close_values(logits, OF_X(x.softmax(1))));
  EXPECT_TRUE(gives_close_values(logits, OF_X(x.log_softmax(1))));
}

TEST_F(GpuLines, LossesAndTheirGradientsMatchTheCpu) {
  for (const Shape& shape : {Shape{17'000, 2, 1}, Shape{2, 17'000, 1}, Shape{3, 21, 45}}) {
    const Tensor labels = randint(shape[1], {shape[0], shape[2]});
    labels[1][0] = -100;
    const auto check = [&](const Tensor& weight, int64_t reduction) {
      const auto loss_and_gradient = [&](const Tensor& logits) {
        const Tensor x = logits.detach().requires_grad_();
        const Tensor loss = cross_entropy_loss(
            x, labels.to(x.device()), weight.defined() ? weight.to(x.device()) : weight, reduction);
        const Tensor gradient = autograd::grad({loss.square().sum()}, {x})[0];
        return cat({loss.detach().flatten(), gradient.flatten()});
      };
      EXPECT_TRUE(gives_close_values(randn(shape, kFloat64), loss_and_gradient));
    };
    check(Tensor(), Reduction::Mean);
    check(rand({shape[1]}, kFloat64), Reduction::None);
  }
}

TEST_F(GpuLines, TheFirstBadLabelIsReportedAndNothingLaterIsWritten) {
  const Tensor labels = zeros({20'000}, kInt64);
  labels[17'001] = 3;
  labels[19'000] = -1;
  const Tensor log_probs = randn({20'000, 3});
  EXPECT_TRUE(gives_same_error(labels, OF_X(nll_loss(log_probs.to(x.device()), x))));

  const Tensor total = ones({}, kCUDA);
  total.add_(nll_loss(log_probs.cuda(), labels.cuda()));
  EXPECT_ERROR(cuda::synchronize(), "label 3 at position 17001");
  EXPECT_EQ(total.item<float>(), 1);
}

}  // namespace
}  // namespace spoolgrad::test
