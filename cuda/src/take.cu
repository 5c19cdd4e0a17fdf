#include "cuda/src/check.cuh"
#include "cuda/src/indexing.cuh"
#include "cuda/src/walk.cuh"

// The kernels of indexing in which each thread writes an element of its own.

namespace spoolgrad::cuda {
namespace {

using kernels::IndexedAxis;

struct IndexIsInRange {
  using Finding = kernels::BadIndex;

  __device__ bool fails(int64_t position) const {
    const int64_t index = indices[walk(position)[0]];
    return index < lowest || index >= blank.size;
  }
  __device__ Finding finding(int64_t position) const {
    Finding found = blank;
    found.index = indices[walk(position)[0]];
    return found;
  }

  const int64_t* indices;
  Walk<1> walk;
  int64_t lowest;
  Finding blank;
};

__global__ void locate(Fault fault, int64_t count, Walk<2> walk, IndexedAxis axis, bool adds,
                       int64_t* offsets, const int64_t* indices) {
  if (fault.is_raised()) return;
  for (const int64_t position : grid_stride(count)) {
    const Offsets<2> at = walk(position);
    offsets[at[0]] = (adds ? offsets[at[0]] : 0) + axis.offset_of(indices[at[1]]);
  }
}

/// A check that takes each element whose index passes it.
template <class T>
struct TakeInRange {
  using Finding = kernels::BadIndex;

  __device__ bool fails(int64_t position) const {
    const Offsets<3> at = walk(position);
    const int64_t index = indices[at[kIndices]];
    if (index < lowest || index >= blank.size) return true;
    values[at[kValues]] = tensor[at[kTensor] + axis.offset_of(index)];
    return false;
  }
  __device__ Finding finding(int64_t position) const {
    Finding found = blank;
    found.index = indices[walk(position)[kIndices]];
    return found;
  }

  const T* tensor;
  const int64_t* indices;
  T* values;
  IndexedAxis axis;
  int64_t lowest;
  Finding blank;
  Walk<3> walk;
};

/// Where whole rows are taken, as by an embedding, two neighbours can move as one element of twice
/// the size. Makes `kernel` count in those, or returns false if some pair would be misaligned.
bool join_pairs(kernels::Take& kernel, size_t bytes, Pointers data) {
  LoopPlan& plan = kernel.plan;
  const int64_t* row = plan.strides[0];
  if (row[kTensor] != 1 || row[kValues] != 1 || row[kIndices] != 0) return false;
  for (const int operand : {kTensor, kValues}) {
    if (reinterpret_cast<uintptr_t>(data.get(operand)) % (2 * bytes) != 0) return false;
    for (int dim = 1; dim < plan.dims; ++dim) {
      if (plan.strides[dim][operand] % 2 != 0) return false;
    }
  }
  if (plan.sizes[0] % 2 != 0 || kernel.axis.stride % 2 != 0) return false;

  plan.numel /= 2;
  plan.sizes[0] /= 2;
  kernel.axis.stride /= 2;
  for (int dim = 1; dim < plan.dims; ++dim) {
    plan.strides[dim][kTensor] /= 2;
    plan.strides[dim][kValues] /= 2;
  }
  return true;
}

void enqueue_take(kernels::Take kernel, Pointers data, int64_t lowest,
                  const kernels::BadIndex& blank) {
  size_t bytes = elementSize(kernel.dtype);
  while (bytes < sizeof(Pack<uint64_t>) && join_pairs(kernel, bytes, data)) bytes *= 2;
  dispatch_size(bytes, data, [&]<class T>(std::type_identity<T>) {
    enqueue_check(
        kernel.plan.numel,
        TakeInRange<T>{data.get<T>(kTensor), data.get<int64_t>(kIndices), data.get<T>(kValues),
                       kernel.axis, lowest, blank, Walk<3>(kernel.plan)});
  });
}

}  // namespace

template <>
void run(const kernels::CheckIndices& kernel, Pointers data) {
  const IndexIsInRange test{data.get<int64_t>(0),
                            Walk<1>(kernel.plan),
                            kernel.counts_from_end ? -kernel.size : 0,
                            {kernel.operation, 0, kernel.dim, kernel.size}};
  enqueue_check(kernel.plan.numel, test);
}

template <>
void run(const kernels::Locate& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  enqueue(locate, grid_for(plan.numel), plan.numel, Walk<2>(plan), kernel.axis, kernel.adds,
          data.get<int64_t>(0), data.get<const int64_t>(1));
}

template <>
void run(const kernels::Take& kernel, Pointers data) {
  enqueue_take(kernel, data, INT64_MIN, {"take", 0, 0, INT64_MAX});  // they have been checked
}

template <>
void run(const kernels::CheckedTake& kernel, Pointers data) {
  const int64_t size = kernel.take.axis.size;
  enqueue_take(kernel.take, data, kernel.counts_from_end ? -size : 0,
               {kernel.operation, 0, kernel.dim, size});
}

}  // namespace spoolgrad::cuda
