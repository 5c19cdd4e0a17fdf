#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include "tests/nn/saved_net.h"
#include "tests/support/expect.h"

// Files that real PyTorch and libtorch wrote: see tools/write_checkpoints.py and tools/libtorch/.

namespace spoolgrad {
namespace {

std::string foreign(const std::string& name) {
  return test::test_dir() + "/nn/files/" + name + ".pt";
}

std::string keys_in(const std::string& name) {
  std::string keys;
  for (const auto& entry : load_tensors(foreign(name))) keys += entry.key() + " ";
  return keys;
}

TEST(PickledObjects, ArePassedOverButGiveTheirTensors) {
  const char* names[] = {
      "namespace.weight", "default.weight", "attributes.weight",         "counter.weight",
      "pair.1",           "slotted.weight", "tree.content.leaf.content", "keys.<value 0>",
      "keys.<key 1>",     "queue.1",        "keyworded.weight"};
  for (int protocol = 2; protocol <= 5; ++protocol) {
    const auto tensors = load_tensors(foreign(str("objects", protocol)));
    ASSERT_EQ(tensors.size(), protocol < 4 ? 10 : 11);
    for (size_t i = 0; i < tensors.size(); ++i) {
      EXPECT_EQ(tensors[i].key(), names[i]);
      EXPECT_EQ(tensors[i]->item<int64_t>(), i);
    }
  }
}

TEST(PickledObjects, HideNoWeightsThatCannotBeRead) {
  EXPECT_ERROR(keys_in("no_tensor"), "no_tensor.pt", "holds no tensor", "from_numpy");
  EXPECT_ERROR(keys_in("subclass"), "subclass", "Subclass'", "as_subclass");
  EXPECT_ERROR(keys_in("quantized"), "dequantize()");
  EXPECT_ERROR(keys_in("frozen"), "frozen.pt", "torch.jit.freeze");
}

TEST(ForeignModules, ComputeWhatTheyDidThere) {
  const std::pair<const char*, const char*> files[] = {{"libtorch_module", "libtorch_tensor"},
                                                       {"whole_model", "net_output"},
                                                       {"script", "net_output"},
                                                       {"trace", "net_output"}};
  for (const auto& [module, output] : files) {
    SCOPED_TRACE(module);
    saved::Net net;
    load(net, foreign(module));
    net->eval();
    Tensor expected;
    load(expected, foreign(output));
    EXPECT_TRUE(expected.requires_grad());
    EXPECT_CLOSE(net(saved::input()), expected);
  }
}

TEST(ForeignModules, ShowTheTensorsThatAreNoParameters) {
  const std::string rnn = "rnn.weight_ih_l0 rnn.weight_hh_l0 rnn.bias_ih_l0 rnn.bias_hh_l0 ";
  EXPECT_EQ(keys_in("masked_whole"), rnn + "mask ");
  EXPECT_EQ(keys_in("masked_script"), "cache mask " + rnn);
  EXPECT_EQ(keys_in("masked_trace"), "cache " + rnn + "CONSTANTS.c0 ");
}

TEST(LibtorchFiles, HoldVectorsAndPickles) {
  std::vector<Tensor> tensors;
  load(tensors, foreign("libtorch_vector"));
  EXPECT_SAME_BITS(stack(tensors), arange(12));
  const auto pickled = load_tensors(foreign("libtorch_pickle"));
  EXPECT_CLOSE(pickled["x"], saved::input());
  EXPECT_CLOSE(pickled["y"], saved::input().t());
  EXPECT_SAME_BITS(view_as_real(pickled["z"]), tensor({1.F, -1.F}));

  Tensor one = ones({1});
  EXPECT_ERROR(load(one, foreign("libtorch_vector")), "12 tensors", "std::vector");
  EXPECT_ERROR(load(one, foreign("libtorch_module")), "libtorch_module.pt", "load_tensors");
  EXPECT_ERROR(load(tensors, foreign("libtorch_archive")), "load_tensors");
  EXPECT_SAME_BITS(one, ones({1}));
  EXPECT_EQ(tensors.size(), 12);
}

TEST(LibtorchFiles, HoldNestedArchivesAndPlainValues) {
  serialize::InputArchive archive, inner;
  archive.load_from(foreign("libtorch_archive"));
  EXPECT_THAT(archive.keys(),
              testing::ElementsAre("inner", "nothing", "count", "done", "name", "sizes", "list"));
  const auto value_of = [](const serialize::InputArchive& from, const char* key) {
    IValue value;
    from.read(key, value);
    return value;
  };
  EXPECT_EQ(value_of(archive, "count").toInt(), int64_t{1} << 40);
  EXPECT_TRUE(value_of(archive, "done").isBool() && value_of(archive, "done").toBool());
  EXPECT_EQ(value_of(archive, "name").toStringRef(), "first run");
  EXPECT_THAT(value_of(archive, "sizes").toIntVector(), testing::ElementsAre(2, 3));
  EXPECT_CLOSE(value_of(archive, "list").toTensorVector().at(0), saved::input());
  archive.read("inner", inner);
  EXPECT_EQ(value_of(inner, "rate").toDouble(), 0.25);
  EXPECT_CLOSE(value_of(inner, "x").toTensor(), saved::input());
  archive.read("nothing", inner);
  EXPECT_TRUE(inner.keys().empty());
  EXPECT_EQ(keys_in("libtorch_archive"), "inner.x list.0 ");
}

/// The options come from the file too.
template <class Kind>
void expect_to_resume(const std::string& kind) {
  for (const std::string writer : {"python_", "libtorch_"}) {
    SCOPED_TRACE(writer + kind);
    const std::string path = foreign(writer + kind);
    const Tensor after = load_tensors(path)["after"];
    saved::Net net;
    Kind optimizer(saved::two_groups(net), 7.0);
    int epoch = 0;
    load(Checkpoint().add("model", net).add("optimizer", optimizer).add("epoch", epoch), path);
    EXPECT_EQ(epoch, 3);
    EXPECT_TRUE(optimizer.state_of(net->named_parameters()["frozen"]).is_empty() ||
                kind == "adagrad");
    EXPECT_CLOSE(saved::train(net, optimizer), after);

    serialize::InputArchive run, part;
    run.load_from(path);
    run.read("model", part);
    net->load(part);
    run.read("optimizer", part);
    optimizer.load(part);
    if (kind == "adam") {
      optimizer = Kind(saved::two_groups(net), 7.0);
      load(optimizer, foreign(writer + "optimizer"));
    }
    EXPECT_CLOSE(saved::train(net, optimizer), after);
  }
}

TEST(ForeignOptimizers, TakeTheSameNextSteps) {
  expect_to_resume<optim::SGD>("sgd");
  expect_to_resume<optim::Adam>("adam");
  expect_to_resume<optim::AdamW>("adamw");
  expect_to_resume<optim::RMSprop>("rmsprop");
  expect_to_resume<optim::Adagrad>("adagrad");
}

TEST(ForeignOptimizers, AreRefusedIfTheyWouldStepOtherwise) {
  const std::vector<Tensor> parameters = {ones({2}, requires_grad())};
  optim::Adam adam(parameters, 7.0);
  optim::SGD sgd(parameters, 7.0);
  optim::LBFGS lbfgs(parameters);
  const auto load_part = [](const char* name, optim::Optimizer& optimizer) {
    load(Checkpoint().add(name, optimizer), foreign("python_others"));
  };
  EXPECT_ERROR(load_part("maximize", adam), "python_others.pt", "'maximize'", "lacks");
  EXPECT_ERROR(load_part("scaled", adam), "'lr_scale'");
  EXPECT_ERROR(load_part("radam", adam), "another kind of optimizer");
  EXPECT_ERROR(load_part("plain", adam), "another kind of optimizer");
  EXPECT_ERROR(load_part("lbfgs", lbfgs), "LBFGS", "not read");
  EXPECT_ERROR(load(adam, foreign("python_adam")), "add it to a Checkpoint");
  EXPECT_ERROR(load(adam, foreign("python_optimizer")), "2 parameter groups");
  EXPECT_EQ(adam.param_groups()[0].options().get_lr(), 7);
  load_part("plain", sgd);
  EXPECT_EQ(sgd.param_groups()[0].options().get_lr(), 0.5);
}

TEST(ForeignCheckpoints, ChangeNothingIfAPartDoesNotFit) {
  saved::Net net;
  const Tensor before = nn::utils::parameters_to_vector(net->parameters()).detach();
  optim::Adam adam(saved::two_groups(net), 7.0);
  int epoch = 0;
  Checkpoint checkpoint;
  checkpoint.add("epoch", epoch).add("model", net).add("optimizer", adam);
  EXPECT_ERROR(load(checkpoint, foreign("python_adamw")), "nothing was loaded", "of AdamW");
  adam.param_groups()[1].params().pop_back();
  EXPECT_ERROR(load(checkpoint, foreign("python_adam")), "group 1 has 3 parameters");
  EXPECT_EQ(epoch, 0);
  EXPECT_SAME_BITS(nn::utils::parameters_to_vector(net->parameters()).detach(), before);
  EXPECT_EQ(adam.param_groups()[0].options().get_lr(), 7);
}

TEST(ForeignCheckpoints, FollowTheNamesOfTheParameters) {
  for (const std::string order : {"abcd", "dcba", "bdac"}) {
    nn::Module model;
    const Tensor tied = zeros({2, 2});
    for (const char name : order) {
      model.register_module(std::string(1, name), std::make_shared<nn::Module>())
          ->register_parameter("weight", name == 'a' || name == 'c' ? tied : zeros({2, 2}));
    }
    for (const char* part : {"unnamed", "named"}) {
      optim::SGD sgd(model.parameters(), 1);
      Checkpoint checkpoint;
      checkpoint.add("model", model).add(part, sgd);
      if (order != "abcd" && part == std::string("unnamed")) {
        EXPECT_ERROR(load(checkpoint, foreign("python_orders")), "another order");
        continue;
      }
      load(checkpoint, foreign("python_orders"));
      for (const Tensor& weight : model.parameters()) {
        EXPECT_SAME_BITS(sgd.state_of(weight)["momentum_buffer"], weight.detach()) << order << part;
      }
    }
  }
}

TEST(ForeignCheckpoints, FollowTheSavedModelsOrderWhereShapesConfirmIt) {
  saved::Net net;
  nn::Module head_first;
  for (const auto& own : net->named_parameters(/*recurse=*/false)) {
    head_first.register_parameter(own.key(), *own, own->requires_grad());
  }
  head_first.register_module("head", net->head);
  head_first.register_module("body", net->body);
  optim::SGD sgd(head_first.parameters(), 7);
  load(Checkpoint().add("state_dict", head_first).add("optimizer_states", sgd),
       foreign("lightning"));
  EXPECT_CLOSE(saved::train(net, sgd), load_tensors(foreign("lightning"))["after"]);
}

TEST(ForeignCheckpoints, ResumeLightningsRun) {
  saved::Net net;
  optim::SGD sgd(net->parameters(), 7);
  optim::ExponentialLR schedule(sgd, 0.5);
  int epoch = 0;
  double loss = 0, best = 0;
  Checkpoint checkpoint;
  checkpoint.add("state_dict", net).add("optimizer_states", sgd).add("lr_schedulers", schedule);
  checkpoint.add("epoch", epoch).add("loss", loss).add("best", best);
  load(checkpoint, foreign("lightning"));
  EXPECT_EQ(str(epoch, " ", loss, " ", best), "200 0.25 -1.5");
  EXPECT_CLOSE(saved::train(net, sgd), load_tensors(foreign("lightning"))["after"]);
  EXPECT_ERROR(load(Checkpoint().add("best", epoch), foreign("lightning")), "'best'", "int64");
}

template <class Scheduler, class... Options>
void expect_pythons_rates(const std::string& name, Options... options) {
  optim::SGD sgd({ones({2}, requires_grad())}, 7);
  Scheduler scheduler(sgd, options...);
  load(Checkpoint().add(name, scheduler), foreign("python_schedulers"));
  std::vector<double> rates;
  for (int call = 0; call < 6; ++call) {
    if constexpr (requires { scheduler.step(); }) {
      scheduler.step();
    } else {
      scheduler.step(1.0);
    }
    rates.push_back(sgd.param_groups()[0].options().get_lr());
  }
  EXPECT_CLOSE(tensor(rates, kFloat64), load_tensors(foreign("python_schedulers"))[name + "_rates"])
      << name;
}

TEST(ForeignCheckpoints, ContinuePythonsSchedules) {
  using Plateau = optim::ReduceLROnPlateauScheduler;
  expect_pythons_rates<optim::StepLR>("step", 2U, 0.5);
  expect_pythons_rates<optim::CosineAnnealingLR>("cosine", 10);
  expect_pythons_rates<optim::LambdaLR>(
      "lambda", [](int64_t calls) { return 1 / static_cast<double>(1 + calls); });
  expect_pythons_rates<optim::LinearLR>("linear", 0.25, 1.0, 6);
  expect_pythons_rates<optim::ExponentialLR>("exponential", 0.5);
  expect_pythons_rates<Plateau>("plateau", Plateau::min, 0.5, 2);
  EXPECT_ERROR((expect_pythons_rates<optim::OneCycleLR>("cycle", 1.0, 10)), "OneCycleLR", "step()");

  EXPECT_ERROR(expect_pythons_rates<optim::CosineAnnealingLR>("cosine", 20), "T_max is 10, not 20");
  EXPECT_ERROR(expect_pythons_rates<optim::CosineAnnealingLR>("cycle", 10), "another kind");
  EXPECT_ERROR(expect_pythons_rates<optim::ExponentialLR>("step", 0.5), "another kind");
  expect_pythons_rates<optim::LambdaLR>("step",
                                        [](int64_t calls) { return 1.0 / (1 << calls / 2); });
}

}  // namespace
}  // namespace spoolgrad
