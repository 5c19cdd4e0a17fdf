#include <spoolgrad/spoolgrad.h>

#include "tests/autograd/leaf.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using autograd::checkpoint;
using autograd::tensor_list;

TEST(Checkpoint, GivesTheSameBitsAndRandomStream) {
  const auto run = [](bool checkpointed) {
    manual_seed(1);
    const Tensor weight = random_leaf({4, 4});
    const auto layer = [&](const Tensor& h) { return (h.mm(weight) * rand_like(h)).tanh(); };
    Tensor h = randn({3, 4}, kFloat64);
    for (int i = 0; i < 3; ++i) h = checkpointed ? checkpoint(layer, h) : layer(h);
    h.sum().backward();
    return cat({weight.grad().flatten(), rand({2}, kFloat64)});
  };
  EXPECT_SAME_BITS(run(true), run(false));
}

TEST(Checkpoint, DropsWhatTheFunctionSaved) {
  int calls = 0;
  const auto function = [&](const Tensor& x) {
    ++calls;
    return x * full({1}, 3.0, kFloat64);
  };
  const Tensor x = leaf({2});
  EXPECT_GT(autograd::tape_of(function(x)).saved_bytes(), 0);
  const Tensor y = checkpoint(function, x);
  EXPECT_EQ(autograd::tape_of(y).saved_bytes(), x.nbytes());  // its input alone
  EXPECT_EQ(calls, 2);
  y.backward();
  EXPECT_EQ(calls, 3);
  EXPECT_CLOSE(x.grad(), doubles({3}));
}

TEST(Checkpoint, WritesToOutsideTensorsAndDrawsFromAnyGeneratorOnce) {
  for (const Device device : devices()) {
    const auto run = [&](bool checkpointed) {
      manual_seed(1);
      nn::BatchNorm1d norm(nn::BatchNorm1dOptions(3).momentum(std::nullopt));
      norm->to(device);
      const Tensor count = zeros({}, device);
      const Generator noise = make_generator(2, device);
      const auto layer = [&](const Tensor& h) {
        return (norm(h) * rand({3}, noise, device) + count.add_(1)).sin();
      };
      const auto nested = [&](const Tensor& h) { return layer(checkpoint(layer, h)); };
      const Tensor x = randn({4, 3}).to(device).requires_grad_();
      (checkpointed ? checkpoint(nested, checkpoint(layer, x)) : layer(layer(layer(x))))
          .sum()
          .backward();
      EXPECT_EQ(count._version(), 3);
      EXPECT_EQ(norm->num_batches_tracked.item<int64_t>(), 3);
      return cat({x.grad().flatten(), norm->running_mean, norm->running_var, count.view(1),
                  rand({2}, noise, device)});
    };
    EXPECT_SAME_BITS(run(true), run(false));
  }
}

TEST(Checkpoint, NoticesASecondRunThatDiffersUnderCaptureStaticToo) {
  const Tensor x = leaf({1, 2});
  const auto step = capture_static([&] {
    int layer = 1;
    const Tensor y = checkpoint([&](const Tensor& v) { return (v * layer).sin(); }, x);
    ++layer;
    y.sum().backward();
  });
  EXPECT_ERROR(step(), "checkpoint", "another result");
}

TEST(Checkpoint, AddsToTheHistoryOfAnOutsideTensorOnce) {
  const Tensor w = full({1}, 2.0).requires_grad_(), side_loss = zeros({1});
  const auto block = [&](const Tensor& x) {
    const Tensor h = x * w;
    side_loss.add_(h);
    return h * h;
  };
  checkpoint(block, ones({1})).backward({}, /*retain_graph=*/true);
  side_loss.backward();
  EXPECT_EQ(w.grad().item<double>(), 5);
}

TEST(Checkpoint, MayReturnTheStateThatItWrites) {
  const Tensor w = ones({1}).requires_grad_();
  const auto slope = [&](bool writes_first) {
    const Tensor state = ones({1});
    const auto block = [&](const Tensor& x) {
      if (writes_first) state.add_(10);
      const Tensor y = x * w * state;
      if (!writes_first) state.add_(10);
      return tensor_list{y, state};
    };
    return autograd::grad({checkpoint(block, ones({1}))[0]}, {w})[0].item<double>();
  };
  EXPECT_EQ(slope(true), 11);
  EXPECT_ERROR(slope(false), "overwritten");
}

TEST(Checkpoint, TakesASliceOfABufferThatMayBeRefilled) {
  manual_seed(0);
  const Tensor all = randn({64, 101}), w = randn({100, 3}).requires_grad_();
  ASSERT_NE(all.data_ptr(), nullptr);
  const auto block = [&](const Tensor& x) { return (x - x.mean()).matmul(w).tanh(); };
  const Tensor x = all.slice(1, 0, 100);
  EXPECT_SAME_BITS(autograd::grad({checkpoint(block, x).sum()}, {w})[0],
                   autograd::grad({block(x).sum()}, {w})[0]);
}

TEST(Checkpoint, NestsAndDifferentiatesTwice) {
  const auto inner = [](const Tensor& a) { return a.sin().exp(); };
  const auto outer = [&](const Tensor& a, const Tensor& b) {
    return tensor_list{checkpoint(inner, a * b) * a, b, a.argmax()};
  };
  const auto function = [&](const tensor_list& in) { return checkpoint(outer, in[0], in[1]); };
  EXPECT_TRUE(autograd::gradcheck(function, {random_leaf({3}), random_leaf({3})}));
  EXPECT_TRUE(autograd::gradgradcheck(function, {random_leaf({3}), random_leaf({3})}));
}

TEST(Checkpoint, NoticesWhenTheSecondRunWouldDiffer) {
  const Tensor x = leaf({1, 2});
  const Tensor bias = doubles({0, 0});
  const Tensor y = checkpoint([&](const Tensor& v) { return (v + bias).tanh(); }, x);
  bias.add_(1);
  EXPECT_ERROR(y.sum().backward(), "checkpoint", "another result");

  const Tensor h = x * 1;
  const Tensor z = checkpoint([](const Tensor& v) { return v.exp(); }, h);
  h.zero_();
  EXPECT_ERROR(z.sum().backward(), "checkpoint saved", "zero_");

  Tensor escaped;
  checkpoint([&](const Tensor& v) { return (escaped = v.exp().sin()) * 2; }, x);
  EXPECT_ERROR(escaped.sum().backward(), "sin ran inside checkpoint");
  EXPECT_FALSE(x.grad().defined());
}

TEST(Checkpoint, NoticesChangesThatLeaveTheSumOrTheResultAlone) {
  const Tensor x = leaf({0, 0});
  const Tensor weight = doubles({1, 1});
  const Tensor y = checkpoint([&](const Tensor& v) { return (v * weight).tanh(); }, x);
  weight.mul_(5);
  EXPECT_ERROR(y.sum().backward(), "mul saved", "overwritten");

  bool flipped = true;
  const auto fickle = [&](const Tensor& v) {
    return (v + arange(2)).roll(flipped = !flipped).exp();
  };
  EXPECT_ERROR(checkpoint(fickle, x).sum().backward(), "another result");
}

TEST(Checkpoint, LetsGoOfWhatItCapturedAndPassesOnUndefinedResults) {
  const Tensor x = leaf({1});
  Tensor y = x * 1;
  y += checkpoint(
      [y](const Tensor& v) {
        return tensor_list{(v + y.detach() * 0), Tensor()};
      },
      x)[0];
  y.backward();
  EXPECT_CLOSE(x.grad(), doubles({2}));
  EXPECT_EQ(y.use_count(), 1U);
}

}  // namespace
}  // namespace spoolgrad::test
