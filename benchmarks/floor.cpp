// Measures the least time in which this machine could do a workload's Cost (workload.h): its
// arithmetic at the peak rate, or its bytes at the bandwidth of its working set, whichever is more.
// It uses neither library. Like `workloads --serve`, it prints a line when it is ready, and then
// answers each number of seconds on its input with the floor in microseconds.
//
// usage: floor THREADS OPERATIONS BYTES_MOVED WORKING_SET ELEMENT_SIZE
// Build it with -O3 -march=native -ffp-contract=fast -fopenmp.
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "timer.h"

namespace {

#if defined(__AVX512F__)
constexpr size_t kRegisterBytes = 64;
#elif defined(__AVX__)
constexpr size_t kRegisterBytes = 32;
#else
constexpr size_t kRegisterBytes = 16;
#endif

// Enough independent chains to fill every arithmetic unit, and few enough to stay in registers.
constexpr size_t kChains = kRegisterBytes == 32 ? 12 : kRegisterBytes == 64 ? 24 : 14;
constexpr size_t kChainLength = 1000;

using Words [[gnu::vector_size(kRegisterBytes)]] = uint64_t;
constexpr size_t kWordsAtOnce = 8;

// The compiler must assume that this reads `value`, and that it changes all memory.
template <class T>
void use(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

template <class T>
void multiply_add() {
  using Register [[gnu::vector_size(kRegisterBytes)]] = T;
  Register chains[kChains];
  for (size_t i = 0; i < kChains; ++i) chains[i] = Register{} + static_cast<T>(i + 3);
  for (size_t step = 0; step < kChainLength; ++step) {
#pragma GCC unroll 24
    for (Register& chain : chains) chain = chain * T(0.999) + T(0.001);
  }
  Register total{};
  for (const Register& chain : chains) total += chain;
  use(total);
}

// Several streams at once keep more cache lines on their way than one does.
void read_words(Words* words, size_t count) {
  const size_t part = count / 4;
  Words totals[4] = {};
  for (size_t i = 0; i < part; ++i) {
    for (size_t k = 0; k < 4; ++k) totals[k] ^= words[k * part + i];
  }
  use(totals[0] ^ totals[1] ^ totals[2] ^ totals[3]);
}

void copy_words(Words* words, size_t count) {
  for (size_t i = 0; i < count / 2; ++i) words[count / 2 + i] = ~words[i];
  use(words);
}

// Huge pages are the quickest to stream through.
Words* allocate_words(size_t count) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t bytes = (count * sizeof(Words) / kHugePage + 1) * kHugePage;
  void* block = std::aligned_alloc(kHugePage, bytes);
  if (block == nullptr) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<Words*>(std::memset(block, 1, bytes));
}

// Each thread runs `work(its number)`, and none waits for another between the repeats.
template <class Work>
benchmarks::Timer on_threads(int threads, Work work) {
  const auto repeat = [=](int repeats) {
#pragma omp parallel num_threads(threads)
    for (int i = 0; i < repeats; ++i) work(omp_get_thread_num());
  };
  return {repeat, 0.0005};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6 || std::atoi(argv[1]) < 1) {
    std::cerr << "usage: floor THREADS OPERATIONS BYTES_MOVED WORKING_SET ELEMENT_SIZE\n";
    return 2;
  }
  const int threads = std::atoi(argv[1]);
  const double operations = std::atof(argv[2]);
  const double bytes_moved = std::atof(argv[3]);
  const size_t working_set = std::strtoull(argv[4], nullptr, 10);
  const size_t element_size = std::atoi(argv[5]) == 8 ? sizeof(double) : sizeof(float);

  const size_t share = (working_set / threads / sizeof(Words) / kWordsAtOnce + 1) * kWordsAtOnce;
  Words* words = allocate_words(share * threads);
  if (words == nullptr) {
    std::cerr << "floor: could not allocate " << working_set << " bytes\n";
    return 1;
  }
  const auto arithmetic = on_threads(threads, [=](int) {
    element_size == sizeof(double) ? multiply_add<double>() : multiply_add<float>();
  });
  const auto reading = on_threads(threads, [=](int i) { read_words(words + i * share, share); });
  const auto copying = on_threads(threads, [=](int i) { copy_words(words + i * share, share); });
  const size_t probe_operations =
      2 * kChains * kChainLength * (kRegisterBytes / element_size) * threads;
  const size_t probe_bytes = share * sizeof(Words) * threads;

  std::cout << "ready\n";
  for (double seconds = 0; std::cin >> seconds && seconds > 0;) {
    const double computing = arithmetic.microseconds(seconds / 6);
    const double moving =
        std::min(reading.microseconds(seconds / 6), copying.microseconds(seconds / 6));
    std::cout << std::max(computing * operations / static_cast<double>(probe_operations),
                          moving * bytes_moved / static_cast<double>(probe_bytes))
              << '\n';
  }
  std::free(words);
}
