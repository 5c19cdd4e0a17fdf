#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <ctime>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Pair : nn::Module {
  nn::Linear a = register_module("a", nn::Linear(2, 2));
  Tensor steps = register_buffer("steps", zeros({}, kInt64));
  Tensor cache = register_buffer("cache", ones({3}), /*persistent=*/false);
  Tensor absent = register_buffer("absent", Tensor());
  Tensor gain = register_parameter("gain", rand({2}));
  nn::Linear b = register_module("b", nn::Linear(2, 2));
};

Tensor flat_state(const nn::Module& module) {
  std::vector<Tensor> parts;
  for (const auto& each : module.state_dict()) parts.push_back(each->flatten().to(kFloat32));
  return cat(parts);
}

TEST(StateDict, HasPythonsKeysInPythonsOrder) {
  Pair model;
  model.register_module("again", model.a);
  const nn::StateDict state = model.state_dict();
  EXPECT_THAT(state.keys(), ElementsAre("gain", "steps", "a.weight", "a.bias", "b.weight", "b.bias",
                                        "again.weight", "again.bias"));
  EXPECT_TRUE(state["gain"].is_alias_of(model.gain));
  EXPECT_FALSE(state["gain"].requires_grad());
}

TEST(StateDict, LoadsInPlaceAndConverts) {
  Pair model;
  const Pair other;
  other.steps.fill_(5);
  nn::StateDict state = other.state_dict();
  state["gain"] = tensor({0.5, -2.0}).to(kFloat16);
  state["a.bias"] = other.a->bias.to(kFloat64);
  const void* address = model.gain.data_ptr();
  const Tensor stale = model.gain.square().sum();

  model.load_state_dict(state);
  EXPECT_EQ(model.gain.data_ptr(), address);
  EXPECT_TRUE(model.gain.is_leaf() && model.gain.requires_grad() && model.a->bias.is_leaf());
  EXPECT_SAME_BITS(model.gain, tensor({0.5F, -2.0F}));
  EXPECT_SAME_BITS(flat_state(model).slice(0, 2), flat_state(other).slice(0, 2));
  EXPECT_THROW(stale.backward(), Error);
}

TEST(StateDict, CrossesDevices) {
  if (!cuda::is_available()) GTEST_SKIP() << "needs a GPU";
  const Pair original;
  Pair on_gpu;
  Pair back;
  on_gpu.to(kCUDA, kFloat64);
  on_gpu.load_state_dict(original.state_dict());
  back.load_state_dict(on_gpu.state_dict());
  EXPECT_TRUE(on_gpu.gain.is_cuda());
  EXPECT_SAME_BITS(flat_state(back), flat_state(original));
}

TEST(StateDict, ReportsEveryProblemAndChangesNothing) {
  Pair model;
  const Tensor before = flat_state(model);
  nn::StateDict state = Pair().state_dict();
  state.erase("steps");
  state.erase("a.bias");
  state.insert("c.weight", ones({1}));
  state["a.weight"] = ones({2});
  state["b.weight"] = ones({2, 2}, kComplexFloat);
  state["b.bias"] = Tensor();
  EXPECT_ERROR(model.load_state_dict(state), "missing: 'steps', 'a.bias'", "unexpected: 'c.weight'",
               "'a.weight' is [2] but the module has [2, 2]", "'b.weight' is complex64",
               "'b.bias' is an undefined tensor", "strict(false)");
  EXPECT_SAME_BITS(flat_state(model), before);

  const test::Warnings warnings;
  const nn::IncompatibleKeys keys = model.load_state_dict(state, /*strict=*/false);
  EXPECT_THAT(keys.missing_keys, ElementsAre("steps", "a.bias"));
  EXPECT_THAT(keys.unexpected_keys, ElementsAre("c.weight"));
  EXPECT_THAT(keys.misshapen_keys, ElementsAre("a.weight", "b.weight", "b.bias"));
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("'a.weight' is [2]")));
  EXPECT_SAME_BITS(model.gain, state["gain"]);
  EXPECT_SAME_BITS(flat_state(model).slice(0, 2), before.slice(0, 2));
}

TEST(StateDict, RefusesAnUnwritableTensorBeforeTheFirstWrite) {
  Pair model;
  const Pair other;
  model.b->register_buffer("spread", ones({1}).expand({2}));
  other.b->register_buffer("spread", ones({2}));
  const Tensor before = flat_state(model);
  EXPECT_ERROR(model.load_state_dict(other.state_dict()), "load_state_dict");
  EXPECT_SAME_BITS(flat_state(model), before);
}

TEST(StateDict, CanSwapTheModulesOwnTensors) {
  Pair model;
  const Tensor a = model.a->weight.clone();
  const Tensor b = model.b->weight.clone();
  nn::StateDict state = model.state_dict();
  state["a.weight"] = model.b->weight;
  state["b.weight"] = model.a->weight.t();
  model.load_state_dict(state);
  EXPECT_SAME_BITS(model.a->weight, b);
  EXPECT_SAME_BITS(model.b->weight, a.t());
}

TEST(StateDict, ALooseLoadOfNothingThrows) {
  const nn::Linear layer(1, 1);
  EXPECT_ERROR(layer->load_state_dict({{"module.weight", ones({1, 1})}}, /*strict=*/false),
               "strip_prefix(\"module.\")", "missing: 'bias'");
  EXPECT_ERROR(layer->load_state_dict({}, /*strict=*/false), "no key fits");
  EXPECT_TRUE(nn::Tanh()->load_state_dict({}, /*strict=*/false).missing_keys.empty());
}

TEST(StateDict, CanSwapThroughBorrowedMemory) {
  Pair model;
  const Tensor a = model.a->bias.clone(), b = model.b->bias.clone();
  model.load_state_dict({{"a.bias", from_blob(model.b->bias.data_ptr(), {2})},
                         {"b.bias", from_blob(model.a->bias.data_ptr(), {2})}},
                        /*strict=*/false);
  EXPECT_SAME_BITS(cat({model.a->bias, model.b->bias}), cat({b, a}));
}

TEST(StateDict, TakesTimeInProportionToItsKeys) {
  const auto processor_time = [](int count) {
    const std::clock_t start = std::clock();
    const nn::ModuleDict model;
    std::vector<optim::OptimizerParamGroup> groups;
    serialize::OutputArchive archive;
    for (int i = 0; i < count; ++i) {
      const nn::PReLU layer;
      model->update({{str(i), layer.ptr()}});
      groups.emplace_back(layer->parameters());
      archive.write(str("number", i), IValue(i));
    }
    optim::SGD optimizer(groups, 1.0);
    Checkpoint checkpoint;
    checkpoint.add("model", model).add("optimizer", optimizer);
    checkpoint.load_state_dict(checkpoint.state_dict());
    const serialize::InputArchive all(model->state_dict());
    serialize::InputArchive nested;
    for (const std::string& key : all.keys()) all.read(key, nested);
    return std::clock() - start;
  };
  // The square would be 256 times.
  EXPECT_LT(processor_time(8000), 48 * processor_time(500));
}

}  // namespace
}  // namespace spoolgrad
