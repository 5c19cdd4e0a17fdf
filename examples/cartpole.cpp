// An agent learns to balance a pole on a cart, from no more than how long each try lasts.
//
// The method is the policy gradient (REINFORCE). A network gives the odds of pushing left or right.
// After a round of tries, each push becomes likelier if what followed it went better than in the
// other tries, and less likely if it went worse.

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <iterator>
#include <numbers>
#include <vector>

#include "common/epochs.h"
#include "common/export.h"
#include "common/training.h"

using namespace spoolgrad;
using distributions::Categorical;

namespace {

constexpr int64_t kLongestTry = 500;
constexpr int64_t kTriesPerRound = 32;
constexpr int kRoundsPerEpoch = 20;
constexpr double kDiscount = 0.99;

/// A pole hinged on a cart that is pushed along a track. Units are metres, kilograms and seconds.
struct CartPole {
  static constexpr float kGravity = 9.8F, kForce = 10, kTimeStep = 0.02F;
  static constexpr float kPoleMass = 0.1F, kTotalMass = 1.1F, kHalfPole = 0.5F;
  static constexpr float kTrackEnd = 2.4F, kLargestAngle = 12 * std::numbers::pi_v<float> / 180;

  bool is_up() const { return std::abs(position) < kTrackEnd && std::abs(angle) < kLargestAngle; }

  void push(bool to_the_right) {
    const float sine = std::sin(angle);
    const float cosine = std::cos(angle);
    const float force = to_the_right ? kForce : -kForce;
    const float thrust = (force + kPoleMass * kHalfPole * spin * spin * sine) / kTotalMass;
    const float torque = (kGravity * sine - cosine * thrust) /
                         (kHalfPole * (4.0F / 3 - kPoleMass * cosine * cosine / kTotalMass));
    position += kTimeStep * speed;
    speed += kTimeStep * (thrust - kPoleMass * kHalfPole * torque * cosine / kTotalMass);
    angle += kTimeStep * spin;
    spin += kTimeStep * torque;
  }

  /// What the agent sees, scaled to about -1 to 1.
  std::array<float, 4> observe() const {
    return {position / kTrackEnd, speed, angle / kLargestAngle, spin};
  }

  float position, speed, angle, spin;
};

/// Tries that ran side by side. Each tensor starts with the dimensions [time, try].
struct Round {
  double mean_length() const { return is_up.sum(0).mean().item<double>(); }

  Tensor observations;
  Tensor pushes;
  /// 1 while the pole stands, and 0 afterwards. This is the reward too.
  Tensor is_up;
};

/// Lets the policy push until all poles have fallen, or for `longest` steps. It draws its pushes
/// to learn, and takes the likelier one to show what it can do.
Round play(nn::Sequential& policy, Device device, int64_t tries, int64_t longest, bool explores) {
  std::vector<CartPole> carts;
  for (const Tensor& start : empty({tries, 4}).uniform_(-0.05, 0.05).unbind()) {
    const std::vector<float> state = start.to_vector<float>();
    carts.push_back({state[0], state[1], state[2], state[3]});
  }

  const NoGradGuard no_grad;
  std::vector<Tensor> observations, pushes;
  std::vector<float> is_up;
  for (int64_t time = 0; time < longest && std::ranges::any_of(carts, &CartPole::is_up); ++time) {
    std::vector<float> seen;
    for (const CartPole& cart : carts) std::ranges::copy(cart.observe(), std::back_inserter(seen));
    observations.push_back(tensor(seen, device).view({tries, 4}));

    const auto choice = Categorical::from_logits(policy(observations.back()));
    pushes.push_back(explores ? choice.sample() : choice.mode());
    const std::vector<int64_t> sides = pushes.back().to_vector<int64_t>();
    for (int64_t i = 0; i < tries; ++i) {
      is_up.push_back(carts[i].is_up() ? 1 : 0);
      if (carts[i].is_up()) carts[i].push(sides[i] == 1);
    }
  }
  return {stack(observations), stack(pushes), tensor(is_up).view({-1, tries})};
}

/// For each push, how much more reward followed it than followed in the other tries at that time.
Tensor advantages_of(const Round& round) {
  const Tensor returns = round.is_up.clone();
  for (int64_t time = returns.size(0) - 2; time >= 0; --time) {
    returns[time].add_(returns[time + 1], kDiscount);
  }
  const Tensor usual = returns.sum(1, true) / round.is_up.sum(1, true);
  const Tensor advantages = (returns - usual) * round.is_up;
  const Tensor spread = (advantages.square().sum() / round.is_up.sum()).sqrt();
  return advantages / (spread + 1);
}

void train(const examples::Flags& flags) {
  nn::Sequential policy{nn::Linear(4, 32), nn::Tanh(), nn::Linear(32, 2)};
  policy->to(flags.device);
  optim::Adam optimizer(policy->parameters(), 0.02);
  optim::CosineAnnealingLR schedule(optimizer, int64_t{flags.epochs} * kRoundsPerEpoch);
  const int64_t longest = flags.quick ? 100 : kLongestTry;

  Checkpoint state;
  state.add("policy", policy).add("optimizer", optimizer).add("schedule", schedule);
  for (examples::Progress& progress :
       examples::Epochs(flags, state, kRoundsPerEpoch, "steps upright")) {
    for (int i = 0; i < kRoundsPerEpoch; ++i) {
      const Round round = play(policy, flags.device, kTriesPerRound, longest, /*explores=*/true);
      const auto choices = Categorical::from_logits(policy(round.observations));
      const Tensor gain = choices.log_prob(round.pushes) * advantages_of(round).to(flags.device);

      optimizer.zero_grad();
      (-gain.sum() / round.is_up.sum().item()).backward();
      optimizer.step();
      schedule.step();
      progress.step(round.mean_length());
    }
  }

  // Pushing at random keeps the pole up for about 22 steps.
  const Round test = play(policy, flags.device, /*tries=*/100, longest, /*explores=*/false);
  std::printf("steps upright: %.1f of %d\n", test.mean_length(), static_cast<int>(longest));
  examples::export_model(flags.onnx, *policy, OnnxOptions().input_names({"observations"}),
                         test.observations[-1]);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, "Teaches an agent to balance a pole, by the policy gradient.",
                       {.epochs = 4, .resumable = true, .exports = true}, train);
}
