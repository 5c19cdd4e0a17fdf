#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/nn/heap_count.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

using ::testing::ElementsAre;
using Paths = std::vector<std::string>;

nn::Functional probe(Paths& paths) {
  return nn::Functional([&paths](Tensor x) {
    paths.push_back(current_module_path());
    return x;
  });
}

std::string message_of(const std::function<void()>& statement) {
  try {
    statement();
  } catch (const Error& error) {
    return error.msg();
  }
  return "no error";
}

struct LayerImpl : nn::Cloneable<LayerImpl> {
  explicit LayerImpl(int64_t inputs) : width(inputs) { LayerImpl::reset(); }
  void reset() override { linear1 = register_module("linear1", nn::Linear(width, 4)); }
  Tensor forward(const Tensor& x) const { return linear1->forward(x); }

  int64_t width;
  nn::Linear linear1{nullptr};
};
SPOOLGRAD_MODULE(Layer);

struct Encoder : nn::Module {
  nn::ModuleList layers = register_module("layers", nn::ModuleList(Layer(4), Layer(7)));
  Tensor forward(Tensor x) const {
    for (const auto& layer : *layers) x = layer->as<Layer>()->forward(x);
    return x;
  }
};

struct Model : nn::Module {
  std::shared_ptr<Encoder> encoder = register_module("encoder", std::make_shared<Encoder>());
};

struct CallerImpl : nn::Module {
  explicit CallerImpl(const nn::Functional& callee) : inner(register_module("inner", callee)) {}
  Tensor forward(const Tensor& x) const { return inner->forward(x); }
  nn::Functional inner;
};
SPOOLGRAD_MODULE(Caller);

TEST(ModulePath, FollowsListsAndDirectCalls) {
  const Model model;
  const std::string plain = message_of([] { nn::Linear(7, 4)(ones({2, 4})); });
  ASSERT_THAT(plain, ::testing::StartsWith("linear: "));
  EXPECT_EQ(message_of([&] {
              model.encoder->forward(ones({2, 4}));
            }),
            "linear (encoder.layers.1.linear1)" + plain.substr(6));
  EXPECT_EQ(current_module_path(), "");
}

TEST(ModulePath, IsGivenOnceWithTheShapes) {
  const auto failing = [](const Error& error) {
    const nn::Functional fail([error](const Tensor&) -> Tensor { throw error; });
    nn::Sequential inner({{"fail", fail}});
    return message_of([&] { nn::Sequential({{"a", nn::Identity()}, {"b", inner}})(ones({2, 3})); });
  };
  EXPECT_EQ(failing(Error("view", "no")), "view (b.fail): no (the module was given [2, 3])");
  EXPECT_EQ(failing(Error("[2, 3] is odd")), "forward (b.fail): [2, 3] is odd");
  EXPECT_EQ(failing(Error("note: [2, 3] is odd")), "forward (b.fail): note: [2, 3] is odd");
}

TEST(ModulePath, LeavesDerivedErrorsTheirType) {
  struct Mine : Error {
    using Error::Error;
  };
  const nn::Sequential model(nn::Functional([](const Tensor&) -> Tensor { throw Mine("mine"); }));
  EXPECT_THROW(model(ones({1})), Mine);
}

TEST(ModulePath, OfASharedModuleIsTheOneItWasCalledBy) {
  Paths paths;
  const nn::Functional shared = probe(paths);
  const nn::Sequential model(shared, Caller(shared), shared, Caller(shared),
                             nn::Functional([&](const Tensor& x) { return probe(paths)(x); }));
  model(ones({1}));
  EXPECT_THAT(paths, ElementsAre("0", "1.inner", "2", "3.inner", "4"));
}

TEST(ModulePath, FollowsChangesToTheTree) {
  Paths paths;
  const nn::Functional leaf = probe(paths);
  const Tensor x = ones({1});
  {
    const nn::ModuleList list(leaf);
    nn::Module first;
    first.register_module("list", list);
    list->insert(0, nn::Identity());
    leaf(x);
    nn::Module moved = std::move(first);
    nn::Module root;
    root.register_module("copy", std::make_shared<nn::Module>(moved));
    moved.unregister_module("list");
    leaf(x);
    root.replace_module("copy", nn::Identity());
    leaf(x);
  }
  leaf(x);
  EXPECT_THAT(paths, ElementsAre("list.1", "copy.list.1", "1", ""));
}

TEST(ModulePath, OfACloneIsItsOwn) {
  const nn::Sequential original({{"layer", Layer(7)}});
  const nn::ModuleList clones(original->clone());
  EXPECT_ERROR(clones->at<nn::SequentialImpl>(0).forward(ones({1})), "(0.layer.linear1)");
  EXPECT_ERROR(original(ones({1})), "(layer.linear1)");
}

TEST(ModulePath, BelongsToItsThread) {
  SKIP_WITHOUT_THREADS();
  std::string elsewhere = "unset";
  nn::Sequential(nn::Functional([&](Tensor x) {
    std::thread([&] { elsewhere = current_module_path(); }).join();
    return x;
  }))(ones({1}));
  EXPECT_EQ(elsewhere, "");
}

TEST(ModulePath, CostsNoAllocation) {
  const nn::Sequential model(Layer(4), nn::Sequential(nn::Identity(), Layer(4)));
  const Tensor x = ones({2, 4});
  model(x);
  const int64_t before = test::heap_allocations();
  model(x);
  EXPECT_EQ(test::heap_allocations(), before);
}

TEST(ForwardHook, RunsOnceHoweverTheModuleIsCalled) {
  const nn::Linear layer(2, 3);
  const nn::Sequential model(layer);
  const Tensor x = randn({2});
  Paths calls;
  const unsigned id =
      layer->register_forward_hook([&](nn::Module& module, TensorList inputs, TensorList outputs) {
        EXPECT_EQ(&module, layer.get());
        EXPECT_TRUE(inputs[0].is_same(x) && outputs[0].requires_grad());
        calls.push_back(str(current_module_path(), outputs[0].sizes()));
      });
  layer(x);
  layer->forward(x);
  model(x);
  nn::AnyModule(layer).forward(x);
  model->clone()->as<nn::Sequential>()->forward(x);
  layer->remove_forward_hook(id);
  layer(x);
  EXPECT_THAT(calls, ElementsAre("0[3]", "0[3]", "0[3]", "0[3]"));
  EXPECT_ERROR(layer->remove_forward_hook(id), "no hook number 0");
  EXPECT_ERROR(layer->register_forward_hook(nullptr), "the hook is empty");
}

struct SplitImpl : nn::Module {
  std::tuple<Tensor, std::vector<Tensor>> forward(Tensor x, int parts) const {
    const Tensor whole = std::move(x);
    return {whole, whole.chunk(parts)};
  }
};
SPOOLGRAD_MODULE(Split);

TEST(ForwardHook, SeesEveryTensorAndMayRemoveItself) {
  const Split split;
  std::string seen;
  split->register_forward_hook([&](nn::Module& module, TensorList inputs, TensorList outputs) {
    module.remove_forward_hook(0);
    seen += str(inputs.size(), " ", inputs[0].sizes(), " ", outputs.size());
  });
  split(ones({4}), 2);
  split(ones({4}), 2);
  EXPECT_EQ(seen, "1 [4] 3");
}

}  // namespace
}  // namespace spoolgrad
