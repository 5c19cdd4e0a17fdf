#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <string>
#include <vector>

#include "core/src/launch.h"
#include "tests/support/expect.h"

namespace spoolgrad::nn {
namespace {

namespace F = functional;
using Names = std::vector<std::string>;

TEST(NormModules, HavePyTorchsNamesAndStartingValues) {
  const BatchNorm2d batch(3);
  EXPECT_EQ(batch->state_dict().keys(),
            Names({"weight", "bias", "running_mean", "running_var", "num_batches_tracked"}));
  EXPECT_SAME_BITS(cat({batch->weight, batch->running_var}), ones({6}));
  EXPECT_SAME_BITS(cat({batch->bias, batch->running_mean}), zeros({6}));
  EXPECT_SAME_BITS(batch->num_batches_tracked, zeros({}, kInt64));
  EXPECT_EQ(InstanceNorm2d(3)->state_dict().keys(), Names());
  EXPECT_EQ(GroupNorm(1, 3)->state_dict().keys(), Names({"weight", "bias"}));
  EXPECT_EQ(LayerNorm(LayerNormOptions({3}).bias(false))->state_dict().keys(), Names({"weight"}));
  EXPECT_EQ(LayerNorm(LayerNormOptions({3}).elementwise_affine(false))->state_dict().keys(),
            Names());
  EXPECT_EQ(RMSNorm(RMSNormOptions({3}))->state_dict().keys(), Names({"weight"}));
}

TEST(NormModules, PrintTheirOptions) {
  EXPECT_EQ(str(BatchNorm1d(BatchNormOptions(3).momentum(nullopt))),
            "BatchNorm1d(3, eps=1e-05, momentum=None, affine=true, track_running_stats=true)");
  EXPECT_EQ(str(InstanceNorm3d(2)),
            "InstanceNorm3d(2, eps=1e-05, momentum=0.1, affine=false, track_running_stats=false)");
  EXPECT_EQ(str(LayerNorm(LayerNormOptions({2, 3}))),
            "LayerNorm([2, 3], eps=1e-05, elementwise_affine=true)");
  EXPECT_EQ(str(RMSNorm(RMSNormOptions({4}))), "RMSNorm([4], eps=None, elementwise_affine=true)");
  EXPECT_EQ(str(GroupNorm(2, 4)), "GroupNorm(2, 4, eps=1e-05, affine=true)");
  EXPECT_EQ(str(Dropout2d(0.25)), "Dropout2d(p=0.25, inplace=false)");
  EXPECT_EQ(str(LeakyReLU(LeakyReLUOptions().inplace(true))),
            "LeakyReLU(negative_slope=0.01, inplace=true)");
}

TEST(NormModules, RefuseBadOptionsAndInputs) {
  EXPECT_ERROR(BatchNorm1d(-1), "BatchNorm1d", "-1");
  EXPECT_ERROR(GroupNorm(3, 4), "GroupNorm", "4 channels", "3 groups");
  EXPECT_ERROR(GroupNorm(0, 4), "GroupNorm", "0 groups");
  EXPECT_ERROR(LayerNorm(LayerNormOptions({2, -3})), "LayerNorm", "[2, -3]");
  EXPECT_ERROR(Dropout(1.5), "Dropout", "1.5");
  EXPECT_ERROR(InstanceNorm2d(3)(ones({2, 3})), "InstanceNorm2d", "3 or 4", "[2, 3]");
  EXPECT_ERROR(InstanceNorm2d(3)(ones({2, 4, 2, 2})), "4 channels", "num_features is 3");
  EXPECT_ERROR(InstanceNorm2d(3)(ones({2, 3, 1, 1})), "single element");
  EXPECT_ERROR(BatchNorm2d(3)(Tensor()), "BatchNorm2d", "undefined");
  EXPECT_ERROR(GroupNorm(2, 4)(ones({2, 6})), "GroupNorm", "[2, 6]");
}

TEST(BatchNorm, WithNoMomentumAveragesAllBatchesWithoutTheHost) {
  struct ForbidsHost : spoolgrad::detail::Observer {
    void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
      ADD_FAILURE() << operation;
    }
  };
  const BatchNorm1d norm(BatchNormOptions(2).momentum(nullopt));
  const Tensor batches = randn({3, 5, 2}) + 4;
  {
    const ForbidsHost watching;
    for (const Tensor& batch : batches.unbind()) norm(batch);
  }
  EXPECT_ERROR(norm(ones({1, 2})), "single element");
  EXPECT_EQ(norm->num_batches_tracked.item<int64_t>(), 3);
  EXPECT_CLOSE(norm->running_mean, batches.mean({0, 1}));
  EXPECT_CLOSE(norm->running_var, batches.var(1).mean(0));
}

TEST(BatchNorm, EvaluationChangesNothingAndOutlivesLaterTraining) {
  const BatchNorm1d norm(2);
  norm->eval();
  const Tensor y = norm(ones({1, 2}));
  EXPECT_EQ(norm->num_batches_tracked.item<int64_t>(), 0);
  norm->train();
  norm(randn({4, 2}) + 5);
  y.sum().backward();
  assert_close(norm->weight.grad(), full({2}, 0.999995));
}

TEST(BatchNorm, WithoutRunningStatisticsAlwaysMeasures) {
  const BatchNorm1d norm(BatchNormOptions(2).track_running_stats(false));
  const Tensor x = randn({4, 2});
  const Tensor in_training = norm(x);
  norm->eval();
  EXPECT_SAME_BITS(norm(x), in_training);
}

TEST(BatchNorm, ACloneKeepsStatisticsOfItsOwn) {
  const BatchNorm1d norm(2);
  norm(randn({4, 2}));
  const BatchNorm1d copy(std::dynamic_pointer_cast<BatchNorm1dImpl>(norm->clone()));
  EXPECT_SAME_BITS(copy->running_var, norm->running_var);
  copy(randn({4, 2}));
  EXPECT_EQ(copy->num_batches_tracked.item<int64_t>(), 2);
  EXPECT_EQ(norm->num_batches_tracked.item<int64_t>(), 1);
}

TEST(NormFunctions, PassOnEveryOption) {
  const Tensor x = randn({3, 4, 4});
  const Tensor w = randn({4});
  const Tensor b = randn({4});
  EXPECT_SAME_BITS(F::layer_norm(x, F::LayerNormFuncOptions({4}).weight(w).bias(b).eps(0.5)),
                   layer_norm(x, {4}, w, b, 0.5));
  EXPECT_SAME_BITS(F::rms_norm(x, F::RMSNormFuncOptions({4}).weight(w).eps(0.5)),
                   rms_norm(x, {4}, w, 0.5));
  const RMSNorm rms(RMSNormOptions({4}).eps(0.5));
  rms->weight.detach().copy_(w);
  EXPECT_SAME_BITS(rms(x), rms_norm(x, {4}, w, 0.5));
  EXPECT_SAME_BITS(F::group_norm(x, F::GroupNormFuncOptions(2).weight(w).bias(b).eps(0.5)),
                   group_norm(x, 2, w, b, 0.5));

  const Tensor mean = zeros({4});
  const Tensor variance = ones({4});
  const auto batch =
      F::BatchNormFuncOptions().weight(w).bias(b).training(true).momentum(1).eps(0.5);
  EXPECT_SAME_BITS(F::batch_norm(x, mean, variance, batch),
                   batch_norm(x, w, b, {}, {}, true, 0, 0.5, false));
  EXPECT_CLOSE(variance, x.var({0, 2}));
  auto instance = F::InstanceNormFuncOptions().running_mean(mean).running_var(variance);
  EXPECT_SAME_BITS(F::instance_norm(x, instance.weight(w).bias(b).momentum(1).eps(0.5)),
                   instance_norm(x, w, b, {}, {}, true, 0, 0.5, false));
  EXPECT_CLOSE(variance, x.var(2).mean(0));
  EXPECT_SAME_BITS(F::instance_norm(x, instance.use_input_stats(false)),
                   batch_norm(x, w, b, mean, variance, false, 0, 0.5, false));

  const Tensor out = empty({0});
  F::normalize(x, F::NormalizeFuncOptions().out(out));
  EXPECT_SAME_BITS(out, F::normalize(x));
}

TEST(ConditionalInstanceNorm2d, TakesItsConditionInEveryForm) {
  const ConditionalInstanceNorm2d norm(3, 2);
  const Tensor x = randn({4, 3, 5, 6});
  const Tensor condition = randn({4, 2});
  const Tensor y = norm(x, condition);
  EXPECT_CLOSE(norm(x, zeros({4, 2})), F::instance_norm(x));
  EXPECT_CLOSE(norm(x, condition.view({4, 2, 1, 1}).expand({4, 2, 5, 6})), y);
  EXPECT_CLOSE(norm(x[1], condition[1]), y[1]);
  EXPECT_CLOSE(norm(x, condition.narrow(0, 1, 1))[1], y[1]);
  EXPECT_EQ(norm->state_dict().keys(),
            Names({"scale.weight", "scale.bias", "shift.weight", "shift.bias"}));
  const ConditionalInstanceNorm2d copy(
      std::dynamic_pointer_cast<ConditionalInstanceNorm2dImpl>(norm->clone()));
  EXPECT_SAME_BITS(copy(x, condition), y);

  EXPECT_ERROR(norm(x, ones({4, 3})), "[4, 2] or [4, 2, 5, 6]", "[4, 3]");
  EXPECT_ERROR(norm(x, ones({4, 2, 2, 2})), "[4, 2, 2, 2]");
  EXPECT_ERROR(norm(x.narrow(0, 0, 1), condition), "[1, 2]", "[4, 2]");
  EXPECT_ERROR(norm(ones({4, 2, 5, 6}), condition), "[batch, 3, height, width]");
  EXPECT_ERROR(norm(x, Tensor()), "condition", "undefined");
  EXPECT_ERROR(ConditionalInstanceNorm2d(3, 0), "3 and 0");
}

TEST(DropoutModules, DropOnlyInTrainingAndInPlaceIfAsked) {
  manual_seed(1);
  const Dropout dropping(DropoutOptions(0.5).inplace(true));
  const Tensor x = ones({100});
  dropping->eval();
  EXPECT_SAME_BITS(dropping(x), ones({100}));
  dropping->train();
  EXPECT_TRUE(dropping(x).is_same(x));
  EXPECT_EQ(x.max().item<double>(), 2);

  const Tensor image = ones({20, 2, 2});
  EXPECT_TRUE(Dropout2d(DropoutOptions().inplace(true))(image).is_same(image));
  EXPECT_SAME_BITS(image.amax({1, 2}), image.amin({1, 2}));
  EXPECT_EQ(image.min().item<double>(), 0);
}

TEST(ActivationModules, WorkInPlaceIfAsked) {
  const Tensor x = tensor({-1.0F, 2.0F});
  LeakyReLU(LeakyReLUOptions().negative_slope(0.5).inplace(true))(x);
  EXPECT_SAME_BITS(x, tensor({-0.5F, 2.0F}));
  ELU(ELUOptions().inplace(true))(x);
  EXPECT_CLOSE(x, tensor({-0.39346934F, 2.0F}));
}

}  // namespace
}  // namespace spoolgrad::nn
