#include <thread>

#include "autograd/src/inspect/tape_gradients.h"
#include "tests/inspect/helpers.h"
#include "tests/support/system.h"

namespace spoolgrad::test {
namespace {

using autograd::Tape;
using autograd::tape_of;
using autograd::TapeEntry;

// One field of each entry that is no leaf.
std::vector<std::string> of_operations(const Tape& tape, std::string TapeEntry::*field) {
  std::vector<std::string> found;
  for (const TapeEntry& entry : tape) {
    if (!entry.is_leaf) found.push_back(entry.*field);
  }
  return found;
}

std::vector<std::string> input_labels(const TapeEntry& entry) {
  std::vector<std::string> labels;
  labels.reserve(entry.inputs.size());
  for (const auto& input : entry.inputs) labels.push_back(input.label);
  return labels;
}

const TapeEntry& last_of(const Tape& tape) { return tape[tape.size() - 1]; }

void expect_parameters_have_their_names(const nn::Module& model) {
  for (const auto& parameter : model.named_parameters()) {
    EXPECT_EQ(parameter->name(), parameter.key());
  }
  for (const auto& buffer : model.named_buffers()) EXPECT_EQ(buffer->name(), buffer.key());
}

TEST(Tape, PrintsAsATable) {
  const Tensor w = tracked({1, 2, 3}).set_name("w");
  const Tensor x = tensor({4.0F, 5.0F, 6.0F}).set_name("x");
  const Tensor loss = ((w * x).exp() * 0.5).sum().set_name("loss");
  EXPECT_EQ(str(tape_of(loss)),
            "entry  name  operation  inputs   shape  saved   bytes\n"
            "%0     w     leaf                [3]\n"
            "%1           mul        w, x     [3]    x          12\n"
            "%2           exp        %1       [3]    result     12\n"
            "%3           mul        %2, 0.5  [3]\n"
            "%4     loss  sum        %3       []\n"
            "5 entries, 24 B saved for backward\n");
}

TEST(Tape, WidensSixteenBitInputsInTheirOrder) {
  const auto leaf = [](const char* name) {
    return ones({2}, kHalf).requires_grad_().set_name(name);
  };
  const Tensor x = leaf("x"), weight = leaf("weight"), bias = leaf("bias");
  std::vector<std::string> leaves;
  for (const auto& entry : autograd::tape_of(layer_norm(x, {2}, weight, bias))) {
    if (entry.is_leaf) leaves.push_back(entry.outputs[0].name);
  }
  EXPECT_THAT(leaves, ::testing::ElementsAre("x", "weight", "bias"));
}

TEST(Tape, ListsOnlyWhatLeadsToTheTensorInRecordingOrder) {
  const Tensor a = tracked({1});
  const Tensor first = a.sin();
  const Tensor aside = a.tanh();
  const Tensor second = a.cos();
  const Tape tape = tape_of(second * first);
  EXPECT_THAT(of_operations(tape, &TapeEntry::operation), ElementsAre("sin", "cos", "mul"));
  EXPECT_THAT(input_labels(tape[3]), ElementsAre("%2", "%1"));
  EXPECT_EQ(tape[3].inputs[0].entry, 2);
  EXPECT_EQ(tape_of(a).size(), 1);
}

TEST(Tape, HandlesWhatHasNoTape) {
  EXPECT_TRUE(tape_of(ones(2)).empty());
  EXPECT_THAT(str(tape_of(ones(2))), HasSubstr("does not require grad"));
  EXPECT_TRUE(detail::gradients_of(Tape()).of_outputs.empty());
  EXPECT_ERROR(tape_of(Tensor()), "tape_of", "undefined");
  EXPECT_ERROR(Tensor().set_name("x"), "set_name", "undefined");
  EXPECT_ERROR(tape_of(tracked({1}))[1], "index 1", "1 entries");
}

TEST(Tape, ShowsSeveralOutputsAndLeavesOutAbsentArguments) {
  const std::vector<Tensor> halves = tracked({1, 2, 3, 4}).chunk(2);
  const Tape tape = tape_of(layer_norm(halves[1], {2}, {}, tracked({0, 0}).set_name("bias")));
  EXPECT_EQ(tape[1].outputs.size(), 2);
  EXPECT_THAT(input_labels(last_of(tape)), ElementsAre("%1.1", "bias"));
  EXPECT_EQ(last_of(tape).inputs[1].position, 2);
}

TEST(Tape, CountsSharedAndRepeatedMemoryOnce) {
  const Tensor x = tracked({1, 2, 3});
  const Tape square = tape_of(x * x);
  EXPECT_EQ(square[1].saved_bytes(), 12);
  EXPECT_EQ(square.saved_bytes(), 12);
  EXPECT_EQ(tape_of(x.expand({100, 3}).sin()).saved_bytes(), 12);
}

TEST(Tape, SaysWhatBackwardHasFreed) {
  const Tensor loss = tracked({1, 2}).exp().sum();
  loss.backward();
  const Tape tape = tape_of(loss);
  EXPECT_TRUE(tape[1].is_freed);
  EXPECT_EQ(tape.saved_bytes(), 0);
  EXPECT_THAT(str(tape), HasSubstr("(freed)"));
  EXPECT_THAT(detail::gradients_of(tape).problem, HasSubstr("retain_graph"));
}

TEST(Tape, ReadsALongChainWithoutRecursion) {
  Tensor y = tracked({1});
  for (int i = 0; i < 50'000; ++i) y = y + 1;
  EXPECT_EQ(tape_of(y).size(), 50'001);
}

TEST(Tape, OrdersEntriesFromSeveralThreads) {
  SKIP_WITHOUT_THREADS();
  Tensor y = tracked({1}).sin();
  std::thread([&] { y = y.cos(); }).join();
  EXPECT_THAT(of_operations(tape_of(y.exp()), &TapeEntry::operation),
              ElementsAre("sin", "cos", "exp"));
}

TEST(Tape, ShowsCustomFunctionsAndWhatTheyKeep) {
  const Tape tape = tape_of(Halve::apply(tracked({1, 2}), 0.5));
  EXPECT_EQ(tape[1].operation, "Halve");
  EXPECT_TRUE(tape[1].is_custom);
  ASSERT_EQ(tape[1].saved.size(), 1);
  EXPECT_EQ(tape[1].saved[0].label, "input");
  EXPECT_EQ(tape.saved_bytes(), 8);
}

TEST(TapeValues, AreThoseThatHappenToBeKept) {
  const Tensor x = ones({9}, requires_grad());
  const Tensor squared = (x + 1).square();
  const Tape tape = tape_of((squared + 3).sum());
  EXPECT_CLOSE(tape[0].outputs[0].value, ones({9}));
  EXPECT_CLOSE(tape[1].outputs[0].value, full({9}, 2.0F));
  EXPECT_FALSE(tape[2].outputs[0].value.defined());
  EXPECT_EQ(last_of(tape).outputs[0].value.item<float>(), 63);
  EXPECT_FALSE(tape[0].outputs[0].value.requires_grad());
}

TEST(TapeValues, AreNeverOnesThatWereOverwritten) {
  const Tensor y = zeros({9}, requires_grad()).exp();
  y.add_(5);
  const Tape tape = tape_of(y);
  EXPECT_FALSE(tape[1].outputs[0].value.defined());
  EXPECT_FALSE(tape[1].saved[0].value.defined());
}

TEST(TapeValues, ThatAreSmallNeedNoGuard) {
  const Tensor y = tracked({1, 2}) + 2;
  y.add_(5);
  y[1] = 0;
  const Tape tape = tape_of(y.sum());
  EXPECT_EQ(tape[1].inputs[1].label, "2");
  EXPECT_CLOSE(tape[1].outputs[0].value, tensor({3.0F, 4.0F}));
  EXPECT_CLOSE(tape[2].outputs[0].value, tensor({8.0F, 9.0F}));
  EXPECT_CLOSE(last_of(tape).inputs[0].value, tensor({8.0F, 0.0F}));
}

TEST(TapeValues, AreAllKeptUnderTheGuard) {
  const autograd::KeepValuesGuard keep;
  const Tensor x = tracked({1, 2});
  const Tensor y = x + tensor({10.0F, 20.0F});
  y.add_(1);
  y[0].mul_(2);
  const Tape tape = tape_of(y.sum());
  for (const TapeEntry& entry : tape) EXPECT_TRUE(entry.outputs[0].value.defined()) << entry.index;
  EXPECT_CLOSE(tape[1].outputs[0].value, tensor({11.0F, 22.0F}));
  EXPECT_CLOSE(tape[1].inputs[1].value, tensor({10.0F, 20.0F}));
  EXPECT_THAT(input_labels(tape[2]), ElementsAre("%1", "1"));
  EXPECT_CLOSE(last_of(tape).inputs[0].value, tensor({24.0F, 23.0F}));
}

TEST(TapeValues, IncludeACommonExponentUnderTheGuard) {
  const autograd::KeepValuesGuard keep;
  const Tensor x = tracked({3}).set_name("x");
  const Tensor y = x.pow(2);
  EXPECT_THAT(input_labels(last_of(tape_of(y))), ElementsAre("x", "2"));
  y.backward();
  EXPECT_EQ(x.grad().item<float>(), 6);
}

TEST(TapeValues, OfLeavesAreKeptUnderTheGuardAsTheyWere) {
  const autograd::KeepValuesGuard keep;
  const Tensor w = tracked({1});
  const Tensor gone = tracked({7}).sum();
  const Tensor before = w + w;
  w.detach().add_(1);
  const Tensor after = w + w;
  EXPECT_EQ(tape_of(gone)[0].outputs[0].value.item<float>(), 7);
  EXPECT_EQ(tape_of(before)[0].outputs[0].value.item<float>(), 1);
  EXPECT_EQ(tape_of(after)[0].outputs[0].value.item<float>(), 2);
}

TEST(TapeGradients, AreThoseOfBackwardAndChangeNothing) {
  const Tensor x = tracked({1, 2});
  const Tensor b = tracked({3});
  const Tensor h = x * b;
  int hook_calls = 0;
  h.register_hook([&](const Tensor&) { ++hook_calls; });
  h.retain_grad();
  const Tensor wave = h.sin();
  const Tensor loss = (wave + h * x).sum();

  const Tape tape = tape_of(loss);
  const detail::TapeGradients found = detail::gradients_of(tape);
  EXPECT_EQ(found.problem, "");
  EXPECT_EQ(hook_calls, 0);
  EXPECT_FALSE(x.grad().defined() || h.grad().defined());

  loss.backward();
  EXPECT_CLOSE(found.of_outputs[0][0], x.grad());
  EXPECT_CLOSE(found.of_outputs[1][0], b.grad());
  EXPECT_CLOSE(found.of_outputs[2][0], h.grad());
  EXPECT_CLOSE(found.to_inputs[3][0], h.detach().cos());
  EXPECT_CLOSE(found.of_outputs[3][0], ones(2));
}

TEST(TapeGradients, PassThroughACheckpoint) {
  const Tensor x = tracked({1, 2});
  const Tensor loss = autograd::checkpoint([](const Tensor& t) { return t.sin().exp(); }, x).sum();
  const Tensor shown = detail::gradients_of(tape_of(loss)).of_outputs[0][0];
  loss.backward();
  EXPECT_CLOSE(shown, x.grad());
}

// It recomputes x * w in backward, as a checkpoint that is written by hand does.
struct Recomputed : autograd::Function<Recomputed> {
  static Tensor forward(autograd::AutogradContext* ctx, const Tensor& x, const Tensor& w) {
    ctx->save_for_backward({x, w});
    return x * w;
  }
  static autograd::tensor_list backward(autograd::AutogradContext* ctx,
                                        const autograd::tensor_list& grads) {
    const AutoGradMode recording(true);
    const Tensor x = ctx->get_saved_variables()[0].detach().requires_grad_();
    (x * ctx->get_saved_variables()[1]).backward(grads[0]);
    return {x.grad(), Tensor()};
  }
};

TEST(TapeGradients, ChangeNothingWhenAFunctionRunsBackwardItself) {
  const Tensor w = tracked({3});
  const Tensor y = Recomputed::apply(tracked({2}), w);
  EXPECT_EQ(detail::gradients_of(tape_of(y)).of_outputs[0][0].item<float>(), 3);
  EXPECT_FALSE(w.grad().defined());
  y.backward({}, true);
  const Tensor filled = w.grad();
  detail::gradients_of(tape_of(y));
  EXPECT_TRUE(w.grad().is_same(filled));
  EXPECT_EQ(filled.item<float>(), 2);
}

TEST(Names, FollowATensorThroughWritesAndStayOnOneLine) {
  Tensor y = (tracked({1}) * 2).set_name("two\nlines");
  y.relu_();
  EXPECT_EQ(y.name(), "two\nlines");
  EXPECT_EQ(last_of(tape_of(y)).outputs[0].name, "two\nlines");
  EXPECT_THAT(str(tape_of(y)), HasSubstr("two?lines"));
  EXPECT_EQ((y + 1).name(), "");
  EXPECT_EQ(tape_of(ones(1).set_name("early").requires_grad_())[0].outputs[0].name, "early");
}

TEST(Names, OfParametersAreTheirPaths) {
  const nn::TransformerEncoder encoder(nn::TransformerEncoderLayer(4, 2), 2);
  nn::Sequential model(encoder, nn::BatchNorm1d(4), nn::LinearImpl(4, 4));
  expect_parameters_have_their_names(*model);
  expect_parameters_have_their_names(*model->clone());
  model->to(kFloat64);
  expect_parameters_have_their_names(*model);
  EXPECT_EQ(model->parameters()[0].set_name("mine").name(), "mine");
}

TEST(ModulePaths, AreOnEachEntryEvenWhenTheModelHasGone) {
  const Tensor loss = nn::Sequential(nn::ReLU(), small_network())(ones({1, 3})).sum();
  const Tape tape = tape_of(loss);
  EXPECT_THAT(of_operations(tape, &TapeEntry::module), ElementsAre("1.0", "1.1", "1.2", ""));
  EXPECT_EQ(tape[0].outputs[0].name, "1.0.weight");
  EXPECT_EQ(tape[0].module, "1.0");
  EXPECT_THAT(str(tape), HasSubstr("const, weight, bias"));
}

TEST(ModulePaths, TellTheCallsOfOneModuleApart) {
  const nn::Tanh shared;
  nn::Sequential twice(shared, shared);
  const Tape tape = tape_of(twice(twice(tracked({1}))));
  EXPECT_THAT(of_operations(tape, &TapeEntry::module), ElementsAre("0", "1", "0", "1"));
  ASSERT_EQ(tape[1].calls.size(), 2);
  EXPECT_EQ(tape[1].calls[0].id, tape[2].calls[0].id);
  EXPECT_NE(tape[1].calls[0].id, tape[3].calls[0].id);
  EXPECT_NE(tape[1].calls[1].id, tape[3].calls[1].id);
}

TEST(ModulePaths, ComeFromWhereAModuleIsRegistered) {
  struct Block : nn::Module {
    nn::Linear inner = register_module("inner", nn::Linear(1, 1));
    Tensor forward(const Tensor& x) { return inner(x); }
  };
  nn::Module model;
  const auto block = model.register_module("block", std::make_shared<Block>());
  EXPECT_EQ(last_of(tape_of(block->forward(ones(1)))).module, "block.inner");
}

}  // namespace
}  // namespace spoolgrad::test
