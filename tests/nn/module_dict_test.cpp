#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

TEST(ModuleDict, RegistersReplacesAndRemoves) {
  nn::ModuleDict parts(
      nn::ModuleDictImpl::Items{{"head", nn::Linear(2, 1).ptr()}, {"pad", nn::ZeroPad1d(1).ptr()}});
  parts->update({{"head", nn::Linear(3, 1).ptr()}, {"slope", nn::PReLU().ptr()}});
  EXPECT_EQ(parts->named_parameters().keys(),
            (std::vector<std::string>{"head.weight", "head.bias", "slope.weight"}));
  EXPECT_EQ(parts->at<nn::LinearImpl>("head").options.in_features(), 3);
  EXPECT_ERROR(parts->at<nn::LinearImpl>("slope"), "Linear");
  EXPECT_EQ(parts->pop("pad")->name(), "torch::nn::ZeroPad1dImpl");
  EXPECT_ERROR(parts["pad"], "'pad'");
  EXPECT_EQ(parts->size(), 2U);

  const std::shared_ptr<nn::Module> copy = parts->clone();
  EXPECT_SAME_BITS(copy->parameters()[0].detach(), parts->parameters()[0].detach());
  EXPECT_FALSE(copy->parameters()[0].is_alias_of(parts->parameters()[0]));
}

TEST(ModuleDict, IteratesUpdatesAndClears) {
  const nn::Linear head(2, 1);
  nn::ModuleDict parts;
  parts->update(OrderedDict<std::string, std::shared_ptr<nn::Module>>{{"a", nn::Linear(1, 1).ptr()},
                                                                      {"b", nn::Tanh().ptr()}});
  parts->update(*nn::ModuleDict(nn::ModuleDictImpl::Items{{"c", head.ptr()}, {"a", head.ptr()}}));
  parts->update(*parts);
  std::string keys;
  for (const auto& item : *parts) keys += item.key();
  EXPECT_EQ(keys, "abc");
  EXPECT_EQ(parts->begin()->value(), head.ptr());

  EXPECT_ERROR(parts->update({{"d", head.ptr()}, {"e", nullptr}}), "ModuleDict", "'e'", "null");
  EXPECT_ERROR(parts->update({{"d", head.ptr()}, {"e.f", head.ptr()}}), "ModuleDict", "dot");
  EXPECT_FALSE(parts->contains("d"));

  parts->clear();
  EXPECT_TRUE(parts->parameters().empty());
  parts->update({{"a", head.ptr()}});
  EXPECT_EQ(parts->parameters().size(), 2U);
}

}  // namespace
}  // namespace spoolgrad
