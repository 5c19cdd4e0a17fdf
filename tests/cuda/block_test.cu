#include "cuda/src/block.cuh"

#include <vector>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad::cuda {
namespace {

using GpuBlock = test::NeedsGpus<>;

// Threads from `first` to `last`. Only spans that meet in the right order join, so a scan that
// skips, repeats or swaps a value is found out.
struct Span {
  int32_t first;
  int32_t last;
};
constexpr int32_t kNone = -1;
constexpr int32_t kBroken = -2;

struct Join {
  __device__ Span operator()(Span a, Span b) const {
    if (a.first == kNone) return b;
    if (b.first == kNone) return a;
    return a.last + spacing == b.first ? Span{a.first, b.last} : Span{kBroken, kBroken};
  }

  int spacing;
};

// The reduction comes right after the scan, so it needs the barrier that guards shared memory.
__global__ void scan_and_reduce(Fault /*fault*/, Team team, Span* out) {
  const int thread = threadIdx.x;
  const Span own{thread, thread};
  const Span none{kNone, kNone};
  const Join join{team.spacing};
  const Scanned<Span> scanned = team_scan<kBlockSize>(own, none, join, team);
  const Span moved{thread + 1, thread + 1};
  out[3 * thread + 2] = team_reduce<kBlockSize>(moved, join, team);
  out[3 * thread] = scanned.before;
  out[3 * thread + 1] = scanned.total;
}

void check_teams(Team team, int threads) {
  const Tensor out = empty({threads * 6}, dtype(kInt32).device(kCUDA));
  const DeviceScope device("test", out.device());
  enqueue(scan_and_reduce, {1, threads}, team, static_cast<Span*>(out.data_ptr()));

  std::vector<int32_t> expected;
  const int extent = team.size * team.spacing;
  for (int thread = 0; thread < threads; ++thread) {
    const int first = thread / extent * extent + thread % team.spacing;
    const int last = first + extent - team.spacing;
    const Span before = thread == first ? Span{kNone, kNone} : Span{first, thread - team.spacing};
    expected.insert(expected.end(), {before.first, before.last, first, last, first + 1, last + 1});
  }
  EXPECT_EQ(out.cpu().to_vector<int32_t>(), expected) << team.size << " by " << team.spacing;
}

TEST_F(GpuBlock, TeamsOfEveryShapeCombineInOrder) {
  for (int spacing = 1; spacing <= kBlockSize; spacing *= 2) {
    for (int size = 1; size * spacing <= kBlockSize; size *= 2) {
      check_teams({size, spacing}, kBlockSize);
    }
  }
}

}  // namespace
}  // namespace spoolgrad::cuda
