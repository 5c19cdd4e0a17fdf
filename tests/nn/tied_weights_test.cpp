#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <memory>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

template <class Holder>
Holder clone_of(const Holder& module, const std::optional<Device>& device = std::nullopt) {
  return std::dynamic_pointer_cast<typename Holder::Impl>(module->clone(device));
}

/// Holds a layer and a gain that were made elsewhere.
struct BorrowerImpl : nn::Cloneable<BorrowerImpl> {
  BorrowerImpl(nn::Linear lent, Tensor factor) : layer(std::move(lent)), gain(std::move(factor)) {
    BorrowerImpl::reset();
  }
  void reset() override {
    layer = register_module("layer", layer);
    gain = register_parameter("gain", gain);
    calls = register_buffer("calls", zeros({}));
  }
  Tensor forward(const Tensor& x) { return layer(x) * gain; }

  nn::Linear layer;
  Tensor gain, calls;
};
SPOOLGRAD_MODULE(Borrower);

/// Ties its head to its embedding, in each of the ways that programs do.
struct LanguageModelImpl : nn::Cloneable<LanguageModelImpl> {
  explicit LanguageModelImpl(bool by_member) : assigns(by_member) { LanguageModelImpl::reset(); }
  void reset() override {
    head = register_module("head", nn::Linear(2, 3));
    words = register_module("words", nn::Embedding(3, 2));
    table = register_parameter("table", words->weight);
    if (assigns) head->weight = words->weight;
    if (!assigns) head->weight.set_data(words->weight);
  }

  bool assigns;
  nn::Linear head{nullptr};
  nn::Embedding words{nullptr};
  Tensor table;
};
SPOOLGRAD_MODULE(LanguageModel);

TEST(TiedWeights, ContainersCloneASharedModuleOnce) {
  const nn::Linear shared(2, 2);
  const nn::ModuleDict dict(nn::ModuleDictImpl::Items{{"a", shared.ptr()}, {"b", shared.ptr()}});
  const nn::ModuleList all(nn::Sequential(shared, nn::Tanh(), shared), dict, shared);
  const auto copy = clone_of(all)->named_modules();
  for (const char* path : {"0.2", "1.a", "1.b", "2"}) EXPECT_EQ(copy[path], copy["0.0"]) << path;
  EXPECT_NE(copy["2"], shared.ptr());
  EXPECT_NE(clone_of(all)[2], copy["2"]);
}

TEST(TiedWeights, AreClonedAcrossModulesOfOnesOwn) {
  for (const Device device : test::devices()) {
    const nn::Linear shared(2, 2);
    const Tensor gain = rand({2}), weight = shared->weight;
    const nn::Sequential model{Borrower(shared, gain), Borrower(shared, gain), shared};
    const nn::Sequential copy = clone_of(clone_of(model), device);
    const auto &first = copy->at<BorrowerImpl>(0), &second = copy->at<BorrowerImpl>(1);
    EXPECT_TRUE(first.gain.is_same(second.gain));
    EXPECT_TRUE(first.layer->weight.is_same(second.layer->weight));
    EXPECT_TRUE(first.layer->weight.is_same(copy->parameters().rbegin()[1]));
    EXPECT_FALSE(first.calls.is_alias_of(second.calls));
    EXPECT_FALSE(first.gain.is_alias_of(gain) || first.layer->weight.is_alias_of(weight));
    EXPECT_TRUE(shared->weight.is_same(weight) && weight.is_cpu() && gain.is_cpu());

    const Tensor x = rand({3, 2});
    copy(x.to(device)).sum().backward();
    model(x).sum().backward();
    EXPECT_CLOSE(first.gain.grad().cpu(), gain.grad());
    EXPECT_CLOSE(first.layer->weight.grad().cpu(), weight.grad());
  }
}

TEST(TiedWeights, SurviveCloneAndTo) {
  for (const bool by_member : {false, true}) {
    const LanguageModel model(by_member);
    const LanguageModel copy = clone_of(model);
    copy->to(test::devices().back(), kFloat64);
    EXPECT_TRUE(copy->table.is_same(copy->words->weight));
    EXPECT_TRUE(copy->head->weight.is_alias_of(copy->table));
    EXPECT_EQ(copy->head->weight.is_same(copy->table), by_member);
    EXPECT_SAME_BITS(copy->head->weight.cpu(), model->table.to(kFloat64));
    EXPECT_TRUE(copy->head->weight.requires_grad());
  }
}

TEST(TiedWeights, MayBeTransposes) {
  const nn::Linear encoder(3, 2), decoder(2, 3);
  decoder->weight.set_data(encoder->weight.t());
  const nn::Sequential copy = clone_of(nn::Sequential(encoder, decoder));
  copy->to(kFloat64);
  copy->parameters()[0].detach().mul_(2);
  EXPECT_SAME_BITS(copy->parameters()[2], 2 * decoder->weight.to(kFloat64));
}

TEST(TiedWeights, AreNotMadeByCopiesOfAPrototype) {
  const nn::TransformerEncoder encoder(nn::TransformerEncoderOptions(
      nn::TransformerEncoderLayerOptions(2, 1).dim_feedforward(2), 2));
  const auto copy = clone_of(nn::ModuleList(encoder))->named_parameters();
  EXPECT_FALSE(copy["0.layers.0.linear1.bias"].is_alias_of(copy["0.layers.1.linear1.bias"]));
}

TEST(TiedWeights, ACloneThatWouldShareWithItsOriginalThrows) {
  struct Forgetful : nn::Cloneable<Forgetful> {
    Forgetful() { Forgetful::reset(); }
    void reset() override { register_module("layer", layer); }
    nn::Linear layer{1, 1};
  } model;
  const Tensor weight = model.layer->weight;
  EXPECT_ERROR(model.clone(), "'layer'", "keep what its registration returns");
  EXPECT_TRUE(model.layer->weight.is_same(weight));
}

TEST(TiedWeights, ThatAreAssignedAreSavedAsForwardReadsThem) {
  nn::Linear first(2, 2), second(2, 2);
  const nn::Sequential model{first, second};
  nn::StateDict apart;
  for (const auto& entry : model->state_dict()) apart.insert(entry.key(), entry->clone());
  second->weight = first->weight;
  EXPECT_SAME_BITS(model->state_dict()["1.weight"], first->weight.detach());

  // The first release saved the abandoned tensor under the second key.
  first->weight.detach().zero_();
  model->load_state_dict(apart);
  EXPECT_SAME_BITS(second->weight.detach(), apart["0.weight"]);

  second->weight = first->weight.t();
  EXPECT_ERROR(model->clone(), "was assigned a view", "set_data");
}

TEST(TiedWeights, RefuseAStateThatHasThemApart) {
  const nn::Linear shared(2, 2);
  const nn::Sequential tied(shared, shared), apart{nn::Linear(2, 2), nn::Linear(2, 2)};
  const Tensor before = shared->weight.clone();
  EXPECT_ERROR(tied->load_state_dict(apart->state_dict()), "'0.weight' and '1.weight' are tied");
  EXPECT_SAME_BITS(shared->weight, before);
  apart->load_state_dict(tied->state_dict());
  shared->reset_parameters();
  tied->load_state_dict(apart->state_dict());
  EXPECT_SAME_BITS(shared->weight, before);
}

}  // namespace
}  // namespace spoolgrad
