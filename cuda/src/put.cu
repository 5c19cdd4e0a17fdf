#include <algorithm>
#include <functional>

#include "cuda/src/indexing.cuh"
#include "cuda/src/merge_sort.cuh"

// Several values may go to one element, and must arrive in order: that decides which one stays, or
// how their sum rounds. Atomics would let them race. Instead each element is given to one thread.
//
// Only the plan's loops that do not move through the tensor can lead to one element twice. Call
// their steps "turns". With few turns, or enough else to keep the GPU busy, a thread takes all the
// turns of one position of the other loops. Otherwise the turns are sorted by their index, which
// brings those for one element together, still in order, and a thread takes each such group.

namespace spoolgrad::cuda {
namespace {

using kernels::IndexedAxis;

struct Replace {
  template <class T>
  __device__ T operator()(T /*element*/, T value) const {
    return value;
  }
};

// Bytes that are viewed as bool may be other than 0 or 1, which no C++ bool may.
struct Either {
  __device__ uint8_t operator()(uint8_t element, uint8_t value) const {
    return element != 0 || value != 0;
  }
};

struct Add {
  template <class T>
  __device__ T operator()(T element, T value) const {
    return static_cast<T>(element + value);
  }
};

/// Those loops of a plan whose strides pass the test.
template <class Test>
LoopPlan loops_where(const LoopPlan& plan, Test test) {
  LoopPlan chosen(1, plan.operand_count);
  int dims = 0;
  for (int dim = 0; dim < plan.dims; ++dim) {
    if (!test(plan.strides[dim])) continue;
    chosen.numel *= chosen.sizes[dims] = plan.sizes[dim];
    std::copy_n(plan.strides[dim], plan.operand_count, chosen.strides[dims++]);
  }
  chosen.dims = std::max(dims, 1);
  return chosen;
}

bool is_turn(const int64_t* strides) { return strides[kTensor] == 0; }
/// Whether each step of the loop has a list of indices of its own, as in scatter.
bool changes_list(const int64_t* strides) { return !is_turn(strides) && strides[kIndices] != 0; }

template <class T, class Combine>
__global__ void put_in_turn(Fault fault, int64_t count, Walk<3> others, int64_t turn_count,
                            Walk<3> turns, IndexedAxis axis, T* tensor, const int64_t* indices,
                            const T* values) {
  if (fault.is_raised()) return;
  for (const int64_t position : grid_stride(count)) {
    const Offsets<3> first = others(position);
    for (int64_t turn = 0; turn < turn_count; ++turn) {
      const Offsets<3> at = turns(turn);
      T& element = tensor[first[kTensor] + axis.offset_of(indices[first[kIndices] + at[kIndices]])];
      element = Combine()(element, values[first[kValues] + at[kValues]]);
    }
  }
}

/// A turn's key is the offset that its index leads to.
struct OffsetsOfTurns {
  __device__ uint64_t operator()(int64_t list, int64_t turn) const {
    return axis.offset_of(indices[lists(list)[kIndices] + turns(turn)[kIndices]]);
  }

  const int64_t* indices;
  IndexedAxis axis;
  Walk<2> lists;
  Walk<2> turns;
};

/// A fourth operand of the plan below: the place in a sorted list.
constexpr int kRank = 3;

/// The same loops, which keep neighbouring threads on neighbouring elements. But the turns are
/// those in sorted order, and the second operand is the sorted lists.
LoopPlan plan_over_sorted(LoopPlan plan, int64_t turn_count) {
  int64_t turns_inside = 1;
  int64_t items_inside = turn_count;
  for (int dim = 0; dim < plan.dims; ++dim) {
    int64_t* strides = plan.strides[dim];
    strides[kRank] = 0;
    if (is_turn(strides)) {
      strides[kIndices] = strides[kRank] = turns_inside;
      strides[kValues] = 0;
      turns_inside *= plan.sizes[dim];
    } else if (changes_list(strides)) {
      strides[kIndices] = items_inside;
      items_inside *= plan.sizes[dim];
    }
  }
  plan.operand_count = kRank + 1;
  return plan;
}

// There is a thread for each value, and those that find theirs first in its group do the work.
template <class T, class Combine>
__global__ void put_groups(Fault fault, int64_t count, Walk<4> walk, int64_t turn_count,
                           Walk<3> turns, T* tensor, const SortItem* sorted, const T* values) {
  if (fault.is_raised()) return;
  constexpr int kBatch = 8;
  for (const int64_t position : grid_stride(count)) {
    const Offsets<4> at = walk(position);
    const SortItem* group = sorted + at[kIndices];
    const uint64_t key = group[0].key;
    if (at[kRank] > 0 && group[-1].key == key) continue;

    T& element = tensor[at[kTensor] + static_cast<int64_t>(key)];
    T total = element;
    // A common word of a text makes a long group, so its values are fetched a batch at a time.
    for (int64_t done = 0, found = kBatch; found == kBatch; done += kBatch) {
      T batch[kBatch] = {};
      found = 0;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (at[kRank] + done + i >= turn_count || group[done + i].key != key) break;
        batch[i] = values[at[kValues] + turns(group[done + i].position)[kValues]];
        ++found;
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) total = i < found ? Combine()(total, batch[i]) : total;
    }
    element = total;
  }
}

template <class T, class Combine>
void put(const kernels::Put& kernel, Pointers data) {
  constexpr int64_t kFewTurns = 16;
  constexpr int64_t kEnoughThreads = 1 << 16;
  const LoopPlan& plan = kernel.plan;
  const LoopPlan turns = loops_where(plan, is_turn);
  const LoopPlan others = loops_where(plan, std::not_fn(is_turn));
  T* tensor = data.get<T>(kTensor);
  const auto* indices = data.get<const int64_t>(kIndices);
  const T* values = data.get<T>(kValues);
  if (turns.numel <= kFewTurns || others.numel >= kEnoughThreads) {
    return enqueue(put_in_turn<T, Combine>, grid_for(others.numel), others.numel, Walk<3>(others),
                   turns.numel, Walk<3>(turns), kernel.axis, tensor, indices, values);
  }

  const LoopPlan lists = loops_where(plan, changes_list);
  const MergeSort sort(lists.numel, turns.numel, turns.numel);
  const Scratch buffer(sort.buffer_bytes());
  SortItem* sorted = sort.enqueue_sort(
      OffsetsOfTurns{indices, kernel.axis, Walk<2>(lists), Walk<2>(turns)}, buffer.get<SortItem>());
  enqueue(put_groups<T, Combine>, grid_for(plan.numel), plan.numel,
          Walk<4>(plan_over_sorted(plan, turns.numel)), turns.numel, Walk<3>(turns), tensor, sorted,
          values);
}

}  // namespace

template <>
void run(const kernels::Put& kernel, Pointers data) {
  const ScalarType dtype = kernel.dtype;
  if (!kernel.adds) {
    return dispatch_size(elementSize(dtype), data,
                         [&]<class T>(std::type_identity<T>) { put<T, Replace>(kernel, data); });
  }
  if (dtype == kBool) return put<uint8_t, Either>(kernel, data);
  if (isIntegralType(dtype, false)) {
    // Unsigned sums wrap, and have the same bits as signed ones.
    return dispatch_size(elementSize(dtype), data, [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_integral_v<T>) put<T, Add>(kernel, data);
    });
  }
  cuda::dispatch<float, double, Complex<float>, Complex<double>>(
      "put", dtype, [&]<class T>(std::type_identity<T>) { put<T, Add>(kernel, data); });
}

}  // namespace spoolgrad::cuda
