#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <chrono>
#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

/// Each example is its index plus a random fraction. The first is slow, so workers overtake it.
struct Augmented : data::Dataset<Augmented, data::TensorExample> {
  data::TensorExample get(size_t index) override {
    if (index == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return rand({}) + static_cast<double>(index);
  }
  std::optional<size_t> size() const override { return 7; }
};

template <class Sampler = data::samplers::RandomSampler>
auto augmented_loader(size_t workers, bool in_order = true) {
  return data::make_data_loader<Sampler>(
      Augmented().map(data::transforms::Stack<data::TensorExample>()),
      data::DataLoaderOptions(2).workers(workers).enforce_ordering(in_order));
}

/// Three epochs that note each batch, and draw beside it as dropout would.
template <class Data>
struct Reading {
  explicit Reading(Data& source) : data(source) {
    checkpoint.add("data", data).add("epoch", epoch).add_default_generators();
  }

  void run() {
    while (epoch < 3) {
      for (const auto& batch : data) {
        seen.push_back(cat({batch.data.cpu(), rand({1})}));
        keep();
      }
      ++epoch;
      keep();
    }
  }

  void keep() {
    std::ostringstream file;
    save(checkpoint, file);
    files.emplace_back(file.str(), seen.size());
  }

  Data& data;
  int epoch = 0;
  Checkpoint checkpoint;
  std::vector<Tensor> seen;
  /// Each with the number of batches before it.
  std::vector<std::pair<std::string, size_t>> files;
};

/// `make` returns a unique_ptr to batches or to a loader.
template <class Make>
void expect_resume_from_anywhere(const Make& make) {
  const auto first = make();
  Reading unbroken(*first);
  unbroken.run();
  for (const auto& [bytes, count] : unbroken.files) {
    const auto second = make();
    Reading resumed(*second);
    std::istringstream file(bytes);
    load(resumed.checkpoint, file);
    resumed.seen.assign(unbroken.seen.begin(), unbroken.seen.begin() + count);
    resumed.run();
    EXPECT_SAME_BITS(cat(resumed.seen), cat(unbroken.seen)) << count;
  }
}

TEST(DataPlace, BatchesResumeFromAnywhere) {
  for (const Device device : test::devices()) {
    const Tensor rows = arange(7.0).to(device);
    const auto expect_with = [&](const std::function<data::BatchesOptions()>& options) {
      expect_resume_from_anywhere(
          [&] { return std::make_unique<data::Batches>(rows, rows, 2, options()); });
    };
    expect_with([] { return data::BatchesOptions(); });
    expect_with([] { return data::BatchesOptions().shuffle(false).drop_last(true); });
    expect_with([&] {
      return data::BatchesOptions().generator(make_generator(randint(99, {}).item<int>(), device));
    });
  }
}

TEST(DataPlace, ALoaderResumesFromAnywhere) {
  for (const size_t workers : {0, 1, 3}) {
    expect_resume_from_anywhere([&] { return augmented_loader(workers); });
    expect_resume_from_anywhere(
        [&] { return augmented_loader<data::samplers::SequentialSampler>(workers); });
  }
  expect_resume_from_anywhere([] {
    const data::samplers::RandomSampler sampler(7, make_generator(randint(99, {}).item<int>()));
    return data::make_data_loader(Augmented().map(data::transforms::Stack<data::TensorExample>()),
                                  sampler, data::DataLoaderOptions(2).workers(2).drop_last(true));
  });
}

template <class Data>
Tensor rest_of_pass(Data& data) {
  std::vector<Tensor> all;
  for (const auto& batch : data) all.push_back(batch.data);
  return cat(all);
}

TEST(DataPlace, GivesEachRowOnceWhateverTheWorkers) {
  for (const size_t workers : {0, 2}) {
    const auto left_early = augmented_loader(3, /*in_order=*/false);
    Tensor first;
    for (const auto& batch : *left_early) {
      first = batch.data;
      break;
    }
    const auto resumed = augmented_loader(workers);
    resumed->load_state_dict(left_early->state_dict());
    EXPECT_SAME_BITS(std::get<0>(cat({first, rest_of_pass(*resumed)}).floor().sort()), arange(7.0));
  }
}

template <class Data>
void expect_a_running_loop_to_follow(Data& data) {
  nn::StateDict saved;
  std::vector<Tensor> seen;
  for (const auto& batch : data) {
    seen.push_back(batch.data);
    if (seen.size() == 1) saved = data.state_dict();
    if (seen.size() == 3) data.load_state_dict(saved);
  }
  ASSERT_EQ(seen.size(), 6U);
  EXPECT_SAME_BITS(cat({seen[3], seen[4]}), cat({seen[1], seen[2]}));
}

TEST(DataPlace, ARunningLoopFollowsALoad) {
  const auto batches = data::batches(arange(7), arange(7), 2);
  expect_a_running_loop_to_follow(batches);
  expect_a_running_loop_to_follow(*augmented_loader(2));
}

template <class Data>
void expect_a_look_to_move_nothing(Data& data) {
  rest_of_pass(data);
  auto kept = data.begin();
  EXPECT_EQ(kept->data.numel(), 2);
  data.load_state_dict(data.state_dict());
  EXPECT_EQ(rest_of_pass(data).numel(), 7);

  nn::StateDict saved;
  std::vector<Tensor> rest;
  for (const auto& batch : data) {
    if (saved.is_empty()) {
      saved = data.state_dict();
    } else {
      rest.push_back(batch.data);
    }
  }
  data.load_state_dict(saved);
  EXPECT_EQ(data.begin()->data.numel(), 2);
  EXPECT_SAME_BITS(rest_of_pass(data).floor(), cat(rest).floor());
}

TEST(DataPlace, ALookAtOneBatchMovesNothing) {
  const auto batches = data::batches(arange(7), arange(7), 2);
  expect_a_look_to_move_nothing(batches);
  expect_a_look_to_move_nothing(*augmented_loader(0));
  expect_a_look_to_move_nothing(*augmented_loader(2));
}

TEST(DataPlace, IsThatOfTheOutermostLoop) {
  const auto batches = data::batches(arange(7), arange(7), 2);
  for (const auto& batch : batches) {
    rest_of_pass(batches);
    const nn::StateDict state = batches.state_dict();
    const auto given = state["index"].item<int64_t>();
    EXPECT_SAME_BITS(state["order"].slice(0, given - batch.data.numel(), given), batch.data);
  }
  EXPECT_FALSE(batches.state_dict().contains("order"));
}

TEST(DataPlace, AFailedLoadResumesNothing) {
  const auto batches = data::batches(arange(7), arange(7), 2);
  const auto loader = augmented_loader(1);
  Checkpoint checkpoint;
  checkpoint.add("batches", batches).add("loader", loader);
  // Each is left in the midst of a pass, which a failed load must not make it resume.
  *++batches.begin();
  *++loader->begin();
  const nn::StateDict good = checkpoint.state_dict();
  ASSERT_TRUE(good.contains("batches.order") && good["loader.is_in_pass"].item<bool>());
  for (const std::string& key : good.keys()) {
    nn::StateDict bad = good;
    bad[key] = full_like(good[key], -1, kInt64);
    EXPECT_ERROR(checkpoint.load_state_dict(bad), "nothing was loaded") << key;
  }
  EXPECT_EQ(rest_of_pass(batches).numel(), 7);
  EXPECT_EQ(rest_of_pass(*loader).numel(), 7);

  const auto fewer = data::batches(arange(6), arange(6), 2);
  EXPECT_ERROR(fewer.load_state_dict(batches.state_dict()), "is 7, but the data has 6 rows");
}

TEST(DataPlace, NeedsASamplerThatCanSave) {
  struct Endless : data::samplers::Sampler<> {
    void reset(std::optional<size_t> /*size*/) override {}
    std::optional<std::vector<size_t>> next(size_t /*count*/) override { return {{0}}; }
  };
  EXPECT_ERROR(data::make_data_loader(Augmented(), Endless(), 1)->state_dict(), "override save()");

  struct Counts : data::BatchDataset<Counts, size_t, std::string> {
    size_t get_batch(std::string request) override { return request.size(); }
    std::optional<size_t> size() const override { return 1; }
  };
  struct TextSampler : data::samplers::Sampler<std::string> {
    void reset(std::optional<size_t> /*size*/) override {}
    std::optional<std::string> next(size_t /*count*/) override { return "word"; }
  };
  const auto loader = data::make_data_loader(Counts(), TextSampler(), 1);
  EXPECT_EQ(*loader->begin(), 4U);
  EXPECT_ERROR(loader->state_dict(), "derive from Sampler<>");
}

TEST(WorkerRandomness, RepeatsAfterASeedWithAnyNumberOfWorkers) {
  const auto two_epochs = [](uint64_t seed, size_t workers) {
    manual_seed(seed);
    const auto loader = augmented_loader<data::samplers::SequentialSampler>(workers);
    const Tensor first = rest_of_pass(*loader);
    return cat({first, rest_of_pass(*loader), rand({1})}).remainder(1);
  };
  const Tensor expected = two_epochs(1, 1);
  EXPECT_SAME_BITS(two_epochs(1, 4), expected);
  const Tensor all = std::get<0>(cat({expected, two_epochs(2, 4)}).sort());
  EXPECT_TRUE(all.slice(0, 1).gt(all.slice(0, 0, -1)).all().item<bool>());
}

TEST(WorkerRandomness, WithoutWorkersADatasetDrawsAsInLibtorch) {
  manual_seed(0);
  const Tensor expected = rand({7}) + arange(7.0);
  manual_seed(0);
  EXPECT_SAME_BITS(rest_of_pass(*augmented_loader<data::samplers::SequentialSampler>(0)), expected);
}

TEST(WorkerRandomness, DiffersBetweenLoadersThatStartTogether) {
  const auto one = augmented_loader<data::samplers::SequentialSampler>(1);
  const auto other = augmented_loader<data::samplers::SequentialSampler>(1);
  const auto first = one->begin(), second = other->begin();
  EXPECT_FALSE(first->data.equal(second->data));
}

}  // namespace
}  // namespace spoolgrad
