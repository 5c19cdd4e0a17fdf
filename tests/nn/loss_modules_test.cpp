#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <limits>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
namespace F = nn::functional;

constexpr double kInf = std::numeric_limits<double>::infinity();

Tensor leaf_of(const std::vector<double>& values) {
  return tensor(values, kFloat64).requires_grad_();
}

TEST(Losses, WarnWhenShapesDiffer) {
  const test::Warnings warnings;
  EXPECT_CLOSE(F::mse_loss(ones({3}), zeros({3})), ones({}));
  EXPECT_CLOSE(nn::MSELoss(kSum)(ones({3, 1}), zeros({3})), full({}, 9.0));
  EXPECT_THAT(warnings.messages,
              ElementsAre(AllOf(HasSubstr("mse_loss: the input [3, 1] and the target [3]"),
                                HasSubstr("broadcast to [3, 3]"))));
}

TEST(Losses, SayWhatIsWrong) {
  const Tensor half = full({2}, 0.5);
  EXPECT_ERROR(F::binary_cross_entropy(tensor({0.5, 1.5}), half), "input", "1.5", "with_logits");
  EXPECT_ERROR(F::binary_cross_entropy(half, tensor({0.0, -2.0})), "target", "-2");
  EXPECT_ERROR(F::binary_cross_entropy_with_logits(ones({2, 1}), half), "[2, 1]", "[2]");
  EXPECT_ERROR(binary_cross_entropy(half, half, ones({2, 2})), "weight [2, 2]", "[2]");
  EXPECT_ERROR(mse_loss(half, half, 3), "mse_loss", "reduction 3");
  EXPECT_ERROR(F::smooth_l1_loss(half, half, nn::SmoothL1LossOptions().beta(1), 2), "not both");
}

TEST(Losses, AreExactForLogitsOfAnySize) {
  const Tensor logits = leaf_of({kInf, -kInf, kInf, -200, 50, -50});
  const Tensor losses = binary_cross_entropy_with_logits(
      logits, leaf_of({1, 0, 0, 1, 1, 0}).detach(), {}, {}, Reduction::None);
  const double tiny = std::exp(-50);
  EXPECT_TRUE(allclose(losses, leaf_of({0, 0, kInf, 200, tiny, tiny}), 1e-14, 0));
  losses.sum().backward();
  EXPECT_TRUE(allclose(logits.grad(), leaf_of({0, 0, 1, -1, -tiny, tiny}), 1e-14, 0));
}

TEST(Losses, DifferentiateTheirWeights) {
  const auto loss = [](const std::vector<Tensor>& all) {
    return std::vector{binary_cross_entropy_with_logits(all[0], all[1], all[2], all[3])};
  };
  const std::vector inputs = {leaf_of({0, -2}), leaf_of({0.25, 1}), leaf_of({2, 3}), leaf_of({1})};
  EXPECT_TRUE(autograd::gradcheck(loss, inputs));
  EXPECT_TRUE(autograd::gradgradcheck(loss, inputs));
}

TEST(Losses, IgnoreOutcomesThatTheTargetRulesOut) {
  for (const bool log_target : {false, true}) {
    const Tensor input = leaf_of({-kInf, -1, -2});
    const Tensor target = log_target ? leaf_of({-kInf, -kInf, 0}) : leaf_of({0, 0, 1});
    const Tensor loss = kl_div(input, target, Reduction::Sum, log_target);
    loss.backward();
    EXPECT_EQ(loss.item<double>(), 2);
    EXPECT_THAT(input.grad().to_vector<double>(), ElementsAre(0, 0, -1));
    EXPECT_THAT(target.grad().to_vector<double>(), ElementsAre(0, 0, 3));
    EXPECT_TRUE(kl_div(input * 0, target, Reduction::Sum, log_target).isnan().item<bool>());
  }
}

TEST(Losses, ReduceHalfPrecisionInFloat32) {
  const Tensor errors = tensor({300.0, 0.0, 0.0, 0.0}).to(kFloat16);
  EXPECT_SAME_BITS(mse_loss(errors, zeros_like(errors)), full({}, 22500.0).to(kFloat16));
}

TEST(LossModules, KeepTheirWeightsAsBuffers) {
  const Tensor given = tensor({1.0, 3.0});
  const nn::BCEWithLogitsLoss loss(nn::BCEWithLogitsLossOptions().pos_weight(given));
  EXPECT_THAT(loss->state_dict().keys(), ElementsAre("pos_weight"));
  EXPECT_EQ(str(loss), "BCEWithLogitsLoss()");

  const auto copy = std::dynamic_pointer_cast<nn::BCEWithLogitsLossImpl>(loss->clone());
  copy->load_state_dict({{"pos_weight", zeros({2})}});
  loss->to(kFloat64);
  EXPECT_CLOSE(given, tensor({1.0F, 3.0F}));
  EXPECT_EQ(loss->pos_weight.dtype(), kFloat64);
  EXPECT_CLOSE(loss(zeros({2}), ones({2})), full({}, 2 * std::log(2)));
  EXPECT_CLOSE(copy->forward(zeros({2}), ones({2})), zeros({}));
}

}  // namespace
}  // namespace spoolgrad
