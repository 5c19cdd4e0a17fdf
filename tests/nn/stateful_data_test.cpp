#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::data::stateful_data_tests {
namespace {

using Indices = std::vector<size_t>;
using samplers::DistributedRandomSampler;
using samplers::DistributedSequentialSampler;
using ::testing::ElementsAre;

/// Gives the numbers below 10. It can be neither copied nor moved.
struct Reader : datasets::StatefulDataset<Reader, Indices> {
  std::optional<Indices> get_batch(size_t count) override {
    const std::lock_guard lock(mutex);
    Indices batch;
    while (batch.size() < count && next < 10) batch.push_back(next++);
    return batch.empty() ? std::nullopt : std::optional(batch);
  }
  std::optional<size_t> size() const override { return std::nullopt; }
  void reset() override { next = 0; }
  void save(serialize::OutputArchive& archive) const override {
    archive.write("next", IValue(next));
  }
  void load(serialize::InputArchive& archive) override {
    IValue value;
    archive.read("next", value);
    next = value.toInt();
  }

  std::mutex mutex;
  int64_t next = 0;
};

template <class Saved, class Loaded>
void copy_place(const Saved& from, Loaded& to) {
  serialize::OutputArchive out;
  out << from;
  serialize::InputArchive in(out.tensors());
  in >> to;
}

TEST(StatefulDataset, IsResetAndReadToItsEndByAnyNumberOfWorkers) {
  const transforms::BatchLambda<Indices, size_t> total(
      [](const Indices& batch) { return std::accumulate(batch.begin(), batch.end(), size_t{0}); });
  for (const size_t workers : {0, 1, 4}) {
    auto shared = datasets::make_shared_dataset<Reader>();
    const auto loader = make_data_loader(shared.map(total), DataLoaderOptions(3).workers(workers));
    EXPECT_TRUE(loader->begin() != loader->end());
    for (int pass = 0; pass < 20; ++pass) {
      Indices totals;
      for (const size_t each : *loader) totals.push_back(each);
      if (workers > 1) std::ranges::sort(totals, {}, [](size_t x) { return x == 9 ? 99 : x; });
      EXPECT_THAT(totals, ElementsAre(3, 12, 21, 9));
    }
    Reader other;
    copy_place(*shared, other);
    EXPECT_EQ(other.next, 10);
    loader->join();
    if (workers > 0) {
      EXPECT_ERROR(loader->begin(), "join()");
    }
    EXPECT_ERROR(make_data_loader(shared, DataLoaderOptions().drop_last(true)), "drop_last");
  }
}

TEST(StatefulDataset, IsNotOneThatTakesIndices) {
  using Maybe = std::optional<size_t>;
  struct Odd : datasets::BatchDataset<Odd, Maybe> {
    Maybe get_batch(ArrayRef<size_t> at) override {
      return at[0] % 2 == 1 ? Maybe(at[0]) : Maybe();
    }
    std::optional<size_t> size() const override { return 4; }
  };
  const transforms::BatchLambda<Maybe, size_t> or_nine([](Maybe x) { return x.value_or(9); });
  const auto plain = make_data_loader<samplers::SequentialSampler>(Odd());
  const auto mapped = make_data_loader<samplers::SequentialSampler>(Odd().map(or_nine));
  EXPECT_THAT(std::vector(plain->begin(), plain->end()), ElementsAre(Maybe(), 1, Maybe(), 3));
  EXPECT_THAT(std::vector(mapped->begin(), mapped->end()), ElementsAre(9, 1, 9, 3));
}

/// Each batch says which copy it comes from; 0 is the original.
struct Copied : datasets::BatchDataset<Copied, int> {
  Copied() = default;
  Copied(const Copied& other) : copies(other.copies), number(++*copies) {}
  Copied(Copied&&) = default;
  int get_batch(ArrayRef<size_t> /*indices*/) override { return number; }
  std::optional<size_t> size() const override { return 20; }

  std::shared_ptr<int> copies = std::make_shared<int>(0);
  int number = 0;
};

TEST(LoaderWorkers, EachGetsACopyAndNoneTheOriginal) {
  for (const int workers : {0, 1, 3}) {
    Copied dataset;
    const std::shared_ptr<int> copies = dataset.copies;
    const auto loader = make_data_loader(std::move(dataset), DataLoaderOptions().workers(workers));
    EXPECT_EQ(*copies, workers);
    for (const int number : *loader) EXPECT_EQ(number == 0, workers == 0);
  }
}

struct Sizes : datasets::StreamDataset<Sizes, size_t> {
  size_t get_batch(size_t count) override { return count; }
  std::optional<size_t> size() const override { return std::nullopt; }
};

TEST(StreamSampler, AsksForCounts) {
  for (const bool drop_last : {false, true}) {
    const auto loader = make_data_loader(Sizes(), samplers::StreamSampler(10),
                                         DataLoaderOptions(4).drop_last(drop_last).workers(2));
    Indices sizes;
    for (const size_t size : *loader) sizes.push_back(size);
    EXPECT_EQ(sizes, drop_last ? (Indices{4, 4}) : (Indices{4, 4, 2}));
  }
  samplers::StreamSampler first(10), second(10);
  first.next(7);
  copy_place(first, second);
  EXPECT_EQ(second.next(7)->size(), 3U);
  EXPECT_FALSE(second.next(1));
}

TEST(DistributedSamplers, GiveLibtorchsShares) {
  const auto shares = [](auto make, bool duplicates) {
    std::vector<Indices> all;
    for (size_t rank = 0; rank < 3; ++rank) {
      decltype(make) sampler(10, 3, rank, duplicates);
      sampler.set_epoch(2);
      sampler.reset();
      EXPECT_EQ(sampler.index(), rank * (duplicates ? 4 : 3));
      all.push_back(*sampler.next(SIZE_MAX));
      EXPECT_FALSE(sampler.next(1));
    }
    return all;
  };
  using Shares = std::vector<Indices>;
  const DistributedSequentialSampler in_order(0);
  EXPECT_EQ(shares(in_order, true), (Shares{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 0, 1}}));
  EXPECT_EQ(shares(in_order, false), (Shares{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}}));
#ifdef __GLIBCXX__  // The order is that of the standard library's shuffle.
  const DistributedRandomSampler shuffled(0);
  EXPECT_EQ(shares(shuffled, true), (Shares{{5, 0, 3, 1}, {8, 1, 6, 2}, {7, 9, 0, 4}}));
  EXPECT_EQ(shares(shuffled, false), (Shares{{5, 6, 2}, {4, 8, 3}, {0, 7, 1}}));
#endif
  EXPECT_EQ(DistributedSequentialSampler(2, 7, 6).next(5), Indices{0});
  EXPECT_FALSE(DistributedRandomSampler(2, 7, 6, false).next(5));
  EXPECT_ERROR(DistributedRandomSampler(10, 2, 2), "rank", "2 and 2");
  EXPECT_ERROR(DistributedRandomSampler(10, SIZE_MAX / 8 + 1), str(SIZE_MAX / 8 + 1));
  EXPECT_ERROR(DistributedSequentialSampler(10, 0), "num_replicas");
}

struct Echo : datasets::BatchDataset<Echo, Indices> {
  Indices get_batch(ArrayRef<size_t> indices) override { return indices.vec(); }
  std::optional<size_t> size() const override { return 20; }
};

TEST(DistributedSamplers, ResumeInTheMidstOfAnEpoch) {
  const auto make = [] {
    return make_data_loader(Echo(), DistributedRandomSampler(20, 2, 1),
                            DataLoaderOptions(2).workers(1));
  };
  const auto first = make(), second = make();
  first->sampler().set_epoch(5);
  std::vector<Indices> whole, rest;
  for (const Indices& batch : *first) {
    whole.push_back(batch);
    if (whole.size() == 1) second->load_state_dict(first->state_dict());
  }
  for (const Indices& batch : *second) rest.push_back(batch);
  EXPECT_EQ(rest, std::vector(whole.begin() + 1, whole.end()));
  EXPECT_EQ(second->sampler().epoch(), 5U);

  DistributedSequentialSampler half(20, 2, 0), other_half(20, 2, 1), quarter(20, 4, 0);
  half.next(9);
  copy_place(half, other_half);
  EXPECT_EQ(other_half.next(9), Indices{19});
  EXPECT_ERROR(copy_place(half, quarter), "'share' is 10");
}

}  // namespace
}  // namespace spoolgrad::data::stateful_data_tests
