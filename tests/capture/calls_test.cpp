// What goes into a captured step, what comes out, and what it refuses.
#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <thread>

#include "tests/capture/support.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

using testing::HasSubstr;

ON_EACH_DEVICE(CaptureCalls);

TEST_P(CaptureCalls, HostCodeRunsTwiceAndKernelsEveryTime) {
  int runs = 0;
  auto step = planned([&](const Tensor& x) {
    ++runs;
    return x.exp() * 2;
  });
  for (int i = 0; i < 6; ++i) EXPECT_SAME_BITS(step(wave({3, 5}, i)), wave({3, 5}, i).exp() * 2);
  EXPECT_EQ(runs, only_checks() ? 6 : 2);
  EXPECT_EQ(plan_uses(step), 4);
}

TEST_P(CaptureCalls, TakesAndReturnsAnyNumberOfTensors) {
  const Tensor count = zeros({}, device());
  auto nothing = planned([&] { count.add_(1); });
  auto pair = planned([](const Tensor& x, const Tensor& y) { return std::tuple{x + y, x * y}; });
  auto pieces = planned([](const Tensor& x, const Tensor& none) {
    std::vector<Tensor> all = x.unbind();
    all.push_back(none);
    return all;
  });
  for (int i = 0; i < 4; ++i) {
    nothing();
    const Tensor x = wave({2, 3}, i);
    const auto [sum, product] = pair(x, x);
    EXPECT_SAME_BITS(sum, x + x);
    EXPECT_SAME_BITS(product, x * x);
    const std::vector<Tensor> rows = pieces(x, Tensor());
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_SAME_BITS(rows[1], x[1]);
    EXPECT_FALSE(rows[2].defined());
  }
  EXPECT_EQ(count.item<float>(), 4);
  EXPECT_EQ(plan_uses(nothing) + plan_uses(pair) + plan_uses(pieces), 6);
}

TEST_P(CaptureCalls, CopiesSharePlansAndFitAFunction) {
  auto step = planned([own = std::make_unique<int>(3)](const Tensor& x) { return x * *own; });
  const std::function<Tensor(const Tensor&)> copy = step;
  for (int i = 0; i < 4; ++i) EXPECT_SAME_BITS(copy(wave({4}, i)), wave({4}, i) * 3);
  EXPECT_EQ(plan_uses(step), 2);
}

TEST_P(CaptureCalls, AResultThatIsKeptStaysAsItWas) {
  Tensor out = wave({4});
  auto step = planned([&](const Tensor& x) {
    return std::tuple{x + 1, x.view({2, 2}), Tensor(exp_out(out, x)), x.view({2, 2}).t() * 2};
  });
  std::vector<std::tuple<Tensor, Tensor, Tensor, Tensor>> kept(9);
  for (int i = 0; i < 9; ++i) kept[i] = step(wave({4}, i));
  for (int i = 0; i < 9; ++i) {
    const Tensor x = wave({4}, i);
    EXPECT_SAME_BITS(std::get<0>(kept[i]), x + 1);
    EXPECT_SAME_BITS(std::get<1>(kept[i]), x.view({2, 2}));
    EXPECT_SAME_BITS(std::get<2>(kept[i]), x.exp());
    EXPECT_SAME_BITS(std::get<3>(kept[i]), x.view({2, 2}).t() * 2);
  }
  EXPECT_EQ(plan_uses(step), 7);
}

TEST_P(CaptureCalls, AResultCanBeTheNextArgument) {
  auto step = planned([](const Tensor& x) { return x.flip({0}) + x * 2; });
  Tensor captured = wave({5});
  Tensor plain = wave({5});
  for (int i = 0; i < 8; ++i) {
    captured = step(captured);
    plain = plain.flip({0}) + plain * 2;
  }
  EXPECT_SAME_BITS(captured, plain);
}

TEST_P(CaptureCalls, ResultsAreDetached) {
  const Tensor w = leaf({3});
  auto step = planned([&](const Tensor& x) { return (w * x).tanh(); });
  for (int i = 0; i < 4; ++i) EXPECT_FALSE(step(wave({3}, i)).requires_grad());
  EXPECT_EQ(plan_uses(step), 2);
}

TEST_P(CaptureCalls, EachLayoutAndDtypeGetsItsPlan) {
  const auto plain = [](const Tensor& x) { return x.sum(0) + x.mean(); };
  auto step = planned(plain);
  for (int i = 0; i < 4; ++i) {
    const Tensor x = wave({40, 40}, i);
    for (const Tensor& given :
         {x, x.t(), x.to(kFloat64), x.slice(1, i, i + 9), x.slice(0, 0, 7), x[i].expand({3, 40})}) {
      EXPECT_SAME_BITS(step(given), plain(given));
    }
  }
  EXPECT_EQ(plan_uses(step), 24 - 7);
}

TEST_P(CaptureCalls, EmptyTensorsWork) {
  auto step = planned([](const Tensor& x) { return std::tuple{x * 2, x.sum(0)}; });
  for (int i = 0; i < 4; ++i) {
    const auto [doubled, sums] = step(empty({0, 3}, device()));
    EXPECT_EQ(doubled.sizes(), IntArrayRef({0, 3}));
    EXPECT_SAME_BITS(sums, zeros({3}, device()));
  }
}

TEST_P(CaptureCalls, OldPlansAreDroppedAndEndlessChangeIsReported) {
  const test::Warnings warnings;
  auto step = planned([](const Tensor& x) { return x + 1; });
  for (int size = 1; size <= 40; ++size) step(wave({size}));
  step(wave({39}));
  EXPECT_EQ(plan_uses(step), 1);
  step(wave({5}));
  EXPECT_EQ(plan_uses(step), 1);
  EXPECT_THAT(warnings.messages, testing::ElementsAre(HasSubstr("keep changing")));
}

TEST_P(CaptureCalls, RefusesAnArgumentThatRequiresGrad) {
  auto step = planned([](const Tensor& x) { return x * 2; });
  for (int i = 0; i < 4; ++i) {
    EXPECT_ERROR(step(leaf({3})), "argument 0 requires grad", "detach()");
    step(wave({3}));
  }
}

TEST_P(CaptureCalls, RefusesAWriteToAnArgument) {
  const Tensor x = wave({2, 3});
  EXPECT_ERROR(planned([](const Tensor& a) { a[1].mul_(2); })(x), "mul", "write to an argument");

  auto step = planned([&](const Tensor& a) { x.add_(a); });
  for (int i = 0; i < 3; ++i) step(zeros({2, 3}, device()));
  EXPECT_ERROR(step(x), "add", "write to an argument");
  EXPECT_SAME_BITS(x, wave({2, 3}));
}

TEST_P(CaptureCalls, RefusesToReadValuesOnTheHost) {
  const auto refuses = [](const char* operation, const std::function<void(const Tensor&)>& deed) {
    EXPECT_ERROR(planned(deed)(wave({4})), operation, "capture_static", "read it outside");
  };
  refuses("item", [](const Tensor& x) { x.sum().item<float>(); });
  refuses("nonzero", [](const Tensor& x) { x.nonzero(); });
  refuses("masked_select", [](const Tensor& x) { x.masked_select(x > 0); });
  refuses("index", [](const Tensor& x) { x.index({x > 0}); });
  refuses("to_vector", [](const Tensor& x) { x.to_vector<float>(); });
  refuses("equal", [](const Tensor& x) { x.equal(x * 2); });
  refuses("print", [](const Tensor& x) { str(x); });
}

TEST_P(CaptureCalls, AFailedRecordingHasTheEffectOfAFailedCall) {
  const Tensor count = zeros({}, device());
  bool fails = false;
  auto step = planned([&] {
    count.add_(1);
    if (fails) count.item<float>();
    count.add_(10);
  });
  step();
  fails = true;
  EXPECT_ERROR(step(), "item");
  EXPECT_EQ(count.item<float>(), 12);
  fails = false;
  for (int i = 0; i < 3; ++i) step();
  EXPECT_EQ(count.item<float>(), 45);
  EXPECT_EQ(plan_uses(step), 2);
}

TEST_P(CaptureCalls, AReplayStillChecksValues) {
  const Tensor table = wave({4});
  auto step = planned([&](const Tensor& index) { return table.index_select(0, index); });
  const auto at = [](int64_t i) { return full({1}, i, TensorOptions(device()).dtype(kInt64)); };
  for (int i = 0; i < 3; ++i) step(at(i));
  EXPECT_ERROR(step(at(4)).cpu(), "index_select", "4");
  EXPECT_SAME_BITS(step(at(3)), table.slice(0, 3));
}

TEST_P(CaptureCalls, OneStepCanCallAnother) {
  auto inner = planned([](const Tensor& x) { return x * 2; });
  auto outer = planned([&](const Tensor& x) { return inner(x) + 1; });
  for (int i = 0; i < 5; ++i) {
    EXPECT_SAME_BITS(inner(wave({3}, i)), wave({3}, i) * 2);
    EXPECT_SAME_BITS(outer(wave({3}, i)), wave({3}, i) * 2 + 1);
  }
  EXPECT_EQ(plan_uses(outer), 3);
}

TEST_P(CaptureCalls, PrintsItsPlan) {
  const Tensor w = wave({3, 2});
  auto step = planned([&](const Tensor& x) { return x.mm(w).tanh(); });
  EXPECT_THAT(str(step), HasSubstr("no plan"));
  for (int i = 0; i < 2; ++i) step(wave({5, 3}));
  const std::string text = str(step);
  EXPECT_THAT(text, HasSubstr(" of 2 kernels in 2 steps for float32 [5, 3]\n"));
  EXPECT_THAT(text, testing::ContainsRegex("1  mm +\\[5, 2\\] <- \\[5, 3\\] \\[3, 2\\]\n"));
  EXPECT_THAT(text, HasSubstr(" bytes "));
}

TEST(CaptureOnCpu, ConstantsMadeInTheStepAreFreshEachTime) {
  auto step = planned([](const Tensor& x) {
    return std::tuple{tensor({1.0, 2.0}).add_(x), tensor({7, 8})};
  });
  for (int i = 0; i < 5; ++i) {
    const auto [sum, constant] = step(full({2}, 1.0 * i));
    EXPECT_SAME_BITS(sum, tensor({1.0 + i, 2.0 + i}));
    EXPECT_SAME_BITS(constant, tensor({7, 8}));
    constant.zero_();
  }
  EXPECT_EQ(plan_uses(step), 3);
}

TEST(CaptureOnCpu, TemporariesShareMemory) {
  auto step = planned([](Tensor x) {
    for (int i = 0; i < 51; ++i) x = x.sin();
    return x;
  });
  for (int i = 0; i < 2; ++i) step(ones({256}));
  EXPECT_THAT(str(step), HasSubstr("2048 bytes hold 51200 bytes of temporaries"));
}

TEST_P(CaptureCalls, ThreadsMayShareAStep) {
  SKIP_WITHOUT_THREADS();
  const Tensor w = leaf({8, 8});
  const auto plain = [&](const Tensor& x) {
    const NoGradGuard no_grad;
    return x.mm(w).tanh();
  };
  const auto step = planned(plain);
  const auto work = [&](int phase) {
    for (int i = 0; i < 30; ++i) {
      const Tensor x = wave({2 + i % 3, 8}, phase + i);
      EXPECT_SAME_BITS(step(x), plain(x));
    }
  };
  std::thread other(work, 100);
  work(0);
  other.join();
}

}  // namespace
}  // namespace spoolgrad
