#include <gmock/gmock.h>
#include <torch/torch.h>

#include <memory>
#include <string>
#include <tuple>

#include "tests/support/expect.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

using ::testing::ElementsAre;
namespace F = nn::functional;

struct BlockImpl : nn::Cloneable<BlockImpl> {
  BlockImpl() { BlockImpl::reset(); }
  void reset() override {
    gain = register_parameter("gain", rand({2}));
    calls = register_buffer("calls", zeros({}, kInt64));
    layer = register_module("layer", nn::Linear(2, 2));
  }
  Tensor forward(const Tensor& x, double shift = 0) { return layer(x) * gain + shift; }
  void pretty_print(std::ostream& out) const override { out << "Block"; }

  Tensor gain, calls;
  nn::Linear layer{nullptr};
};
SPOOLGRAD_MODULE(Block);

struct Net : nn::Module {
  Block block = register_module("block", Block());
  nn::Linear head = register_module("head", nn::Linear(nn::LinearOptions(2, 1).bias(false)));

  Tensor forward(const Tensor& x) { return head(block(x)); }
};

TEST(OrderedDict, KeepsTheOrderOfInsertion) {
  OrderedDict<std::string, int> dict = {{"c", 1}, {"a", 2}, {"b", 3}};
  dict.erase("c");
  dict.insert("c", 4) += 1;
  EXPECT_THAT(dict.keys(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(dict.values(), ElementsAre(2, 3, 5));
  EXPECT_EQ(dict["b"], 3);
  EXPECT_EQ(dict[0].key(), "a");
  EXPECT_EQ(*dict.back(), 5);
  EXPECT_EQ(dict.find("d"), nullptr);

  const auto before = dict;
  EXPECT_ERROR(dict.update({{"d", 0}, {"a", 0}}), "'a' is already defined");
  EXPECT_ERROR(dict["d"], "'d' is not defined");
  EXPECT_ERROR(dict[3], "position 3", "3 items");
  EXPECT_TRUE(dict == before);
}

TEST(Module, ListsItsTreeParentsFirst) {
  const auto net = std::make_shared<Net>();
  EXPECT_THAT(net->named_parameters().keys(),
              ElementsAre("block.gain", "block.layer.weight", "block.layer.bias", "head.weight"));
  EXPECT_THAT(net->block->named_parameters(false).keys(), ElementsAre("gain"));
  EXPECT_THAT(net->named_buffers().keys(), ElementsAre("block.calls"));
  EXPECT_THAT(net->named_children().keys(), ElementsAre("block", "head"));
  EXPECT_THAT(net->named_modules("net").keys(),
              ElementsAre("net", "net.block", "net.block.layer", "net.head"));
  EXPECT_TRUE(net->parameters().back().is_same(net->head->weight));
  EXPECT_TRUE(net->block->gain.requires_grad());
  EXPECT_FALSE(net->buffers().front().requires_grad());
}

TEST(Module, WorksAsAPlainStruct) {
  Net net;
  std::string linears;
  net.apply([&](const std::string& path, nn::Module& module) {
    if (module.as<nn::Linear>() != nullptr) linears += path + " ";
  });
  EXPECT_EQ(linears, "block.layer head ");
  EXPECT_EQ(net.as<Net>(), &net);
  EXPECT_EQ(net.modules(false).size(), 3);
  EXPECT_ERROR(net.modules(), "Net is not in a shared_ptr", "include_self");
}

TEST(Module, RefusesBadRegistrations) {
  const auto net = std::make_shared<Net>();
  const Tensor plain = ones({1});
  EXPECT_ERROR(net->block->register_parameter("gain", plain), "'gain' is taken");
  EXPECT_FALSE(plain.requires_grad());
  EXPECT_ERROR(net->register_buffer("a.b", plain), "register_buffer", "'a.b'", "dot");
  EXPECT_ERROR(net->register_module("", nn::Tanh()), "register_module", "empty");
  EXPECT_ERROR(net->register_module("none", std::shared_ptr<Net>()), "'none' is null");
  EXPECT_ERROR(net->register_module("none", nn::Linear(nullptr)), "holder is empty");
  EXPECT_ERROR(net->head->register_module("loop", net), "a part of itself");
  EXPECT_ERROR(net->unregister_module("tail"), "Submodule 'tail' is not defined");
}

TEST(Module, ReplacesAndRemovesChildren) {
  Net net;
  net.head = net.replace_module("head", nn::Linear(2, 5));
  net.unregister_module("block");
  EXPECT_THAT(net.named_parameters().keys(), ElementsAre("head.weight", "head.bias"));
  EXPECT_EQ(net.parameters()[0].size(0), 5);
}

TEST(Module, PassesModesDownItsTree) {
  Net net;
  EXPECT_TRUE(net.block->layer->is_training());
  net.eval();
  EXPECT_FALSE(net.block->layer->is_training());

  net.forward(ones({3, 2})).sum().backward();
  net.zero_grad(false);
  EXPECT_CLOSE(net.block->layer->bias.grad(), zeros({2}));
  net.zero_grad();
  EXPECT_FALSE(net.block->layer->bias.grad().defined());
}

TEST(Module, ConvertsParametersUnderTheirHandles) {
  Net net;
  const Tensor gain = net.block->gain;
  net.forward(ones({3, 2})).sum().backward();
  const Tensor once = gain.grad().clone();

  net.to(kFloat64);
  EXPECT_EQ(gain.dtype(), kFloat64);
  EXPECT_EQ(net.block->calls.dtype(), kInt64);
  net.forward(ones({3, 2}, kFloat64)).sum().backward();
  EXPECT_EQ(gain.grad().dtype(), kFloat64);
  EXPECT_CLOSE(gain.grad().to(kFloat32), 2 * once);
  EXPECT_ERROR(net.to(kInt32), "to: ", "int32");
}

TEST(Module, ConvertsAllOrNothing) {
  SKIP_WITH_32_BITS();
  Net net;
  net.forward(ones({3, 2})).sum().backward();
  const Tensor gain = net.block->gain.detach(), gradient = net.block->gain.grad();
  net.head->register_buffer("vast", ones({1}).expand({int64_t{1} << 50}));
  EXPECT_ERROR(net.to(kBFloat16), "out of memory");
  for (const Tensor& parameter : net.parameters()) EXPECT_EQ(parameter.dtype(), kFloat32);
  EXPECT_TRUE(net.block->gain.is_alias_of(gain));
  EXPECT_TRUE(net.block->gain.grad().is_same(gradient));
}

TEST(Module, ClonesShareNothing) {
  nn::Sequential model({{"block", Block()}, {"relu", nn::ReLU()}});
  BlockImpl& block = model->at<BlockImpl>(0);
  block.calls.fill_(7);
  block.layer->bias.requires_grad_(false);
  model->eval();

  const nn::Sequential copy = std::dynamic_pointer_cast<nn::SequentialImpl>(model->clone());
  const BlockImpl& twin = copy->at<BlockImpl>(0);
  EXPECT_EQ(copy->named_parameters().keys(), model->named_parameters().keys());
  EXPECT_SAME_BITS(twin.gain, block.gain);
  EXPECT_SAME_BITS(twin.layer->weight, block.layer->weight);
  EXPECT_SAME_BITS(twin.calls, block.calls);
  EXPECT_FALSE(twin.layer->weight.is_alias_of(block.layer->weight));
  EXPECT_FALSE(twin.calls.is_alias_of(block.calls));
  EXPECT_TRUE(copy->named_parameters()["block.layer.weight"].is_same(twin.layer->weight));
  EXPECT_TRUE(twin.gain.requires_grad());
  EXPECT_FALSE(twin.layer->bias.requires_grad());
  EXPECT_FALSE(copy->is_training() || twin.layer->is_training());

  block.register_buffer("late", ones({1}));
  EXPECT_ERROR(block.clone(), "[calls, late]", "reset() registers [calls]");
  EXPECT_ERROR(Net().clone(), "Net cannot be cloned", "Cloneable");
}

TEST(Module, PrintsItsTree) {
  const nn::Sequential model(nn::Flatten(), Block(), nn::ReLU(true), nn::Tanh());
  EXPECT_EQ(str(model),
            "Sequential(\n"
            "  (0): Flatten(start_dim=1, end_dim=-1)\n"
            "  (1): Block(\n"
            "    (layer): Linear(in_features=2, out_features=2, bias=true)\n"
            "  )\n"
            "  (2): ReLU(inplace=true)\n"
            "  (3): Tanh()\n"
            ")");
  EXPECT_EQ(model[3]->name(), "torch::nn::TanhImpl");
  EXPECT_EQ(nn::Module("mine").name(), "mine");
}

TEST(Sequential, RunsItsModulesInOrder) {
  const Block block;
  const nn::Linear layer(2, 3);
  nn::Sequential model(block, nn::Sequential(nn::TanhImpl()));
  model->push_back("last", layer.ptr());
  const Tensor x = randn({4, 2});
  EXPECT_SAME_BITS(model(x), layer(block(x).tanh()));
  EXPECT_SAME_BITS(model(x, 0.5), layer(block(x, 0.5).tanh()));
  EXPECT_THAT(model->named_children().keys(), ElementsAre("0", "1", "last"));

  Tensor by_hand = x;
  for (nn::AnyModule& module : *model) by_hand = module.forward(by_hand);
  EXPECT_SAME_BITS(by_hand, model(x));
  EXPECT_EQ(model->begin()->get<Block>().get(), block.get());

  model->extend(*model);
  EXPECT_EQ(model[5], layer.ptr());
}

struct Halve : nn::Module {
  std::tuple<Tensor, Tensor> forward(const Tensor& x) const { return {x[0], x[1]}; }
};

TEST(Sequential, ChecksTypesWhenItRuns) {
  const Tensor x = tensor({1.0F, 2.0F});
  nn::Sequential model{nn::ReLU(), Halve()};
  EXPECT_CLOSE(std::get<1>(model->forward<std::tuple<Tensor, Tensor>>(x)), x[1]);
  EXPECT_ERROR(model(x), "returns a std::", "tuple<");
  EXPECT_ERROR(model(x, x), "ReLUImpl cannot be called with 2 arguments");
  EXPECT_ERROR(model(), "ReLUImpl cannot be called with 0 arguments");
  EXPECT_ERROR(model(0.5), "argument 0", "Tensor", "it is a double");
  EXPECT_ERROR(model[2], "index 2", "2 modules");
  EXPECT_ERROR(model->at<nn::TanhImpl>(0), "ReLUImpl, not a", "TanhImpl");
  EXPECT_ERROR(model->replace_module("0", nn::Tanh()), "replace_module", "Sequential");
  EXPECT_ERROR(model->push_back("0", nn::Tanh()), "'0' is taken");
  EXPECT_EQ(model->size(), 2);
  EXPECT_ERROR(nn::Sequential()(x), "at least one module");
}

struct Scale : nn::Module {
  Tensor forward(const Tensor& x, int factor, double shift) const { return x * factor + shift; }

 protected:
  FORWARD_HAS_DEFAULT_ARGS({1, nn::AnyValue(2)}, {2, nn::AnyValue(0.5)})
};

TEST(Sequential, SuppliesDeclaredDefaults) {
  const nn::Sequential model{Scale(), Scale()};
  EXPECT_CLOSE(model(ones({1})), tensor({5.5F}));
  EXPECT_CLOSE(model(ones({1}), 3), tensor({7.5F}));
  EXPECT_CLOSE(model->begin()->any_forward(ones({1}), 3, 1.0).get<Tensor>(), tensor({4.0F}));
  EXPECT_ERROR(model(), "cannot be called with 0 arguments");
}

TEST(ModuleList, NamesItsModulesByPosition) {
  const nn::Linear first(2, 3);
  const nn::ModuleList list(first, nn::TanhImpl());
  list->insert(0, std::make_shared<nn::LinearImpl>(1, 2));
  list->extend(std::vector<nn::Identity>(1));
  EXPECT_EQ(list->children(), std::vector(list->begin(), list->end()));
  EXPECT_THAT(list->named_parameters().keys(),
              ElementsAre("0.weight", "0.bias", "1.weight", "1.bias"));
  EXPECT_TRUE(list->named_parameters()["1.bias"].is_same(first->bias));
  EXPECT_EQ(list[1], first.ptr());
  EXPECT_EQ(list->ptr<nn::LinearImpl>(2), nullptr);

  const auto copy = std::dynamic_pointer_cast<nn::ModuleListImpl>(list->clone());
  EXPECT_EQ(str(*copy), str(list));
  EXPECT_SAME_BITS(copy->at<nn::LinearImpl>(1).weight, first->weight);
  EXPECT_FALSE(copy->at<nn::LinearImpl>(1).weight.is_alias_of(first->weight));

  EXPECT_ERROR(list[4], "index 4", "4 modules");
  EXPECT_ERROR(list->insert(5, first), "insert at 5");
  EXPECT_ERROR(list->insert(0, list), "a part of itself");
  EXPECT_ERROR(list->at<nn::LinearImpl>(2), "TanhImpl, not a", "LinearImpl");
  EXPECT_ERROR(list->unregister_module("0"), "only grows");
  list->extend(*list);
  EXPECT_EQ(list->size(), 8);
}

TEST(Functional, KeepsItsArguments) {
  const nn::Functional shape(reshape, IntArrayRef(std::vector<int64_t>{2, -1}));
  EXPECT_CLOSE(nn::Sequential(nn::Functional(relu), shape)(-ones({6})), zeros({2, 3}));
  EXPECT_ERROR(nn::Functional(nn::FunctionalImpl::Function(nullptr)), "the function is empty");
}

TEST(Init, WritesParametersWithoutRecording) {
  const Tensor weight = empty({40, 3, 5}).requires_grad_();
  EXPECT_TRUE(nn::init::orthogonal_(weight, 2).is_same(weight));
  EXPECT_TRUE(weight.is_leaf());
  EXPECT_TRUE(allclose(weight.flatten(1).t().mm(weight.flatten(1)), 4 * eye(15), 0, 1e-5));
  EXPECT_EQ(nn::init::_calculate_fan_in_and_fan_out(weight), std::tuple(15, 200));
  EXPECT_EQ(nn::init::kaiming_uniform_(empty({3, 0})).numel(), 0);
  EXPECT_ERROR(nn::init::xavier_normal_(empty({3})), "xavier_normal_", "[3]");
  EXPECT_ERROR(nn::init::eye_(weight), "eye_", "[40, 3, 5]");
}

TEST(Linear, StartsFromPyTorchsWeights) {
  manual_seed(0);
  const nn::Linear first(3, 2);
  const nn::Linear second(nn::LinearOptions(2, 1).bias(false));
  EXPECT_SAME_BITS(first->weight, tensor({{-0.0043225177F, 0.30971584F, -0.47518533F},
                                          {-0.42489460F, -0.22236897F, 0.15482073F}}));
  EXPECT_SAME_BITS(first->bias, tensor({-0.011439145F, 0.45777494F}));
  EXPECT_SAME_BITS(second->weight, tensor({{-0.062751517F, 0.18710934F}}));
  EXPECT_FALSE(second->bias.defined());
}

TEST(Linear, ChecksItsWidths) {
  const nn::Linear layer(5, 3);
  const Tensor x = randn({2, 4, 5});
  EXPECT_CLOSE(layer(x), x.matmul(layer->weight.t()) + layer->bias);
  EXPECT_ERROR(layer(ones({2, 4})), "linear", "[2, 4]", "[3, 5]");
  EXPECT_ERROR(nn::Linear(-1, 3), "Linear", "-1 and 3");
  EXPECT_CLOSE(nn::Linear(0, 3)(ones({2, 0})), zeros({2, 3}));
}

TEST(Layers, HonourTheirOptions) {
  const Tensor x = tensor({-1.0F, 2.0F});
  EXPECT_CLOSE(nn::ReLU()(x), tensor({0.0F, 2.0F}));
  EXPECT_CLOSE(x, tensor({-1.0F, 2.0F}));
  EXPECT_TRUE(nn::ReLU(nn::ReLUOptions().inplace(true))(x).is_same(x));
  EXPECT_CLOSE(x, tensor({0.0F, 2.0F}));

  const Tensor box = ones({2, 3, 4});
  EXPECT_EQ(str(nn::Flatten()(box).sizes()), "[2, 12]");
  EXPECT_EQ(str(nn::Flatten(nn::FlattenOptions().start_dim(0).end_dim(1))(box).sizes()), "[6, 4]");
}

TEST(Functional, HonoursItsOptions) {
  const Tensor chances = tensor({{0.25F, 0.75F}, {0.5F, 0.5F}});
  const Tensor scores = chances.log();
  EXPECT_CLOSE(F::softmax(scores, 1), chances);
  EXPECT_CLOSE(F::log_softmax(scores.t(), 0), scores.t());
  EXPECT_EQ(F::softmax(scores, F::SoftmaxFuncOptions(1).dtype(kFloat64)).dtype(), kFloat64);
  EXPECT_EQ(F::log_softmax(scores, F::LogSoftmaxFuncOptions(1).dtype(kFloat64)).dtype(), kFloat64);

  using Options = F::CrossEntropyFuncOptions;
  const Tensor labels = tensor({1, 0}, kInt64);
  const Tensor each = -(F::one_hot(labels) * scores).sum(1);
  const auto loss = [&](const Options& options) {
    return F::cross_entropy(scores, labels, options);
  };
  EXPECT_CLOSE(loss({}), each.mean());
  EXPECT_CLOSE(loss(Options().reduction(kNone)), each);
  EXPECT_CLOSE(loss(Options().reduction(kSum)), each.sum());
  EXPECT_CLOSE(loss(Options().ignore_index(0)), each[0]);
  EXPECT_CLOSE(loss(Options().weight(tensor({3.0F, 1.0F}))), (each[0] + 3 * each[1]) / 4);
  EXPECT_CLOSE(loss(Options().label_smoothing(1)), -scores.mean());
  EXPECT_EQ(str(Options().reduction(), " ", kSum), "kMean kSum");
}

TEST(Sequential, CopiesAModuleThatIsPassedByValueOnce) {
  struct CountsCopies : nn::Module {
    explicit CountsCopies(int* count) : copies(count) {}
    CountsCopies(const CountsCopies& other) : Module(other), copies(other.copies) { ++*copies; }
    int forward() const { return *copies; }
    int* copies;
  };
  int copies = 0;
  EXPECT_EQ(nn::Sequential(CountsCopies(&copies))->forward<int>(), 1);
  EXPECT_EQ(nn::Sequential({{"named", CountsCopies(&copies)}})->forward<int>(), 2);

  const nn::Sequential two{nn::ReLU(), nn::Tanh()};
  EXPECT_EQ(nn::SequentialImpl(*two).size(), 2U);
}

}  // namespace
}  // namespace spoolgrad
