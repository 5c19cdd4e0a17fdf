#include "ops/src/cpu/map.h"

#include <array>
#include <utility>

#include "core/src/parallel.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/panel.h"
#include "ops/src/cpu/unrolled_loops.h"
#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/map.h"
#include "ops/src/kernels/run.h"
#include "ops/src/kernels/zero_divisor.h"

namespace spoolgrad::cpu {
namespace {

constexpr int kMaxOperands = LoopPlan::kMaxOperands;
constexpr int64_t kBufferBytes = 8192;
// Up to this many elements, setting up threads or blocks would take longer than the loop.
constexpr int64_t kShortLoop = 1024;

const formulas::Kernels<LoopMaker>& loops_of(const kernels::Map& map) {
  return formulas::kernels_of<kLoops0, kLoops1, kLoops2, kLoops3>(map.formula);
}

int64_t buffer_capacity(const kernels::Map& map) {
  return kBufferBytes / static_cast<int64_t>(elementSize(map.compute));
}

// The operands of one call. Operand 0 is the result.
class Operands {
 public:
  Operands(const kernels::Map& map, Pointers data) : map_(map) {
    for (int k = 0; k < map.plan.operand_count; ++k) {
      std::byte* tensor = data.get(k);
      first_[k] = tensor != nullptr ? tensor : const_cast<std::byte*>(map.constants[k].bytes);
      const int64_t stride = map.plan.strides[0][k];
      if (k > 0 && stride == 0) repeated_ |= 1U << (k - 1);
      if (map.dtypes[k] != map.compute || stride > 1) needs_staging_ = true;
    }
  }

  bool needs_staging() const { return needs_staging_; }

  // Applies `loop` to the positions [begin, end) of the plan, with no copy to a buffer.
  void run_directly(MapLoop loop, int64_t begin, int64_t end) const {
    const auto bytes = static_cast<int64_t>(elementSize(map_.compute));
    const int operand_count = map_.plan.operand_count;
    for_each_run(map_.plan, begin, end, [&](const int64_t* offsets, int64_t count) {
      void* places[kMaxOperands] = {};
      for (int k = 0; k < kMaxOperands && k < operand_count; ++k)
        places[k] = first_[k] + offsets[k] * bytes;
      loop(places[0], places + 1, repeated_, count);
    });
  }

  // Applies `loop` once to each panel that `visit` gives. An operand with gaps or of another dtype
  // passes through a buffer that stays in the cache.
  template <class Visit>
  void run_staged(MapLoop loop, const int64_t* row_strides, const Visit& visit) const {
    alignas(64) std::byte buffers[kMaxOperands][kBufferBytes];
    // An operand that is broadcast over the panels fills its buffer only once.
    std::array<int64_t, 3> buffered[kMaxOperands] = {};
    visit([&](const int64_t* offsets, int64_t rows, int64_t columns) {
      const auto own = [&](int k) {
        return Panel{address(k, offsets[k]), map_.dtypes[k], rows > 1 ? row_strides[k] : 0,
                     map_.plan.strides[0][k]};
      };
      const auto buffer = [&](int k) { return Panel{buffers[k], map_.compute, columns, 1}; };
      void* places[kMaxOperands] = {};
      unsigned repeated = 0;
      for (int k = 0; k < map_.plan.operand_count; ++k) {
        const Panel panel = own(k);
        const bool is_even = rows == 1 || panel.row_stride == columns * panel.column_stride;
        const bool is_single = k > 0 && is_even && panel.column_stride == 0;
        if (is_single) repeated |= 1U << (k - 1);
        const bool fits =
            panel.dtype == map_.compute && (is_single || (is_even && panel.column_stride == 1));
        places[k] = fits ? panel.first : buffers[k];
        const std::array wanted = {offsets[k], rows, columns};
        if (fits || k == 0 || std::exchange(buffered[k], wanted) == wanted) continue;
        copy_panel(buffer(k), panel, is_single ? 1 : rows, is_single ? 1 : columns);
      }
      loop(places[0], places + 1, repeated, rows * columns);
      if (places[0] == buffers[0]) copy_panel(own(0), buffer(0), rows, columns);
    });
  }

 private:
  std::byte* address(int k, int64_t offset) const {
    return first_[k] + offset * elementSize(map_.dtypes[k]);
  }

  const kernels::Map& map_;
  std::byte* first_[kMaxOperands];
  unsigned repeated_ = 0;
  bool needs_staging_ = false;
};

[[gnu::always_inline]] inline std::optional<FlatLoop> flat_loop_of(const kernels::Map& map) {
  if (map.plan.dims > 1) return std::nullopt;
  unsigned repeated = 0;
  for (int k = 0; k < map.plan.operand_count; ++k) {
    const int64_t stride = map.plan.strides[0][k];
    if (map.dtypes[k] != map.compute || stride > 1) return std::nullopt;
    if (stride == 0) repeated |= 1U << k;
  }
  return FlatLoop{loops_of(map).find(map.part, map.compute), repeated >> 1};
}

MapLoop best_loop(const kernels::Map& map) {
  const std::optional<FlatLoop> flat =
      map.plan.numel > kShortLoop ? flat_loop_of(map) : std::nullopt;
  const MapLoop unrolled = flat ? unrolled_loop(map, flat->repeated) : nullptr;
  return unrolled != nullptr ? unrolled : loops_of(map).find(map.part, map.compute);
}

// Not inlined, so that a short flat loop does not pay for this one's registers and stack.
[[gnu::noinline]] void run_plan(const kernels::Map& map, Pointers data) {
  const MapLoop loop = best_loop(map);
  const int64_t cost = element_cost(map);
  const LoopPlan& plan = map.plan;
  const Operands operands(map, data);
  if (!operands.needs_staging() && !PanelGrid::pays_for(plan)) {
    return detail::parallel_for(plan.numel, cost, [&](int64_t begin, int64_t end) {
      operands.run_directly(loop, begin, end);
    });
  }
  const PanelGrid grid(plan, buffer_capacity(map));
  detail::parallel_for(
      grid.count(), cost * grid.elements_of_each(), [&](int64_t begin, int64_t end) {
        operands.run_staged(loop, grid.row_strides(),
                            [&](const auto& body) { grid.visit(begin, end, body); });
      });
}

}  // namespace

std::optional<FlatLoop> as_flat_loop(const kernels::Map& map) {
  std::optional<FlatLoop> flat = flat_loop_of(map);
  if (flat) flat->function = best_loop(map);
  return flat;
}

// The formulas that do not accept integers are those with a division or a series in them.
int64_t element_cost(const kernels::Map& map) {
  const int64_t steps = (loops_of(map).accepts & formulas::kInteger) != 0 ? 1 : 4;
  return steps * static_cast<int64_t>(elementSize(map.compute) / sizeof(float));
}

template <>
void run(const kernels::Map& kernel, Pointers data) {
  const bool is_short = kernel.plan.numel <= kShortLoop && detail::parallel_grain > 1;
  const std::optional<FlatLoop> flat = is_short ? flat_loop_of(kernel) : std::nullopt;
  if (!flat) return run_plan(kernel, data);
  const void* arguments[kMaxOperands];
  for (int k = 1; k < kernel.plan.operand_count; ++k) {
    arguments[k] = data.get(k) != nullptr ? data.get(k) : kernel.constants[k].bytes;
  }
  flat->function(data.get(0), arguments + 1, flat->repeated, kernel.plan.numel);
}

template <>
void run_part(const kernels::Map& kernel, Pointers data, int64_t begin, int64_t end) {
  const MapLoop loop = loops_of(kernel).find(kernel.part, kernel.compute);
  const Operands operands(kernel, data);
  if (!operands.needs_staging() && !PanelGrid::pays_for(kernel.plan)) {
    return operands.run_directly(loop, begin, end);
  }
  operands.run_staged(loop, kernel.plan.strides[1], [&](const auto& body) {
    for_each_panel(kernel.plan, begin, end, buffer_capacity(kernel), body);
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
