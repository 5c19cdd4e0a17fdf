#include "common/fit.h"

#include <spoolgrad/autograd/capture.h>
#include <spoolgrad/nn/optim/schedulers.h>

#include <cstdio>

#include "common/epochs.h"

namespace examples {

using namespace spoolgrad;

void fit(const Flags& flags, nn::Module& model, optim::Optimizer& optimizer,
         const data::Batches& batches, const LossOfBatch& loss_of) {
  optim::CosineAnnealingLR schedule(optimizer, flags.epochs * batches.size());
  const auto step = capture_static([&](const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    Tensor loss = loss_of(x, y);
    loss.backward();
    optimizer.step();
    return loss;
  });

  Checkpoint state;
  state.add("model", model).add("optimizer", optimizer).add("schedule", schedule);
  for (Progress& progress : Epochs(flags, state, batches.size())) {
    for (auto [x, y] : batches) {
      progress.step(step(x, y).item<double>());
      schedule.step();
    }
  }
  std::printf("replayed steps: %ld\n", static_cast<long>(step.replays()));
}

}  // namespace examples
