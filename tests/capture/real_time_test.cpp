// A warm replay on one thread calls no malloc, takes no lock and logs nothing.

#include "core/src/allocator.h"
#include "tests/capture/support.h"
#include "tests/nn/heap_count.h"

// Counting locks takes the place of the C library's function, which a sanitizer wants for itself.
#if defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#include <dlfcn.h>
#include <pthread.h>

constexpr bool kCountsLocks = true;
static thread_local int64_t locks = 0;

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) {  // NOLINT: glibc names it otherwise
  // Found by hand, because libc++ guards a static's initialiser with this very function.
  static thread_local int (*real)(pthread_mutex_t*) = nullptr;
  if (real == nullptr) real = reinterpret_cast<decltype(real)>(dlsym(RTLD_NEXT, __func__));
  ++locks;
  return real(mutex);
}
#else
constexpr bool kCountsLocks = false;
constexpr int64_t locks = 0;
#endif

namespace spoolgrad {
namespace {

struct Costs {
  int64_t heap = test::heap_allocations() + detail::allocator_counts().from_system;
  int64_t storages = detail::allocator_counts().storages;
  int64_t locks_taken = locks;
};

template <class Work>
Costs costs_when_warm(const Work& work) {
  for (int i = 0; i < 8; ++i) work();
  const Costs before;
  for (int i = 0; i < 20; ++i) work();
  const Costs after;
  return {after.heap - before.heap, after.storages - before.storages,
          after.locks_taken - before.locks_taken};
}

class CaptureRealTime : public testing::Test {
 protected:
  void SetUp() override {
    if (!detail::kPoolIsOn) GTEST_SKIP() << "under AddressSanitizer, each block comes from malloc";
    set_num_threads(1);
  }
  void TearDown() override {
    set_num_threads(threads_);
    EXPECT_TRUE(warnings_.messages.empty());
  }

  static void expect_free_inference(const nn::Sequential& model, const Tensor& x) {
    model->eval();
    const NoGradGuard no_grad;
    const auto step = capture_static(model, {.later_checks = false});
    Tensor y;
    const Costs replayed = costs_when_warm([&] { y = step(x); });
    EXPECT_EQ(replayed.heap, 0);
    EXPECT_EQ(replayed.storages, 0);
    EXPECT_EQ(replayed.locks_taken, 0);

    // The counters work: plain calls with tensors this large go to the shared cache.
    const Costs plain = costs_when_warm([&] { EXPECT_SAME_BITS(model(x), y); });
    EXPECT_GT(plain.storages, 0);
    EXPECT_EQ(plain.locks_taken > 0, kCountsLocks);
  }

 private:
  int threads_ = get_num_threads();
  test::Warnings warnings_;
};

TEST_F(CaptureRealTime, Mlp) {
  expect_free_inference(
      nn::Sequential{nn::Linear(300, 700), nn::GELU(), nn::Dropout(0.5), nn::Linear(700, 90)},
      randn({200, 300}));
}

TEST_F(CaptureRealTime, LongDotProducts) {
  expect_free_inference(nn::Sequential{nn::Linear(20000, 60), nn::Softmax(1)}, randn({50, 20000}));
}

TEST_F(CaptureRealTime, Cnn) {
  expect_free_inference(
      nn::Sequential{nn::Conv2d(3, 16, 3), nn::InstanceNorm2d(16), nn::ReLU(), nn::MaxPool2d(2),
                     nn::Conv2d(16, 32, 3), nn::BatchNorm2d(32), nn::AdaptiveAvgPool2d(2)},
      randn({4, 3, 32, 32}));
}

TEST_F(CaptureRealTime, Transformer) {
  expect_free_inference(nn::Sequential{nn::Embedding(50, 64), nn::TransformerEncoderLayer(64, 4)},
                        randint(50, {100, 2}, kInt64));
}

TEST_F(CaptureRealTime, TrainingAllocatesNothing) {
  const nn::Sequential model{nn::Linear(100, 200), nn::ReLU(), nn::Dropout(0.1),
                             nn::Linear(200, 3)};
  optim::Adam optimizer(model->parameters());
  const auto step = capture_static(
      [&](const data::Example<>& batch) {
        const auto& [x, y] = batch;
        optimizer.zero_grad();
        Tensor loss = nn::functional::cross_entropy(model(x), y);
        loss.backward();
        optimizer.step();
        return loss;
      },
      {.later_checks = false});
  const Tensor x = randn({64, 100});
  const Tensor y = randint(3, {64}, kInt64);
  const Costs replayed = costs_when_warm([&] { step(data::Example<>(x, y)); });
  EXPECT_EQ(replayed.heap, 0);
  EXPECT_EQ(replayed.storages, 0);
}

}  // namespace
}  // namespace spoolgrad
