// Tensors that are made before main(), used after it, or freed by another thread than their own.
// This is a program by itself because much of it runs while the process ends.
#include <spdlog/spdlog.h>
#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

namespace {

using namespace spoolgrad;

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

/// Uses what the library keeps between calls: caches, scratch space, the generator and the logger.
void compute(const char* when) {
  const Tensor wide = ones({70, 300}, requires_grad());
  matmul(wide, ones({90, 300}).t()).sum().backward();
  expect(equal(wide.grad(), full({70, 300}, 90.0)), when);
  expect(equal(matmul(ones({8, 20000}), ones({20000, 8})), full({8, 8}, 20000.0)), when);
  expect(equal(conv2d(ones({2, 4, 9, 9}), ones({5, 4, 3, 3})), full({2, 5, 7, 7}, 36.0)), when);
  expect(nn::Linear(3, 2)(randn({3})).numel() == 2, when);
  expect(str(var(ones({1}))) == "tensor(nan)", when);  // warns
}

// Made before anything of the library's, and so destroyed after all of that.
struct Bookend {
  ~Bookend() { compute("in the last destructor"); }
} bookend;

const Tensor kWeight = full({3}, 2.0, requires_grad());
const Tensor kWithHistory = (kWeight * kWeight).sum();
const Tensor kLarge = ones({100'000});
const nn::Sequential kModel{nn::Linear(3, 4), nn::ReLU()};
const auto kStep = capture_static([](const Tensor& x) { return x * 2 + 1; });

struct UsedAsTheThreadEnds {
  ~UsedAsTheThreadEnds() { compute("in a thread's last destructor"); }
  Tensor tensor;
};

void use_statics() {
  kWithHistory.backward({}, /*retain_graph=*/true);
  expect(equal(kWeight.grad(), full({3}, 4.0)), "the gradient of a static tensor");
  expect(kModel(kWeight).numel() == 4, "a static module");
  for (int i = 0; i < 7; ++i) expect(kStep(kLarge)[7].item<float>() == 3, "a static step");
}

void free_on_other_threads() {
  const Tensor leaf = ones({4}, requires_grad());
  std::vector<Tensor> made;
  for (int round = 0; round < 20; ++round) {
    // Each thread frees what the one before it made, which has ended by then.
    std::thread([&, earlier = std::exchange(made, {})]() mutable {
      if (!earlier.empty()) earlier.back().backward();
      earlier.clear();
      for (int64_t size = 1; size < 100'000; size *= 3) made.push_back(ones({size}) * leaf.sum());
      made.push_back((leaf * 2).sum());
    }).join();
  }
  expect(equal(leaf.grad(), full({4}, 38.0)), "tapes played on other threads");

  // These two free while this one allocates.
  std::thread first([tensors = made]() mutable { tensors.clear(); });
  std::thread second([tensors = std::move(made)]() mutable { tensors.clear(); });
  compute("while other threads free");
  first.join();
  second.join();
}

}  // namespace

int main() {
  // A logger for the warnings, which spdlog destroys before the bookend warns.
  spdlog::register_logger(std::make_shared<spdlog::logger>(kLoggerName));
  compute("in main");
  use_statics();
  free_on_other_threads();
  std::thread([] {
#if !defined(__MINGW32__) || defined(__clang__)  // that GCC frees the object before its destructor
    thread_local UsedAsTheThreadEnds late;
    late.tensor = ones({5});
#endif
    compute("on a thread");
  }).join();
}
