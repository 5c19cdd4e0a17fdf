#include "ops/src/kernels/copy.h"

#include "core/src/parallel.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/map.h"
#include "ops/src/cpu/panel.h"
#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

constexpr int64_t kCopiedAtOnce = 2048;  // both sides of a panel fit the first-level cache

/// The two sides of one call.
class Sides {
 public:
  Sides(const kernels::Copy& copy, Pointers data)
      : copy_(copy),
        to_(data.get(0)),
        from_(data.get(1) != nullptr ? data.get(1) : const_cast<std::byte*>(copy.constant.bytes)) {}

  void copy_runs(int64_t begin, int64_t end) const {
    const ConvertRun convert = converter(copy_.to, copy_.from);
    const int64_t* strides = copy_.plan.strides[0];
    for_each_run(copy_.plan, begin, end, [&](const int64_t* at, int64_t count) {
      convert(to(at[0]), strides[0], from(at[1]), strides[1], count);
    });
  }

  auto panel_copier(const int64_t* row_strides) const {
    return [this, row_strides](const int64_t* at, int64_t rows, int64_t columns) {
      const int64_t* strides = copy_.plan.strides[0];
      copy_panel({to(at[0]), copy_.to, row_strides[0], strides[0]},
                 {from(at[1]), copy_.from, row_strides[1], strides[1]}, rows, columns);
    };
  }

 private:
  std::byte* to(int64_t at) const { return to_ + at * static_cast<int64_t>(elementSize(copy_.to)); }
  std::byte* from(int64_t at) const {
    return from_ + at * static_cast<int64_t>(elementSize(copy_.from));
  }

  const kernels::Copy& copy_;
  std::byte* to_;
  std::byte* from_;
};

struct Unchanged {
  template <class V>
  static V apply(V x) {
    return x;
  }
};

}  // namespace

template <>
void run(const kernels::Copy& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  if (plan.numel == 0) return;
  const Sides sides(kernel, data);
  if (!PanelGrid::pays_for(plan)) {
    return detail::parallel_for(plan.numel, 1,
                                [&](int64_t begin, int64_t end) { sides.copy_runs(begin, end); });
  }
  const PanelGrid grid(plan, kCopiedAtOnce);
  detail::parallel_for(grid.count(), grid.elements_of_each(), [&](int64_t begin, int64_t end) {
    grid.visit(begin, end, sides.panel_copier(grid.row_strides()));
  });
}

template <>
void run_part(const kernels::Copy& kernel, Pointers data, int64_t begin, int64_t end) {
  const Sides sides(kernel, data);
  if (!PanelGrid::pays_for(kernel.plan)) return sides.copy_runs(begin, end);
  for_each_panel(kernel.plan, begin, end, kCopiedAtOnce,
                 sides.panel_copier(kernel.plan.strides[1]));
}

std::optional<FlatLoop> as_flat_loop(const kernels::Copy& copy) {
  const int64_t* strides = copy.plan.strides[0];
  const bool is_flat =
      copy.plan.dims == 1 && strides[0] == 1 && (strides[1] == 0 || strides[1] == 1);
  if (!is_flat || copy.to != copy.from) return std::nullopt;
  const unsigned repeated = strides[1] == 0 ? 1 : 0;
  if (copy.to == kFloat32) return FlatLoop{map_loop<Unchanged, float, 0>, repeated};
  if (copy.to == kFloat64) return FlatLoop{map_loop<Unchanged, double, 0>, repeated};
  return std::nullopt;
}

}  // namespace spoolgrad::cpu
