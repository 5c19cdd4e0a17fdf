#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using serialize::InputArchive;
using serialize::OutputArchive;

InputArchive through_a_stream(const OutputArchive& written) {
  std::stringstream stream;
  written.save_to(stream);
  InputArchive archive;
  archive.load_from(stream);
  return archive;
}

TEST(Archive, KeepsEachKindOfValueApart) {
  OutputArchive written;
  written.write("tensor", tensor(7));
  written.write("count", int64_t{1} << 60);
  written.write("flag", true);
  written.write("text", std::string("a\0\xff", 3));
  written.write("blank", "");
  written.write("nothing", OutputArchive());
  EXPECT_ERROR(written.write("tensor", ones({1})), "'tensor'", "already");
  EXPECT_ERROR(written.write("hole", Tensor()), "'hole'", "undefined");
  EXPECT_ERROR(written.write("sizes", IValue(std::vector<int64_t>{1})), "'sizes'", "text");

  const InputArchive archive = through_a_stream(written);
  EXPECT_EQ(archive.keys(),
            (std::vector<std::string>{"tensor", "count", "flag", "text", "blank", "nothing"}));
  const auto value_of = [&](const char* key) {
    IValue value;
    archive.read(key, value);
    return value;
  };
  EXPECT_SAME_BITS(value_of("tensor").toTensor(), tensor(7));
  EXPECT_EQ(value_of("count").toInt(), int64_t{1} << 60);
  EXPECT_TRUE(value_of("flag").isBool());
  EXPECT_EQ(value_of("text").toStringRef(), std::string("a\0\xff", 3));
  EXPECT_EQ(value_of("blank").toStringRef(), "");
  EXPECT_ERROR(value_of("absent"), "'absent'");

  InputArchive nested;
  EXPECT_FALSE(archive.try_read("count", nested));
  archive.read("nothing", nested);
  EXPECT_TRUE(nested.keys().empty());
}

TEST(Archive, RefusesAKeyThatAnotherKindOfValueHas) {
  OutputArchive written;
  written.write("count", 1);
  written.write("tensor", ones({1}));
  written.write("nested", OutputArchive());
  EXPECT_ERROR(written.write("count", "one"), "'count'", "already");
  EXPECT_ERROR(written.write("count", ones({1})), "'count'", "already");
  EXPECT_ERROR(written.write("count", OutputArchive()), "'count'", "already");
  EXPECT_ERROR(written.write("tensor", 1), "'tensor'", "already");
  EXPECT_ERROR(written.write("nested", 1), "'nested'", "already");
  EXPECT_EQ(written.tensors().size(), 3U);
}

TEST(Archive, ReadsIntoAParameter) {
  OutputArchive written;
  written.write("bias", full({2}, 3.0));
  nn::Linear layer(1, 2);
  const InputArchive archive = through_a_stream(written);
  archive.read("bias", layer->bias);
  EXPECT_SAME_BITS(layer->parameters()[1].detach(), full({2}, 3.0));
  EXPECT_TRUE(layer->bias.requires_grad());
  EXPECT_ERROR(layer->load(archive), "missing", "'weight'");
}

TEST(Archive, HoldsAModuleAndItsOptimizerSideBySide) {
  nn::Linear trained(2, 1), restored(2, 1);
  optim::Adam optimizer(trained->parameters(), 0.5), other(restored->parameters());
  trained(ones({2})).sum().backward();
  optimizer.step();
  OutputArchive written;
  trained->save(written);
  optimizer.save(written);
  written.write("epoch", 3);

  InputArchive archive = through_a_stream(written);
  restored->load(archive);
  other.load(archive);
  EXPECT_SAME_BITS(restored->weight.detach(), trained->weight.detach());
  EXPECT_SAME_BITS(other.state_of(restored->bias)["exp_avg"],
                   optimizer.state_of(trained->bias)["exp_avg"]);
  EXPECT_EQ(other.param_groups()[0].options().get_lr(), 0.5);
}

TEST(Archive, MixesWithSaveAndLoad) {
  nn::Linear first(2, 1), second(2, 1), third(2, 1);
  std::stringstream saved, archived;
  save(first, saved);
  InputArchive input;
  input.load_from(saved);
  second->load(input);
  OutputArchive output;
  second->save(output);
  output.save_to(archived);
  load(third, archived);
  EXPECT_SAME_BITS(third->weight.detach(), first->weight.detach());
}

TEST(Archive, SavesAnOptimizerOfOnesOwn) {
  struct Counting : optim::Optimizer {
    Counting()
        : Optimizer(std::vector<Tensor>{ones({1}).requires_grad_()},
                    std::make_unique<optim::SGDOptions>(1)) {}
    Tensor step(LossClosure /*closure*/) override { return steps.add_(1); }
    void save(OutputArchive& archive) const override { archive.write("steps", steps); }
    void load(InputArchive& archive) override { archive.read("steps", steps); }
    Tensor steps = zeros({});
  } used, fresh;
  used.step(nullptr);
  std::stringstream stream;
  save(used, stream);
  load(fresh, stream);
  EXPECT_EQ(fresh.steps.item<float>(), 1);
}

}  // namespace
}  // namespace spoolgrad
