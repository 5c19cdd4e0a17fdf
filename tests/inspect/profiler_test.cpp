#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/inspect/helpers.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad::test {
namespace {

ProfileRow row_of(const std::vector<ProfileRow>& rows, const std::string& name) {
  const auto row = std::ranges::find(rows, name, &ProfileRow::name);
  return row == rows.end() ? ProfileRow() : *row;
}

TEST(Profiler, CountsCallsAndMemoryByOperation) {
  const Tensor x = ones(1000, requires_grad());
  Profiler profiler;
  x.clone().exp().exp().view({10, 100}).sum().backward();
  zeros(500).view({5, 100}).add_(1);
  profiler.stop();
  x.exp();

  const std::vector<ProfileRow> rows = profiler.by_operation();
  EXPECT_EQ(row_of(rows, "exp").calls, 2);
  EXPECT_EQ(row_of(rows, "exp").backward_calls, 2);
  EXPECT_GT(row_of(rows, "exp").forward_seconds, 0);
  EXPECT_GT(row_of(rows, "exp").backward_seconds, 0);
  EXPECT_EQ(row_of(rows, "clone").bytes, 4000);
  EXPECT_EQ(row_of(rows, "view").calls, 2);
  EXPECT_EQ(row_of(rows, "view").bytes, 0);
  EXPECT_EQ(row_of(rows, "zeros").bytes, 2000);
  EXPECT_EQ(row_of(rows, "add").bytes, 0);
}

TEST(Profiler, CountsAnOperationOfSeveralKernelsOnce) {
  nn::Embedding table(5, 2);
  const Tensor rows = tensor({1, 3});
  std::vector<Tensor> weights(100);
  for (Tensor& weight : weights) (weight = tracked({1})).backward();
  optim::Adam adam(weights);
  const Profiler profiler;
  for (int i = 0; i < 2; ++i) table(rows);
  for (int i = 0; i < 3; ++i) adam.step();
  EXPECT_EQ(row_of(profiler.by_operation(), "embedding").calls, 2);
  EXPECT_EQ(row_of(profiler.by_operation(), "Adam::step").calls, 3);
}

TEST(Profiler, FindsThePeakOfMemory) {
  const Tensor older = ones(5000);
  const Profiler profiler;
  for (int i = 0; i < 3; ++i) older.slice(0, 0, 1000).sin().cos();
  EXPECT_EQ(profiler.peak_bytes(), 8000);
}

TEST(Profiler, PutsTheSlowestFirst) {
  struct Slow : autograd::Function<Slow> {
    static Tensor forward(autograd::AutogradContext* /*ctx*/, const Tensor& x) { return x + 0; }
    static autograd::tensor_list backward(autograd::AutogradContext* /*ctx*/,
                                          const autograd::tensor_list& grads) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return grads;
    }
  };
  Profiler profiler;
  Slow::apply(tracked({1}).sin()).cos().backward();
  profiler.stop();
  const std::vector<ProfileRow> rows = profiler.by_operation();
  EXPECT_GE(row_of(rows, "Slow").backward_seconds, 0.02);
  const auto total = [](const ProfileRow& row) {
    return row.forward_seconds + row.backward_seconds;
  };
  EXPECT_TRUE(std::ranges::is_sorted(rows, std::greater(), total));
  EXPECT_GE(profiler.seconds(), total(rows[0]));
  EXPECT_EQ(profiler.seconds(), profiler.seconds());
}

TEST(Profiler, ChargesBothDirectionsToModulesAndTheirParents) {
  nn::Sequential model(small_network(), nn::Sigmoid());
  const Tensor x = ones({5, 3});
  Profiler profiler;
  model(x).sum().backward();
  {
    const NoGradGuard no_grad;
    model(x);
  }
  profiler.stop();

  const std::vector<ProfileRow> rows = profiler.by_module();
  std::vector<std::string> names;
  for (const ProfileRow& row : rows) {
    names.push_back(row.name);
    EXPECT_EQ(row.calls, 2) << row.name;
    EXPECT_EQ(row.backward_calls, 1) << row.name;
  }
  ASSERT_THAT(names, ElementsAre("", "0", "0.0", "0.1", "0.2", "1"));
  EXPECT_EQ(rows[1].bytes, rows[2].bytes + rows[3].bytes + rows[4].bytes);
  EXPECT_NEAR(rows[0].backward_seconds, rows[1].backward_seconds + rows[5].backward_seconds, 1e-9);
  EXPECT_THAT(str(profiler), ::testing::ContainsRegex("\nlinear +4 "));
  EXPECT_THAT(str(profiler), ::testing::ContainsRegex("\n\\(model\\) +2 "));
}

TEST(Profiler, SeesIntoACapturedStepAndIgnoresOtherTools) {
  const auto step = capture_static([](const Tensor& x) { return x.exp(); });
  const Tensor x = ones(2);
  for (int i = 0; i < 6; ++i) step(x);
  Profiler profiler;
  const autograd::DetectAnomalyGuard guard;
  step(x);
  profiler.stop();  // before the guard, which is younger
  ASSERT_EQ(profiler.by_operation().size(), 1);
  EXPECT_EQ(profiler.by_operation()[0].name, "exp");
  EXPECT_THROW((x - 1).log(), autograd::AnomalyError);
}

TEST(Profiler, KeepsToItsThreadAndSurvivesAFailedBackward) {
  SKIP_WITHOUT_THREADS();
  Profiler profiler;
  std::thread([&] {
    ones(1).sin();
    EXPECT_ERROR(profiler.stop(), "another thread");
  }).join();
  const Tensor y = tracked({1}).exp();
  y.backward();
  EXPECT_ERROR(y.backward(), "freed");
  y.cos();
  EXPECT_EQ(row_of(profiler.by_operation(), "sin").calls, 0);
  EXPECT_EQ(row_of(profiler.by_operation(), "cos").calls, 1);
}

TEST(Profiler, WritesAChromeTraceOfNestedSpans) {
  const std::string odd_name = "\"a\\\n</b>";
  nn::Sequential model({{odd_name, nn::Linear(3, 2)}, {"\xff", nn::Tanh()}});
  const Tensor x = ones({5, 3});
  Profiler profiler;
  model(x).sum().backward();
  const TempFolder folder;
  profiler.write_chrome_trace(folder / "trace.json");

  std::vector<std::string> open;
  std::vector<std::vector<std::string>> around_linear;
  double time = 0;
  const nlohmann::json trace = nlohmann::json::parse(folder.read("trace.json"));
  for (const auto& event : trace.at("traceEvents")) {
    EXPECT_LE(std::exchange(time, event.at("ts").get<double>()), event.at("ts").get<double>());
    if (event.at("ph") == "B") {
      if (event.at("name") == "linear") around_linear.push_back(open);
      open.push_back(event.at("name").get<std::string>());
    } else if (event.at("ph") == "E") {
      ASSERT_FALSE(open.empty());
      open.pop_back();
    }
  }
  EXPECT_TRUE(open.empty());
  const auto in_module = ElementsAre("(model)", odd_name);
  EXPECT_THAT(around_linear, ElementsAre(in_module, in_module));
  EXPECT_ERROR(profiler.write_chrome_trace(folder / "no/trace.json"), "write_chrome_trace");
}

}  // namespace
}  // namespace spoolgrad::test
