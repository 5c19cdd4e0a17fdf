#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "ops/src/formulas/cell.h"
#include "ops/src/kernels/recurrent.h"
#include "ops/src/lane/math.h"

namespace spoolgrad::cuda {
namespace {

using kernels::CellStep;
using kernels::Lane;

template <class T>
struct Operands {
  T* parts[CellStep::kParts];
};

/// One element of each operand.
template <class T>
struct Place {
  __device__ Lane<T> read(CellStep::Part part, int gate) const {
    return operands.parts[part][step.offset(part, row, gate, column)];
  }
  __device__ void write(CellStep::Part part, int gate, Lane<T> value) const {
    operands.parts[part][step.offset(part, row, gate, column)] = value.value();
  }

  const CellStep& step;
  const Operands<T>& operands;
  int64_t row;
  int64_t column;
};

/// A thread has one unit of one sample, with all its gates.
template <class T, class Cell>
__global__ void step_cells(Fault fault, CellStep step, Operands<T> operands) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(step.batch * step.width)) {
    const Place<T> at{step, operands, i / step.width, i % step.width};
    step.is_backward ? Cell::backward(at) : Cell::forward(at);
  }
}

template <class T>
void enqueue_step(const CellStep& step, Pointers data) {
  Operands<T> operands;
  for (int part = 0; part < CellStep::kParts; ++part) operands.parts[part] = data.get<T>(part);
  formulas::dispatch_cell(step.cell, [&](auto cell) {
    enqueue(step_cells<T, decltype(cell)>, grid_for(step.batch * step.width), step, operands);
  });
}

}  // namespace

template <>
void run(const CellStep& kernel, Pointers data) {
  cuda::dispatch<float, double>(
      "cell", kernel.dtype, [&]<class T>(std::type_identity<T>) { enqueue_step<T>(kernel, data); });
}

}  // namespace spoolgrad::cuda
