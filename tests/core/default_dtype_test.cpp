#include <gtest/gtest.h>
#include <torch/torch.h>

#include "tests/support/expect.h"

namespace {

class DefaultDtype : public testing::Test {
  void TearDown() override { torch::set_default_dtype(torch::kFloat32); }
};

TEST_F(DefaultDtype, ReachesFactoriesAndPromotion) {
  torch::set_default_dtype(caffe2::TypeMeta::Make<double>());
  const torch::Tensor integers = torch::arange(3);
  const std::vector<torch::Tensor> all = {torch::ones({1}),
                                          torch::randn({1}),
                                          torch::eye(1),
                                          torch::full({1}, 0.5),
                                          torch::arange(0.5),
                                          torch::linspace(0, 1, 2),
                                          torch::tensor({1.0F}),
                                          torch::tensor({}),
                                          torch::scalar_tensor(1),
                                          integers / 3,
                                          integers * 0.1,
                                          integers.sqrt(),
                                          integers.logsumexp(0),
                                          torch::hardswish(integers),
                                          spoolgrad::causal_mask(2)};
  for (size_t i = 0; i < all.size(); ++i) EXPECT_EQ(all[i].dtype(), torch::kFloat64) << i;
  EXPECT_EQ(torch::tensor(0.1).item<double>(), 0.1);
  EXPECT_EQ((integers * std::complex<double>(0, 1)).dtype(), torch::kComplexDouble);
  EXPECT_EQ((torch::ones({1}, torch::kFloat32) * 0.1).dtype(), torch::kFloat32);
  EXPECT_EQ(torch::str(torch::ones({1})), "tensor([1.])");
}

TEST_F(DefaultDtype, ModulesTrainInIt) {
  namespace nn = torch::nn;
  for (const torch::ScalarType dtype : {torch::kFloat64, torch::kBFloat16}) {
    torch::set_default_dtype(dtype);
    nn::Sequential model(nn::Linear(2, 3), nn::BatchNorm1d(3), nn::PReLU(),
                         nn::LayerNorm(nn::LayerNormOptions({3})));
    torch::optim::Adam optimizer(model->parameters());
    model(torch::randn({4, 2})).square().sum().backward();
    optimizer.step();
    for (const torch::Tensor& parameter : model->parameters())
      EXPECT_EQ(parameter.grad().dtype(), dtype);
    EXPECT_EQ(model->buffers()[0].dtype(), torch::promoteTypes(dtype, torch::kFloat32));
  }
}

TEST_F(DefaultDtype, AChangeIsNotReplayedOver) {
  const auto step =
      spoolgrad::capture_static([](const torch::Tensor& x) { return x / 3; }, {.first_checks = 0});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(step(torch::arange(2)).dtype(), torch::kFloat32);
  EXPECT_GT(step.replays(), 0);
  torch::set_default_dtype(torch::kFloat64);
  EXPECT_EQ(step(torch::arange(2)).dtype(), torch::kFloat64);
}

TEST_F(DefaultDtype, MustBeFloating) {
  EXPECT_ERROR(torch::set_default_dtype(torch::kInt64), "set_default_dtype", "int64");
  EXPECT_EQ(torch::get_default_dtype(), torch::kFloat32);
}

}  // namespace
