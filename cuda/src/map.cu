#include "cuda/src/check.cuh"
#include "cuda/src/map.cuh"
#include "ops/src/kernels/zero_divisor.h"

namespace spoolgrad::cuda {
namespace {

/// Whether each run of the innermost loop starts an aligned pack of operand k.
bool has_packs(const kernels::Map& map, int k, const void* first, int lanes) {
  const LoopPlan& plan = map.plan;
  if (k > 0 && plan.strides[0][k] == 0) return true;
  const ScalarType dtype = map.dtypes[k];
  const bool converts = dtype == kBool || (is_16_bits(dtype) && map.compute == kFloat32);
  if (plan.strides[0][k] != 1 || (dtype != map.compute && !converts)) return false;
  for (int dim = 1; dim < plan.dims; ++dim) {
    if (plan.strides[dim][k] % lanes != 0) return false;
  }
  return reinterpret_cast<uintptr_t>(first) % (lanes * elementSize(dtype)) == 0;
}

struct DivisorCheck {
  using Finding = kernels::ZeroDivisor;

  __device__ bool fails(int64_t position) const {
    return load_as<int64_t>(divisors, walk(position)[0], dtype) == 0;
  }
  __device__ Finding finding(int64_t /*position*/) const { return {operation}; }

  const void* divisors;
  ScalarType dtype;
  kernels::OperationName operation;
  Walk<1> walk;
};

}  // namespace

int64_t count_packs(const kernels::Map& map, const Addresses& data, int lanes) {
  const LoopPlan& plan = map.plan;
  // No pack may straddle two runs.
  if (plan.dims > 1 && plan.sizes[0] % lanes != 0) return 0;
  for (int k = 0; k < plan.operand_count; ++k) {
    if (!has_packs(map, k, data[k], lanes)) return 0;
  }
  return plan.numel / lanes;
}

template <>
void run(const kernels::Map& kernel, Pointers data) {
  const auto& maps = formulas::kernels_of<kMaps0, kMaps1, kMaps2, kMaps3>(kernel.formula);
  Addresses addresses = {};
  for (int k = 0; k < kernel.plan.operand_count; ++k) addresses[k] = data.get(k);
  maps.find(kernel.part, kernel.compute)(kernel, addresses);
}

template <>
void run(const kernels::CheckDivisor& kernel, Pointers data) {
  enqueue_check(kernel.plan.numel,
                DivisorCheck{data.get(0), kernel.dtype, kernel.operation, Walk<1>(kernel.plan)});
}

}  // namespace spoolgrad::cuda
