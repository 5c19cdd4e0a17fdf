#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <sstream>
#include <string>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

/// One tensor is in both containers, and is a parameter of its own too.
struct WithContainersImpl : nn::Cloneable<WithContainersImpl> {
  WithContainersImpl() { WithContainersImpl::reset(); }
  void reset() override {
    list = register_module("list", nn::ParameterList(randn({2}).requires_grad_(), randn({3})));
    dict = register_module("dict", nn::ParameterDict());
    dict->insert("tied", list->at(0));
    dict->insert("count", tensor({7}));
    own = register_parameter("own", list->at(0));
  }

  nn::ParameterList list = nullptr;
  nn::ParameterDict dict = nullptr;
  Tensor own;
};
SPOOLGRAD_MODULE(WithContainers);

TEST(ModuleHolder, IndexesACustomContainerByReference) {
  struct Pair : nn::Module {
    nn::Linear& operator[](int index) { return layers[index]; }
    nn::Linear layers[2] = {nullptr, nullptr};
  };
  const nn::ModuleHolder<Pair> pair;
  pair[1] = nn::Linear(1, 1);
  EXPECT_FALSE(pair->layers[1].is_empty());
}

TEST(ParameterList, GrowsAndKeepsRequiresGrad) {
  const Tensor trained = ones({2}).requires_grad_(), fixed = zeros({1});
  const nn::ParameterList list(trained, fixed);
  list->extend(*list);
  *list += std::vector{fixed};
  EXPECT_EQ(list->named_parameters().keys(), (std::vector<std::string>{"0", "1", "2", "3", "4"}));
  EXPECT_TRUE(list[2].is_same(trained));
  EXPECT_TRUE(trained.requires_grad());
  EXPECT_FALSE(fixed.requires_grad());
  EXPECT_ERROR(list[5], "ParameterList", "index 5", "5 parameters");

  list[1] = ones({1});
  EXPECT_SAME_BITS(fixed, ones({1}));
  EXPECT_EQ(str(nn::ParameterList(trained, fixed)),
            str("ParameterList(0: ", kFloat32, " [2], 1: ", kFloat32, " [1])"));
}

TEST(ParameterDict, InsertsReplacesAndRemoves) {
  const nn::ParameterDict dict(nn::Sequential(nn::Linear(1, 1))->named_parameters());
  const Tensor other = ones({2});
  dict->update({{"new", other}, {"0.weight", other}});
  dict->update(*dict);
  EXPECT_EQ(dict->keys(), (std::vector<std::string>{"0.weight", "0.bias", "new"}));
  EXPECT_TRUE(dict["0.weight"].is_same(other));
  EXPECT_ERROR(dict->insert("new", other), "'new' is taken");
  EXPECT_TRUE(dict->pop("new").is_same(other));
  EXPECT_ERROR(dict->pop("new"), "ParameterDict", "'new'");
  dict->clear();
  EXPECT_TRUE(dict->parameters().empty());
}

TEST(ParameterContainers, AreClonedConvertedAndSaved) {
  for (const Device device : test::devices()) {
    const WithContainers model;
    const WithContainers copy = std::dynamic_pointer_cast<WithContainersImpl>(model->clone(device));
    EXPECT_SAME_BITS(copy->list[0].detach().cpu(), model->list[0].detach());
    EXPECT_FALSE(copy->list[0].is_alias_of(model->list[0]));
    EXPECT_TRUE(copy->list[0].is_same(copy->dict["tied"]) && copy->list[0].is_same(copy->own));
    EXPECT_TRUE(copy->list[0].requires_grad());
    EXPECT_FALSE(copy->list[1].requires_grad());
    EXPECT_EQ(copy->dict["count"].is_cuda(), device.is_cuda());

    std::stringstream file;
    save(copy, file);
    const WithContainers loaded;
    loaded->to(kFloat64);
    load(loaded, file);
    EXPECT_SAME_BITS(loaded->list[1], model->list[1].to(kFloat64));
    EXPECT_SAME_BITS(loaded->dict["count"], tensor({7}));
  }
}

TEST(ModuleArchive, TakesOperators) {
  const nn::Linear saved(2, 2), loaded(2, 2);
  serialize::OutputArchive out;
  out << saved;
  serialize::InputArchive in(out.tensors());
  in >> loaded;
  EXPECT_SAME_BITS(loaded->weight.detach(), saved->weight.detach());
  EXPECT_ERROR(in >> std::shared_ptr<nn::Module>(), "load", "null");
}

TEST(ModuleRequiresGrad, LeavesAloneWhatCannotRequireIt) {
  const WithContainers model;
  model->list->append(model->own * 2);
  model->register_buffer("buffer", ones({1}));
  model->requires_grad_();
  EXPECT_TRUE(model->list[1].requires_grad());
  EXPECT_FALSE(model->dict["count"].requires_grad());
  EXPECT_FALSE(model->buffers()[0].requires_grad());
  model->requires_grad_(false).eval();
  EXPECT_FALSE(model->own.requires_grad() || model->list[1].requires_grad());
  EXPECT_TRUE(model->list[2].requires_grad());

  const nn::Linear first(2, 2), tied(nn::LinearOptions(2, 2).bias(false));
  tied->weight = first->weight;
  tied->requires_grad_(false);
  EXPECT_FALSE(tied(ones({2})).requires_grad());
}

TEST(ModuleRequiresGrad, FreezesAndThawsUnderAnOptimizerAndCapture) {
  for (const Device device : test::devices()) {
    const nn::Linear body(2, 2), head(2, 1);
    const nn::Sequential model(body, head);
    model->to(device);
    optim::Adam optimizer(model->parameters(), 0.01);
    const auto step = capture_static([&](const Tensor& x) {
      optimizer.zero_grad();
      model(x).sum().backward();
      optimizer.step();
    });
    const Tensor x = ones({3, 2}, device);
    for (const bool trained : {true, false, true, false}) {
      body->requires_grad_(trained);
      const Tensor body_before = body->weight.detach().clone();
      const Tensor head_before = head->bias.detach().clone();
      const auto replays = step.replays();
      for (int i = 0; i < 10; ++i) step(x);
      EXPECT_EQ(body->weight.equal(body_before), !trained);
      EXPECT_FALSE(head->bias.equal(head_before));
      EXPECT_GT(step.replays(), replays);
    }
  }
}

}  // namespace
}  // namespace spoolgrad
