#include "ops/src/cpu/map.h"

#include <algorithm>
#include <limits>

#include "core/src/parallel.h"
#include "core/src/recording.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/zero_divisor.h"

namespace spoolgrad::cpu {
namespace {

constexpr int kMaxOperands = LoopPlan::kMaxOperands;
static_assert(kMaxOperands == detail::FlatLoop::kMostOperands);

// The operands of one call. Operand 0 is the result.
class Operands {
 public:
  Operands(const kernels::Map& map, Pointers data) : map_(map) {
    for (int k = 0; k < map.plan.operand_count; ++k) {
      std::byte* tensor = data.get(k);
      first_[k] = tensor != nullptr ? tensor : const_cast<std::byte*>(map.constants[k].bytes);
      const int64_t stride = map.plan.strides[0][k];
      if (k > 0 && stride == 0) repeated_ |= 1U << (k - 1);
      if (map.dtypes[k] != map.compute || stride > 1) staged_ |= 1U << k;
    }
  }

  // Applies `loop` to a run of the plan, given the offset at which each operand starts.
  void run(MapLoop loop, const int64_t* offsets, int64_t count) const {
    if (staged_ != 0) return run_staged(loop, offsets, count);
    const void* arguments[kMaxOperands];
    for (int k = 1; k < map_.plan.operand_count; ++k) arguments[k - 1] = address(k, offsets[k]);
    loop(address(0, offsets[0]), arguments, repeated_, count);
  }

 private:
  std::byte* address(int k, int64_t offset) const {
    return first_[k] + offset * elementSize(map_.dtypes[k]);
  }

  // An operand with gaps or of another dtype passes through a buffer that stays in the cache.
  [[gnu::noinline]] void run_staged(MapLoop loop, const int64_t* offsets, int64_t count) const {
    constexpr int64_t kBufferBytes = 4096;
    alignas(64) std::byte buffers[kMaxOperands][kBufferBytes];
    const int64_t block = kBufferBytes / static_cast<int64_t>(elementSize(map_.compute));
    const int64_t* strides = map_.plan.strides[0];
    for (int64_t done = 0; done < count; done += block) {
      const int64_t size = std::min(block, count - done);
      void* places[kMaxOperands] = {};
      for (int k = 0; k < map_.plan.operand_count; ++k) {
        places[k] = address(k, offsets[k] + done * strides[k]);
        if (k == 0 || (staged_ >> k & 1U) == 0) continue;
        converter(map_.compute, map_.dtypes[k])(buffers[k], 1, places[k], strides[k],
                                                strides[k] == 0 ? 1 : size);
        places[k] = buffers[k];
      }
      const bool result_staged = (staged_ & 1U) != 0;
      loop(result_staged ? buffers[0] : places[0], places + 1, repeated_, size);
      if (result_staged) {
        converter(map_.dtypes[0], map_.compute)(places[0], strides[0], buffers[0], 1, size);
      }
    }
  }

  const kernels::Map& map_;
  std::byte* first_[kMaxOperands];
  unsigned repeated_ = 0;
  unsigned staged_ = 0;
};

// Fills in `flat`, if the call is one run that needs no staging.
bool as_flat_loop(const kernels::Map& map, Pointers data, detail::FlatLoop& flat) {
  if (map.plan.dims > 1 || map.plan.numel > std::numeric_limits<int32_t>::max()) return false;
  unsigned repeated = 0;
  for (int k = 0; k < map.plan.operand_count; ++k) {
    const int64_t stride = map.plan.strides[0][k];
    if (map.dtypes[k] != map.compute || stride > 1) return false;
    if (stride == 0) repeated |= 1U << k;
    flat.operands[k] = data.get(k) != nullptr ? data.get(k) : map.constants[k].bytes;
  }
  flat.count = static_cast<int32_t>(map.plan.numel);
  flat.repeated = repeated >> 1;
  flat.operand_count = map.plan.operand_count;
  return true;
}

}  // namespace

void run_map(const kernels::Map& map, Pointers data, MapLoop loop, int64_t cost) {
  const size_t element_bytes = elementSize(map.compute);
  cost *= static_cast<int64_t>(element_bytes / sizeof(float));
  if (detail::FlatLoop flat; as_flat_loop(map, data, flat)) {
    flat.function = loop;
    flat.element_bytes = element_bytes;
    flat.cost = cost;
    if (detail::Recording* listener = detail::recording()) listener->on_flat_loop(flat);
    if (flat.count <= detail::FlatLoop::kShortRun && detail::parallel_grain > 1) return flat.run();
  }
  const LoopPlan& plan = map.plan;
  const Operands operands(map, data);
  detail::parallel_for(plan.numel, cost, [&](int64_t begin, int64_t end) {
    for_each_run(plan, begin, end, [&](const int64_t* offsets, int64_t count) {
      operands.run(loop, offsets, count);
    });
  });
}

template <>
void run(const kernels::CheckDivisor& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  const ConvertRun widen = converter(kInt64, kernel.dtype);
  for_each_run(plan, 0, plan.numel, [&](const int64_t* offsets, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      int64_t divisor = 0;
      const int64_t offset = offsets[0] + i * plan.strides[0][0];
      widen(&divisor, 1, data.get(0) + offset * elementSize(kernel.dtype), 1, 1);
      if (divisor == 0) kernels::ZeroDivisor{kernel.operation}.fail();
    }
  });
}

}  // namespace spoolgrad::cpu
