#include "ops/src/kernels/join.h"

#include <algorithm>
#include <cstring>

#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {

template <>
void run(const kernels::ClearTriangle& kernel, Pointers data) {
  std::byte* matrices = data.get(0);
  const int64_t columns = kernel.columns;
  parallel_for_each(kernel.matrices * kernel.rows, columns, [&](int64_t row) {
    const int64_t on_diagonal = row % kernel.rows + kernel.diagonal;
    const int64_t first = kernel.above ? std::clamp<int64_t>(on_diagonal + 1, 0, columns) : 0;
    const int64_t last = kernel.above ? columns : std::clamp<int64_t>(on_diagonal, 0, columns);
    std::memset(matrices + (row * columns + first) * kernel.element_size, 0,
                (last - first) * kernel.element_size);
  });
}

template <>
void run(const kernels::TotalRepeats& kernel, Pointers data) {
  int64_t total = 0;
  kernels::BadRepeats finding = kernels::add_repeats(data.get<const int64_t>(2), 0, kernel.length,
                                                     total, data.get<int64_t>(1));
  if (!finding.is_bad()) finding = kernel.judge_total(total);
  if (finding.is_bad()) finding.fail();
  *data.get<int64_t>(0) = total;
}

template <>
void run(const kernels::ListRepeats& kernel, Pointers data) {
  auto* numbers = data.get<int64_t>(0);
  const auto* ends = data.get<const int64_t>(1);
  for (int64_t i = 0; i < kernel.length; ++i) {
    std::fill(numbers + (i == 0 ? 0 : ends[i - 1]), numbers + ends[i], i);
  }
}

}  // namespace spoolgrad::cpu
