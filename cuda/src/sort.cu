#include "ops/src/kernels/sort.h"

#include <optional>
#include <utility>

#include "cuda/src/elements.cuh"
#include "cuda/src/merge_sort.cuh"

namespace spoolgrad::cuda {
namespace {

__global__ void merge_pairs(Fault fault, Runs runs, Divider stored, Divider kept, int64_t stride,
                            const SortItem* from, SortItem* to) {
  if (fault.is_raised()) return;
  const Runs merged{runs.lines, runs.length, runs.wanted, 2 * runs.width};
  for (const int64_t i : grid_stride(runs.lines * stored.divisor())) {
    const auto [line, slot] = stored.divide(i);
    const auto [run, rank] = kept.divide(slot);
    const SortItem item = from[line * stride + slot];
    int64_t place = rank;
    if (const int64_t others = runs.size_of(run ^ 1); others > 0) {
      place += count_below(from + line * stride + (run ^ 1) * runs.kept(), others, item);
    }
    if (place < merged.kept()) to[line * stride + run / 2 * merged.kept() + place] = item;
  }
}

template <class T>
struct KeysOfElements {
  __device__ T element(int64_t line, int64_t position) const {
    return input[axis.start_of(line) + position * axis.inner];
  }
  __device__ uint64_t operator()(int64_t line, int64_t position) const {
    return kernels::sort_key(element(line, position), descending);
  }

  const T* input;
  kernels::Axis axis;
  bool descending;
};

// The values come from the input, since a key has lost the sign of a zero and the bits of a NaN.
template <class T>
__global__ void write_in_order(Fault fault, KeysOfElements<T> source, const SortItem* sorted,
                               int64_t stride, Divider count, Divider inner, T* values,
                               int64_t* positions) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(source.axis.lines() * count.divisor())) {
    const auto [row, column] = inner.divide(i);
    const auto [outer, rank] = count.divide(row);
    const int64_t line = outer * inner.divisor() + column;
    const int64_t position = sorted[line * stride + rank].position;
    positions[i] = position;
    values[i] = source.element(line, position);
  }
}

}  // namespace

SortItem* MergeSort::enqueue_merges(SortItem* buffer) const {
  SortItem* from = buffer;
  SortItem* to = buffer + runs_.lines * stride();
  for (Runs runs = runs_; runs.width < runs.length; runs.width *= 2) {
    enqueue(merge_pairs, grid_for(runs.lines * runs.stored()), runs, Divider(runs.stored()),
            Divider(runs.kept()), stride(), from, to);
    std::swap(from, to);
  }
  return from;
}

template <>
void run(const kernels::Sort& kernel, Pointers data) {
  const kernels::Axis& axis = kernel.axis;
  const MergeSort sort(axis.lines(), axis.length, kernel.count);
  // The scratch operand is large enough for a full sort, but topk of a long line needs more.
  std::optional<Scratch> larger;
  if (sort.stride() > kernel.count) larger.emplace(sort.buffer_bytes());
  auto* buffer = larger ? larger->get<SortItem>() : data.get<SortItem>(2);

  cuda::dispatch<float, double, int64_t, int32_t>(
      "sort", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        const KeysOfElements<T> keys{data.get<T>(3), axis, kernel.descending};
        const SortItem* sorted = sort.enqueue_sort(keys, buffer);
        enqueue(write_in_order<T>, grid_for(axis.lines() * kernel.count), keys, sorted,
                sort.stride(), Divider(kernel.count), Divider(axis.inner), data.get<T>(0),
                data.get<int64_t>(1));
      });
}

}  // namespace spoolgrad::cuda
