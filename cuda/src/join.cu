#include "ops/src/kernels/join.h"

#include "cuda/src/check.cuh"
#include "cuda/src/walk.cuh"

namespace spoolgrad::cuda {
namespace {

using kernels::BadRepeats;

/// An element is `words` of Word.
template <class Word>
__global__ void clear_triangle(Fault fault, Word* matrices, kernels::ClearTriangle kernel,
                               Divider columns, Divider rows, int words) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(kernel.matrices * kernel.rows * kernel.columns)) {
    const auto [line, column] = columns.divide(i);
    const int64_t on_diagonal = rows.divide(line).remainder + kernel.diagonal;
    if (kernel.above ? column <= on_diagonal : column >= on_diagonal) continue;
    for (int word = 0; word < words; ++word) matrices[i * words + word] = 0;
  }
}

/// One block. Each thread adds up a stretch of the counts, learns the sum of the stretches before
/// its own, and goes over it again from there.
__global__ void total_repeats(Fault fault, int64_t* total, int64_t* ends, const int64_t* counts,
                              kernels::TotalRepeats kernel, Alarm<BadRepeats> alarm) {
  if (fault.is_raised()) return;
  __shared__ int64_t sums[kBlockSize];
  __shared__ bool sound;
  const int64_t stretch = divide_up(kernel.length, blockDim.x);
  const int64_t begin = std::min(threadIdx.x * stretch, kernel.length);
  const int64_t end = std::min(begin + stretch, kernel.length);
  int64_t sum = 0;
  const bool bad = kernels::add_repeats(counts, begin, end, sum, ends).is_bad();
  sums[threadIdx.x] = bad ? -1 : sum;
  __syncthreads();

  if (threadIdx.x == 0) {
    sum = 0;
    sound = !kernels::add_repeats(sums, 0, blockDim.x, sum, sums).is_bad();
    // A failure is rare, so one thread looks for the first by going over everything.
    int64_t again = 0;
    const BadRepeats finding = sound ? kernel.judge_total(sum)
                                     : kernels::add_repeats(counts, 0, kernel.length, again, ends);
    if (finding.is_bad()) alarm.raise(fault, finding);
    *total = sum;
  }
  __syncthreads();
  if (!sound || threadIdx.x == 0) return;
  for (int64_t i = begin; i < end; ++i) ends[i] += sums[threadIdx.x - 1];
}

/// Each place searches for the first run that ends after it.
__global__ void list_repeats(Fault fault, int64_t* numbers, const int64_t* ends,
                             kernels::ListRepeats kernel) {
  if (fault.is_raised()) return;
  for (const int64_t place : grid_stride(kernel.total)) {
    numbers[place] =
        first_index_where(0, kernel.length - 1, [&](int64_t run) { return ends[run] > place; });
  }
}

}  // namespace

template <>
void run(const kernels::ClearTriangle& kernel, Pointers data) {
  const auto clear = [&]<class Word>(Word* matrices) {
    enqueue(clear_triangle<Word>, grid_for(kernel.matrices * kernel.rows * kernel.columns),
            matrices, kernel, Divider(kernel.columns), Divider(kernel.rows),
            static_cast<int>(kernel.element_size / sizeof(Word)));
  };
  if (kernel.element_size >= 4) return clear(data.get<uint32_t>(0));
  clear(data.get<uint8_t>(0));
}

template <>
void run(const kernels::TotalRepeats& kernel, Pointers data) {
  enqueue(total_repeats, Grid{1, threads_for(kernel.length)}, data.get<int64_t>(0),
          data.get<int64_t>(1), data.get<int64_t>(2), kernel, Alarm<BadRepeats>());
}

template <>
void run(const kernels::ListRepeats& kernel, Pointers data) {
  enqueue(list_repeats, grid_for(kernel.total), data.get<int64_t>(0), data.get<int64_t>(1), kernel);
}

}  // namespace spoolgrad::cuda
