#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "core/src/paths.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using test::TempFolder;
using Tensors = std::vector<Tensor>;

nn::Sequential make_model(Device device = kCPU, int64_t hidden = 4) {
  nn::Sequential model{nn::Linear(3, hidden), nn::BatchNorm1d(hidden), nn::Dropout(0.25),
                       nn::Linear(hidden, 1)};
  model->to(device);
  return model;
}

template <class Saved>
std::string bytes_of(const Saved& saved) {
  std::ostringstream stream;
  save(saved, stream);
  return stream.str();
}

template <class Loaded, class... Rest>
void load_bytes(Loaded& loaded, const std::string& bytes, Rest... rest) {
  std::istringstream stream(bytes);
  load(loaded, stream, rest...);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

/// SavedRun with every kind of state.
struct SavedRun {
  explicit SavedRun(Device where = kCPU) : device(where) {
    checkpoint.add("optimizer", optimizer).add("model", model).add("schedule", schedule);
    checkpoint.add("noise", noise).add("average", average).add("step", step).add("best", best);
    checkpoint.add_default_generators();
  }

  void train(int steps) {
    for (int i = 0; i < steps; ++i, ++step) {
      const Tensor loss = update((randn({5, 3}) + randn({5, 3}, noise)).to(device));
      schedule.step();
      average.mul_(0.5).add_(loss);
      best = std::min(best, loss.item<double>());
    }
  }

  Device device;
  nn::Sequential model = make_model(device);
  optim::Adam optimizer{model->parameters(), 0.1};
  optim::CosineAnnealingLR schedule{optimizer, 20};
  Generator noise = make_generator(randint(1000, {}).item<int64_t>());
  Tensor average = zeros({}, device);
  int step = 0;
  double best = 1e9;
  Checkpoint checkpoint;
  std::function<Tensor(const Tensor&)> update = capture_static(
      [this](const Tensor& x) {
        optimizer.zero_grad();
        Tensor loss = model(x).square().mean();
        loss.backward();
        optimizer.step();
        return loss;
      },
      {.first_checks = 0});
};

#if defined(_WIN32)
TEST(Serialize, NoticesAStreamInTextMode) {
  const TempFolder folder;
  const Tensor line_ends = full({9}, 10, kUInt8);
  std::ofstream text(detail::to_path(folder / "text"));
  EXPECT_ERROR(save(line_ends, text), "std::ios::binary");
  std::ofstream binary(detail::to_path(folder / "binary"), std::ios::binary);
  save(full({9}, 0x1a, kUInt8), binary);
  save(line_ends, binary);
  std::ifstream as_text(detail::to_path(folder / "binary"));
  Tensor loaded;
  EXPECT_ERROR(load(loaded, as_text), "std::ios::binary");
}
#endif

TEST(Serialize, KeepsTensorsOfEveryKind) {
  const TempFolder folder;
  for (const Tensor& saved : {randn({3, 4}).t(), randn({2}, kComplexDouble), zeros({0, 2}, kBool),
                              full({}, 7, kInt64), randn({3}).to(kBFloat16).requires_grad_()}) {
    save(saved, detail::to_path(folder / "tensor.npy"));
    Tensor loaded;
    load(loaded, folder / "tensor.npy");
    EXPECT_SAME_BITS(loaded, saved);
    EXPECT_EQ(loaded.requires_grad(), saved.requires_grad());
    EXPECT_EQ(folder.read("tensor.npy"), bytes_of(saved));
  }
  EXPECT_ERROR(save(Tensor(), folder / "none"), "undefined");
}

TEST(Serialize, LoadsIntoAParameter) {
  const nn::Linear layer(2, 2);
  load_bytes(layer->weight, bytes_of(eye(2)));
  EXPECT_SAME_BITS(layer->parameters()[0], eye(2));
  EXPECT_TRUE(layer->weight.requires_grad());
}

TEST(Serialize, AppendsAVectorInOrder) {
  const Tensors saved = arange(12).unbind();
  Tensors loaded = {full({}, -1, kInt64)};
  load_bytes(loaded, bytes_of(Tensors{}));
  load_bytes(loaded, bytes_of(saved));
  EXPECT_SAME_BITS(stack(loaded), arange(-1, 12));
}

TEST(Serialize, LoadsOntoTheGivenOrTheSavedDevice) {
  if (!cuda::is_available()) GTEST_SKIP() << "needs a GPU";
  const std::string bytes = bytes_of(ones({2}, kCUDA));
  Tensor same, moved;
  load_bytes(same, bytes);
  load_bytes(moved, bytes, kCPU);
  EXPECT_TRUE(same.is_cuda());
  EXPECT_TRUE(moved.is_cpu());
  Tensor lost;
  EXPECT_ERROR(load_bytes(lost, replaced(bytes, "cuda:0", "cuda:9")), "cuda:9", "pass a device");

  nn::Sequential model = make_model();
  load_bytes(model, bytes_of(make_model()), kCUDA);
  EXPECT_TRUE(model->parameters()[0].is_cuda());
  EXPECT_ERROR(load_bytes(model, bytes_of(make_model(kCPU, 5)), kCPU), "does not fit");
  optim::SGD optimizer(model->parameters(), 0.1);
  EXPECT_ERROR(load_bytes(optimizer, bytes_of(optimizer), kCPU), "move the model first");
}

TEST(Serialize, AModuleIsAPlainStateDict) {
  const TempFolder folder;
  const nn::Sequential saved = make_model();
  save(saved, folder / "model.pt");
  EXPECT_EQ(load_tensors(folder / "model.pt").keys(), saved->state_dict().keys());
  save_tensors(saved->state_dict(), folder / "model.npz");

  const nn::Sequential holder = make_model(), shared = make_model(), plain = make_model();
  load(holder, folder / "model.pt");
  load(shared.ptr(), folder / "model.npz");
  load(*plain, folder / "model.pt", kCPU);
  EXPECT_EQ(bytes_of(holder), bytes_of(saved));
  EXPECT_EQ(bytes_of(shared.ptr()), bytes_of(saved));
  EXPECT_EQ(bytes_of(*plain), bytes_of(saved));
  Tensors tensors;
  EXPECT_ERROR(load(tensors, folder / "model.npz"), "model.npz", "not written by save");
}

TEST(Serialize, RefusesWhatDoesNotFitAndChangesNothing) {
  nn::Sequential model = make_model();
  const std::string before = bytes_of(model), other = bytes_of(make_model());
  const auto with_version = [&](const std::string& version) {
    return replaced(other, R"(version":"1)", R"(version":")" + version);
  };
  EXPECT_ERROR(load_bytes(model, with_version("3")), "format version 3", "newer spoolgrad");
  EXPECT_ERROR(load_bytes(model, with_version("x")), "corrupt");
  EXPECT_ERROR(load_bytes(model, bytes_of(ones({1}))), "a saved tensor, not a saved module");
  EXPECT_ERROR(load_bytes(model, bytes_of(make_model(kCPU, 5))), "the stream", "'0.weight'");
  EXPECT_ERROR(load_bytes(model, other.substr(0, other.size() - 1)), "load");
  EXPECT_ERROR(load_bytes(model, other, Device(kCUDA, 99)), "");
  EXPECT_EQ(bytes_of(model), before);

  std::stringstream failed;
  failed.setstate(std::ios::failbit);
  EXPECT_ERROR(save(model, failed), "cannot be written");
  EXPECT_ERROR(load(model, failed), "has failed");
  EXPECT_ERROR(save(std::shared_ptr<nn::Module>(), failed), "null");
}

TEST(Serialize, RefusesAnOptimizerWithUnknownState) {
  struct Own : optim::Optimizer {
    Own()
        : Optimizer(Tensors{ones({1}).requires_grad_()}, std::make_unique<optim::SGDOptions>(1)) {}
    Tensor step(LossClosure /*closure*/) override { return {}; }
  } own;
  EXPECT_ERROR(bytes_of(own), "state_dict()");
  EXPECT_ERROR(Checkpoint().add("own", own), "state_dict()");
}

TEST(CheckpointFile, ResumesBitForBit) {
  for (const Device device : test::devices()) {
    SavedRun unbroken(device);
    unbroken.train(3);
    const std::string middle = bytes_of(unbroken.checkpoint);
    unbroken.train(3);
    const std::string end = bytes_of(unbroken.checkpoint);

    // Into a new run, and back in time under a step that is being replayed.
    SavedRun resumed(device);
    for (SavedRun* run : {&resumed, &unbroken}) {
      load_bytes(run->checkpoint, middle);
      EXPECT_EQ(run->step, 3);
      run->train(3);
      EXPECT_TRUE(bytes_of(run->checkpoint) == end) << device;
    }
  }
}

TEST(CheckpointFile, MovesBetweenDevices) {
  SavedRun source(test::devices().back());
  source.train(2);
  SavedRun target;
  load_bytes(target.checkpoint, bytes_of(source.checkpoint));
  EXPECT_EQ(bytes_of(target.optimizer), bytes_of(source.optimizer));
}

TEST(CheckpointFile, RestoresAllOrNothing) {
  SavedRun source;
  source.train(2);
  const std::string bytes = bytes_of(source.checkpoint);
  SavedRun target;
  const std::string before = bytes_of(target.checkpoint);

  const nn::StateDict good = load_tensors(bytes.data(), bytes.size());
  for (const std::string& key : good.keys()) {
    nn::StateDict bad = good;
    bad[key] = zeros({7, 7});
    EXPECT_ERROR(target.checkpoint.load_state_dict(bad), "nothing was loaded") << key;
    EXPECT_TRUE(bytes_of(target.checkpoint) == before) << key;
  }
}

TEST(CheckpointFile, ReadsSomePartsButInventsNone) {
  SavedRun source;
  source.step = 300;
  const std::string bytes = bytes_of(source.checkpoint);
  const nn::Sequential model = make_model();
  load_bytes(Checkpoint().add("model", model), bytes);
  EXPECT_EQ(bytes_of(model), bytes_of(source.model));

  uint8_t small = 1;
  EXPECT_ERROR(load_bytes(Checkpoint().add("epoch", small), bytes), "'epoch' was not", "'step'");
  EXPECT_ERROR(load_bytes(Checkpoint().add("step", small), bytes), "300 is out of the range");
  EXPECT_ERROR(load_bytes(Checkpoint().add("best", small), bytes), "'best' does not fit");
  EXPECT_EQ(small, 1);
  EXPECT_ERROR(Checkpoint().add("a.b", small), "dot");
  EXPECT_ERROR(Checkpoint().add("a", small).add("a", model), "taken");
}

TEST(CheckpointFile, TakesBackTheStateOfAnEarlierOptimizer) {
  SavedRun source, first, second;
  source.train(2);
  nn::StateDict state =
      Checkpoint().add("a", source.optimizer).add("b", source.optimizer).state_dict();
  state["b.state.0.exp_avg"] = ones({1});
  const std::string before = bytes_of(first.optimizer);
  Checkpoint both;
  both.add("a", first.optimizer).add("b", second.optimizer);
  EXPECT_ERROR(both.load_state_dict(state), "'b' does not fit");
  EXPECT_TRUE(bytes_of(first.optimizer) == before);
}

TEST(CheckpointFile, ReturnsToBeforeTheFirstStepUnderAReplay) {
  for (const Device device : test::devices()) {
    SavedRun run(device);
    const std::string start = bytes_of(run.checkpoint);
    run.train(4);
    const std::string end = bytes_of(run.checkpoint);
    load_bytes(run.checkpoint, start);
    run.train(4);
    EXPECT_TRUE(bytes_of(run.checkpoint) == end) << device;
  }
}

/// Two weights of one shape, registered in either order. Their gradients are 1 and 2.
struct TwoWeights : nn::Module {
  explicit TwoWeights(bool b_first) {
    if (b_first) register_parameter("b", b);
    register_parameter("a", a);
    if (!b_first) register_parameter("b", b);
    (a + 2 * b).sum().backward();
  }

  Tensor a = zeros({1}), b = zeros({1});
};

nn::StateDict after_a_step(TwoWeights& model,
                           const std::vector<optim::OptimizerParamGroup>& groups) {
  optim::SGD optimizer(groups, optim::SGDOptions(1).momentum(0.5));
  optimizer.step();
  return Checkpoint().add("model", model).add("optimizer", optimizer).state_dict();
}

/// The momentum that `a` gets from the state.
double momentum_of_a(const nn::StateDict& state, TwoWeights& model,
                     const std::vector<optim::OptimizerParamGroup>& groups) {
  optim::SGD optimizer(groups, 1.0);
  Checkpoint().add("optimizer", optimizer).add("model", model).load_state_dict(state);
  return optimizer.state_of(model.a)["momentum_buffer"].item<double>();
}

TEST(CheckpointFile, MatchesOptimizerStateByName) {
  TwoWeights saved(false), swapped(true);
  const Tensor a = swapped.a, b = swapped.b, unnamed = ones({1}).requires_grad_();
  const nn::StateDict state = after_a_step(saved, {saved.parameters()});
  EXPECT_EQ(momentum_of_a(state, swapped, {swapped.parameters()}), 1);
  EXPECT_EQ(momentum_of_a(state, saved, {Tensors{saved.b, saved.a}}), 1);
  EXPECT_EQ(momentum_of_a(after_a_step(saved, {Tensors{unnamed, saved.a}}), swapped,
                          {Tensors{a, unnamed}}),
            1);
  EXPECT_ERROR(momentum_of_a(after_a_step(saved, {Tensors{saved.b}}), swapped, {Tensors{a}}),
               "the state of 'model.b', which this optimizer does not train");
  EXPECT_ERROR(momentum_of_a(after_a_step(saved, {Tensors{saved.a}, Tensors{saved.b}}), swapped,
                             {Tensors{b}, Tensors{a}}),
               "group 0 has other parameters");

  // As version 1 saved it.
  nn::StateDict nameless = state;
  nameless.erase("optimizer.param_names");
  EXPECT_EQ(momentum_of_a(nameless, swapped, {swapped.parameters()}), 1);
  EXPECT_EQ(momentum_of_a(nameless, saved, {saved.parameters()}), 1);
  EXPECT_ERROR(momentum_of_a(nameless, swapped, {Tensors{a, b}}), "another order");
}

// Users keep such files for years. Never write these again; a new version adds a folder.
TEST(Serialize, OpensFilesOfVersion1) {
  const std::string folder = test::test_dir() + "/nn/saved/version1/";
  Tensor one;
  Tensors many;
  SavedRun parts, whole;
  load(one, folder + "tensor.safetensors");
  EXPECT_SAME_BITS(one, tensor({1.5F, -2.0F}));
  EXPECT_TRUE(one.requires_grad());
  load(many, folder + "vector.safetensors");
  ASSERT_EQ(many.size(), 2);
  EXPECT_SAME_BITS(many[0], arange(6).view({2, 3}));
  EXPECT_SAME_BITS(many[1], ones({2}, kComplexDouble));

  load(parts.model, folder + "module.safetensors");
  load(parts.optimizer, folder + "optimizer.safetensors");
  load(whole.checkpoint, folder + "checkpoint.safetensors");
  EXPECT_EQ(bytes_of(parts.model), bytes_of(whole.model));
  // Only the checkpoint has a scheduler, which knows the initial rate.
  parts.optimizer.param_groups()[0].set_initial_lr(0.1);
  EXPECT_EQ(bytes_of(parts.optimizer), bytes_of(whole.optimizer));
  EXPECT_SAME_BITS(whole.model->parameters().back(), full({1}, 0.25));
  EXPECT_EQ(whole.optimizer.state_of(whole.model->parameters()[0])["step"].item<int64_t>(), 2);
  EXPECT_EQ(whole.step, 2);
  EXPECT_EQ(whole.best, 0.125);
  EXPECT_SAME_BITS(rand({3}, whole.noise), rand({3}, make_generator(5)));
  EXPECT_SAME_BITS(rand({3}), rand({3}, make_generator(6)));
}

/// The program that wrote the runs in saved/. It saved after three steps, and again after six.
struct KeptRun {
  explicit KeptRun(ScalarType dtype)
      : rows(arange(24.0).sin().view({8, 3}).to(dtype)), targets(rows.sum(1, true)) {
    model->to(dtype);
    checkpoint.add("model", model).add("optimizer", optimizer).add("schedule", schedule);
    checkpoint.add("step", step).add_default_generators();
  }

  void learn(const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    mse_loss(model(x), y).backward();
    optimizer.step();
    schedule.step();
    ++step;
  }

  Tensor rows, targets;
  nn::Sequential model{nn::Linear(nn::LinearOptions(3, 4).bias(false)), nn::BatchNorm1d(4),
                       nn::Tanh(), nn::Dropout(0.25), nn::Linear(4, 1)};
  optim::Adam optimizer{model->parameters(), 0.1};
  optim::CosineAnnealingLR schedule{optimizer, 10};
  int step = 0;
  Checkpoint checkpoint;
};

std::string kept_file(int version, ScalarType dtype, int step) {
  return str(test::test_dir(), "/nn/saved/version", version, "/", dtype, "_step", step,
             ".safetensors");
}

void expect_kept_state(const KeptRun& run, const std::string& path, double tolerance) {
  const nn::StateDict state = run.checkpoint.state_dict();
  for (const auto& kept : load_tensors(path)) {
    if (kept.key().starts_with("default_generators.cuda")) continue;
    EXPECT_TRUE(allclose(state[kept.key()].to(kFloat64), kept->to(kFloat64), tolerance, tolerance))
        << kept.key() << " of " << path;
  }
}

TEST(Serialize, ResumesRunsOfVersion1) {
  for (const ScalarType dtype : {kFloat32, kBFloat16}) {
    KeptRun run(dtype);
    // The program may since have added its data, of which such a file has no place.
    const auto whole =
        data::batches(run.rows, run.targets, 8, data::BatchesOptions().shuffle(false));
    load(run.checkpoint.add("batches", whole), kept_file(1, dtype, 3));
    expect_kept_state(run, kept_file(1, dtype, 3), 0);
    while (run.step < 6) {
      for (auto [x, y] : whole) run.learn(x, y);
    }
    // Version 1 rounded 16-bit weights and running statistics at each step.
    expect_kept_state(run, kept_file(1, dtype, 6), dtype == kFloat32 ? 1e-4 : 0.03);
  }
}

TEST(Serialize, ResumesRunsOfVersion2) {
  KeptRun run(kBFloat16);
  const auto batches = data::batches(run.rows, run.targets, 4);
  const auto loader = data::make_data_loader(
      data::datasets::TensorDataset(run.rows).map(data::transforms::Stack<data::TensorExample>()),
      data::DataLoaderOptions(1).workers(2));
  load(run.checkpoint.add("batches", batches).add("loader", loader), kept_file(2, kBFloat16, 3));
  expect_kept_state(run, kept_file(2, kBFloat16, 3), 0);
  auto row = loader->begin();
  while (run.step < 6) {
    for (auto [x, y] : batches) {
      run.learn(x + row->data, y);
      ++row;
    }
  }
  expect_kept_state(run, kept_file(2, kBFloat16, 6), 0.03);
}

}  // namespace
}  // namespace spoolgrad
