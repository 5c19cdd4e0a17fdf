// capture() holds kernels back. Whatever the step does meanwhile, it must not be able to tell.
#include <gmock/gmock.h>

#include <cfenv>
#include <future>
#include <memory>
#include <thread>

#include "core/src/allocator.h"
#include "tests/capture/support.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

using ::testing::HasSubstr;

ONCE_ON_EACH_DEVICE(Held);

constexpr int64_t kLong = 17000;

/// Whether all of `x` is `value`.
bool is_all(const Tensor& x, double value) { return x.eq(value).all().item<bool>(); }

TEST_P(Held, NumbersAndSlicesAreData) {
  const Tensor rows = wave({12, kLong});
  const auto body = [](const Tensor& x, double gain) { return (x * gain + 1).clamp_max(gain); };
  const auto step = capture(body);
  for (int call = 1; call < 12; ++call) {
    EXPECT_SAME_BITS(step(rows[call], 0.1 * call), body(rows[call], 0.1 * call));
  }
  EXPECT_EQ(step.plans(), 1);
  EXPECT_EQ(step.replays(), 10);
  EXPECT_THAT(str(step), HasSubstr("3 fused:"));
}

TEST(HeldOnCpu, ATinyStepHoldsNothing) {
  const auto step = capture([](const Tensor& x) { return x.tanh() * 2; });
  EXPECT_SAME_BITS(step(ones({100})), ones({100}).tanh() * 2);
  EXPECT_EQ(step.plans(), 0);
  EXPECT_THAT(str(step), HasSubstr("no plan"));
}

TEST(HeldOnCpu, TheTapeShowsNoSmallResultThatWasStillToCome) {
  const auto step = capture([](const Tensor& x) { return (x * 3).mean() + 1 + 1; });
  const autograd::Tape tape = autograd::tape_of(step(ones({kLong}, requires_grad())));
  for (const size_t entry : {2, 3, 4}) {
    const Tensor& value = tape[entry].outputs[0].value;
    EXPECT_TRUE(!value.defined() || value.item<float>() == entry + 1) << entry << ": " << value;
  }
}

TEST(HeldOnCpu, TheStepMayReturnAnything) {
  Tensor kept = zeros({kLong});
  EXPECT_EQ(&capture([&]() -> Tensor& { return kept.add_(1); })(), &kept);
  EXPECT_TRUE(is_all(*capture([&] { return std::make_unique<Tensor>(kept * 2); })(), 2));
  capture([](Tensor& x) { x = x + 2; })(kept);
  EXPECT_TRUE(is_all(kept, 3));
}

TEST_P(Held, AValueIsThereWhenTheHostReadsIt) {
  const auto step = capture([](const Tensor& x) {
    const Tensor y = x * 2 + 1;
    EXPECT_EQ(y[7].item<float>(), 3);
    y.add_(1);
    EXPECT_THAT(str(y), HasSubstr("4"));
    y.add_(1);
    EXPECT_EQ(y.to_vector<float>().back(), 5);
    return y.mul_(2).nonzero().size(0);
  });
  for (int call = 0; call < 3; ++call) EXPECT_EQ(step(ones({kLong}, device())), kLong);
}

TEST(HeldOnCpu, APointerThatWasTakenEarlierSeesEachWriteAndIsSeen) {
  const Tensor written = zeros({kLong});
  const Tensor watched = zeros({kLong});
  std::vector<float> memory(kLong);
  const Tensor borrowed = from_blob(memory.data(), {kLong});
  auto* pen = written.data_ptr<float>();
  const auto* eye = watched.const_data_ptr<float>();
  capture([&] {
    const Tensor before = written + borrowed + 1;
    pen[0] = memory[0] = 5;
    watched.add_(before);
    EXPECT_EQ(eye[0], 1);
    borrowed.add_(before);
    EXPECT_EQ(memory[0], 6);
  })();
}

TEST(HeldOnCpu, APointerThatIsTakenNowDoesNotChangeWhatWasRead) {
  const Tensor x = ones({kLong});
  const Tensor y = capture([&] {
    Tensor doubled = x * 2;
    x.data_ptr<float>()[0] = 100;
    return doubled;
  })();
  EXPECT_TRUE(is_all(y, 2));
}

TEST(HeldOnCpu, NewMemoryMayBeFilledByTheHost) {
  const std::vector<float> sevens(kLong, 7);
  const Tensor y = capture([&] {
    const Tensor two = ones({kLong}).cumsum(0).clamp_max(1) * 2;
    return two + tensor(sevens);
  })();
  EXPECT_TRUE(is_all(y, 9));
}

TEST_P(Held, AFailedCheckLeavesWhatAPlainCallLeaves) {
  const auto attempt = [&](const auto& wrap) {
    const Tensor state = zeros({kLong}, device());
    const auto step = wrap([&](const Tensor& index) {
      state.add_(1).mul_(2);
      const Tensor picked = state.index_select(0, index);
      state.add_(3);
      return picked;
    });
    const Tensor good = tensor({1}).to(device());
    for (int call = 0; call < 3; ++call) step(good);
    EXPECT_ERROR(step(good + kLong).item(), "index_select", "out of range");
    step(good);
    return state;
  };
  EXPECT_SAME_BITS(attempt([](auto step) { return capture(step); }), attempt(std::identity()));
}

TEST_P(Held, AStepThatThrowsHasDoneItsWorkSoFar) {
  const Tensor state = zeros({kLong}, device());
  const auto step = capture([&] {
    state.add_(1);
    throw std::logic_error("the user's own");
  });
  for (int call = 0; call < 3; ++call) EXPECT_THROW(step(), std::logic_error);
  EXPECT_TRUE(is_all(state, 3));
}

struct Doubled : autograd::Function<Doubled> {
  static Tensor forward(autograd::AutogradContext* /*context*/, const Tensor& x) {
    const Tensor y = x.cpu().clone();
    for (int64_t i = 0; i < y.numel(); ++i) y.data_ptr<float>()[i] *= 2;
    return y.to(x.device());
  }
  static std::vector<Tensor> backward(autograd::AutogradContext* /*context*/,
                                      const std::vector<Tensor>& grads) {
    return {grads[0] * (grads[0].sum().item<float>() > 0 ? 2 : 3)};
  }
};

TEST_P(Held, HooksFunctionsAndCheckpointsSeeTheirValues) {
  const auto body = [](const Tensor& x) {
    const Tensor y = Doubled::apply(x.sin() + 1) * x;
    y.register_hook([](const Tensor& grad) { return grad / grad.abs().max().item(); });
    const Tensor z =
        autograd::checkpoint([](const Tensor& in) { return dropout(in.tanh(), 0.5, true); }, y);
    return autograd::grad({z.square().sum()}, {x})[0];
  };
  const auto step = capture(body);
  const Tensor x = leaf({kLong});
  for (int call = 0; call < 3; ++call) {
    manual_seed(call);
    const Tensor expected = body(x);
    manual_seed(call);
    EXPECT_SAME_BITS(step(x), expected);
  }
}

TEST_P(Held, EachFormMayBeInsideTheOther) {
  const auto body = [](const Tensor& x) { return x.sin() * 2; };
  const auto held = capture(body);
  const auto replayed = planned(body);
  const auto outer =
      capture([&](const Tensor& x) { return held(replayed(x + 1) + 1) + replayed(x); });
  const auto outer_static = planned([&](const Tensor& x) { return held(x + 1) + 1; });
  for (int call = 0; call < 5; ++call) {
    const Tensor x = wave({kLong}, call);
    EXPECT_SAME_BITS(outer(x), body(body(x + 1) + 1) + body(x));
    EXPECT_SAME_BITS(outer_static(x), body(x + 1) + 1);
  }
  EXPECT_GT(replayed.replays(), 0);
}

TEST_P(Held, AStepInsideATracedOneIsAPartOfIt) {
  const std::vector<float> sevens(kLong, 7);
  const Tensor total = zeros({kLong}, device());
  const auto inner = capture([&] {
    total.add_(total.sin().mul(0) + 1);
    if (device().is_cpu()) total.add_(tensor(sevens) - 7);
  });
  const auto outer = planned([&] {
    inner();
    inner();
  });
  for (int call = 0; call < 5; ++call) outer();
  EXPECT_TRUE(is_all(total, 10));
  EXPECT_EQ(outer.replays(), 3);
  EXPECT_EQ(inner.plans(), 0);
}

TEST(HeldOnCpu, AKernelKeepsTheRoundingModeOfItsLaunch) {
#if defined(__wasm__)
  GTEST_SKIP() << "WebAssembly has one rounding mode";
#endif
  const Tensor x = rand({kLong});
  const auto body = [&] {
    const Tensor nearest = x / 3;
    std::fesetround(FE_UPWARD);
    const Tensor upward = x / 3;
    std::fesetround(FE_TONEAREST);
    return upward - nearest;
  };
  EXPECT_GT(body().sum().item<float>(), 0);
  EXPECT_SAME_BITS(capture(body)(), body());
}

TEST_P(Held, AnotherThreadGetsTheRightValues) {
  SKIP_WITHOUT_THREADS();
  const auto elsewhere = [](const auto& work) {
    // A thread's blocks are counted when it has ended, which std::async need not wait for.
    std::packaged_task<decltype(work())()> task(work);
    std::thread(std::ref(task)).join();
    return task.get_future().get();
  };
  const Tensor x = ones({kLong}, device());
  const Tensor source = ones({kLong}, device());
  const auto replayed = planned([&] { return source * 1; });
  const auto step = capture([&] {
    const Tensor y = x * 2;
    EXPECT_TRUE(elsewhere([&] { return is_all(y, 2); }));

    const Tensor z = y + 1;
    elsewhere([&] { y.zero_(); });

    Tensor dropped = z.cumsum(0).clamp_max(3).flip(0).cumsum(0).clamp_max(3);
    const Tensor four = dropped + 1;
    elsewhere([&] {
      dropped = Tensor();
      full({kLong}, 9.0, device()).cumsum(0);
    });
    EXPECT_TRUE(is_all(four, 4));

    source.copy_(z * 2);
    EXPECT_TRUE(elsewhere([&] { return is_all(replayed(), 6); }));
    source.zero_();
    return z;
  });
  for (int call = 0; call < 4; ++call) EXPECT_TRUE(is_all(step(), 3));
}

TEST_P(Held, ThreadsShareAStepAndItsWeights) {
  SKIP_WITHOUT_THREADS();
  const Tensor weight = wave({kLong});
  const auto body = [&](const Tensor& x) { return (x * weight).tanh() + weight; };
  const auto step = capture(body);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] {
      for (int call = 0; call < (device().is_cpu() ? 200 : 3); ++call) {
        const Tensor x = wave({kLong}, i + call);
        EXPECT_SAME_BITS(step(x), body(x));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_LE(step.plans(), 4);
}

TEST_P(Held, LeaksNothing) {
  const Tensor x = wave({kLong});
  const auto work = [&] {
    const auto step = capture([&] { return (x.exp() + 1).log().sum(); });
    for (int call = 0; call < 3; ++call) step();
  };
  work();
  const int64_t blocks = detail::blocks_in_use();
  const int64_t on_gpu = cuda::memory_allocated();
  work();
  EXPECT_EQ(detail::blocks_in_use(), blocks);
  EXPECT_EQ(cuda::memory_allocated(), on_gpu);
}

std::vector<std::string> names_in(const Profiler& profiler) {
  std::vector<std::string> names;
  for (const ProfileRow& row : profiler.by_operation()) names.push_back(row.name);
  return names;
}

TEST_P(Held, TheProfilerTimesOperationsOrPlans) {
  using ::testing::Contains;
  const auto body = [](const Tensor& x) { return (x.sin() * 2).cumsum(0); };
  const auto held = capture(body);
  const auto replayed = planned(body);
  const Tensor x = wave({kLong});
  const std::string run = device().is_cpu() ? "fused: sin, mul" : "CUDA Graph";
  for (const std::function<Tensor(const Tensor&)>& step :
       std::vector<std::function<Tensor(const Tensor&)>>{held, replayed}) {
    for (int call = 0; call < 3; ++call) step(x);
    for (const bool plans : {false, true}) {
      Profiler profiler({.plans = plans});
      const Tensor y = step(x);
      profiler.stop();
      EXPECT_SAME_BITS(y, body(x));
      EXPECT_EQ(std::ranges::count(names_in(profiler), run), plans ? 1 : 0);
      if (!plans) {
        EXPECT_THAT(names_in(profiler), Contains("sin"));
      }
      for (const ProfileRow& row : profiler.by_operation()) {
        EXPECT_TRUE(row.calls == 1 || row.name == "copy") << row.name;
      }
    }
  }
}

}  // namespace
}  // namespace spoolgrad
