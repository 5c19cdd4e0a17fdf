#include "ops/src/kernels/recurrent.h"

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/simd/math.h"
#include "ops/src/formulas/cell.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::CellStep;

/// A register's worth of each operand, or what is left at the end of a row.
template <class T, bool kIsTail>
struct Lanes {
  Vec<T> read(CellStep::Part part, int gate) const {
    const T* first = address(part, gate);
    return kIsTail ? Vec<T>::load_partial(first, step.width - column) : Vec<T>::load(first);
  }
  void write(CellStep::Part part, int gate, Vec<T> value) const {
    T* first = address(part, gate);
    kIsTail ? value.store_partial(first, step.width - column) : value.store(first);
  }
  T* address(CellStep::Part part, int gate) const {
    return parts[part] + step.offset(part, row, gate, column);
  }

  const CellStep& step;
  T* const* parts;
  int64_t row;
  int64_t column;
};

/// `step` is a copy, so that the compiler knows that no store changes it.
template <class T, class Rule>
[[gnu::flatten]] void apply_to_rows(const CellStep step, Pointers data, int64_t begin, int64_t end,
                                    const Rule& rule) {
  T* parts[CellStep::kParts];
  for (int part = 0; part < CellStep::kParts; ++part) parts[part] = data.get<T>(part);
  for (int64_t row = begin; row < end; ++row) {
    int64_t column = 0;
    for (; column + Vec<T>::kLanes <= step.width; column += Vec<T>::kLanes) {
      rule(Lanes<T, false>{step, parts, row, column});
    }
    if (column < step.width) rule(Lanes<T, true>{step, parts, row, column});
  }
}

template <class T, class Cell>
void run_step(const CellStep& step, Pointers data) {
  constexpr int64_t kGateCost = 6;
  const int64_t cost = kGateCost * kernels::gates_of(step.cell) * step.width;
  detail::parallel_for(step.batch, cost, [&](int64_t begin, int64_t end) {
    if (step.is_backward) {
      apply_to_rows<T>(step, data, begin, end, [](const auto& at) { Cell::backward(at); });
    } else {
      apply_to_rows<T>(step, data, begin, end, [](const auto& at) { Cell::forward(at); });
    }
  });
}

}  // namespace

template <>
void run(const CellStep& kernel, Pointers data) {
  detail::dispatch<float, double>("cell", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    formulas::dispatch_cell(kernel.cell,
                            [&]<class Cell>(Cell) { run_step<T, Cell>(kernel, data); });
  });
}

}  // namespace spoolgrad::cpu
