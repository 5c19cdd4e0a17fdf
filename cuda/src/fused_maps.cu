#include "ops/src/kernels/fused_maps.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "cuda/src/map.cuh"

// An interpreter of elementwise formulas. All threads take the same steps, so no warp diverges, and
// each thread has several elements, which share the cost of decoding a step.

namespace spoolgrad::cuda {
namespace {

using kernels::FusedMaps;

/// A kernels::FusedMaps as the kernel gets it.
template <class T>
struct FusedWork {
  struct Layout {
    __device__ int32_t offset_of(int32_t rest) const {
      int32_t offset = 0;
      for (int dim = 0; dim + 1 < dims; ++dim) {
        const Division<int32_t> split = sizes[dim].divide(rest);
        offset += split.remainder * strides[dim];
        rest = split.quotient;
      }
      return offset + rest * strides[dims - 1];
    }

    Divider sizes[FusedMaps::kMaxDims - 1];
    int32_t strides[FusedMaps::kMaxDims];
    int dims;
  };

  struct Place {
    FusedMaps::Kind kind;
    ScalarType dtype;
    uint8_t index;
    union {
      void* first;
      T number;
    };
  };

  FusedWork(const FusedMaps& maps, Pointers data)
      : numel(maps.numel), items(divide_up(numel, kLanes<T>)), step_count(maps.step_count) {
    std::copy_n(maps.steps, step_count, steps);
    for (int i = 0; i < maps.place_count; ++i) {
      const FusedMaps::Place& given = maps.places[i];
      places[i] = {given.kind, given.dtype, given.index, {data.get(i)}};
      if (given.kind == FusedMaps::kNumber) std::memcpy(&places[i].number, given.number, sizeof(T));
    }
    for (int i = 0; i < maps.layout_count; ++i) {
      const FusedMaps::Layout& given = maps.layouts[i];
      layouts[i].dims = given.dims;
      std::copy_n(given.strides, given.dims, layouts[i].strides);
      for (int dim = 0; dim + 1 < given.dims; ++dim)
        layouts[i].sizes[dim] = Divider(given.sizes[dim]);
    }
  }

  int64_t numel;
  int64_t items;
  int step_count;
  FusedMaps::Step steps[FusedMaps::kMaxSteps] = {};
  Place places[FusedMaps::kMaxPlaces] = {};
  Layout layouts[FusedMaps::kMaxLayouts] = {};
};

template <class T>
using Values = Pack<T, kLanes<T>>;

template <class Part, class T, size_t... K>
__device__ void apply_to_lanes(Values<T>* values, std::index_sequence<K...> /*arguments*/) {
  using V = kernels::Lane<T>;
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) {
    values[0].values[i] = Part::template apply<V>(V(values[K].values[i])...).value();
  }
}

/// Finds the formula that has this code among [kBegin, kEnd), by halving. Its result replaces its
/// first argument.
template <class T, int kBegin, int kEnd>
__device__ void apply_code(int code, Values<T>* values) {
  if constexpr (kEnd - kBegin > 1) {
    constexpr int kMiddle = (kBegin + kEnd) / 2;
    code < kMiddle ? apply_code<T, kBegin, kMiddle>(code, values)
                   : apply_code<T, kMiddle, kEnd>(code, values);
  } else {
    using F = std::tuple_element_t<kBegin / FusedMaps::kCodesPerFormula, formulas::All>;
    constexpr int kPart = kBegin % FusedMaps::kCodesPerFormula - 1;
    if constexpr (formulas::kNeedsKernel<F, kPart> && (F::accepts & formulas::kFloating) != 0) {
      using Part = formulas::Part<F, kPart>;
      apply_to_lanes<Part, T>(values, std::make_index_sequence<Part::kArguments>());
    }
  }
}

/// The elements of one thread, which lie `work.items` apart so that neighbouring threads touch
/// neighbouring elements.
template <class T>
class FusedLanes {
 public:
  using Place = typename FusedWork<T>::Place;

  __device__ FusedLanes(const FusedWork<T>& work, int64_t item) : work_(work), item_(item) {}

  __device__ Values<T> load(const Place& place, const Values<T>* registers) const {
    if (place.kind == FusedMaps::kRegister) return registers[place.index];
    Values<T> loaded = {};
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i) {
      if (place.kind == FusedMaps::kNumber) {
        loaded.values[i] = place.number;
      } else if (has(i)) {
        loaded.values[i] = load_as<T>(place.first, offset(place, i), place.dtype);
      }
    }
    return loaded;
  }

  __device__ void store(const Place& place, Values<T> result, Values<T>* registers) const {
#pragma unroll
    for (int i = 0; i < kLanes<T>; ++i) {
      if (place.kind == FusedMaps::kMemory) {
        if (has(i)) store_as(place.first, offset(place, i), place.dtype, result.values[i]);
      } else if (place.dtype != kDtypeOf<T>) {
        result.values[i] = rounded(result.values[i], place.dtype);
      }
    }
    if (place.kind == FusedMaps::kRegister) registers[place.index] = result;
  }

 private:
  __device__ bool has(int lane) const { return item_ + lane * work_.items < work_.numel; }

  __device__ int32_t offset(const Place& place, int lane) const {
    const auto position = static_cast<int32_t>(item_ + lane * work_.items);
    if (place.index == FusedMaps::kContiguous) return position;
    return work_.layouts[place.index].offset_of(position);
  }

  __device__ static T rounded(T value, ScalarType dtype) {
    alignas(16) std::byte element[16];
    store_as(element, 0, dtype, value);
    return load_as<T>(element, 0, dtype);
  }

  const FusedWork<T>& work_;
  int64_t item_;
};

template <class T>
__global__ void run_fused_maps(Fault fault, const __grid_constant__ FusedWork<T> work) {
  constexpr int kCodes = std::tuple_size_v<formulas::All> * FusedMaps::kCodesPerFormula;
  if (fault.is_raised()) return;
  for (const int64_t item : grid_stride(work.items)) {
    const FusedLanes<T> lanes(work, item);
    Values<T> registers[FusedMaps::kRegisters];
    for (int i = 0; i < work.step_count; ++i) {
      const FusedMaps::Step& step = work.steps[i];
      Values<T> values[LoopPlan::kMaxOperands - 1] = {};
#pragma unroll
      for (int k = 1; k < LoopPlan::kMaxOperands; ++k) {
        if (k < step.operand_count)
          values[k - 1] = lanes.load(work.places[step.places[k]], registers);
      }
      if (step.code != FusedMaps::kCopy) apply_code<T, 0, kCodes>(step.code, values);
      lanes.store(work.places[step.places[0]], values[0], registers);
    }
  }
}

}  // namespace

template <>
void run(const FusedMaps& kernel, Pointers data) {
  dispatch<float, double>("capture", kernel.compute, [&]<class T>(std::type_identity<T>) {
    static_assert(sizeof(Fault) + sizeof(FusedWork<T>) <= 4096);
    const FusedWork<T> work(kernel, data);
    enqueue(run_fused_maps<T>, grid_for(work.items), work);
  });
}

}  // namespace spoolgrad::cuda
