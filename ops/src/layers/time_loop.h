#pragma once

#include <algorithm>

#include "ops/src/kernels/recurrent.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// An operand that moves on through its tensor at each step, and for each group of samples.
struct Moving {
  Operand first = {};
  int64_t step_stride = 0;
  int64_t group_stride = 0;
};

/// The kernels of one step of a recurrent layer, to be repeated for every time.
class TimeLoop {
 public:
  TimeLoop(const kernels::CellStep& cell, int64_t length, int64_t groups)
      : loop_{cell, length, groups} {}

  /// out = a weight + addend, for contiguous matrices with a row for each sample.
  void add_product(Moving out, Moving a, const Tensor& weight, Moving addend = {},
                   int64_t addend_row_stride = 0) {
    const int index = loop_.product_count++;
    kernels::MatrixProduct& product = loop_.products[index];
    product.dtype = weight.dtype();
    product.m = loop_.cell.batch;
    product.k = weight.size(0);
    product.n = weight.size(1);
    product.strides[0] = {product.n, 1};
    product.strides[1] = {product.k, 1};
    product.strides[2] = {weight.stride(0), weight.stride(1)};
    product.strides[3] = {addend_row_stride, addend.first.storage != nullptr ? 1 : 0};
    set_operands(Loop::first_operand(index), {out, a, {reads(weight)}, addend});
  }

  /// Puts the cell after the products that have been added so far.
  void add_cell(ArrayRef<Moving> parts) {
    loop_.products_before_cell = loop_.product_count;
    set_operands(0, parts);
  }

  /// All times in one kernel, which only the CPU has.
  void launch_whole() const {
    if (loop_.cell.batch == 0) return;
    launch(kernel_call<&cpu::run<Loop>>(cell_name(), loop_, operands_));
  }

  /// The kernels one by one. There is one group.
  void launch_steps(Device device) const {
    if (loop_.cell.batch == 0) return;
    Operand now[Loop::kOperands];
    std::ranges::copy(operands_, now);
    for (int64_t step = 0; step < loop_.length; ++step) {
      loop_.in_order(
          [&](int i) {
            launch("matmul", device, loop_.products[i],
                   {now + Loop::first_operand(i), Loop::kProductOperands});
          },
          [&] {
            launch(cell_name(), device, loop_.cell, {now, kernels::CellStep::kParts});
          });
      for (int k = 0; k < Loop::kOperands; ++k)
        now[k].byte_offset += loop_.step_strides[k] * elementSize(loop_.cell.dtype);
    }
  }

 private:
  using Loop = kernels::CellLoop;

  const char* cell_name() const { return loop_.cell.is_backward ? "cell_backward" : "cell"; }

  void set_operands(int index, ArrayRef<Moving> operands) {
    for (const Moving& moving : operands) {
      operands_[index] = moving.first;
      loop_.step_strides[index] = moving.step_stride;
      loop_.group_strides[index++] = moving.group_stride;
    }
  }

  Loop loop_;
  Operand operands_[Loop::kOperands];
};

}  // namespace spoolgrad::detail
