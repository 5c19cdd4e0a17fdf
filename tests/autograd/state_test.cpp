// What backward reads is what forward saw, and what it leaves is whole.
#include <spoolgrad/spoolgrad.h>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using autograd::AutogradContext;
using autograd::tensor_list;

struct SquareInSavedData : autograd::Function<SquareInSavedData> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, bool in_a_list) {
    ctx->saved_data["x"] = in_a_list ? IValue(tensor_list{x}) : IValue(x);
    return x * x;
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    const IValue& x = ctx->saved_data["x"];
    return {2 * grads[0] * (x.isTensor() ? x.toTensor() : x.toTensorVector()[0]), Tensor()};
  }
};

TEST(SavedValues, ABorrowedBufferMayBeRefilledBeforeBackward) {
  std::vector<float> buffer(6);
  const Tensor borrowed = from_blob(buffer.data(), {2, 3});
  for (const Tensor& view :
       {borrowed, borrowed.t(), borrowed.select(1, 1), borrowed[1].expand({4, 3})}) {
    const Tensor w = ones(view.sizes(), requires_grad());
    Tensor loss = zeros({});
    Tensor expected = zeros(view.sizes());
    for (int round = 0; round < 3; ++round) {
      for (size_t i = 0; i < buffer.size(); ++i) buffer[i] = static_cast<float>(i + 10 * round);
      loss = loss + (w * view).sum();
      expected += view;
    }
    std::ranges::fill(buffer, -1);
    loss.backward();
    EXPECT_SAME_BITS(w.grad(), expected);
  }
}

TEST(SavedValues, SoMayAnInputThatIsFilledThroughItsAddress) {
  const Tensor w = ones({1}, requires_grad());
  const Tensor input = empty({1});
  auto* const address = input.data_ptr<float>();
  Tensor loss = zeros({1});
  for (const float value : {1.0F, 20.0F}) {
    *address = value;
    loss = loss + w * input;
  }
  loss.backward();
  EXPECT_EQ(w.grad().item<float>(), 21);
}

TEST(SavedValues, ReadingATensorCostsNoCopy) {
  const Tensor w = ones({2}, requires_grad());
  const Tensor input = ones({2});
  EXPECT_EQ(*input.const_data_ptr<float>() + input.to_vector<float>()[1], 2);
  const Tensor loss = (w * input).sum();
  input.zero_();
  EXPECT_ERROR(loss.backward(), "overwritten");
}

TEST(SavedValues, TensorsInSavedDataAreGuardedToo) {
  for (const bool in_a_list : {false, true}) {
    const Tensor x = full({1}, 3.0, requires_grad()) * 1;
    const Tensor y = SquareInSavedData::apply(x, in_a_list);
    x.detach().zero_();
    EXPECT_ERROR(y.backward(), "SquareInSavedData saved", "zero_");

    float buffer = 3;
    const Tensor borrowed = from_blob(&buffer, {1}, requires_grad());
    const Tensor z = SquareInSavedData::apply(borrowed, in_a_list);
    buffer = 7;
    const Tensor slope = autograd::grad({z}, {borrowed}, {}, true, true)[0];
    EXPECT_EQ(slope.item<float>(), 6);
    EXPECT_EQ(autograd::grad({slope}, {borrowed})[0].item<float>(), 2);
  }
}

struct SumsItsGradients : autograd::Function<SumsItsGradients> {
  static Tensor forward(autograd::AutogradContext* context, const Tensor& x, const Tensor& total) {
    context->saved_data["total"] = total;
    return x.clone();
  }
  static autograd::tensor_list backward(autograd::AutogradContext* context,
                                        const autograd::tensor_list& grads) {
    context->saved_data["total"].toTensor().add_(grads[0].sum());
    return {grads[0], Tensor()};
  }
};

TEST(SavedValues, BackwardMayWriteToItsSavedData) {
  for (const bool is_exposed : {false, true}) {
    const Tensor total = zeros({});
    if (is_exposed) *total.data_ptr<float>() = 0;
    const Tensor y = SumsItsGradients::apply(ones({3}).requires_grad_(), total).sum();
    y.backward({}, /*retain_graph=*/true);
    y.backward();
    EXPECT_EQ(total.item<double>(), 6);
  }
}

TEST(FailedPass, ChangesNoGradWhicheverLeafItFailsAt) {
  for (int failing = 0; failing < 3; ++failing) {
    for (const bool by_hook : {true, false}) {
      const tensor_list leaves{ones({1}, requires_grad()), ones({1}, requires_grad()),
                               ones({1}, requires_grad())};
      const Tensor product = leaves[0] * leaves[1];
      product.retain_grad();
      const Tensor loss = product + leaves[2];
      if (by_hook) {
        leaves[failing].register_hook([](const Tensor&) { return ones({2}); });
      } else {
        leaves[failing].mutable_grad() = ones({2});
      }
      EXPECT_THROW(loss.backward({}, true), Error);
      EXPECT_THROW(loss.backward({}, true, false, leaves), Error);
      EXPECT_FALSE(product.grad().defined());
      for (int i = 0; i < 3; ++i) EXPECT_EQ(leaves[i].grad().defined(), i == failing && !by_hook);
    }
  }
}

TEST(SixteenBitGradients, AreSummedOverTheirUsesInFloat32) {
  for (const Device device : devices()) {
    for (const auto& [dtype, uses] : {std::pair{kBFloat16, 512}, std::pair{kFloat16, 64}}) {
      for (const bool create_graph : {false, true}) {
        // In float16, 2048 + 1 is 2048.
        const Tensor w = ones({1}, TensorOptions(device).dtype(dtype)).requires_grad_();
        const Tensor h = w * 1;
        tensor_list terms;
        for (int i = 0; i < uses; ++i) terms.push_back(h * 1);
        terms.push_back(h * 2048);
        const Tensor grad = autograd::grad({cat(terms).sum()}, {w}, {}, true, create_graph)[0];
        EXPECT_EQ(grad.dtype(), dtype);
        EXPECT_EQ(grad.item<float>(), 2048 + uses);
      }
    }
  }
}

TEST(SixteenBitGradients, AndOverPassesPlainOrReplayed) {
  for (const Device device : devices()) {
    const Tensor w = ones({2}, TensorOptions(device).dtype(kBFloat16)).requires_grad_();
    const std::function<void()> plain = [&] { w.sum().backward(); };
    for (const std::function<void()>& pass : {plain, {capture_static(plain)}}) {
      const auto sum_of = [&](int passes) {
        for (int i = 0; i < passes; ++i) pass();
        return w.grad().to_vector<float>();
      };
      w.mutable_grad() = Tensor();
      EXPECT_EQ(sum_of(301), (std::vector<float>{300, 300}));
      w.grad()[0].zero_();
      EXPECT_EQ(sum_of(3), (std::vector<float>{3, 304}));
      w.mutable_grad() = Tensor();
      EXPECT_EQ(sum_of(2), (std::vector<float>{2, 2}));
    }
  }
}

TEST(SixteenBitGradients, AndOverPassesThatAreRecorded) {
  const Tensor z = ones({1}, kBFloat16).requires_grad_();
  for (int i = 0; i < 512; ++i) z.square().sum().backward({}, true, /*create_graph=*/true);
  EXPECT_EQ(z.grad().item<double>(), 1024);
  EXPECT_EQ(autograd::grad({z.grad().sum()}, {z})[0].item<double>(), 1024);
  z.mutable_grad() = Tensor();
}

TEST(Watching, ChangesNoEntry) {
  const Tensor x = ones({1}, requires_grad());
  const size_t plain = x.pow(2).grad_fn()->next_edges().size();
  const Profiler profiler;
  EXPECT_EQ(x.pow(2).grad_fn()->next_edges().size(), plain);
}

}  // namespace
}  // namespace spoolgrad::test
