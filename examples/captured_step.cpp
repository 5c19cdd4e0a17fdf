// Trains two copies of a small network, one plainly and one through capture_static(), and times
// both.

#include <spoolgrad/spoolgrad.h>

#include <chrono>
#include <cstdio>
#include <iostream>

#include "common/training.h"

using namespace spoolgrad;

namespace {

/// Returns a training step of a new network, which it owns.
auto make_step(const examples::Flags& flags) {
  manual_seed(flags.seed);
  const nn::Sequential model{nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 2)};
  model->to(flags.device);
  return [model, optimizer = optim::Adam(model->parameters())](const Tensor& x,
                                                               const Tensor& y) mutable {
    optimizer.zero_grad();
    Tensor loss = nn::functional::cross_entropy(model(x), y);
    loss.backward();
    optimizer.step();
    return loss;
  };
}

/// Prints the time of a step, and returns the last loss.
template <class Step>
float time_steps(const char* name, Step& step, const data::Example<>& batch, int count) {
  // The first calls trace the plan and check it. Reading the loss waits for a GPU.
  for (int i = 0; i < 5; ++i) step(batch.data, batch.target).cpu();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 1; i < count; ++i) step(batch.data, batch.target);
  const Tensor loss = step(batch.data, batch.target).cpu();
  const std::chrono::duration<double, std::micro> elapsed =
      std::chrono::steady_clock::now() - start;
  std::printf("%-8s %8.2f us a step, last loss %.9g\n", name, elapsed.count() / count,
              loss.item<double>());
  return loss.item<float>();
}

void compare(const examples::Flags& flags) {
  const auto [points, labels] = data::make_moons(32);
  const data::Example<> batch{points.to(flags.device), labels.to(flags.device)};
  const int count = flags.quick ? 20 : 20000;

  auto plain = make_step(flags);
  auto captured = capture_static(make_step(flags));
  const float plain_loss = time_steps("plain", plain, batch, count);
  const float captured_loss = time_steps("captured", captured, batch, count);
  std::cout << '\n'
            << captured << '\n'
            << captured.replays() << " replays gave "
            << (plain_loss == captured_loss ? "the same loss" : "ANOTHER LOSS") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Times a training step with and without capture_static.",
                       {.epochs = 0, .logs = false}, compare);
}
