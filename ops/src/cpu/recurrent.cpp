#include "ops/src/kernels/recurrent.h"

#include <algorithm>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/math.h"
#include "ops/src/formulas/cell.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

using kernels::CellLoop;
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
[[gnu::flatten, gnu::noinline]] void apply_to_rows(const CellStep step, T* const* operands,
                                                   int64_t begin, int64_t end, const Rule& rule) {
  T* parts[CellStep::kParts];
  std::copy_n(operands, CellStep::kParts, parts);
  for (int64_t row = begin; row < end; ++row) {
    int64_t column = 0;
    for (; column + Vec<T>::kLanes <= step.width; column += Vec<T>::kLanes) {
      rule(Lanes<T, false>{step, parts, row, column});
    }
    if (column < step.width) rule(Lanes<T, true>{step, parts, row, column});
  }
}

template <class T>
void step_rows(const CellStep& step, T* const* parts, int64_t begin, int64_t end) {
  formulas::dispatch_cell(step.cell, [&]<class Cell>(Cell) {
    if (step.is_backward) {
      apply_to_rows(step, parts, begin, end, [](const auto& at) { Cell::backward(at); });
    } else {
      apply_to_rows(step, parts, begin, end, [](const auto& at) { Cell::forward(at); });
    }
  });
}

int64_t cost_of_row(const CellStep& step) {
  constexpr int64_t kGateCost = 6;
  return kGateCost * kernels::gates_of(step.cell) * step.width;
}

template <class T>
Product<T> product_at(const kernels::MatrixProduct& kernel, T* const* operands) {
  const auto matrix = [&](int k) {
    return Matrix<T>{operands[k], kernel.strides[k].row, kernel.strides[k].column};
  };
  return {kernel.m,
          kernel.n,
          kernel.k,
          matrix(0),
          matrix(1).read_only(),
          matrix(2).read_only(),
          matrix(3).read_only()};
}

/// Takes the samples [begin, end) of one group through all times.
template <class T>
void loop_rows(const CellLoop& loop, Pointers data, int64_t group, int64_t begin, int64_t end) {
  T* now[CellLoop::kOperands];
  for (int k = 0; k < CellLoop::kOperands; ++k)
    now[k] = data.get<T>(k) + group * loop.group_strides[k];
  const auto product = [&](int i) {
    return product_at(loop.products[i], now + CellLoop::first_operand(i));
  };
  // These are chosen for the whole group, so the bits do not depend on how it is divided.
  ProductMethod methods[CellLoop::kMaxProducts];
  for (int i = 0; i < loop.product_count; ++i) methods[i] = choose_method(product(i));

  // For a few rows at a time, a product reads the weight in place and does not pack it.
  constexpr int64_t kMaxRows = 6;
  const int64_t at_once = divide_up(end - begin, divide_up(end - begin, kMaxRows));
  for (int64_t step = 0; step < loop.length; ++step) {
    for (int k = 0; step > 0 && k < CellLoop::kOperands; ++k) now[k] += loop.step_strides[k];
    for (int64_t row = begin; row < end; row += at_once) {
      const int64_t rows = std::min(at_once, end - row);
      loop.in_order(
          [&](int i) { multiply(product(i).block(row, 0, rows, loop.products[i].n), methods[i]); },
          [&] { step_rows(loop.cell, now, row, row + rows); });
    }
  }
}

}  // namespace

template <>
void run(const CellStep& kernel, Pointers data) {
  detail::dispatch<float, double>("cell", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    T* parts[CellStep::kParts];
    for (int part = 0; part < CellStep::kParts; ++part) parts[part] = data.get<T>(part);
    detail::parallel_for(kernel.batch, cost_of_row(kernel),
                         [&](int64_t begin, int64_t end) { step_rows(kernel, parts, begin, end); });
  });
}

// No sample depends on another, so threads meet only at the end, and each keeps its own samples in
// its cache. To share out every step would cost more in passing data between cores than it saves.
template <>
void run(const CellLoop& kernel, Pointers data) {
  int64_t cost = cost_of_row(kernel.cell);
  for (int i = 0; i < kernel.product_count; ++i)
    cost += kernel.products[i].k * kernel.products[i].n / 8;
  detail::dispatch<float, double>("cell", kernel.cell.dtype, [&]<class T>(std::type_identity<T>) {
    parallel_for_groups(kernel.groups, kernel.cell.batch, kernel.length * cost,
                        [&](int64_t group, int64_t begin, int64_t end) {
                          loop_rows<T>(kernel, data, group, begin, end);
                        });
  });
}

}  // namespace spoolgrad::cpu
