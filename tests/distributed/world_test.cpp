// Every rank runs every test. They hold for any number of ranks from 2.

#include <mpi.h>
#include <spoolgrad/distributed/world.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <cstdlib>
#include <thread>

#include "distributed/src/bucket.h"
#include "distributed/src/cores.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

using distributed::World;

/// Here MPI is the host program's. The example and failing_rank.cpp leave it to run().
class HostsMpi : public ::testing::Environment {
  void SetUp() override {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  }
  void TearDown() override { MPI_Finalize(); }
};
[[maybe_unused]] const auto* const kHostsMpi = ::testing::AddGlobalTestEnvironment(new HostsMpi);

/// Where there is a GPU, odd ranks use it.
Device device_of(const World& world) {
  return cuda::is_available() && world.rank() % 2 == 1 ? Device(kCUDA, 0) : Device(kCPU);
}

/// 1 + 2 + ... for as many terms as there are ranks.
double triangle(const World& world) { return world.size() * (world.size() + 1) / 2.0; }

Tensor with_gradient(const Tensor& gradient) {
  Tensor parameter = zeros(gradient.sizes(), gradient.options()).requires_grad_();
  parameter.mutable_grad() = gradient;
  return parameter;
}

nn::Sequential seeded_model(uint64_t seed, Device device) {
  manual_seed(seed);
  nn::Sequential model{nn::Linear(3, 5), nn::Tanh(), nn::Linear(5, 2)};
  model->to(device, kFloat64);
  return model;
}

#define WORLD_TEST(name)                               \
  void check##name(const World& world);                \
  TEST(World, name) { distributed::run(check##name); } \
  void check##name(const World& world)

WORLD_TEST(LeavesTheHostsMessagesAlone) {
  int size = 0, rank = 0, received = -1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  EXPECT_GE(size, 2);
  EXPECT_EQ(world.size(), size);
  EXPECT_EQ(world.rank(), rank);
  EXPECT_EQ(world.local_rank(), rank);

  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  world.barrier();
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, (rank + size - 1) % size);
}

WORLD_TEST(ShardsHoldEachRowOnce) {
  for (int64_t rows = 0; rows < 9; ++rows) {
    const Tensor uses = zeros({rows, 2}, kInt32);
    const Tensor mine = world.shard(uses).fill_(1);
    EXPECT_SAME_BITS(world.sum(uses), ones({rows, 2}, kInt64));
    EXPECT_LT(std::abs(mine.size(0) * world.size() - rows), world.size());
  }
}

WORLD_TEST(BroadcastsParametersAndBuffers) {
  const auto make = [](int rank) {
    manual_seed(rank);
    nn::Sequential model{nn::Linear(3, 4), nn::BatchNorm1d(4)};
    for (int i = 0; i <= rank; ++i) model(randn({5, 3}));
    model->register_buffer("mask", rand({9}) < 0.5, /*persistent=*/false);
    model->register_buffer("strided", randn({3, 2}).to(kBFloat16).t());
    model->register_buffer("nothing", zeros({0, 2}));
    model->register_parameter("tied", model->parameters()[0]);
    return model;
  };
  const int root = world.size() - 1;
  const nn::Sequential model = make(world.rank()), expected = make(root);
  model->to(device_of(world));
  world.broadcast(model, root);
  for (const auto& item : expected->named_parameters()) {
    const Tensor parameter = model->named_parameters()[item.key()];
    EXPECT_SAME_BITS(parameter.cpu(), item.value()) << item.key();
    EXPECT_TRUE(parameter.is_leaf() && parameter.requires_grad());
  }
  for (const auto& item : expected->named_buffers()) {
    EXPECT_SAME_BITS(model->named_buffers()[item.key()].cpu(), item.value()) << item.key();
  }
}

WORLD_TEST(SumsEachDtype) {
  for (const ScalarType dtype : {kUInt8, kInt64, kFloat16, kBFloat16, kFloat32, kComplexDouble}) {
    const Tensor mine = full({2, 3}, world.rank() + 1).to(device_of(world), dtype).t();
    const Tensor total = world.sum(mine);
    EXPECT_EQ(total.device(), mine.device());
    EXPECT_CLOSE(total.cpu(), full({3, 2}, triangle(world)).to(dtype == kUInt8 ? kInt64 : dtype));
    EXPECT_CLOSE(mine.cpu(), full({3, 2}, world.rank() + 1).to(dtype));
  }
  constexpr int64_t kBeyondDoubles = (int64_t{1} << 53) + 1;
  EXPECT_EQ(world.sum(tensor(kBeyondDoubles)).item<int64_t>(), kBeyondDoubles * world.size());
  EXPECT_EQ(world.sum(tensor(true)).item<int64_t>(), world.size());
  EXPECT_CLOSE(world.sum(ones({1}).expand({4})), ones({4}) * world.size());
  EXPECT_FALSE(world.sum(ones({1}, requires_grad()) * 2).requires_grad());
}

WORLD_TEST(SendsATensorThatNeedsSeveralMessages) {
  const Tensor counting = arange((int64_t{2} << 20) + 3);
  const Tensor mine = counting + world.rank();
  world.broadcast(mine);
  EXPECT_TRUE(world.sum(mine).equal(counting * world.size()));
}

WORLD_TEST(AMeanLeavesOutRanksOfNoWeight) {
  const double value = world.rank() == 0 ? std::nan("") : 1.0 / world.rank();
  const double others = world.size() - 1;
  EXPECT_CLOSE(world.mean(tensor(value, kFloat64), world.rank()),
               tensor(others / (triangle(world) - world.size()), kFloat64));
}

WORLD_TEST(TrainsAsOneProcessDoes) {
  const Device device = device_of(world);
  for (const bool captures : {false, true}) {
    nn::Sequential alone = seeded_model(0, kCPU), model = seeded_model(world.rank(), device);
    world.broadcast(model);
    optim::SGD alone_optimizer(alone->parameters(), 0.1), optimizer(model->parameters(), 0.1);
    const auto find_gradients = [&](const Tensor& x, const Tensor& y) {
      optimizer.zero_grad();
      mse_loss(model(x), y).backward();
    };
    const auto captured = capture_static(find_gradients);

    manual_seed(7);
    for (int step = 0; step < 24; ++step) {
      // Uneven shards, and then too few rows for all ranks.
      const int64_t rows = step % 8 < 6 ? 7 : 1;
      const Tensor all_x = randn({rows, 3}, kFloat64), all_y = randn({rows, 2}, kFloat64);
      alone_optimizer.zero_grad();
      mse_loss(alone(all_x), all_y).backward();
      alone_optimizer.step();

      const Tensor x = world.shard(all_x).to(device), y = world.shard(all_y).to(device);
      captures ? captured(x, y) : find_gradients(x, y);
      world.average_gradients(model->parameters(), x.size(0), /*bucket_bytes=*/1 + 10 * step);
      optimizer.step();
    }
    EXPECT_EQ(captured.replays() > 0, captures);
    const Tensor mine = nn::utils::parameters_to_vector(model->parameters()).detach().cpu();
    EXPECT_TRUE(allclose(mine, nn::utils::parameters_to_vector(alone->parameters()), 0, 1e-12));
    const Tensor first = mine.clone();
    world.broadcast(first);
    EXPECT_SAME_BITS(mine, first);
  }
}

WORLD_TEST(AveragesMixedDtypesDevicesAndTiedWeights) {
  const double mine = world.rank() + 1, mean = triangle(world) / world.size();
  const std::vector<Tensor> units = {ones({3}),
                                     ones({2, 2}, kFloat64),
                                     complex(ones({2}), -ones({2})),
                                     ones({}),
                                     ones({0}),
                                     full({2}, 8192, kFloat16),
                                     ones({2}, kBFloat16)};
  std::vector<Tensor> parameters;
  for (const Tensor& unit : units) {
    const Device device = parameters.size() % 2 == 0 ? device_of(world) : kCPU;
    parameters.push_back(with_gradient((unit * mine).to(device)));
  }
  parameters.push_back(parameters.front());
  const Tensor held = parameters.front().grad();
  world.average_gradients(parameters, 1000);
  for (size_t i = 0; i < units.size(); ++i) {
    EXPECT_EQ(parameters[i].grad().device(), parameters[i].device());
    EXPECT_CLOSE(parameters[i].grad().cpu(), units[i] * mean) << i;
  }
  EXPECT_TRUE(held.is_same(parameters.front().grad()));
}

WORLD_TEST(AMissingGradientCountsAsZero) {
  const auto options = TensorOptions(device_of(world)).requires_grad(true);
  const Tensor on_last = ones({2}, options), on_first = ones({2}, options);
  const Tensor unused = ones({2}, options), frozen = ones({2});
  if (world.rank() == world.size() - 1) on_last.sum().backward();
  if (world.rank() == 0) on_first.sum().backward();
  const int weight = world.rank() == 0 ? 0 : 1;
  world.average_gradients({unused, on_first, frozen, on_last}, weight);
  EXPECT_CLOSE(on_last.grad().cpu(), ones({2}) / (world.size() - 1));
  EXPECT_FALSE(on_first.grad().defined() || unused.grad().defined() || frozen.grad().defined());
}

WORLD_TEST(SeparatesGradientsThatShareElements) {
  const bool is_first = world.rank() == 0;
  const Tensor a = with_gradient(ones({2}));
  const Tensor b = with_gradient(is_first ? a.grad() : zeros({2}));
  const Tensor c = with_gradient(is_first ? zeros({1}).expand({2}) : tensor({0.0, 1.0}));
  world.average_gradients({a, b, c}, 1);
  EXPECT_CLOSE(a.grad(), ones({2}));
  EXPECT_CLOSE(b.grad(), ones({2}) / world.size());
  EXPECT_CLOSE(c.grad(), tensor({0.0, 1 - 1.0 / world.size()}));
}

WORLD_TEST(RanksThatDifferAllGetAnError) {
  const bool is_odd_one = world.rank() == 1;
  const nn::Linear layer(2, is_odd_one ? 4 : 3);
  EXPECT_ERROR(world.broadcast(layer), "broadcast: rank 0 has weight as float32 [3, 2], ",
               "but rank 1 has weight as float32 [4, 2];");
  EXPECT_ERROR(world.sum(ones({2}, is_odd_one ? kInt32 : kFloat32)), "float32 [2]", "int32 [2]");
  EXPECT_ERROR(world.broadcast(ones({1}), is_odd_one ? 1 : 0), "the root 0", "the root 1");
  EXPECT_ERROR(is_odd_one ? world.barrier() : world.broadcast(ones({1})),
               "rank 0 has reached broadcast", "rank 1 has reached barrier");

  const Tensor a = with_gradient(full({2}, 1.0 * world.rank())), b = with_gradient(ones({2}));
  const auto average = [&](const std::vector<Tensor>& odd) {
    world.average_gradients(is_odd_one ? odd : std::vector{a, b}, 1);
  };
  EXPECT_ERROR(average({a}), "rank 0 has parameter 1 as float32 [2]");
  EXPECT_ERROR(average({a, a}), "rank 1 has parameter 1 tied to parameter 0");
  EXPECT_ERROR(average({a, ones({2})}), "rank 1 has parameter 1 frozen");
  EXPECT_ERROR(world.average_gradients(a, 1, is_odd_one ? 8 : 4), "buckets of 8 bytes");
  EXPECT_CLOSE(a.grad(), full({2}, 1.0 * world.rank()));
}

WORLD_TEST(RefusesBadInput) {
  const Tensor a = with_gradient(ones({2}));
  EXPECT_ERROR(world.shard(tensor(1)), "shard", "no rows");
  EXPECT_ERROR(world.broadcast(a, world.size()), "the root is");
  EXPECT_ERROR(world.broadcast({a, Tensor()}), "tensor 1 is undefined");
  EXPECT_ERROR(world.sum(Tensor()), "sum", "undefined");
  EXPECT_ERROR(world.mean(tensor(1), 1), "int64", "floating");
  EXPECT_ERROR(world.mean(a, std::nan("")), "the weight is nan");
  EXPECT_ERROR(world.average_gradients(a, -1), "the weight is -1");
  EXPECT_ERROR(world.average_gradients(a, 0), "add up to 0");
  EXPECT_ERROR(world.average_gradients(a, 1, 0), "0 bytes");
  EXPECT_CLOSE(a.grad(), ones({2}));
  a.mutable_grad() = ones({3});
  EXPECT_ERROR(world.average_gradients(a, 1), "its gradient is float32 [3]");
  a.mutable_grad() = ones({2}, requires_grad());
  EXPECT_ERROR(world.average_gradients(a, 1), "create_graph");
  EXPECT_ERROR(distributed::run(nullptr), "empty");
  std::thread([&] { EXPECT_ERROR(world.barrier(), "only the thread"); }).join();
}

WORLD_TEST(NoReplayCanSkipACall) {
  const Tensor a = with_gradient(ones({2}));
  const auto averages = capture_static([&](const Tensor& /*x*/) { world.average_gradients(a, 1); });
  const auto waits = capture_static([&](const Tensor& /*x*/) { world.barrier(); });
  for (int call = 0; call < 3; ++call) {
    EXPECT_ERROR(averages(ones({1})), "average_gradients: under capture_static");
    EXPECT_ERROR(waits(ones({1})), "barrier: under capture_static");
  }
}

TEST(Run, IsRefusedOnAThreadThatMayNotCallMpi) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level > MPI_THREAD_FUNNELED) GTEST_SKIP() << "this MPI grants more than it was asked for";
  std::thread([] {
    EXPECT_ERROR(distributed::run([](World& /*world*/) {}), "MPI_THREAD_SERIALIZED");
  }).join();
}

TEST(Cores, AreDividedAmongTheRanksThatMayUseThem) {
  using detail::mpi::fair_threads;
  EXPECT_EQ(fair_threads(std::vector(6, 1), std::vector(6, 3)), 2);
  EXPECT_EQ(fair_threads(std::vector(7, 1), std::vector(7, 2)), 3);
  EXPECT_EQ(fair_threads({1, 1}, {5, 5}), 1);
  // Three ranks on two sockets.
  EXPECT_EQ(fair_threads({1, 1, 1, 1, 0, 0, 0, 0}, {2, 2, 2, 2, 1, 1, 1, 1}), 2);
  EXPECT_EQ(fair_threads({0, 0, 0, 0, 1, 1, 1, 1}, {2, 2, 2, 2, 1, 1, 1, 1}), 4);
}

TEST(Buckets, HoldOneDtypeUpToTheirSize) {
  const std::vector<Tensor> tensors = {ones({2}), ones({1}, kFloat64), ones({2}), ones({1}),
                                       ones({9}), ones({1}, kFloat64), ones({3})};
  std::vector<int64_t> counts;
  for (const auto& bucket : detail::mpi::fill_buckets(tensors, 16)) counts.push_back(bucket.numel);
  EXPECT_EQ(counts, (std::vector<int64_t>{4, 2, 1, 9, 3}));
}

}  // namespace
}  // namespace spoolgrad::test
