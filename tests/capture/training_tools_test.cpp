#include <vector>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

using distributions::Categorical;
using distributions::Normal;

ON_EACH_DEVICE(CaptureTrainingTools);

TEST_P(CaptureTrainingTools, FollowsSamplesClippingAScheduleAndALoadedState) {
  constexpr int kCalls = 8;
  const auto train = [&](bool captured) {
    manual_seed(1);
    const Tensor weights = leaf({2, 3});
    optim::RMSprop optimizer(std::vector{weights}, optim::RMSpropOptions().momentum(0.5));
    optim::CosineAnnealingLR schedule(optimizer, kCalls);
    const auto plain = [&] {
      optimizer.zero_grad();
      const auto choice = Categorical::from_logits(Normal(weights, 0.5).rsample());
      (choice.log_prob(choice.sample()) + choice.entropy()).sum().backward();
      Tensor norm = nn::utils::clip_grad_norm_async_(weights, 0.25);
      optimizer.step();
      return norm;
    };
    auto replayed = planned(plain);

    const auto at_the_start = optimizer.state_dict();
    std::vector<Tensor> results;
    for (int i = 0; i < kCalls; ++i) {
      if (i == 5) optimizer.load_state_dict(at_the_start);
      results.push_back(captured ? replayed() : plain());
      schedule.step();
    }
    EXPECT_EQ(plan_uses(replayed), captured ? kCalls - 2 : 0);
    return cat({stack(results), weights.detach().flatten()}).cpu();
  };
  EXPECT_SAME_BITS(train(true), train(false));
}

}  // namespace
}  // namespace spoolgrad
