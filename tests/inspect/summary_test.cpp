#include "tests/inspect/helpers.h"

namespace spoolgrad::test {
namespace {

TEST(Summary, GivesShapesAndParameterCounts) {
  nn::Sequential model(nn::Conv2d(1, 4, 3), nn::ReLU(), nn::Flatten(), nn::Linear(144, 10));
  model[0]->parameters()[1].requires_grad_(false);
  EXPECT_EQ(str(nn::summary(model, ones({2, 1, 8, 8}))),
            "module   type        output        parameters\n"
            "(model)  Sequential  [2, 10]            1,490\n"
            "0        Conv2d      [2, 4, 6, 6]          40\n"
            "1        ReLU        [2, 4, 6, 6]           0\n"
            "2        Flatten     [2, 144]               0\n"
            "3        Linear      [2, 10]            1,450\n"
            "1,490 parameters (5.8 KiB), 1,486 trainable\n");
}

TEST(Summary, TakesAModuleOfOnesOwnWithSeveralInputsAndResults) {
  struct Reader : nn::Module {
    nn::GRU gru = register_module("gru", nn::GRU(3, 4));
    nn::Linear unused = register_module("unused", nn::Linear(1, 1));
    Tensor forward(const Tensor& x, int64_t time) { return std::get<0>(gru(x))[time]; }
  };
  const nn::ModelSummary summary = nn::summary(std::make_shared<Reader>(), ones({5, 2, 3}), 0);
  ASSERT_EQ(summary.layers.size(), 3);
  EXPECT_THAT(summary.layers[0].output_sizes, ElementsAre(ElementsAre(2, 4)));
  EXPECT_THAT(summary.layers[1].output_sizes,
              ElementsAre(ElementsAre(5, 2, 4), ElementsAre(1, 2, 4)));
  EXPECT_TRUE(summary.layers[2].output_sizes.empty());
  EXPECT_EQ(summary.parameters, 110);
}

TEST(Summary, CountsASharedModuleOnceAndGivesEachPlaceItsShape) {
  const nn::Conv1d shared(1, 1, 3);
  const nn::ModelSummary summary = nn::summary(nn::Sequential(shared, shared), ones({1, 1, 9}));
  EXPECT_EQ(summary.parameters, 4);
  EXPECT_THAT(summary.layers[1].output_sizes, ElementsAre(ElementsAre(1, 1, 7)));
  EXPECT_THAT(summary.layers[2].output_sizes, ElementsAre(ElementsAre(1, 1, 5)));
}

TEST(Summary, LeavesTheModelAsItWasEvenIfItThrows) {
  const nn::BatchNorm1d norm(3);
  const nn::Dropout frozen;
  nn::Sequential model(norm, nn::Dropout(), frozen);
  frozen->eval();
  const Tensor x = randn({4, 3});
  const Tensor random_state = default_generator().get_state();
  nn::summary(model, x);
  EXPECT_ERROR(nn::summary(model, ones({4, 5})), "(0)");
  EXPECT_TRUE(model->is_training() && norm->is_training() && !frozen->is_training());
  EXPECT_CLOSE(norm->running_mean, zeros(3));
  EXPECT_SAME_BITS(default_generator().get_state(), random_state);
  EXPECT_ERROR(norm->remove_forward_hook(0), "no hook");
  EXPECT_ERROR(nn::summary(nn::Linear(nullptr), x), "summary", "empty");
}

}  // namespace
}  // namespace spoolgrad::test
