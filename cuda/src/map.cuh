#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "cuda/src/walk.cuh"
#include "ops/src/formulas/kernel_table.h"
#include "ops/src/kernels/map.h"
#include "ops/src/lane/lane.h"
#include "ops/src/lane/math.h"

// The elementwise kernel. It is memory-bound, so where the layout allows it a thread takes a pack:
// as many adjacent elements as one 16-byte access moves. The remaining elements, which may be all,
// get a thread each. One kernel does both, so a formula is compiled only once. Bools and 16-bit
// floats are packed too, as many as there are of the type that they are computed in.

namespace spoolgrad::cuda {

/// The elements in a pack. Complex formulas are too long to compile twice over.
template <class T>
inline constexpr int kLanes = kernels::ComplexNumber<T> ? 1 : 16 / sizeof(T);

/// Where each operand starts; null for a constant.
using Addresses = std::array<void*, LoopPlan::kMaxOperands>;

/// How many packs of `lanes` elements cover the first positions of the plan.
int64_t count_packs(const kernels::Map& map, const Addresses& data, int lanes);

/// An operand of the kernel, seen as values of the compute type T.
template <class T>
struct MapOperand {
  using Values = Pack<T, kLanes<T>>;
  using Bools = Pack<uint8_t, kLanes<T>>;
  using Halves = Pack<uint16_t, kLanes<T>>;
  static constexpr bool kIsFloat = std::is_same_v<T, float>;

  /// A pack from `offset` on, or one element in every lane.
  __device__ Values load(int64_t offset, bool packed) const {
    Values pack;
    if (!packed || repeated) {
      const T value = first == nullptr ? constant : load_as<T>(first, offset, dtype);
      for (T& lane : pack.values) lane = value;
    } else if (dtype == kBool) {
      const Bools bools = Bools::load(static_cast<const uint8_t*>(first) + offset, 0);
      for (int i = 0; i < kLanes<T>; ++i) pack.values[i] = T(bools.values[i] != 0 ? 1 : 0);
    } else if (!kIsFloat || dtype == kFloat32) {
      pack = Values::load(static_cast<const T*>(first) + offset, 0);
    } else if constexpr (kIsFloat) {
      const Halves halves = Halves::load(static_cast<const uint16_t*>(first) + offset, 0);
      for (int i = 0; i < kLanes<T>; ++i) pack.values[i] = from_16_bits(halves.values[i], dtype);
    }
    return pack;
  }

  /// The whole pack, or its first lane.
  __device__ void store(int64_t offset, bool packed, const Values& pack) const {
    if (!packed) {
      store_as(first, offset, dtype, pack.values[0]);
    } else if (dtype == kBool) {
      Bools bools;
      for (int i = 0; i < kLanes<T>; ++i) bools.values[i] = cuda::convert<bool>(pack.values[i]);
      bools.store(static_cast<uint8_t*>(first) + offset, 0);
    } else if (!kIsFloat || dtype == kFloat32) {
      pack.store(static_cast<T*>(first) + offset, 0);
    } else if constexpr (kIsFloat) {
      Halves halves;
      for (int i = 0; i < kLanes<T>; ++i) halves.values[i] = to_16_bits(pack.values[i], dtype);
      halves.store(static_cast<uint16_t*>(first) + offset, 0);
    }
  }

  void* first;  // null for a constant
  T constant;
  ScalarType dtype;
  bool repeated;  // along the innermost loop
};

/// A kernels::Map as the kernel gets it. Its items are the packs, and then the single elements.
template <class T, int kOperands>
struct MapWork {
  [[gnu::noinline]] MapWork(const kernels::Map& map, const Addresses& data)
      : packs(count_packs(map, data, kLanes<T>)),
        items(map.plan.numel - packs * (kLanes<T> - 1)),
        walk(map.plan) {
    for (int k = 0; k < kOperands; ++k) {
      void* first = data[k];
      operands[k] = {first, first == nullptr ? value_of<T>(map.constants[k]) : T(0), map.dtypes[k],
                     map.plan.strides[0][k] == 0};
    }
  }

  int64_t packs;
  int64_t items;
  bool heeds_fault = true;
  MapOperand<T> operands[kOperands];
  Walk<kOperands> walk;
};

template <class Part, class T, int kOperands, size_t... K>
__device__ void map_item(const MapWork<T, kOperands>& work, int64_t item,
                         std::index_sequence<K...> /*arguments*/) {
  using V = kernels::Lane<T>;
  using Values = typename MapOperand<T>::Values;
  const bool packed = kLanes<T> > 1 && item < work.packs;
  const auto at = work.walk(item + (packed ? item : work.packs) * (kLanes<T> - 1));
  const Values arguments[] = {work.operands[K + 1].load(at[K + 1], packed)...};
  Values result = {};
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) {
    if (i > 0 && !packed) break;
    result.values[i] = Part::template apply<V>(V(arguments[K].values[i])...).value();
  }
  work.operands[0].store(at[0], packed, result);
}

template <class Part, class T>
__global__ void map_elements(Fault fault,
                             const __grid_constant__ MapWork<T, Part::kArguments + 1> work) {
  if (work.heeds_fault && fault.is_raised()) return;
  for (const int64_t item : grid_stride(work.items)) {
    map_item<Part>(work, item, std::make_index_sequence<Part::kArguments>());
  }
}

template <class Part, class T>
void enqueue_map(const kernels::Map& map, const Addresses& data) {
  const MapWork<T, Part::kArguments + 1> work(map, data);
  enqueue(map_elements<Part, T>, grid_for(work.items), work);
}

struct MapMaker {
  using Function = void (*)(const kernels::Map& map, const Addresses& data);

  template <class Part, class T>
  static constexpr Function make() {
    return enqueue_map<Part, T>;
  }
};

/// The kernels of all formulas, defined in map_0.cu to map_3.cu.
using MapTable = formulas::KernelTable<MapMaker>;
extern const MapTable kMaps0, kMaps1, kMaps2, kMaps3;

}  // namespace spoolgrad::cuda
