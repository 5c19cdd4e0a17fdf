#include <thread>

#include "tests/autograd/leaf.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"

namespace spoolgrad::test {
namespace {

constexpr int kThreads = 4;

// The threads also compete for the workers that their kernels run on.
template <class Work>
void on_each_thread(Work work) {
  const Threads workers(2);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

Tensor fit(uint64_t seed) {
  const Tensor x = randn({64, 64}, make_generator(seed));
  Tensor w = zeros({64}, requires_grad());
  for (int step = 0; step < 50; ++step) {
    (x.mv(w).tanh() - 1).square().mean().backward();
    const NoGradGuard no_grad;
    w -= 0.1 * w.grad();
    w.grad().zero_();
  }
  return w;
}

TEST(Threads, SeparateGraphs) {
  SKIP_WITHOUT_THREADS();
  std::vector<Tensor> results(kThreads);
  on_each_thread([&](int i) { results[i] = fit(i); });
  for (int i = 0; i < kThreads; ++i) EXPECT_SAME_BITS(results[i], fit(i));
}

TEST(Threads, SharedWeightsUnderNoGrad) {
  SKIP_WITHOUT_THREADS();
  nn::Sequential model(nn::Linear(8, 8), nn::Tanh(), nn::Linear(8, 2));
  const Tensor x = randn({4, 8});
  const Tensor expected = model->forward(x).t();
  on_each_thread([&](int) {
    EXPECT_TRUE(GradMode::is_enabled());
    const NoGradGuard no_grad;
    for (int i = 0; i < 200; ++i) EXPECT_SAME_BITS(model->forward(x.view({4, 8})).t(), expected);
  });
}

TEST(Threads, GraphsThatShareALeafAddUp) {
  SKIP_WITHOUT_THREADS();
  const Tensor w = leaf({1, 2});
  on_each_thread([&](int) {
    for (int i = 0; i < 500; ++i) (w.view({2, 1}) * w).sum().backward();
  });
  EXPECT_CLOSE(w.grad(), doubles({6, 6}) * 500 * kThreads);
}

TEST(Threads, AGraphMaySpanThreads) {
  SKIP_WITHOUT_THREADS();
  const Tensor x = leaf({2});
  const Tensor shared = x * x;
  std::vector<Tensor> parts(kThreads);
  on_each_thread([&](int i) { parts[i] = (shared * i).square(); });
  on_each_thread([&](int i) {
    if (i == 0) stack(parts).sum().backward();
  });
  EXPECT_CLOSE(x.grad(), doubles({32 * (1 + 4 + 9)}));
}

TEST(Threads, TheDefaultGeneratorHandsOutEachNumberOnce) {
  SKIP_WITHOUT_THREADS();
  std::vector<Tensor> draws(kThreads);
  on_each_thread([&](int i) { draws[i] = rand({1000}); });
  manual_seed(0);
  EXPECT_SAME_BITS(std::get<0>(cat(draws).sort()), std::get<0>(rand({1000 * kThreads}).sort()));
}

}  // namespace
}  // namespace spoolgrad::test
