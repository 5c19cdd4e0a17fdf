#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

nn::Sequential make_layers(int count = 20) {
  nn::Sequential layers;
  for (int i = 0; i < count; ++i) layers->push_back(nn::Linear(2, 2));
  return layers;
}

/// Layers under a name, beside a head.
struct Wrapped : nn::Module {
  explicit Wrapped(const std::string& name) : body(register_module(name, make_layers())) {}

  nn::Sequential body;
  nn::Linear head = register_module("lm_head", nn::Linear(2, 3));
};

nn::StateDict prefixed(const std::string& prefix, const nn::StateDict& state) {
  nn::StateDict renamed;
  for (const auto& entry : state) renamed.insert(prefix + entry.key(), *entry);
  return renamed;
}

Tensor weights_of(const nn::Module& module) {
  return nn::utils::parameters_to_vector(module.parameters());
}

std::string refusal_of(nn::Module& module, const nn::StateDict& state,
                       const LoadOptions& options = {}) {
  try {
    module.load_state_dict(state, options);
  } catch (const Error& error) {
    return error.msg();
  }
  return "";
}

TEST(LoadKeys, NamesAPrefixInOneLineAndStripsIt) {
  for (const std::string prefix : {"module.", "_orig_mod.", "state_dict.module._orig_mod."}) {
    const nn::Sequential saved = make_layers(), model = make_layers();
    const nn::StateDict state = prefixed(prefix, saved->state_dict());
    const std::string message = refusal_of(*model, state);
    EXPECT_THAT(message,
                ::testing::EndsWith("pass LoadOptions().strip_prefix(\"" + prefix + "\")"));
    EXPECT_EQ(message.find('\n'), std::string::npos);
    model->load_state_dict(state, LoadOptions().strip_prefix(prefix));
    EXPECT_SAME_BITS(weights_of(*model), weights_of(*saved));
  }
}

TEST(LoadKeys, GivesTheWholePrefixWhenAPartOfItWasStripped) {
  const nn::Sequential model = make_layers();
  EXPECT_ERROR(model->load_state_dict(prefixed("module._orig_mod.", model->state_dict()),
                                      LoadOptions().strip_prefix("module.")),
               "strip_prefix(\"module._orig_mod.\")");
}

TEST(LoadKeys, TakesAPrefixWithoutItsDotButNoneThatIsAbsent) {
  const nn::Sequential saved = make_layers(), model = make_layers();
  const LoadOptions options = LoadOptions().strip_prefix("module");
  EXPECT_ERROR(model->load_state_dict(saved->state_dict(), options),
               "no key starts with 'module.'");
  model->load_state_dict(prefixed("module.", saved->state_dict()), options);
  EXPECT_SAME_BITS(weights_of(*model), weights_of(*saved));
}

TEST(LoadKeys, TellsTwoCopiesOfAModelApart) {
  const nn::Sequential saved = make_layers(), model = make_layers();
  nn::StateDict state = make_layers()->state_dict();
  state.update(prefixed("ema.", saved->state_dict()));
  model->load_state_dict(state, LoadOptions().strip_prefix("ema."));
  EXPECT_SAME_BITS(weights_of(*model), weights_of(*saved));

  state = prefixed("ema.", saved->state_dict());
  state.update(prefixed("model.", saved->state_dict()));
  EXPECT_ERROR(model->load_state_dict(state), "\"ema.\"", "'model.'");
}

TEST(LoadKeys, ACheckpointTakesAPrefix) {
  const nn::Sequential saved = make_layers();
  nn::Sequential model = make_layers();
  const nn::StateDict state = prefixed("net.module.", saved->state_dict());
  Checkpoint checkpoint;
  checkpoint.add("net", model, LoadOptions().strip_prefix("module.")).load_state_dict(state);
  EXPECT_SAME_BITS(weights_of(*model), weights_of(*saved));
  EXPECT_EQ(checkpoint.state_dict().keys(), state.keys());
}

TEST(LoadKeys, PicksTheModelOutOfATrainingCheckpoint) {
  const test::TempFolder folder;
  const nn::Sequential saved = make_layers(), model = make_layers();
  nn::StateDict state = prefixed("model.", saved->state_dict());
  state.insert("optimizer.state.0.exp_avg", ones({2, 2}));
  save_tensors(state, folder / "run.safetensors");
  EXPECT_ERROR(load(model, folder / "run.safetensors"), "run.safetensors",
               "strip_prefix(\"model.\")");
  const auto options = LoadOptions().strip_prefix("model.");
  EXPECT_THAT(load(model.ptr(), folder / "run.safetensors", options).unexpected_keys,
              ElementsAre("optimizer.state.0.exp_avg"));
  EXPECT_SAME_BITS(weights_of(*model), weights_of(*saved));

  state.insert("model.20.bias", ones({2}));
  EXPECT_ERROR(model->load_state_dict(state, options), "unexpected: 'model.20.bias'");
}

TEST(LoadKeys, LoadsKeysBesideThePrefixAndNeverThoseAlone) {
  const Wrapped saved("transformer");
  const nn::Sequential model = make_layers();
  model->register_module("lm_head", nn::Linear(2, 3));
  const Tensor before = weights_of(*model);
  EXPECT_ERROR(model->load_state_dict(saved.state_dict(), /*strict=*/false),
               "LoadOptions().strip_prefix(\"transformer.\").strict(false)");
  EXPECT_SAME_BITS(weights_of(*model), before);
  model->load_state_dict(saved.state_dict(), LoadOptions().strip_prefix("transformer."));
  EXPECT_SAME_BITS(weights_of(*model), weights_of(saved));
}

TEST(LoadKeys, AddsAndReplacesAPrefix) {
  const Wrapped saved("transformer");
  Wrapped model("body");
  EXPECT_ERROR(model.load_state_dict(saved.body->state_dict()),
               "LoadOptions().add_prefix(\"body.\"), which leaves", "missing: 'lm_head.weight'");
  const auto options = LoadOptions().add_prefix("body.").strict(false);
  EXPECT_THAT(model.load_state_dict(saved.body->state_dict(), options).missing_keys,
              ElementsAre("lm_head.weight", "lm_head.bias"));
  EXPECT_SAME_BITS(weights_of(*model.body), weights_of(*saved.body));

  EXPECT_ERROR(model.load_state_dict(saved.state_dict()),
               "strip_prefix(\"transformer.\").add_prefix(\"body.\")");
  model.load_state_dict(saved.state_dict(),
                        LoadOptions().strip_prefix("transformer.").add_prefix("body."));
  EXPECT_SAME_BITS(weights_of(model), weights_of(saved));
}

TEST(LoadKeys, BlamesNoPrefixForKeysThatFitByChance) {
  nn::StateDict other = prefixed("a", make_layers()->state_dict());
  other.insert("b.0.bias", ones({2}));
  EXPECT_THAT(refusal_of(*make_layers(), other), ::testing::HasSubstr("no key fits"));
}

TEST(LoadKeys, RefusesTwoKeysThatBecomeOne) {
  const nn::Sequential model = make_layers();
  const auto outer = std::make_shared<nn::Module>();
  outer->register_module("0", model);
  nn::StateDict state = outer->state_dict();
  state.insert("3.bias", ones({2}));
  EXPECT_ERROR(outer->load_state_dict(state, LoadOptions().add_prefix("0.").strict(false)),
               "'0.3.bias' and '3.bias' would both be loaded");
}

TEST(LoadKeys, ShowsAFewKeysAndCountsTheRest) {
  const nn::Sequential model = make_layers(100);
  const std::string fewer = refusal_of(*model, make_layers(10)->state_dict());
  EXPECT_THAT(fewer, ::testing::HasSubstr("'11.bias' and 176 more"));
  EXPECT_LT(fewer.size(), 400U);

  nn::StateDict wider = model->state_dict();
  for (auto& entry : wider) *entry = ones({5});
  EXPECT_ERROR(model->load_state_dict(wider), "no key fits", "and 196 more of another shape");
  EXPECT_THAT(model->load_state_dict(make_layers(10)->state_dict(), false).unexpected_keys,
              IsEmpty());
}

TEST(LoadKeys, TiedWeightsNeedOneOfTheirKeys) {
  const nn::Sequential model = make_layers(2);
  model->parameters()[2].set_data(model->parameters()[0]);
  nn::StateDict state = make_layers(2)->state_dict();
  state.erase("1.weight");
  EXPECT_THAT(model->load_state_dict(state).missing_keys, IsEmpty());
  EXPECT_SAME_BITS(model->parameters()[2], state["0.weight"]);
  // No prefix is to blame, though '0.' and '1.' could be swapped.
  state.insert("mask", ones({1}));
  EXPECT_ERROR(model->load_state_dict(state), "strict(false) to ignore", "unexpected: 'mask'");
}

}  // namespace
}  // namespace spoolgrad
