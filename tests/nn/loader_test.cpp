#include <gmock/gmock.h>
#include <torch/data.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/system.h"

namespace spoolgrad::data {
namespace {

using namespace std::chrono_literals;
using samplers::RandomSampler;
using samplers::SequentialSampler;
using ::testing::ElementsAre;
using Indices = std::vector<size_t>;

/// Each example is its own index. `on_get` sees it first.
struct Numbers : datasets::Dataset<Numbers, size_t> {
  explicit Numbers(
      size_t how_many, std::function<void(size_t)> watcher = [](size_t) {})
      : count(how_many), on_get(std::move(watcher)) {}

  size_t get(size_t index) override {
    on_get(index);
    return index;
  }
  std::optional<size_t> size() const override { return count; }

  size_t count;
  std::function<void(size_t)> on_get;
};

auto in_order(Numbers numbers, const DataLoaderOptions& options) {
  return make_data_loader<SequentialSampler>(std::move(numbers), options);
}

template <class Loader>
Indices one_pass(const Loader& loader) {
  Indices all;
  for (auto& batch : *loader) all.insert(all.end(), batch.begin(), batch.end());
  return all;
}

TEST(DataLoader, ShufflesAsLibtorchDoesWithAnyNumberOfWorkers) {
  const auto unevenly = [](size_t index) { std::this_thread::sleep_for(index % 3 * 1ms); };
  for (const size_t workers : {0, 1, 4}) {
    manual_seed(0);
    const auto loader =
        make_data_loader(Numbers(10, unevenly), DataLoaderOptions(2).workers(workers));
    EXPECT_THAT(one_pass(loader), ElementsAre(3, 9, 4, 2, 7, 8, 6, 0, 5, 1));
    EXPECT_THAT(one_pass(loader), ElementsAre(4, 0, 8, 5, 9, 1, 6, 3, 7, 2));
    EXPECT_NEAR(rand({}).item<double>(), 0.03616482, 1e-8);
  }
}

TEST(DataLoader, KeepsOrDropsAShortBatch) {
  for (const size_t workers : {0, 2}) {
    auto options = DataLoaderOptions().batch_size(2).workers(workers);
    const auto loader = in_order(Numbers(5), options);
    EXPECT_THAT(std::vector<Indices>(loader->begin(), loader->end()),
                ElementsAre(Indices{0, 1}, Indices{2, 3}, Indices{4}));
    EXPECT_THAT(one_pass(in_order(Numbers(5), options.drop_last(true))), ElementsAre(0, 1, 2, 3));
    EXPECT_TRUE(one_pass(in_order(Numbers(1), options)).empty());
    EXPECT_TRUE(one_pass(make_data_loader(Numbers(0), options)).empty());
  }
}

TEST(DataLoader, PassesExceptionsOnInTheirTurn) {
  const Numbers faulty(4, [](size_t index) {
    if (index == 1) throw std::out_of_range("no such file");
  });
  EXPECT_THROW(one_pass(in_order(faulty, 1)), std::out_of_range);

  const auto loader = in_order(faulty, DataLoaderOptions().workers(3));
  auto place = loader->begin();
  EXPECT_THAT(*place, ElementsAre(0));
  try {
    ++place;
    ADD_FAILURE() << "the exception was lost";
  } catch (const WorkerException& error) {
    EXPECT_THAT(error.what(), ::testing::HasSubstr("no such file"));
    EXPECT_THROW(std::rethrow_exception(error.original_exception), std::out_of_range);
  }
  EXPECT_THAT(*++place, ElementsAre(2));
}

TEST(DataLoader, RestsWhenALoopIsLeftEarly) {
  std::atomic<int> started = 0;
  std::atomic<int> finished = 0;
  const Numbers slow(100, [&](size_t /*index*/) {
    ++started;
    std::this_thread::sleep_for(2ms);
    ++finished;
  });
  const auto loader = in_order(slow, DataLoaderOptions().workers(2).max_jobs(3));
  for (int pass = 0; pass < 2; ++pass) {
    started = finished = 0;
    for (auto& batch : *loader) {
      EXPECT_THAT(batch, ElementsAre(0));
      // Time enough to run further ahead than is allowed, or none, so that jobs are cut off.
      std::this_thread::sleep_for(pass * 20ms);
      break;
    }
    EXPECT_EQ(finished, started);
    EXPECT_LE(started, 4);
  }
}

TEST(DataLoader, TakesWhatIsReadyIfOrderDoesNotMatter) {
  SKIP_WITHOUT_THREADS();
  std::promise<void> gate;
  const Numbers first_waits(3, [open = gate.get_future().share()](size_t index) {
    if (index == 0) open.wait();
  });
  const auto loader = in_order(first_waits, DataLoaderOptions().workers(2).enforce_ordering(false));
  Indices seen;
  for (auto& batch : *loader) {
    seen.push_back(batch[0]);
    if (seen.size() == 2) gate.set_value();
  }
  EXPECT_THAT(seen, ElementsAre(1, 2, 0));
}

TEST(DataLoader, GivesUpAfterTheTimeout) {
  SKIP_WITHOUT_THREADS();
  std::promise<void> gate;
  const Numbers stuck(2, [open = gate.get_future().share()](size_t /*index*/) { open.wait(); });
  const auto loader = in_order(stuck, DataLoaderOptions().workers(1).timeout(5ms));
  EXPECT_ERROR(one_pass(loader), "timeout of 5 ms");
  gate.set_value();
  const auto patient = DataLoaderOptions().workers(1).timeout(std::chrono::hours::max());
  EXPECT_THAT(one_pass(in_order(stuck, patient)), ElementsAre(0, 1));
}

TEST(DataLoader, GivesEachWorkerItsOwnDatasetAndTheLoopsGradMode) {
  SKIP_WITHOUT_THREADS();
  const Numbers picky(40, [owner = std::thread::id()](size_t /*index*/) mutable {
    if (owner == std::thread::id()) owner = std::this_thread::get_id();
    SPOOLGRAD_CHECK(owner == std::this_thread::get_id(), "two threads share a dataset");
    SPOOLGRAD_CHECK(!GradMode::is_enabled(), "the worker records");
    std::this_thread::sleep_for(100us);
  });
  const NoGradGuard no_grad;
  EXPECT_EQ(one_pass(in_order(picky, DataLoaderOptions().workers(3))).size(), 40U);
}

TEST(DataLoader, RefusesMisusedIterators) {
  auto loader = in_order(Numbers(1), DataLoaderOptions().workers(1));
  auto old = loader->begin();
  auto place = loader->begin();
  EXPECT_ERROR(*old, "another began");
  EXPECT_ERROR(++loader->end(), "past the end");
  old = loader->end();
  loader.reset();
  EXPECT_THAT(*place, ElementsAre(0));
  EXPECT_ERROR(*++place, "no batch past the end");
  EXPECT_ERROR(++place, "cannot advance");
}

struct Unique : datasets::BatchDataset<Unique, size_t> {
  size_t get_batch(ArrayRef<size_t> indices) override { return indices.size(); }
  std::optional<size_t> size() const override { return std::nullopt; }

  std::unique_ptr<int> handle;
};

TEST(DataLoader, RefusesWhatItCannotHonour) {
  const Numbers few(2);
  EXPECT_ERROR(in_order(few, 0), "batch_size", "0");
  EXPECT_ERROR(in_order(few, DataLoaderOptions().workers(-1)), "workers", "-1");
  EXPECT_ERROR(in_order(few, DataLoaderOptions().workers(1).max_jobs(0)), "max_jobs");
  EXPECT_ERROR(in_order(few, DataLoaderOptions().workers(1).timeout(-1s)), "-1000 ms");
  EXPECT_ERROR(in_order(few, DataLoaderOptions().timeout(1s)), "needs workers");

  EXPECT_ERROR(make_data_loader(Unique()), "has no size");
  const SequentialSampler three(3);
  EXPECT_ERROR(make_data_loader(Unique(), three, DataLoaderOptions().workers(2)), "a copy");
  EXPECT_EQ(*make_data_loader(Unique(), three, DataLoaderOptions(5).workers(1))->begin(), 3U);
}

TEST(Samplers, HandOutEachIndexOnce) {
  const Tensor default_state = default_generator().get_state();
  RandomSampler sampler(10, make_generator(0));
  EXPECT_EQ(sampler.next(4), (Indices{4, 1, 7, 5}));
  EXPECT_EQ(sampler.index(), 4U);
  EXPECT_EQ(sampler.next(SIZE_MAX), (Indices{3, 9, 0, 8, 6, 2}));
  EXPECT_FALSE(sampler.next(1));
  sampler.reset(3);
  EXPECT_THAT(sampler.next(9).value(), ::testing::UnorderedElementsAre(0, 1, 2));
  EXPECT_SAME_BITS(default_generator().get_state(), default_state);

  EXPECT_ERROR(RandomSampler(-1), "RandomSampler", "-1");
  EXPECT_ERROR(SequentialSampler(2).reset(-1), "SequentialSampler", "-1");
  EXPECT_ERROR(RandomSampler(300, kUInt8), "uint8");
}

/// Images [2, 1, 1] whose channels hold the index and ten times that.
struct Pictures : torch::data::Dataset<Pictures> {
  Example<> get(size_t index) override {
    const auto number = static_cast<int64_t>(index);
    return {tensor({1.0F, 10.0F}).view({2, 1, 1}) * number, tensor(number)};
  }
  std::optional<size_t> size() const override { return 3; }
};

struct Negate : transforms::TensorTransform<> {
  Tensor operator()(Tensor input) override { return -input; }
};

TEST(Transforms, ApplyInOrder) {
  const auto relabel = [](const Example<>& example) {
    return Example<>(example.data, example.target + 5);
  };
  auto dataset = Pictures()
                     .map(transforms::Normalize<>({1, 10}, {2, 5}))
                     .map(Negate())
                     .map(transforms::TensorLambda<>([](const Tensor& x) { return x.flatten(); }))
                     .map(transforms::Lambda<Example<>>(relabel))
                     .map(transforms::Stack<>());
  const auto loader = make_data_loader<SequentialSampler>(dataset, DataLoaderOptions(3).workers(2));
  const auto [x, y] = *loader->begin();
  EXPECT_CLOSE(x, tensor({{0.5F, 2.0F}, {0.0F, 0.0F}, {-0.5F, -2.0F}}));
  EXPECT_SAME_BITS(y, tensor({5, 6, 7}));

  EXPECT_CLOSE(transforms::Normalize<>(0.5, 0.25)(ones({3, 1, 2})), full({3, 1, 2}, 2.0));
  EXPECT_ERROR(transforms::Normalize<>(0.5, 0), "Normalize", "not zero");
  EXPECT_ERROR(transforms::Normalize<>({1, 2}, {1, 2, 3}), "[1, 2]", "[1, 2, 3]");
}

TEST(TensorDataset, ServesRows) {
  datasets::TensorDataset rows(std::vector<Tensor>{tensor({1, 2}), tensor({3, 4})});
  EXPECT_EQ(rows.size(), 2U);
  EXPECT_SAME_BITS(rows.map(transforms::Stack<TensorExample>()).get_batch({1, 0}),
                   tensor({{3, 4}, {1, 2}}));
  const transforms::Collate<size_t, std::vector<TensorExample>> count(
      [](const std::vector<TensorExample>& examples) { return examples.size(); });
  EXPECT_EQ(datasets::map(rows, count).get_batch({0, 0, 1}), 3U);

  EXPECT_ERROR(rows.get(2), "TensorDataset", "2 is out of range");
  EXPECT_ERROR(datasets::TensorDataset(tensor(1)), "no rows");
}

}  // namespace
}  // namespace spoolgrad::data
