// Trains one network in several processes, each of which works on its part of every batch:
//
//     mpirun --bind-to none -np 2 data_parallel
//
// Any number of them gives the same loss, to rounding.

#include <spoolgrad/distributed/world.h>
#include <spoolgrad/spoolgrad.h>

#include <cstdio>

#include "common/curve.h"
#include "common/training.h"

using namespace spoolgrad;

namespace {

int64_t batch_size = 128;

/// With a plain "cuda", the ranks on a machine take its GPUs in turn.
Device device_of(const distributed::World& world, Device wanted) {
  if (wanted.is_cpu() || wanted.has_index()) return wanted;
  return {kCUDA, world.local_rank() % static_cast<int>(cuda::device_count())};
}

void train_on(const distributed::World& world, const examples::Flags& flags) {
  const bool reports = world.rank() == 0;
  const Device device = device_of(world, flags.device);

  // All ranks see the same batches. Their order has a generator to itself, so that nothing else
  // that a rank draws can change it.
  const auto [points, labels] = data::make_moons(4000, /*noise=*/0.2);
  const auto batches = data::batches(points.to(device), labels.to(device), batch_size,
                                     data::BatchesOptions().generator(make_generator(flags.seed)));

  // From here on each rank draws numbers of its own, as dropout would need.
  manual_seed(flags.seed + world.rank());
  nn::Sequential model{nn::Linear(2, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(),
                       nn::Linear(32, 2)};
  model->to(device);
  world.broadcast(model);
  const std::vector<Tensor> parameters = model->parameters();
  optim::SGD optimizer(parameters, optim::SGDOptions(0.05).momentum(0.9));

  const auto find_gradients = capture_static([&](const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    Tensor loss = nn::functional::cross_entropy(model(x), y);
    loss.backward();
    return loss;
  });

  if (reports) std::printf("ranks: %d\n", world.size());
  examples::Curve curve(reports ? flags.log_dir : "");
  for (int epoch = 1; epoch <= flags.epochs; ++epoch) {
    double mean_loss = 0;
    for (auto [all_x, all_y] : batches) {
      const Tensor x = world.shard(all_x), y = world.shard(all_y);
      const Tensor own_loss = find_gradients(x, y);
      world.average_gradients(parameters, x.size(0));
      optimizer.step();

      const auto loss = world.mean(own_loss, x.size(0)).item<double>();
      curve.add(loss);
      mean_loss += loss / static_cast<double>(batches.size());
    }
    if (reports) std::printf("epoch %d/%d  loss %.4f\n", epoch, flags.epochs, mean_loss);
  }

  const NoGradGuard no_grad;
  const Tensor x = world.shard(points).to(device), y = world.shard(labels).to(device);
  const Tensor loss = world.mean(nn::functional::cross_entropy(model(x), y), x.size(0));
  if (!reports) return;
  curve.finish();
  std::printf("final loss: %.6f\n", loss.item<double>());
}

void train(const examples::Flags& flags) {
  distributed::run([&](distributed::World& world) { train_on(world, flags); });
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Trains a network in all the processes that mpirun starts.",
                       {.epochs = 5}, train,
                       {{"--batch-size", "The rows of a step, over all ranks", &batch_size}});
}
