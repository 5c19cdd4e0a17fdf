#include <spoolgrad/spoolgrad.h>

#include <functional>
#include <optional>
#include <sstream>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

// Saving what has only save() and load() for archives, and runs that resume with it.

namespace spoolgrad::resume_tests {
namespace {

using data::samplers::DistributedRandomSampler;
using serialize::InputArchive;
using serialize::OutputArchive;
using Tensors = std::vector<Tensor>;

/// Descent with momentum on one parameter. It has no state before its first step.
struct Rolling : optim::Optimizer {
  explicit Rolling(const Tensor& parameter)
      : Optimizer(Tensors{parameter}, optim::SGDOptions(0.1).clone()) {}

  Tensor step(LossClosure closure) override {
    Tensor loss = closure();
    const NoGradGuard no_grad;
    const Tensor parameter = parameters()[0];
    if (!velocity.defined()) velocity = zeros_like(parameter);
    parameter.sub_(velocity.mul_(0.5).add_(parameter.grad()), 0.1);
    return loss;
  }
  void save(OutputArchive& archive) const override {
    if (velocity.defined()) archive.write("velocity", velocity);
  }
  void load(InputArchive& archive) override {
    if (!archive.try_read("velocity", velocity)) velocity.reset();
  }

  Tensor velocity;
};

void descend(optim::Optimizer& optimizer, int steps) {
  for (int i = 0; i < steps; ++i) {
    optimizer.step([&] {
      optimizer.zero_grad();
      Tensor loss = optimizer.parameters()[0].cosh().sum();
      loss.backward();
      return loss;
    });
  }
}

TEST(Resume, AnyOptimizerGoesOnBesideItsParameters) {
  using Make = std::function<std::unique_ptr<optim::Optimizer>(const Tensor&)>;
  const Make custom = [](const Tensor& x) { return std::make_unique<Rolling>(x); };
  const Make lbfgs = [](const Tensor& x) {
    return std::make_unique<optim::LBFGS>(Tensors{x}, optim::LBFGSOptions(0.3).max_iter(2));
  };
  for (const Device device : test::devices()) {
    for (const Make& make : {custom, lbfgs}) {
      for (const int stop : {0, 2}) {
        const auto start = [&] { return tensor({1.0F, -2.0F}).to(device).requires_grad_(); };
        Tensor x = start(), y = start(), z = start();
        const auto first = make(x), second = make(y), third = make(z);
        descend(*first, stop);
        std::stringstream whole, alone;
        save(Checkpoint().add("x", x).add("optimizer", *first), whole);
        save(*first, alone);
        descend(*third, 1);
        load(Checkpoint().add("x", y).add("optimizer", *second), whole);
        load(*third, alone);
        z.detach().copy_(y.detach());
        for (const auto* each : {&first, &second, &third}) descend(**each, 2);
        EXPECT_SAME_BITS(y, x);
        EXPECT_SAME_BITS(z, x);
      }
    }
  }
}

TEST(Resume, AFailedLoadLeavesACustomOptimizerAsItWas) {
  for (const Device device : test::devices()) {
    Rolling saved(ones({2}, device).requires_grad_()), own(ones({2}, device).requires_grad_());
    Tensor two = ones({2}), three = ones({3});
    EXPECT_ERROR(Checkpoint().add("optimizer", own).load_state_dict({}), "was not saved");
    descend(saved, 2);
    descend(own, 1);
    const Tensor before = own.velocity.clone();
    const auto state = Checkpoint().add("optimizer", saved).add("x", two).state_dict();
    EXPECT_ERROR(Checkpoint().add("optimizer", own).add("x", three).load_state_dict(state),
                 "nothing was loaded", "'x'");
    EXPECT_EQ(own.velocity.device(), before.device());
    EXPECT_SAME_BITS(own.velocity, before);
  }
}

TEST(Resume, APartThatRefusesItsOldStateDoesNotStopTheRollback) {
  struct Strict : Rolling {
    using Rolling::Rolling;
    void load(InputArchive& archive) override { archive.read("velocity", velocity); }
  } saved(ones({2}).requires_grad_()), own(ones({2}).requires_grad_());
  descend(saved, 1);
  Tensor two = ones({2}), three = ones({3});
  int step = 5;
  const auto state = Checkpoint().add("step", step).add("sgd", saved).add("x", two).state_dict();
  step = 0;
  EXPECT_ERROR(
      Checkpoint().add("step", step).add("sgd", own).add("x", three).load_state_dict(state),
      "nothing but 'sgd' was loaded");
  EXPECT_EQ(step, 0);
}

TEST(Resume, SamplersGoOnFromAFileOrACheckpoint) {
  const auto check = [](auto make) {
    auto first = make(), second = make(), third = make();
    first.reset();
    first.next(3);
    std::stringstream alone, whole;
    save(first, alone);
    save(Checkpoint().add("sampler", first), whole);
    load(second, alone);
    load(Checkpoint().add("sampler", third), whole);
    const auto rest = first.next(99);
    ASSERT_EQ(rest->size(), 7U);
    EXPECT_TRUE(second.next(99) == rest);
    EXPECT_TRUE(third.next(99) == rest);
  };
  check([] { return data::samplers::RandomSampler(10); });
  check([] { return data::samplers::SequentialSampler(10); });
  check([] { return data::samplers::StreamSampler(10); });
  check([] { return data::samplers::DistributedSequentialSampler(20, 2, 1); });
  check([epoch = 0]() mutable {
    DistributedRandomSampler sampler(20, 2, 1);
    sampler.set_epoch(++epoch);
    return sampler;
  });

  std::stringstream file;
  save(DistributedRandomSampler(20), file);
  DistributedRandomSampler smaller(10);
  EXPECT_ERROR(load(smaller, file), "'size'");
}

/// Gives four numbers in each pass, which also tell the passes apart.
struct Ticker : data::datasets::StatefulDataset<Ticker, int64_t> {
  std::optional<int64_t> get_batch(size_t /*count*/) override {
    return next % 10 < 4 ? std::optional(next++) : std::nullopt;
  }
  std::optional<size_t> size() const override { return std::nullopt; }
  void reset() override { next += 10 - next % 10; }
  void save(OutputArchive& archive) const override { archive.write("next", IValue(next)); }
  void load(InputArchive& archive) override {
    IValue value;
    archive.read("next", value);
    next = value.toInt();
  }

  int64_t next = 0;
};

TEST(Resume, AStatefulDatasetIsSavedAlone) {
  Ticker first, second, third;
  first.next = 12;
  std::stringstream alone, whole;
  save(first, alone);
  save(Checkpoint().add("data", first), whole);
  load(second, alone);
  load(Checkpoint().add("data", third), whole);
  EXPECT_EQ(second.next, 12);
  EXPECT_EQ(third.next, 12);
}

TEST(Resume, AStatefulLoaderGoesOnWithoutAReset) {
  using Numbers = std::vector<int64_t>;
  const auto make = [](size_t workers) {
    const data::transforms::BatchLambda<int64_t, int64_t> negate([](int64_t x) { return -x; });
    return data::make_data_loader(data::datasets::make_shared_dataset<Ticker>().map(negate),
                                  data::DataLoaderOptions().workers(workers));
  };
  const auto pass = [](const auto& loader) { return Numbers(loader->begin(), loader->end()); };
  for (const size_t workers : {0, 1}) {
    const auto first = make(0), second = make(workers), third = make(workers);
    std::stringstream midst, between;
    for (const int64_t number : *first) {
      if (number == -11) save(Checkpoint().add("loader", first), midst);
    }
    load(Checkpoint().add("loader", second), midst);
    EXPECT_EQ(*second->begin(), -12);
    EXPECT_EQ(pass(second), (Numbers{-12, -13}));
    save(Checkpoint().add("loader", second), between);
    load(Checkpoint().add("loader", third), between);
    EXPECT_EQ(pass(third), (Numbers{-20, -21, -22, -23}));
  }
  const auto ahead = make(1);
  for ([[maybe_unused]] const int64_t number : *ahead) {
    EXPECT_ERROR(ahead->state_dict(), "between passes");
  }
}

TEST(Resume, ARunOfTheRarerPartsEqualsAnUnbrokenOne) {
  namespace rnn = nn::utils::rnn;
  struct Echo : data::datasets::BatchDataset<Echo, Tensor> {
    Tensor get_batch(ArrayRef<size_t> at) override { return randn({3, 2, 4}) + double(at[0]); }
    std::optional<size_t> size() const override { return 6; }
  };
  const auto run = [](std::stringstream& file, int stop) {
    manual_seed(0);
    const nn::Transformer transformer(nn::TransformerOptions(4, 2, 1, 1).dim_feedforward(4));
    const nn::GRU gru(4, 4);
    const nn::ParameterList scale(ones({4}).requires_grad_());
    const nn::ModuleList model(transformer, gru, scale);
    optim::ExponentialMovingAverage average(model, 0.7);
    model->to(kFloat64);
    optim::AdamW optimizer(model->parameters());
    optimizer.state();
    optim::LinearLR warm_up(optimizer, 0.1, 1, 2);
    optim::OneCycleLR cycle(optimizer, 0.01, 4);
    optim::SequentialLR schedule(optimizer, {warm_up, cycle}, {2});
    const auto loader = data::make_data_loader(Echo(), DistributedRandomSampler(6, 2, 1),
                                               data::DataLoaderOptions().workers(2));
    int epoch = 0, step = 0;
    Checkpoint checkpoint;
    checkpoint.add("model", model).add("average", average).add("schedule", schedule);
    checkpoint.add("optimizer", optimizer).add("loader", loader).add("epoch", epoch);
    checkpoint.add_default_generators();
    if (!file.str().empty()) load(checkpoint, file);

    for (; epoch < 2; ++epoch) {
      loader->sampler().set_epoch(epoch);
      for (const Tensor& batch : *loader) {
        const Tensor x = batch.to(kFloat64) * scale[0];
        const auto packed = rnn::pack_padded_sequence(x, tensor({3, 1}));
        optimizer.zero_grad();
        transformer(x, std::get<1>(gru->forward_with_packed_input(packed))).sin().sum().backward();
        optimizer.step();
        schedule.step();
        average.update();
        if (++step == stop) save(checkpoint, file);
      }
    }
    average.copy_to(model);
    return nn::utils::parameters_to_vector(model->parameters());
  };
  for (const int stop : {1, 3, 4}) {
    std::stringstream file;
    const Tensor unbroken = run(file, stop);
    EXPECT_SAME_BITS(run(file, -1), unbroken) << stop;
  }
}

}  // namespace
}  // namespace spoolgrad::resume_tests
