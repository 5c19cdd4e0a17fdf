#include "cuda/src/copy.h"

#include <cstring>

#include "cuda/src/map.cuh"

namespace spoolgrad::cuda {
namespace {

/// A copy is the elementwise kernel with no formula: its loads and stores do the converting.
struct Identity {
  static constexpr int kArguments = 1;

  template <class V>
  __device__ static V apply(V x) {
    return x;
  }
};

/// The dtype that moves the bits of `dtype` unchanged.
ScalarType carrier_of(ScalarType dtype) {
  if (isComplexType(dtype)) return dtype;  // it may be aligned to half its size only
  const size_t size = elementSize(dtype);
  return size == 1 ? kUInt8 : size == 2 ? kInt16 : size == 4 ? kInt32 : kInt64;
}

/// Makes a copy or fill of rows of narrow elements move int32s, which can be packed.
void widen_to_words(kernels::Map& map, const Addresses& data) {
  constexpr int64_t kWord = sizeof(int32_t);
  const int64_t in_word = kWord / static_cast<int64_t>(elementSize(map.dtypes[0]));
  LoopPlan plan = map.plan;
  if (in_word <= 1 || plan.sizes[0] % in_word != 0) return;
  for (int k = 0; k < 2 && data[k] != nullptr; ++k) {
    if (plan.strides[0][k] != 1 || reinterpret_cast<uintptr_t>(data[k]) % kWord != 0) return;
    for (int dim = 1; dim < plan.dims; ++dim) {
      if (plan.strides[dim][k] % in_word != 0) return;
      plan.strides[dim][k] /= in_word;
    }
  }
  plan.sizes[0] /= in_word;
  plan.numel /= in_word;
  map.plan = plan;
  map.dtypes[0] = map.dtypes[1] = kInt32;
}

kernels::Map as_map(const kernels::Copy& copy, const Addresses& data) {
  kernels::Map map(0, 2);
  map.plan = copy.plan;
  map.dtypes[0] = copy.to;
  map.dtypes[1] = copy.from;
  if (copy.to == copy.from) {
    map.dtypes[0] = map.dtypes[1] = carrier_of(copy.to);
    // The constant is repeated to fill its 16 bytes, so it is right at any width.
    const size_t size = elementSize(copy.to);
    for (size_t i = 0; i < sizeof(copy.constant); i += size) {
      std::memcpy(map.constants[1].bytes + i, copy.constant.bytes, size);
    }
    widen_to_words(map, data);
  }
  // Bool becomes any type on loading, so that way the other operand can be packed too.
  map.compute = detail::compute_dtype(map.dtypes[map.dtypes[1] == kBool ? 0 : 1]);
  return map;
}

constexpr int kTile = kWarpSize;

/// Matrices whose rows are contiguous in the destination, and whose columns are in the source.
struct Transposition {
  int64_t rows, columns;
  int64_t to_stride, from_stride;
  int64_t tiles;
  Divider tiles_across, tiles_down;
  Walk<2> matrices;
};

/// A block transposes one tile at a time in shared memory, so that each warp reads neighbours and
/// writes neighbours.
template <class T>
__global__ void copy_transposed(Fault fault, T* to, const T* from, Transposition shape) {
  if (fault.is_raised()) return;
  // The spare column puts the elements of a column in different banks.
  __shared__ T tile[kTile][kTile + 1];
  for (const int64_t number : block_stride(shape.tiles)) {
    const auto [rest, across] = shape.tiles_across.divide(number);
    const auto [matrix, down] = shape.tiles_down.divide(rest);
    const auto at = shape.matrices(matrix);
    for (const int64_t i : thread_stride(kTile * kTile)) {
      const int64_t row = down * kTile + i % kTile;
      const int64_t column = across * kTile + i / kTile;
      if (row >= shape.rows || column >= shape.columns) continue;
      tile[i % kTile][i / kTile] = from[at[1] + column * shape.from_stride + row];
    }
    __syncthreads();
    for (const int64_t i : thread_stride(kTile * kTile)) {
      const int64_t row = down * kTile + i / kTile;
      const int64_t column = across * kTile + i % kTile;
      if (row >= shape.rows || column >= shape.columns) continue;
      to[at[0] + row * shape.to_stride + column] = tile[i / kTile][i % kTile];
    }
    __syncthreads();
  }
}

/// False, with nothing done, unless this is a transposition that fills most of a tile.
bool try_transposed(const kernels::Copy& copy, const Addresses& data) {
  const LoopPlan& plan = copy.plan;
  const int down = copy.transposed_loop();
  const int64_t rows = plan.sizes[down];
  const int64_t columns = plan.sizes[0];
  const ScalarType carrier = carrier_of(copy.to);
  if (down == 0 || std::min(rows, columns) < kTile / 2) return false;
  if (carrier == kUInt8 || isComplexType(carrier)) return false;

  LoopPlan matrices = plan;
  matrices.sizes[0] = matrices.sizes[down] = 1;
  const int64_t tiles_across = divide_up(columns, kTile);
  const int64_t tiles_down = divide_up(rows, kTile);
  const Transposition shape{.rows = rows,
                            .columns = columns,
                            .to_stride = plan.strides[down][0],
                            .from_stride = plan.strides[0][1],
                            .tiles = plan.numel / (rows * columns) * tiles_across * tiles_down,
                            .tiles_across = Divider(tiles_across),
                            .tiles_down = Divider(tiles_down),
                            .matrices = Walk<2>(matrices)};
  cuda::dispatch<int16_t, int32_t, int64_t>("copy", carrier, [&]<class T>(std::type_identity<T>) {
    enqueue(copy_transposed<T>, Grid{blocks_for(shape.tiles)}, static_cast<T*>(data[0]),
            static_cast<const T*>(data[1]), shape);
  });
  return true;
}

}  // namespace

void enqueue_copy(const kernels::Copy& copy, void* to, const void* from) {
  const Addresses data = {to, const_cast<void*>(from)};
  if (try_transposed(copy, data)) return;
  const kernels::Map map = as_map(copy, data);
  dispatch_compute("copy", map.compute, [&]<class T>(std::type_identity<T>) {
    MapWork<T, 2> work(map, data);
    work.heeds_fault = !copy.initialises;
    enqueue(map_elements<Identity, T>, grid_for(work.items), work);
  });
}

template <>
void run(const kernels::Copy& kernel, Pointers data) {
  enqueue_copy(kernel, data.get(0), data.get(1));
}

}  // namespace spoolgrad::cuda
