#include "ops/src/kernels/copy.h"

#include "core/src/parallel.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/panel.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {

template <>
void run(const kernels::Copy& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  if (plan.numel == 0) return;
  std::byte* to = data.get(0);
  std::byte* from =
      data.get(1) != nullptr ? data.get(1) : const_cast<std::byte*>(kernel.constant.bytes);
  const auto to_size = static_cast<int64_t>(elementSize(kernel.to));
  const auto from_size = static_cast<int64_t>(elementSize(kernel.from));
  const int64_t* strides = plan.strides[0];

  if (PanelGrid::pays_for(plan)) {
    constexpr int64_t kCapacity = 2048;  // both sides of a panel fit the first-level cache
    const PanelGrid grid(plan, kCapacity);
    detail::parallel_for(grid.count(), grid.elements_of_each(), [&](int64_t begin, int64_t end) {
      grid.visit(begin, end, [&](const int64_t* at, int64_t rows, int64_t columns) {
        copy_panel({to + at[0] * to_size, kernel.to, grid.row_stride(0), strides[0]},
                   {from + at[1] * from_size, kernel.from, grid.row_stride(1), strides[1]}, rows,
                   columns);
      });
    });
    return;
  }
  const ConvertRun convert = converter(kernel.to, kernel.from);
  detail::parallel_for(plan.numel, 1, [&](int64_t begin, int64_t end) {
    for_each_run(plan, begin, end, [&](const int64_t* at, int64_t count) {
      convert(to + at[0] * to_size, strides[0], from + at[1] * from_size, strides[1], count);
    });
  });
}

}  // namespace spoolgrad::cpu
