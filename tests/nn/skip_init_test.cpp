#include <spoolgrad/spoolgrad.h>

#include <thread>

#include "core/src/held_kernels.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using nn::utils::skip_init;

/// Initialises its tensors in all the ways that constructors do.
struct VariedImpl : nn::Module {
  explicit VariedImpl(int64_t width = 24)
      : table(register_module("table",
                              nn::Embedding(nn::EmbeddingOptions(50, width).padding_idx(1)))),
        hidden(register_module("hidden", nn::Linear(width, width))),
        head(register_module("head", nn::Linear(width, 3))) {
    nn::init::normal_(hidden->weight, 0, 0.02);
    nn::init::zeros_(hidden->bias);
    const Tensor noise = randn({7, width});
    positions = register_parameter("positions", noise * 0.02);
    register_parameter("twin", noise.clone());
    noise.add_(1);  // after it was read
    register_parameter("shifted", noise);
    register_parameter("few", randn({3}));
    register_parameter("wide", rand({17}, kFloat64) + randn({17}, kFloat64));
    register_parameter("narrow", rand({17}, kBFloat16) + randn({17}, kBFloat16));
    register_parameter("turned", nn::init::normal_(empty({5, 8}).t()));
    register_parameter("orthogonal", nn::init::orthogonal_(empty({12, 12})));
    register_parameter("sparse", nn::init::sparse_(empty({6, 6}), 0.5));
    register_parameter("by_hand", tensor({1.0F, 2.0F}).mul_(3) * 2);
    register_parameter("scaled", rand({20}) / rand({20}).sum().item<float>());
    mask = register_buffer("mask", ones({7, 7}).tril(), /*persistent=*/false);
    register_buffer("waves", arange(20.0).div(3).sin(), false);
    register_buffer("features", randn({4, 8}, make_generator(7)), false);
    register_module("lstm", nn::LSTM(4, 4));
    register_module("norm", nn::BatchNorm1d(4));
    register_module("encoder", nn::TransformerEncoder(
                                   nn::TransformerEncoderLayer(
                                       nn::TransformerEncoderLayerOptions(4, 2).dim_feedforward(8)),
                                   2));
  }
  Tensor forward(const Tensor& ids) { return head(hidden(mask.mm(table(ids) + positions))); }

  nn::Embedding table;
  nn::Linear hidden, head;
  Tensor positions, mask;
};
SPOOLGRAD_MODULE(Varied);

template <class Build>
auto built_with_seed(uint64_t seed, const Build& build) {
  manual_seed(seed);
  return build();
}
Varied ordinary_model(uint64_t seed) {
  return built_with_seed(seed, [] { return Varied(); });
}
Varied deferred_model(uint64_t seed) {
  return built_with_seed(seed, [] { return skip_init<Varied>(); });
}

bool awaits_values(const Tensor& tensor) { return detail::is_deferred(*tensor.impl().storage); }

void expect_same_tensors(const nn::Module& actual, const nn::Module& expected) {
  auto all = actual.named_parameters(), wanted = expected.named_parameters();
  all.update(actual.named_buffers());
  wanted.update(expected.named_buffers());
  for (const auto& each : wanted) {
    if (each->defined()) {
      EXPECT_SAME_BITS(all[each.key()], *each) << each.key();
    }
  }
}

TEST(SkipInit, WithoutALoadGivesTheOrdinaryValuesAndRandomNumbers) {
  const Varied expected = ordinary_model(1);
  const Tensor next = randn({5});
  const Varied model = deferred_model(1);
  EXPECT_SAME_BITS(randn({5}), next);
  for (const Tensor& it : {model->table->weight, model->hidden->weight, model->positions}) {
    EXPECT_TRUE(awaits_values(it));
  }
  EXPECT_SAME_BITS(model(arange(7)), expected(arange(7)));
  expect_same_tensors(*model, *expected);
}

TEST(SkipInit, TakesAHolderAModuleOrAFunction) {
  const nn::Linear layer = skip_init<nn::Linear>(2, 3);
  const std::shared_ptr<VariedImpl> pointer = skip_init<VariedImpl>(8);
  const nn::Sequential layers = skip_init([] { return nn::Sequential(nn::Linear(2, 3)); });
  EXPECT_TRUE(awaits_values(layer->weight) && awaits_values(pointer->head->weight) &&
              awaits_values(layers->parameters()[0]));
  EXPECT_THROW(skip_init<nn::Linear>(-1, 3), Error);
  EXPECT_FALSE(awaits_values(nn::Linear(2, 3)->weight));
}

TEST(SkipInit, EveryWayToTheElementsFindsThem) {
  const test::TempFolder folder;
  const Varied expected = ordinary_model(1);
  const Tensor weight = expected->head->weight;
  EXPECT_EQ(*deferred_model(1)->head->weight.data_ptr<float>(), *weight.data_ptr<float>());
  EXPECT_EQ(str(deferred_model(1)->head->weight), str(weight));
  save(deferred_model(1), folder / "deferred");
  save(expected, folder / "ordinary");
  EXPECT_EQ(folder.read("deferred"), folder.read("ordinary"));

  const Varied written = deferred_model(1);
  written->head->weight.detach()[0].zero_();
  EXPECT_SAME_BITS(written->head->weight.slice(0, 1), weight.slice(0, 1));

  const Varied itself = deferred_model(1);
  itself->load_state_dict(itself->state_dict());
  expect_same_tensors(*itself, *expected);

  const Varied converted = deferred_model(1);
  converted->to(kFloat64);
  EXPECT_TRUE(awaits_values(converted->head->weight));
  EXPECT_SAME_BITS(converted->head->weight, weight.to(kFloat64));
}

TEST(SkipInit, ThreadsAndCapturedStepsFindThemToo) {
  SKIP_WITHOUT_THREADS();
  const Tensor expected = ordinary_model(1)(arange(7));
  const Varied shared = deferred_model(1);
  std::vector<Tensor> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Tensor& result : results) {
    threads.emplace_back([&] {
      const NoGradGuard no_grad;
      result = shared(arange(7));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Tensor& result : results) EXPECT_SAME_BITS(result, expected);

  const NoGradGuard no_grad;
  const Varied held = deferred_model(1), traced = deferred_model(1);
  auto step = capture([&](const Tensor& ids) { return held(ids); });
  auto static_step = capture_static([&](const Tensor& ids) { return traced(ids); });
  for (int i = 0; i < 4; ++i) {
    EXPECT_SAME_BITS(step(arange(7)), expected);
    EXPECT_SAME_BITS(static_step(arange(7)), expected);
  }
}

TEST(SkipInit, ALoadKeepsHandlesBuffersAndANewHead) {
  const Varied saved = ordinary_model(2), fresh = ordinary_model(1), model = deferred_model(1);
  const Tensor row = model->hidden->weight.detach()[3];
  optim::SGD optimizer(model->hidden->parameters(), 1.0);
  nn::StateDict state = saved->state_dict();
  state.erase("head.weight");
  model->load_state_dict(state, /*strict=*/false);

  EXPECT_SAME_BITS(row, saved->hidden->weight[3]);
  EXPECT_SAME_BITS(model->head->weight, fresh->head->weight);
  EXPECT_SAME_BITS(model->mask, fresh->mask);
  model->hidden->weight.sum().backward();
  optimizer.step();
  EXPECT_SAME_BITS(model->hidden->weight, saved->hidden->weight - 1);
  expect_same_tensors(*saved, *ordinary_model(2));
}

TEST(SkipInit, LoadingAPartOfAStorageInitialisesTheRest) {
  const auto build = [] {
    const auto model = std::make_shared<nn::Module>();
    const Tensor flat = rand({2, 20});
    model->register_buffer("loaded", flat[0]);
    model->register_buffer("left", flat[1]);
    return model;
  };
  const auto model = built_with_seed(1, [&] { return skip_init(build); });
  model->load_state_dict({{"loaded", ones({20})}}, /*strict=*/false);
  EXPECT_SAME_BITS(model->buffers()[0], ones({20}));
  EXPECT_SAME_BITS(model->buffers()[1], built_with_seed(1, build)->buffers()[1]);
}

TEST(SkipInit, AFailedLoadChangesNothing) {
  const test::TempFolder folder;
  const Varied saved = ordinary_model(2), model = deferred_model(1);
  save(saved, folder / "whole");
  const std::string bytes = folder.read("whole");
  folder.write("cut", bytes.substr(0, bytes.size() - 1));
  EXPECT_THROW(load(model, folder / "cut"), Error);

  // This fault is found only after the initial values have been set aside.
  model->head->register_buffer("spread", ones({1}).expand({2}));
  saved->head->register_buffer("spread", ones({2}));
  EXPECT_ERROR(model->load_state_dict(saved->state_dict()), "share memory");
  EXPECT_TRUE(awaits_values(model->head->weight));
  expect_same_tensors(*model, *ordinary_model(1));
}

TEST(SkipInit, LoadsOntoAGpu) {
  if (!cuda::is_available()) GTEST_SKIP() << "needs a GPU";
  const Varied saved = ordinary_model(2), model = deferred_model(1);
  nn::StateDict state = saved->state_dict();
  state.erase("head.bias");
  model->load_state_dict(state, LoadOptions().device(kCUDA).strict(false));
  EXPECT_TRUE(model->head->weight.is_cuda());
  model->to(kCPU);
  saved->head->bias.set_data(ordinary_model(1)->head->bias);
  expect_same_tensors(*model, *saved);
}

TEST(SkipInit, LeavesNothingForLaterOperationsToCheck) {
  const nn::Linear layer = skip_init<nn::Linear>(4, 4);
  deferred_model(1);
  EXPECT_TRUE(detail::are_kernels_held());
  layer->load_state_dict(nn::Linear(4, 4)->state_dict());
  EXPECT_FALSE(detail::are_kernels_held());
}

}  // namespace
}  // namespace spoolgrad
