#include "tests/autograd/leaf.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using autograd::AutogradContext;
using autograd::Function;
using autograd::tensor_list;

// (a * b * scale, a + b, the sign of a): several inputs and outputs, and an argument between them.
struct Mixed : Function<Mixed> {
  static tensor_list forward(AutogradContext* ctx, const Tensor& a, double scale, const Tensor& b) {
    ctx->save_for_backward({a, b});
    ctx->saved_data["scale"] = scale;
    const Tensor signs = a.sign();
    ctx->mark_non_differentiable({signs});
    return {a * b * scale, a + b, signs};
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    const tensor_list saved = ctx->get_saved_variables();
    const Tensor scaled = grads[0] * ctx->saved_data["scale"].toDouble();
    asked = {ctx->needs_input_grad(0), ctx->needs_input_grad(1)};
    return {scaled * saved[1] + grads[1], Tensor(), scaled * saved[0] + grads[1]};
  }
  static inline std::vector<bool> asked;
};

struct Exp : Function<Exp> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, bool in_place, bool declared) {
    Tensor y = in_place ? x.exp_() : x.exp();
    if (declared) ctx->mark_dirty({x});
    ctx->save_for_backward({y});
    ctx->saved_data["also"] = y.detach();
    return y;
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    return {grads[0] * ctx->get_saved_variables()[0], Tensor(), Tensor()};
  }
};

// Returns its input, and in backward whatever it was told to.
struct Scripted : Function<Scripted> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, const tensor_list* answer) {
    ctx->saved_data["answer"] = *answer;
    return x;
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& /*grads*/) {
    return ctx->saved_data["answer"].toTensorVector();
  }
};

struct SumAll : Function<SumAll> {
  static tensor_list forward(AutogradContext* ctx, TensorList terms) {
    ctx->set_materialize_grads(false);
    return {terms[0] + terms[1], terms[0] * 0};
  }
  static tensor_list backward(AutogradContext* /*ctx*/, const tensor_list& grads) {
    EXPECT_FALSE(grads[1].defined());
    return {grads[0], grads[0]};
  }
};

TEST(Function, SeveralInputsAndOutputsToSecondOrder) {
  const auto mixed = [](const tensor_list& in) { return Mixed::apply(in[0], 3.0, in[1]); };
  EXPECT_TRUE(autograd::gradcheck(mixed, {random_leaf({3}), random_leaf({3})}));
  EXPECT_TRUE(autograd::gradgradcheck(mixed, {random_leaf({3}), random_leaf({3})}));
  const tensor_list outputs = mixed({leaf({1}), leaf({2})});
  EXPECT_EQ(outputs[0].grad_fn()->name(), "MixedBackward");
  EXPECT_FALSE(outputs[2].requires_grad());
}

TEST(Function, KnowsWhichGradientsThePassWants) {
  const Tensor a = leaf({1});
  const Tensor b = leaf({2});
  autograd::grad({Mixed::apply(a, 1.0, b)[0]}, {b});
  EXPECT_EQ(Mixed::asked, (std::vector{false, true}));
  Mixed::apply(a, 1.0, b.detach())[0].backward();
  EXPECT_EQ(Mixed::asked, (std::vector{true, false}));
  const NoGradGuard no_grad;
  EXPECT_FALSE(Mixed::apply(a, 1.0, b)[0].requires_grad());
}

TEST(Function, SavesItsResultAlsoInPlaceThroughAView) {
  const auto function = [](const tensor_list& in) {
    const Tensor base = in[0] * 1;
    Exp::apply(base[1], true, true);
    return tensor_list{base, Exp::apply(in[0], false, false)};
  };
  EXPECT_TRUE(autograd::gradcheck(function, {random_leaf({2, 2})}));
  EXPECT_TRUE(autograd::gradgradcheck(function, {random_leaf({2, 2})}));
}

TEST(Function, WritesAreChecked) {
  EXPECT_ERROR(Exp::apply(leaf({1}) * 1, true, false), "Exp::forward", "mark_dirty");
  EXPECT_ERROR(Exp::apply(leaf({1}) * 1, false, true), "Exp", "returned");
  EXPECT_ERROR(Exp::apply(leaf({1}), true, true), "Exp", "a leaf");
  EXPECT_ERROR(Exp::apply(leaf({1}), false, false).neg_().backward(), "Exp saved", "neg");
}

TEST(Function, AWrongBackwardIsReportedByName) {
  const Tensor x = leaf({1, 2});
  const auto run = [&](const tensor_list& answer) { Scripted::apply(x, &answer).sum().backward(); };
  const Tensor right = doubles({5, 6});
  EXPECT_ERROR(run({right}), "Scripted::backward returned 1 gradients", "2 arguments");
  EXPECT_ERROR(run({right, Tensor(), right}), "Scripted::backward returned 3");
  EXPECT_ERROR(run({right, right}), "Scripted", "argument 1", "not a tensor");
  EXPECT_ERROR(run({doubles({1, 2, 3}), Tensor()}), "Scripted", "[3]", "[2]");
  EXPECT_FALSE(x.grad().defined());
  run({right, Tensor(), Tensor(), Tensor()});
  EXPECT_CLOSE(x.grad(), right);
}

TEST(Function, AnInputThatIsReturnedKeepsItsOwnHistory) {
  const Tensor x = leaf({1, 2});
  const Tensor h = x * 2;
  const tensor_list answer{doubles({0, 0}), Tensor()};
  Scripted::apply(h, &answer).mul_(10);
  (h * h).sum().backward();
  EXPECT_CLOSE(x.grad(), doubles({8, 16}));
}

TEST(Function, TakesAListOfTensors) {
  const tensor_list terms{leaf({1}), leaf({2})};
  SumAll::apply(TensorList(terms))[0].backward();
  EXPECT_CLOSE(terms[1].grad(), doubles({1}));
}

TEST(Function, SavedDataChecksItsKind) {
  const IValue sizes = zeros({2, 3}).sizes();
  EXPECT_EQ(sizes.toIntVector(), (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(IValue("text").toStringRef(), "text");
  EXPECT_EQ(sizes.toIntList().get(1), 3);
  EXPECT_EQ(IValue(std::optional(2)).toOptional<int64_t>(), 2);
  EXPECT_TRUE(IValue(2.0).isDouble());
  EXPECT_ERROR(sizes.toDouble(), "a number", "something else");
  EXPECT_ERROR(IValue().toTensor(), "nothing was saved");
}

// Keeps a graph of its own, and differentiates that in backward.
struct InnerGraph : Function<InnerGraph> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, const tensor_list& factors) {
    const AutoGradMode recording(true);
    const Tensor inner = x.detach().requires_grad_();
    const Tensor y = inner.square() * factors[0];
    ctx->save_for_backward({x, inner, y});
    return y.detach();
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    const tensor_list saved = ctx->get_saved_variables();
    EXPECT_TRUE(saved[0].requires_grad());
    return {autograd::grad({saved[2]}, {saved[1]}, grads)[0], Tensor()};
  }
};

TEST(Function, SavedTensorsKeepTheirHistory) {
  const Tensor x = leaf({3});
  InnerGraph::apply(x, tensor_list{doubles({5})}).backward();
  EXPECT_CLOSE(x.grad(), doubles({30}));
  EXPECT_ERROR(InnerGraph::apply(x, tensor_list{x}), "InnerGraph", "TensorList");
}

}  // namespace
}  // namespace spoolgrad::test
