#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <type_traits>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

static_assert(std::is_default_constructible_v<nn::DropoutImpl>);
static_assert(!std::is_default_constructible_v<nn::SoftmaxImpl>);
static_assert(!std::is_default_constructible_v<nn::MaxPool2dImpl>);

TEST(StatelessModules, PrintTheirNameAndOptions) {
  EXPECT_EQ(str(nn::Mish()), "Mish()");
  EXPECT_EQ(str(nn::ReLU6()), "ReLU6()");
  EXPECT_EQ(str(nn::SELU(true)), "SELU(inplace=true)");
  EXPECT_EQ(str(nn::ELU(nn::ELUOptions().inplace(true))), "ELU(alpha=1, inplace=true)");
  EXPECT_EQ(str(nn::Dropout2d(0.25)), "Dropout2d(p=0.25, inplace=false)");
  EXPECT_EQ(str(nn::ReflectionPad1d(2)), "ReflectionPad1d(padding=[2, 2])");
  EXPECT_EQ(str(nn::AdaptiveAvgPool1d(3)), "AdaptiveAvgPool1d(output_size=3)");
}

/// Monte Carlo dropout, which drops in evaluation too.
struct AlwaysDropping : nn::DropoutImpl {
  using DropoutImpl::DropoutImpl;
  Tensor forward(const Tensor& x) {
    train();
    return DropoutImpl::forward(x);
  }
};

TEST(StatelessModules, CanBeDerivedFrom) {
  nn::Sequential model{AlwaysDropping(1.0)};
  model->eval();
  EXPECT_SAME_BITS(model->forward(ones({3})), zeros({3}));
  EXPECT_THAT(model[0]->name(), testing::EndsWith("AlwaysDropping"));
  EXPECT_EQ(str(*model[0]), "Dropout(p=1, inplace=false)");
  EXPECT_ERROR(AlwaysDropping(2.0), "Dropout: the probability is 2");
}

}  // namespace
}  // namespace spoolgrad
